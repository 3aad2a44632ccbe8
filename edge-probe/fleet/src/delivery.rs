//! When players' messages go to their instance.
//!
//! A room looks at them only when it ticks, and each delivery wakes two of the instance's threads.
//! So they are gathered, and delivered just in time.

use std::time::Duration;

use wire::clock::Time;

/// How long before a tick messages are delivered. The first delivery takes most of them, so that
/// few miss their tick if the second is late.
const LEADS: [Duration; 2] = [Duration::from_millis(9), Duration::from_millis(3)];
/// The wait for an instance that has not told when it ticks.
const DEFAULT_DELAY: Duration = Duration::from_millis(3);

/// One instance's ticks, on the edge's clock, as its `Beat` messages tell them.
#[derive(Debug, Default, Clone, Copy)]
pub struct DeliverySchedule {
    /// A message sent at this time would arrive just as a tick begins.
    pub tick: Time,
    /// It is zero until the instance has told it.
    pub period: Duration,
}

impl DeliverySchedule {
    /// When a message that comes at `now` is delivered.
    pub fn next_delivery(&self, now: Time) -> Time {
        if self.period.is_zero() {
            return now + DEFAULT_DELAY;
        }
        let [first, second] = LEADS.map(|lead| self.time_to_tick(now + lead));
        now + first.min(second)
    }

    fn time_to_tick(&self, from: Time) -> Duration {
        let ahead = self.tick.as_nanos() as i128 - from.as_nanos() as i128;
        let nanos = ahead.rem_euclid(self.period.as_nanos() as i128);
        Duration::from_nanos(nanos as u64)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn messages_go_twice_a_tick_and_none_waits_past_a_tick_that_it_could_make() {
        let ms = Duration::from_millis;
        let schedule = DeliverySchedule { tick: ms(1020), period: ms(40) };
        let deliveries = [0, 11, 12, 17, 18, 2000].map(|now| schedule.next_delivery(ms(now)));
        assert_eq!(deliveries, [11, 11, 17, 17, 51, 2011].map(ms));
        assert_eq!(DeliverySchedule::default().next_delivery(ms(5)), ms(8));
    }
}
