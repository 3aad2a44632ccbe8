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

/// Each kind's modules are run once whenever a game loads.
const KINDS_MAX: usize = 32;

/// The files of a game that has been seen to load, for one kind of room. It is plain data, so any
/// thread may hold it.
#[derive(Debug)]
pub struct Program {
    files: Files,
    version: String,
    /// This is empty for the main kind.
    kind: String,
    place: Arc<Place>,
    /// The names of all of the game's further kinds.
    kinds: Vec<String>,
}

impl Program {
    /// Runs the game's modules once, and checks what they export for the main kind of room.
    pub fn load(files: BTreeMap<String, Bytes>, limits: ScriptLimits) -> Result<Self, BadGame> {
        if !files.contains_key(ENTRY) {
            return Err(BadGame(format!("{ENTRY} is missing")));
        }
        let files = Files::new(files);
        let version = files.version();
        Self::check(files, version, "", limits).map_err(|failure| BadGame(failure.to_string()))
    }

    /// The same, for one of [`Self::kinds`].
    pub fn load_kind(&self, kind: &str, limits: ScriptLimits) -> Result<Self, BadGame> {
        let checked = Self::check(self.files.clone(), self.version.clone(), kind, limits);
        checked.map_err(|failure| {
            let message = format!("in kinds.{kind}: {}", failure.message);
            BadGame(Failure { message, ..failure }.to_string())
        })
    }

    fn check(
        files: Files,
        version: String,
        kind: &str,
        limits: ScriptLimits,
    ) -> Result<Self, Failure> {
        let declared = quickjs::declarations(&files, kind, limits)?;
        check_kinds(&declared.kinds)?;
        let place = Arc::new(read_place(&declared.place)?);
        Ok(Self { files, version, kind: kind.into(), place, kinds: declared.kinds })
    }

    /// The names of the game's further kinds of room.
    pub fn kinds(&self) -> &[String] {
        &self.kinds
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
        Ok(Box::new(QuickJs::start(&self.files, &self.kind, limits)?))
    }

    /// A source of the game's terrain. It starts no engine until it is asked for a chunk.
    pub fn chunk_generator(&self, limits: ScriptLimits) -> Box<dyn ChunkGenerator> {
        Box::new(Generator::new(self.files.clone(), self.kind.clone(), self.place.clone(), limits))
    }
}

fn check_kinds(kinds: &[String]) -> Result<(), Failure> {
    if kinds.len() > KINDS_MAX {
        return Err(Failure::new(format!("a game has at most {KINDS_MAX} kinds")));
    }
    match kinds.iter().find(|kind| !wire::is_kind_name(kind)) {
        Some(kind) => Err(Failure::new(format!(
            "`{kind}` cannot name a kind: a kind's name is 1 to 30 of A-Z, a-z, 0-9, _ and -"
        ))),
        None => Ok(()),
    }
}

fn read_place(json: &str) -> Result<Place, Failure> {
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
