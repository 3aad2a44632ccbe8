//! The two encodings of a player's socket, and the subprotocols that select them.
//!
//! The binary encoding packs what is sent all the time (inputs, states and terrain) and wraps the
//! JSON of the rest, so the two encodings cannot drift apart.

use serde::{Deserialize, Serialize};

use crate::close::{self, Close};

/// The first byte of a binary message says what follows.
pub(crate) mod tag {
    pub(crate) const JSON: u8 = 0;
    pub(crate) const INPUT: u8 = 1;
    pub(crate) const STATE_V1: u8 = 2;
    pub(crate) const HEIGHTS: u8 = 3;
    pub(crate) const STATE_V2: u8 = 4;
}

/// How one socket's messages are written.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Encoding {
    /// Subprotocol `roomd.v2` or `roomd.v1`.
    Binary,
    /// Subprotocol `roomd.v1.json`, or none.
    Json,
}

impl Encoding {
    /// Every encoding, in the order of their discriminants.
    pub const ALL: [Self; 2] = [Self::Binary, Self::Json];

    /// The WebSocket subprotocol that selects this encoding on every release.
    pub fn subprotocol(self) -> &'static str {
        Protocol::from(self).name()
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

/// What a socket has agreed on. A later protocol only adds messages, so its client also reads an older
/// instance, which sends it those of [`Protocol::V1`].
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Hash)]
pub enum Protocol {
    V2,
    V1,
    #[default]
    Json,
}

impl Protocol {
    /// Every protocol, in the order of their discriminants. A client offers them in this order.
    pub const ALL: [Self; 3] = [Self::V2, Self::V1, Self::Json];

    /// As a WebSocket subprotocol.
    pub fn name(self) -> &'static str {
        match self {
            Self::V2 => "roomd.v2",
            Self::V1 => "roomd.v1",
            Self::Json => "roomd.v1.json",
        }
    }

    pub fn encoding(self) -> Encoding {
        match self {
            Self::V2 | Self::V1 => Encoding::Binary,
            Self::Json => Encoding::Json,
        }
    }
}

/// The oldest protocol of an encoding.
impl From<Encoding> for Protocol {
    fn from(encoding: Encoding) -> Self {
        match encoding {
            Encoding::Binary => Self::V1,
            Encoding::Json => Self::Json,
        }
    }
}

pub(crate) fn malformed(cause: impl std::fmt::Display) -> Close {
    Close::new(close::MALFORMED, format!("malformed message: {cause}"))
}

pub(crate) fn write_json(out: &mut Vec<u8>, value: &(impl Serialize + ?Sized)) {
    serde_json::to_writer(out, value).expect("wire types have only string keys");
}
