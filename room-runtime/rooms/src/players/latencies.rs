//! Times each action, from its arrival to the save that lets its answer out.

use std::collections::VecDeque;
use std::time::Duration;

use link::worker::Conn;
use rustc_hash::FxHashMap;
use wire::clock::Time;

use crate::after_save::AfterSave;

/// It follows the action log, which bounds how many actions a connection may have unanswered.
#[derive(Default)]
pub(super) struct Latencies {
    queued: FxHashMap<Conn, VecDeque<Time>>,
    applied: AfterSave<Time>,
}

impl Latencies {
    pub(super) fn handle_queued(&mut self, conn: Conn, now: Time) {
        self.queued.entry(conn).or_default().push_back(now);
    }

    /// The connection's oldest queued action has been applied, and waits for this save.
    pub(super) fn handle_applied(&mut self, conn: Conn, save_seq: u64) {
        let arrival = self.queued.get_mut(&conn).and_then(VecDeque::pop_front);
        self.applied.push(save_seq, arrival.expect("an action is queued before it is applied"));
    }

    pub(super) fn handle_detach(&mut self, conn: Conn) {
        self.queued.remove(&conn);
    }

    /// The time that the next answered action has taken.
    pub(super) fn poll_answered(&mut self, durable_seq: u64, now: Time) -> Option<Duration> {
        self.applied.poll(durable_seq).map(|arrival| now.saturating_sub(arrival))
    }
}
