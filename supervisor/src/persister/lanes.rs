//! Decides which write runs next, and in which lane.

use std::time::Duration;

use wire::clock::Time;

use super::batch::{Batch, Operation};
use super::queue::Queue;

/// With two, a write that is slow to fail does not hold up the rest of its batch.
pub(super) const SIDE_WRITES_MAX: usize = 2;
/// The main lane serves these in turn, so that none starves.
const TURNS: [Operation; 4] =
    [Operation::Save, Operation::Release, Operation::Claim, Operation::Fold];
/// The store's own timeouts end a write sooner than this.
const HUNG_AFTER: Duration = Duration::from_secs(10);

/// Where a write runs.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Lane {
    /// It runs one write at a time, so that whatever comes during a commit shares the next one.
    Main,
    /// It is for rooms whose writes have failed, and so may block or fail again.
    Side,
}

/// A batch on its way to the store.
#[derive(Debug)]
pub struct Write {
    batch: Batch,
    lane: Lane,
}

impl Write {
    /// What it writes.
    pub(crate) fn batch(&self) -> &Batch {
        &self.batch
    }
}

/// A batch that waits for a side lane.
struct Retry {
    due: Time,
    batch: Batch,
}

/// The writes that wait, and those that are under way.
///
/// `push_*` adds a batch, and `poll_*` starts a write. Each write must come back through
/// `handle_finished`, once.
#[derive(Default)]
pub(super) struct Lanes {
    queue: Queue,
    /// An index into [`TURNS`].
    turn: usize,
    main_busy_since: Option<Time>,
    main_paused_until: Time,
    retries: Vec<Retry>,
    side_writes: usize,
}

impl Lanes {
    pub(super) fn push_main(&mut self, batch: Batch) {
        self.queue.push(batch);
    }

    pub(super) fn push_side(&mut self, batch: Batch, due: Time) {
        self.retries.push(Retry { due, batch });
    }

    /// Whether a batch of this kind, for these very rooms, waits for a side lane.
    pub(super) fn has_retry_like(&self, batch: &Batch) -> bool {
        self.retries.iter().any(|retry| {
            retry.batch.operation() == batch.operation() && retry.batch.rooms() == batch.rooms()
        })
    }

    pub(super) fn pause_main(&mut self, until: Time) {
        self.main_paused_until = until;
    }

    /// Whether the main lane's write counts as hung at this time, if it has not ended by then.
    pub(super) fn is_main_hung_at(&self, time: Time) -> bool {
        self.main_busy_since.is_some_and(|since| time >= since + HUNG_AFTER)
    }

    /// When the main lane can start a write.
    pub(super) fn main_deadline(&self) -> Option<Time> {
        if self.main_busy_since.is_some() || self.queue.is_empty() {
            return None;
        }
        Some(self.main_paused_until)
    }

    /// When a side lane can start a write.
    pub(super) fn side_deadline(&self) -> Option<Time> {
        if self.side_writes == SIDE_WRITES_MAX {
            return None;
        }
        self.retries.iter().map(|retry| retry.due).min()
    }

    pub(super) fn poll_main(&mut self, now: Time) -> Option<Write> {
        if now < self.main_deadline()? {
            return None;
        }
        for _ in 0..TURNS.len() {
            let operation = TURNS[self.turn];
            self.turn = (self.turn + 1) % TURNS.len();
            if let Some(batch) = self.queue.take(operation) {
                self.main_busy_since = Some(now);
                return Some(Write { batch, lane: Lane::Main });
            }
        }
        unreachable!("every kind of write in the queue has a turn")
    }

    pub(super) fn poll_side(&mut self, now: Time) -> Option<Write> {
        if self.side_writes == SIDE_WRITES_MAX {
            return None;
        }
        let first_due = self.retries.iter().position(|retry| retry.due <= now)?;
        let batch = self.retries.remove(first_due).batch;
        self.side_writes += 1;
        Some(Write { batch, lane: Lane::Side })
    }

    /// Frees the write's lane.
    pub(super) fn handle_finished(&mut self, write: Write) -> Batch {
        match write.lane {
            Lane::Main => {
                assert!(self.main_busy_since.is_some(), "a write has ended in an idle main lane");
                self.main_busy_since = None;
            }
            Lane::Side => {
                assert!(self.side_writes > 0, "a write has ended in an idle side lane");
                self.side_writes -= 1;
            }
        }
        write.batch
    }
}
