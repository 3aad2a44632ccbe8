//! What a room and its clients say to each other: ids, messages, close codes and limits.
//!
//! `docs/protocol.md` describes the bytes. This crate is the bottom of the workspace, so it also
//! holds the few plain helpers that both ends use: time, a token bucket, and readers of text.
//!
//! Internal to roomd: nothing here is a stable Rust API.

mod chunk;
mod client;
pub mod clock;
pub mod close;
mod component_map;
mod encoding;
mod entity;
pub mod health;
mod ids;
pub mod json;
pub mod limits;
pub mod resume;
mod server;
mod state;
pub mod text;
mod token_bucket;
mod varint;

pub use chunk::{Chunk, ChunkKey, HEIGHT_CHUNK_METRES, HeightChunk, TILE_CHUNK_CELLS, TileChunk};
pub use client::{Action, ClientMessage, Command, Input};
pub use component_map::{Component, ComponentMap, Components, Visible};
pub use encoding::{Encoding, Protocol};
pub use entity::{EntitySnapshot, EntityState, Motion, floor, from_thousandths, to_thousandths};
pub use ids::{
    BadId, ConnId, EntityId, InstanceId, PlayerId, RoomId, Slug, TileId, is_kind_name, random_token,
};
pub use server::{
    Commit, Encoded, Outcome, Received, ServerMessage, SessionSpan, Tile, TileState, Welcome,
    is_lasting_event,
};
pub use state::{Entities, Entries, StateHeader, encode_change};
pub use token_bucket::TokenBucket;

/// A key of a welcome's `place`. It is `true` if the game moves its characters with a `move` of its own.
pub const OWN_MOVE: &str = "ownMove";
/// The command with which a player gives up their seat.
pub const LEAVE_COMMAND: &str = "engine.leave";
