//! A game: its files, its version and its place. Plain data, so any thread may hold it.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use rules::Place;
use serde_json::Value;
use sha2::{Digest, Sha256};
use wire::clock::Time;

use crate::ScriptLimits;
use crate::pacer::Pacer;
use crate::terrain::ChunkCache;

/// The module that every game has.
pub(crate) const ENTRY: &str = "game.js";

/// Why a game does not load. It starts with the file and the line, where there is one.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct BadGame(pub(crate) String);

/// Every file of a game, by its path from the game's folder, with `/` between the parts.
pub(crate) type Files = Arc<BTreeMap<String, Bytes>>;

/// A game that has been seen to load.
#[derive(Debug)]
pub struct Game {
    pub(crate) files: Files,
    version: String,
    pub(crate) place: Arc<Place>,
    pub(crate) place_json: Arc<Value>,
    pub(crate) chunks: ChunkCache,
}

impl Game {
    /// Runs the game's modules once, and checks what they export.
    pub fn load(files: BTreeMap<String, Bytes>, limits: ScriptLimits) -> Result<Self, BadGame> {
        if !files.contains_key(ENTRY) {
            return Err(BadGame(format!("{ENTRY} is missing")));
        }
        let mut hash = Sha256::new();
        for part in files.iter().flat_map(|(path, bytes)| [path.as_bytes(), bytes]) {
            hash.update((part.len() as u64).to_le_bytes());
            hash.update(part);
        }
        let version = hash.finalize()[..6].iter().map(|byte| format!("{byte:02x}")).collect();

        let files = Arc::new(files);
        let place = crate::script::read_place(&files, limits)?;
        let place_json = Arc::new(serde_json::to_value(&place).unwrap_or_default());
        Ok(Self {
            files,
            version,
            place: Arc::new(place),
            place_json,
            chunks: ChunkCache::default(),
        })
    }

    /// A hash of every file.
    pub fn version(&self) -> &str {
        &self.version
    }

    /// Seats in a room, where the operator allows at most `max_players`.
    pub fn seats(&self, max_players: usize) -> usize {
        self.place.max_players.map_or(max_players, |seats| seats.min(max_players))
    }

    /// The time until this game's rooms next tick, and between two ticks.
    pub fn beat(&self, now: Time) -> [Duration; 2] {
        let rate = self.place.tick_rate;
        [Pacer::new(rate, now).deadline() - now, Duration::from_secs(1) / rate]
    }

    /// A file under `public/`. The path is only ever a key, so none can lead elsewhere.
    pub fn public_file(&self, path: &str) -> Option<Bytes> {
        self.files.get(&format!("public/{path}")).cloned()
    }
}
