//! Events as a person reads them.

use std::ops::Range;

use serde_json::Value;

// The parts of an event's timestamp.
const TIME_OF_DAY: Range<usize> = 11..23;
const DATE_AND_TIME: Range<usize> = 0..24;

/// Keys that the head of the line shows, or that are the same on every line.
const NOT_LISTED: [&str; 12] = [
    "timestamp",
    "level",
    "message",
    "event",
    "service",
    "appId",
    "engineVersion",
    "engineHash",
    "stack",
    "error.kind",
    "error.message",
    "error.stack",
];

/// Renders one event on one line, with its stack below it.
pub(crate) fn pretty(event: &Value, colour: bool) -> String {
    render(event, colour, TIME_OF_DAY)
}

/// The same, for an event that may be from another day.
pub fn pretty_with_date(event: &Value, colour: bool) -> String {
    render(event, colour, DATE_AND_TIME)
}

fn render(event: &Value, colour: bool, shown_time: Range<usize>) -> String {
    let text = |key: &str| event[key].as_str().unwrap_or_default();
    let paint = |code: &str, text: &str| {
        if colour { format!("\x1b[{code}m{text}\x1b[0m") } else { text.to_owned() }
    };
    let level_colour = match text("level") {
        "error" => "31",
        "warn" => "33",
        _ => "32",
    };

    let mut line = format!(
        "{} {} {}",
        paint("2", text("timestamp").get(shown_time).unwrap_or_default()),
        paint(level_colour, &format!("{:5}", text("level").to_uppercase())),
        printable(text("message")),
    );
    let mut details = format!("  {}", text("event"));
    for (key, value) in event.as_object().into_iter().flatten() {
        if !NOT_LISTED.contains(&key.as_str()) {
            let value = value.as_str().map_or_else(|| value.to_string(), str::to_owned);
            details += &format!(" {key}={value}");
        }
    }
    line += &paint("2", &printable(&details));
    for frame in text("stack").lines() {
        line += &format!("\n    {}", printable(frame));
    }
    line
}

/// Players choose some of this text, and must not be able to steer a terminal.
pub fn printable(text: &str) -> String {
    text.replace(char::is_control, " ")
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_line_shows_what_differs_and_no_control_characters() {
        let event = serde_json::json!({
            "timestamp": "2026-01-02T03:04:05.678Z", "level": "warn", "message": "a\x1b[2Jb",
            "event": "room_fenced", "appId": "sandbox", "roomId": "r", "epoch": 3,
        });
        let expected = "03:04:05.678 WARN  a [2Jb  room_fenced roomId=r epoch=3";
        assert_eq!(super::pretty(&event, false), expected);
    }
}
