//! Identifiers. Those that arrive from outside are checked once, when they are made.

use std::borrow::Cow;
use std::fmt;
use std::str::FromStr;
use std::sync::Arc;

use serde::{Deserialize, Deserializer, Serialize, Serializer};

/// Ids go into URLs, logs and the store's keys, so they are short.
const ID_LENGTH_MAX: usize = 64;

/// The text is not an id of the kind that was asked for.
#[derive(Debug, Clone, Copy, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct BadId(&'static str);

fn is_slug(text: &str) -> bool {
    (1..=ID_LENGTH_MAX).contains(&text.len())
        && text.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_' || byte == b'-')
}

/// A kind's name leaves space in an id for a dot and a name of 33 characters.
const KIND_LENGTH_MAX: usize = 30;

/// Whether a game may give this name to a kind of room.
pub fn is_kind_name(text: &str) -> bool {
    is_slug(text) && text.len() <= KIND_LENGTH_MAX
}

fn is_room_id(text: &str) -> bool {
    match text.split_once('.') {
        Some((kind, name)) => is_kind_name(kind) && is_slug(name) && text.len() <= ID_LENGTH_MAX,
        None => is_slug(text),
    }
}

fn is_name(text: &str) -> bool {
    (1..=ID_LENGTH_MAX).contains(&text.chars().count()) && !text.chars().any(char::is_control)
}

macro_rules! text_id {
    ($(#[$doc:meta])* $name:ident, $is_valid:path, $rule:literal) => {
        $(#[$doc])*
        #[derive(Debug, Clone, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize)]
        #[cfg_attr(feature = "schemars", derive(schemars::JsonSchema))]
        #[serde(transparent)]
        pub struct $name(Arc<str>);

        impl $name {
            /// The id as text.
            pub fn as_str(&self) -> &str {
                &self.0
            }
        }

        impl FromStr for $name {
            type Err = BadId;

            fn from_str(text: &str) -> Result<Self, BadId> {
                if $is_valid(text) { Ok(Self(text.into())) } else { Err(BadId($rule)) }
            }
        }

        impl fmt::Display for $name {
            fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
                formatter.pad(&self.0)
            }
        }

        impl<'de> Deserialize<'de> for $name {
            fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
                Cow::<str>::deserialize(deserializer)?.parse().map_err(serde::de::Error::custom)
            }
        }
    };
}

text_id!(
    /// Names a room within one game. The room `KIND.NAME` is of one of the game's further kinds.
    RoomId, is_room_id, "a room id is 1 to 64 of A-Z, a-z, 0-9, _ and -, with one dot after its kind if it has one"
);
text_id!(
    /// Names a queue of quick-match, or an endpoint for mail.
    Slug, is_slug, "it must be 1 to 64 of A-Z, a-z, 0-9, _ and -"
);
text_id!(
    /// Names a player within one game.
    PlayerId, is_name, "a player id is 1 to 64 characters, without control characters"
);
text_id!(
    /// Names one run of an instance. It is new at every start.
    InstanceId, is_slug, "an instance id is 1 to 64 of A-Z, a-z, 0-9, _ and -"
);

impl InstanceId {
    /// A fresh id.
    pub fn random() -> Self {
        Self(format!("i-{}", random_token()).into())
    }
}

impl RoomId {
    /// A fresh id, for a room that quick-match makes. `kind` is a valid name, or empty for the main kind.
    pub fn random(kind: &str) -> Self {
        let dot = if kind.is_empty() { "" } else { "." };
        format!("{kind}{dot}m-{}", random_token()).parse().expect("the kind's name is valid")
    }

    /// The kind of room. It is empty for the game's main kind.
    pub fn kind(&self) -> &str {
        self.0.split_once('.').map_or("", |(kind, _)| kind)
    }
}

/// Sixteen hexadecimal digits that will not repeat. They are not a secret.
pub fn random_token() -> String {
    use std::hash::{BuildHasher, RandomState};
    // The operating system keys the hash, so containers that start in the same instant still differ.
    format!("{:016x}", RandomState::new().hash_one(0_u8))
}

macro_rules! counted_id {
    ($(#[$doc:meta])* $name:ident) => {
        $(#[$doc])*
        ///
        /// A number inside roomd, and an opaque string in JSON.
        #[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
        pub struct $name(pub u64);

        impl fmt::Display for $name {
            fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
                self.0.fmt(formatter)
            }
        }

        impl FromStr for $name {
            type Err = BadId;

            fn from_str(text: &str) -> Result<Self, BadId> {
                text.parse().map(Self).map_err(|_| BadId("no room ever gave out this id"))
            }
        }

        impl Serialize for $name {
            fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
                if serializer.is_human_readable() {
                    serializer.collect_str(self)
                } else {
                    self.0.serialize(serializer)
                }
            }
        }

        impl<'de> Deserialize<'de> for $name {
            fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
                if deserializer.is_human_readable() {
                    Cow::<str>::deserialize(deserializer)?.parse().map_err(serde::de::Error::custom)
                } else {
                    u64::deserialize(deserializer).map(Self)
                }
            }
        }
    };
}

counted_id!(
    /// Names a character or an object within one room.
    EntityId
);
counted_id!(
    /// Names a tile on one room's board.
    TileId
);

/// Names one attachment of a player's socket to an instance.
///
/// An edge never uses a number twice, so what an old owner still sends reaches no socket.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
pub struct ConnId(pub u64);

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn player_ids_count_characters_and_refuse_controls() {
        assert!("語".repeat(64).parse::<PlayerId>().is_ok());
        for bad in [String::new(), "語".repeat(65), "a\nb".into(), "a\u{85}".into()] {
            assert!(bad.parse::<PlayerId>().is_err(), "{bad:?}");
        }
    }

    #[test]
    fn room_ids_are_plain_ascii() {
        assert!("Lobby_1-a".parse::<RoomId>().is_ok());
        for bad in ["", "a b", "é", "../a", &"a".repeat(65)] {
            assert!(bad.parse::<RoomId>().is_err(), "{bad:?}");
        }
    }
}
