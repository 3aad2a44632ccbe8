//! Keeps a room's entities and their copy in the child alike. `mirror.js` is the other end.

use serde_json::json;
use wire::json::{json_number, well_formed};
use wire::{EntityId, from_thousandths};
use world::{Entity, ScriptFeed, World};

use super::frames::Body;

/// What follows an entity's id in an update.
const GONE: f64 = 0.0;
const SAME_COMPONENTS: f64 = 1.0;
const NEW_COMPONENTS: f64 = 2.0;

/// The first number of a write. Each write is this, an entity's id and four more numbers.
const MOVE: f64 = 0.0;
const TURN: f64 = 1.0;
const SET_VELOCITY: f64 = 2.0;
const SET_SPIN: f64 = 3.0;
const SET_NUMBER: f64 = 4.0;
const SET_JSON: f64 = 5.0;
const SET_RANDOM: f64 = 6.0;
const WRITE_NUMBERS: usize = 6;

/// Each frame to the child goes through `write_update`, and each frame from it through `apply_writes`.
#[derive(Default)]
pub(super) struct Mirror {
    is_in_step: bool,
}

impl Mirror {
    /// The child's copy may be half written, so the next update replaces it.
    pub(super) fn handle_interrupted(&mut self) {
        self.is_in_step = false;
    }

    /// Adds the clocks, and the entities that have changed other than by the child's own writes.
    pub(super) fn write_update(&mut self, world: &mut World, body: &mut Body) {
        let feed = world.take_script_feed().filter(|_| self.is_in_step);
        let starts_over = feed.is_none();
        let ScriptFeed { written, with_components } = feed.unwrap_or_else(|| ScriptFeed {
            written: world.objects(None),
            with_components: world.objects(None),
        });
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
            written.len() as f64,
        ]);
        let mut components = Vec::new();
        let mut with_components = with_components.into_iter().peekable();
        for id in written {
            let is_same = with_components.next_if_eq(&id).is_none();
            let Some(entity) = world.entities().get(id) else {
                body.numbers.extend([id.0 as f64, GONE]);
                continue;
            };
            if !is_same {
                components.push(&entity.state.components);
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
        let names: Vec<String> =
            serde_json::from_slice(&well_formed(body.names.as_bytes())).unwrap_or_default();
        for write in body.numbers.as_chunks().0 {
            // A game that has tampered with the built-in functions can make the child send anything.
            self.is_in_step &= apply_write(world, *write, &names).is_some();
        }
        // Nothing else has been written since the last update.
        self.is_in_step &= world.take_script_feed().is_some();
    }
}

fn apply_write(world: &mut World, write: [f64; WRITE_NUMBERS], names: &[String]) -> Option<()> {
    let [kind, id, a, b, c, d] = write;
    let id = EntityId(id as u64);
    let named = |index: f64| names.get(index as usize);
    let written = match kind {
        MOVE => world.set_position(id, [a, b, c]),
        TURN => world.set_component(id, "rotation", json!([a, b, c, d])),
        SET_VELOCITY => world.set_component(id, "velocity", json!([a, b, c])),
        SET_SPIN => world.set_component(id, "angularVelocity", json!([a, b, c])),
        SET_NUMBER if world.set_number(id, named(a)?, b) => Ok(()),
        SET_NUMBER => world.set_component(id, named(a)?, json_number(b)?),
        SET_JSON => world.set_component(id, named(a)?, serde_json::from_str(named(b)?).ok()?),
        SET_RANDOM => {
            world.set_random_source((a as u64) << 32 | b as u64);
            Ok(())
        }
        _ => return None,
    };
    written.ok()
}

fn write_entity(entity: &Entity, numbers: &mut Vec<f64>) {
    numbers.extend(entity.state.metres());
    numbers.push(world::ENTITY_BYTES_MAX.saturating_sub(entity.bytes) as f64);
    numbers.push(entity.state.motion.map_or(f64::NAN, |motion| from_thousandths(motion.yaw)));
    numbers.extend(entity.rotation());
    numbers.extend(entity.body.velocity.map(f64::from));
    numbers.extend(entity.body.spin.map(f64::from));
}
