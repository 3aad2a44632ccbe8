//! What one socket has lately sent, unread. After a move, the room's new owner takes from it the
//! inputs that its save lacks, so that the player's character goes on from where it was.

use std::time::Duration;

use wire::clock::Time;

/// Messages are kept for once to twice this long, which covers a save interval and a hang.
const GENERATION: Duration = Duration::from_secs(2);
/// This holds a generation of inputs at 60 a second, in JSON too.
const GENERATION_BYTES_MAX: usize = 12 * 1024;
/// No input is longer, so a longer message is not kept.
const MESSAGE_BYTES_MAX: usize = wire::limits::INPUT_DATA_BYTES + 256;

/// Two generations of messages, each in the form of a replay frame's body.
#[derive(Default)]
pub(super) struct RecentMessages {
    older: Vec<u8>,
    newer: Vec<u8>,
    newer_since: Time,
}

impl RecentMessages {
    /// While the socket `is_waiting` for an owner, the oldest messages matter most, and stay.
    pub(super) fn add(&mut self, message: &[u8], is_waiting: bool, now: Time) {
        if message.len() > MESSAGE_BYTES_MAX {
            return;
        }
        let is_full = self.newer.len() >= GENERATION_BYTES_MAX;
        if is_waiting && is_full {
            return;
        }
        if !is_waiting && (is_full || now >= self.newer_since + GENERATION) {
            std::mem::swap(&mut self.older, &mut self.newer);
            self.newer.clear();
            self.newer_since = now;
        }
        link::add_to_replay(&mut self.newer, message);
    }

    pub(super) fn to_replay(&self) -> Vec<u8> {
        [&self.older[..], &self.newer].concat()
    }
}
