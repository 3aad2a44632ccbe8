//! What a game's hooks leave for the room to act on: effects, and lines for the log.

use link::interest::Team;
use link::mail::Message;
use rustc_hash::FxHashSet;
use serde_json::Value;
use telemetry::Level;
use wire::{EntityId, PlayerId};

use crate::agenda::Sound;

/// The room takes effects and notes after each system, so these bound what its hooks can queue.
const EFFECTS_MAX: usize = 1024;
const NOTES_MAX: usize = 64;
/// A game that makes up the names of fields must not grow the set of warnings for ever.
const WARNINGS_MAX: usize = 128;

/// Something that a game has asked the room to do once its hook has succeeded.
#[derive(Debug)]
pub enum Effect {
    /// A cosmetic event does not wait for a save.
    Event {
        to: Recipients,
        name: String,
        data: Value,
        cosmetic: bool,
    },
    /// The room may withhold it from those who are not sent its object.
    Sound(u64, Sound),
    SoundStop(u64),
    /// Makes a team forget what it has explored.
    ResetFog(Team),
    Kick {
        player: PlayerId,
        reason: String,
    },
    /// A webhook or a call, for the next save.
    Mail(Message),
    /// Ends the room for good, with this result.
    Close(Value),
}

/// Who gets an event.
#[derive(Debug)]
pub enum Recipients {
    Everyone,
    Player(PlayerId),
    /// Those who are sent this entity, whatever their distance.
    Witnesses(EntityId),
}

/// A line for the room's log. It is kept even if its hook fails.
#[derive(Debug)]
pub enum Note {
    Console(Level, String),
    Warning { field: String, text: String },
}

#[derive(Default)]
pub(crate) struct Effects(Vec<Effect>);

impl Effects {
    pub(crate) fn push(&mut self, effect: Effect) -> Result<(), String> {
        if self.0.len() >= EFFECTS_MAX {
            return Err(format!("one hook may send at most {EFFECTS_MAX} events and messages"));
        }
        self.0.push(effect);
        Ok(())
    }

    pub(crate) fn len(&self) -> usize {
        self.0.len()
    }

    pub(crate) fn truncate(&mut self, len: usize) {
        self.0.truncate(len);
    }

    pub(crate) fn take(&mut self) -> Vec<Effect> {
        std::mem::take(&mut self.0)
    }
}

#[derive(Default)]
pub(crate) struct Notes {
    notes: Vec<Note>,
    warned_fields: FxHashSet<String>,
}

impl Notes {
    /// A note beyond the limit is dropped.
    pub(crate) fn push(&mut self, note: Note) {
        if self.notes.len() < NOTES_MAX {
            self.notes.push(note);
        }
    }

    pub(crate) fn warn_once(&mut self, field: String, text: String) {
        if self.warned_fields.len() >= WARNINGS_MAX || self.warned_fields.contains(&field) {
            return;
        }
        self.warned_fields.insert(field.clone());
        self.push(Note::Warning { field, text });
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.notes.is_empty()
    }

    pub(crate) fn take(&mut self) -> Vec<Note> {
        std::mem::take(&mut self.notes)
    }
}
