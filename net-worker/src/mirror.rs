//! The egress thread's copy of one room's entities, with this tick's changes encoded once.

use std::ops::Range;

use rustc_hash::FxHashMap;
use wire::{EntityId, EntitySnapshot, Protocol, encode_change};

use crate::interest::Point;

/// The bounds only grow, so they are measured afresh after this many ticks.
const BOUNDS_TICKS: u32 = 64;

/// One value for each of [`Protocol::ALL`].
pub(crate) type PerProtocol<T> = [T; Protocol::ALL.len()];

/// An entity as of this tick.
pub(crate) struct Entity {
    pub id: EntityId,
    pub state: EntitySnapshot,
}

/// An entity that changed in this tick.
pub(crate) struct Changed {
    pub slot: usize,
    pub id: EntityId,
    pub position: Point,
    /// Where [`Mirror::entry`] finds the change.
    pub entry_ranges: PerProtocol<Range<usize>>,
}

/// An entity that was removed in this tick.
pub(crate) struct Removed {
    pub slot: usize,
    pub id: EntityId,
}

/// Each entity lies in a numbered slot, so that a replica needs only one flag for each.
#[derive(Default)]
pub(crate) struct Mirror {
    slots: Vec<Option<Entity>>,
    slot_by_id: FxHashMap<EntityId, usize>,
    free_slots: Vec<usize>,
    changed: Vec<Changed>,
    removed: Vec<Removed>,
    /// This tick's encoded changes, one after the other.
    entries: PerProtocol<Vec<u8>>,
    bounds: Bounds,
    bounds_age: u32,
    /// Whether an entity that is written counts as changed even if it looks the same, as its secrets may not.
    reports_every_write: bool,
}

/// A box that holds every entity.
#[derive(Default)]
struct Bounds {
    low: Point,
    high: Point,
}

impl Bounds {
    const EMPTY: Self = Self { low: [i64::MAX; 3], high: [i64::MIN; 3] };

    fn include(&mut self, point: Point) {
        self.low = [0, 1, 2].map(|axis| self.low[axis].min(point[axis]));
        self.high = [0, 1, 2].map(|axis| self.high[axis].max(point[axis]));
    }
}

impl Mirror {
    pub(crate) fn new(reports_every_write: bool) -> Self {
        Self { reports_every_write, ..Self::default() }
    }

    /// Applies one tick. Changes are encoded only in the protocols that are `in_use`.
    pub(crate) fn handle_tick(
        &mut self,
        changed: Vec<(EntityId, EntitySnapshot)>,
        removed: &[EntityId],
        in_use: PerProtocol<bool>,
    ) {
        // A slot is free only once every viewer has heard that it was emptied.
        self.free_slots.extend(self.removed.drain(..).map(|removed| removed.slot));
        self.changed.clear();
        for entries in &mut self.entries {
            entries.clear();
        }

        if self.bounds_age == 0 {
            self.bounds = Bounds::EMPTY;
            for entity in self.slots.iter().flatten() {
                self.bounds.include(entity.state.position);
            }
        }
        self.bounds_age = (self.bounds_age + 1) % BOUNDS_TICKS;

        let mut slot = 0;
        for (id, state) in changed {
            // Changes come in the order of their ids, in which most slots were filled too.
            slot = self.slot_for(id, slot + 1);
            self.update(slot, id, state, in_use);
        }
        for &id in removed {
            if let Some(slot) = self.slot_by_id.remove(&id) {
                self.slots[slot] = None;
                self.removed.push(Removed { slot, id });
            }
        }
    }

    /// Finds an entity's slot, or gives it one. A right guess saves a look into the map.
    fn slot_for(&mut self, id: EntityId, guess: usize) -> usize {
        if matches!(self.slots.get(guess), Some(Some(entity)) if entity.id == id) {
            return guess;
        }
        *self.slot_by_id.entry(id).or_insert_with(|| {
            self.free_slots.pop().unwrap_or_else(|| {
                self.slots.push(None);
                self.slots.len() - 1
            })
        })
    }

    fn update(
        &mut self,
        slot: usize,
        id: EntityId,
        state: EntitySnapshot,
        in_use: PerProtocol<bool>,
    ) {
        self.bounds.include(state.position);
        let old = self.slots[slot].as_ref().map(|old| &old.state);
        let is_same = old == Some(&state);
        if is_same && !self.reports_every_write {
            return;
        }
        let entry_ranges = Protocol::ALL.map(|protocol| {
            let entries = &mut self.entries[protocol as usize];
            let start = entries.len();
            // No viewer knows a new entity, so none could use a change to it.
            if in_use[protocol as usize] && old.is_some() && !is_same {
                encode_change(protocol, entries, id, old, &state);
            }
            start..entries.len()
        });
        self.changed.push(Changed { slot, id, position: state.position, entry_ranges });
        self.slots[slot] = Some(Entity { id, state });
    }

    pub(crate) fn changed(&self) -> &[Changed] {
        &self.changed
    }

    pub(crate) fn removed(&self) -> &[Removed] {
        &self.removed
    }

    /// The encoded change, for a viewer who knew the entity before this tick. It is empty if there is none.
    pub(crate) fn entry(&self, changed: &Changed, protocol: Protocol) -> &[u8] {
        let range = changed.entry_ranges[protocol as usize].clone();
        &self.entries[protocol as usize][range]
    }

    pub(crate) fn entity_count(&self) -> usize {
        self.slot_by_id.len()
    }

    pub(crate) fn slot_count(&self) -> usize {
        self.slots.len()
    }

    pub(crate) fn slot_of(&self, id: EntityId) -> Option<usize> {
        self.slot_by_id.get(&id).copied()
    }

    pub(crate) fn entity_in(&self, slot: usize) -> Option<&Entity> {
        self.slots[slot].as_ref()
    }

    pub(crate) fn position(&self, id: EntityId) -> Option<Point> {
        let entity = self.entity_in(self.slot_of(id)?)?;
        Some(entity.state.position)
    }

    /// No entity is further from `eye`, which is the position of one of them, than this point.
    pub(crate) fn far_corner(&self, eye: Point) -> Point {
        let Bounds { low, high } = self.bounds;
        [0, 1, 2].map(|axis| {
            if eye[axis] - low[axis] > high[axis] - eye[axis] { low[axis] } else { high[axis] }
        })
    }
}
