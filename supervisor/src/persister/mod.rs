//! Everything that an instance asks of the store: its lease, and its rooms' claims, loads and saves.
//!
//! [`Persister`] does no I/O. Its driver hands it requests and completions with `handle_*`, and then
//! empties every `poll_*`. Calls may run side by side, and complete in any order.
//!
//! An error does not say whether the store or one room is at fault, so a failed write is followed by
//! a durable renewal, the *proof*. If that fails too, there is an outage, and everything waits for
//! its end. If it succeeds, the batch is split until the room that fails stands alone.

mod batch;
mod call;
mod outcomes;
mod queue;
#[cfg(test)]
mod tests;
mod troubles;

use std::collections::VecDeque;
use std::sync::Arc;
use std::time::Duration;

use link::save::{Claim, Pin};
use rooms::{StoreReply, StoreRequest};
use store::{ClaimRequest, Durability, OutageWatch, Renewal, StoreError};
use telemetry::Log;
use telemetry::metrics::InstanceMetrics;
use wire::RoomId;
use wire::clock::Time;

pub use batch::Batch;
pub use call::{Call, Caller, Completion, Outcomes, Write};

use batch::Operation;
use call::Lane;
use queue::Queue;
use troubles::{Troubles, Verdict};

/// Renewals also fetch operators' orders, so they come at least this often.
const RENEWAL_INTERVAL_MAX: Duration = Duration::from_millis(250);
const OUTAGE_RETRY: Duration = Duration::from_millis(100);
/// With two, a write that is slow to fail does not hold up the rest of its batch.
const SIDE_WRITES_MAX: usize = 2;
/// A large room must not hold up a small one.
const LOADS_MAX: usize = 2;
/// A failed batch is split into this many. Three rounds find one room among 512.
const PARTS: usize = 8;
/// The main lane serves these in turn, so that none starves.
const TURNS: [Operation; 4] =
    [Operation::Save, Operation::Release, Operation::Claim, Operation::Fold];
/// The store's own timeouts end a write sooner than this. If they do not, the lease stands still,
/// so that edges move the rooms.
const WEDGED_AFTER: Duration = Duration::from_secs(10);

/// The calls that may be under way at once: a renewal, the lanes' writes, and loads.
pub(crate) const CALLS_MAX: usize = 2 + SIDE_WRITES_MAX + LOADS_MAX;

/// What a renewal has found.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Lease {
    Renewed { drain_asked: bool, has_edges: bool },
    Revoked,
}

/// One instance's dealings with the store.
pub struct Persister {
    renewal_interval: Duration,
    is_registered: bool,
    /// Renewals have a lane of their own, so that no room's write can cost the instance its lease.
    is_renewing: bool,
    next_renewal: Time,
    /// A renewal that is under way may have read the pins before these were made.
    claimed_since_renewal: Vec<Pin>,

    queue: Queue,
    turn: usize,
    main_busy_since: Option<Time>,
    main_rests_until: Time,
    /// Batches for the side lanes, each with the time from which it may run.
    retries: Vec<(Time, Batch)>,
    side_writes: usize,
    loads: VecDeque<(RoomId, Claim)>,
    running_loads: usize,

    /// Failed writes that wait for a proof to begin, and those that wait for it to end.
    unproven: Vec<(Batch, StoreError)>,
    proving: Vec<(Batch, StoreError)>,
    /// The last renewal failed, so nothing but proofs is tried.
    is_away: bool,
    /// This has met a full disk. A proof would fit, so only its own success ends the outage.
    met_full_disk: Option<Operation>,
    outage: OutageWatch,
    troubles: Troubles,

    replies: VecDeque<StoreReply>,
    lease: Option<Lease>,
    log: Log,
    metrics: Arc<InstanceMetrics>,
}

impl Persister {
    /// An instance registers once only: to do it again would undo a revocation.
    pub fn new(
        lease_ttl: Duration,
        is_registered: bool,
        log: Log,
        metrics: Arc<InstanceMetrics>,
    ) -> Self {
        Self {
            renewal_interval: (lease_ttl / 4).min(RENEWAL_INTERVAL_MAX),
            is_registered,
            is_renewing: false,
            next_renewal: Time::ZERO,
            claimed_since_renewal: Vec::new(),
            queue: Queue::default(),
            turn: 0,
            main_busy_since: None,
            main_rests_until: Time::ZERO,
            retries: Vec::new(),
            side_writes: 0,
            loads: VecDeque::new(),
            running_loads: 0,
            unproven: Vec::new(),
            proving: Vec::new(),
            is_away: false,
            met_full_disk: None,
            outage: OutageWatch::default(),
            troubles: Troubles::new(log.clone(), metrics.clone()),
            replies: VecDeque::new(),
            lease: None,
            log,
            metrics,
        }
    }

    /// Whether no outage is known.
    pub fn is_up(&self) -> bool {
        self.outage.is_up()
    }

    /// Takes a request of the host.
    pub fn handle_request(&mut self, request: StoreRequest, now: Time) {
        let batch = match request {
            StoreRequest::Claim { room, create } => {
                Batch::Claims(vec![ClaimRequest { room, create }])
            }
            StoreRequest::Save(save) => Batch::Saves(vec![save]),
            StoreRequest::Abandon { room, epoch } => Batch::Releases(vec![(room, epoch)]),
        };
        self.enqueue(batch, now);
    }

    /// Makes the next renewal due at once.
    pub fn renew_now(&mut self) {
        self.next_renewal = Time::ZERO;
    }

    /// Takes the end of a call. Every call must complete, once.
    pub fn handle_completion(&mut self, completion: Completion, now: Time) {
        match completion {
            Completion::Registered(Ok(())) => {
                self.is_renewing = false;
                self.is_registered = true;
                self.renew_now();
            }
            Completion::Renewed(Ok(renewal)) => self.handle_renewed(renewal, now),
            Completion::Registered(Err(error)) | Completion::Renewed(Err(error)) => {
                self.handle_renewal_failed(&error, now);
            }
            Completion::Written(write, result) => self.handle_written(write, result, now),
            Completion::Loaded(room, claim, result) => {
                self.running_loads -= 1;
                self.handle_loaded(room, claim, result, now);
            }
        }
    }

    /// The next call to start.
    pub fn poll_call(&mut self, now: Time) -> Option<Call> {
        self.poll_main(now)
            .or_else(|| self.poll_renewal(now))
            .or_else(|| self.poll_side(now))
            .or_else(|| self.poll_load())
    }

    /// The next reply for the host. They must reach it in this order.
    pub fn poll_reply(&mut self) -> Option<StoreReply> {
        self.replies.pop_front()
    }

    /// What the last renewal found, once.
    pub fn poll_lease(&mut self) -> Option<Lease> {
        self.lease.take()
    }

    /// When there will be a call to start, if nothing else happens first.
    pub fn poll_deadline(&self) -> Option<Time> {
        let main =
            (self.has_free_main_lane() && !self.queue.is_empty()).then_some(self.main_rests_until);
        let retry =
            self.retries.iter().map(|(due, _)| *due).min().filter(|_| self.has_free_side_lane());
        [main, retry, self.renewal_deadline()].into_iter().flatten().min()
    }

    fn enqueue(&mut self, batch: Batch, now: Time) {
        let operation = batch.operation();
        if !batch.rooms().iter().any(|room| self.troubles.suspects(room)) {
            return self.queue.push(batch);
        }
        // The host asks for a release at each renewal, for as long as the pin is there.
        let is_same_release = |(_, waiting): &(Time, Batch)| {
            waiting.operation() == Operation::Release && waiting.rooms() == batch.rooms()
        };
        if operation != Operation::Release || !self.retries.iter().any(is_same_release) {
            self.retries.push((now, batch));
        }
    }

    fn has_free_main_lane(&self) -> bool {
        self.is_registered && !self.is_away && self.main_busy_since.is_none()
    }

    fn has_free_side_lane(&self) -> bool {
        !self.is_away && self.side_writes < SIDE_WRITES_MAX
    }

    fn poll_main(&mut self, now: Time) -> Option<Call> {
        if !self.has_free_main_lane() || now < self.main_rests_until {
            return None;
        }
        let batch = (0..TURNS.len()).find_map(|_| {
            let operation = TURNS[self.turn];
            self.turn = (self.turn + 1) % TURNS.len();
            self.queue.take(operation)
        })?;
        self.main_busy_since = Some(now);
        Some(Call::Write(Write { batch, lane: Lane::Main, started: now }))
    }

    fn renewal_deadline(&self) -> Option<Time> {
        let is_proof_due = !self.is_away && !self.unproven.is_empty();
        let due = if is_proof_due { Time::ZERO } else { self.next_renewal };
        let is_wedged = self.main_busy_since.is_some_and(|since| due >= since + WEDGED_AFTER);
        (!self.is_renewing && !is_wedged).then_some(due)
    }

    fn poll_renewal(&mut self, now: Time) -> Option<Call> {
        self.renewal_deadline().filter(|due| *due <= now)?;
        self.is_renewing = true;
        self.next_renewal = now + self.renewal_interval;
        if !self.is_registered {
            return Some(Call::Register);
        }
        self.proving = std::mem::take(&mut self.unproven);
        self.claimed_since_renewal.clear();
        let is_proof = self.is_away || !self.proving.is_empty();
        Some(Call::Renew(if is_proof { Durability::Durable } else { Durability::Lazy }))
    }

    fn poll_side(&mut self, now: Time) -> Option<Call> {
        if !self.has_free_side_lane() {
            return None;
        }
        let first_due = self.retries.iter().position(|(due, _)| *due <= now)?;
        let (_, batch) = self.retries.remove(first_due);
        self.side_writes += 1;
        Some(Call::Write(Write { batch, lane: Lane::Side, started: now }))
    }

    fn poll_load(&mut self) -> Option<Call> {
        let (room, claim) = self.loads.pop_front_if(|_| self.running_loads < LOADS_MAX)?;
        self.running_loads += 1;
        Some(Call::Load(room, claim))
    }

    fn handle_written(&mut self, write: Write, result: Result<Outcomes, StoreError>, now: Time) {
        let Write { batch, lane, started } = write;
        match lane {
            Lane::Main => self.main_busy_since = None,
            Lane::Side => self.side_writes -= 1,
        }
        let operation = batch.operation();
        match result {
            Ok(outcomes) => {
                if operation == Operation::Save {
                    self.metrics.save_duration_seconds.observe((now - started).as_secs_f64());
                }
                if self.met_full_disk == Some(operation) {
                    self.met_full_disk = None;
                    self.renew_now();
                }
                batch.rooms().iter().for_each(|room| self.troubles.handle_success(room, operation));
                self.handle_outcomes(batch, outcomes, now);
            }
            Err(error @ StoreError::Full(_)) if operation != Operation::Fold => {
                self.met_full_disk.get_or_insert(operation);
                self.main_rests_until = now + OUTAGE_RETRY;
                self.begin_outage(&error, now);
                self.queue.push(batch);
            }
            Err(error) => {
                // This write may be given up, and could then never end that outage.
                self.met_full_disk.take_if(|met| *met == operation);
                self.unproven.push((batch, error));
            }
        }
    }

    fn handle_renewed(&mut self, renewal: Option<Renewal>, now: Time) {
        self.is_renewing = false;
        self.is_away = false;
        self.troubles.forget_old(now);
        for (batch, error) in std::mem::take(&mut self.proving) {
            self.blame(batch, &error, now);
        }
        if self.met_full_disk.is_none() {
            self.outage.handle_result(None, now, &self.log);
            self.metrics.store_up.set(1);
        }
        let Some(Renewal { drain_asked, has_edges, mut pins }) = renewal else {
            self.lease = Some(Lease::Revoked);
            return;
        };
        self.lease = Some(Lease::Renewed { drain_asked, has_edges });

        for Pin { room, orders, .. } in &pins {
            match orders {
                Ok(_) => self.troubles.handle_success(room, Operation::Orders),
                Err(reason) => {
                    _ = self.troubles.handle_failure(room, Operation::Orders, reason, now)
                }
            }
        }
        pins.append(&mut self.claimed_since_renewal);
        // Only the newest matter, so a stalled sim makes nothing pile up.
        self.replies.retain(|reply| !matches!(reply, StoreReply::Pins(_) | StoreReply::Away));
        self.replies.push_back(StoreReply::Pins(pins));
        if !self.is_up() {
            self.replies.push_back(StoreReply::Away);
        }
    }

    /// The store works, so the batch holds a room for which it does not, or else was unlucky.
    fn blame(&mut self, batch: Batch, error: &StoreError, now: Time) {
        let [room] = batch.rooms()[..] else {
            return self.retries.extend(batch.split(PARTS).into_iter().map(|part| (now, part)));
        };
        match self.troubles.handle_failure(room, batch.operation(), &error.to_string(), now) {
            Verdict::RetryAfter(wait) if batch.operation() != Operation::Release => {
                self.retries.push((now + wait, batch));
            }
            Verdict::RetryAfter(_) | Verdict::GiveUp => self.give_up(batch),
        }
    }

    fn handle_renewal_failed(&mut self, error: &StoreError, now: Time) {
        self.is_renewing = false;
        self.is_away = true;
        self.next_renewal = now + OUTAGE_RETRY;
        self.begin_outage(error, now);
        for (batch, _) in std::mem::take(&mut self.proving) {
            self.enqueue(batch, now);
        }
    }

    fn begin_outage(&mut self, error: &StoreError, now: Time) {
        if self.is_up() {
            self.replies.push_back(StoreReply::Away);
        }
        self.outage.handle_result(Some(error), now, &self.log);
        self.metrics.store_up.set(0);
    }
}
