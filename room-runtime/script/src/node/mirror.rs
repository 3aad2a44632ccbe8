//! Keeps a room's entities and their copy in the child alike. `mirror.js` is the other end.

use std::sync::Arc;

use rustc_hash::FxHashMap;
use serde_json::Value;
use wire::json::well_formed;
use wire::{Components, EntityId, from_thousandths};
use world::{Entity, World};

use super::frames::Body;

/// What follows an entity's id in an update.
const GONE: f64 = 0.0;
const SAME_COMPONENTS: f64 = 1.0;
const NEW_COMPONENTS: f64 = 2.0;

/// The first number of a write. Each write is this, an entity's id and three more numbers.
const MOVE: f64 = 0.0;
const SET_NUMBER: f64 = 1.0;
const SET_NAMED: f64 = 2.0;
const SET_RANDOM: f64 = 3.0;
const WRITE_NUMBERS: usize = 5;

/// Each frame to the child goes through `write_update`, and each frame from it through `apply_writes`.
#[derive(Default)]
pub(super) struct Mirror {
    /// The components that the child has of each entity. They are shared, so a pointer tells a change.
    sent: FxHashMap<EntityId, Arc<Components>>,
    is_in_step: bool,
}

impl Mirror {
    /// The child's copy may be half written, so the next update replaces it.
    pub(super) fn handle_interrupted(&mut self) {
        self.is_in_step = false;
    }

    /// Adds the clocks, and the entities that have changed other than by the child's own writes.
    pub(super) fn write_update(&mut self, world: &mut World, body: &mut Body) {
        let changed = world.take_script_feed().filter(|_| self.is_in_step);
        let starts_over = changed.is_none();
        let mut ids = changed.unwrap_or_else(|| world.entities().keys().copied().collect());
        ids.sort_unstable();
        if starts_over {
            self.sent.clear();
        }
        self.is_in_step = true;

        let random = world.random_source();
        body.numbers.extend([
            world.time_ms(),
            world.unix_ms() as f64,
            world.tick() as f64,
            (random >> 32) as f64,
            f64::from(random as u32),
            world.spare_component_bytes() as f64,
            starts_over.into(),
            ids.len() as f64,
        ]);
        let mut components = Vec::new();
        for id in ids {
            let Some(entity) = world.entities().get(&id) else {
                self.sent.remove(&id);
                body.numbers.extend([id.0 as f64, GONE]);
                continue;
            };
            let present = &entity.state.components;
            let is_same = self.sent.get(&id).is_some_and(|sent| Arc::ptr_eq(sent, present));
            if !is_same {
                self.sent.insert(id, present.clone());
                components.push(present);
            }
            body.numbers
                .extend([id.0 as f64, if is_same { SAME_COMPONENTS } else { NEW_COMPONENTS }]);
            write_entity(entity, &mut body.numbers);
        }
        if !components.is_empty() {
            body.names = serde_json::to_string(&components).expect("components have string keys");
        }
    }

    /// The child has checked each write against its copy, and has made it there.
    pub(super) fn apply_writes(&mut self, world: &mut World, body: &Body) {
        if body.numbers.is_empty() {
            return;
        }
        let names: Vec<Value> =
            serde_json::from_slice(&well_formed(body.names.as_bytes())).unwrap_or_default();
        let named = |index: f64| names.get(index as usize);
        for &[kind, id, a, b, c] in body.numbers.as_chunks::<WRITE_NUMBERS>().0 {
            let id = EntityId(id as u64);
            let is_applied = match kind {
                MOVE => world.set_position(id, [a, b, c]).is_ok(),
                SET_NUMBER => self.set_scalar(world, id, named(a), world::json_number(b)),
                SET_NAMED => self.set_scalar(world, id, named(a), named(b).cloned()),
                SET_RANDOM => {
                    world.set_random_source((a as u64) << 32 | b as u64);
                    true
                }
                _ => false,
            };
            // A game that has tampered with the built-in functions can make the child send anything.
            self.is_in_step &= is_applied;
        }
        // Nothing else has been written since the last update.
        self.is_in_step &= world.take_script_feed().is_some();
    }

    fn set_scalar(
        &mut self,
        world: &mut World,
        id: EntityId,
        name: Option<&Value>,
        value: Option<Value>,
    ) -> bool {
        let (Some(Value::String(name)), Some(value)) = (name, value) else { return false };
        // Without our reference, the components may need no copy.
        self.sent.remove(&id);
        let is_set = world.set_scalar(id, name, value);
        if is_set {
            self.sent.insert(id, world.entities()[&id].state.components.clone());
        }
        is_set
    }
}

fn write_entity(entity: &Entity, numbers: &mut Vec<f64>) {
    numbers.extend(entity.state.metres());
    numbers.push(world::ENTITY_BYTES_MAX.saturating_sub(entity.bytes) as f64);
    numbers.push(entity.state.motion.map_or(f64::NAN, |motion| from_thousandths(motion.yaw)));
    numbers.extend(entity.rotation());
    numbers.extend(entity.body.velocity.map(f64::from));
    numbers.extend(entity.body.spin.map(f64::from));
}
