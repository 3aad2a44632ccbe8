//! The admin API's answers as tables, for people.

use admin::answers::{Death, Deaths, Inspection, Instance, Room, RoomState, Rooms};
use link::inspection::PlayerReport;
use serde::Deserialize;
use serde_json::{Value, json};

/// Of a longer list, the rest is only counted.
const LISTED_MAX: usize = 5;

/// What `roomd status` and `roomd top` gather from two routes.
#[derive(Deserialize)]
pub(super) struct Status {
    instances: Vec<Instance>,
    rooms: Vec<Room>,
}

/// A heading, and the cell that a row has under it.
type Column<Row> = (&'static str, fn(&Row) -> Value);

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
    ("TROUBLE", troubles_of),
];

const COST_COLUMNS: &[Column<Room>] = &[
    ("ROOM", |room| json!(room.room_id)),
    ("INSTANCE", |room| json!(room.instance_id)),
    ("PLAYERS", |room| json!(room.players)),
    ("TICK MS", |room| json!(room.tick_micros.map(|micros| micros / 1000.0))),
    ("BYTES", |room| json!(room.bytes)),
    ("TROUBLE", troubles_of),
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

fn troubles_of(room: &Room) -> Value {
    room.troubles.iter().map(|trouble| trouble.message.as_str()).collect()
}

pub(super) fn top(status: Status) -> String {
    let instances = table(INSTANCE_COLUMNS, &status.instances, "no instances");
    format!("{instances}\n\n{}", table(COST_COLUMNS, &status.rooms, "no rooms are running"))
}

pub(super) fn status(status: Status) -> String {
    let is_at_rest = |room: &Room| room.state == RoomState::Unloaded && room.troubles.is_empty();
    let (at_rest, in_use): (Vec<_>, Vec<_>) = status.rooms.into_iter().partition(is_at_rest);
    let mut paragraphs = vec![
        table(INSTANCE_COLUMNS, &status.instances, "no instances"),
        table(ROOM_COLUMNS, &in_use, "no rooms are running"),
    ];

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
    let none = "that player is connected to no room; `roomd status` shows rooms that cannot run";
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

fn table<Row>(columns: &[Column<Row>], rows: &[Row], if_empty: &str) -> String {
    if rows.is_empty() {
        return if_empty.into();
    }
    let mut lines = vec![columns.iter().map(|(heading, _)| heading.to_string()).collect()];
    for row in rows {
        lines.push(columns.iter().map(|(_, value_of)| cell(&value_of(row))).collect());
    }
    align(&lines)
}

fn cell(value: &Value) -> String {
    match value {
        Value::Null => "-".into(),
        Value::Array(items) if items.is_empty() => "-".into(),
        Value::Array(items) if items.len() > LISTED_MAX => {
            format!("{}, and {} more", cell(&items[..LISTED_MAX].into()), items.len() - LISTED_MAX)
        }
        Value::Array(items) => items.iter().map(cell).collect::<Vec<_>>().join(", "),
        Value::String(text) => printable(text),
        Value::Number(number) if number.is_f64() => {
            format!("{:.2}", number.as_f64().unwrap_or_default())
        }
        other => other.to_string(),
    }
}

/// Players choose some of this text, and must not be able to steer a terminal.
fn printable(text: &str) -> String {
    text.replace(char::is_control, " ")
}

/// Pads each cell to the width of its column. All lines have the same number of cells.
fn align(lines: &[Vec<String>]) -> String {
    let mut widths = vec![0; lines.first().map_or(0, Vec::len)];
    for line in lines {
        for (width, text) in widths.iter_mut().zip(line) {
            *width = text.chars().count().max(*width);
        }
    }
    let pad = |line: &Vec<String>| {
        let cells = line.iter().zip(&widths).map(|(text, width)| format!("{text:width$}  "));
        cells.collect::<String>().trim_end().to_owned()
    };
    lines.iter().map(pad).collect::<Vec<_>>().join("\n")
}
