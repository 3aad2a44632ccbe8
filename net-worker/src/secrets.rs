//! Keeps a room's private components apart from the rest, so that what all viewers share never holds one.

use rustc_hash::FxHashMap;
use wire::{EntityId, EntitySnapshot, Visible};

/// Each tick goes through `handle_tick` before the mirror gets it. Without private components it holds nothing.
pub(crate) struct Secrets {
    rules: FxHashMap<String, Visible>,
    /// Every entity, with all of its components.
    whole: FxHashMap<EntityId, EntitySnapshot>,
    /// Those that this tick has written, as they were before it.
    before: FxHashMap<EntityId, EntitySnapshot>,
}

impl Secrets {
    pub(crate) fn new(rules: Vec<(String, Visible)>) -> Self {
        let rules = rules.into_iter().collect();
        Self { rules, whole: FxHashMap::default(), before: FxHashMap::default() }
    }

    pub(crate) fn are_kept(&self) -> bool {
        !self.rules.is_empty()
    }

    /// Takes the private components out of `changed`.
    pub(crate) fn handle_tick(
        &mut self,
        changed: &mut [(EntityId, EntitySnapshot)],
        removed: &[EntityId],
    ) {
        if !self.are_kept() {
            return;
        }
        self.before.clear();
        for (id, state) in changed {
            let public = self.reduce(state, Visible::All);
            if let Some(old) = self.whole.insert(*id, std::mem::replace(state, public)) {
                self.before.insert(*id, old);
            }
        }
        for id in removed {
            self.whole.remove(id);
        }
    }

    /// An entity as a viewer with this access is sent it.
    pub(crate) fn now(&self, id: EntityId, access: Visible) -> EntitySnapshot {
        self.reduce(&self.whole[&id], access)
    }

    /// The same before this tick. The entity must have existed then.
    pub(crate) fn before(&self, id: EntityId, access: Visible) -> EntitySnapshot {
        self.reduce(self.before.get(&id).unwrap_or_else(|| &self.whole[&id]), access)
    }

    fn reduce(&self, state: &EntitySnapshot, access: Visible) -> EntitySnapshot {
        let is_sent = |name: &str| self.rules.get(name).is_none_or(|needed| *needed <= access);
        EntitySnapshot { components: state.components.filtered(is_sent), ..*state }
    }
}
