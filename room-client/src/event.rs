//! What a session tells the game.

use serde_json::Value;
use wire::close::Close;
use wire::{Commit, StateHeader, Welcome};

use crate::actions::{ActionError, ActionId};

/// Something that the game may want to act on.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub enum Event {
    /// Entities start afresh: on joining, and after each move. `BoardReady` and a full state follow.
    Welcome(Box<Welcome>),
    /// The whole board has arrived.
    BoardReady,
    /// Entities have been brought up to date.
    State(StateHeader),
    /// It is time for one call of `input`.
    InputDue,
    /// Anyone's action is durable.
    Commit(Commit),
    /// One of this player's actions has ended. Each ends once, in order.
    Answer {
        /// What `act` gave.
        id: ActionId,
        /// The game's result, or `null`.
        outcome: Result<Value, ActionError>,
    },
    /// What the game shows this player alone.
    View(Value),
    /// An event of the game.
    Game {
        /// Its name.
        name: String,
        /// Its data.
        data: Value,
    },
    /// The room did not process a message.
    Error {
        /// For programs.
        code: String,
        /// For people.
        message: String,
    },
    /// The socket was lost, and the client is connecting again.
    Disconnected(Close),
}
