//! The name that `room.idOf` gives the room of any text, such as a player's id.

use std::fmt::Write;

use sha2::{Digest, Sha256};
use wire::{BadId, RoomId};

/// A name that starts with this is a hash. A text that does is hashed too, so no two texts share a name.
const HASHED: char = '_';
const HASH_BYTES: usize = 16;

/// The text itself is the name if that makes a valid id, and otherwise its hash.
pub fn room_id_of(kind: &str, text: &str) -> Result<RoomId, BadId> {
    match format!("{kind}.{text}").parse() {
        Ok(id) if !text.starts_with(HASHED) => Ok(id),
        Ok(_) | Err(_) => format!("{kind}.{}", hashed_name(text)).parse(),
    }
}

/// Whether `room.idOf` gives this room for this text.
pub fn is_room_of(room: &RoomId, text: &str) -> bool {
    !room.kind().is_empty() && room_id_of(room.kind(), text).is_ok_and(|id| id == *room)
}

fn hashed_name(text: &str) -> String {
    let mut name = String::from(HASHED);
    for byte in &Sha256::digest(text)[..HASH_BYTES] {
        write!(name, "{byte:02x}").expect("a string takes any text");
    }
    name
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use super::*;

    #[test]
    fn a_plain_text_is_its_own_name_and_any_other_is_hashed() {
        let id = |text| room_id_of("profile", text).unwrap().to_string();
        assert_eq!(id("ada"), "profile.ada");
        assert_eq!(id(""), "profile._e3b0c44298fc1c149afbf4c8996fb924");
    }

    #[test]
    fn any_texts_get_valid_and_different_ids_in_the_longest_kind() {
        let kind = "k".repeat(30);
        let long = "x".repeat(64);
        let texts =
            ["a", "A", "a.b", "auth0|1", "Zoë", " ", "", &hashed_name(""), &long, &long[1..]];
        let ids: BTreeSet<_> = texts.iter().map(|text| room_id_of(&kind, text).unwrap()).collect();
        assert_eq!(ids.len(), texts.len());
    }
}
