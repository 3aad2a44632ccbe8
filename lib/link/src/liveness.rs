//! The body of an instance's `/livez`, which the edge's probe reads.

use serde::{Deserialize, Serialize};

use wire::{InstanceId, RoomId};

/// Whether every worker makes progress.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Liveness {
    pub live: bool,
    pub instance_id: InstanceId,
    pub workers: Vec<WorkerLiveness>,
}

/// One worker's heartbeat.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, schemars::JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct WorkerLiveness {
    pub name: String,
    /// Since its last answer.
    pub silent_ms: u64,
    #[serde(default)]
    pub stalled: bool,
    /// The room in whose work it is stuck.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub room_id: Option<RoomId>,
    /// The system in which it is stuck.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub system: Option<String>,
    /// Where it is stuck.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub stack: Option<String>,
}
