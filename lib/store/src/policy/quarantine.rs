//! When a room that brings its instances down is quarantined, and for how long.
//!
//! A death during a room's own work is a strike against it. Two strikes within the window begin a
//! quarantine. For one window after its end the room is on probation: a single strike then begins
//! the next quarantine, which is twice as long.
//!
//! A death that names no room makes suspects of all rooms on the instance. They are then spread over
//! the other instances, so with each further death fewer have been present at all of them.

use std::time::Duration;

use wire::clock::{backoff, millis};

/// Deaths that are further apart than this are taken to have different causes.
const STRIKE_WINDOW: Duration = Duration::from_secs(600);
/// One death may be bad luck, since some room is at work whenever an instance dies.
const STRIKES_TO_QUARANTINE: u64 = 2;
/// The first quarantine is short, because the room's players wait through it.
const QUARANTINE_FIRST: Duration = Duration::from_secs(30);
/// A room whose game has been mended returns by itself within this time.
const QUARANTINE_MAX: Duration = Duration::from_secs(600);
/// A suspect may only have been on two instances that died of something else.
const SUSPICIONS_TO_QUARANTINE: u64 = 3;
/// The end of a suspended room's quarantine: the last second of the year 9999.
pub(crate) const SUSPENDED_UNTIL: u64 = 253_402_300_799_000;

/// What counts against a room.
#[derive(Debug, Clone, Copy, Default)]
pub(crate) struct History {
    /// Its strikes since [`window_start`], the newest included.
    pub strikes: u64,
    /// When its last quarantine ends or ended. It is 0 if there was none.
    pub quarantined_until: u64,
    /// How many quarantines in a row it has had.
    pub quarantines: u64,
}

/// A quarantine that is to begin.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) struct NextQuarantine {
    pub duration_ms: u64,
    pub until: u64,
    /// How many quarantines in a row the room has had, with this one.
    pub quarantines: u64,
}

/// The time of the oldest strike that still counts at `now`.
pub(crate) fn window_start(now: u64) -> u64 {
    now.saturating_sub(millis(STRIKE_WINDOW))
}

/// `deaths` has, for each room of an instance that has just died, the unexplained deaths at which it
/// was present. Gives the index of the room that stands out, if one does.
pub(crate) fn find_culprit(deaths: &[u64]) -> Option<usize> {
    let most = *deaths.iter().max()?;
    let mut leaders = (0..deaths.len()).filter(|index| deaths[*index] == most);
    let first = leaders.next()?;
    let is_alone = leaders.next().is_none();
    (is_alone && most >= SUSPICIONS_TO_QUARANTINE).then_some(first)
}

/// The quarantine that a new strike at `now` begins, if it begins one.
pub(crate) fn after_strike(history: History, now: u64) -> Option<NextQuarantine> {
    if history.quarantined_until == SUSPENDED_UNTIL {
        return None;
    }
    let is_on_probation = history.quarantined_until > window_start(now);
    let quarantines = if is_on_probation {
        history.quarantines + 1
    } else if history.strikes >= STRIKES_TO_QUARANTINE {
        1
    } else {
        return None;
    };
    let failures = u32::try_from(quarantines).unwrap_or(u32::MAX);
    let duration_ms = millis(backoff(QUARANTINE_FIRST, QUARANTINE_MAX, failures));
    Some(NextQuarantine { duration_ms, until: now + duration_ms, quarantines })
}

#[cfg(test)]
mod tests {
    use super::*;

    const NOW: u64 = 1_800_000_000_000;

    #[test]
    fn the_second_strike_begins_a_quarantine_and_the_first_does_not() {
        let after = |strikes| after_strike(History { strikes, ..History::default() }, NOW);
        let first = NextQuarantine { duration_ms: 30_000, until: NOW + 30_000, quarantines: 1 };
        assert_eq!(after(1), None);
        assert_eq!(after(2), Some(first));
    }

    #[test]
    fn one_strike_on_probation_doubles_the_quarantine_up_to_ten_minutes() {
        let seconds = [1, 2, 3, 4, 5, 6, 1 << 40].map(|quarantines| {
            let history = History { strikes: 1, quarantined_until: NOW, quarantines };
            let next = after_strike(history, NOW).unwrap();
            assert_eq!(next.quarantines, quarantines + 1);
            next.duration_ms / 1000
        });
        assert_eq!(seconds, [60, 120, 240, 480, 600, 600, 600]);
    }

    #[test]
    fn probation_ends_ten_minutes_after_the_quarantine() {
        let history = History { strikes: 1, quarantined_until: NOW, quarantines: 3 };
        assert!(after_strike(history, NOW + 599_999).is_some());
        assert_eq!(after_strike(history, NOW + 600_000), None);
    }

    #[test]
    fn the_doubling_starts_again_after_probation() {
        let history = History { strikes: 2, quarantined_until: NOW, quarantines: 3 };
        let next = after_strike(history, NOW + 600_000).unwrap();
        assert_eq!(next.quarantines, 1);
        assert_eq!(next.duration_ms, 30_000);
    }

    #[test]
    fn the_window_is_ten_minutes_and_starts_no_earlier_than_the_clock() {
        assert_eq!(window_start(NOW), NOW - 600_000);
        assert_eq!(window_start(5), 0);
    }
}
