//! The calls that a persister asks for, and the one function that makes them.

use link::save::{Claim, Records};
use rooms::RoomData;
use store::{
    ClaimOutcome, Durability, Registration, Renewal, SaveOutcome, Status, Store, StoreError,
};
use wire::{InstanceId, RoomId};

use super::batch::Batch;
use super::lanes::Write;
use crate::blame;

/// One blocking call to the store.
#[derive(Debug)]
pub enum Call {
    Register,
    Renew(Durability),
    Write(Write),
    /// Reads and restores claimed rooms, which may take seconds.
    Load(Vec<(RoomId, Claim)>),
}

/// What the store said of a batch, in the batch's order.
#[derive(Debug)]
pub enum Outcomes {
    Saves(Vec<SaveOutcome>),
    Claims(Vec<ClaimOutcome>),
    Done,
}

/// How a call ended.
#[derive(Debug)]
pub enum Completion {
    Registered(Result<(), StoreError>),
    /// `None` says that the lease has been revoked.
    Renewed(Result<Option<Renewal>, StoreError>),
    Written(Write, Result<Outcomes, StoreError>),
    /// Has a result for each room, unless the whole call has failed.
    Loaded(Vec<(RoomId, Claim)>, Result<Vec<LoadResult>, StoreError>),
}

pub(super) type LoadResult = Result<Box<RoomData>, StoreError>;

/// The instance that makes a call, as it is at that moment.
pub struct Caller<'a> {
    pub id: &'a InstanceId,
    pub registration: &'a Registration,
    pub status: Status,
    /// False while a worker is stalled. The lease then stands still.
    pub is_progressing: bool,
    pub unix_millis: u64,
}

impl Call {
    /// Blocks until the store has answered or failed.
    pub fn run(self, store: &Store, caller: &Caller<'_>) -> Completion {
        let Caller { id, registration, status, is_progressing, unix_millis } = caller;
        match self {
            Self::Register => Completion::Registered(store.register(id, registration, status)),
            Self::Renew(durability) => Completion::Renewed(store.renew(
                id,
                status,
                *is_progressing,
                durability,
                *unix_millis,
            )),
            Self::Write(write) => {
                // The persister tries again, so a locked row need not hold up its lane.
                let store = store.with_short_lock_wait();
                let result = match write.batch() {
                    Batch::Saves(saves) => store.save(id, saves, *unix_millis).map(Outcomes::Saves),
                    Batch::Claims(claims) => {
                        store.claim(id, claims, *unix_millis).map(Outcomes::Claims)
                    }
                    Batch::Releases(pins) => store.abandon(pins).map(|()| Outcomes::Done),
                    Batch::Fold(room) => store.fold(room).map(|()| Outcomes::Done),
                };
                Completion::Written(write, result)
            }
            Self::Load(claims) => {
                let results = store.load_claimed(&claims).map(|loaded| {
                    let rooms = claims.iter().zip(loaded);
                    rooms.map(|((room, claim), records)| restore(room, claim, records?)).collect()
                });
                Completion::Loaded(claims, results)
            }
        }
    }
}

fn restore(room: &RoomId, claim: &Claim, records: Records) -> LoadResult {
    let data = blame::during(Some(room), "load", || RoomData::restore(claim.format, records));
    data.map(Box::new).map_err(|error| StoreError::Unreadable(error.to_string()))
}
