//! When the instance registers, and when it renews its lease.

use std::time::Duration;

use link::save::Pin;
use wire::clock::Time;

/// Renewals also fetch operators' orders, so they come at least this often.
const INTERVAL_MAX: Duration = Duration::from_millis(250);
/// With this many, a lease outlasts a few renewals that are slow or fail.
const RENEWALS_PER_TTL: u32 = 4;

/// What a renewal has found.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Lease {
    Renewed { drain_asked: bool, has_edges: bool },
    Revoked,
}

/// Renewals have a lane of their own, so that no room's write can cost the instance its lease.
/// Registration is that lane's first call.
///
/// Each `handle_started` must be followed by one of `handle_registered`, `handle_renewed` and
/// `handle_failed` before the next.
pub(super) struct Renewals {
    interval: Duration,
    is_registered: bool,
    is_running: bool,
    next_due: Time,
    /// The renewal that is under way may have read the pins before these were made.
    claimed_since_start: Vec<Pin>,
}

impl Renewals {
    pub(super) fn new(lease_ttl: Duration, is_registered: bool) -> Self {
        Self {
            interval: (lease_ttl / RENEWALS_PER_TTL).min(INTERVAL_MAX),
            is_registered,
            is_running: false,
            next_due: Time::ZERO,
            claimed_since_start: Vec::new(),
        }
    }

    pub(super) fn is_registered(&self) -> bool {
        self.is_registered
    }

    /// When the next call is due. There is none while one is under way.
    pub(super) fn deadline(&self) -> Option<Time> {
        if self.is_running { None } else { Some(self.next_due) }
    }

    pub(super) fn make_due(&mut self) {
        self.next_due = Time::ZERO;
    }

    pub(super) fn handle_claimed(&mut self, pin: Pin) {
        self.claimed_since_start.push(pin);
    }

    pub(super) fn handle_started(&mut self, now: Time) {
        assert!(!self.is_running, "two renewals would run at once");
        self.is_running = true;
        self.next_due = now + self.interval;
        self.claimed_since_start.clear();
    }

    pub(super) fn handle_registered(&mut self) {
        self.finish();
        self.is_registered = true;
        self.make_due();
    }

    /// Returns the pins that the renewal may have missed.
    pub(super) fn handle_renewed(&mut self) -> Vec<Pin> {
        self.finish();
        std::mem::take(&mut self.claimed_since_start)
    }

    pub(super) fn handle_failed(&mut self, retry_at: Time) {
        self.finish();
        self.next_due = retry_at;
    }

    fn finish(&mut self) {
        assert!(self.is_running, "a renewal has ended that never began");
        self.is_running = false;
    }
}
