//! A room's characters and objects. It keeps their number and their total size within bounds.

use std::collections::{BTreeMap, BTreeSet};

use rules::Character;
use rustc_hash::FxHashSet;
use serde_json::{Value, json};
use wire::json::json_number;
use wire::limits::WORLD_RADIUS;
use wire::{Component, ComponentMap, EntityId, EntitySnapshot, Motion, PlayerId, to_thousandths};

use crate::effects::Notes;
use crate::entity::{BodyState, Entity};
use crate::entity_table::{EntityTable, Reader};
use crate::patch::{self, Patch};
use crate::sight::Usage;
use crate::spatial::SpatialIndex;

/// Raycasts and behaviours visit every entity.
const ENTITIES_MAX: usize = 10_000;
/// A full state must fit a player's queue.
const ROOM_BYTES_MAX: usize = 4 * 1024 * 1024;

#[derive(Debug, Clone, Copy)]
pub(crate) struct Totals {
    pub last_id: u64,
    pub component_bytes: usize,
}

/// What has been written since an engine last brought its copy of the entities up to date. Both lists are in order.
pub struct ScriptFeed {
    pub written: Vec<EntityId>,
    /// Those of them whose components may have changed.
    pub with_components: Vec<EntityId>,
}

pub(crate) struct Entities {
    table: EntityTable,
    totals: Totals,
    /// Entities whose bodies the physics must look at again.
    disturbed: FxHashSet<EntityId>,
    /// It is empty until a game first asks what is near.
    index: SpatialIndex,
    /// The characters without a player. It may also name some that are gone.
    npcs: BTreeSet<EntityId>,
    usage: Usage,
}

fn removed_error(id: EntityId) -> String {
    format!("object {id} has been removed")
}

impl Entities {
    pub(crate) fn new(rows: BTreeMap<EntityId, Entity>, totals: Totals) -> Self {
        let disturbed = rows.keys().copied().collect();
        let npcs = rows.iter().filter(|(_, entity)| entity.is_npc()).map(|(id, _)| *id).collect();
        let mut usage = Usage::default();
        rows.iter().for_each(|(id, entity)| usage.note(*id, &entity.state.components));
        let index = SpatialIndex::default();
        Self { table: EntityTable::new(rows), totals, disturbed, index, npcs, usage }
    }

    pub(crate) fn usage(&self) -> &Usage {
        &self.usage
    }

    /// The characters without a player, the oldest first.
    pub(crate) fn npcs(&self) -> impl Iterator<Item = EntityId> {
        self.npcs.iter().copied().filter(|id| self.get(*id).is_some_and(Entity::is_npc))
    }

    /// Must not be called while writes are staged, since a roll-back may bring one back.
    pub(crate) fn prune_lists(&mut self) {
        self.usage.prune(&self.table);
        self.npcs.retain(|id| self.table.get(*id).is_some_and(Entity::is_npc));
    }

    pub(crate) fn all(&self) -> &EntityTable {
        &self.table
    }

    pub(crate) fn get(&self, id: EntityId) -> Option<&Entity> {
        self.table.get(id)
    }

    /// Like `get`, with an error for the game's author.
    pub(crate) fn require(&self, id: EntityId) -> Result<&Entity, String> {
        self.get(id).ok_or_else(|| removed_error(id))
    }

    pub(crate) fn totals(&self) -> Totals {
        self.totals
    }

    /// The seats bound the number of characters, so this cannot fail.
    pub(crate) fn spawn_character(&mut self, player: &PlayerId, metres: [f64; 3]) -> EntityId {
        let mut components = ComponentMap::default();
        components.set("player", json!(player));
        let state = EntitySnapshot {
            position: metres.map(to_thousandths),
            motion: Some(Motion::default()),
            rotation: None,
            components,
        };
        self.totals.last_id += 1;
        let id = EntityId(self.totals.last_id);
        self.table.set(id, Some(Entity { state, ..Entity::default() }));
        id
    }

    /// Makes an object, or with `motion` a character without a player.
    pub(crate) fn spawn(
        &mut self,
        motion: Option<Motion>,
        components: Patch,
        notes: &mut Notes,
    ) -> Result<EntityId, String> {
        if self.all().len() >= ENTITIES_MAX {
            return Err(format!("a room holds at most {ENTITIES_MAX} objects"));
        }
        let id = EntityId(self.totals.last_id + 1);
        let blank =
            Entity { state: EntitySnapshot { motion, ..Default::default() }, ..Entity::default() };
        let mut entity = patch::apply(blank, components, notes)?;
        // Games spawn runs of like objects.
        if let Some(newest) = self.get(EntityId(self.totals.last_id)) {
            entity.share_components(newest);
        }
        self.store(vec![(id, entity)])?;
        self.totals.last_id = id.0;
        if motion.is_some() {
            self.npcs.insert(id);
        }
        Ok(id)
    }

    /// Writes all of the patches, or none.
    pub(crate) fn patch(
        &mut self,
        patches: Vec<(EntityId, Patch)>,
        notes: &mut Notes,
    ) -> Result<(), String> {
        let mut patched = BTreeMap::new();
        for (id, patch) in patches {
            let before = match patched.remove(&id) {
                Some(entity) => entity,
                None => self.require(id)?.clone(),
            };
            patched.insert(id, patch::apply(before, patch, notes)?);
        }
        self.store(patched.into_iter().collect())
    }

    pub(crate) fn set_position(&mut self, id: EntityId, metres: [f64; 3]) -> Result<(), String> {
        if !metres.iter().all(|part| part.abs() <= WORLD_RADIUS) {
            return Err(format!(
                "position must be 3 numbers, each within ±{WORLD_RADIUS}, but is {metres:?}"
            ));
        }
        let entity = self.table.get_pose_mut(id).ok_or_else(|| removed_error(id))?;
        entity.teleport(metres);
        if entity.state.components.contains("physics") {
            entity.wake();
            self.disturbed.insert(id);
        }
        Ok(())
    }

    /// Gives `false`, and writes nothing, unless it writes one number over another, within all limits.
    pub(crate) fn set_number(&mut self, id: EntityId, name: &str, number: f64) -> bool {
        let Some(entity) = self.get(id) else { return false };
        let Some(old @ Component::Number(_)) = entity.state.components.get(name) else {
            return false;
        };
        let new = Component::Number(number);
        if old == new {
            return true;
        }
        if json_number(number).is_none() {
            return false;
        }
        let growth = patch::growth_between(old, new);
        let Some(entity) = self.grow(id, entity.bytes, growth) else { return false };
        entity.replace_number(name, number);
        true
    }

    /// Does what `patch` does for one key of one entity. The most common writes need no copy of the entity.
    pub(crate) fn set(
        &mut self,
        id: EntityId,
        key: &str,
        value: Value,
        notes: &mut Notes,
    ) -> Result<(), String> {
        let entity = self.require(id)?;
        if patch::is_pose(key) {
            let entity = self.table.get_pose_mut(id).expect("the entity has just been read");
            patch::write_pose(entity, key, &value)?;
            if entity.state.components.contains("physics") {
                self.disturbed.insert(id);
            }
            return Ok(());
        }
        if let Some(old) = entity.state.components.get(key)
            && patch::needs_no_check(key, &value)
        {
            let new = Component::Other(&value);
            // A change of the order of an object's keys is a change, though JSON values count as equal.
            if !value.is_object() && !value.is_array() && old == new {
                return Ok(());
            }
            let growth = patch::growth_between(old, new);
            if let Some(entity) = self.grow(id, entity.bytes, growth) {
                entity.replace_component(key, value);
                return Ok(());
            }
        }
        self.patch(vec![(id, Patch::from_iter([(key.into(), value)]))], notes)
    }

    /// Writes what a step has made of a component, which is no push.
    pub(crate) fn set_unchecked(
        &mut self,
        id: EntityId,
        name: &str,
        value: Value,
    ) -> Result<(), String> {
        let mut entity = self.require(id)?.clone();
        entity.set_components([(name.to_owned(), value)].into());
        patch::check_size(&entity)?;
        self.store(vec![(id, entity)])
    }

    /// Counts the bytes of a write and gives the entity to make it in, unless that would break a limit.
    fn grow(&mut self, id: EntityId, bytes: usize, growth: isize) -> Option<&mut Entity> {
        let bytes = bytes.saturating_add_signed(growth);
        let total = self.totals.component_bytes.saturating_add_signed(growth);
        if bytes > patch::ENTITY_BYTES_MAX || total > ROOM_BYTES_MAX {
            return None;
        }
        let entity = self.table.get_mut(id)?;
        entity.bytes = bytes;
        self.totals.component_bytes = total;
        Some(entity)
    }

    /// How many more bytes all components together may take.
    pub(crate) fn spare_bytes(&self) -> usize {
        ROOM_BYTES_MAX.saturating_sub(self.totals.component_bytes)
    }

    /// The nearest first, and of those that are equally near the oldest.
    pub(crate) fn near(
        &mut self,
        centre: [f64; 3],
        radius: f64,
        component: Option<&str>,
    ) -> Vec<EntityId> {
        self.index.update(self.table.take_unread(Reader::SpatialIndex), &self.table);
        let mut found = self.index.find(centre, radius);
        if let Some(name) = component {
            found.retain(|id| self.table[*id].state.components.contains(name));
        }
        found
    }

    pub(crate) fn take_script_feed(&mut self) -> Option<ScriptFeed> {
        let written = self.table.take_unread(Reader::Script);
        let with_components = self.table.take_unread(Reader::ScriptComponents);
        Some(ScriptFeed { written: written?, with_components: with_components? })
    }

    /// Takes the result of a step of the mover, and then of a rescue, if there was one.
    pub(crate) fn move_character(
        &mut self,
        id: EntityId,
        character: Character,
        rescued_to: Option<[f64; 3]>,
    ) {
        let entity = self.table.get_pose_mut(id).expect("the mover has just read this character");
        entity.set_character(character);
        if let Some(metres) = rescued_to {
            entity.teleport(metres);
        }
    }

    /// Takes the result of a step of the physics, which does not count as a disturbance.
    pub(crate) fn move_body(
        &mut self,
        id: EntityId,
        position: [i64; 3],
        rotation: Option<[i64; 4]>,
        body: BodyState,
    ) {
        let entity =
            self.table.get_pose_mut(id).expect("a body goes before the step after its entity");
        entity.set_body(position, rotation, body);
    }

    pub(crate) fn despawn(&mut self, id: EntityId) {
        if let Some(entity) = self.table.set(id, None) {
            self.totals.component_bytes -= entity.bytes;
            self.disturbed.insert(id);
        }
    }

    /// The ids are sorted, so that bodies enter the physics in the same order on every run.
    pub(crate) fn take_disturbed(&mut self) -> Vec<EntityId> {
        let mut disturbed: Vec<_> = self.disturbed.drain().collect();
        disturbed.sort_unstable();
        disturbed
    }

    /// Starts to stage writes, and returns what `roll_back` needs.
    pub(crate) fn stage(&mut self) -> Totals {
        self.table.stage();
        self.totals
    }

    pub(crate) fn commit(&mut self) {
        self.table.commit();
    }

    pub(crate) fn roll_back(&mut self, totals: Totals) {
        self.table.roll_back();
        self.totals = totals;
    }

    pub(crate) fn drain_changed(
        &mut self,
    ) -> impl ExactSizeIterator<Item = (EntityId, Option<&Entity>)> {
        self.table.drain(Reader::Egress)
    }

    pub(crate) fn has_unsaved(&self) -> bool {
        self.table.has_unread(Reader::Save)
    }

    pub(crate) fn drain_unsaved(&mut self) -> impl Iterator<Item = (EntityId, Option<&Entity>)> {
        self.table.drain(Reader::Save)
    }

    fn store(&mut self, entities: Vec<(EntityId, Entity)>) -> Result<(), String> {
        let mut total = self.totals.component_bytes;
        for (id, entity) in &entities {
            total += entity.bytes;
            total -= self.get(*id).map_or(0, |old| old.bytes);
        }
        if total > ROOM_BYTES_MAX {
            return Err(format!("a room's components may take at most {ROOM_BYTES_MAX} bytes"));
        }
        self.totals.component_bytes = total;
        for (id, entity) in entities {
            self.usage.note(id, &entity.state.components);
            self.disturbed.insert(id);
            self.table.set(id, Some(entity));
        }
        Ok(())
    }
}
