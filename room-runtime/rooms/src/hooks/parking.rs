//! Parks a hook that keeps failing, so that it does not run again until the room is reloaded.

use script::{Cause, HookId, HookMap};

/// One failure may be chance. After three in a row, more would only cost time and fill the log.
const FAILURES_TO_PARK: u8 = 3;

#[derive(Default)]
pub(super) struct Parking {
    failures_in_a_row: HookMap<u8>,
}

impl Parking {
    pub(super) fn handle_success(&mut self, hook: HookId<'_>) {
        self.failures_in_a_row.remove(hook);
    }

    pub(super) fn handle_failure(&mut self, hook: HookId<'_>, cause: &Cause) {
        let counts = match cause {
            Cause::Refused(_) => false,
            // If a throw were enough, a player or a caller could park these hooks at will.
            Cause::Threw => !hook.kind().is_triggered_from_outside(),
            Cause::Overran => true,
        };
        if counts {
            self.failures_in_a_row.insert(hook, self.failures(hook) + 1);
        } else {
            self.failures_in_a_row.remove(hook);
        }
    }

    pub(super) fn is_parked(&self, hook: HookId<'_>) -> bool {
        self.failures(hook) >= FAILURES_TO_PARK
    }

    /// The names are sorted.
    pub(super) fn parked_names(&self) -> Vec<String> {
        let parked = self.failures_in_a_row.ids().filter(|hook| self.is_parked(*hook));
        let mut names: Vec<_> = parked.map(|hook| hook.to_string()).collect();
        names.sort();
        names
    }

    fn failures(&self, hook: HookId<'_>) -> u8 {
        self.failures_in_a_row.get(hook).copied().unwrap_or(0)
    }
}

#[cfg(test)]
mod tests {
    use script::HookKind;

    use super::*;

    fn is_parked_after_three(kind: HookKind, cause: &Cause) -> bool {
        let mut parking = Parking::default();
        for _ in 0..3 {
            parking.handle_failure(kind.into(), cause);
        }
        parking.is_parked(kind.into())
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
            parking.handle_failure(tick, &Cause::Threw);
        }
        assert!(!parking.is_parked(tick));
    }
}
