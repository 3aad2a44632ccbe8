//! Takes an erased player's id out of text that is to be kept.

use serde_json::Value;

/// What stands where the id stood.
const ERASED: &str = "[erased]";
/// These join the parts of one name.
const JOINERS: &str = "_-.@";
/// An id of this length is no part of someone else's, whatever is joined to it.
const UNMISTAKABLE_BYTES: usize = 16;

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

/// Only a whole word is replaced.
pub fn redact_text(text: &str, id: &str) -> String {
    let mut redacted = String::new();
    let mut copied = 0;
    for start in find_word(text, id) {
        redacted += &text[copied..start];
        redacted += ERASED;
        copied = start + id.len();
    }
    redacted + &text[copied..]
}

/// Where `id` stands as a word of its own. So `ada` is not in `Canada`, `ada_2` or `ada.smith`.
pub fn find_word<'a>(text: &'a str, id: &'a str) -> impl Iterator<Item = usize> + 'a {
    let joiners = if id.len() < UNMISTAKABLE_BYTES { JOINERS } else { "" };
    let starts = text.match_indices(id).map(|(start, _)| start);
    starts.filter(move |start| {
        let before = text[..*start].chars().rev();
        let after = text[start + id.len()..].chars();
        !continues_word(before, joiners) && !continues_word(after, joiners)
    })
}

/// `neighbours` are the characters beside a match, the nearest first.
fn continues_word(mut neighbours: impl Iterator<Item = char>, joiners: &str) -> bool {
    match neighbours.next() {
        Some(joiner) if joiners.contains(joiner) => {
            neighbours.next().is_some_and(char::is_alphanumeric)
        }
        nearest => nearest.is_some_and(char::is_alphanumeric),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_short_id_is_no_part_of_another_and_a_long_one_is_found_in_any_key() {
        let others = "Canada ada_2 ada-2 ada.smith ada@home adaé";
        assert_eq!(redact_text(others, "ada"), others);
        assert_eq!(redact_text("score:ada, by ada.", "ada"), "score:[erased], by [erased].");
        assert_eq!(redact_text("turn_76561198000000001", "76561198000000001"), "turn_[erased]");
    }
}
