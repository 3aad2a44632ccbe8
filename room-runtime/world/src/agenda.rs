//! What a room has yet to do on its own clock: timers, and sounds that are playing.

use std::collections::BTreeMap;
use std::sync::Arc;

use serde_json::{Value, json};
use wire::EntityId;

/// The timers and the sounds, as they are saved.
#[derive(Debug, Clone, Default)]
pub struct Agenda {
    pub timers: BTreeMap<String, Timer>,
    /// By name, which no timer has meanwhile.
    pub failed_timers: BTreeMap<String, FailedTimer>,
    pub sounds: BTreeMap<u64, Sound>,
    /// The length of each clip, as the first client to report it measured it.
    pub clip_ms: BTreeMap<String, f64>,
}

/// A timer on the room's clock, or an alarm on the wall clock.
#[derive(Debug, Clone)]
pub struct Timer {
    pub due_ms: f64,
    pub every_ms: Option<f64>,
    /// JSON.
    pub data: Arc<str>,
}

/// A timer whose hook failed. It waits for another version of the game.
#[derive(Debug, Clone)]
pub struct FailedTimer {
    /// JSON.
    pub data: Arc<str>,
    pub game_version: String,
}

/// A sound that is playing.
#[derive(Debug, Clone)]
pub struct Sound {
    pub clip: String,
    pub pitch: f64,
    pub volume: f64,
    pub looping: bool,
    pub object: Option<EntityId>,
    pub started_ms: f64,
}

impl Sound {
    /// The name of the event that starts a sound.
    pub const EVENT: &str = "engine.sound";

    /// The data of that event.
    pub fn event_data(&self, id: u64) -> Value {
        json!({
            "id": id,
            "clip": self.clip,
            "pitch": self.pitch,
            "volume": self.volume,
            "loop": self.looping,
            "object": self.object,
        })
    }
}
