//! Runs a game with no room: to read its place, and to generate its terrain.

use std::collections::BTreeMap;
use std::sync::Arc;

use rules::{Grid, Place, Terrain, TileKind};
use wire::{Chunk, ChunkKey, HeightChunk, TileChunk, from_thousandths, to_thousandths};
use world::{ChunkGenerator, JobFailure};

use super::engine::{Arg, Engine, Entry};
use crate::failure::Failure;
use crate::files::Files;
use crate::logic::ScriptLimits;

/// What a game declares for one kind of room.
pub(crate) struct Declarations {
    /// JSON.
    pub place: String,
    /// The names of all of the game's further kinds.
    pub kinds: Vec<String>,
}

/// Loads a game's modules, and reads what they declare.
pub(crate) fn declarations(
    files: &Files,
    kind: &str,
    limits: ScriptLimits,
) -> Result<Declarations, Failure> {
    let engine = Engine::start(files, kind, limits)?;
    Ok(Declarations {
        place: engine.call(Entry::Place, &[])?,
        kinds: engine.call(Entry::Kinds, &[])?,
    })
}

/// Makes chunks from a game's `heightAt` or `tileAt`.
pub(crate) struct Generator {
    files: Files,
    kind: String,
    place: Arc<Place>,
    limits: ScriptLimits,
    engine: Option<Engine>,
}

impl Generator {
    pub(crate) fn new(files: Files, kind: String, place: Arc<Place>, limits: ScriptLimits) -> Self {
        Self { files, kind, place, limits, engine: None }
    }
}

impl ChunkGenerator for Generator {
    fn generate(&mut self, key: ChunkKey) -> Result<Chunk, JobFailure> {
        // After a failure the engine is dropped, with whatever the failure left in it.
        let engine = match self.engine.take() {
            Some(engine) => engine,
            None => Engine::start(&self.files, &self.kind, self.limits)?,
        };
        let grid = Grid::of(&self.place);
        let chunk = match &self.place.terrain {
            Some(Terrain::Tilemap { tiles, .. }) => generate_tiles(&engine, grid, key, tiles)?,
            Some(Terrain::Heightfield {}) | None => generate_heights(&engine, grid, key)?,
        };
        self.engine = Some(engine);
        Ok(chunk)
    }
}

fn generate_heights(engine: &Engine, grid: Grid, key: ChunkKey) -> Result<Chunk, Failure> {
    let [x, z] = grid.first_cell(key);
    let samples = grid.side + 1;
    let heights: Vec<f64> = engine.call(Entry::Heights, &numbers([x, z, samples, samples]))?;
    // Clients get whole millimetres, and must stand on the same ground as the room.
    let rounded = heights.into_iter().map(|height| from_thousandths(to_thousandths(height)));
    Ok(Chunk::Heightfield(HeightChunk { key, heights: rounded.collect() }))
}

fn generate_tiles(
    engine: &Engine,
    grid: Grid,
    key: ChunkKey,
    kinds: &BTreeMap<String, TileKind>,
) -> Result<Chunk, Failure> {
    let [x, z] = grid.first_cell(key);
    let mut columns = grid.side;
    let mut rows = grid.side;
    // The game is never asked about a cell that is off the map.
    if let Some([width, height]) = grid.size {
        columns = columns.min(i64::from(width) - x);
        rows = rows.min(i64::from(height) - z);
    }
    let names: Vec<Option<String>> = engine.call(Entry::Tiles, &numbers([x, z, columns, rows]))?;

    let mut chunk = TileChunk::empty(key);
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

fn numbers(values: [i64; 4]) -> [Arg<'static>; 4] {
    values.map(|value| Arg::Number(value as f64))
}
