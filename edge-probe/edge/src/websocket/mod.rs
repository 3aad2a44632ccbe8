//! The WebSocket transport: a player's connection, from the end of its handshake to its close.

mod frames;
mod outbox;
mod session;
mod stream;

pub use frames::{FrameReader, Incoming};
pub(crate) use session::{count_refusal, play, refuse};
pub(crate) use stream::WebSocket;
