//! Takes an erased player's id out of text that is to be kept.

use serde_json::Value;

/// What stands where the id stood.
const ERASED: &str = "[erased]";

/// Takes the id out of every string of a JSON value, and of every key below it.
pub fn redact_value(value: &mut Value, id: &str) {
    match value {
        Value::String(text) => *text = redact_text(text, id),
        Value::Array(items) => items.iter_mut().for_each(|item| redact_value(item, id)),
        Value::Object(entries) => {
            for (key, mut value) in std::mem::take(entries) {
                redact_value(&mut value, id);
                entries.insert(redact_text(&key, id), value);
            }
        }
        Value::Null | Value::Bool(_) | Value::Number(_) => {}
    }
}

/// Only a whole word is replaced, so `ada` leaves `Canada` alone.
pub fn redact_text(text: &str, id: &str) -> String {
    let mut redacted = String::new();
    let mut copied = 0;
    for (start, _) in text.match_indices(id) {
        let end = start + id.len();
        let is_in_word = text[..start].ends_with(|letter: char| letter.is_ascii_alphanumeric())
            || text[end..].starts_with(|letter: char| letter.is_ascii_alphanumeric());
        if !is_in_word {
            redacted += &text[copied..start];
            redacted += ERASED;
            copied = end;
        }
    }
    redacted + &text[copied..]
}
