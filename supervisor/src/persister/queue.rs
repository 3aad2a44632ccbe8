//! Writes that wait for the main lane.

use std::collections::VecDeque;

use link::save::Save;
use store::ClaimRequest;
use wire::RoomId;

use super::batch::{Batch, Operation};

/// A room has one save or claim under way, and the rest are kept once, so the rooms bound it.
#[derive(Debug, Default)]
pub(super) struct Queue {
    saves: Vec<Save>,
    claims: Vec<ClaimRequest>,
    releases: Vec<(RoomId, u64)>,
    folds: VecDeque<RoomId>,
}

fn take_all<T>(items: &mut Vec<T>) -> Option<Vec<T>> {
    if items.is_empty() { None } else { Some(std::mem::take(items)) }
}

impl Queue {
    pub(super) fn push(&mut self, batch: Batch) {
        match batch {
            Batch::Saves(saves) => self.saves.extend(saves),
            Batch::Claims(claims) => self.claims.extend(claims),
            Batch::Releases(pins) => {
                for pin in pins {
                    if !self.releases.contains(&pin) {
                        self.releases.push(pin);
                    }
                }
            }
            Batch::Fold(room) => {
                if !self.folds.contains(&room) {
                    self.folds.push_back(room);
                }
            }
        }
    }

    /// Takes every write of one kind, or one fold.
    pub(super) fn take(&mut self, operation: Operation) -> Option<Batch> {
        match operation {
            Operation::Save => take_all(&mut self.saves).map(Batch::Saves),
            Operation::Claim => take_all(&mut self.claims).map(Batch::Claims),
            Operation::Release => take_all(&mut self.releases).map(Batch::Releases),
            Operation::Fold => self.folds.pop_front().map(Batch::Fold),
            Operation::Load | Operation::Orders => unreachable!("{operation:?} is no write"),
        }
    }

    pub(super) fn is_empty(&self) -> bool {
        self.saves.is_empty()
            && self.claims.is_empty()
            && self.releases.is_empty()
            && self.folds.is_empty()
    }
}
