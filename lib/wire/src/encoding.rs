//! The two encodings of a player's socket.
//!
//! The binary encoding packs what is sent all the time (inputs, states and terrain) and wraps the
//! JSON of the rest, so the two encodings cannot drift apart.

use serde::{Deserialize, Serialize};

use crate::close::{self, Close};

/// The first byte of a binary message says what follows.
pub(crate) mod tag {
    pub(crate) const JSON: u8 = 0;
    pub(crate) const INPUT: u8 = 1;
    pub(crate) const STATE: u8 = 2;
    pub(crate) const HEIGHTS: u8 = 3;
}

/// How one socket's messages are written.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Encoding {
    /// Subprotocol `roomd.v1`.
    Binary,
    /// Subprotocol `roomd.v1.json`, or none.
    Json,
}

impl Encoding {
    /// Every encoding, in the order of their discriminants.
    pub const ALL: [Self; 2] = [Self::Binary, Self::Json];

    /// The WebSocket subprotocol that selects this encoding.
    pub fn subprotocol(self) -> &'static str {
        match self {
            Self::Binary => "roomd.v1",
            Self::Json => "roomd.v1.json",
        }
    }

    /// Appends a message that has no packed form.
    pub(crate) fn write_plain(self, out: &mut Vec<u8>, message: &impl Serialize) {
        if self == Self::Binary {
            out.push(tag::JSON);
        }
        write_json(out, message);
    }

    /// Splits a message into its tag and its body.
    pub(crate) fn split_tag(self, message: &[u8]) -> Result<(u8, &[u8]), Close> {
        match (self, message) {
            (Self::Json, _) => Ok((tag::JSON, message)),
            (Self::Binary, [tag, body @ ..]) => Ok((*tag, body)),
            (Self::Binary, []) => Err(malformed("an empty message")),
        }
    }
}

pub(crate) fn malformed(cause: impl std::fmt::Display) -> Close {
    Close::new(close::MALFORMED, format!("malformed message: {cause}"))
}

pub(crate) fn write_json(out: &mut Vec<u8>, value: &(impl Serialize + ?Sized)) {
    serde_json::to_writer(out, value).expect("wire types have only string keys");
}
