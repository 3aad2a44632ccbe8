//! Save format 1. These types are frozen: `docs/upgrade.md` says how the format may grow.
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
    /// [`Meta`].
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
    /// [`Agenda`].
    Agenda,
    /// A string that holds `room.state` as JSON.
    State,
}

#[derive(Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(super) enum Stack {
    Undo,
    Redo,
}

#[derive(Serialize, Deserialize)]
pub(super) struct Meta {
    pub(super) commit: u64,
    pub(super) last_tile: u64,
    pub(super) last_ticket: u64,
    pub(super) game_version: String,
    pub(super) closed: bool,
    pub(super) tick: u64,
    pub(super) time_ms: f64,
    pub(super) last_entity: u64,
    pub(super) last_sound: u64,
    pub(super) random: u64,
    pub(super) locked: bool,
    pub(super) component_bytes: usize,
    pub(super) overridden_cells: usize,
}

#[derive(Serialize, Deserialize)]
pub(super) struct Player {
    pub(super) author: u64,
    pub(super) last_action: u64,
    pub(super) ticket: u64,
    pub(super) seat: Option<Seat>,
}

#[derive(Serialize, Deserialize)]
pub(super) struct Seat {
    pub(super) number: u64,
    pub(super) entity: Option<u64>,
    /// JSON.
    pub(super) claims: String,
    pub(super) away_since_ms: Option<f64>,
}

/// What a room can do without. A release that does not know a key drops it when it writes the record.
#[derive(Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct PlayerTail {
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(super) opened_at_micros: Option<u64>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(super) kick_reason: Option<String>,
}

#[derive(Serialize, Deserialize)]
pub(super) struct Outcome {
    pub(super) id: u64,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(super) result: Option<Value>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(super) code: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(super) message: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(super) session: Option<Arc<str>>,
}

#[derive(Serialize, Deserialize)]
pub(super) struct Step {
    pub(super) remove: Vec<u64>,
    pub(super) restore: Vec<Tile>,
}

#[derive(Serialize, Deserialize)]
pub(super) struct Tile {
    pub(super) id: u64,
    pub(super) asset: Arc<str>,
    pub(super) position: [f64; 3],
    pub(super) rotation: f64,
}

#[derive(Serialize, Deserialize)]
pub(super) struct PlacedTile {
    pub(super) tile: Tile,
    pub(super) author: u64,
}

#[derive(Serialize, Deserialize)]
pub(super) struct Entity {
    pub(super) position: [i64; 3],
    /// Yaw, vertical speed and pushes.
    pub(super) motion: Option<[i64; 3]>,
    pub(super) rotation: Option<[i64; 4]>,
    pub(super) velocity: [f32; 3],
    pub(super) spin: [f32; 3],
    pub(super) asleep: bool,
    pub(super) rested_at: Option<[i64; 3]>,
    pub(super) bytes: usize,
    /// JSON.
    pub(super) components: String,
}

/// By a cell's index in its chunk.
pub(super) type Overrides = BTreeMap<u16, Option<Arc<str>>>;

#[derive(Serialize, Deserialize)]
pub(super) struct Agenda {
    pub(super) timers: BTreeMap<String, Timer>,
    pub(super) sounds: BTreeMap<u64, Sound>,
    pub(super) clip_ms: BTreeMap<String, f64>,
}

#[derive(Serialize, Deserialize)]
pub(super) struct Timer {
    pub(super) due_ms: f64,
    pub(super) every_ms: Option<f64>,
    /// JSON.
    pub(super) data: Arc<str>,
}

#[derive(Serialize, Deserialize)]
pub(super) struct Sound {
    pub(super) clip: String,
    pub(super) pitch: f64,
    pub(super) volume: f64,
    pub(super) looping: bool,
    pub(super) object: Option<u64>,
    pub(super) started_ms: f64,
}
