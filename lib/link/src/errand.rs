//! What an edge asks a room to do, on its instance's admin listener. The answer waits for the save.

use serde::{Deserialize, Serialize};
use wire::PlayerId;

use crate::mail::{Answer, Delivery, Seen};

/// The longest body of an errand. It holds a batch of mail, whose JSON is escaped once more.
pub const ERRAND_BYTES_MAX: usize = 2 * 1024 * 1024;

/// The body of an instance's `POST /v1/rooms/{room}/errands`. Each is safe to repeat, and a room
/// that sleeps is loaded for it.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "camelCase")]
pub enum Errand {
    /// Close the player's socket, and free their seat.
    Kick { player: PlayerId, reason: String },
    /// Kick the player, run `onErase`, and forget them.
    Erase { player: PlayerId },
    /// Answer with how `onCreate` has ended.
    Open,
    /// Fire the alarms that are due. `at` is the edge's time, in Unix milliseconds.
    Wake { at: u64 },
    /// Run these in their order, as far as that is safe and the room has time.
    Deliver { seen: Seen, deliveries: Vec<Delivery> },
}

impl Errand {
    /// Whether a room that is loaded for it goes on running. If not, its game's clock never moves.
    pub fn wakes_room(&self) -> bool {
        match self {
            Self::Kick { .. } | Self::Erase { .. } => false,
            Self::Open | Self::Wake { .. } | Self::Deliver { .. } => true,
        }
    }
}

/// What an instance answers, once the errand is saved.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct ErrandDone {
    /// For the first deliveries. The edge looks the others up again, and brings those that are still due.
    pub answers: Vec<Answer>,
}
