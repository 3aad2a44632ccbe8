//! The admin API's answers, for people.

use serde_json::Value;

/// A heading, and a JSON pointer into each row.
type Column = (&'static str, &'static str);

/// Of a longer list, the rest is only counted.
const LISTED_MAX: usize = 5;

const INSTANCES: &[Column] = &[
    ("INSTANCE", "/instanceId"),
    ("NAME", "/name"),
    ("STATE", "/state"),
    ("GAME", "/gameVersion"),
    ("PID", "/pid"),
    ("ROOMS", "/rooms"),
    ("PLAYERS", "/players"),
    ("BUSY", "/busy"),
];
const ROOMS: &[Column] = &[
    ("ROOM", "/roomId"),
    ("STATE", "/state"),
    ("INSTANCE", "/instanceId"),
    ("EPOCH", "/epoch"),
    ("PLAYERS", "/players"),
    ("BYTES", "/bytes"),
    ("LAST ACTIVE", "/lastActiveAt"),
    ("TROUBLE", "/trouble"),
];
const DEATHS: &[Column] = &[
    ("TIME", "/timestamp"),
    ("INSTANCE", "/instanceId"),
    ("REASON", "/reason"),
    ("EXIT", "/report/exitCode"),
    ("ROOM", "/report/roomId"),
    ("SYSTEM", "/report/system"),
    ("DETAIL", "/detail"),
];
const PLAYERS: &[Column] = &[
    ("PLAYER", "/playerId"),
    ("CONNECTED", "/connected"),
    ("ROUND TRIP MS", "/roundTripMs"),
    ("POSITION", "/position"),
];

fn cell(value: &Value) -> String {
    match value {
        Value::Null => "-".into(),
        Value::Array(items) if items.is_empty() => "-".into(),
        Value::Array(items) if items.len() > LISTED_MAX => {
            format!("{}, and {} more", cell(&items[..LISTED_MAX].into()), items.len() - LISTED_MAX)
        }
        Value::Array(items) => items.iter().map(cell).collect::<Vec<_>>().join(", "),
        // Players choose some of this text, and must not be able to steer a terminal.
        Value::String(text) => text.replace(char::is_control, " "),
        Value::Number(number) if number.is_f64() => {
            format!("{:.2}", number.as_f64().unwrap_or_default())
        }
        other => other.to_string(),
    }
}

fn items(list: &Value) -> impl Iterator<Item = &Value> {
    list.as_array().into_iter().flatten()
}

fn align(lines: &[Vec<String>]) -> String {
    let width =
        |column: usize| lines.iter().map(|line| line[column].chars().count()).max().unwrap_or(0);
    let widths: Vec<_> = (0..lines.first().map_or(0, Vec::len)).map(width).collect();
    let padded = |line: &Vec<String>| {
        line.iter().zip(&widths).map(|(text, width)| format!("{text:width$}  ")).collect::<String>()
    };
    lines.iter().map(|line| padded(line).trim_end().to_owned()).collect::<Vec<_>>().join("\n")
}

fn table<'a>(columns: &[Column], rows: impl Iterator<Item = &'a Value>, if_empty: &str) -> String {
    let mut lines = vec![columns.iter().map(|(heading, _)| heading.to_string()).collect()];
    lines.extend(rows.map(|row| {
        columns
            .iter()
            .map(|(_, pointer)| cell(row.pointer(pointer).unwrap_or(&Value::Null)))
            .collect()
    }));
    if lines.len() == 1 { if_empty.into() } else { align(&lines) }
}

/// What is wrong with a room, as far as its row and its inspection tell.
fn troubles(room: &Value) -> Vec<String> {
    let report = &room["inspection"];
    let count = |key: &str| Some(items(&report[key]).count()).filter(|count| *count > 0);
    let found = [
        room["retryMs"].as_u64().map(|ms| format!("quarantined for {} s more", ms.div_ceil(1000))),
        count("rescueChunks").map(|chunks| format!("players fall through {chunks} chunk(s)")),
        count("failingChunks").map(|chunks| format!("{chunks} chunk(s) do not build")),
        count("parkedHooks").map(|_| format!("parked: {}", cell(&report["parkedHooks"]))),
        (report["resim"]["hot"] == true).then(|| "rubber-banding".into()),
    ];
    let faults = items(&room["faults"]).map(|fault| format!("fault {}", cell(fault)));
    faults.chain(found.into_iter().flatten()).collect()
}

fn rooms_table<'a>(rooms: impl Iterator<Item = &'a Value>, if_empty: &str) -> String {
    let mut rooms: Vec<_> = rooms.cloned().collect();
    rooms.iter_mut().for_each(|room| room["trouble"] = troubles(room).into());
    table(ROOMS, rooms.iter(), if_empty)
}

pub(super) fn status(data: &Value) -> String {
    let (unloaded, in_use): (Vec<_>, Vec<_>) = items(&data["rooms"])
        .partition(|room| room["state"] == "unloaded" && troubles(room).is_empty());
    let instances = table(INSTANCES, items(&data["instances"]), "no instances");
    let rest = if unloaded.is_empty() {
        String::new()
    } else {
        format!("\n\n{} more are saved and unloaded; see `roomd rooms`", unloaded.len())
    };
    let is_unseen = |room: &&&Value| room["state"] == "running" && room["inspection"].is_null();
    let unseen = match in_use.iter().filter(is_unseen).count() {
        0 => String::new(),
        count => {
            format!("\n\n{count} did not answer in time, and may have more trouble than shown")
        }
    };
    let rooms = rooms_table(in_use.into_iter(), "no rooms are running");
    format!("{instances}\n\n{rooms}{unseen}{rest}")
}

pub(super) fn rooms(data: &Value) -> String {
    rooms_table(items(&data["rooms"]), "no rooms")
}

pub(super) fn rooms_of_player(data: &Value) -> String {
    let none = "that player is connected to no room; `roomd status` shows rooms that cannot run";
    rooms_table(items(&data["rooms"]), none)
}

pub(super) fn deaths(data: &Value) -> String {
    let deaths = table(DEATHS, items(&data["deaths"]), "no deaths");
    match items(&data["deaths"]).find_map(|death| death["report"]["stack"].as_str()) {
        Some(stack) => {
            let frames: Vec<_> = stack.lines().map(|frame| cell(&frame.into())).collect();
            format!("{deaths}\n\nThe latest stack; --json has all:\n  {}", frames.join("\n  "))
        }
        None => deaths,
    }
}

pub(super) fn inspection(data: &Value) -> String {
    let facts = data.as_object().into_iter().flatten().filter(|(key, _)| *key != "players");
    let facts: Vec<_> = facts.map(|(key, value)| vec![key.clone(), cell(value)]).collect();
    format!("{}\n\n{}", align(&facts), table(PLAYERS, items(&data["players"]), "no players"))
}
