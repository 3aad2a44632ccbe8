//! The requests that the prelude sends as JSON: checks each, and applies it to the world.

use std::sync::Arc;

use base64::prelude::{BASE64_STANDARD, Engine};
use link::mail::Address;
use link::naming::room_id_of;
use serde::Deserialize;
use serde_json::{Value, json};
use telemetry::Level;
use wire::json::{well_formed, without_position};
use wire::limits::{MAIL_BYTES, NAME_BYTES, WORLD_RADIUS};
use wire::{EntityId, Input, PlayerId, RoomId, Slug};
use world::{
    Body, CellOverride, Effect, Figure, Moved, Note, Patch, Ray, Recipients, Sound, Stepper, Timer,
    Traits, World,
};

use crate::output::read_output;
use crate::page_effects::{self, Vignette};
use crate::urls;

/// An event is copied to every player's queue.
const EVENT_BYTES_MAX: usize = 64 * 1024;
/// All timers are saved again whenever one changes.
const TIMER_BYTES_MAX: usize = 4 * 1024;
/// One answer of the lobby holds a thousand of these.
const LISTING_BYTES_MAX: usize = 1024;
/// Console lines are saved in the room's log.
const CONSOLE_BYTES_MAX: usize = 2 * 1024;

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
enum Request {
    Spawn {
        components: Patch,
    },
    SpawnCharacter {
        components: Patch,
    },
    Drive(Driving),
    BeginStep(Driving),
    Walk {
        body: Body,
        velocity: [f64; 3],
        dt: f64,
    },
    FinishStep {
        object: EntityId,
        moved: Moved,
    },
    CanSee {
        from: Figured,
        to: Figured,
    },
    ResetFog {
        team: Value,
    },
    BoardTile {
        id: String,
    },
    SetTileState {
        id: String,
        state: Option<String>,
    },
    Update {
        changes: Vec<(EntityId, Patch)>,
    },
    Get {
        object: EntityId,
        key: String,
    },
    Remove {
        object: EntityId,
    },
    Face {
        object: EntityId,
    },
    Emit {
        name: String,
        data: String,
        to: Option<PlayerId>,
        from: Option<EntityId>,
        cosmetic: bool,
    },
    Vignette(Vignette),
    MeasureQuality {},
    SetTimer {
        name: String,
        ms: f64,
        repeat: bool,
        wall: bool,
        data: String,
    },
    ClearTimer {
        name: String,
    },
    Raycast(Ray),
    GroundAt {
        x: f64,
        z: f64,
    },
    GetTile {
        x: i64,
        y: i64,
    },
    SetTile {
        x: i64,
        y: i64,
        tile: Option<Arc<str>>,
    },
    ResetTile {
        x: i64,
        y: i64,
    },
    PlaySound {
        clip: String,
        pitch: f64,
        volume: f64,
        r#loop: bool,
        object: Option<EntityId>,
    },
    StopSound {
        id: u64,
    },
    Send {
        endpoint: Slug,
        name: String,
        data: String,
    },
    Call {
        room: RoomId,
        name: String,
        args: String,
    },
    IdOf {
        kind: String,
        text: String,
    },
    List {
        meta: Option<String>,
    },
    Lock {
        locked: bool,
    },
    Kick {
        player: PlayerId,
        reason: String,
    },
    Close {
        result: String,
    },
    Console {
        level: String,
        text: String,
    },
    Warn {
        field: String,
        text: String,
    },
    RandomBytes {
        count: u32,
    },
    ParseUrl {
        text: String,
        base: Option<String>,
    },
    EditUrl {
        href: String,
        part: String,
        value: String,
    },
    ParseQuery {
        query: String,
    },
    WriteQuery {
        pairs: Vec<(String, String)>,
    },
}

/// One tick of input for a character without a player.
#[derive(Deserialize)]
struct Driving {
    object: EntityId,
    r#move: [f64; 2],
    yaw: Option<f64>,
    jump: bool,
}

impl Driving {
    fn to_input(&self, world: &World) -> Result<Input, String> {
        if !world.require_entity(self.object)?.is_npc() {
            return Err("room.drive needs a character from room.spawnCharacter".into());
        }
        Ok(Input { movement: self.r#move, yaw: self.yaw, jump: self.jump, ..Input::default() })
    }
}

/// Either end of `room.canSee`.
#[derive(Deserialize)]
#[serde(untagged, expecting = "room.canSee needs two objects, characters or positions")]
enum Figured {
    Object(EntityId),
    Point([f64; 3]),
}

impl Figured {
    /// With how far it sees.
    fn read(self, world: &World) -> Result<(Figure, f64), String> {
        let usual_range = world.place().view_distance;
        match self {
            Self::Object(id) => {
                let entity = world.require_entity(id)?;
                Ok((
                    Figure::of(entity),
                    Traits::of(&entity.state.components).range.unwrap_or(usual_range),
                ))
            }
            Self::Point(at) if at.iter().all(|part| part.abs() <= WORLD_RADIUS) => {
                Ok((Figure::point(at), usual_range))
            }
            Self::Point(_) => Err("room.canSee needs positions inside the world".into()),
        }
    }
}

/// Returns the answer as JSON, or the message of the error to throw.
pub(crate) fn answer(world: &mut World, json: &str) -> Result<String, String> {
    Ok(apply(world, parse(json)?)?.to_string())
}

fn parse(json: &str) -> Result<Request, String> {
    let json = well_formed(json.as_bytes());
    let mut deserializer = serde_json::Deserializer::from_slice(&json);
    serde_path_to_error::deserialize(&mut deserializer).map_err(without_position)
}

/// A request that only writes is answered with `null`.
fn apply(world: &mut World, request: Request) -> Result<Value, String> {
    Ok(match request {
        Request::Spawn { components } => json!(world.spawn(components)?),
        Request::SpawnCharacter { components } => json!(world.spawn_npc(components)?),
        Request::Drive(driving) => {
            world.step_character(driving.object, &driving.to_input(world)?, Stepper::Game);
            Value::Null
        }
        Request::BeginStep(driving) => json!({
            "body": world.begin_step(driving.object, &driving.to_input(world)?),
            "motion": world.require_entity(driving.object)?.motion_json(),
            "move": rules::clamp_to_unit(driving.r#move),
            "dt": world.place().dt(),
        }),
        Request::Walk { body, velocity, dt } => json!(world.walk(body, velocity, dt)?),
        Request::FinishStep { object, moved } => {
            world.finish_step(object, moved, Stepper::Game)?;
            Value::Null
        }
        Request::CanSee { from, to } => {
            let (looker, range) = from.read(world)?;
            let (target, _) = to.read(world)?;
            world.can_see(looker, range, &target).into()
        }
        Request::ResetFog { team } => {
            let team = world::read_team(&team).ok_or("room.resetFog needs the name of a team")?;
            world.add_effect(Effect::ResetFog(team))?;
            Value::Null
        }
        Request::BoardTile { id } => describe_tile(world, &id).unwrap_or_default(),
        Request::SetTileState { id, state } => {
            let id = id.parse().map_err(|_| format!("tile {id} is not on the board"))?;
            world.set_tile_state(id, state.as_deref())?;
            Value::Null
        }
        Request::Update { changes } => {
            let mut keys = changes.iter().flat_map(|(_, patch)| patch.keys());
            let changes_behaviours = keys.any(|key| key.split('.').next() == Some("behaviours"));
            world.patch(changes)?;
            changes_behaviours.into()
        }
        Request::Get { object, key } => world.require_entity(object)?.read(&key),
        Request::Remove { object } => {
            remove(world, object)?;
            Value::Null
        }
        Request::Face { object } => json!(world.die_face(object)?),
        Request::Emit { name, data, to, from, cosmetic } => {
            check_name("an event's name", &name)?;
            let data = read_output("an event's data", &data, EVENT_BYTES_MAX)?;
            let to = match (to, from) {
                (None, None) => Recipients::Everyone,
                (Some(player), None) => Recipients::Player(player),
                (None, Some(object)) => Recipients::Witnesses(object),
                (Some(_), Some(_)) => {
                    return Err("an event cannot have both `to` and `from`".into());
                }
            };
            world.add_effect(Effect::Event { to, name, data, cosmetic })?;
            Value::Null
        }
        Request::Vignette(vignette) => {
            world.add_effect(vignette.into_effect()?)?;
            Value::Null
        }
        Request::MeasureQuality {} => {
            world.add_effect(page_effects::measure_quality())?;
            Value::Null
        }
        Request::SetTimer { name, ms, repeat, wall, data } => {
            check_name("a timer's name", &name)?;
            read_output("a timer's data", &data, TIMER_BYTES_MAX)?;
            let ms = ms.max(1.0);
            let start_ms = if wall { world.unix_ms() as f64 } else { world.time_ms() };
            let every_ms = repeat.then_some(ms);
            let timer = Timer { due_ms: start_ms + ms, every_ms, data: data.into() };
            if wall {
                world.set_alarm(name, timer)?;
            } else {
                world.set_timer(name, timer)?;
            }
            Value::Null
        }
        Request::ClearTimer { name } => {
            world.clear_timer(&name);
            Value::Null
        }
        Request::Raycast(ray) => json!(world.raycast(&ray)?),
        Request::GroundAt { x, z } => json!(world.ground().footing(x, z).height()),
        Request::GetTile { x, y } => json!(world.tile([x, y])),
        Request::SetTile { x, y, tile } => {
            let with = tile.map_or(CellOverride::Empty, CellOverride::Tile);
            world.override_tile([x, y], with)?;
            Value::Null
        }
        Request::ResetTile { x, y } => {
            world.override_tile([x, y], CellOverride::Generated)?;
            Value::Null
        }
        Request::PlaySound { clip, pitch, volume, r#loop: looping, object } => {
            check_name("a clip's name", &clip)?;
            if !(0.01..=100.0).contains(&pitch) || !(0.0..=10.0).contains(&volume) {
                return Err("pitch must be from 0.01 to 100, and volume from 0 to 10".into());
            }
            let sound = Sound { clip, pitch, volume, looping, object, started_ms: world.time_ms() };
            json!(world.play_sound(sound)?)
        }
        Request::StopSound { id } => {
            world.stop_sound(id)?;
            Value::Null
        }
        Request::Send { endpoint, name, data } => {
            send(world, Address::Endpoint(endpoint.to_string()), name, &data)?
        }
        Request::Call { room, name, args } => send(world, Address::Room(room), name, &args)?,
        Request::IdOf { kind, text } => {
            world.mailer().check_kind(&kind)?;
            json!(room_id_of(&kind, &text).map_err(|error| error.to_string())?)
        }
        Request::List { meta } => {
            let read = |meta: String| read_output("a room's listing", &meta, LISTING_BYTES_MAX);
            world.set_listing(meta.map(read).transpose()?.map(|meta| meta.to_string().into()));
            Value::Null
        }
        Request::Lock { locked: true } => {
            world.lock();
            Value::Null
        }
        Request::Lock { locked: false } => {
            world.unlock();
            Value::Null
        }
        Request::Kick { player, reason } => {
            world.add_effect(Effect::Kick { player, reason })?;
            Value::Null
        }
        Request::Close { result } => {
            let result = read_output("a room's result", &result, EVENT_BYTES_MAX)?;
            world.add_effect(Effect::Close(result))?;
            Value::Null
        }
        Request::Console { level, text } => {
            world.add_note(console_note(&level, text));
            Value::Null
        }
        Request::Warn { field, text } => {
            world.warn_once(truncated(field), truncated(text));
            Value::Null
        }
        Request::RandomBytes { count } => {
            let mut bytes = vec![0; count as usize];
            getrandom::fill(&mut bytes).map_err(|error| error.to_string())?;
            BASE64_STANDARD.encode(bytes).into()
        }
        Request::ParseUrl { text, base } => urls::parse(&text, base.as_deref()),
        Request::EditUrl { href, part, value } => urls::edit(&href, &part, &value)?,
        Request::ParseQuery { query } => urls::parse_query(&query),
        Request::WriteQuery { pairs } => urls::write_query(pairs),
    })
}

fn check_name(what: &str, name: &str) -> Result<(), String> {
    if !(1..=NAME_BYTES).contains(&name.len()) || name.starts_with("engine.") {
        return Err(format!(
            "{what} must be 1 to {NAME_BYTES} bytes, and must not start with `engine.`"
        ));
    }
    Ok(())
}

/// Gives the message's id.
fn send(world: &mut World, to: Address, name: String, data: &str) -> Result<Value, String> {
    check_name("a message's name", &name)?;
    if name == link::mail::ROOM_CLOSED || name.contains(char::is_control) {
        return Err(
            "a message's name must not be `room.closed`, or hold a control character".into()
        );
    }
    let data = read_output("a message's data", data, MAIL_BYTES)?;
    Ok(world.send_mail(to, name, data.to_string())?.into())
}

fn describe_tile(world: &World, id: &str) -> Option<Value> {
    let tile = &world.board().get(id.parse().ok()?)?.tile;
    let mut described = json!(tile);
    described["state"] =
        json!(world.moving_tiles().get(&tile.id).and_then(rules::MovingTile::state));
    Some(described)
}

fn remove(world: &mut World, object: EntityId) -> Result<(), String> {
    if world.entities().get(object).is_some_and(|entity| entity.is_character() && !entity.is_npc())
    {
        return Err("a character leaves with its player; use room.kick".into());
    }
    world.despawn(object);
    Ok(())
}

fn console_note(method: &str, text: String) -> Note {
    let level = match method {
        "debug" => Level::Debug,
        "warn" => Level::Warn,
        "error" => Level::Error,
        _ => Level::Info,
    };
    Note::Console(level, truncated(text))
}

fn truncated(mut text: String) -> String {
    text.truncate(text.floor_char_boundary(CONSOLE_BYTES_MAX));
    text
}
