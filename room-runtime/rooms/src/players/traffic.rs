//! Makes each player pay for the bytes that it causes others to be sent, by waiting.

use std::collections::BTreeMap;
use std::time::Duration;

use wire::clock::Time;
use wire::{Commit, PlayerId, TokenBucket};

/// What a room's players together may cause each of the others to read. A slow line takes twice this.
const BYTES_PER_SECOND: f64 = 1_000_000.0;
/// A player who has been quiet may cause this much at once, which is about the largest paste.
const BURST: Duration = Duration::from_millis(1500);
/// The JSON of a tile without its asset's name, and that of an id.
const TILE_BYTES: usize = 100;
const ID_BYTES: usize = 10;

/// About what a commit takes on the wire.
pub(super) fn bytes_of(commit: &Commit) -> usize {
    let added: usize = commit.added.iter().map(|tile| TILE_BYTES + tile.asset.len()).sum();
    added + commit.removed.len() * ID_BYTES
}

/// The accounts of the seated players who have caused any traffic.
#[derive(Default)]
pub(super) struct Traffic(BTreeMap<PlayerId, TokenBucket>);

impl Traffic {
    /// While this is true, the player's actions and commands wait.
    pub(super) fn is_in_debt(&self, player: &PlayerId, now: Time) -> bool {
        self.0.get(player).is_some_and(|account| account.debt_paid_at() > now)
    }

    /// Players who are in debt together share the rate, so more of them cause no more traffic.
    pub(super) fn charge(&mut self, player: &PlayerId, bytes: usize, now: Time) {
        let debtors = self.0.values().filter(|account| account.debt_paid_at() > now).count();
        let cost = Duration::from_secs_f64((bytes * (debtors + 1)) as f64 / BYTES_PER_SECOND);
        let account = self.0.entry(player.clone()).or_insert_with(|| TokenBucket::new(BURST, now));
        account.spend(cost, now);
    }

    pub(super) fn forget(&mut self, player: &PlayerId) {
        self.0.remove(player);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The bytes a second that so many builders cause, who each paste whenever they may.
    fn rate_of(builders: usize) -> f64 {
        let players: Vec<PlayerId> =
            (0..builders).map(|n| n.to_string().parse().unwrap()).collect();
        let mut traffic = Traffic::default();
        let mut total = 0;
        for now in (0..6000).map(|step| Duration::from_millis(100 * step)) {
            for player in &players {
                if !traffic.is_in_debt(player, now) {
                    traffic.charge(player, 1_400_000, now);
                    total += 1_400_000;
                }
            }
        }
        f64::from(total) / 600.0
    }

    #[test]
    fn one_builder_or_many_cause_about_a_megabyte_a_second() {
        for builders in [1, 2, 8] {
            let rate = rate_of(builders);
            assert!((0.9e6..1.1e6).contains(&rate), "{builders} builders cause {rate} B/s");
        }
    }
}
