//! What a room lends to the code that works for it, for the length of one call.

use std::cell::Cell;
use std::rc::Rc;
use std::sync::Arc;
use std::time::Duration;

use link::Join;
use link::save::Orders;
use link::worker::{Conn, Gated, RoomOutput};
use script::{Hook, Runtime};
use serde_json::Value;
use telemetry::Log;
use telemetry::by_version::GameSeries;
use telemetry::metrics::InstanceMetrics;
use wire::clock::{Time, millis};
use wire::{EntityId, RoomId, ServerMessage};
use world::{TerrainStreamer, World};

use crate::activity::Activity;
use crate::budget::Budget;
use crate::config::Config;
use crate::game::Game;
use crate::hooks::{HOOK_PARKED, HookResult, Hooks};
use crate::outbox::Outbox;
use crate::saver::Saver;

/// What all rooms of an instance share.
pub(crate) struct Shared {
    pub config: Config,
    pub log: Log,
    pub metrics: Arc<InstanceMetrics>,
    pub activity: Activity,
    pub scripts: Rc<Runtime>,
    /// The Unix time at which the host's own time was zero.
    pub unix_start: Cell<Duration>,
}

impl Shared {
    pub(crate) fn unix_ms(&self, now: Time) -> u64 {
        millis(self.unix_start.get() + now)
    }
}

/// What stays the same for as long as a room runs here.
pub(crate) struct RoomInfo {
    pub id: RoomId,
    pub epoch: u64,
    pub incarnation: String,
    /// The game, for this room's kind.
    pub game: Arc<Game>,
    /// Whether this very game made the room's last save, so that clients may keep what they have.
    pub is_same_game: bool,
    pub shared: Rc<Shared>,
    pub log: Log,
    pub series: GameSeries,
}

impl RoomInfo {
    /// Whether a socket had its last welcome in another incarnation.
    pub(crate) fn is_rewound_for(&self, join: &Join) -> bool {
        join.ticket.as_ref().is_some_and(|ticket| ticket.incarnation != self.incarnation)
    }
}

/// Borrows of a room's parts, and the time of the call. It has no state of its own.
pub(crate) struct Context<'a> {
    pub now: Time,
    pub room: &'a RoomInfo,
    pub orders: &'a Orders,
    pub world: &'a mut Box<World>,
    pub terrain: &'a mut TerrainStreamer,
    pub hooks: &'a mut Hooks,
    pub budget: &'a mut Budget,
    pub saver: &'a mut Saver,
    pub outbox: &'a mut Outbox,
}

impl Context<'_> {
    pub(crate) fn config(&self) -> &Config {
        &self.room.shared.config
    }

    pub(crate) fn metrics(&self) -> &InstanceMetrics {
        &self.room.shared.metrics
    }

    pub(crate) fn run_hook(&mut self, hook: Hook<'_>) -> HookResult<String> {
        self.room.shared.activity.count_step();
        self.hooks.run(hook, self.world, self.now)
    }

    pub(crate) fn tick_behaviours(
        &mut self,
        behaviours: &[String],
        pairs: &[(EntityId, usize)],
    ) -> usize {
        self.room.shared.activity.count_step();
        self.hooks.tick_behaviours(behaviours, pairs, self.world, self.now)
    }

    /// Tells one connection, or all, that a part of the game does not run.
    pub(crate) fn announce_parked(&mut self, to: Option<Conn>, hook: &str) {
        let message = format!("{hook} keeps failing, and is parked; the room's log says why");
        let error = ServerMessage::Error { code: HOOK_PARKED.into(), message };
        self.send_gated(Gated::Message(to, error));
    }

    pub(crate) fn run_staged(&mut self, hook: Hook<'_>) -> HookResult<Value> {
        self.room.shared.activity.count_step();
        self.hooks.run_staged(hook, self.world, self.now)
    }

    /// Holds an item until a save that covers this moment is durable, and asks for that save.
    pub(crate) fn send_gated(&mut self, item: Gated) {
        let save_seq = self.saver.demand();
        self.outbox.send(RoomOutput::Gated { save_seq, item });
    }

    /// Sends a game's event to one connection or to all. A cosmetic one skips the gate.
    pub(crate) fn send_event(&mut self, to: Option<Conn>, event: ServerMessage, is_cosmetic: bool) {
        if is_cosmetic {
            self.outbox.send(RoomOutput::Now(to, event));
        } else {
            self.send_gated(Gated::Message(to, event));
        }
    }

    /// An error acknowledges nothing, so it skips the gate.
    pub(crate) fn send_error(&mut self, conn: Conn, code: &str, message: String) {
        let error = ServerMessage::Error { code: code.into(), message };
        self.outbox.send(RoomOutput::Now(Some(conn), error));
    }
}
