//! The admin API from a shell.

use std::io::IsTerminal;
use std::time::Duration;

use hyper::Method;
use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use roomd_http::Client;
use serde_json::{Value, json};

use super::tables;
use crate::cli::{Admin, AdminCommand, OneRoom};
use crate::failure::{Failure, Result, print};
use crate::settings;

const PATIENCE: Duration = Duration::from_secs(15);
const PROBE_PATIENCE: Duration = Duration::from_secs(2);
/// For all rooms together: `status` must answer while an instance hangs.
const INSPECT_PATIENCE: Duration = Duration::from_secs(2);
const FOLLOW_INTERVAL: Duration = Duration::from_millis(250);

struct Api {
    client: Client,
    base: String,
    is_json: bool,
}

fn with_scheme(url: &str) -> String {
    format!("{}{}", if url.contains("://") { "" } else { "http://" }, url.trim_end_matches('/'))
}

fn escaped(text: &str) -> impl std::fmt::Display {
    utf8_percent_encode(text, NON_ALPHANUMERIC)
}

impl Api {
    fn new(args: &Admin) -> Result<Self> {
        let client = Client::new(settings::load(&args.settings)?.auth.admin_token.get());
        Ok(Self { client, base: with_scheme(&args.admin), is_json: args.json })
    }

    async fn call(&self, method: Method, path: &str, body: Option<&Value>) -> Result<Value> {
        let reply =
            self.client.call(method, &format!("{}/v1/{path}", self.base), body, PATIENCE).await;
        let reply = reply.map_err(|error| {
            Failure::failed(format!("cannot reach the edge's admin listener at {error}"))
        })?;
        if let Some(message) = reply.error_message() {
            return Err(Failure::failed(message));
        }
        serde_json::from_slice(&reply.body)
            .map_err(|_| Failure::failed(format!("{} is not an edge's admin listener", self.base)))
    }

    /// Every page of a list.
    async fn list(&self, name: &str, query: &str) -> Result<Vec<Value>> {
        let (mut all, mut cursor) = (Vec::new(), String::new());
        loop {
            let mut page = self.call(Method::GET, &format!("{name}?{query}{cursor}"), None).await?;
            all.extend(page[name].as_array_mut().map(std::mem::take).unwrap_or_default());
            let Some(next) = page["next"].as_str() else { return Ok(all) };
            cursor = format!("&cursor={}", escaped(next));
        }
    }

    fn show(&self, data: &Value, for_people: impl FnOnce(&Value) -> String) {
        print(if self.is_json { data.to_string() } else { for_people(data) });
    }
}

async fn order(
    args: &Admin,
    method: Method,
    path: &str,
    body: Option<Value>,
    done: &str,
) -> Result {
    let api = Api::new(args)?;
    api.show(&api.call(method, path, body.as_ref()).await?, |_| done.into());
    Ok(())
}

async fn show_list(args: &Admin, name: &str, query: &str, table: fn(&Value) -> String) -> Result {
    let api = Api::new(args)?;
    api.show(&json!({name: api.list(name, query).await?}), table);
    Ok(())
}

pub(super) async fn run(command: AdminCommand) -> Result {
    match command {
        AdminCommand::Status(args) => status(&Api::new(&args)?).await,
        AdminCommand::Rooms { player: None, admin } => {
            show_list(&admin, "rooms", "", tables::rooms).await
        }
        AdminCommand::Rooms { player: Some(player), admin } => {
            let query = format!("player={}", escaped(&player));
            show_list(&admin, "rooms", &query, tables::rooms_of_player).await
        }
        AdminCommand::Deaths(args) => show_list(&args, "deaths", "", tables::deaths).await,
        AdminCommand::Inspect(OneRoom { room, admin }) => {
            let api = Api::new(&admin)?;
            api.show(
                &api.call(Method::GET, &format!("rooms/{room}/inspect"), None).await?,
                tables::inspection,
            );
            Ok(())
        }
        AdminCommand::Logs { room, follow } => logs(&room, follow).await,
        AdminCommand::Drain { instance, admin } => {
            order(
                &admin,
                Method::POST,
                &format!("instances/{instance}/drain"),
                None,
                &format!("{instance} is draining"),
            )
            .await
        }
        AdminCommand::Rollout(args) => {
            order(&args, Method::POST, "rollout", None, "the rollout has started").await
        }
        AdminCommand::Move(OneRoom { room, admin }) => {
            order(
                &admin,
                Method::POST,
                &format!("rooms/{room}/move"),
                None,
                &format!("{room} is moving"),
            )
            .await
        }
        AdminCommand::Release(OneRoom { room, admin }) => {
            order(
                &admin,
                Method::POST,
                &format!("rooms/{room}/release"),
                None,
                &format!("{room} is not in quarantine now; players who wait return within 30 s"),
            )
            .await
        }
        AdminCommand::Delete(OneRoom { room, admin }) => {
            order(
                &admin,
                Method::DELETE,
                &format!("rooms/{room}"),
                None,
                &format!("{room} is deleted"),
            )
            .await
        }
        AdminCommand::Fault { words, admin } => {
            let (path, body) = match &words[..] {
                [room, fault] => {
                    (format!("rooms/{}/faults", escaped(room)), json!({"fault": fault}))
                }
                [instance, worker, fault] => (
                    format!("instances/{}/faults", escaped(instance)),
                    json!({"worker": worker, "fault": fault}),
                ),
                _ => {
                    return Err(Failure::usage("fault takes INSTANCE WORKER FAULT, or ROOM FAULT"));
                }
            };
            let done = if body["fault"] == "clear" {
                "its faults are cleared"
            } else {
                "the fault is on its way"
            };
            order(&admin, Method::POST, &path, Some(body), done).await
        }
    }
}

async fn status(api: &Api) -> Result {
    let (instances, mut rooms) = (api.list("instances", "").await?, api.list("rooms", "").await?);
    let inspections = async {
        for room in rooms.iter_mut().filter(|room| !api.is_json && room["state"] == "running") {
            let path = format!("rooms/{}/inspect", room["roomId"].as_str().unwrap_or_default());
            room["inspection"] = api.call(Method::GET, &path, None).await.unwrap_or_default();
        }
    };
    let _ = tokio::time::timeout(INSPECT_PATIENCE, inspections).await;
    api.show(&json!({"instances": instances, "rooms": rooms}), tables::status);
    Ok(())
}

async fn logs(OneRoom { room, admin }: &OneRoom, follow: bool) -> Result {
    let (api, mut cursor) = (Api::new(admin)?, "0".to_owned());
    loop {
        let page =
            api.call(Method::GET, &format!("rooms/{room}/logs?cursor={cursor}"), None).await?;
        for line in page["logs"].as_array().into_iter().flatten() {
            api.show(line, |line| telemetry::pretty(line, std::io::stdout().is_terminal()));
        }
        cursor = page["cursor"].as_str().unwrap_or(&cursor).to_owned();
        match (page["next"].is_null(), follow) {
            (true, false) => return Ok(()),
            (true, true) => tokio::time::sleep(FOLLOW_INTERVAL).await,
            (false, _) => {}
        }
    }
}

pub(super) async fn probe(url: &str) -> Result {
    let mut url = with_scheme(url);
    if url.matches('/').count() == 2 {
        url += "/livez";
    }
    let reply = Client::new(None).get(&url, PROBE_PATIENCE).await.map_err(Failure::failed)?;
    let body = String::from_utf8_lossy(&reply.body);
    if reply.status.is_success() {
        Ok(())
    } else {
        Err(Failure::failed(format!("{url} answers {}: {body}", reply.status)))
    }
}
