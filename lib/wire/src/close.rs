//! Why a player's socket closes.

use serde::{Deserialize, Serialize};

/// A frame broke the WebSocket protocol.
pub const BAD_FRAME: u16 = 1002;
/// The client closed the socket, and gave no code. It is never sent.
pub const NO_CODE: u16 = 1005;
/// The connection ended without a close. It is never sent.
pub const DROPPED: u16 = 1006;
/// A message could not be understood.
pub const MALFORMED: u16 = 1007;
/// A bad id, or a rate exceeded.
pub const POLICY: u16 = 1008;
/// A message was too big.
pub const TOO_BIG: u16 = 1009;
/// The edge is restarting.
pub const RESTARTING: u16 = 1012;
/// No capacity, no owner, or too far behind.
pub const TRY_LATER: u16 = 1013;
/// Unauthorised, or refused by the game.
pub const REFUSED: u16 = 4001;
/// The room is full or locked.
pub const FULL: u16 = 4002;
/// The room is quarantined.
pub const QUARANTINED: u16 = 4003;
/// A newer connection of the same player took over.
pub const REPLACED: u16 = 4004;
/// The room was closed or deleted.
pub const GONE: u16 = 4005;
/// The join token has expired.
pub const TOKEN_EXPIRED: u16 = 4006;
/// The game removed the player, or the player has given up their seat.
pub const KICKED: u16 = 4007;

/// What fits in a WebSocket close frame beside the code.
const REASON_BYTES_MAX: usize = 123;

/// A close code and its reason.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, thiserror::Error)]
#[error("closed with {code}: {reason}")]
pub struct Close {
    /// One of this module's constants, or any other WebSocket close code.
    pub code: u16,
    /// Text for a developer.
    pub reason: String,
}

impl Close {
    /// Cuts the reason to what a close frame can carry.
    pub fn new(code: u16, reason: impl Into<String>) -> Self {
        let mut reason = reason.into();
        reason.truncate(reason.floor_char_boundary(REASON_BYTES_MAX));
        Self { code, reason }
    }

    /// The code that the game gave to `room.reject`, if that is why the join was refused.
    pub fn refusal(&self) -> Option<&str> {
        // A game's refusal is `code: message`, and none of the engine's own has a colon.
        let (code, _) = self.reason.split_once(": ").filter(|_| self.code == REFUSED)?;
        Some(code)
    }

    /// Whether connecting again cannot help.
    pub fn is_final(&self) -> bool {
        matches!(
            self.code,
            BAD_FRAME | MALFORMED | POLICY | TOO_BIG | REFUSED | FULL | REPLACED | GONE | KICKED
        )
    }
}
