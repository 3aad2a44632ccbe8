//! The admin API's answers about instances and rooms as tables, for people.

use admin::answers::{
    Death, Deaths, Inspection, Instance, LiveRoom, Room, RoomState, Rooms, Trouble,
};
use link::inspection::PlayerReport;
use serde_json::{Value, json};
use telemetry::printable;

use super::grid::{Column, align, cell, table};

const INSTANCE_COLUMNS: &[Column<Instance>] = &[
    ("INSTANCE", |instance| json!(instance.instance_id)),
    ("NAME", |instance| json!(instance.name)),
    ("STATE", |instance| json!(instance.state)),
    ("GAME", |instance| json!(instance.game_version)),
    ("PID", |instance| json!(instance.pid)),
    ("ROOMS", |instance| json!(instance.rooms)),
    ("PLAYERS", |instance| json!(instance.players)),
    ("BUSY", |instance| json!(instance.busy)),
    ("DEMAND", |instance| json!(instance.demand)),
    ("CORDONED", |instance| json!(instance.cordoned.then_some("yes"))),
];

const ROOM_COLUMNS: &[Column<Room>] = &[
    ("ROOM", |room| json!(room.room_id)),
    ("STATE", |room| json!(room.state)),
    ("INSTANCE", |room| json!(room.instance_id)),
    ("EPOCH", |room| json!(room.epoch)),
    ("PLAYERS", |room| json!(room.players)),
    ("BYTES", |room| json!(room.bytes)),
    ("LAST ACTIVE", |room| json!(room.last_active_at)),
    ("TROUBLE", |room| messages_of(&room.troubles)),
];

const COST_COLUMNS: &[Column<Room>] = &[
    ("ROOM", |room| json!(room.room_id)),
    ("INSTANCE", |room| json!(room.instance_id)),
    ("PLAYERS", |room| json!(room.players)),
    ("TICK MS", |room| json!(room.tick_micros.map(|micros| micros / 1000.0))),
    ("BYTES", |room| json!(room.bytes)),
    ("TROUBLE", |room| messages_of(&room.troubles)),
];

const LIVE_COLUMNS: &[Column<LiveRoom>] = &[
    ("ROOM", |room| json!(room.room_id)),
    ("INSTANCE", |room| json!(room.instance_id)),
    ("PLAYERS", |room| json!(room.players)),
    ("TICK MS", |room| json!(room.tick_micros / 1000.0)),
    ("TROUBLE", |room| messages_of(&room.troubles)),
];

const DEATH_COLUMNS: &[Column<Death>] = &[
    ("TIME", |death| json!(death.timestamp)),
    ("INSTANCE", |death| json!(death.instance_id)),
    ("REASON", |death| json!(death.reason)),
    ("EXIT", |death| json!(death.report.as_ref().map(|report| report.exit_code))),
    ("ROOM", |death| json!(death.report.as_ref().map(|report| &report.room_id))),
    ("SYSTEM", |death| json!(death.report.as_ref().map(|report| &report.system))),
    ("DETAIL", |death| json!(death.detail)),
];

const PLAYER_COLUMNS: &[Column<PlayerReport>] = &[
    ("PLAYER", |player| json!(player.player_id)),
    ("CONNECTED", |player| json!(player.connected)),
    ("ROUND TRIP MS", |player| json!(player.round_trip_ms)),
    ("POSITION", |player| json!(player.position)),
];

fn messages_of(troubles: &[Trouble]) -> Value {
    troubles.iter().map(|trouble| trouble.message.as_str()).collect()
}

pub(super) fn instances(instances: &[Instance]) -> String {
    table(INSTANCE_COLUMNS, instances, "no instances")
}

pub(super) fn live_rooms(rooms: &[LiveRoom]) -> String {
    table(LIVE_COLUMNS, rooms, "no rooms are running")
}

pub(super) fn rooms_by_cost(rooms: &[Room]) -> String {
    table(COST_COLUMNS, rooms, "no rooms are running")
}

/// The rooms that run or are in trouble, and a count of the others.
pub(super) fn rooms_in_use(rooms: Vec<Room>) -> String {
    let is_at_rest = |room: &Room| room.state == RoomState::Unloaded && room.troubles.is_empty();
    let (at_rest, in_use): (Vec<_>, Vec<_>) = rooms.into_iter().partition(is_at_rest);
    let mut paragraphs = vec![table(ROOM_COLUMNS, &in_use, "no rooms are running")];

    let is_silent = |room: &&Room| room.state == RoomState::Running && room.tick_micros.is_none();
    let silent = in_use.iter().filter(is_silent).count();
    if silent > 0 {
        paragraphs
            .push(format!("{silent} did not answer in time, and may have more trouble than shown"));
    }
    if !at_rest.is_empty() {
        paragraphs
            .push(format!("{} more are saved and unloaded; see `roomd rooms`", at_rest.len()));
    }
    paragraphs.join("\n\n")
}

pub(super) fn rooms(answer: Rooms) -> String {
    table(ROOM_COLUMNS, &answer.rooms, "no rooms")
}

pub(super) fn rooms_of_player(answer: Rooms) -> String {
    let none = "that player is connected to no room; `roomd player NAME` shows their last sessions";
    table(ROOM_COLUMNS, &answer.rooms, none)
}

pub(super) fn deaths(answer: Deaths) -> String {
    let mut text = table(DEATH_COLUMNS, &answer.deaths, "no deaths");
    let latest_stack = answer.deaths.iter().find_map(|death| death.report.as_ref()?.stack.as_ref());
    if let Some(stack) = latest_stack {
        text += "\n\nThe latest stack; --json has all:";
        for frame in stack.lines() {
            text += &format!("\n  {}", printable(frame));
        }
    }
    text
}

pub(super) fn inspection(answer: Inspection) -> String {
    let mut facts = Vec::new();
    for (key, value) in json!(answer).as_object().into_iter().flatten() {
        if key != "players" {
            facts.push(vec![key.clone(), cell(value)]);
        }
    }
    let players = table(PLAYER_COLUMNS, &answer.report.players, "no players");
    format!("{}\n\n{players}", align(&facts))
}
