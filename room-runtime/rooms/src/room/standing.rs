//! What is said of a room's load from one window to the next: its attendance, and its throttling.

use std::time::Duration;

use wire::clock::Time;

use crate::load::Attendance;

/// After an edge's restart, its players are back within this time.
const RECONNECT_TIME: Duration = Duration::from_secs(2);
const THROTTLE_LOG_INTERVAL: Duration = Duration::from_secs(60);

pub(super) struct Standing {
    was_played: bool,
    last_played: Time,
    next_throttle_log: Time,
}

impl Standing {
    pub(super) fn new(now: Time) -> Self {
        Self { was_played: false, last_played: now, next_throttle_log: Time::ZERO }
    }

    pub(super) fn end_window(&mut self, has_players: bool, now: Time) -> Attendance {
        let was_played = std::mem::replace(&mut self.was_played, has_players);
        if has_players {
            self.last_played = now;
            return if was_played { Attendance::Played } else { Attendance::JustJoined };
        }
        if now < self.last_played + RECONNECT_TIME {
            Attendance::JustLeft
        } else {
            Attendance::Empty
        }
    }

    /// Says whether that is to be logged.
    pub(super) fn handle_throttled(&mut self, now: Time) -> bool {
        let is_due = now >= self.next_throttle_log;
        if is_due {
            self.next_throttle_log = now + THROTTLE_LOG_INTERVAL;
        }
        is_due
    }
}
