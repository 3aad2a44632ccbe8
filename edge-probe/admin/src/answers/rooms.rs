//! The bodies of the routes for rooms.

use link::inspection::RoomReport;
use link::save::RoomFault;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};
use wire::{InstanceId, RoomId};

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub enum RoomState {
    Running,
    Moving,
    Unloaded,
    Quarantined,
    Suspended,
    #[serde(other)]
    #[schemars(skip)]
    Unknown,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum TroubleCode {
    Fault,
    Quarantined,
    FallingThrough,
    FailingChunks,
    ParkedHooks,
    RubberBanding,
    KilledInstances,
    Throttled,
    Slow,
    Suspended,
    #[serde(other)]
    #[schemars(skip)]
    Unknown,
}

/// One thing that is wrong with a room.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Trouble {
    /// For programs.
    pub code: TroubleCode,
    /// For people.
    pub message: String,
}

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Room {
    pub room_id: RoomId,
    pub state: RoomState,
    pub instance_id: Option<InstanceId>,
    pub epoch: u64,
    /// Connected, as of the last save.
    pub players: usize,
    /// RFC 3339.
    pub created_at: String,
    /// RFC 3339.
    pub last_active_at: String,
    /// Of its saves in the store.
    pub bytes: u64,
    /// The version that made its last save, unless an older roomd did.
    #[serde(default)]
    pub game_version: Option<String>,
    /// Whether the game has closed it.
    #[serde(default)]
    pub closed: bool,
    pub faults: Vec<RoomFault>,
    /// Until a quarantined room may try again.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub retry_ms: Option<u64>,
    /// What a tick costs. If a running room lacks it, its instance gave no answer, and `troubles` may lack some.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub tick_micros: Option<f64>,
    /// The share of its clients' predictions that were wrong in its latest resim window.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub mismatch_pct: Option<f64>,
    #[serde(default)]
    pub troubles: Vec<Trouble>,
}

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct Rooms {
    pub rooms: Vec<Room>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub next: Option<String>,
}

/// A running room as its instance tells of it, which needs no store.
#[derive(Debug, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct LiveRoom {
    pub room_id: RoomId,
    pub instance_id: InstanceId,
    pub epoch: u64,
    pub players: usize,
    pub game_version: String,
    pub tick_micros: f64,
    pub mismatch_pct: f64,
    pub troubles: Vec<Trouble>,
}

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct LiveRooms {
    pub rooms: Vec<LiveRoom>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub next: Option<String>,
}

/// The inside of one running room.
#[derive(Debug, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Inspection {
    #[serde(flatten)]
    pub report: RoomReport,
    pub instance_id: InstanceId,
}

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct Logs {
    /// Events, as on stdout.
    pub logs: Vec<Map<String, Value>>,
    /// Pass it as `cursor` later, to get only newer lines.
    pub cursor: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub next: Option<String>,
}

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct Moves {
    /// `room_moved` events.
    pub moves: Vec<Map<String, Value>>,
}

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct FaultOrder {
    pub fault: RoomFault,
}

#[derive(Debug, Default, Serialize, Deserialize, JsonSchema)]
pub struct MoveOrder {
    /// An instance's id or name. Without it, the edge chooses.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub to: Option<String>,
}
