//! What an edge asks a room to do, on its instance's admin listener. The answer waits for the save.

use serde::{Deserialize, Serialize};
use wire::PlayerId;

/// The body of an instance's `POST /v1/rooms/{room}/errands`. Each is safe to repeat, and a room
/// that sleeps is loaded for it.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "camelCase")]
pub enum Errand {
    /// Close the player's socket, and free their seat.
    Kick { player: PlayerId, reason: String },
    /// Kick the player, run `onErase`, and forget them.
    Erase { player: PlayerId },
}
