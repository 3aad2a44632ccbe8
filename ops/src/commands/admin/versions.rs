//! `roomd versions` and `roomd version`.

use admin::answers::{TouchedRoom, TouchedRooms, Version, VersionOrder, Versions};
use hyper::Method;
use serde_json::json;

use super::api::{Api, escaped};
use super::grid::{self, Column};
use crate::cli::VersionChange;
use crate::failure::{Failure, Result};

const COLUMNS: &[Column<Version>] = &[
    ("VERSION", |version| json!(version.game_version)),
    ("SHARE", |version| json!(version.share.map(|share| format!("{share}%")))),
    ("GUARD", |version| json!(version.guard.then_some("on"))),
    ("INSTANCES", |version| json!(version.instances)),
    ("ROOMS", |version| json!(version.rooms)),
    ("FAILING", |version| json!(version.failing_rooms)),
    ("ERRORS", |version| json!(version.errors)),
    ("PARKED", |version| json!(version.parked_hooks)),
    ("DEATHS", |version| json!(version.deaths)),
    ("TICK MS", |version| json!(version.tick_micros.map(|micros| micros / 1000.0))),
    ("BLOCKED", |version| json!(version.block_reason)),
];

const TOUCHED_COLUMNS: &[Column<TouchedRoom>] = &[
    ("ROOM", |room| json!(room.room_id)),
    ("CHECKPOINT BEFORE IT", |room| json!(room.checkpoint_id)),
];

pub(super) fn table(answer: Versions) -> String {
    let rows = grid::table(COLUMNS, &answer.versions, "no versions");
    match surprise(&answer.versions) {
        Some(note) => format!("{rows}\n\n{note}"),
        None => rows,
    }
}

/// What the rules do that an operator may not have meant.
fn surprise(all: &[Version]) -> Option<String> {
    let running = || all.iter().filter(|one| one.instances > 0);
    if running().count() > 0 && running().all(|one| one.blocked) {
        return Some(
            "every version that runs is blocked, so no room can start or fail over".into(),
        );
    }
    let promoted = running().find(|one| one.share == Some(100) && !one.blocked)?;
    let idle = running().find(|one| one.share.is_none() && !one.blocked)?;
    let (promoted, idle) = (&promoted.game_version, &idle.game_version);
    Some(format!(
        "{idle} gets no rooms while {promoted} is promoted; `roomd version {promoted} --forget` ends that"
    ))
}

pub(super) async fn touched_rooms(api: &Api, version: &str) -> Result<serde_json::Value> {
    let route = format!("versions/{}/rooms", escaped(version));
    Ok(json!({"rooms": api.list_at(&route, "rooms", "").await?}))
}

pub(super) async fn run(change: VersionChange) -> Result {
    let api = Api::new(&change.admin)?;
    let name = &change.game_version;
    let path = format!("versions/{}", escaped(name));
    if change.rooms {
        let list =
            |all: TouchedRooms| grid::table(TOUCHED_COLUMNS, &all.rooms, "it has saved no room");
        return api.show(touched_rooms(&api, name).await?, list);
    }
    if change.forget {
        let done = format!("{name} has no share, block or guard now");
        return api.order(Method::DELETE, &path, None, &done).await;
    }

    let switch = |on: bool, off: bool| (on || off).then_some(on);
    let order = VersionOrder {
        share: change.share,
        blocked: switch(change.block, change.unblock),
        guard: switch(change.guard, change.no_guard),
    };
    if order.share.is_none() && order.blocked.is_none() && order.guard.is_none() {
        let mut all = api.list("versions", "").await?.into_iter();
        let found = all.find(|version| version["gameVersion"] == name.as_str());
        let missing = || Failure::failed(format!("no instance and no rule has the version {name}"));
        return api.show(found.ok_or_else(missing)?, |one| table(Versions { versions: vec![one] }));
    }
    let answer = api.call(Method::PUT, &path, Some(&json!(order))).await?;
    let all = api.get("versions").await?;
    api.show(answer, |changed: Version| table(all) + outlook(&changed))
}

fn outlook(version: &Version) -> &'static str {
    match (version.instances, version.blocked) {
        (0, _) => {
            "\n\nno instance runs that version, so check its name; the rule holds for those that start"
        }
        (_, true) => "\n\nits rooms move as soon as an instance of another version can take them",
        (_, false) => "",
    }
}
