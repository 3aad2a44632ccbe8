//! One room's copy of a game. Each call passes the primitives that `prelude/hooks.js` expects.

use serde::Deserialize;
use wire::{EntityId, PlayerId, RoomId};
use world::{Body, Note, World};

use crate::engine::Arg::{self, Number, Text};
use crate::engine::{Engine, Entry, Function};
use crate::failure::Failure;
use crate::files::Files;
use crate::hook::{Hook, HookId, HookKind, HookMap};
use crate::runtime::Runtime;
use crate::state::{Demand, Form, StateChange, StoredState};

/// What an async hook returns in place of its result.
const PENDING: &str = "pending";

/// What a game sees of a seated player.
#[derive(Debug, Clone, Copy)]
pub struct PlayerInfo<'a> {
    pub id: &'a PlayerId,
    /// The claims of the player's token, as JSON.
    pub claims: &'a str,
    pub character: Option<EntityId>,
    pub is_connected: bool,
}

/// What a game exports for one kind of room, beside its hooks.
#[derive(Debug, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Declarations {
    pub api_version: u32,
    /// JSON.
    pub place: String,
    /// The names of all of the game's further kinds.
    pub kinds: Vec<String>,
    pub has_height_at: bool,
    pub has_tile_at: bool,
    pub has_move: bool,
}

/// How far a batch of behaviours has come.
#[derive(Debug)]
pub struct BatchEnd {
    /// How many hooks have run, which is at least one.
    pub ran: usize,
    /// Of the last of those. All before it succeeded.
    pub failure: Option<Failure>,
}

/// A game, running in some engine.
///
/// It only runs code, and keeps it within its limits. Staging, parking and logging are the room's work.
/// Call `open` once, before any hook. The game is usable after any failure, unless `is_lost`.
pub struct GameLogic {
    engine: Box<dyn Engine>,
    hooks: HookMap<()>,
    /// For the calls that must not see the room's world. It takes their notes.
    no_world: Box<World>,
    /// The form in which the game's `apiVersion` writes tags.
    tagged_form: Form,
}

impl GameLogic {
    pub(crate) fn start(
        runtime: &Runtime,
        files: &Files,
        kind: &str,
        tagged_form: Form,
    ) -> Result<Self, Failure> {
        let mut no_world = Box::default();
        let engine = runtime.start(files, kind, &mut no_world)?;
        let mut hooks = HookMap::default();
        for name in engine.function_names() {
            if let Some(hook) = HookId::parse(&name) {
                hooks.insert(hook, ());
            }
        }
        Ok(Self { engine, hooks, no_world, tagged_form })
    }

    /// Gives the game its room.
    pub fn open(&mut self, room: &RoomId, state: &StoredState) -> Result<(), Failure> {
        self.call(Entry::SetRoomId, &[Text(room.as_str())])?;
        self.load_state(state)
    }

    /// Whether the game has this hook. The answer never changes.
    pub fn exports(&self, hook: HookId<'_>) -> bool {
        self.hooks.get(hook).is_some()
    }

    /// Whether the game, or any of its behaviours, has a hook of this kind.
    pub fn exports_any(&self, kind: HookKind) -> bool {
        self.hooks.contains_kind(kind)
    }

    /// Runs a hook, and returns its result as JSON if it has one.
    pub fn run(
        &mut self,
        hook: Hook<'_>,
        world: &mut Box<World>,
    ) -> Result<Option<String>, Failure> {
        let function = Function::Hook(hook.id());
        let result = with_args(hook, |args| self.engine.call(function, args, world))?;
        if result.as_deref() == Some(PENDING) {
            return self.call(Entry::SettledResult, &[]);
        }
        Ok(result)
    }

    /// Runs `onTick` for pairs of an object and an index into `behaviours`, in one call. It stops after a
    /// hook that fails, removes an object, changes an object's behaviours or is async.
    pub fn tick_behaviours(
        &mut self,
        behaviours: &[String],
        pairs: &[(EntityId, usize)],
        world: &mut Box<World>,
    ) -> BatchEnd {
        assert!(!pairs.is_empty(), "a batch runs at least one hook");
        let names = serde_json::json!(behaviours).to_string();
        let numbers: Vec<_> =
            pairs.iter().flat_map(|(object, index)| [object.0 as f64, *index as f64]).collect();
        let args = [Text(&names), Arg::Numbers(&numbers), Number(world.place().dt())];
        let failure = self.engine.call(Function::Entry(Entry::TickBehaviours), &args, world).err();
        BatchEnd { ran: (self.engine.cursor() + 1).min(pairs.len()), failure }
    }

    /// Adds a player to `room.players`, or updates one. A hook may only name players who are there.
    pub fn set_player(&mut self, player: PlayerInfo<'_>) -> Result<(), Failure> {
        let args = [
            Text(player.id.as_str()),
            Text(player.claims),
            player.character.map_or(Arg::Missing, number_of),
            Number(player.is_connected.into()),
        ];
        self.call(Entry::Seat, &args).map(drop)
    }

    /// Takes a player out of `room.players`.
    pub fn remove_player(&mut self, player: &PlayerId) -> Result<(), Failure> {
        self.call(Entry::Unseat, &[Text(player.as_str())]).map(drop)
    }

    /// Adds someone to `room.spectators` with these claims, as JSON. `None` takes them out.
    pub fn set_spectator(
        &mut self,
        player: &PlayerId,
        claims: Option<&str>,
    ) -> Result<(), Failure> {
        self.call(Entry::Spectator, &[Text(player.as_str()), claims.into()]).map(drop)
    }

    /// Says how `room.state` differs from what it was at the last sync or load. After a failure,
    /// call `undo_state` or `load_state`.
    pub fn sync_state(&mut self, demand: Demand) -> Result<Option<StateChange>, Failure> {
        let answer = self.call(Entry::SyncState, &[Text(demand.name())])?;
        Ok(answer.map(|answer| match answer.split_at(1) {
            ("P", patch) => StateChange::Patch(patch.into()),
            ("T", tagged) => StateChange::Whole(StoredState::whole(self.tagged_form, tagged)),
            (_, json) => StateChange::Whole(StoredState::whole(Form::Json, json)),
        }))
    }

    /// Makes `room.state` what it was at the last sync. If this gives `false`, call `load_state`.
    pub fn undo_state(&mut self) -> bool {
        self.call(Entry::UndoState, &[]).is_ok_and(|answer| answer.is_some())
    }

    /// Replaces `room.state`.
    pub fn load_state(&mut self, state: &StoredState) -> Result<(), Failure> {
        let patches = state.patches.concat();
        let args = [Text(state.form.name()), Text(&state.base), Text(&patches)];
        self.call(Entry::LoadState, &args).map(drop)
    }

    /// What has been written to the console, or warned of, outside of hooks.
    pub fn take_notes(&mut self) -> Vec<Note> {
        self.no_world.take_notes()
    }

    /// Whether the process that ran the game has ended, and has taken `room.state` with it.
    pub fn is_lost(&self) -> bool {
        self.engine.is_lost()
    }

    /// Why that process has ended.
    pub fn loss_reason(&self) -> String {
        self.engine.loss_reason()
    }

    /// The memory that the game uses.
    pub fn heap_bytes(&self) -> i64 {
        self.engine.heap_bytes()
    }

    /// Calls one of the prelude's own functions that answers in JSON.
    pub(crate) fn ask<T: for<'de> Deserialize<'de>>(
        &mut self,
        entry: Entry,
        args: &[Arg<'_>],
    ) -> Result<T, Failure> {
        let json = self.call(entry, args)?.unwrap_or_default();
        serde_json::from_slice(&wire::json::well_formed(json.as_bytes()))
            .map_err(|error| Failure::new(format!("{}: {error}", entry.name())))
    }

    fn call(&mut self, entry: Entry, args: &[Arg<'_>]) -> Result<Option<String>, Failure> {
        self.engine.call(Function::Entry(entry), args, &mut self.no_world)
    }
}

fn number_of(object: EntityId) -> Arg<'static> {
    Number(object.0 as f64)
}

fn with_args<T>(hook: Hook<'_>, call: impl FnOnce(&[Arg<'_>]) -> T) -> T {
    match hook {
        Hook::Create { options, is_trusted } => call(&[Text(options), Number(is_trusted.into())]),
        Hook::Load { from_version } => call(&[Text(from_version)]),
        Hook::Join { player }
        | Hook::Spectate { player }
        | Hook::Leave { player }
        | Hook::Erase { player }
        | Hook::Disconnect { player }
        | Hook::Reconnect { player } => call(&[Text(player.as_str())]),
        Hook::View { player, is_spectator } => {
            call(&[Text(player.as_str()), Number(is_spectator.into())])
        }
        Hook::Call { name, args, from } => {
            call(&[Text(name), args.into(), from.map(RoomId::as_str).into()])
        }
        Hook::Reply { reply } => call(&[Text(reply)]),
        Hook::Action { player, name, args } | Hook::Command { player, name, args } => {
            call(&[Text(player.as_str()), Text(name), args.into()])
        }
        Hook::Input { player, input, seen_tick } => {
            let [x, z] = rules::clamp_to_unit(input.movement);
            call(&[
                Text(player.as_str()),
                Number(input.seq as f64),
                Number(x),
                Number(z),
                input.yaw.map_or(Arg::Missing, Number),
                Number(input.jump.into()),
                input.data.as_deref().map(|data| data.get()).into(),
                Number(seen_tick),
            ])
        }
        Hook::Move { body: Body([x, y, z, yaw, vertical_speed]), motion, input, dt } => {
            let [move_x, move_z] = rules::clamp_to_unit(input.movement);
            call(&[
                Number(x),
                Number(y),
                Number(z),
                Number(yaw),
                Number(vertical_speed),
                Text(motion),
                Number(move_x),
                Number(move_z),
                input.yaw.map_or(Arg::Missing, Number),
                Number(input.jump.into()),
                input.data.as_deref().map(|data| data.get()).into(),
                Number(dt),
            ])
        }
        Hook::Tick { dt } => call(&[Number(dt)]),
        Hook::Timer { name, data } => call(&[Text(name), Text(data)]),
        Hook::Rest { object } | Hook::BehaviourRest { object, .. } => call(&[number_of(object)]),
        Hook::SoundEnd { sound, clip } => call(&[Number(sound as f64), Text(clip)]),
        Hook::BehaviourTick { object, dt, .. } => call(&[number_of(object), Number(dt)]),
        Hook::BehaviourSoundEnd { object, sound, clip, .. } => {
            call(&[number_of(object), Number(sound as f64), Text(clip)])
        }
    }
}
