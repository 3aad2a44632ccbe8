//! The egress thread's copy of one room's entities, with this tick's changes encoded once.

use std::ops::Range;

use rustc_hash::FxHashMap;
use wire::{Encoding, EntityId, EntityState, StateWriter};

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

/// The bounds only grow, so they are measured afresh after this many ticks.
const BOUNDS_TICKS: u32 = 64;

#[derive(Default)]
pub(crate) struct Mirror {
    pub(crate) slots: Vec<Option<Slot>>,
    pub(crate) changed: Vec<Changed>,
    /// The slots that this tick freed, and whose they were.
    pub(crate) removed: Vec<(usize, EntityId)>,
    by_id: FxHashMap<EntityId, usize>,
    free: Vec<usize>,
    entries: [Vec<u8>; 2],
    /// Two corners of a box that holds every entity.
    bounds: [[i64; 3]; 2],
    bounds_age: u32,
}

fn widen([low, high]: [[i64; 3]; 2], point: [i64; 3]) -> [[i64; 3]; 2] {
    [
        [0, 1, 2].map(|axis| low[axis].min(point[axis])),
        [0, 1, 2].map(|axis| high[axis].max(point[axis])),
    ]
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

        if self.bounds_age == 0 {
            let positions = self.slots.iter().flatten().map(|slot| slot.state.position);
            self.bounds = positions.fold([[i64::MAX; 3], [i64::MIN; 3]], widen);
        }
        self.bounds_age = (self.bounds_age + 1) % BOUNDS_TICKS;

        for (id, state) in changed {
            self.bounds = widen(self.bounds, state.position);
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

    /// The entries for a viewer who knew every entity before this tick.
    pub(crate) fn all_entries(&self, encoding: Encoding) -> &[u8] {
        &self.entries[encoding as usize]
    }

    pub(crate) fn len(&self) -> usize {
        self.by_id.len()
    }

    /// No entity is further from `eye`, which is one of them, than this point.
    pub(crate) fn far_corner(&self, eye: [i64; 3]) -> [i64; 3] {
        let [low, high] = self.bounds;
        [0, 1, 2].map(|axis| {
            if eye[axis] - low[axis] > high[axis] - eye[axis] { low[axis] } else { high[axis] }
        })
    }

    pub(crate) fn position(&self, id: EntityId) -> Option<[i64; 3]> {
        self.slots[*self.by_id.get(&id)?].as_ref().map(|slot| slot.state.position)
    }
}
