//! What an instance tells an edge about its running rooms, on its admin listener.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};
use wire::{ChunkKey, PlayerId, RoomId};

use crate::save::RoomFault;

/// The few facts about a running room that are cheap enough to ask of all rooms every second.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct RoomHealth {
    pub room_id: RoomId,
    pub tick_micros: f64,
    /// How many chunks players fall through.
    pub rescue_chunks: usize,
    /// How many chunks do not build.
    pub failing_chunks: usize,
    pub parked_hooks: Vec<String>,
    /// The share of predictions that were wrong in its latest resim window.
    pub mismatch_pct: f64,
    /// Whether that window was hot.
    pub rubber_banding: bool,
    /// Whether it takes more than its budget, and so runs slowly or makes its players wait.
    #[serde(default)]
    pub throttled: bool,
    /// Whether its ticks take so much of their period that the rooms beside it tick late.
    #[serde(default)]
    pub slow: bool,
    /// These three stand in for the room's row while the store is away.
    #[serde(default)]
    pub epoch: u64,
    #[serde(default)]
    pub players: usize,
    #[serde(default)]
    pub faults: Vec<RoomFault>,
}

/// The body of an instance's `POST /v1/room-health`.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct HealthQuery {
    pub rooms: Vec<RoomId>,
    /// Asks for every room that runs there.
    #[serde(default)]
    pub all: bool,
}

/// The answer to a [`HealthQuery`], without the rooms that do not run there.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct HealthList {
    pub rooms: Vec<RoomHealth>,
}

/// The inside of one running room.
#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct RoomReport {
    pub room_id: RoomId,
    pub epoch: u64,
    pub game_version: String,
    pub tick: u64,
    /// What a tick costs.
    pub tick_micros: f64,
    /// Of its script's heap.
    pub heap_bytes: i64,
    /// Of `room.state`, as JSON.
    pub state_bytes: usize,
    pub entities: usize,
    pub tiles: usize,
    /// Hooks that have failed too often, and do not run.
    pub parked_hooks: Vec<String>,
    pub faults: Vec<RoomFault>,
    /// The keys of its latest `resim_telemetry` event.
    pub resim: Option<Map<String, Value>>,
    pub players: Vec<PlayerReport>,
    /// Chunks of terrain that are loaded.
    pub chunks: usize,
    pub failing_chunks: Vec<FailingChunk>,
    pub rescue_chunks: Vec<RescueChunk>,
}

/// A player who has a seat.
#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct PlayerReport {
    pub player_id: PlayerId,
    pub connected: bool,
    /// Of the player's character, in metres.
    pub position: Option<[f64; 3]>,
    /// Between the player and their edge, which fills it in.
    pub round_trip_ms: Option<f64>,
}

/// A chunk that does not build.
#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct FailingChunk {
    pub chunk: ChunkKey,
    pub attempts: u32,
}

/// A chunk that players fall through.
#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct RescueChunk {
    pub chunk: ChunkKey,
    pub rescues: u64,
}
