//! The bodies of the routes for players.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use wire::{PlayerId, RoomId};

/// One socket of a player. Times are in RFC 3339.
#[derive(Debug, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Session {
    pub room_id: RoomId,
    pub joined_at: String,
    /// Absent while it is open.
    pub left_at: Option<String>,
    /// 1006 if the connection or its edge was lost.
    pub close_code: Option<u16>,
    /// What the edge or the room said, if they closed it.
    pub close_reason: Option<String>,
    pub game_version: Option<String>,
    /// The last that was measured between the player and the edge.
    pub round_trip_ms: Option<f64>,
    /// The longest time in which the room sent nothing. A room in which nothing moves sends every 250 ms.
    pub longest_gap_ms: u64,
    /// How often it was welcomed again, after a move or a rewind.
    pub moves: u64,
    /// The actions that were answered.
    pub actions: u64,
    /// Those of them that were refused.
    pub rejected: u64,
}

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Erasure {
    /// RFC 3339.
    pub asked_at: String,
    pub done: bool,
    /// The rooms that have yet to run `onErase`, such as suspended ones.
    pub waiting_rooms: Vec<RoomId>,
    /// The rooms in which the game's own data still has the id.
    pub kept_by_game: Vec<RoomId>,
}

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Player {
    pub player_id: PlayerId,
    /// The newest first.
    pub sessions: Vec<Session>,
    pub banned: bool,
    /// RFC 3339. A ban without it has no end.
    pub banned_until: Option<String>,
    /// The latest.
    pub erasure: Option<Erasure>,
}

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct PlayerMatch {
    pub player_id: PlayerId,
    /// RFC 3339.
    pub last_joined_at: String,
}

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Players {
    pub players: Vec<PlayerMatch>,
}

#[derive(Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct KickOrder {
    /// The player's client is told it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub reason: Option<String>,
}

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Kicked {
    /// Those in which the player has lost a seat.
    pub rooms: Vec<RoomId>,
}

#[derive(Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct BanOrder {
    /// Without it, the ban has no end.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub seconds: Option<u32>,
}
