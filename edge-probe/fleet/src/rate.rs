//! How fast one client may send, and open rooms.

use std::time::Duration;

use rustc_hash::FxHashMap;
use wire::clock::Time;
use wire::limits::{BURST, STALL};

const MINUTE: Duration = Duration::from_secs(60);
/// Beyond this many clients in one minute, the newest go uncounted until the others expire.
const CLIENTS_MAX: usize = 100_000;

/// A token bucket, kept as the time until which its tokens are spent.
#[derive(Debug, Default, Clone, Copy)]
struct Allowance {
    spent_until: Time,
}

impl Allowance {
    /// `cost` is the time in which the rate earns what is asked for.
    fn try_spend(&mut self, cost: Duration, burst: Duration, now: Time) -> bool {
        let until = self.spent_until.max(now) + cost;
        (until <= now + burst).then(|| self.spent_until = until).is_some()
    }
}

/// One socket's token bucket for messages or for bytes. Tokens are the time in which the rate earns them.
///
/// A network may hold a client's packets for seconds, and then deliver them all at once. So while
/// nothing gets through, the bucket fills beyond its usual size.
#[derive(Debug, Clone, Copy)]
pub struct SendRate {
    tokens: Duration,
    filled_at: Time,
}

impl SendRate {
    pub fn new(now: Time) -> Self {
        Self { tokens: BURST, filled_at: now }
    }

    /// `backlog` is how far behind the client's stream is known to be.
    pub fn try_spend(&mut self, cost: Duration, backlog: Duration, now: Time) -> bool {
        let silence = now - std::mem::replace(&mut self.filled_at, now);
        // A backlog takes many reads, so what the bucket has gained for it stays.
        let size = silence.max(backlog).max(self.tokens).clamp(BURST, STALL);
        self.tokens = (self.tokens + silence).min(size);
        self.tokens.checked_sub(cost).map(|left| self.tokens = left).is_some()
    }
}

/// Each client's allowance of new rooms.
#[derive(Debug, Default)]
pub struct NewRooms {
    clients: FxHashMap<String, Allowance>,
    next_sweep: Time,
}

impl NewRooms {
    pub fn try_open(&mut self, client: &str, per_minute: u32, now: Time) -> bool {
        if now >= self.next_sweep {
            self.next_sweep = now + Duration::from_secs(5);
            self.clients.retain(|_, allowance| allowance.spent_until > now);
        }
        (self.clients.len() >= CLIENTS_MAX && !self.clients.contains_key(client))
            || self.clients.entry(client.into()).or_default().try_spend(
                MINUTE / per_minute,
                MINUTE,
                now,
            )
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
        (1..=20).for_each(|now| assert_eq!(accepted(&mut rate, 1, now, now), 1));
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
