//! The seam between a room and whichever engine runs its game.

use std::time::Duration;

use wire::{EntityId, PlayerId, RoomId};
use world::{Note, World};

use crate::failure::Failure;
use crate::hook::{Hook, HookId, HookKind};

/// What one room's scripts may use.
#[derive(Debug, Clone, Copy)]
pub struct ScriptLimits {
    /// For one call of a hook.
    pub time: Duration,
    pub memory_bytes: usize,
    /// For `room.state`, as JSON.
    pub state_bytes: usize,
    /// Reads the processor time of the calling thread. Budgets use it, so that a pause or a busy
    /// machine counts against no script.
    pub cpu_clock: fn() -> Duration,
}

/// What a game sees of a seated player.
#[derive(Debug, Clone, Copy)]
pub struct PlayerInfo<'a> {
    pub id: &'a PlayerId,
    /// The claims of the player's token, as JSON.
    pub claims: &'a str,
    pub character: Option<EntityId>,
    pub is_connected: bool,
}

/// One room's copy of a game, running in some engine.
///
/// An engine only runs code and keeps it within its [`ScriptLimits`]. Staging, parking and logging are
/// the room's work, so they are the same for every engine. Each call runs to its end, promises
/// included, and the game must be usable after any failure.
pub trait GameLogic {
    /// Gives the game its room, with `state` as the JSON of `room.state`. It comes once, before any hook.
    fn open(&mut self, room: &RoomId, state: &str) -> Result<(), Failure>;

    /// Whether the game has this hook. The answer never changes.
    fn exports(&self, hook: HookId<'_>) -> bool;

    /// Whether the game, or any of its behaviours, has a hook of this kind.
    fn exports_any(&self, kind: HookKind) -> bool;

    /// Runs a hook, and returns its result as JSON if it has one. The world is boxed so that an engine
    /// can cheaply take it for the length of the call.
    fn run(&mut self, hook: Hook<'_>, world: &mut Box<World>) -> Result<Option<String>, Failure>;

    /// Adds a player to `room.players`, or updates one. A hook may only name players who are there.
    fn set_player(&mut self, player: PlayerInfo<'_>) -> Result<(), Failure>;

    /// Takes a player out of `room.players`.
    fn remove_player(&mut self, player: &PlayerId) -> Result<(), Failure>;

    /// Adds someone to `room.spectators` with these claims, as JSON. `None` takes them out.
    fn set_spectator(&mut self, player: &PlayerId, claims: Option<&str>) -> Result<(), Failure>;

    /// Returns `room.state` as JSON.
    fn read_state(&mut self) -> Result<String, Failure>;

    /// Replaces `room.state`.
    fn write_state(&mut self, json: &str) -> Result<(), Failure>;

    /// What the game's modules wrote to the console as they loaded, when there was no world yet.
    fn take_load_notes(&mut self) -> Vec<Note>;

    /// The memory that the game uses.
    fn heap_bytes(&self) -> i64;
}
