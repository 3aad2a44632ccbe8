//! A room's game code: its hooks, their parking, and `room.state`.

#[cfg(test)]
mod api;
mod budget;
mod check;
mod components;
mod engine;
mod failure;
mod generator;
mod modules;
mod natives;

use std::collections::BTreeMap;
use std::sync::Arc;

use serde_json::Value;
use wire::json::well_formed;

use budget::Allowance;
pub(crate) use check::check_component;
pub(crate) use components::{BodyKind, Collider, PhysicsSpec, Shape};
pub(crate) use engine::Arg;
use engine::Engine;
pub(crate) use failure::{Cause, Failure};
pub(crate) use generator::{Generator, read_place};

use crate::world::{Note, World};
use crate::{Game, ScriptLimits};

const FAILURES_TO_PARK: u8 = 3;
/// A player could park these at will, if a throw were enough.
const PLAYERS_HOOKS: [&str; 8] = [
    "onJoin",
    "onLeave",
    "onDisconnect",
    "onReconnect",
    "onAction",
    "onInput",
    "onCommand",
    "view",
];
/// Leaves room for the messages around it within the depth that JSON parsers accept.
const OUTPUT_DEPTH_MAX: usize = 64;

/// Reads JSON that a script made for clients or the store.
pub(crate) fn check_output(what: &str, json: &str, bytes_max: usize) -> Result<Value, String> {
    if json.len() > bytes_max {
        return Err(format!(
            "{what} is {} bytes of JSON, and the limit is {bytes_max}",
            json.len()
        ));
    }
    let value = serde_json::from_slice(&well_formed(json.as_bytes()))
        .map_err(|error| format!("{what} cannot be sent: {error}"))?;
    if depth(&value) > OUTPUT_DEPTH_MAX {
        Err(format!("{what} is nested too deeply"))
    } else {
        Ok(value)
    }
}

pub(crate) fn depth(value: &Value) -> usize {
    match value {
        Value::Array(list) => 1 + list.iter().map(depth).max().unwrap_or(0),
        Value::Object(map) => 1 + map.values().map(depth).max().unwrap_or(0),
        _ => 0,
    }
}

/// Hooks that would cost something in every tick, or for every input, just to look up.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Exports {
    pub(crate) on_tick: bool,
    pub(crate) on_input: bool,
    pub(crate) view: bool,
    pub(crate) behaviours_tick: bool,
    pub(crate) on_sound_end: bool,
}

pub(crate) struct Script {
    engine: Engine,
    pub(crate) exports: Exports,
    /// Each exported hook, such as `onTick` or `spinner.onTick`, and its failures in a row.
    hooks: BTreeMap<String, u8>,
    /// `room.state` as it last was seen to be sound.
    state: Arc<str>,
    /// A hook has run since.
    is_state_unread: bool,
}

impl Script {
    pub(crate) fn start(
        game: &Game,
        limits: ScriptLimits,
        room: &str,
        state: Arc<str>,
    ) -> Result<Self, Failure> {
        let engine = Engine::start(&game.files, limits)?;
        engine.call::<()>(
            None,
            "open",
            &[Arg::Text(room), Arg::Text(&state)],
            Allowance::Upkeep,
        )?;
        let is_hook =
            |name: &&str| *name == "view" || name.starts_with("on") || name.contains(".on");
        let hooks: BTreeMap<_, _> =
            engine.names().filter(is_hook).map(|name| (name.to_owned(), 0)).collect();
        let exports = Exports {
            on_tick: hooks.contains_key("onTick"),
            on_input: hooks.contains_key("onInput"),
            view: hooks.contains_key("view"),
            behaviours_tick: hooks.keys().any(|name| name.ends_with(".onTick")),
            on_sound_end: hooks.keys().any(|name| name.ends_with("onSoundEnd")),
        };
        Ok(Self { engine, exports, hooks, state, is_state_unread: false })
    }

    pub(crate) fn exports_hook(&self, hook: &str) -> bool {
        self.hooks.contains_key(hook)
    }

    pub(crate) fn is_parked(&self, hook: &str) -> bool {
        self.hooks.get(hook).is_some_and(|failures| *failures >= FAILURES_TO_PARK)
    }

    pub(crate) fn parked(&self) -> impl Iterator<Item = &str> {
        self.hooks.keys().map(String::as_str).filter(|hook| self.is_parked(hook))
    }

    /// Runs a hook, and gives what it returned as JSON. `None` if it is parked or not exported.
    pub(crate) fn run(
        &mut self,
        world: &mut Box<World>,
        hook: &str,
        args: &[Arg<'_>],
    ) -> Option<Result<Option<String>, Failure>> {
        let failures = self.hooks.get_mut(hook).filter(|failures| **failures < FAILURES_TO_PARK)?;
        // A view only reads. Were it to count, every view would call for the next.
        self.is_state_unread |= hook != "view";
        let result = self.engine.call(Some(world), hook, args, Allowance::Hook);
        *failures = match result.as_ref().map_err(|failure: &Failure| &failure.cause) {
            Ok(_) | Err(Cause::Refused(_)) => 0,
            Err(Cause::Threw) if PLAYERS_HOOKS.contains(&hook) => 0,
            Err(Cause::Threw | Cause::Overran) => *failures + 1,
        };
        Some(result)
    }

    /// Calls one of the prelude's own entry points.
    pub(crate) fn tell(&self, name: &str, args: &[Arg<'_>]) -> Result<(), Failure> {
        self.engine.call(None, name, args, Allowance::Upkeep)
    }

    pub(crate) fn state(&self) -> &Arc<str> {
        &self.state
    }

    pub(crate) fn is_state_unread(&self) -> bool {
        self.is_state_unread
    }

    /// Takes in what hooks did to `room.state`. One that cannot be saved is put back.
    pub(crate) fn read_state(&mut self) -> Result<(), Failure> {
        if !std::mem::take(&mut self.is_state_unread) {
            return Ok(());
        }
        let state_bytes = self.engine.limits.state_bytes;
        let problem = match self.engine.call::<String>(None, "readState", &[], Allowance::Upkeep) {
            Ok(json) if json.len() <= state_bytes => {
                if json != *self.state {
                    self.state = json.into();
                }
                return Ok(());
            }
            Ok(json) => format!(
                "it is too big: {} bytes of JSON, and script.state_bytes is {state_bytes}",
                json.len()
            ),
            Err(failure) => failure.message,
        };
        self.put_state_back()?;
        Err(Failure::new(format!("room.state cannot be saved, and was put back: {problem}")))
    }

    pub(crate) fn put_state_back(&mut self) -> Result<(), Failure> {
        self.is_state_unread = false;
        self.tell("writeState", &[Arg::Text(&self.state)])
    }

    pub(crate) fn take_load_notes(&self) -> Vec<Note> {
        self.engine.take_notes()
    }

    pub(crate) fn heap_bytes(&self) -> i64 {
        self.engine.heap_bytes()
    }
}
