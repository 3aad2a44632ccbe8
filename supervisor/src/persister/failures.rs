//! Rooms for which the store fails while it works for others.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use telemetry::Log;
use telemetry::events::RoomStoreFailed;
use telemetry::metrics::InstanceMetrics;
use wire::RoomId;
use wire::clock::{Time, backoff};

use super::batch::Operation;

/// Most failures pass at once, so the first retry comes soon. Each later one waits twice as long.
const RETRY_FIRST: Duration = Duration::from_millis(20);
const RETRY_MAX: Duration = Duration::from_secs(1);
/// A shorter streak is no fault of the room. It comes from a dropped connection, or from the locks of
/// a frozen process, which the database frees after 2 s.
const REPORT_AFTER: Duration = Duration::from_secs(3);
/// A write is given up after this many failures, spread over at least this long.
const FAILURES_MAX: u32 = 3;
const GIVE_UP_AFTER: Duration = Duration::from_secs(5);
/// A streak is forgotten this long after its last failure, and is reported once in this time.
const FORGET_AFTER: Duration = Duration::from_secs(60);

/// The failures of one operation for one room, with no success between them.
#[derive(Debug)]
struct Streak {
    failures: u32,
    first_at: Time,
    last_at: Time,
    reported_at: Option<Time>,
}

/// What to do about a write that has failed by itself.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Verdict {
    RetryAfter(Duration),
    GiveUp,
}

/// Counts and reports each room's failures. Feed it every success too, since that ends a streak.
pub(super) struct RoomFailures {
    by_room: BTreeMap<(RoomId, Operation), Streak>,
    log: Log,
    metrics: Arc<InstanceMetrics>,
}

impl RoomFailures {
    pub(super) fn new(log: Log, metrics: Arc<InstanceMetrics>) -> Self {
        Self { by_room: BTreeMap::new(), log, metrics }
    }

    pub(super) fn contains(&self, room: &RoomId, operation: Operation) -> bool {
        !self.by_room.is_empty() && self.by_room.contains_key(&(room.clone(), operation))
    }

    /// Whether a write to this room may well fail, whatever its kind.
    pub(super) fn suspects(&self, room: &RoomId) -> bool {
        let writes = [Operation::Save, Operation::Claim, Operation::Release];
        writes.into_iter().any(|operation| self.contains(room, operation))
    }

    pub(super) fn handle_success(&mut self, room: &RoomId, operation: Operation) {
        if !self.by_room.is_empty() {
            self.by_room.remove(&(room.clone(), operation));
        }
    }

    pub(super) fn handle_failure(
        &mut self,
        room: &RoomId,
        operation: Operation,
        reason: &str,
        now: Time,
    ) -> Verdict {
        let fresh = Streak { failures: 0, first_at: now, last_at: now, reported_at: None };
        let streak = self.by_room.entry((room.clone(), operation)).or_insert(fresh);
        streak.failures = streak.failures.saturating_add(1);
        streak.last_at = now;

        if now >= streak.first_at + REPORT_AFTER {
            let operation = operation.name();
            self.metrics.room_store_failures_total.with_label_values(&[operation]).inc();
            if streak.reported_at.is_none_or(|at| now >= at + FORGET_AFTER) {
                streak.reported_at = Some(now);
                self.log.for_room(room).emit(RoomStoreFailed { operation, reason: reason.into() });
            }
        }
        if streak.failures >= FAILURES_MAX && now >= streak.first_at + GIVE_UP_AFTER {
            Verdict::GiveUp
        } else {
            Verdict::RetryAfter(backoff(RETRY_FIRST, RETRY_MAX, streak.failures))
        }
    }

    pub(super) fn forget_old(&mut self, now: Time) {
        self.by_room.retain(|_, streak| now < streak.last_at + FORGET_AFTER);
    }
}
