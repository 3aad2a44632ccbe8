//! Overrides of a tilemap's cells. They are saved, and laid over each chunk as it is generated.

use std::collections::BTreeMap;
use std::sync::Arc;

use rules::{Grid, Place, Terrain};
use wire::ChunkKey;
use wire::limits::WORLD_RADIUS;

use crate::table::Table;

/// Overrides stay in memory even where no chunk is loaded.
const CELLS_MAX: usize = 1_000_000;

/// One chunk's overrides, by the cell's index: the tile that stands there, or `None` for no tile.
pub type Overrides = BTreeMap<u16, Option<Arc<str>>>;

/// What a game wants a cell to hold.
#[derive(Debug, Clone)]
pub enum CellOverride {
    Tile(Arc<str>),
    Empty,
    /// Whatever the generator says, which drops the override.
    Generated,
}

pub(crate) struct TileOverrides {
    table: Table<ChunkKey, Overrides>,
    cell_count: usize,
}

/// Checks that a cell lies on the place's tilemap, and that the tilemap has this kind of tile.
pub(crate) fn check_cell(place: &Place, cell: [i64; 2], tile: Option<&str>) -> Result<(), String> {
    let Some(Terrain::Tilemap { tiles, .. }) = &place.terrain else {
        return Err("place.terrain is not a tilemap".into());
    };
    let is_in_world = cell.iter().all(|part| (*part as f64).abs() <= WORLD_RADIUS);
    if !is_in_world || !Grid::of(place).contains(cell) {
        return Err(format!("cell {cell:?} is outside the map"));
    }
    if let Some(tile) = tile
        && !tiles.contains_key(tile)
    {
        return Err(format!("`{tile}` is not in place.terrain.tiles"));
    }
    Ok(())
}

impl TileOverrides {
    pub(crate) fn new(rows: BTreeMap<ChunkKey, Overrides>, cell_count: usize) -> Self {
        Self { table: Table::new(rows), cell_count }
    }

    pub(crate) fn of_chunk(&self, key: ChunkKey) -> Option<&Overrides> {
        self.table.get(key)
    }

    pub(crate) fn cell_count(&self) -> usize {
        self.cell_count
    }

    pub(crate) fn set(
        &mut self,
        place: &Place,
        cell: [i64; 2],
        with: CellOverride,
    ) -> Result<(), String> {
        let tile = match &with {
            CellOverride::Tile(tile) => Some(&**tile),
            CellOverride::Empty | CellOverride::Generated => None,
        };
        check_cell(place, cell, tile)?;

        let grid = Grid::of(place);
        let key = grid.chunk_of(cell);
        let index = grid.index_of(cell) as u16;
        let mut cells = self.table.get(key).cloned().unwrap_or_default();
        let in_other_chunks = self.cell_count - cells.len();
        match with {
            CellOverride::Tile(tile) => cells.insert(index, Some(tile)),
            CellOverride::Empty => cells.insert(index, None),
            CellOverride::Generated => cells.remove(&index),
        };
        if in_other_chunks + cells.len() > CELLS_MAX {
            return Err(format!("a room holds at most {CELLS_MAX} tile overrides"));
        }

        self.cell_count = in_other_chunks + cells.len();
        if cells.is_empty() {
            self.table.remove(key);
        } else {
            self.table.insert(key, cells);
        }
        Ok(())
    }

    /// Starts to stage writes, and returns what `roll_back` needs.
    pub(crate) fn stage(&mut self) -> usize {
        self.table.stage();
        self.cell_count
    }

    pub(crate) fn commit(&mut self) {
        self.table.commit();
    }

    pub(crate) fn roll_back(&mut self, cell_count: usize) {
        self.table.roll_back();
        self.cell_count = cell_count;
    }

    pub(crate) fn drain_changed(&mut self) -> impl Iterator<Item = (ChunkKey, Option<&Overrides>)> {
        self.table.drain_changed()
    }

    pub(crate) fn has_unsaved(&self) -> bool {
        self.table.has_unsaved()
    }

    pub(crate) fn drain_unsaved(&mut self) -> impl Iterator<Item = (ChunkKey, Option<&Overrides>)> {
        self.table.drain_unsaved()
    }
}
