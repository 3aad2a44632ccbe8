//! The commands that call an edge's admin API, and `roomd probe`.

mod api;
mod grid;
mod mail;
mod players;
mod room_data;
mod status;
mod tables;
mod versions;

use std::io::IsTerminal;
use std::time::Duration;

use admin::answers::{DrainOrder, Logs, MoveOrder, WorkerFault};
use hyper::Method;
use jiff::{SignedDuration, Span, SpanRelativeTo, Timestamp};
use roomd_http::Client;
use serde_json::json;

use self::api::{Api, escaped, with_scheme};
use crate::cli::{Admin, AdminCommand, OneInstance, OneRoom};
use crate::failure::{Failure, Result};

/// Shorter than the timeout of the image's health check.
const PROBE_TIMEOUT: Duration = Duration::from_secs(2);
const FOLLOW_INTERVAL: Duration = Duration::from_millis(250);

pub(super) async fn run(command: AdminCommand) -> Result {
    match command {
        AdminCommand::Status(args) => status::status(&args).await,
        AdminCommand::Top { limit, once, admin } => status::top(&admin, limit, once).await,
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
            Api::new(&admin)?.show_one(&format!("rooms/{room}/inspect"), tables::inspection).await
        }
        AdminCommand::Logs { room, follow, since } => logs(&room, follow, since.as_deref()).await,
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
        AdminCommand::DrainEdge { seconds, admin } => {
            let body = json!(DrainOrder { seconds: Some(seconds) });
            let done = format!("the edge closes its sockets over {seconds} s, and then exits");
            Api::new(&admin)?.order(Method::POST, "edge/drain", Some(&body), &done).await
        }
        AdminCommand::ReloadSecrets(args) => {
            let done = "this edge has read its secrets again; each other edge needs the same order";
            Api::new(&args)?.order(Method::POST, "edge/reload", None, done).await
        }
        AdminCommand::Versions(args) => {
            Api::new(&args)?.show_one("versions", versions::table).await
        }
        AdminCommand::Version(change) => versions::run(change).await,
        AdminCommand::Data(command) => room_data::run(command).await,
        AdminCommand::Player(command) => players::run(command).await,
        AdminCommand::Mail(command) => mail::run(command).await,
        AdminCommand::Fault { words, admin } => fault(&admin, &words).await,
    }
}

async fn order_instance(
    OneInstance { instance, admin }: &OneInstance,
    verb: &str,
    done: &str,
) -> Result {
    let path = format!("instances/{}/{verb}", escaped(instance));
    Api::new(admin)?.order(Method::POST, &path, None, &format!("{instance} {done}")).await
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

/// Reads a time, or an age such as `10m` or `2d`.
fn parse_since(text: &str) -> Result<Timestamp> {
    let from_age = || {
        let span: Span = text.parse().ok()?;
        let age: SignedDuration = span.to_duration(SpanRelativeTo::days_are_24_hours()).ok()?;
        Timestamp::now().checked_sub(age.abs()).ok()
    };
    text.parse().ok().or_else(from_age).ok_or_else(|| {
        Failure::usage(format!(
            "--since takes an age such as 10m, or a time such as 2027-01-31T12:00:00Z, but is `{text}`"
        ))
    })
}

async fn logs(OneRoom { room, admin }: &OneRoom, follow: bool, since: Option<&str>) -> Result {
    let since = since.map(parse_since).transpose()?.unwrap_or(Timestamp::UNIX_EPOCH);
    let api = Api::new(admin)?;
    let colour = std::io::stdout().is_terminal();
    let mut cursor = "0".to_owned();
    loop {
        let path = format!("rooms/{room}/logs?since={since}&cursor={}", escaped(&cursor));
        let page: Logs = api.get(&path).await?;
        for line in page.logs {
            api.show(line.into(), |line| telemetry::pretty_with_date(&line, colour))?;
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
