//! The saved format: which records make up a room, and the way between them and live values.
//!
//! `v1` holds the frozen types, and only this module knows both sides.

mod read;
pub mod state_record;
#[cfg(test)]
mod tests;
mod v1;
pub(crate) mod write;

use link::save::{self, Records};
use serde_json::{Value, json};
use wire::EntityId;
use world::Entity;

use crate::saved::SavedRoom;

/// A room's records cannot be read by this build. They are left as they are.
#[derive(Debug, thiserror::Error)]
#[error("a saved record cannot be read: {0}")]
pub struct Unreadable(String);

/// A room as it was saved. Restoring is the slow part of loading, and any thread may do it.
#[derive(Debug)]
pub struct RoomData(SavedRoom);

impl RoomData {
    /// Decodes a room's records and indexes its board. Every released format has its arm here.
    pub fn restore(format: u32, records: Records) -> Result<Self, Unreadable> {
        match format {
            // A new room starts in the oldest format, which every release in a fleet can read.
            save::NEVER_SAVED | 1 => read::room(1, records).map(Self),
            2 => read::room(2, records).map(Self),
            // The room may go back to the format that its records need.
            3 | 4 => read::room(1, records).map(Self),
            _ => Err(Unreadable(format!("this roomd does not know save format {format}"))),
        }
    }

    /// Whether `state_record::read` gives tags for what JSON lacks.
    pub fn has_tags(&self) -> bool {
        self.0.state.form == script::Form::Tagged
    }

    /// Each object and character, the oldest first: its `id`, its pose and its components.
    pub fn objects(&self) -> Vec<Value> {
        let describe = |(id, entity): (&EntityId, &Entity)| {
            let mut object = json!({"id": id, "position": entity.read("position")});
            if entity.state.rotation.is_some() {
                object["rotation"] = entity.read("rotation");
            }
            if entity.is_character() {
                object["yaw"] = entity.read("yaw");
            }
            for (name, component) in entity.state.components.iter() {
                object[name] = component.to_json();
            }
            object
        };
        self.0.world.entities.iter().map(describe).collect()
    }

    pub(crate) fn into_saved(self) -> SavedRoom {
        self.0
    }
}
