//! The bodies of the routes for a room's checkpoints and its state.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub enum CheckpointReason {
    Upgrade,
    Interval,
    Operator,
    #[serde(other)]
    #[schemars(skip)]
    Unknown,
}

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Checkpoint {
    pub checkpoint_id: u64,
    /// RFC 3339.
    pub created_at: String,
    /// The version that saved what it holds, if that is known.
    pub game_version: Option<String>,
    pub reason: CheckpointReason,
    /// For an upgrade, the version that loaded the room next.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub next_version: Option<String>,
}

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Checkpoints {
    pub checkpoints: Vec<Checkpoint>,
}

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct CheckpointTaken {
    pub checkpoint_id: u64,
}

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct RewindOrder {
    pub checkpoint_id: u64,
}

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Rewritten {
    /// The checkpoint that holds what has been replaced.
    pub replaced_checkpoint_id: u64,
}

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct GameState {
    /// `room.state`: an object or an array.
    pub state: Value,
}
