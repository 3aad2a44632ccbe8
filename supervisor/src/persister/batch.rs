//! Writes of one kind that share a transaction.

use link::save::Save;
use store::ClaimRequest;
use wire::RoomId;

/// What is asked of the store for a room.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Operation {
    Save,
    Claim,
    Release,
    Fold,
    Load,
    /// Reading what operators have asked of the room, at a renewal.
    Orders,
}

impl Operation {
    /// Its name in events and metrics.
    pub(super) fn name(self) -> &'static str {
        match self {
            Self::Save => "save",
            Self::Claim => "claim",
            Self::Release => "release",
            Self::Fold => "fold",
            Self::Load => "load",
            Self::Orders => "orders",
        }
    }
}

/// One transaction's writes. It is never empty.
#[derive(Debug)]
pub enum Batch {
    Saves(Vec<Save>),
    Claims(Vec<ClaimRequest>),
    /// Pins to give up without a save, each with its epoch.
    Releases(Vec<(RoomId, u64)>),
    Fold(RoomId),
}

fn split<T>(items: Vec<T>, parts: usize, wrap: fn(Vec<T>) -> Batch) -> Vec<Batch> {
    let part_size = items.len().div_ceil(parts);
    let mut items = items.into_iter().peekable();
    let mut batches = Vec::new();
    while items.peek().is_some() {
        batches.push(wrap(items.by_ref().take(part_size).collect()));
    }
    batches
}

impl Batch {
    pub(super) fn operation(&self) -> Operation {
        match self {
            Self::Saves(_) => Operation::Save,
            Self::Claims(_) => Operation::Claim,
            Self::Releases(_) => Operation::Release,
            Self::Fold(_) => Operation::Fold,
        }
    }

    /// The rooms that it writes to.
    pub(crate) fn rooms(&self) -> Vec<&RoomId> {
        match self {
            Self::Saves(saves) => saves.iter().map(|save| &save.room).collect(),
            Self::Claims(claims) => claims.iter().map(|claim| &claim.room).collect(),
            Self::Releases(pins) => pins.iter().map(|(room, _)| room).collect(),
            Self::Fold(room) => vec![room],
        }
    }

    /// The same writes, in at most `parts` batches.
    pub(super) fn split(self, parts: usize) -> Vec<Self> {
        match self {
            Self::Saves(saves) => split(saves, parts, Self::Saves),
            Self::Claims(claims) => split(claims, parts, Self::Claims),
            Self::Releases(pins) => split(pins, parts, Self::Releases),
            Self::Fold(_) => vec![self],
        }
    }
}
