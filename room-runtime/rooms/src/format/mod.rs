//! The saved format: which records make up a room, and the way between them and live values.
//!
//! `v1` holds the frozen types, and only `read` and `write` know both sides.

mod read;
#[cfg(test)]
mod tests;
mod v1;
pub(crate) mod write;

use std::collections::BTreeMap;
use std::sync::Arc;

use link::save::{self, Records};
use rules::Board;
use wire::{ChunkKey, EntityId};

use crate::ledger::Ledger;
use crate::world::{Agenda, Entity, Overrides, Scalars};

/// The room's own counters.
#[derive(Debug, Clone, Default)]
pub(crate) struct Meta {
    pub(crate) commit: u64,
    pub(crate) last_tile: u64,
    pub(crate) last_ticket: u64,
    /// The version whose `onCreate` or `onLoad` last ended well.
    pub(crate) game_version: String,
    pub(crate) closed: bool,
}

/// A room's records cannot be read by this build. They are left as they are.
#[derive(Debug, thiserror::Error)]
#[error("a saved record cannot be read: {0}")]
pub struct Unreadable(String);

/// A room as it was saved. Restoring is the slow part of loading, and any thread may do it.
#[derive(Debug)]
pub struct RoomData {
    /// The format of its records. Its saves stay in that format for as long as they can, so that
    /// the release that wrote it can take it back.
    pub(crate) format: u32,
    /// `None` for a room that has never been saved.
    pub(crate) meta: Option<(Meta, Scalars)>,
    pub(crate) ledger: Ledger,
    pub(crate) entities: BTreeMap<EntityId, Entity>,
    pub(crate) overrides: BTreeMap<ChunkKey, Overrides>,
    pub(crate) board: Board,
    pub(crate) agenda: Agenda,
    pub(crate) state: String,
}

impl RoomData {
    /// Decodes a room's records and indexes its board. Every released format has its arm here.
    pub fn restore(format: u32, records: Records) -> Result<Self, Unreadable> {
        match format {
            save::NEVER_SAVED | 1 => read::version_1(records),
            _ => Err(Unreadable(format!("this roomd does not know save format {format}"))),
        }
    }

    /// A new room starts in the oldest format, which every release in a fleet can read.
    fn empty() -> Self {
        Self {
            format: 1,
            meta: None,
            ledger: Ledger::default(),
            entities: BTreeMap::new(),
            overrides: BTreeMap::new(),
            board: Board::new(Arc::default()),
            agenda: Agenda::default(),
            state: "{}".into(),
        }
    }
}
