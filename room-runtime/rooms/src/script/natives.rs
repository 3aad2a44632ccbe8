//! The functions that the prelude builds the script API on.
//!
//! The few that run many times a tick take plain numbers. The rest share one door, in JSON.

use std::cell::RefCell;
use std::rc::Rc;
use std::sync::Arc;

use rquickjs::{Ctx, Exception, Function, Object};
use rules::Footing;
use serde::Deserialize;
use serde_json::{Map, Value, json};
use telemetry::Level;
use wire::json::well_formed;
use wire::{EntityId, PlayerId, limits};

use super::{PhysicsSpec, Shape, check_output};
use crate::physics::{raycast, top_face};
use crate::world::{Effect, Note, Sound, Timer, World};

const EVENT_BYTES_MAX: usize = 64 * 1024;
const TIMER_BYTES_MAX: usize = 4 * 1024;
const CONSOLE_BYTES_MAX: usize = 2 * 1024;

pub(super) type SharedWorld = Rc<RefCell<Box<World>>>;

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
enum Request {
    Spawn { components: Map<String, Value> },
    Update { changes: Vec<(EntityId, Map<String, Value>)> },
    Get { object: EntityId, key: String },
    Remove { object: EntityId },
    Exists { object: EntityId },
    Objects { component: Option<String> },
    Face { object: EntityId },
    Emit { name: String, data: String, to: Option<PlayerId>, cosmetic: bool },
    SetTimer { name: String, ms: f64, repeat: bool, data: String },
    ClearTimer { name: String },
    Raycast { origin: [f64; 3], direction: [f64; 3], distance: f64, ignore: Option<EntityId> },
    GroundAt { x: f64, z: f64 },
    GetTile { x: i64, y: i64 },
    SetTile { x: i64, y: i64, tile: Option<Arc<str>> },
    ResetTile { x: i64, y: i64 },
    PlaySound { clip: String, pitch: f64, volume: f64, r#loop: bool, object: Option<EntityId> },
    StopSound { id: u64 },
    Lock { locked: bool },
    Kick { player: PlayerId, reason: String },
    Close { result: String },
    Console { level: String, text: String },
}

pub(super) fn bind<'js>(ctx: &Ctx<'js>, world: &SharedWorld) -> rquickjs::Result<Object<'js>> {
    let natives = Object::new(ctx.clone())?;
    macro_rules! native {
        ($name:literal, |$world:ident $(, $arg:ident: $type:ty)*| $body:expr) => {
            let shared = world.clone();
            natives.set($name, Function::new(ctx.clone(), move |ctx: Ctx<'js> $(, $arg: $type)*| {
                // The borrow ends before the throw, which may run a script's `prepareStackTrace`.
                let result: Result<_, String> = { let $world = &mut **shared.borrow_mut(); $body };
                result.or_else(|message| Err(Exception::from_message(ctx.clone(), &message)?.throw()))
            })?)?;
        };
    }

    native!("request", |world, json: String| answer(world, &json).map(|value| value.to_string()));
    native!("random", |world| Ok(world.random()));
    native!("time", |world| Ok(world.scalars.time_ms));
    native!("tick", |world| Ok(world.scalars.tick as f64));
    native!("coordinate", |world, id: u64, axis: usize| entity(world, EntityId(id))
        .map(|found| found.state.metres()[axis % 3]));
    native!("moveTo", |world, id: u64, x: f64, y: f64, z: f64| world
        .set_position(EntityId(id), [x, y, z]));
    Ok(natives)
}

fn entity(world: &World, id: EntityId) -> Result<&crate::world::Entity, String> {
    world.entities.get(id).ok_or_else(|| format!("object {id} has been removed"))
}

fn check_name(kind: &str, name: &str) -> Result<(), String> {
    if !(1..=limits::NAME_BYTES).contains(&name.len()) || name.starts_with("engine.") {
        return Err(format!(
            "{kind} must be 1 to {} bytes, and must not start with `engine.`",
            limits::NAME_BYTES
        ));
    }
    Ok(())
}

fn answer(world: &mut World, json: &str) -> Result<Value, String> {
    let json = well_formed(json.as_bytes());
    let request =
        serde_path_to_error::deserialize(&mut serde_json::Deserializer::from_slice(&json));
    // The position that serde gives is within the request, which means nothing to a script's author.
    let request = request.map_err(|error| {
        error.to_string().split(" at line ").next().unwrap_or_default().to_owned()
    })?;
    match request {
        Request::Spawn { components } => return world.spawn(components).map(|id| json!(id)),
        Request::Get { object, key } => return entity(world, object).map(|found| found.read(&key)),
        Request::Exists { object } => return Ok(json!(entity(world, object).is_ok())),
        Request::Objects { component } => {
            let has = |found: &crate::world::Entity| {
                component.as_ref().is_none_or(|name| found.state.components.contains_key(name))
            };
            return Ok(world
                .entities
                .rows()
                .iter()
                .filter(|(_, found)| has(found))
                .map(|(id, _)| json!(id))
                .collect());
        }
        Request::Face { object } => {
            let found = entity(world, object)?;
            let is_die =
                PhysicsSpec::of(found).is_some_and(|spec| spec.collider.shape == Shape::Die);
            return Ok(json!(is_die.then(|| top_face(&found.state))));
        }
        Request::Raycast { origin, direction, distance, ignore } => {
            return raycast(world, origin, direction, distance, ignore).map(|hit| json!(hit));
        }
        Request::GroundAt { x, z } => {
            return Ok(match world.ground.footing(x, z) {
                Footing::Firm(height) | Footing::Hollow(height) => json!(height),
                Footing::Wall | Footing::Unknown => Value::Null,
            });
        }
        Request::GetTile { x, y } => return Ok(json!(world.tile([x, y]))),
        Request::PlaySound { clip, pitch, volume, r#loop: looping, object } => {
            check_name("a clip's name", &clip)?;
            if !(0.01..=100.0).contains(&pitch) || !(0.0..=10.0).contains(&volume) {
                return Err("pitch must be from 0.01 to 100, and volume from 0 to 10".into());
            }
            let sound =
                Sound { clip, pitch, volume, looping, object, started_ms: world.scalars.time_ms };
            return world.play_sound(sound).map(|id| json!(id));
        }

        Request::Update { changes } => world.patch(changes)?,
        Request::Remove { object }
            if entity(world, object).is_ok_and(|found| found.state.motion.is_some()) =>
        {
            return Err("a character leaves with its player; use room.kick".into());
        }
        Request::Remove { object } => world.despawn(object),
        Request::Emit { name, data, to, cosmetic } => {
            check_name("an event's name", &name)?;
            let data = check_output("an event's data", &data, EVENT_BYTES_MAX)?;
            world.add_effect(Effect::Event { to, name, data, cosmetic })?;
        }
        Request::SetTimer { name, ms, repeat, data } => {
            check_name("a timer's name", &name)?;
            check_output("a timer's data", &data, TIMER_BYTES_MAX)?;
            let ms = ms.max(1.0);
            let timer = Timer {
                due_ms: world.scalars.time_ms + ms,
                every_ms: repeat.then_some(ms),
                data: data.into(),
            };
            world.set_timer(name, timer)?;
        }
        Request::ClearTimer { name } => world.clear_timer(&name),
        Request::SetTile { x, y, tile } => world.override_tile([x, y], Some(tile))?,
        Request::ResetTile { x, y } => world.override_tile([x, y], None)?,
        Request::StopSound { id } => world.stop_sound(id)?,
        Request::Lock { locked } => world.scalars.locked = locked,
        Request::Kick { player, reason } => world.add_effect(Effect::Kick { player, reason })?,
        Request::Close { result } => world.add_effect(Effect::Close(check_output(
            "a room's result",
            &result,
            EVENT_BYTES_MAX,
        )?))?,
        Request::Console { level, mut text } => {
            let level = match level.as_str() {
                "debug" => Level::Debug,
                "warn" => Level::Warn,
                "error" => Level::Error,
                _ => Level::Info,
            };
            text.truncate(text.floor_char_boundary(CONSOLE_BYTES_MAX));
            world.add_note(Note::Console(level, text));
        }
    }
    Ok(Value::Null)
}
