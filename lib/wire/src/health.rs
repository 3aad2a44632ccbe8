//! The arguments of `engine.clientHealth`: what prediction cost one client.

use serde::{Deserialize, Serialize};

use crate::json::whole;

/// The name of the command.
pub const COMMAND: &str = "engine.clientHealth";

/// One client's figures for one window.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct HealthReport {
    /// The time that the report covers.
    pub window_ms: f64,
    /// Acknowledged states that were compared with a prediction.
    #[serde(deserialize_with = "whole")]
    pub samples: u64,
    /// Mismatches of the class [`Mismatch::Drift`].
    #[serde(deserialize_with = "whole")]
    pub drift: u64,
    /// Mismatches of the class [`Mismatch::Push`].
    #[serde(deserialize_with = "whole")]
    pub push: u64,
    /// Mismatches of the class [`Mismatch::Skew`].
    #[serde(deserialize_with = "whole")]
    pub skew: u64,
    /// Replays and adoptions of the server's state.
    #[serde(deserialize_with = "whole")]
    pub corrections: u64,
    /// Time spent replaying.
    pub resim_ms: f64,
    /// Corrections that had to wait for replay budget.
    #[serde(default, deserialize_with = "whole")]
    pub deferrals: u64,
    /// What was wrong, with an example of each.
    #[serde(default)]
    pub components: Vec<ComponentReport>,
    /// The client has predicted with the game's own `move`.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub own_move: bool,
}

/// The mismatches of one class in one component.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct ComponentReport {
    /// Such as `transform/position`.
    pub name: String,
    /// How many samples were wrong in this way.
    #[serde(deserialize_with = "whole")]
    pub count: u64,
    /// The way in which they were wrong.
    pub class: Mismatch,
    /// The server's value in one of those samples.
    #[serde(default)]
    pub server: Vec<f64>,
    /// The client's value in the same sample.
    #[serde(default)]
    pub client: Vec<f64>,
}

/// Why a prediction was wrong.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Mismatch {
    /// Client and server computed different things.
    Drift,
    /// The server set a value that the client did not simulate.
    Push,
    /// The client had the server's value, a few ticks earlier or later.
    Skew,
}

impl HealthReport {
    /// Mismatches of all classes.
    pub fn mismatches(&self) -> u64 {
        self.drift.saturating_add(self.push).saturating_add(self.skew)
    }
}
