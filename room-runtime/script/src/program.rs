//! A game's code before it runs.

use std::collections::BTreeMap;
use std::rc::Rc;
use std::sync::Arc;

use bytes::Bytes;
use rules::{MOTION, Place};
use serde_json::Value;
use wire::Visible;
use wire::json::well_formed;

use crate::engine::Entry;
use crate::failure::Failure;
use crate::files::{ENTRY, Files};
use crate::limits::{ScriptLimits, Unwatched};
use crate::logic::{Declarations, GameLogic};
use crate::runtime::Runtime;
use crate::state::Form;

/// Why a game does not load. It starts with the file and the line, where there is one.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct BadGame(String);

/// Each kind's modules are run once whenever a game loads.
const KINDS_MAX: usize = 32;

/// The files of a game that has been seen to load, for one kind of room. It is plain data, so any
/// thread may hold it.
#[derive(Debug, Clone)]
pub struct Program {
    files: Files,
    version: String,
    /// This is empty for the main kind.
    kind: String,
    place: Arc<Place>,
    declared: Arc<Declarations>,
}

impl Program {
    /// Runs the game's modules once for each kind of room, and checks what they export. The main kind
    /// comes first, and the others in the order of [`Self::kinds`].
    pub fn load(
        files: BTreeMap<String, Bytes>,
        limits: ScriptLimits,
    ) -> Result<Vec<Self>, BadGame> {
        if !files.contains_key(ENTRY) {
            return Err(BadGame(format!("{ENTRY} is missing")));
        }
        let files = Files::new(files);
        let version = files.version();
        let runtime = Runtime::new(limits, Rc::new(Unwatched));
        let check = |kind: &str| Self::check(files.clone(), version.clone(), kind, &runtime);

        let main = check("").map_err(|failure| BadGame(failure.to_string()))?;
        let mut programs = vec![main.clone()];
        for kind in main.kinds() {
            programs.push(check(kind).map_err(|failure| {
                let message = format!("in kinds.{kind}: {}", failure.message);
                BadGame(Failure { message, ..failure }.to_string())
            })?);
        }
        Ok(programs)
    }

    fn check(
        files: Files,
        version: String,
        kind: &str,
        runtime: &Runtime,
    ) -> Result<Self, Failure> {
        let mut logic = GameLogic::start(runtime, &files, kind, Form::Tagged)?;
        let declared: Declarations = logic.ask(Entry::Declarations, &[])?;
        check_kinds(&declared.kinds)?;
        let place = Arc::new(read_place(&declared.place)?);
        if declared.has_move
            && place.private_components().any(|rule| rule == (MOTION, Visible::Nobody))
        {
            return Err(Failure::new(
                "place.components.motion cannot be for nobody: a page predicts `move` from it",
            ));
        }
        Ok(Self { files, version, kind: kind.into(), place, declared: Arc::new(declared) })
    }

    /// This is empty for the main kind.
    pub fn kind(&self) -> &str {
        &self.kind
    }

    /// The names of the game's further kinds of room.
    pub fn kinds(&self) -> &[String] {
        &self.declared.kinds
    }

    /// The `apiVersion` that the game exports.
    pub fn api_version(&self) -> u32 {
        self.declared.api_version
    }

    /// Whether the game moves characters with a `move` of its own.
    pub fn has_move(&self) -> bool {
        self.declared.has_move
    }

    pub(crate) fn has_height_at(&self) -> bool {
        self.declared.has_height_at
    }

    pub(crate) fn has_tile_at(&self) -> bool {
        self.declared.has_tile_at
    }

    /// A hash of every file.
    pub fn version(&self) -> &str {
        &self.version
    }

    /// The `place` that the game exports.
    pub fn place(&self) -> &Arc<Place> {
        &self.place
    }

    /// The files that its entry was bundled from, if that has a source map.
    pub fn bundled_sources(&self) -> Vec<String> {
        self.files.source_map(ENTRY).map(|map| map.sources()).unwrap_or_default()
    }

    /// A file, by its path from the game's folder.
    pub fn file(&self, path: &str) -> Option<&Bytes> {
        self.files.get(path)
    }

    /// Runs the game's modules, for one room that need not be known yet.
    pub fn start_logic(&self, runtime: &Runtime) -> Result<GameLogic, Failure> {
        let tagged_form = if self.api_version() == 1 { Form::TaggedAsJson } else { Form::Tagged };
        GameLogic::start(runtime, &self.files, &self.kind, tagged_form)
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
