//! The fixed step, on absolute deadlines.

use std::time::Duration;

use wire::clock::Time;

/// A room that is this many ticks behind catches up. One that is further behind skips them all,
/// because a burst of ticks after a pause would play the game in fast motion.
const CATCH_UP_MAX: u64 = 3;
const NANOS_PER_SECOND: u128 = 1_000_000_000;

/// The mean cost follows about this many ticks: half a second, which smooths out a single slow one.
const COST_WINDOW: u32 = 16;

/// Deadlines lie on one grid for all rooms, so that their frames share writes to a link.
///
/// Once `deadline` has passed, call `handle_tick`, run the tick, and tell `handle_cost` what it took.
#[derive(Debug)]
pub(crate) struct Pacer {
    rate: u32,
    /// The number of the next tick on the grid.
    next: u64,
    mean_cost: Duration,
}

impl Pacer {
    pub(crate) fn new(rate: u32, now: Time) -> Self {
        let mut pacer = Self { rate, next: 0, mean_cost: Duration::ZERO };
        pacer.next = pacer.step_at(now) + 1;
        pacer
    }

    /// Makes a tick due at once. The later ones stay on the grid.
    pub(crate) fn start_now(&mut self, now: Time) {
        self.next = self.step_at(now);
    }

    fn step_at(&self, now: Time) -> u64 {
        (now.as_nanos() * u128::from(self.rate) / NANOS_PER_SECOND) as u64
    }

    pub(crate) fn deadline(&self) -> Time {
        Duration::from_nanos(
            (u128::from(self.next) * NANOS_PER_SECOND).div_ceil(self.rate.into()) as u64
        )
    }

    pub(crate) fn period(&self) -> Duration {
        Duration::from_secs(1) / self.rate
    }

    /// Counts one tick, and returns the number of ticks that were skipped before it.
    pub(crate) fn handle_tick(&mut self, now: Time) -> u64 {
        let behind = self.step_at(now).saturating_sub(self.next);
        let skipped = if behind > CATCH_UP_MAX { behind } else { 0 };
        self.next += skipped + 1;
        skipped
    }

    pub(crate) fn handle_cost(&mut self, cost: Duration) {
        self.mean_cost = (self.mean_cost * (COST_WINDOW - 1) + cost) / COST_WINDOW;
    }

    pub(crate) fn mean_cost(&self) -> Duration {
        self.mean_cost
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ticks_that_take_20_ms_still_come_30_times_a_second() {
        let mut pacer = Pacer::new(30, Time::ZERO);
        let mut now = Time::ZERO;
        let mut ticks = 0;
        while pacer.deadline() <= Duration::from_secs(60) {
            now = now.max(pacer.deadline());
            assert_eq!(pacer.handle_tick(now), 0);
            now += Duration::from_millis(20);
            ticks += 1;
        }
        assert_eq!(ticks, 1800);
    }

    #[test]
    fn a_short_delay_is_made_up_and_a_pause_is_not() {
        let due_at = |now: Time| {
            let mut pacer = Pacer::new(30, Time::ZERO);
            let mut skipped = Vec::new();
            while pacer.deadline() <= now {
                skipped.push(pacer.handle_tick(now));
            }
            skipped
        };
        assert_eq!(due_at(Duration::from_millis(100)), [0, 0, 0]);
        assert_eq!(due_at(Duration::from_secs(100)), [2999]);
    }
}
