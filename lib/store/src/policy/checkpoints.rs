//! When a save leaves a checkpoint behind, and which checkpoints a room keeps.

/// The settings `checkpoints.*`. Their age is bounded by a chore of the edges.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct CheckpointPolicy {
    /// At 0, none is taken by the clock.
    pub interval_ms: u64,
    /// A room keeps this many of those taken by the clock, and as many of the others.
    pub keep: usize,
}

impl Default for CheckpointPolicy {
    fn default() -> Self {
        Self { interval_ms: 600_000, keep: 12 }
    }
}

/// Why a checkpoint was taken.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum CheckpointReason {
    /// Another version of the game was about to change the room.
    Upgrade,
    Interval,
    /// An operator asked for it, or replaced what it holds.
    Operator,
}

impl CheckpointReason {
    pub(crate) fn as_str(self) -> &'static str {
        match self {
            Self::Upgrade => "upgrade",
            Self::Interval => "interval",
            Self::Operator => "operator",
        }
    }

    /// A reason of a later release counts as an operator's, which is kept longest.
    pub(crate) fn parse(text: &str) -> Self {
        let known = [Self::Upgrade, Self::Interval];
        known.into_iter().find(|reason| reason.as_str() == text).unwrap_or(Self::Operator)
    }
}

/// A room that has been saved before, as its next save finds it.
pub(crate) struct BeforeSave<'a> {
    pub game_version: &'a str,
    /// The time of its last checkpoint, or else of its creation.
    pub checkpointed_at: u64,
}

impl CheckpointPolicy {
    /// A fold by this policy removes no checkpoint.
    pub(crate) const KEEP_ALL: Self = Self { interval_ms: 0, keep: usize::MAX };

    /// Why the room must be kept as it is, before a save of `game_version` changes it.
    pub(crate) fn due(
        &self,
        room: &BeforeSave<'_>,
        game_version: &str,
        now: u64,
    ) -> Option<CheckpointReason> {
        if room.game_version != game_version {
            return Some(CheckpointReason::Upgrade);
        }
        let is_due = self.interval_ms > 0 && now >= room.checkpointed_at + self.interval_ms;
        is_due.then_some(CheckpointReason::Interval)
    }

    /// The ids to remove from a list that starts with the oldest. Those taken by the clock are
    /// counted apart, so that they never push out the way back from an upgrade.
    pub(crate) fn surplus(&self, checkpoints: &[(u64, CheckpointReason)]) -> Vec<u64> {
        let (by_clock, others): (Vec<_>, Vec<_>) =
            checkpoints.iter().partition(|(_, reason)| *reason == CheckpointReason::Interval);
        let mut surplus = Vec::new();
        for kind in [by_clock, others] {
            let count = kind.len().saturating_sub(self.keep);
            surplus.extend(kind[..count].iter().map(|(id, _)| *id));
        }
        surplus
    }
}
