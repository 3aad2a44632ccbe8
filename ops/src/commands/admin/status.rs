//! `roomd status` and `roomd top`, which gather several routes, and go on without the store.

use std::io::IsTerminal;
use std::time::Duration;

use admin::answers::{Edge, Instance, LiveRoom, Room, Versions};
use hyper::Method;
use serde::Deserialize;
use serde_json::{Value, json};

use super::api::Api;
use super::{tables, versions};
use crate::cli::Admin;
use crate::failure::{Failure, Result};

const TOP_INTERVAL: Duration = Duration::from_secs(1);
/// Moves the cursor to the top left, and clears the screen.
const CLEAR_SCREEN: &str = "\x1b[H\x1b[2J";

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Status {
    instances: Vec<Instance>,
    #[serde(default)]
    rooms: Vec<Room>,
    /// These stand in for `rooms` while the store is away.
    live_rooms: Option<Vec<LiveRoom>>,
    /// An older edge has neither of these.
    edge: Option<Edge>,
    #[serde(flatten)]
    versions: Option<Versions>,
}

/// The JSON of a [`Status`], and the store's error if it has one.
async fn gather(api: &Api, room_query: &str) -> Result<(Value, Option<Failure>)> {
    let mut status = json!({"instances": api.list("instances", "").await?});
    if let Ok(edge) = api.call(Method::GET, "edge", None).await {
        status["edge"] = edge;
        status["versions"] = api.list("versions", "").await?.into();
    }
    let rooms = match status["edge"]["store"]["outage"].as_str() {
        Some(outage) => Err(Failure::failed(format!("the store is unavailable: {outage}"))),
        None => api.list("rooms", room_query).await,
    };
    match rooms {
        Ok(rooms) => {
            status["rooms"] = rooms.into();
            Ok((status, None))
        }
        Err(outage) => {
            let Ok(live) = api.list_at("live-rooms", "rooms", "").await else { return Err(outage) };
            status["liveRooms"] = live.into();
            Ok((status, Some(outage)))
        }
    }
}

pub(super) async fn status(args: &Admin) -> Result {
    let api = Api::new(args)?;
    let (status, outage) = gather(&api, "").await?;
    api.show(status, |status| describe(status, tables::rooms_in_use))?;
    outage.map_or(Ok(()), Err)
}

pub(super) async fn top(args: &Admin, limit: usize, once: bool) -> Result {
    let api = Api::new(args)?;
    let refreshes = !once && !args.json && std::io::stdout().is_terminal();
    loop {
        let (mut status, outage) = gather(&api, "running=1").await?;
        keep_highest(&mut status["instances"], "busy", usize::MAX);
        let rooms = if outage.is_some() { "liveRooms" } else { "rooms" };
        keep_highest(&mut status[rooms], "tickMicros", limit);

        let start = if refreshes { CLEAR_SCREEN } else { "" };
        let by_cost = |rooms: Vec<Room>| tables::rooms_by_cost(&rooms);
        api.show(status, |status| format!("{start}{}", describe(status, by_cost)))?;
        if !refreshes {
            return outage.map_or(Ok(()), Err);
        }
        tokio::time::sleep(TOP_INTERVAL).await;
    }
}

fn keep_highest(list: &mut Value, key: &str, limit: usize) {
    let items = list.as_array_mut().expect("it was gathered as a list");
    // An older edge lists the rooms that do not run too.
    items.retain(|item| item["instanceId"].is_string());
    let figure = |item: &Value| item[key].as_f64().unwrap_or_default();
    items.sort_by(|one, other| figure(other).total_cmp(&figure(one)));
    items.truncate(limit);
}

fn describe(status: Status, describe_rooms: impl FnOnce(Vec<Room>) -> String) -> String {
    let mut paragraphs = Vec::new();
    if let Some(reason) = status.edge.as_ref().and_then(|edge| edge.not_ready.as_ref()) {
        paragraphs.push(format!("this edge takes no players: {reason}"));
    }
    // One version without a rule is the usual case, and the instances' rows name it.
    let is_plain = |all: &Versions| {
        all.versions.len() <= 1
            && all.versions.iter().all(|one| one.share.is_none() && !one.blocked)
    };
    paragraphs.push(tables::instances(&status.instances));
    let running = status.versions.map(|mut all| {
        all.versions.retain(|one| one.instances > 0 || one.deaths > 0);
        all
    });
    paragraphs.extend(running.filter(|all| !is_plain(all)).map(versions::table));
    match status.live_rooms {
        None => paragraphs.push(describe_rooms(status.rooms)),
        Some(live) => {
            paragraphs.push(tables::live_rooms(&live));
            let seconds = status.edge.map_or(0, |edge| edge.store.silent_ms / 1000);
            paragraphs.push(format!(
                "the store has been away for {seconds} s; these rooms tick on, and acknowledge nothing"
            ));
        }
    }
    paragraphs.join("\n\n")
}
