//! The [`Persister`]: passes each request and each completion between the parts beside this file.

use std::sync::Arc;
use std::time::Duration;

use link::Detach;
use link::save::{Claim, Pin, Save};
use rooms::{StoreReply, StoreRequest};
use store::{ClaimOutcome, ClaimRequest, Renewal, SaveOutcome, StoreError};
use telemetry::Log;
use telemetry::metrics::InstanceMetrics;
use wire::RoomId;
use wire::clock::Time;

use super::batch::{Batch, Operation};
use super::call::{Call, Completion, LoadResult, Outcomes};
use super::failures::{RoomFailures, Verdict};
use super::lanes::{Lanes, Write};
use super::loads::Loads;
use super::outage::{FailedWrite, OutageDetector};
use super::renewals::{Lease, Renewals};
use super::replies::Replies;

/// Acknowledgements wait for the end of an outage, so the store is tried this often during one.
const OUTAGE_RETRY: Duration = Duration::from_millis(100);
/// A failed batch is split into this many. Three rounds find one room among 512.
const PARTS: usize = 8;

/// One instance's dealings with the store. It does no I/O and reads no clock.
///
/// Its driver repeats these steps:
/// 1. Feed it with `handle_request`, `handle_completion` and `renew_now`, in any order.
/// 2. Start every call that `poll_call` hands over. Calls may run side by side and end in any
///    order, and each must come back through `handle_completion`, once.
/// 3. Pass on what `poll_lease` and `poll_reply` hand over.
/// 4. Wait for a request, a completion or `poll_deadline`.
pub struct Persister {
    renewals: Renewals,
    lanes: Lanes,
    loads: Loads,
    outage: OutageDetector,
    failures: RoomFailures,
    replies: Replies,
    lease: Option<Lease>,
    metrics: Arc<InstanceMetrics>,
}

impl Persister {
    /// An instance registers once only, because to do it again would undo a revocation.
    pub fn new(
        lease_ttl: Duration,
        is_registered: bool,
        log: Log,
        metrics: Arc<InstanceMetrics>,
    ) -> Self {
        Self {
            renewals: Renewals::new(lease_ttl, is_registered),
            lanes: Lanes::default(),
            loads: Loads::default(),
            outage: OutageDetector::new(log.clone(), metrics.clone()),
            failures: RoomFailures::new(log.clone(), metrics.clone()),
            replies: Replies::new(log),
            lease: None,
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
        self.renewals.make_due();
    }

    /// Takes the end of a call.
    pub fn handle_completion(&mut self, completion: Completion, now: Time) {
        match completion {
            Completion::Registered(Ok(())) => self.renewals.handle_registered(),
            Completion::Renewed(Ok(renewal)) => self.handle_renewed(renewal, now),
            Completion::Registered(Err(error)) | Completion::Renewed(Err(error)) => {
                self.handle_renewal_failed(&error, now);
            }
            Completion::Written(write, Ok(outcomes)) => self.handle_written(write, outcomes, now),
            Completion::Written(write, Err(error)) => self.handle_write_failed(write, error, now),
            Completion::Loaded(claims, results) => self.handle_loads(claims, results, now),
        }
    }

    /// The next call to start.
    pub fn poll_call(&mut self, now: Time) -> Option<Call> {
        if self.may_write()
            && let Some(write) = self.lanes.poll_main(now)
        {
            return Some(Call::Write(write));
        }
        if self.renewal_deadline().is_some_and(|due| due <= now) {
            return Some(self.start_renewal(now));
        }
        if self.may_write()
            && let Some(write) = self.lanes.poll_side(now)
        {
            return Some(Call::Write(write));
        }
        self.loads.poll_call()
    }

    /// The next reply for the host. They must reach it in this order.
    pub fn poll_reply(&mut self) -> Option<StoreReply> {
        self.replies.pop()
    }

    /// What the last renewal found, once.
    pub fn poll_lease(&mut self) -> Option<Lease> {
        self.lease.take()
    }

    /// When there will be a call to start, if nothing else happens first.
    pub fn poll_deadline(&self) -> Option<Time> {
        let renewal = self.renewal_deadline();
        if !self.may_write() {
            return renewal;
        }
        [renewal, self.lanes.main_deadline(), self.lanes.side_deadline()]
            .into_iter()
            .flatten()
            .min()
    }

    fn may_write(&self) -> bool {
        self.renewals.is_registered() && self.outage.allows_writes()
    }

    fn enqueue(&mut self, batch: Batch, now: Time) {
        let is_suspect = batch.rooms().iter().any(|room| self.failures.suspects(room));
        if !is_suspect {
            self.lanes.push_main(batch);
            return;
        }
        // The host asks for a release at each renewal, for as long as the pin is there.
        let is_repeat =
            batch.operation() == Operation::Release && self.lanes.has_retry_like(&batch);
        if !is_repeat {
            self.lanes.push_side(batch, now);
        }
    }

    fn renewal_deadline(&self) -> Option<Time> {
        let regular = self.renewals.deadline()?;
        let due = if self.outage.is_proof_due() { Time::ZERO } else { regular };
        // While a write hangs the lease stands still, so that edges move the rooms.
        if self.lanes.is_main_hung_at(due) { None } else { Some(due) }
    }

    fn start_renewal(&mut self, now: Time) -> Call {
        self.renewals.handle_started(now);
        if self.renewals.is_registered() {
            Call::Renew(self.outage.handle_renewal_started())
        } else {
            Call::Register
        }
    }

    fn handle_renewed(&mut self, renewal: Option<Renewal>, now: Time) {
        let missed_pins = self.renewals.handle_renewed();
        self.failures.forget_old(now);
        for failed in self.outage.handle_renewed(now) {
            self.blame(failed, now);
        }
        let Some(Renewal { drain_asked, has_edges, mut pins }) = renewal else {
            self.lease = Some(Lease::Revoked);
            return;
        };
        self.lease = Some(Lease::Renewed { drain_asked, has_edges });

        for Pin { room, orders, .. } in &pins {
            match orders {
                Ok(_) => self.failures.handle_success(room, Operation::Orders),
                // Every renewal reads the orders again, so the verdict does not matter.
                Err(reason) => {
                    _ = self.failures.handle_failure(room, Operation::Orders, reason, now)
                }
            }
        }
        pins.extend(missed_pins);
        self.replies.replace_pins(pins);
        if !self.is_up() {
            self.replies.push(StoreReply::Away);
        }
    }

    fn handle_renewal_failed(&mut self, error: &StoreError, now: Time) {
        self.renewals.handle_failed(now + OUTAGE_RETRY);
        self.announce_outage();
        for failed in self.outage.handle_renewal_failed(error, now) {
            self.enqueue(failed.batch, now);
        }
    }

    /// Tells the host of an outage that is just beginning.
    fn announce_outage(&mut self) {
        if self.is_up() {
            self.replies.push(StoreReply::Away);
        }
    }

    /// The store works, so the batch holds a room for which it does not, or else was unlucky.
    fn blame(&mut self, FailedWrite { batch, error }: FailedWrite, now: Time) {
        let [room] = batch.rooms()[..] else {
            for part in batch.split(PARTS) {
                self.lanes.push_side(part, now);
            }
            return;
        };
        let operation = batch.operation();
        match self.failures.handle_failure(room, operation, &error.to_string(), now) {
            // The host asks for a release again by itself.
            Verdict::RetryAfter(_) if operation == Operation::Release => {}
            Verdict::RetryAfter(wait) => self.lanes.push_side(batch, now + wait),
            Verdict::GiveUp => self.replies.given_up(batch),
        }
    }

    fn handle_write_failed(&mut self, write: Write, error: StoreError, now: Time) {
        let batch = self.lanes.handle_finished(write);
        let operation = batch.operation();
        // Rooms can do without folds, so a fold that does not fit is no outage.
        if matches!(error, StoreError::Full(_)) && operation != Operation::Fold {
            self.announce_outage();
            self.outage.handle_full_disk(operation, &error, now);
            self.lanes.pause_main(now + OUTAGE_RETRY);
            self.lanes.push_main(batch);
        } else {
            self.outage.handle_write_failed(batch, error);
        }
    }

    fn handle_written(&mut self, write: Write, outcomes: Outcomes, now: Time) {
        let batch = self.lanes.handle_finished(write);
        let operation = batch.operation();
        let has_space_again = self.outage.handle_write_succeeded(operation);
        if has_space_again {
            self.renew_now();
        }
        for room in batch.rooms() {
            self.failures.handle_success(room, operation);
        }
        match (batch, outcomes) {
            (Batch::Saves(saves), Outcomes::Saves(outcomes)) => {
                assert_eq!(saves.len(), outcomes.len(), "each save has one outcome");
                for (save, outcome) in saves.into_iter().zip(outcomes) {
                    self.handle_saved(save, outcome, now);
                }
            }
            (Batch::Claims(claims), Outcomes::Claims(outcomes)) => {
                assert_eq!(claims.len(), outcomes.len(), "each claim has one outcome");
                for (claim, outcome) in claims.into_iter().zip(outcomes) {
                    self.handle_claimed(claim.room, outcome);
                }
            }
            (Batch::Releases(_) | Batch::Fold(_), Outcomes::Done) => {}
            (batch, outcomes) => unreachable!("{outcomes:?} cannot answer {batch:?}"),
        }
    }

    fn handle_saved(&mut self, Save { room, epoch, .. }: Save, outcome: SaveOutcome, now: Time) {
        let SaveOutcome::Durable { should_fold } = outcome else {
            self.replies.push(StoreReply::Fenced { room, epoch });
            return;
        };
        self.metrics.saves_total.inc();
        // A fold that was given up waits until its failure is forgotten. The room loads without it.
        if should_fold && !self.failures.contains(&room, Operation::Fold) {
            self.enqueue(Batch::Fold(room.clone()), now);
        }
        self.replies.push(StoreReply::Saved { room, epoch });
    }

    fn handle_claimed(&mut self, room: RoomId, outcome: ClaimOutcome) {
        match outcome {
            ClaimOutcome::Claimed(claim) => {
                let orders = Ok(claim.orders.clone());
                self.renewals.handle_claimed(Pin {
                    room: room.clone(),
                    epoch: claim.epoch,
                    orders,
                    outbox: claim.outbox.clone(),
                });
                self.loads.push(room, claim);
            }
            ClaimOutcome::Missing => self.replies.push(StoreReply::Missing { room }),
            ClaimOutcome::Owned(owner) => {
                self.replies.not_loaded(room, Detach::Elsewhere { owner })
            }
            ClaimOutcome::Quarantined(remaining_ms) => self.replies.quarantined(room, remaining_ms),
            ClaimOutcome::Revoked => self.replies.declined(room, "fenced"),
            ClaimOutcome::TooNew(format) => self.replies.too_new(room, format),
            ClaimOutcome::Unreadable(reason) => self.replies.unreadable(room, reason),
        }
    }

    fn handle_loads(
        &mut self,
        claims: Vec<(RoomId, Claim)>,
        results: Result<Vec<LoadResult>, StoreError>,
        now: Time,
    ) {
        self.loads.handle_finished();
        let results = match results {
            Ok(results) => results,
            Err(error) if claims.len() == 1 => vec![Err(error)],
            Err(_) => {
                for (room, claim) in claims {
                    self.loads.push_alone(room, claim);
                }
                return;
            }
        };
        for ((room, claim), result) in claims.into_iter().zip(results) {
            self.handle_loaded(room, claim, result, now);
        }
    }

    fn handle_loaded(&mut self, room: RoomId, claim: Claim, result: LoadResult, now: Time) {
        match result {
            Ok(data) => {
                self.failures.handle_success(&room, Operation::Load);
                self.replies.push(StoreReply::Loaded { room, claim, data });
            }
            // The edge comes back and the room is claimed again. If not, the host releases the pin.
            Err(error) if error.is_transient() => {
                if self.is_up() {
                    self.failures.handle_failure(&room, Operation::Load, &error.to_string(), now);
                }
                self.replies.not_loaded(room, Detach::Retry);
            }
            Err(error) => {
                self.enqueue(Batch::Releases(vec![(room.clone(), claim.epoch)]), now);
                self.replies.unreadable(room, error.to_string());
            }
        }
    }
}
