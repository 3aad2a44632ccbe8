//! What the store's answers mean for each room.

use link::Detach;
use link::save::{self, Claim, Pin, Save};
use rooms::{RoomData, StoreReply};
use store::{ClaimOutcome, SaveOutcome, StoreError};
use telemetry::events::RoomDeclined;
use wire::RoomId;
use wire::clock::Time;
use wire::close::{self, Close};

use super::batch::{Batch, Operation};
use super::{Outcomes, Persister};

/// Players ask again this soon, however long the quarantine, in case it has been lifted.
const QUARANTINE_RETRY_MS_MAX: u64 = 30_000;

impl Persister {
    pub(super) fn handle_outcomes(&mut self, batch: Batch, outcomes: Outcomes, now: Time) {
        match (batch, outcomes) {
            (Batch::Saves(saves), Outcomes::Saves(outcomes)) => {
                for (save, outcome) in saves.into_iter().zip(outcomes) {
                    self.handle_saved(save, outcome, now);
                }
            }
            (Batch::Claims(claims), Outcomes::Claims(outcomes)) => {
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
            return self.replies.push_back(StoreReply::Fenced { room, epoch });
        };
        self.metrics.saves_total.inc();
        // A fold that was given up rests until its trouble is forgotten. The room loads without it.
        if should_fold && !self.troubles.contains(&room, Operation::Fold) {
            self.enqueue(Batch::Fold(room.clone()), now);
        }
        self.replies.push_back(StoreReply::Saved { room, epoch });
    }

    fn handle_claimed(&mut self, room: RoomId, outcome: ClaimOutcome) {
        let why = match outcome {
            ClaimOutcome::Claimed(claim) => {
                let orders = Ok(claim.orders.clone());
                self.claimed_since_renewal.push(Pin {
                    room: room.clone(),
                    epoch: claim.epoch,
                    orders,
                });
                return self.loads.push_back((room, claim));
            }
            ClaimOutcome::Missing => return self.replies.push_back(StoreReply::Missing { room }),
            ClaimOutcome::Owned(owner) => Detach::Elsewhere { owner },
            ClaimOutcome::Quarantined(ms) => {
                let reason =
                    format!("quarantined; retry in {} ms", ms.min(QUARANTINE_RETRY_MS_MAX));
                Detach::Close(Close::new(close::QUARANTINED, reason))
            }
            ClaimOutcome::Revoked => Detach::Declined { reason: "fenced".into() },
            ClaimOutcome::TooNew(format) => {
                let newest = save::FORMAT;
                let reason =
                    format!("it was saved in format {format}, and this roomd reads up to {newest}");
                self.decline(&room, reason)
            }
            ClaimOutcome::Unreadable(reason) => self.decline(&room, reason),
        };
        self.replies.push_back(StoreReply::NotLoaded { room, why });
    }

    pub(super) fn handle_loaded(
        &mut self,
        room: RoomId,
        claim: Claim,
        result: Result<Box<RoomData>, StoreError>,
        now: Time,
    ) {
        let why = match result {
            Ok(data) => {
                self.troubles.handle_success(&room, Operation::Load);
                return self.replies.push_back(StoreReply::Loaded { room, claim, data });
            }
            // The edge comes back and the room is claimed again. If not, the host releases the pin.
            Err(error) if error.may_pass() => {
                if self.is_up() {
                    self.troubles.handle_failure(&room, Operation::Load, &error.to_string(), now);
                }
                Detach::Retry
            }
            Err(error) => {
                self.enqueue(Batch::Releases(vec![(room.clone(), claim.epoch)]), now);
                self.decline(&room, error.to_string())
            }
        };
        self.replies.push_back(StoreReply::NotLoaded { room, why });
    }

    /// Tells the host that one room's write will not be tried again.
    pub(super) fn give_up(&mut self, batch: Batch) {
        match batch {
            Batch::Saves(saves) => {
                let unsavable = |Save { room, epoch, .. }| StoreReply::Unsavable { room, epoch };
                self.replies.extend(saves.into_iter().map(unsavable));
            }
            Batch::Claims(claims) => {
                for claim in claims {
                    let why = Detach::Declined { reason: "the room cannot be claimed".into() };
                    self.replies.push_back(StoreReply::NotLoaded { room: claim.room, why });
                }
            }
            // The next renewal or save asks for these again.
            Batch::Releases(_) | Batch::Fold(_) => {}
        }
    }

    fn decline(&self, room: &RoomId, reason: String) -> Detach {
        self.log.for_room(room).emit(RoomDeclined { reason });
        Detach::Declined { reason: "the room's data cannot be read".into() }
    }
}
