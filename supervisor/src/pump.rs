//! The sim's requests to the store: grouped into few transactions, and kept until they succeed.

use std::collections::VecDeque;

use protocol::close::{self, Close};
use protocol::link::Detach;
use protocol::save::{Claim, Save};
use protocol::{InstanceId, RoomId};
use room_runtime::{RoomData, StoreReply, StoreRequest};
use room_store::{ClaimOutcome, ClaimRequest, SaveOutcome, Store, StoreError};
use telemetry::Log;
use telemetry::events::RoomDeclined;

/// Players ask again this soon, however long the quarantine, in case it has been lifted.
const QUARANTINE_RETRY_MS_MAX: u64 = 30_000;

/// What a write leads to.
#[derive(Debug)]
pub enum PumpOutput {
    Reply(StoreReply),
    /// A claim has committed.
    Load(Load),
}

/// Blocks on the store. It is the only writer of an instance, so its replies are in the store's order.
pub struct Pump {
    store: Store,
    id: InstanceId,
    log: Log,
    abandons: Vec<(RoomId, u64)>,
    claims: Vec<ClaimRequest>,
    saves: Vec<Save>,
    folds: VecDeque<RoomId>,
}

impl Pump {
    /// A pump with nothing to do.
    pub fn new(store: Store, id: InstanceId, log: Log) -> Self {
        Self {
            store,
            id,
            log,
            abandons: Default::default(),
            claims: Default::default(),
            saves: Default::default(),
            folds: Default::default(),
        }
    }

    /// Queues a request. A room has at most one, so the queue is bounded by the rooms.
    pub fn handle_request(&mut self, request: StoreRequest) {
        match request {
            StoreRequest::Claim { room, create } => self.claims.push(ClaimRequest { room, create }),
            StoreRequest::Save(save) => self.saves.push(save),
            StoreRequest::Abandon { room, epoch } => self.abandons.push((room, epoch)),
        }
    }

    /// Whether there is nothing to write.
    pub fn is_idle(&self) -> bool {
        self.abandons.is_empty()
            && self.claims.is_empty()
            && self.saves.is_empty()
            && self.folds.is_empty()
    }

    /// Makes every queued save durable in one transaction. `now` is in Unix milliseconds.
    pub fn write_saves(&mut self, now: u64) -> Result<Vec<StoreReply>, StoreError> {
        if self.saves.is_empty() {
            return Ok(Vec::new());
        }
        let outcomes = self.store.save(&self.id, &self.saves, now)?;
        let replies =
            self.saves.drain(..).zip(outcomes).map(|(Save { room, epoch, .. }, outcome)| {
                match outcome {
                    SaveOutcome::Fenced => StoreReply::Fenced { room, epoch },
                    SaveOutcome::Durable { should_fold } => {
                        if should_fold && !self.folds.contains(&room) {
                            self.folds.push_back(room.clone());
                        }
                        StoreReply::Saved { room, epoch }
                    }
                }
            });
        Ok(replies.collect())
    }

    /// Gives up and takes rooms. `now` is in Unix milliseconds.
    pub fn write_claims(&mut self, now: u64) -> Result<Vec<PumpOutput>, StoreError> {
        while let Some((room, epoch)) = self.abandons.last() {
            self.store.abandon(room, *epoch)?;
            self.abandons.pop();
        }
        if self.claims.is_empty() {
            return Ok(Vec::new());
        }
        let outcomes = self.store.claim(&self.id, &self.claims, now)?;
        let outputs =
            self.claims.drain(..).zip(outcomes).map(|(ClaimRequest { room, .. }, outcome)| {
                let why = match outcome {
                    ClaimOutcome::Claimed(claim) => return PumpOutput::Load(Load { room, claim }),
                    ClaimOutcome::Missing => {
                        return PumpOutput::Reply(StoreReply::Missing { room });
                    }
                    ClaimOutcome::Owned(owner) => Detach::Elsewhere { owner },
                    ClaimOutcome::Quarantined(ms) => Detach::Close(Close::new(
                        close::QUARANTINED,
                        format!("quarantined; retry in {} ms", ms.min(QUARANTINE_RETRY_MS_MAX)),
                    )),
                    ClaimOutcome::Revoked => Detach::Declined { reason: "fenced".into() },
                    ClaimOutcome::TooNew(format) => {
                        let reason = format!(
                            "it was saved in format {format}, and this roomd reads up to {}",
                            protocol::save::FORMAT
                        );
                        decline(&self.log, &room, reason)
                    }
                };
                PumpOutput::Reply(StoreReply::NotLoaded { room, why })
            });
        Ok(outputs.collect())
    }

    /// Folds one room. A fold that fails is asked for again by the room's next save.
    pub fn fold_one(&mut self) {
        let _ = self.folds.pop_front().map(|room| self.store.fold(&room));
    }
}

fn decline(log: &Log, room: &RoomId, reason: String) -> Detach {
    log.for_room(room).emit(RoomDeclined { reason });
    Detach::Declined { reason: "the room's data cannot be read".into() }
}

/// A claimed room that is yet to be read.
#[derive(Debug)]
pub struct Load {
    room: RoomId,
    claim: Claim,
}

impl Load {
    /// Reads and restores the room. It may take seconds, so it runs beside the pump.
    pub fn run(self, store: &Store, log: &Log) -> StoreReply {
        let Self { room, claim } = self;
        let restore = |records| {
            RoomData::restore(records).map_err(|error| StoreError::Unreadable(error.to_string()))
        };
        let why = match store.load(&room).and_then(restore) {
            Ok(data) => return StoreReply::Loaded { room, claim, data: Box::new(data) },
            // The pin stays, so the edge comes back here and the room is claimed again.
            Err(StoreError::Unavailable(_)) => Detach::Retry,
            Err(error) => {
                let _ = store.abandon(&room, claim.epoch);
                decline(log, &room, error.to_string())
            }
        };
        StoreReply::NotLoaded { room, why }
    }
}
