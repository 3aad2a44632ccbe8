//! The egress thread's copy of one room's entities, with this tick's changes encoded once.

use std::ops::Range;

use protocol::EntityId;
use protocol::wire::{Encoding, EntityState, StateWriter};
use rustc_hash::FxHashMap;

/// One entity. Its index is how viewers remember whether they know it.
pub(crate) struct Slot {
    pub(crate) id: EntityId,
    pub(crate) state: EntityState,
}

/// An entity that changed in this tick.
pub(crate) struct Changed {
    pub(crate) slot: usize,
    pub(crate) position: [i64; 3],
    entries: [Range<usize>; 2],
}

#[derive(Default)]
pub(crate) struct Mirror {
    pub(crate) slots: Vec<Option<Slot>>,
    pub(crate) changed: Vec<Changed>,
    /// The slots that this tick freed, and whose they were.
    pub(crate) removed: Vec<(usize, EntityId)>,
    by_id: FxHashMap<EntityId, usize>,
    free: Vec<usize>,
    entries: [Vec<u8>; 2],
}

impl Mirror {
    /// Applies one tick. Changes are encoded only in the encodings that are `in_use`.
    pub(crate) fn apply(
        &mut self,
        changed: Vec<(EntityId, EntityState)>,
        removed: &[EntityId],
        in_use: [bool; 2],
    ) {
        // A slot is free only once every viewer has heard that it was emptied.
        self.free.extend(self.removed.drain(..).map(|(slot, _)| slot));
        self.changed.clear();
        self.entries.iter_mut().for_each(Vec::clear);

        for (id, state) in changed {
            let slot = *self.by_id.entry(id).or_insert_with(|| {
                self.free.pop().unwrap_or_else(|| {
                    self.slots.push(None);
                    self.slots.len() - 1
                })
            });
            let old = self.slots[slot].as_ref().map(|old| &old.state);
            if old == Some(&state) {
                continue;
            }
            let entries = Encoding::ALL.map(|encoding| {
                let out = &mut self.entries[encoding as usize];
                let start = out.len();
                if in_use[encoding as usize] && old.is_some() {
                    StateWriter(encoding).write_entry(out, id, old, &state);
                }
                start..out.len()
            });
            self.changed.push(Changed { slot, position: state.position, entries });
            self.slots[slot] = Some(Slot { id, state });
        }
        for id in removed {
            if let Some(slot) = self.by_id.remove(id) {
                self.slots[slot] = None;
                self.removed.push((slot, *id));
            }
        }
    }

    /// The entry for a viewer who knew the entity before this tick.
    pub(crate) fn entry(&self, changed: &Changed, encoding: Encoding) -> &[u8] {
        &self.entries[encoding as usize][changed.entries[encoding as usize].clone()]
    }

    pub(crate) fn position(&self, id: EntityId) -> Option<[i64; 3]> {
        self.slots[*self.by_id.get(&id)?].as_ref().map(|slot| slot.state.position)
    }
}
