//! Save formats 1 to 4, of which each only adds keys. These types are frozen: `docs/formats.md` says how the format may grow.
//!
//! Keys and values are postcard, which has no field names, so the order and the type of every field
//! and variant is part of the format. They name no live type, so that no edit elsewhere changes it.

use std::collections::BTreeMap;
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use serde_json::Value;

/// Each variant names the type of its record's value.
#[derive(Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(super) enum Key {
    /// [`Meta`], and then a [`MetaTail`] as JSON.
    Meta,
    /// [`Player`], and then a [`PlayerTail`] as JSON, by the player's id.
    Player(String),
    /// A string that holds an [`Outcome`] as JSON, by player and action id.
    Outcome(String, u64),
    /// [`Step`], by player, stack and number.
    Step(String, Stack, u64),
    /// [`Entity`], by its id.
    Entity(u64),
    /// A list of [`PlacedTile`], by the page's number.
    Page(u64),
    /// [`Overrides`], by chunk.
    Overrides([i32; 2]),
    /// [`Agenda`], and then an [`AgendaTail`] as JSON.
    Agenda,
    /// A string that holds `room.state` as JSON.
    State,
    /// [`Alarms`]. Only format 2 has it.
    Alarms,
    /// A string that holds what the lobby shows of the room, as JSON. Only format 2 has it.
    Listing,
    /// [`TaggedState`], in place of `State`. Only format 3 has it.
    TaggedState,
    /// A string of patches to that, one a line, by its number from 0. Only format 3 has it.
    StatePatches(u64),
    /// [`TileState`], by the tile's id. Only format 4 has it.
    TileState(u64),
    /// [`Explored`], by team and square. Only format 4 has it.
    Explored(String, [i64; 2]),
}

#[derive(Serialize, Deserialize)]
pub(super) struct TileState {
    pub tile: Tile,
    pub state: Arc<str>,
    /// The offset and the rotation from which it set out.
    pub from: [f64; 4],
    pub since_tick: u64,
}

/// A square of 16 by 16 cells: a row for each z, with a bit for each x.
pub(super) type Explored = [u16; 16];

#[derive(Serialize, Deserialize)]
pub(super) struct TaggedState {
    /// Whether it is of `apiVersion` 1, and so comes back as if it had been through plain JSON.
    pub is_json: bool,
    pub text: Arc<str>,
}

#[derive(Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(super) enum Stack {
    Undo,
    Redo,
}

#[derive(Serialize, Deserialize)]
pub(super) struct Meta {
    pub commit: u64,
    pub last_tile: u64,
    pub last_ticket: u64,
    pub game_version: String,
    pub closed: bool,
    pub tick: u64,
    pub time_ms: f64,
    pub last_entity: u64,
    pub last_sound: u64,
    pub random: u64,
    pub locked: bool,
    pub component_bytes: usize,
    pub overridden_cells: usize,
}

/// What lets players resume after a move. A release that does not know it drops it at its first save.
#[derive(Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(super) struct MetaTail {
    /// How many of the latest commits `board_edits` covers.
    pub journal_commits: u64,
    /// Each is a commit's number, and a tile that it added or removed.
    pub board_edits: Vec<[u64; 2]>,
    /// Each is a socket's ticket, and the number of its last input that was applied.
    pub last_inputs: Vec<[u64; 2]>,
    /// What a closed room tells the players who come back, as JSON.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub result: Option<String>,
}

#[derive(Serialize, Deserialize)]
pub(super) struct Player {
    pub author: u64,
    pub last_action: u64,
    pub ticket: u64,
    pub seat: Option<Seat>,
}

#[derive(Serialize, Deserialize)]
pub(super) struct Seat {
    pub number: u64,
    pub entity: Option<u64>,
    /// JSON.
    pub claims: String,
    pub away_since_ms: Option<f64>,
}

/// What a room can do without. A release that does not know a key drops it when it writes the record.
#[derive(Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct PlayerTail {
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub opened_at_micros: Option<u64>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub kick_reason: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub private_commits: Option<u64>,
}

#[derive(Serialize, Deserialize)]
pub(super) struct Outcome {
    pub id: u64,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub result: Option<Value>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub code: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub message: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub session: Option<Arc<str>>,
}

#[derive(Serialize, Deserialize)]
pub(super) struct Step {
    pub remove: Vec<u64>,
    pub restore: Vec<Tile>,
}

#[derive(Serialize, Deserialize)]
pub(super) struct Tile {
    pub id: u64,
    pub asset: Arc<str>,
    pub position: [f64; 3],
    pub rotation: f64,
}

#[derive(Serialize, Deserialize)]
pub(super) struct PlacedTile {
    pub tile: Tile,
    pub author: u64,
}

#[derive(Serialize, Deserialize)]
pub(super) struct Entity {
    pub position: [i64; 3],
    /// Yaw, vertical speed and pushes.
    pub motion: Option<[i64; 3]>,
    pub rotation: Option<[i64; 4]>,
    pub velocity: [f32; 3],
    pub spin: [f32; 3],
    pub asleep: bool,
    pub rested_at: Option<[i64; 3]>,
    pub bytes: usize,
    /// JSON.
    pub components: String,
}

/// By a cell's index in its chunk.
pub(super) type Overrides = BTreeMap<u16, Option<Arc<str>>>;

#[derive(Serialize, Deserialize)]
pub(super) struct Agenda {
    pub timers: BTreeMap<String, Timer>,
    pub sounds: BTreeMap<u64, Sound>,
    pub clip_ms: BTreeMap<String, f64>,
}

#[derive(Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(super) struct AgendaTail {
    /// By name.
    pub failed_timers: BTreeMap<String, FailedTimer>,
}

#[derive(PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct FailedTimer {
    /// JSON.
    pub data: Arc<str>,
    pub game_version: String,
}

/// By name. Each is due at a time in Unix milliseconds.
pub(super) type Alarms = BTreeMap<String, Timer>;

#[derive(Serialize, Deserialize)]
pub(super) struct Timer {
    pub due_ms: f64,
    pub every_ms: Option<f64>,
    /// JSON.
    pub data: Arc<str>,
}

#[derive(Serialize, Deserialize)]
pub(super) struct Sound {
    pub clip: String,
    pub pitch: f64,
    pub volume: f64,
    pub looping: bool,
    pub object: Option<u64>,
    pub started_ms: f64,
}
