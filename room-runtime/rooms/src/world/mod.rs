//! The part of a room that scripts can read and write. Their writes can be staged and dropped.

mod agenda;
mod objects;
mod table;
mod tiles;

use std::sync::Arc;

use rules::{Board, Ground, Place};
use rustc_hash::{FxHashMap, FxHashSet};
use serde_json::Value;
use telemetry::Level;
use wire::{Chunk, ChunkKey, EntityId, EntityState, PlayerId};

pub(crate) use agenda::{Agenda, Sound, Timer};
pub(crate) use table::Table;
pub(crate) use tiles::Overrides;

use crate::physics::BodyState;

/// What one tick's hooks may send, and write to the console.
const EFFECTS_MAX: usize = 1024;
const NOTES_MAX: usize = 64;
/// Fields about which a room warns.
const WARNINGS_MAX: usize = 128;

/// A character or an object.
#[derive(Debug, Clone, Default)]
pub(crate) struct Entity {
    pub(crate) state: EntityState,
    /// Means something only while there is a `physics` component.
    pub(crate) body: BodyState,
    /// The size of its components as JSON.
    pub(crate) bytes: usize,
}

/// The world's small values, saved with every cut.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub(crate) struct Scalars {
    pub(crate) tick: u64,
    /// The room's own clock, which stands still while the room is not running.
    pub(crate) time_ms: f64,
    pub(crate) last_entity: u64,
    pub(crate) last_sound: u64,
    pub(crate) random: u64,
    pub(crate) locked: bool,
    pub(crate) component_bytes: usize,
    pub(crate) overridden_cells: usize,
}

/// Something that a script has asked the room to do once its hook has ended well.
#[derive(Debug)]
pub(crate) enum Effect {
    Event { to: Option<PlayerId>, name: String, data: Value, cosmetic: bool },
    Kick { player: PlayerId, reason: String },
    Close(Value),
}

/// A line for the room's log. It stands even if its hook fails.
#[derive(Debug)]
pub(crate) enum Note {
    Console(Level, String),
    Warning { field: String, text: String },
}

pub(crate) struct World {
    pub(crate) place: Arc<Place>,
    pub(crate) scalars: Scalars,
    pub(crate) entities: Table<EntityId, Entity>,
    pub(crate) overrides: Table<ChunkKey, Overrides>,
    pub(crate) agenda: Arc<Agenda>,
    pub(crate) board: Board,
    pub(crate) ground: Ground,
    /// The ground's chunks as they were generated, before overrides.
    pub(crate) generated: FxHashMap<ChunkKey, Arc<Chunk>>,
    /// Entities whose bodies the physics must look at again.
    pub(crate) disturbed: FxHashSet<EntityId>,
    pub(crate) effects: Vec<Effect>,
    pub(crate) notes: Vec<Note>,
    /// Whether any hook wants to know when a sound ends.
    pub(crate) hears_sounds: bool,
    warned: FxHashSet<String>,
}

/// The way back to where staging began.
pub(crate) struct Checkpoint {
    scalars: Scalars,
    agenda: Arc<Agenda>,
    effects: usize,
}

impl World {
    pub(crate) fn new(place: Arc<Place>) -> Self {
        Self {
            scalars: Scalars::default(),
            entities: Table::new([].into()),
            overrides: Table::new([].into()),
            agenda: Arc::default(),
            board: Board::new(place.clone()),
            ground: Ground::new(place.clone()),
            generated: FxHashMap::default(),
            disturbed: FxHashSet::default(),
            effects: Vec::new(),
            notes: Vec::new(),
            hears_sounds: false,
            warned: FxHashSet::default(),
            place,
        }
    }

    pub(crate) fn stage(&mut self) -> Checkpoint {
        self.entities.stage();
        self.overrides.stage();
        Checkpoint {
            scalars: self.scalars,
            agenda: self.agenda.clone(),
            effects: self.effects.len(),
        }
    }

    pub(crate) fn keep_staged(&mut self) {
        self.entities.keep_staged();
        self.overrides.keep_staged();
    }

    pub(crate) fn drop_staged(&mut self, checkpoint: Checkpoint) {
        self.entities.drop_staged();
        self.overrides.drop_staged();
        self.effects.truncate(checkpoint.effects);
        (self.scalars, self.agenda) = (checkpoint.scalars, checkpoint.agenda);
    }

    /// From 0 up to 1. SplitMix64, written out because its state is part of the saved format.
    pub(crate) fn random(&mut self) -> f64 {
        self.scalars.random = self.scalars.random.wrapping_add(0x9e37_79b9_7f4a_7c15);
        let mut bits = self.scalars.random;
        bits = (bits ^ (bits >> 30)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        bits = (bits ^ (bits >> 27)).wrapping_mul(0x94d0_49bb_1331_11eb);
        ((bits ^ (bits >> 31)) >> 11) as f64 / (1_u64 << 53) as f64
    }

    pub(crate) fn add_effect(&mut self, effect: Effect) -> Result<(), String> {
        if self.effects.len() >= EFFECTS_MAX {
            return Err(format!("one hook may send at most {EFFECTS_MAX} events"));
        }
        self.effects.push(effect);
        Ok(())
    }

    pub(crate) fn add_note(&mut self, note: Note) {
        if self.notes.len() < NOTES_MAX {
            self.notes.push(note);
        }
    }

    pub(crate) fn warn_once(&mut self, field: String, text: String) {
        if self.warned.len() < WARNINGS_MAX && self.warned.insert(field.clone()) {
            self.add_note(Note::Warning { field, text });
        }
    }
}
