//! Overrides of a tilemap's cells. They are saved, and laid over each chunk as it is generated.

use std::collections::BTreeMap;
use std::sync::Arc;

use rules::Terrain;
use wire::limits::WORLD_RADIUS;
use wire::{Chunk, TileChunk};

use super::World;

const OVERRIDES_MAX: usize = 1_000_000;

/// By a cell's index in its chunk: the tile that stands there instead, or `None` for no tile.
pub(crate) type Overrides = BTreeMap<u16, Option<Arc<str>>>;

impl World {
    fn check_cell(&self, cell: [i64; 2], tile: Option<&str>) -> Result<(), String> {
        let Some(Terrain::Tilemap { tiles, .. }) = &self.place.terrain else {
            return Err("place.terrain is not a tilemap".into());
        };
        if !self.ground.grid().contains(cell)
            || cell.iter().any(|part| (*part as f64).abs() > WORLD_RADIUS)
        {
            return Err(format!("cell {cell:?} is outside the map"));
        }
        match tile.filter(|tile| !tiles.contains_key(*tile)) {
            Some(tile) => Err(format!("`{tile}` is not in place.terrain.tiles")),
            None => Ok(()),
        }
    }

    /// The tile in a cell. `None` if it is empty, off the map, or not generated yet.
    pub(crate) fn tile(&self, cell: [i64; 2]) -> Option<Arc<str>> {
        self.check_cell(cell, None).ok()?;
        let (key, index) = (self.ground.grid().chunk_of(cell), self.ground.grid().index_of(cell));
        if let Some(tile) = self.overrides.get(key).and_then(|cells| cells.get(&(index as u16))) {
            return tile.clone();
        }
        let Chunk::Tilemap(chunk) = &**self.generated.get(&key)? else { return None };
        chunk.get(index).cloned()
    }

    /// Sets a cell's override, or with `None` gives the cell back to the generator.
    pub(crate) fn override_tile(
        &mut self,
        cell: [i64; 2],
        with: Option<Option<Arc<str>>>,
    ) -> Result<(), String> {
        self.check_cell(cell, with.as_ref().and_then(Option::as_deref))?;
        let (key, index) =
            (self.ground.grid().chunk_of(cell), self.ground.grid().index_of(cell) as u16);
        let mut cells = self.overrides.get(key).cloned().unwrap_or_default();
        let others = self.scalars.overridden_cells - cells.len();
        match with {
            Some(tile) => cells.insert(index, tile),
            None => cells.remove(&index),
        };
        if others + cells.len() > OVERRIDES_MAX {
            return Err(format!("a room holds at most {OVERRIDES_MAX} tile overrides"));
        }
        self.scalars.overridden_cells = others + cells.len();
        if cells.is_empty() {
            self.overrides.remove(key);
        } else {
            self.overrides.insert(key, cells);
        }
        Ok(())
    }

    /// A generated chunk with this room's overrides in it, or `None` if there are none.
    pub(crate) fn with_overrides(&self, generated: &Chunk) -> Option<Chunk> {
        let (Chunk::Tilemap(chunk), Some(overrides)) =
            (generated, self.overrides.get(generated.key()))
        else {
            return None;
        };
        let mut chunk: TileChunk = chunk.clone();
        for (index, tile) in overrides {
            chunk.set(usize::from(*index), tile.as_deref());
        }
        Some(Chunk::Tilemap(chunk))
    }
}
