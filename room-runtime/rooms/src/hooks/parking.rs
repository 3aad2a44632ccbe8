//! Parks a hook that keeps failing. It is tried again after a pause, which doubles for as long as it fails.

use std::time::Duration;

use script::{Cause, HookId, HookKind, HookMap};
use wire::clock::Time;

/// One failure may be chance. After three in a row, more would only cost time and fill the log.
const FAILURES_TO_PARK: u8 = 3;
const FIRST_PAUSE: Duration = Duration::from_secs(2);
const PAUSE_MAX: Duration = Duration::from_secs(60);
/// A hook that has ended its engine has made every room of the instance load again.
const PAUSE_AFTER_ENDED_ENGINE: Duration = Duration::from_secs(600);

#[derive(Debug, Clone, Copy)]
enum Trouble {
    Failing {
        in_a_row: u8,
    },
    /// It stays parked while it is tried, until a try succeeds.
    Parked {
        pause: Duration,
        retry_at: Time,
    },
}

#[derive(Default, Clone)]
pub(crate) struct Parking(HookMap<Trouble>);

impl Parking {
    pub(super) fn handle_success(&mut self, hook: HookId<'_>) {
        self.0.remove(hook);
    }

    /// Says whether this has parked a hook that was not parked.
    pub(super) fn handle_failure(&mut self, hook: HookId<'_>, cause: &Cause, now: Time) -> bool {
        let parked_for = |pause| Trouble::Parked { pause, retry_at: now + pause };
        let before = self.0.get(hook).copied().unwrap_or(Trouble::Failing { in_a_row: 0 });
        // If a throw were enough, a player or a caller could park these hooks at will.
        let is_from_outside = hook.kind().is_triggered_from_outside();
        let after = match (cause, before) {
            (Cause::EngineLost, _) => return false,
            (Cause::Refused(_), _) => None,
            (Cause::Threw, _) if is_from_outside => None,
            (Cause::EndedEngine, _) => Some(parked_for(PAUSE_AFTER_ENDED_ENGINE)),
            (_, Trouble::Parked { pause, .. }) => Some(parked_for(PAUSE_MAX.min(2 * pause))),
            (_, Trouble::Failing { in_a_row }) if in_a_row + 1 < FAILURES_TO_PARK => {
                Some(Trouble::Failing { in_a_row: in_a_row + 1 })
            }
            (_, Trouble::Failing { .. }) => Some(parked_for(FIRST_PAUSE)),
        };
        match after {
            Some(trouble) => self.0.insert(hook, trouble),
            None => self.0.remove(hook),
        }
        matches!((before, after), (Trouble::Failing { .. }, Some(Trouble::Parked { .. })))
    }

    /// Whether the hook is parked, and its next try is not due.
    pub(super) fn must_wait(&self, hook: HookId<'_>, now: Time) -> bool {
        matches!(self.0.get(hook), Some(Trouble::Parked { retry_at, .. }) if now < *retry_at)
    }

    /// Whether the last call of any hook of this kind has failed.
    pub(super) fn has_trouble(&self, kind: HookKind) -> bool {
        self.0.contains_kind(kind)
    }

    /// The names are sorted.
    pub(super) fn parked_names(&self) -> Vec<String> {
        let is_parked =
            |hook: &HookId<'_>| matches!(self.0.get(*hook), Some(Trouble::Parked { .. }));
        let mut names: Vec<_> =
            self.0.ids().filter(is_parked).map(|hook| hook.to_string()).collect();
        names.sort();
        names
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn is_parked_after_three(kind: HookKind, cause: &Cause) -> bool {
        let mut parking = Parking::default();
        for _ in 0..3 {
            parking.handle_failure(kind.into(), cause, Time::ZERO);
        }
        parking.must_wait(kind.into(), Time::ZERO)
    }

    #[test]
    fn a_hook_that_players_trigger_is_parked_by_overruns_but_not_by_throws() {
        assert!(is_parked_after_three(HookKind::Action, &Cause::Overran));
        assert!(!is_parked_after_three(HookKind::Action, &Cause::Threw));
    }

    #[test]
    fn only_failures_in_a_row_park_a_hook() {
        assert!(is_parked_after_three(HookKind::Tick, &Cause::Threw));

        let tick = HookKind::Tick.into();
        let mut parking = Parking::default();
        for _ in 0..3 {
            parking.handle_success(tick);
            parking.handle_failure(tick, &Cause::Threw, Time::ZERO);
        }
        assert!(!parking.must_wait(tick, Time::ZERO));
    }

    #[test]
    fn a_parked_hook_is_tried_at_doubling_pauses_until_it_succeeds() {
        let tick = HookKind::Tick.into();
        let mut parking = Parking::default();
        let mut tries = Vec::new();
        let mut parkings = 0;
        for second in 0..200 {
            let now = Time::from_secs(second);
            if !parking.must_wait(tick, now) {
                tries.push(second);
                parkings += u32::from(parking.handle_failure(tick, &Cause::Threw, now));
            }
        }
        assert_eq!(tries, [0, 1, 2, 4, 8, 16, 32, 64, 124, 184]);
        assert_eq!((parkings, parking.parked_names()), (1, vec!["onTick".into()]));

        parking.handle_success(tick);
        assert!(parking.parked_names().is_empty());
    }
}
