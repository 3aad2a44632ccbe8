//! Whether an instance is of use. A rolling update ends an old one for each that says so.

use std::time::Duration;

use wire::clock::Time;

/// An edge that is refused tries again each second, so an older refusal is of one that has gone.
const REFUSAL_MEMORY: Duration = Duration::from_secs(5);

/// What the store's thread last said of the store.
#[derive(Debug, Clone, Copy, Default)]
pub(crate) struct StoreStatus {
    pub(crate) is_up: bool,
    /// `None` until the instance has registered and renewed its lease once.
    pub(crate) renewed_at: Option<Time>,
    /// Whether an edge of this game is running.
    pub(crate) has_edges: bool,
}

/// What readiness depends on.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Condition {
    pub(crate) has_started: bool,
    pub(crate) is_draining: bool,
    pub(crate) is_stalled: bool,
    pub(crate) store: StoreStatus,
    pub(crate) has_link: bool,
    /// The time since an edge's hello was last refused.
    pub(crate) since_refusal: Option<Duration>,
}

impl Condition {
    /// Why the instance is not ready, if it is not.
    pub(crate) fn obstacle(&self, lease_ttl: Duration, now: Time) -> Option<&'static str> {
        let Some(renewed_at) = self.store.renewed_at.filter(|_| self.has_started) else {
            return Some("it is starting");
        };
        if self.is_draining {
            Some("it is draining")
        } else if self.is_stalled {
            Some("a worker is stalled")
        } else if !self.store.is_up || now > renewed_at + 2 * lease_ttl {
            Some("it cannot write to the store")
        } else if self.has_link {
            None
        } else if self.since_refusal.is_some_and(|since| since < REFUSAL_MEMORY) {
            Some("it has refused an edge; that edge's `link_failed` event says why")
        } else if self.store.has_edges {
            Some("edges are running, and none has a link to it")
        } else {
            // The first instance of a fleet must not wait for an edge that waits for it.
            None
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
        condition.obstacle(2 * SECOND, SECOND).is_none()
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
        assert_eq!(ALONE.obstacle(2 * SECOND, 5 * SECOND), Some("it cannot write to the store"));
    }
}
