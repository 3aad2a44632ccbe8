//! Writes to entities. Every way that a script can write a component comes through `patch`.

use std::collections::BTreeMap;
use std::sync::Arc;

use serde_json::{Map, Value, json};
use wire::limits::WORLD_RADIUS;
use wire::{EntityId, EntityState, Motion, PlayerId, from_thousandths, to_thousandths};

use super::{Entity, World};
use crate::script::{check_component, depth};

const ENTITIES_MAX: usize = 10_000;
const ENTITY_BYTES_MAX: usize = 16 * 1024;
/// A full state must fit a player's queue.
const ROOM_BYTES_MAX: usize = 4 * 1024 * 1024;
/// In metres, or radians, a second.
const SPEED_MAX: f64 = 200.0;
/// Keys of an entity in a `state` message that only the engine writes.
const READ_ONLY: [&str; 5] = ["id", "player", "yaw", "verticalSpeed", "pushes"];

fn gone(id: EntityId) -> String {
    format!("object {id} has been removed")
}

fn numbers<const N: usize>(key: &str, value: &Value, limit: f64) -> Result<[f64; N], String> {
    let list = value
        .as_array()
        .and_then(|list| list.iter().map(Value::as_f64).collect::<Option<Vec<_>>>());
    list.and_then(|list| <[f64; N]>::try_from(list).ok())
        .filter(|list| list.iter().all(|number| number.abs() <= limit))
        .ok_or_else(|| format!("{key} must be {N} numbers, each within ±{limit}, but is {value}"))
}

/// Sets the value at a dotted path, making objects on the way. `null` removes it.
fn set_at(target: &mut Value, path: &str, value: Value) -> Result<(), ()> {
    let (step, rest) = path.split_once('.').map_or((path, None), |(step, rest)| (step, Some(rest)));
    if target.is_null() {
        *target = json!({});
    }
    let slot = match target {
        Value::Object(map) if rest.is_none() && value.is_null() => {
            map.shift_remove(step);
            return Ok(());
        }
        Value::Object(map) => map.entry(step).or_insert(Value::Null),
        Value::Array(list) => list.get_mut(step.parse::<usize>().map_err(drop)?).ok_or(())?,
        _ => return Err(()),
    };
    match rest {
        Some(rest) => set_at(slot, rest, value)?,
        None => *slot = value,
    }
    Ok(())
}

impl Entity {
    /// Moves the entity other than by its inputs or its body.
    pub(crate) fn teleport(&mut self, metres: [f64; 3]) {
        self.state.position = metres.map(to_thousandths);
        if let Some(motion) = &mut self.state.motion {
            motion.pushes += 1;
            motion.vertical_speed = 0;
        }
    }

    /// Games spawn runs of like objects, and even one component takes a kilobyte.
    pub(crate) fn share_with_last(&mut self, others: &BTreeMap<EntityId, Entity>) {
        let last = others.values().next_back().map(|last| &last.state.components);
        if let Some(same) = last.filter(|last| **last == self.state.components) {
            self.state.components = same.clone();
        }
    }

    /// The names in its `behaviours` component.
    pub(crate) fn behaviours(&self) -> impl Iterator<Item = &str> {
        let list = self.state.components.get("behaviours").and_then(Value::as_array);
        list.into_iter().flatten().filter_map(Value::as_str)
    }

    /// A component, or a part of one by a dotted key.
    pub(crate) fn read(&self, key: &str) -> Value {
        let (name, path) = key.split_once('.').unwrap_or((key, ""));
        let whole = match name {
            "position" => json!(self.state.metres()),
            "rotation" => {
                json!(self.state.rotation.unwrap_or([0, 0, 0, 1000]).map(from_thousandths))
            }
            "velocity" => json!(self.body.velocity),
            "angularVelocity" => json!(self.body.spin),
            "yaw" => json!(self.state.motion.map(|motion| from_thousandths(motion.yaw))),
            _ => self.state.components.get(name).cloned().unwrap_or_default(),
        };
        let pointer =
            if path.is_empty() { String::new() } else { format!("/{}", path.replace('.', "/")) };
        whole.pointer(&pointer).cloned().unwrap_or_default()
    }
}

impl World {
    pub(crate) fn spawn_character(&mut self, player: &PlayerId, metres: [f64; 3]) -> EntityId {
        let components = Arc::new([("player".into(), json!(player))].into());
        let motion = Some(Motion::default());
        let state = EntityState {
            position: metres.map(to_thousandths),
            motion,
            rotation: None,
            components,
        };
        self.scalars.last_entity += 1;
        let id = EntityId(self.scalars.last_entity);
        self.entities.insert(id, Entity { state, ..Entity::default() });
        id
    }

    pub(crate) fn spawn(&mut self, components: Map<String, Value>) -> Result<EntityId, String> {
        if self.entities.rows().len() >= ENTITIES_MAX {
            return Err(format!("a room holds at most {ENTITIES_MAX} objects"));
        }
        let id = EntityId(self.scalars.last_entity + 1);
        let mut entity = self.patched(Entity::default(), components)?;
        entity.share_with_last(self.entities.rows());
        self.store(vec![(id, entity)])?;
        self.scalars.last_entity = id.0;
        Ok(id)
    }

    /// Writes all of the patches, or none.
    pub(crate) fn patch(
        &mut self,
        patches: Vec<(EntityId, Map<String, Value>)>,
    ) -> Result<(), String> {
        let mut results = BTreeMap::new();
        for (id, patch) in patches {
            let before = results.remove(&id).or_else(|| self.entities.get(id).cloned());
            results.insert(id, self.patched(before.ok_or_else(|| gone(id))?, patch)?);
        }
        self.store(results.into_iter().collect())
    }

    /// The quick way to do what scripts do most.
    pub(crate) fn set_position(&mut self, id: EntityId, metres: [f64; 3]) -> Result<(), String> {
        if !metres.iter().all(|part| part.abs() <= WORLD_RADIUS) {
            return Err(format!(
                "position must be 3 numbers, each within ±{WORLD_RADIUS}, but is {metres:?}"
            ));
        }
        let entity = self.entities.get_mut(id).ok_or_else(|| gone(id))?;
        entity.teleport(metres);
        if entity.state.components.contains_key("physics") {
            entity.body.wake();
            self.disturbed.insert(id);
        }
        Ok(())
    }

    pub(crate) fn despawn(&mut self, id: EntityId) {
        if let Some(entity) = self.entities.remove(id) {
            self.scalars.component_bytes -= entity.bytes;
            self.disturbed.insert(id);
        }
    }

    fn store(&mut self, entities: Vec<(EntityId, Entity)>) -> Result<(), String> {
        let old: usize =
            entities.iter().filter_map(|(id, _)| self.entities.get(*id)).map(|old| old.bytes).sum();
        let total = self.scalars.component_bytes - old
            + entities.iter().map(|(_, new)| new.bytes).sum::<usize>();
        if total > ROOM_BYTES_MAX {
            return Err(format!("a room's components may take at most {ROOM_BYTES_MAX} bytes"));
        }
        self.scalars.component_bytes = total;
        for (id, entity) in entities {
            self.disturbed.insert(id);
            self.entities.insert(id, entity);
        }
        Ok(())
    }

    fn patched(&mut self, mut entity: Entity, patch: Map<String, Value>) -> Result<Entity, String> {
        for (key, value) in patch {
            let (name, path) =
                key.split_once('.').map_or((&*key, None), |(name, path)| (name, Some(path)));
            let Some(path) = path else {
                self.write(&mut entity, name, value)?;
                continue;
            };
            let mut whole = entity.read(name);
            if path.matches('.').count() > wire::limits::JSON_DEPTH
                || set_at(&mut whole, path, value).is_err()
            {
                return Err(format!("{key} cannot be set, because {name} is {whole}"));
            }
            self.write(&mut entity, name, whole)?;
        }
        entity.bytes = serde_json::to_vec(&entity.state.components).map_or(0, |json| json.len());
        if entity.bytes > ENTITY_BYTES_MAX {
            return Err(format!(
                "an object's components may take at most {ENTITY_BYTES_MAX} bytes"
            ));
        }
        Ok(entity)
    }

    fn write(&mut self, entity: &mut Entity, name: &str, value: Value) -> Result<(), String> {
        match name {
            _ if READ_ONLY.contains(&name) || matches!(name, "" | "engine") => {
                return Err(format!("the name `{name}` is the engine's own"));
            }
            _ if depth(&value) > wire::limits::JSON_DEPTH => {
                return Err(format!("{name} is nested too deeply"));
            }
            "physics" if entity.state.motion.is_some() => {
                return Err("a character moves by its inputs, and cannot have `physics`".into());
            }
            "position" => entity.teleport(numbers(name, &value, WORLD_RADIUS)?),
            "velocity" => {
                entity.body.velocity = numbers(name, &value, SPEED_MAX)?.map(|part| part as f32)
            }
            "angularVelocity" => {
                entity.body.spin = numbers(name, &value, SPEED_MAX)?.map(|part| part as f32)
            }
            "rotation" => {
                let parts: [f64; 4] = numbers(name, &value, WORLD_RADIUS)?;
                let length = parts.iter().map(|part| part * part).sum::<f64>().sqrt();
                if length < 1e-9 {
                    return Err("rotation must be a quaternion, and [0, 0, 0, 0] is none".into());
                }
                entity.state.rotation = Some(parts.map(|part| to_thousandths(part / length)));
            }
            _ if value.is_null() => _ = Arc::make_mut(&mut entity.state.components).remove(name),
            _ => {
                let (value, warnings) = check_component(name, value)?;
                warnings.into_iter().for_each(|(field, text)| self.warn_once(field, text));
                Arc::make_mut(&mut entity.state.components).insert(name.into(), value);
            }
        }
        if matches!(name, "position" | "rotation" | "velocity" | "angularVelocity" | "physics") {
            entity.body.wake();
        }
        Ok(())
    }
}
