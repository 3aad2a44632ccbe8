//! The admin API's answers, for people.

use serde_json::Value;

/// A heading, and a JSON pointer into each row.
type Column = (&'static str, &'static str);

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
    ("FAULTS", "/faults"),
];
const DEATHS: &[Column] = &[
    ("TIME", "/timestamp"),
    ("INSTANCE", "/instanceId"),
    ("REASON", "/reason"),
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

pub(super) fn status(data: &Value) -> String {
    let (unloaded, in_use): (Vec<_>, Vec<_>) =
        items(&data["rooms"]).partition(|room| room["state"] == "unloaded");
    let instances = table(INSTANCES, items(&data["instances"]), "no instances");
    let rest = if unloaded.is_empty() {
        String::new()
    } else {
        format!("\n\n{} more are saved and unloaded; see `roomd rooms`", unloaded.len())
    };
    format!("{instances}\n\n{}{rest}", table(ROOMS, in_use.into_iter(), "no rooms are running"))
}

pub(super) fn rooms(data: &Value) -> String {
    table(ROOMS, items(&data["rooms"]), "no rooms")
}

pub(super) fn deaths(data: &Value) -> String {
    table(DEATHS, items(&data["deaths"]), "no deaths")
}

pub(super) fn inspection(data: &Value) -> String {
    let facts = data.as_object().into_iter().flatten().filter(|(key, _)| *key != "players");
    let facts: Vec<_> = facts.map(|(key, value)| vec![key.clone(), cell(value)]).collect();
    format!("{}\n\n{}", align(&facts), table(PLAYERS, items(&data["players"]), "no players"))
}
