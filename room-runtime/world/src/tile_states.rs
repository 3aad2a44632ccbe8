//! The states of a board's tiles. A game can write them, so they are staged like entities.

use rules::{Board, MovingTile, MovingTiles, Place};
use wire::{TileId, TileState};

use crate::table::Table;

/// Each step of a character looks at them all, and each player who joins is sent them.
const STATES_MAX: usize = 4096;

pub(crate) struct TileStates {
    table: Table<TileId, MovingTile>,
    /// It rises with each write.
    version: u64,
    /// No tile moves after this tick.
    still_from: u64,
    /// The tick of the last save.
    saved_at: u64,
}

impl TileStates {
    pub(crate) fn new(saved: Vec<TileState>, place: &Place, tick: u64) -> Self {
        let with_place = |record: TileState| (record.tile.id, MovingTile::new(record, place));
        let rows: MovingTiles = saved.into_iter().map(with_place).collect();
        let still_from = rows.values().map(MovingTile::arrives_at).max().unwrap_or(0);
        Self { table: Table::new(rows), version: 0, still_from, saved_at: tick }
    }

    pub(crate) fn all(&self) -> &MovingTiles {
        self.table.rows()
    }

    /// It rises when a tile gets or loses a state.
    pub(crate) fn version(&self) -> u64 {
        self.version
    }

    /// A number that changes whenever a collider may have moved. It never falls.
    pub(crate) fn moves(&self, tick: u64) -> u64 {
        self.version + tick.min(self.still_from)
    }

    /// Sends a tile on its way from where it is. One that has this state already goes on as it was.
    pub(crate) fn set(
        &mut self,
        board: &Board,
        id: TileId,
        state: Option<&str>,
        tick: u64,
    ) -> Result<(), String> {
        let tile = &board.get(id).ok_or_else(|| format!("tile {id} is not on the board"))?.tile;
        let asset = board.place().asset(&tile.asset);
        if let Some(state) = state
            && asset.state(state).is_none()
        {
            let names: Vec<_> =
                asset.states.iter().flatten().map(|(name, _)| name.as_str()).collect();
            let known = if names.is_empty() { "none".into() } else { names.join(", ") };
            return Err(format!(
                "the asset `{}` has no state `{state}`; it has {known}",
                tile.asset
            ));
        }
        let before = self.table.get(id);
        // No asset has a state without a name, so that one leads to rest.
        let state = state.unwrap_or_default();
        if before.map_or("", |before| &before.record().state) == state {
            return Ok(());
        }
        if before.is_none() && self.all().len() >= STATES_MAX {
            return Err(format!("at most {STATES_MAX} of a room's tiles may have a state"));
        }
        let from = before.map_or([0.0; 4], |before| before.shift_at(tick as f64));
        let record = TileState { tile: tile.clone(), state: state.into(), from, since: tick };
        let moving = MovingTile::new(record, board.place());
        self.still_from = self.still_from.max(moving.arrives_at());
        self.version += 1;
        self.table.insert(id, moving);
        Ok(())
    }

    /// The tile has left the board.
    pub(crate) fn remove(&mut self, id: TileId) {
        if self.table.get(id).is_some() {
            self.table.remove(id);
            self.version += 1;
        }
    }

    pub(crate) fn stage(&mut self) -> u64 {
        self.table.stage();
        self.version
    }

    pub(crate) fn commit(&mut self) {
        self.table.commit();
    }

    /// `version` is what `stage` gave.
    pub(crate) fn roll_back(&mut self, version: u64) {
        self.table.roll_back();
        self.version += u64::from(self.version != version);
    }

    pub(crate) fn drain_changed(&mut self) -> impl Iterator<Item = TileId> {
        self.table.drain_changed().map(|(id, _)| id)
    }

    /// While a tile moves, the room's tick is part of where it is.
    pub(crate) fn has_unsaved(&self) -> bool {
        self.table.has_unsaved() || self.saved_at < self.still_from
    }

    pub(crate) fn drain_unsaved(
        &mut self,
        tick: u64,
    ) -> impl Iterator<Item = (TileId, Option<&MovingTile>)> {
        self.saved_at = tick;
        self.table.drain_unsaved()
    }
}
