//! The bodies of the routes for versions of the game.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use wire::RoomId;

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Version {
    pub game_version: String,
    pub instances: usize,
    /// Those that run on it now.
    pub rooms: usize,
    /// In percent of the rooms. At 100 it is promoted. Without one, the version deployed last gets new rooms.
    pub share: Option<u8>,
    pub blocked: bool,
    /// `guard` or `operator`.
    pub blocked_by: Option<String>,
    pub block_reason: Option<String>,
    pub guard: bool,
    /// Of its hooks, since its live instances started.
    pub errors: u64,
    /// The rooms in which its hooks fail now.
    pub failing_rooms: usize,
    pub parked_hooks: usize,
    /// Of its instances, within the last hour.
    pub deaths: usize,
    /// What a tick costs in its median room with players.
    pub tick_micros: Option<f64>,
}

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Versions {
    pub versions: Vec<Version>,
}

/// It needs at least one key. What it leaves out stays as it is.
#[derive(Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct VersionOrder {
    /// From 0 to 100. It lifts a block.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub share: Option<u32>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub blocked: Option<bool>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub guard: Option<bool>,
}

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct TouchedRoom {
    pub room_id: RoomId,
    /// The room as it was before this version first changed it. A room that it made has none.
    pub checkpoint_id: Option<u64>,
}

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct TouchedRooms {
    pub rooms: Vec<TouchedRoom>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub next: Option<String>,
}
