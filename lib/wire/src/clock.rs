//! Time as the state machines see it.

use std::time::Duration;

/// Time since some start. State machines are handed it and never read a clock.
pub type Time = Duration;

/// A clock that stands still while its process is frozen.
///
/// Its owner reads it at a steady pace. A longer gap between readings means that the process was
/// stopped or its machine paused, and that time must count against no one else.
#[derive(Debug)]
pub struct UnpausedClock {
    step_max: Duration,
    last_reading: Time,
    now: Time,
}

impl UnpausedClock {
    /// `step_max` is the longest gap between readings that still counts in full.
    pub fn new(step_max: Duration) -> Self {
        Self { step_max, last_reading: Time::ZERO, now: Time::ZERO }
    }

    /// Takes the real time since the start and gives the unpaused time.
    pub fn read(&mut self, real: Time) -> Time {
        self.now += real.saturating_sub(self.last_reading).min(self.step_max);
        self.last_reading = real;
        self.now
    }
}

/// A delay that doubles with each failure in a row, from `first` up to `most`.
pub fn backoff(first: Duration, most: Duration, failures: u32) -> Duration {
    // Twenty doublings pass any cap, and more could overflow the shift.
    let doublings = failures.saturating_sub(1).min(20);
    first.saturating_mul(1 << doublings).min(most)
}

/// Whole milliseconds, for events and reports.
pub fn millis(duration: Duration) -> u64 {
    u64::try_from(duration.as_millis()).unwrap_or(u64::MAX)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_pause_counts_as_one_step() {
        let mut clock = UnpausedClock::new(Duration::from_millis(200));
        assert_eq!(clock.read(Duration::from_millis(50)), Duration::from_millis(50));
        assert_eq!(clock.read(Duration::from_secs(600)), Duration::from_millis(250));
    }

    #[test]
    fn backoff_doubles_up_to_its_cap() {
        let delay = |n| backoff(Duration::from_secs(1), Duration::from_secs(60), n).as_secs();
        assert_eq!([1, 2, 3, 6, 7, u32::MAX].map(delay), [1, 2, 4, 32, 60, 60]);
    }
}
