//! A welcome that resumes: after a move, a client keeps its board and its terrain.

use serde::{Deserialize, Serialize};

use crate::chunk::ChunkKey;
pub use crate::server::BoardChanges;

/// The command with which a client answers such a welcome.
pub const COMMAND: &str = "engine.resume";

/// The arguments of [`COMMAND`]: what the client has kept.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Kept {
    /// If it could not use the changes, it gets another welcome, with the whole board.
    pub board: bool,
    /// These chunks of a heightfield are not sent again.
    pub chunks: Vec<ChunkKey>,
}
