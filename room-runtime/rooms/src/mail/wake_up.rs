//! The time at which edges are to wake a room. Its saves keep that in the store.

use link::save::FORMAT_WITH_ALARMS;

/// A running room fires its own alarms. So edges come this much later, in case it has died.
const RUNNING_GRACE_MS: u64 = 500;
/// An edge whose clock is ahead finds nothing due, and comes again only after this.
const WAKE_INTERVAL_MS: u64 = 250;

pub(super) struct WakeUp {
    /// What the store has, if that is known.
    stored: Option<Option<u64>>,
    not_before: u64,
}

impl WakeUp {
    pub(super) fn new(format: u32) -> Self {
        Self { stored: (format < FORMAT_WITH_ALARMS).then_some(None), not_before: 0 }
    }

    /// The edge's claim has replaced the stored time.
    pub(super) fn handle_wake(&mut self, at: u64) {
        self.stored = None;
        self.not_before = at + WAKE_INTERVAL_MS;
    }

    /// Gives the time to store, if the store does not have it.
    pub(super) fn handle_cut(&mut self, due: Option<u64>, is_last: bool) -> Option<Option<u64>> {
        let grace_ms = if is_last { 0 } else { RUNNING_GRACE_MS };
        let wanted = due.map(|due| due.saturating_add(grace_ms).max(self.not_before));
        (self.stored.replace(wanted) != Some(wanted)).then_some(wanted)
    }
}
