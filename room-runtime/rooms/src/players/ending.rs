//! What a closed room tells its players. A game whose seats last has players who come back for that.

use serde_json::{Value, json};
use wire::ServerMessage;
use wire::close::{self, Close};

const CLOSED: &str = "the room is closed";
/// A player who has come back is sent the board, a state and a view in this time, on the room's clock.
const STAY_MS: f64 = 500.0;

/// What anyone but its own players is told of a closed room.
pub(super) fn room_closed() -> Close {
    Close::new(close::GONE, CLOSED)
}

pub(super) struct Ending {
    result: Value,
    /// When those who have come back are sent away.
    dismiss_at_ms: Option<f64>,
}

impl Ending {
    pub(super) fn new(result: Value) -> Self {
        Self { result, dismiss_at_ms: None }
    }

    pub(super) fn result(&self) -> &Value {
        &self.result
    }

    pub(super) fn event(&self) -> ServerMessage {
        ServerMessage::Event { name: "engine.closed".into(), data: json!({"result": self.result}) }
    }

    /// The reason has the result too, if all of that fits.
    pub(super) fn close(&self) -> Close {
        let reason = format!("{CLOSED}: {}", self.result);
        let close = Close::new(close::GONE, &reason);
        if close.reason == reason { close } else { room_closed() }
    }

    /// Says whether it is time to send everyone away. `is_settled` says that no welcome waits for a save.
    pub(super) fn handle_tick(&mut self, is_settled: bool, room_time_ms: f64) -> bool {
        if !is_settled {
            self.dismiss_at_ms = None;
            return false;
        }
        *self.dismiss_at_ms.get_or_insert(room_time_ms + STAY_MS) <= room_time_ms
    }

    pub(super) fn handle_welcome(&mut self) {
        self.dismiss_at_ms = None;
    }
}
