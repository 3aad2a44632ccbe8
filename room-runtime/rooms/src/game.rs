//! A game as an instance holds it. It is plain data, so any thread may hold it.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use link::worker::Replication;
use rules::Place;
use script::{BadGame, Program, ScriptLimits};
use serde_json::Value;
use wire::clock::Time;
use wire::{Protocol, RoomId};
use world::ChunkCache;

use crate::pacer::Pacer;

/// A game that has been seen to load, and what all of its rooms of one kind share.
#[derive(Debug)]
pub struct Game {
    program: Program,
    place_json: Arc<Value>,
    /// A released client predicts with the built-in mover, whatever it is told. With no speed, that follows the room.
    old_place_json: Arc<Value>,
    chunks: ChunkCache,
    /// The further kinds, by name. Only the main kind has these.
    kinds: BTreeMap<String, Arc<Game>>,
}

impl Game {
    /// Runs the game's modules once for each kind of room, and checks what they export.
    pub fn load(files: BTreeMap<String, Bytes>, limits: ScriptLimits) -> Result<Self, BadGame> {
        let mut programs = Program::load(files, limits)?;
        let main = programs.remove(0);
        let by_name = |program: Program| (program.kind().to_owned(), Arc::new(Self::of(program)));
        Ok(Self { kinds: programs.into_iter().map(by_name).collect(), ..Self::of(main) })
    }

    fn of(program: Program) -> Self {
        let mut place = serde_json::to_value(program.place()).unwrap_or_default();
        let mut for_old_clients = place.clone();
        if program.has_move() {
            place[wire::OWN_MOVE] = true.into();
            for_old_clients = place.clone();
            for_old_clients["walkSpeed"] = 0.into();
            for_old_clients["jumpSpeed"] = 0.into();
        }
        let (place_json, old_place_json) = (Arc::new(place), Arc::new(for_old_clients));
        Self {
            program,
            place_json,
            old_place_json,
            chunks: ChunkCache::default(),
            kinds: BTreeMap::new(),
        }
    }

    /// The further kinds of room, by name.
    pub fn kinds(&self) -> &BTreeMap<String, Arc<Self>> {
        &self.kinds
    }

    /// The part of the game that a room runs, unless the game lacks the room's kind.
    pub fn for_room<'a>(self: &'a Arc<Self>, room: &RoomId) -> Option<&'a Arc<Self>> {
        if room.kind().is_empty() { Some(self) } else { self.kinds.get(room.kind()) }
    }

    /// A hash of every file.
    pub fn version(&self) -> &str {
        self.program.version()
    }

    /// The files that `game.js` was bundled from, by their paths from its folder.
    pub fn bundled_sources(&self) -> Vec<String> {
        self.program.bundled_sources()
    }

    /// Seats in a room, where the operator allows at most `max_players`.
    pub fn seats(&self, max_players: usize) -> usize {
        if !self.place().admits_players() {
            return 0;
        }
        self.place().max_players.map_or(max_players, |seats| seats.min(max_players))
    }

    /// The time until this game's rooms next tick.
    pub fn until_next_tick(&self, now: Time) -> Duration {
        Pacer::new(self.place().tick_rate, now).deadline() - now
    }

    /// The time between two ticks.
    pub fn tick_period(&self) -> Duration {
        Duration::from_secs(1) / self.place().tick_rate
    }

    /// A file under `public/`. The path is only ever a key, so none can lead elsewhere.
    pub fn public_file(&self, path: &str) -> Option<Bytes> {
        self.program.file(&format!("public/{path}")).cloned()
    }

    /// Whether only its sender hears of one of the game's actions.
    pub(crate) fn hides_actions(&self) -> bool {
        self.api_version() >= 2
    }

    pub(crate) fn api_version(&self) -> u32 {
        self.program.api_version()
    }

    pub(crate) fn program(&self) -> &Program {
        &self.program
    }

    pub(crate) fn place(&self) -> &Arc<Place> {
        self.program.place()
    }

    /// The place, as a welcome carries it.
    pub(crate) fn place_json(&self, protocol: Protocol) -> &Arc<Value> {
        if protocol == Protocol::V2 { &self.place_json } else { &self.old_place_json }
    }

    pub(crate) fn replication(&self) -> Replication {
        let place = self.place();
        let private = place.private_components().map(|(name, visible)| (name.into(), visible));
        Replication {
            tick_rate: place.tick_rate,
            view_distance: place.view_distance,
            private_components: private.collect(),
        }
    }

    pub(crate) fn chunks(&self) -> &ChunkCache {
        &self.chunks
    }
}
