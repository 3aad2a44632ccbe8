//! How a player's id shows in stored bytes, and what stands for it once it is erased.
//!
//! The store cannot read a room's records. But a key holds an id as a postcard string, and whatever
//! a game keeps is JSON, so these two forms find it.

use std::fmt::Write;

use link::redaction::{find_word, redact_value};
use serde_json::Value;
use sha2::{Digest, Sha256};
use wire::PlayerId;

/// These keys of a log line are roomd's own, whatever a player is called.
const OWN_KEYS: [&str; 9] = [
    "timestamp",
    "level",
    "event",
    "service",
    "appId",
    "engineVersion",
    "engineHash",
    "instanceId",
    "roomId",
];

/// Names a player of one game in the table of bans and erasures, which must not hold the id.
pub(crate) fn digest(app: &str, player: &str) -> String {
    let hash = Sha256::new().chain_update(app).chain_update([0]).chain_update(player).finalize();
    hash.iter().fold(String::new(), |mut hex, byte| {
        let _ = write!(hex, "{byte:02x}");
        hex
    })
}

/// One id, in the forms in which it is searched for.
pub(crate) struct Mention {
    pub in_key: Vec<u8>,
    /// As a whole JSON string, with its quotes.
    pub in_json: String,
}

impl Mention {
    pub(crate) fn of(player: &PlayerId) -> Self {
        Self {
            in_key: postcard::to_stdvec(player.as_str()).expect("a string has a known length"),
            in_json: Value::from(player.as_str()).to_string(),
        }
    }

    /// As a part of a longer JSON string.
    pub(crate) fn in_text(&self) -> &str {
        &self.in_json[1..self.in_json.len() - 1]
    }

    /// Whether a record's key or value has the id: as a string, or as a word in one.
    pub(crate) fn is_in(&self, bytes: &[u8]) -> bool {
        let has = |part: &[u8]| bytes.windows(part.len()).any(|window| window == part);
        let has_word =
            |string: &str| find_word(&string.replace("\\n", " "), self.in_text()).next().is_some();
        has(&self.in_key) || has(self.in_json.as_bytes()) || strings_in(bytes).any(has_word)
    }
}

/// The string that follows the first byte of a record's key, which is an id if the record is a player's.
pub(crate) fn name_in_key(key: &[u8]) -> Option<&str> {
    postcard::from_bytes(key.get(1..)?).ok()
}

/// What stands between quotes, unless it is binary data or the JSON between two strings.
fn strings_in(bytes: &[u8]) -> impl Iterator<Item = &str> {
    let texts = bytes.split(|byte| *byte == b'"').filter_map(|part| str::from_utf8(part).ok());
    texts.filter(|text| !text.contains(char::is_control) && !text.starts_with([':', ',', ']', '}']))
}

/// The pieces of a record or a log line that could be an id: each string, and each word.
pub(crate) fn names_in(bytes: &[u8]) -> impl Iterator<Item = &str> {
    let is_punctuation = |letter: char| " :,;!?/=()".contains(letter);
    let words = move |string| str::split(string, ' ').chain(str::split(string, is_punctuation));
    strings_in(bytes).flat_map(move |string| words(string).chain([string]))
}

/// The log line without the id, if it had it as a word of its own.
pub(crate) fn redact_line(line: &str, player: &PlayerId) -> Option<String> {
    let Ok(Value::Object(before)) = serde_json::from_str(line) else { return None };
    let mut after = before.clone();
    for (key, value) in &mut after {
        if !OWN_KEYS.contains(&key.as_str()) {
            redact_value(value, player.as_str());
        }
    }
    (after != before).then(|| Value::Object(after).to_string())
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn redacted(line: Value, player: &str) -> Option<Value> {
        let line = redact_line(&line.to_string(), &player.parse().unwrap())?;
        Some(serde_json::from_str(&line).unwrap())
    }

    #[test]
    fn an_id_leaves_a_line_wherever_it_is_a_word_of_its_own() {
        let line = json!({"message": "ada won in Canada, ada!", "result": {"ada": ["ada", 1]}});
        let expected = json!({
            "message": "[erased] won in Canada, [erased]!",
            "result": {"[erased]": ["[erased]", 1]},
        });
        assert_eq!(redacted(line, "ada"), Some(expected));
    }

    #[test]
    fn a_player_who_is_named_like_a_level_changes_no_line() {
        assert_eq!(redacted(json!({"level": "info", "message": "information"}), "info"), None);
    }
}
