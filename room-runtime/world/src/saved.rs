//! The world as plain data: what a save takes out of it, and what a restore puts back.

use std::collections::BTreeMap;
use std::sync::Arc;

use link::interest::Team;
use rules::{Board, PlacedTile};
use wire::{ChunkKey, EntityId, TileId, TileState};

use crate::agenda::Agenda;
use crate::alarms::Alarms;
use crate::entity::Entity;
use crate::overrides::Overrides;
use crate::sight::{Explored, Square, SquareKey};

/// The world's small values, which go into every save.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub struct Counters {
    pub tick: u64,
    /// The room's own clock, which stands still while the room is not running.
    pub time_ms: f64,
    pub last_entity: u64,
    pub last_sound: u64,
    pub last_tile: u64,
    /// The state of the random number generator.
    pub random: u64,
    pub locked: bool,
    pub component_bytes: usize,
    pub overridden_cells: usize,
}

/// A whole world, as read from a room's records.
#[derive(Debug)]
pub struct SavedWorld {
    pub counters: Counters,
    pub entities: BTreeMap<EntityId, Entity>,
    pub overrides: BTreeMap<ChunkKey, Overrides>,
    pub board: Board,
    pub tile_states: Vec<TileState>,
    pub explored: Explored,
    pub agenda: Agenda,
    pub alarms: Alarms,
    /// What the lobby shows of the room, as JSON.
    pub listing: Option<Arc<str>>,
}

impl Default for SavedWorld {
    fn default() -> Self {
        Self {
            counters: Counters::default(),
            entities: BTreeMap::new(),
            overrides: BTreeMap::new(),
            board: Board::new(Arc::default()),
            tile_states: Vec::new(),
            explored: Explored::new(),
            agenda: Agenda::default(),
            alarms: Alarms::new(),
            listing: None,
        }
    }
}

/// A part of the world that has changed since the last save. `None` means that it is gone.
#[derive(Debug)]
pub enum Record<'a> {
    Entity(EntityId, Option<&'a Entity>),
    Overrides(ChunkKey, Option<&'a Overrides>),
    /// One page of the board, by its number.
    Page(u64, &'a [PlacedTile]),
    TileState(TileId, Option<&'a TileState>),
    Explored(Team, SquareKey, Option<&'a Square>),
    Agenda(&'a Agenda),
    Alarms(&'a Alarms),
    Listing(Option<&'a str>),
}
