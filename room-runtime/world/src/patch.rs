//! Applies a game's writes to a copy of one entity. Every write of a component is checked here.

use rules::MOTION;
use serde_json::{Map, Value, json};
use wire::limits::{JSON_DEPTH, WORLD_RADIUS};
use wire::{Component, Components, to_thousandths};

use crate::components::{check_component, checked_components};
use crate::effects::Notes;
use crate::entity::Entity;
use crate::sight::traits::{self, CONCEALED, OWNER, SIGHT};

/// Each patch measures the components, and each save of the entity writes them all.
pub const ENTITY_BYTES_MAX: usize = 16 * 1024;
/// In metres, or radians, a second. This keeps a step within the scenery that is loaded for it.
pub const SPEED_MAX: f64 = 200.0;
/// Names that only the engine writes. Most are keys of an entity in a `state` message.
const RESERVED: [&str; 7] = ["id", "player", "yaw", "verticalSpeed", "pushes", "engine", ""];
/// Names whose values lie beside the components.
const POSE: [&str; 4] = ["position", "rotation", "velocity", "angularVelocity"];
/// Names that may hold any JSON, but whose writes the engine must notice.
const WATCHED: [&str; 4] = [MOTION, SIGHT, CONCEALED, OWNER];
/// serde_json takes an object that starts with this key for something else, and cannot read it back.
const PARSER_KEY: &str = "$serde_json::private::RawValue";

/// New values, by component or by dotted key. `null` removes one.
pub type Patch = Map<String, Value>;

/// A dotted path leads through something that is neither an object nor an array.
struct BadPath;

/// How many arrays and objects lie inside each other.
pub fn json_depth(value: &Value) -> usize {
    match value {
        Value::Array(list) => 1 + list.iter().map(json_depth).max().unwrap_or(0),
        Value::Object(map) => 1 + map.values().map(json_depth).max().unwrap_or(0),
        _ => 0,
    }
}

/// How many more bytes of JSON `new` takes than `old`.
pub(crate) fn growth_between(old: Component<'_>, new: Component<'_>) -> isize {
    let length = |component| match component {
        Component::Number(number) if f64::from(number as u32) == number => {
            (number as u32).checked_ilog10().unwrap_or(0) as usize + 1
        }
        _ => serde_json::to_vec(&component).map_or(0, |json| json.len()),
    };
    length(new) as isize - length(old) as isize
}

pub(crate) fn is_pose(name: &str) -> bool {
    POSE.contains(&name)
}

/// Whether a value may replace a component as it is, if there is room for it.
pub(crate) fn needs_no_check(name: &str, value: &Value) -> bool {
    let is_own = !engine_components().any(|other| other == name);
    is_own && !value.is_null() && check_json(name, value).is_ok()
}

/// The names whose values the engine checks, or keeps for itself. A game may write any JSON to any other.
pub fn engine_components() -> impl Iterator<Item = &'static str> {
    RESERVED.into_iter().chain(POSE).chain(WATCHED).chain(checked_components())
}

/// The entity with the patch applied, or the error for the game's author.
pub(crate) fn apply(mut entity: Entity, patch: Patch, notes: &mut Notes) -> Result<Entity, String> {
    // Components are stored together at the end, because storing each would copy the list of them all.
    let mut components = Components::new();
    for (key, value) in patch {
        let (name, value) = match key.split_once('.') {
            None => (key.as_str(), value),
            Some((name, path)) => {
                let mut component = components.remove(name).unwrap_or_else(|| entity.read(name));
                let is_too_deep = path.matches('.').count() > JSON_DEPTH;
                if is_too_deep || set_at(&mut component, path, value).is_err() {
                    return Err(format!("{key} cannot be set, because {name} is {component}"));
                }
                (name, component)
            }
        };
        if is_pose(name) {
            write_pose(&mut entity, name, &value)?;
            continue;
        }
        if name == MOTION && value.is_object() && value != entity.read(MOTION) {
            entity.count_push();
        }
        components.insert(name.to_owned(), check_write(&entity, name, value, notes)?);
        if name == "physics" {
            entity.wake();
        }
    }
    entity.set_components(components);
    check_size(&entity)?;
    Ok(entity)
}

pub(crate) fn check_size(entity: &Entity) -> Result<(), String> {
    if entity.bytes > ENTITY_BYTES_MAX {
        return Err(format!("an object's components may take at most {ENTITY_BYTES_MAX} bytes"));
    }
    Ok(())
}

/// `name` must be one of [`POSE`]. It writes nothing if it fails.
pub(crate) fn write_pose(entity: &mut Entity, name: &str, value: &Value) -> Result<(), String> {
    check_json(name, value)?;
    match name {
        "position" => entity.teleport(read_numbers(name, value, WORLD_RADIUS)?),
        "rotation" => entity.set_rotation(read_rotation(value)?),
        "velocity" => entity.set_velocity(read_speed(name, value)?),
        _ => entity.set_spin(read_speed(name, value)?),
    }
    entity.wake();
    Ok(())
}

/// Gives the value to store.
fn check_write(
    entity: &Entity,
    name: &str,
    value: Value,
    notes: &mut Notes,
) -> Result<Value, String> {
    if RESERVED.contains(&name) {
        return Err(format!("the name `{name}` is the engine's own"));
    }
    check_json(name, &value)?;
    if name == "physics" && entity.is_character() {
        return Err("a character moves by its inputs, and cannot have `physics`".into());
    }
    if value.is_null() {
        return Ok(value);
    }
    if (name == SIGHT || name == CONCEALED)
        && let Some(text) = traits::find_doubt(name, &value)
    {
        notes.warn_once(name.into(), text);
    }
    let (value, warnings) = check_component(name, value)?;
    for warning in warnings {
        notes.warn_once(warning.field, warning.text);
    }
    Ok(value)
}

/// Checks that a value can be read back from a save.
fn check_json(name: &str, value: &Value) -> Result<(), String> {
    if json_depth(value) > JSON_DEPTH {
        return Err(format!("{name} is nested too deeply"));
    }
    if has_parser_key(value) {
        return Err(format!("no object in {name} may start with the key `{PARSER_KEY}`"));
    }
    Ok(())
}

fn has_parser_key(value: &Value) -> bool {
    match value {
        Value::Array(list) => list.iter().any(has_parser_key),
        Value::Object(map) => {
            map.keys().next().is_some_and(|key| key == PARSER_KEY)
                || map.values().any(has_parser_key)
        }
        _ => false,
    }
}

fn read_numbers<const N: usize>(key: &str, value: &Value, limit: f64) -> Result<[f64; N], String> {
    let error = || format!("{key} must be {N} numbers, each within ±{limit}, but is {value}");
    let Some(items) = value.as_array().filter(|items| items.len() == N) else {
        return Err(error());
    };
    let mut numbers = [0.0; N];
    for (number, item) in numbers.iter_mut().zip(items) {
        match item.as_f64() {
            Some(read) if read.abs() <= limit => *number = read,
            _ => return Err(error()),
        }
    }
    Ok(numbers)
}

fn read_speed(key: &str, value: &Value) -> Result<[f32; 3], String> {
    Ok(read_numbers(key, value, SPEED_MAX)?.map(|part| part as f32))
}

/// A quaternion of length 1, in thousandths.
fn read_rotation(value: &Value) -> Result<[i64; 4], String> {
    let parts: [f64; 4] = read_numbers("rotation", value, WORLD_RADIUS)?;
    let length = parts.iter().map(|part| part * part).sum::<f64>().sqrt();
    if length < 1e-9 {
        return Err("rotation must be a quaternion, and [0, 0, 0, 0] is none".into());
    }
    Ok(parts.map(|part| to_thousandths(part / length)))
}

/// Sets the value at a dotted path, making objects on the way. `null` removes it.
fn set_at(target: &mut Value, path: &str, value: Value) -> Result<(), BadPath> {
    let (step, rest) = match path.split_once('.') {
        Some((step, rest)) => (step, Some(rest)),
        None => (path, None),
    };
    if target.is_null() {
        *target = json!({});
    }
    let slot = match target {
        Value::Object(map) if rest.is_none() && value.is_null() => {
            map.shift_remove(step);
            return Ok(());
        }
        Value::Object(map) => map.entry(step).or_insert(Value::Null),
        Value::Array(list) => {
            let index: usize = step.parse().map_err(|_| BadPath)?;
            list.get_mut(index).ok_or(BadPath)?
        }
        _ => return Err(BadPath),
    };
    match rest {
        Some(rest) => set_at(slot, rest, value)?,
        None => *slot = value,
    }
    Ok(())
}
