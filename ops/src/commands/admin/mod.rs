//! The commands that call an edge's admin API, and `roomd probe`.

use std::io::IsTerminal;
use std::time::Duration;

use admin::answers::{Done, Logs, MoveOrder, WorkerFault};
use hyper::Method;
use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use roomd_http::Client;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use super::tables;
use crate::cli::{Admin, AdminCommand, OneInstance, OneRoom};
use crate::failure::{Failure, Result, print};
use crate::settings;

/// Longer than the edge's own wait for the store, so that its error arrives first.
const CALL_TIMEOUT: Duration = Duration::from_secs(15);
/// Shorter than the timeout of the image's health check.
const PROBE_TIMEOUT: Duration = Duration::from_secs(2);
const FOLLOW_INTERVAL: Duration = Duration::from_millis(250);
const TOP_INTERVAL: Duration = Duration::from_secs(1);
/// Moves the cursor to the top left, and clears the screen.
const CLEAR_SCREEN: &str = "\x1b[H\x1b[2J";

pub(super) async fn run(command: AdminCommand) -> Result {
    match command {
        AdminCommand::Status(args) => {
            let api = Api::new(&args)?;
            let instances = api.list("instances", "").await?;
            let rooms = api.list("rooms", "").await?;
            api.show(json!({"instances": instances, "rooms": rooms}), tables::status)
        }
        AdminCommand::Top { limit, once, admin } => top(&admin, limit, once).await,
        AdminCommand::Rooms { player: None, admin } => {
            Api::new(&admin)?.show_list("rooms", "", tables::rooms).await
        }
        AdminCommand::Rooms { player: Some(player), admin } => {
            let query = format!("player={}", escaped(&player));
            Api::new(&admin)?.show_list("rooms", &query, tables::rooms_of_player).await
        }
        AdminCommand::Deaths(args) => {
            Api::new(&args)?.show_list("deaths", "", tables::deaths).await
        }
        AdminCommand::Inspect(OneRoom { room, admin }) => {
            let api = Api::new(&admin)?;
            let answer = api.call(Method::GET, &format!("rooms/{room}/inspect"), None).await?;
            api.show(answer, tables::inspection)
        }
        AdminCommand::Logs { room, follow } => logs(&room, follow).await,
        AdminCommand::Drain(target) => order_instance(&target, "drain", "is draining").await,
        AdminCommand::Cordon(target) => {
            order_instance(&target, "cordon", "takes no more rooms").await
        }
        AdminCommand::Uncordon(target) => {
            order_instance(&target, "uncordon", "takes rooms again").await
        }
        AdminCommand::Rollout(args) => {
            Api::new(&args)?.order(Method::POST, "rollout", None, "the rollout has started").await
        }
        AdminCommand::Move { room: OneRoom { room, admin }, to } => {
            let path = format!("rooms/{room}/move");
            let body = json!(MoveOrder { to });
            let done = format!("{room} is moving");
            Api::new(&admin)?.order(Method::POST, &path, Some(&body), &done).await
        }
        AdminCommand::Suspend(OneRoom { room, admin }) => {
            let path = format!("rooms/{room}/suspend");
            let done = format!("{room} is suspended; `roomd release {room}` lets it run again");
            Api::new(&admin)?.order(Method::POST, &path, None, &done).await
        }
        AdminCommand::Release(OneRoom { room, admin }) => {
            let path = format!("rooms/{room}/release");
            let done = format!(
                "{room} is not in quarantine or suspended now; players who wait return within 30 s"
            );
            Api::new(&admin)?.order(Method::POST, &path, None, &done).await
        }
        AdminCommand::Delete(OneRoom { room, admin }) => {
            let path = format!("rooms/{room}");
            Api::new(&admin)?
                .order(Method::DELETE, &path, None, &format!("{room} is deleted"))
                .await
        }
        AdminCommand::Fault { words, admin } => fault(&admin, &words).await,
    }
}

async fn order_instance(
    OneInstance { instance, admin }: &OneInstance,
    verb: &str,
    done: &str,
) -> Result {
    let path = format!("instances/{instance}/{verb}");
    Api::new(admin)?.order(Method::POST, &path, None, &format!("{instance} {done}")).await
}

async fn top(args: &Admin, limit: usize, once: bool) -> Result {
    let api = Api::new(args)?;
    let refreshes = !once && !args.json && std::io::stdout().is_terminal();
    let by_falling = |key: &'static str| {
        let figure = move |item: &Value| item[key].as_f64().unwrap_or_default();
        move |one: &Value, other: &Value| figure(other).total_cmp(&figure(one))
    };
    loop {
        let mut instances = api.list("instances", "").await?;
        instances.sort_by(by_falling("busy"));
        let mut rooms = api.list("rooms", "running=1").await?;
        // An older edge lists every room.
        rooms.retain(|room| room["instanceId"].is_string());
        rooms.sort_by(by_falling("tickMicros"));
        rooms.truncate(limit);

        let start = if refreshes { CLEAR_SCREEN } else { "" };
        let answer = json!({"instances": instances, "rooms": rooms});
        api.show(answer, |status| format!("{start}{}", tables::top(status)))?;
        if !refreshes {
            return Ok(());
        }
        tokio::time::sleep(TOP_INTERVAL).await;
    }
}

/// The edge checks the fault's name, because it may know more of them than this build does.
async fn fault(args: &Admin, words: &[String]) -> Result {
    let (path, body) = match words {
        [room, fault] => (format!("rooms/{}/faults", escaped(room)), json!({"fault": fault})),
        [instance, worker, fault] => {
            let body = WorkerFault { worker: worker.clone(), fault: fault.clone() };
            (format!("instances/{}/faults", escaped(instance)), json!(body))
        }
        _ => return Err(Failure::usage("fault takes INSTANCE WORKER FAULT, or ROOM FAULT")),
    };
    let is_clear = body["fault"] == "clear";
    let done = if is_clear { "its faults are cleared" } else { "the fault is on its way" };
    Api::new(args)?.order(Method::POST, &path, Some(&body), done).await
}

async fn logs(OneRoom { room, admin }: &OneRoom, follow: bool) -> Result {
    let api = Api::new(admin)?;
    let colour = std::io::stdout().is_terminal();
    let mut cursor = "0".to_owned();
    loop {
        let path = format!("rooms/{room}/logs?cursor={}", escaped(&cursor));
        let page: Logs = api.read(api.call(Method::GET, &path, None).await?)?;
        for line in page.logs {
            api.show(line.into(), |line| telemetry::pretty(&line, colour))?;
        }
        cursor = page.cursor;
        if page.next.is_none() {
            if !follow {
                return Ok(());
            }
            tokio::time::sleep(FOLLOW_INTERVAL).await;
        }
    }
}

pub(super) async fn probe(url: &str) -> Result {
    let mut url = with_scheme(url);
    let has_path = url.matches('/').count() > 2;
    if !has_path {
        url += "/livez";
    }
    let reply = Client::new(None).get(&url, PROBE_TIMEOUT).await.map_err(Failure::failed)?;
    if reply.status.is_success() {
        return Ok(());
    }
    let body = String::from_utf8_lossy(&reply.body);
    Err(Failure::failed(format!("{url} answers {}: {body}", reply.status)))
}

/// One edge's admin API.
///
/// An answer stays plain JSON until it is shown, so that `--json` prints even the keys of a newer edge.
struct Api {
    client: Client,
    base: String,
    is_json: bool,
}

impl Api {
    fn new(args: &Admin) -> Result<Self> {
        let client = Client::new(settings::load(&args.settings)?.auth.admin_token.get());
        Ok(Self { client, base: with_scheme(&args.admin), is_json: args.json })
    }

    async fn call(&self, method: Method, path: &str, body: Option<&Value>) -> Result<Value> {
        let url = format!("{}/v1/{path}", self.base);
        let reply = self.client.call(method, &url, body, CALL_TIMEOUT).await.map_err(|error| {
            Failure::failed(format!("cannot reach the edge's admin listener at {error}"))
        })?;
        if let Some(message) = reply.error_message() {
            return Err(Failure::failed(message));
        }
        serde_json::from_slice(&reply.body)
            .map_err(|_| Failure::failed(format!("{} is not an edge's admin listener", self.base)))
    }

    /// The items of every page of a list.
    async fn list(&self, name: &str, query: &str) -> Result<Vec<Value>> {
        let mut items = Vec::new();
        let mut path = format!("{name}?{query}");
        loop {
            let page = self.call(Method::GET, &path, None).await?;
            items.extend(self.read::<Vec<Value>>(page[name].clone())?);
            let Some(next) = page["next"].as_str() else { return Ok(items) };
            path = format!("{name}?{query}&cursor={}", escaped(next));
        }
    }

    fn read<T: DeserializeOwned>(&self, answer: Value) -> Result<T> {
        serde_json::from_value(answer).map_err(|error| {
            Failure::failed(format!("cannot read the answer of {}: {error}", self.base))
        })
    }

    fn show<T: DeserializeOwned>(
        &self,
        answer: Value,
        for_people: impl FnOnce(T) -> String,
    ) -> Result {
        if self.is_json {
            print(answer.to_string());
        } else {
            print(for_people(self.read(answer)?));
        }
        Ok(())
    }

    async fn show_list<T: DeserializeOwned>(
        &self,
        name: &str,
        query: &str,
        table: fn(T) -> String,
    ) -> Result {
        let items = self.list(name, query).await?;
        self.show(json!({name: items}), table)
    }

    async fn order(&self, method: Method, path: &str, body: Option<&Value>, done: &str) -> Result {
        let answer = self.call(method, path, body).await?;
        self.show(answer, |Done {}| done.into())
    }
}

fn with_scheme(url: &str) -> String {
    let url = url.trim_end_matches('/');
    if url.contains("://") { url.into() } else { format!("http://{url}") }
}

fn escaped(text: &str) -> impl std::fmt::Display {
    utf8_percent_encode(text, NON_ALPHANUMERIC)
}
