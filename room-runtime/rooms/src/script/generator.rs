//! Runs a game with no room: to read its place, and to generate its terrain.

use std::sync::Arc;

use rules::{Grid, Place, Terrain};
use serde_json::Value;
use wire::json::well_formed;
use wire::{Chunk, ChunkKey, HeightChunk, TileChunk, from_thousandths, to_thousandths};

use super::budget::Allowance;
use super::engine::{Arg, Engine};
use super::failure::{Cause, Failure};
use crate::game::Files;
use crate::{BadGame, Game, JobFailure, ScriptLimits};

/// Loads a game's modules and gives its `place`.
pub(crate) fn read_place(files: &Files, limits: ScriptLimits) -> Result<Place, BadGame> {
    let read = || {
        let json: String =
            Engine::start(files, limits)?.call(None, "place", &[], Allowance::Hook)?;
        let written: Value = serde_json::from_slice(&well_formed(json.as_bytes()))
            .map_err(|error| Failure::new(format!("place: {error}")))?;
        let place: Place = serde_path_to_error::deserialize(&written)
            .map_err(|error| Failure::new(format!("place.{error}")))?;
        if let Some(key) =
            unknown_key("place", &written, &serde_json::to_value(&place).unwrap_or_default())
        {
            return Err(Failure::new(format!("{key} is not a key that roomd knows")));
        }
        place.check().map_err(Failure::new).map(|()| place)
    };
    read().map_err(|failure: Failure| BadGame(failure.to_string()))
}

/// Clients must skip keys that they do not know, so serde is lenient. A game's author is told.
fn unknown_key(path: &str, written: &Value, understood: &Value) -> Option<String> {
    written.as_object()?.iter().filter(|(_, value)| !value.is_null()).find_map(|(key, value)| {
        let path = format!("{path}.{key}");
        understood
            .get(key)
            .map_or(Some(path.clone()), |understood| unknown_key(&path, value, understood))
    })
}

/// A script runtime for `heightAt` and `tileAt`.
pub(crate) struct Generator {
    game: Arc<Game>,
    engine: Engine,
}

impl From<Failure> for JobFailure {
    fn from(failure: Failure) -> Self {
        match failure.cause {
            Cause::Overran => Self::Stuck(failure.to_string()),
            Cause::Threw | Cause::Refused(_) => Self::Error(failure.to_string()),
        }
    }
}

impl Generator {
    pub(crate) fn start(game: Arc<Game>, limits: ScriptLimits) -> Result<Self, Failure> {
        Ok(Self { engine: Engine::start(&game.files, limits)?, game })
    }

    pub(crate) fn is_for(&self, game: &Arc<Game>) -> bool {
        Arc::ptr_eq(&self.game, game)
    }

    pub(crate) fn generate(&self, key: ChunkKey) -> Result<Chunk, Failure> {
        let grid = Grid::of(&self.game.place);
        let [x, z] = grid.first_cell(key);
        let allowance = Allowance::Long;
        let args = |columns: i64, rows: i64| {
            [x, z, columns, rows].map(|number| Arg::Number(number as f64))
        };

        let Some(Terrain::Tilemap { tiles: kinds, .. }) = &self.game.place.terrain else {
            let heights: Vec<f64> = self.engine.call(
                None,
                "heights",
                &args(grid.side + 1, grid.side + 1),
                allowance,
            )?;
            let heights = heights
                .into_iter()
                .map(|height| from_thousandths(to_thousandths(height)))
                .collect();
            return Ok(Chunk::Heightfield(HeightChunk { key, heights }));
        };

        // The generator is never asked about a cell that is off the map.
        let [columns, rows] = grid.size.map_or([grid.side; 2], |[width, height]| {
            [i64::from(width) - x, i64::from(height) - z].map(|left| left.min(grid.side))
        });
        let names: Vec<Option<String>> =
            self.engine.call(None, "tiles", &args(columns, rows), allowance)?;
        let mut chunk = TileChunk::empty(key);
        for (name, at) in names.iter().zip(0..) {
            let cell = [x + at % columns, z + at / columns];
            if let Some(name) = name.as_ref().filter(|name| !kinds.contains_key(*name)) {
                return Err(Failure::new(format!(
                    "tileAt gave `{name}` for {cell:?}, which is not in place.terrain.tiles"
                )));
            }
            chunk.set(grid.index_of(cell), name.as_deref());
        }
        Ok(Chunk::Tilemap(chunk))
    }
}
