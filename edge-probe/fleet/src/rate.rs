//! How fast one client may send, and open rooms.

use std::time::Duration;

use rustc_hash::FxHashMap;
use wire::TokenBucket;
use wire::clock::Time;
use wire::limits::{BURST, STALL};

const MINUTE: Duration = Duration::from_secs(60);
/// Beyond this many clients in one minute, the newest go uncounted until the others expire.
const CLIENTS_MAX: usize = 100_000;
/// A sweep visits every client, so it is not done for each room.
const SWEEP_INTERVAL: Duration = Duration::from_secs(5);

/// One socket's limit on messages or on bytes.
///
/// A network may hold a client's packets for seconds, and then deliver them all at once. So while
/// nothing gets through, the bucket fills beyond its usual size.
#[derive(Debug, Clone, Copy)]
pub struct SendRate {
    bucket: TokenBucket,
    last_heard: Time,
}

impl SendRate {
    pub fn new(now: Time) -> Self {
        Self { bucket: TokenBucket::new(BURST, now), last_heard: now }
    }

    /// `cost` is the time in which the rate earns what was sent. `backlog` is how far behind the
    /// client's stream is known to be.
    pub fn try_spend(&mut self, cost: Duration, backlog: Duration, now: Time) -> bool {
        let silence = now - self.last_heard;
        self.last_heard = now;
        // A backlog takes many reads, and the bucket keeps what it has gained for it until then.
        self.bucket.set_capacity(silence.max(backlog).clamp(BURST, STALL));
        self.bucket.try_spend(cost, now)
    }
}

/// Each client's limit on new rooms.
#[derive(Debug, Default)]
pub struct NewRooms {
    clients: FxHashMap<String, TokenBucket>,
    next_sweep: Time,
}

impl NewRooms {
    /// Counts one more room against a client, if it may have one.
    pub fn try_open(&mut self, client: &str, per_minute: u32, now: Time) -> bool {
        if now >= self.next_sweep {
            self.next_sweep = now + SWEEP_INTERVAL;
            self.clients.retain(|_, bucket| !bucket.is_full(now));
        }
        if self.clients.len() >= CLIENTS_MAX && !self.clients.contains_key(client) {
            return true;
        }
        let bucket = self.clients.entry(client.into()).or_insert(TokenBucket::new(MINUTE, now));
        bucket.try_spend(MINUTE / per_minute, now)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const MESSAGE: Duration = Duration::from_micros(4167);

    fn accepted(rate: &mut SendRate, count: usize, backlog_s: u64, now_s: u64) -> usize {
        let [backlog, now] = [backlog_s, now_s].map(Duration::from_secs);
        (0..count).take_while(|_| rate.try_spend(MESSAGE, backlog, now)).count()
    }

    #[test]
    fn a_client_that_is_heard_all_the_time_saves_up_no_more_than_the_burst() {
        let mut rate = SendRate::new(Time::ZERO);
        assert_eq!((1..=60).map(|now| accepted(&mut rate, 1, 0, now)).sum::<usize>(), 60);
        assert_eq!(accepted(&mut rate, 10_000, 0, 61), 479);
    }

    #[test]
    fn what_the_network_has_held_back_arrives_at_once_up_to_the_longest_stall() {
        assert_eq!(accepted(&mut SendRate::new(Time::ZERO), 10_000, 0, 9), 9 * 240 - 1);
        assert_eq!(accepted(&mut SendRate::new(Time::ZERO), 10_000, 0, 600), 30 * 240 - 1);
    }

    #[test]
    fn a_trickle_during_a_stall_does_not_forfeit_the_backlog() {
        let mut rate = SendRate::new(Time::ZERO);
        for now in 1..=20 {
            assert_eq!(accepted(&mut rate, 1, now, now), 1);
        }
        assert_eq!(accepted(&mut rate, 20 * 60, 20, 20), 20 * 60);
    }

    #[test]
    fn a_client_gets_its_burst_and_then_its_rate_and_others_are_not_affected() {
        let mut rooms = NewRooms::default();
        let mut opened = |client, seconds| {
            (0..20).filter(|_| rooms.try_open(client, 6, Duration::from_secs(seconds))).count()
        };
        assert_eq!(
            [opened("a", 0), opened("b", 0), opened("a", 20), opened("a", 600)],
            [6, 6, 2, 6]
        );
    }
}
