//! Lays values out in columns, for a terminal.

use serde_json::Value;
use telemetry::printable;

/// Of a longer list, the rest is only counted.
const LISTED_MAX: usize = 5;

/// A heading, and the cell that a row has under it.
pub(super) type Column<Row> = (&'static str, fn(&Row) -> Value);

pub(super) fn table<Row>(columns: &[Column<Row>], rows: &[Row], if_empty: &str) -> String {
    if rows.is_empty() {
        return if_empty.into();
    }
    let mut lines = vec![columns.iter().map(|(heading, _)| heading.to_string()).collect()];
    for row in rows {
        lines.push(columns.iter().map(|(_, value_of)| cell(&value_of(row))).collect());
    }
    align(&lines)
}

pub(super) fn cell(value: &Value) -> String {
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

/// Pads each cell to the width of its column. All lines have the same number of cells.
pub(super) fn align(lines: &[Vec<String>]) -> String {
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
