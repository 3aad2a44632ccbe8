//! How fast one client may send, and open rooms.

use std::time::Duration;

use protocol::clock::Time;
use rustc_hash::FxHashMap;

const MINUTE: Duration = Duration::from_secs(60);
/// Beyond this many clients in one minute, the newest go uncounted until the others expire.
const CLIENTS_MAX: usize = 100_000;

/// A token bucket, kept as the time until which its tokens are spent.
#[derive(Debug, Default, Clone, Copy)]
pub(crate) struct Allowance {
    spent_until: Time,
}

impl Allowance {
    /// `cost` is the time in which the rate earns what is asked for.
    pub(crate) fn try_spend(&mut self, cost: Duration, burst: Duration, now: Time) -> bool {
        let until = self.spent_until.max(now) + cost;
        (until <= now + burst).then(|| self.spent_until = until).is_some()
    }
}

/// Each client's allowance of new rooms.
#[derive(Debug, Default)]
pub(crate) struct NewRooms {
    clients: FxHashMap<String, Allowance>,
    next_sweep: Time,
}

impl NewRooms {
    pub(crate) fn try_open(&mut self, client: &str, per_minute: u32, now: Time) -> bool {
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
