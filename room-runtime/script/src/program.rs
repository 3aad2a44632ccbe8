//! A game's code before it runs. This is the one place that chooses an engine.

use std::collections::BTreeMap;
use std::sync::Arc;

use bytes::Bytes;
use rules::Place;
use serde_json::Value;
use wire::json::well_formed;
use world::ChunkGenerator;

use crate::failure::Failure;
use crate::files::{ENTRY, Files};
use crate::logic::{GameLogic, ScriptLimits};
use crate::quickjs::{self, Generator, QuickJs};

/// Why a game does not load. It starts with the file and the line, where there is one.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct BadGame(String);

/// The files of a game that has been seen to load. It is plain data, so any thread may hold it.
#[derive(Debug)]
pub struct Program {
    files: Files,
    version: String,
    place: Arc<Place>,
}

impl Program {
    /// Runs the game's modules once, and checks what they export.
    pub fn load(files: BTreeMap<String, Bytes>, limits: ScriptLimits) -> Result<Self, BadGame> {
        if !files.contains_key(ENTRY) {
            return Err(BadGame(format!("{ENTRY} is missing")));
        }
        let files = Files::new(files);
        let place = read_place(&files, limits).map_err(|failure| BadGame(failure.to_string()))?;
        Ok(Self { version: files.version(), files, place: Arc::new(place) })
    }

    /// A hash of every file.
    pub fn version(&self) -> &str {
        &self.version
    }

    /// The `place` that the game exports.
    pub fn place(&self) -> &Arc<Place> {
        &self.place
    }

    /// A file, by its path from the game's folder.
    pub fn file(&self, path: &str) -> Option<&Bytes> {
        self.files.get(path)
    }

    /// Runs the game's modules, for one room that need not be known yet.
    pub fn start_logic(&self, limits: ScriptLimits) -> Result<Box<dyn GameLogic>, Failure> {
        Ok(Box::new(QuickJs::start(&self.files, limits)?))
    }

    /// A source of the game's terrain. It starts no engine until it is asked for a chunk.
    pub fn chunk_generator(&self, limits: ScriptLimits) -> Box<dyn ChunkGenerator> {
        Box::new(Generator::new(self.files.clone(), self.place.clone(), limits))
    }
}

fn read_place(files: &Files, limits: ScriptLimits) -> Result<Place, Failure> {
    let json = quickjs::place_json(files, limits)?;
    let written: Value = serde_json::from_slice(&well_formed(json.as_bytes()))
        .map_err(|error| Failure::new(format!("place: {error}")))?;
    let place: Place = serde_path_to_error::deserialize(&written)
        .map_err(|error| Failure::new(format!("place.{error}")))?;
    let understood = serde_json::to_value(&place).unwrap_or_default();
    if let Some(key) = find_unknown_key("place", &written, &understood) {
        return Err(Failure::new(format!("{key} is not a key that roomd knows")));
    }
    place.check().map_err(Failure::new)?;
    Ok(place)
}

/// Clients must skip keys that they do not know, so serde is lenient. A game's author is told.
fn find_unknown_key(path: &str, written: &Value, understood: &Value) -> Option<String> {
    for (key, value) in written.as_object()? {
        if value.is_null() {
            continue;
        }
        let path = format!("{path}.{key}");
        let Some(understood) = understood.get(key) else { return Some(path) };
        if let Some(unknown) = find_unknown_key(&path, value, understood) {
            return Some(unknown);
        }
    }
    None
}
