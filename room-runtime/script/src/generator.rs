//! Runs a game with no room, to generate its terrain.

use std::collections::BTreeMap;
use std::rc::Rc;

use rules::{Grid, Terrain, TileKind};
use wire::{Chunk, ChunkKey, HeightChunk, TileChunk, from_thousandths};
use world::{ChunkGenerator, JobFailure};

use crate::engine::{Arg, Entry};
use crate::failure::Failure;
use crate::logic::GameLogic;
use crate::program::Program;
use crate::runtime::Runtime;

/// Makes chunks from a game's `heightAt` or `tileAt`. It starts no engine until a chunk needs one.
pub struct Generator {
    program: Program,
    runtime: Rc<Runtime>,
    logic: Option<GameLogic>,
}

impl Generator {
    pub fn new(program: Program, runtime: Rc<Runtime>) -> Self {
        Self { program, runtime, logic: None }
    }

    fn sample<T: serde::de::DeserializeOwned>(
        &mut self,
        entry: Entry,
        area: [i64; 4],
    ) -> Result<Vec<T>, Failure> {
        // After a failure the game is dropped, with whatever the failure left in it.
        let mut logic = match self.logic.take().filter(|logic| !logic.is_lost()) {
            Some(logic) => logic,
            None => self.program.start_logic(&self.runtime)?,
        };
        let samples = logic.ask(entry, &area.map(|value| Arg::Number(value as f64)))?;
        self.logic = Some(logic);
        Ok(samples)
    }

    fn generate_heights(&mut self, grid: Grid, key: ChunkKey) -> Result<Chunk, Failure> {
        let [x, z] = grid.first_cell(key);
        let side = grid.side + 1;
        let millimetres = if self.program.has_height_at() {
            self.sample(Entry::Heights, [x, z, side, side])?
        } else {
            vec![0; (side * side) as usize]
        };
        let heights = millimetres.into_iter().map(from_thousandths).collect();
        Ok(Chunk::Heightfield(HeightChunk { key, heights }))
    }

    fn generate_tiles(
        &mut self,
        grid: Grid,
        key: ChunkKey,
        kinds: &BTreeMap<String, TileKind>,
    ) -> Result<Chunk, Failure> {
        let mut chunk = TileChunk::empty(key);
        let [x, z] = grid.first_cell(key);
        let mut columns = grid.side;
        let mut rows = grid.side;
        // The game is never asked about a cell that is off the map.
        if let Some([width, height]) = grid.size {
            columns = columns.min(i64::from(width) - x);
            rows = rows.min(i64::from(height) - z);
        }
        let names: Vec<Option<String>> = if self.program.has_tile_at() {
            self.sample(Entry::Tiles, [x, z, columns, rows])?
        } else {
            Vec::new()
        };

        for (index, name) in (0..).zip(&names) {
            let cell = [x + index % columns, z + index / columns];
            if let Some(name) = name
                && !kinds.contains_key(name)
            {
                return Err(Failure::new(format!(
                    "tileAt gave `{name}` for {cell:?}, which is not in place.terrain.tiles"
                )));
            }
            chunk.set(grid.index_of(cell), name.as_deref());
        }
        Ok(Chunk::Tilemap(chunk))
    }
}

impl ChunkGenerator for Generator {
    fn generate(&mut self, key: ChunkKey) -> Result<Chunk, JobFailure> {
        let place = self.program.place().clone();
        let grid = Grid::of(&place);
        Ok(match &place.terrain {
            Some(Terrain::Tilemap { tiles, .. }) => self.generate_tiles(grid, key, tiles)?,
            Some(Terrain::Heightfield {}) | None => self.generate_heights(grid, key)?,
        })
    }
}
