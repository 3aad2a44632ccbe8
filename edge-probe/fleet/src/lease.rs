//! How long an instance has gone without renewing its lease, as one edge has counted it.

use std::time::Duration;

/// Only the time in which the store took this edge's writes is counted, so an outage of the store
/// lets no lease lapse.
#[derive(Debug, Clone)]
pub(crate) struct Lease {
    ttl: Duration,
    has_ever_renewed: bool,
    age: Duration,
    /// The last part of `age` in which another instance renewed its own lease.
    age_while_others_renew: Duration,
}

impl Lease {
    pub(crate) fn new(ttl: Duration) -> Self {
        Self {
            ttl,
            has_ever_renewed: false,
            age: Duration::ZERO,
            age_while_others_renew: Duration::ZERO,
        }
    }

    /// The time since the last renewal.
    pub(crate) fn age(&self) -> Duration {
        self.age
    }

    pub(crate) fn age_while_others_renew(&self) -> Duration {
        self.age_while_others_renew
    }

    /// Whether half of the lease has passed, in which a healthy instance renews several times.
    pub(crate) fn is_overdue(&self) -> bool {
        self.age >= self.ttl / 2
    }

    pub(crate) fn has_lapsed(&self) -> bool {
        self.age >= self.ttl
    }

    /// Whether this lease shows that instances can write to the store.
    pub(crate) fn is_being_renewed(&self) -> bool {
        self.has_ever_renewed && !self.is_overdue()
    }

    pub(crate) fn handle_renewal(&mut self) {
        self.has_ever_renewed = true;
        self.restart();
    }

    pub(crate) fn handle_no_renewal(&mut self, elapsed: Duration) {
        self.age += elapsed;
    }

    /// Call it after each roster, once every lease has been brought up to date.
    pub(crate) fn compare_with_others(&mut self, is_any_renewed: bool, elapsed: Duration) {
        if is_any_renewed && !self.age.is_zero() {
            self.age_while_others_renew += elapsed;
        } else {
            self.age_while_others_renew = Duration::ZERO;
        }
    }

    /// Gives the instance a whole lease again.
    pub(crate) fn restart(&mut self) {
        self.age = Duration::ZERO;
        self.age_while_others_renew = Duration::ZERO;
    }
}
