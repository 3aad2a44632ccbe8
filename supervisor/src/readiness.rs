//! Whether an instance is of use. A rolling update ends an old one for each that is ready.

use std::time::Duration;

use wire::clock::Time;

/// An edge that is refused tries again each second, so an older refusal is of one that has gone.
const REFUSAL_TTL: Duration = Duration::from_secs(5);

/// What the store's thread last said of the store.
#[derive(Debug, Clone, Copy, Default)]
pub(crate) struct StoreStatus {
    pub is_up: bool,
    /// `None` until the instance has registered and renewed its lease once.
    pub renewed_at: Option<Time>,
    /// Whether an edge of this game is running.
    pub has_edges: bool,
}

/// What readiness depends on.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Condition {
    pub has_started: bool,
    pub is_draining: bool,
    pub is_stalled: bool,
    pub store: StoreStatus,
    pub has_link: bool,
    /// The time since an edge's hello was last refused.
    pub since_refusal: Option<Duration>,
}

/// Why an instance is not ready.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum NotReady {
    Starting,
    Draining,
    Stalled,
    StoreDown,
    RefusedEdge,
    Unlinked,
}

impl NotReady {
    /// The reason that `/readyz` gives.
    pub(crate) fn text(self) -> &'static str {
        match self {
            Self::Starting => "it is starting",
            Self::Draining => "it is draining",
            Self::Stalled => "a worker is stalled",
            Self::StoreDown => "it cannot write to the store",
            Self::RefusedEdge => "it has refused an edge; that edge's `link_failed` event says why",
            Self::Unlinked => "edges are running, and none has a link to it",
        }
    }
}

impl Condition {
    pub(crate) fn check(&self, lease_ttl: Duration, now: Time) -> Result<(), NotReady> {
        let Some(renewed_at) = self.store.renewed_at else { return Err(NotReady::Starting) };
        if !self.has_started {
            Err(NotReady::Starting)
        } else if self.is_draining {
            Err(NotReady::Draining)
        } else if self.is_stalled {
            Err(NotReady::Stalled)
        } else if !self.store.is_up || now > renewed_at + 2 * lease_ttl {
            Err(NotReady::StoreDown)
        } else if self.has_link {
            Ok(())
        } else if self.since_refusal.is_some_and(|since| since < REFUSAL_TTL) {
            Err(NotReady::RefusedEdge)
        } else if self.store.has_edges {
            Err(NotReady::Unlinked)
        } else {
            // The first instance of a fleet must not wait for an edge that waits for it.
            Ok(())
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const SECOND: Duration = Duration::from_secs(1);
    const ALONE: Condition = Condition {
        has_started: true,
        is_draining: false,
        is_stalled: false,
        store: StoreStatus { is_up: true, renewed_at: Some(Time::ZERO), has_edges: false },
        has_link: false,
        since_refusal: None,
    };

    fn is_ready(condition: Condition) -> bool {
        condition.check(2 * SECOND, SECOND).is_ok()
    }

    #[test]
    fn an_instance_needs_a_link_only_once_there_is_an_edge() {
        let unlinked = Condition { store: StoreStatus { has_edges: true, ..ALONE.store }, ..ALONE };
        let linked = Condition { has_link: true, ..unlinked };
        assert_eq!([ALONE, unlinked, linked].map(is_ready), [true, false, true]);
    }

    #[test]
    fn a_recent_refusal_counts_unless_another_edge_has_a_link() {
        let refusing = Condition { since_refusal: Some(SECOND), ..ALONE };
        let long_ago = Condition { since_refusal: Some(60 * SECOND), ..ALONE };
        let linked = Condition { has_link: true, ..refusing };
        assert_eq!([refusing, long_ago, linked].map(is_ready), [false, true, true]);
    }

    #[test]
    fn a_store_that_fails_or_does_not_answer_makes_an_instance_unready() {
        let failing = Condition { store: StoreStatus { is_up: false, ..ALONE.store }, ..ALONE };
        assert!(!is_ready(failing));
        assert_eq!(ALONE.check(2 * SECOND, 5 * SECOND), Err(NotReady::StoreDown));
    }
}
