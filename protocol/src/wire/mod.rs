//! The players' wire, in both encodings. `docs/protocol.md` describes the bytes.
//!
//! The binary encoding packs what is sent all the time (inputs, states and terrain) and wraps the
//! JSON of the rest, so the two encodings cannot drift apart.

mod chunk;
mod client;
mod entity;
mod server;
mod state;
mod varint;

use serde::{Deserialize, Serialize};

pub use chunk::{Chunk, ChunkKey, HEIGHT_CHUNK_METRES, HeightChunk, TILE_CHUNK_CELLS, TileChunk};
pub use client::{Action, ClientMessage, Command, Input};
pub use entity::{Components, EntityState, Motion, floor, from_thousandths, to_thousandths};
pub use server::{Commit, Encoded, Outcome, Received, ServerMessage, SessionSpan, Tile, Welcome};
pub use state::{Entities, StateHeader, StateWriter};

use crate::close::{self, Close};

/// The first byte of a binary message says what follows.
mod tag {
    pub(super) const JSON: u8 = 0;
    pub(super) const INPUT: u8 = 1;
    pub(super) const STATE: u8 = 2;
    pub(super) const HEIGHTS: u8 = 3;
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
    fn write_plain(self, out: &mut Vec<u8>, message: &impl Serialize) {
        if self == Self::Binary {
            out.push(tag::JSON);
        }
        write_json(out, message);
    }

    /// Splits a message into its tag and its body.
    fn open(self, message: &[u8]) -> Result<(u8, &[u8]), Close> {
        match (self, message) {
            (Self::Json, _) => Ok((tag::JSON, message)),
            (Self::Binary, [tag, body @ ..]) => Ok((*tag, body)),
            (Self::Binary, []) => Err(malformed("an empty message")),
        }
    }
}

fn malformed(cause: impl std::fmt::Display) -> Close {
    Close::new(close::MALFORMED, format!("malformed message: {cause}"))
}

pub(crate) fn write_json(out: &mut Vec<u8>, value: &(impl Serialize + ?Sized)) {
    serde_json::to_writer(out, value).expect("wire types have only string keys");
}
