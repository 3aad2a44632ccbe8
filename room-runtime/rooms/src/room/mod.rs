//! One running room: its parts, and the order of its systems.

mod actions;
mod hooks;
mod movement;
mod saving;
mod seats;

use std::collections::{BTreeSet, VecDeque};
use std::rc::Rc;
use std::sync::Arc;
use std::time::Duration;

use link::save::{Claim, Orders, RoomFault};
use link::worker::{Conn, Gated, Outbound, RoomOutput, TickOutput};
use link::{Detach, Join};
use rules::Mover;
use rustc_hash::FxHashMap;
use serde_json::{Value, json};
use telemetry::events::{ResimTelemetry, RoomLoaded};
use telemetry::metrics::InstanceMetrics;
use telemetry::{Log, RoomLog};
use wire::clock::Time;
use wire::{Action, Chunk, ChunkKey, ClientMessage, EntityId, PlayerId, RoomId};

use hooks::LineBudget;
use saving::Saver;

use crate::format::{Meta, RoomData};
use crate::inputs::InputQueue;
use crate::ledger::Ledger;
use crate::pacer::Pacer;
use crate::physics::Physics;
use crate::resim::HealthMirror;
use crate::script::{Failure, Script};
use crate::terrain::Terrain;
use crate::world::{Table, World};
use crate::{Activity, Config, Game, JobResult, Outputs};

/// One part of a tick, which runs every so many ticks.
struct System {
    name: &'static str,
    every: u64,
    run: fn(&mut Room),
}

const SYSTEMS: [System; 11] = [
    System { name: "faults", every: 1, run: Room::obey_faults },
    System { name: "seats", every: 1, run: Room::tend_seats },
    System { name: "movement", every: 1, run: Room::move_characters },
    System { name: "actions", every: 1, run: Room::apply_actions },
    System { name: "timers", every: 1, run: Room::fire_timers },
    System { name: "scripts", every: 1, run: Room::tick_scripts },
    System { name: "physics", every: 1, run: Room::step_physics },
    System { name: "terrain", every: 1, run: Room::stream_terrain },
    System { name: "replication", every: 1, run: Room::replicate },
    System {
        name: "terrain_upkeep",
        every: 4,
        run: |room| room.terrain.handle_tick(&room.world, room.now),
    },
    System { name: "resim", every: 4, run: Room::report_resim },
];

/// What all rooms of an instance share.
pub(crate) struct Shared {
    pub(crate) config: Config,
    pub(crate) log: Log,
    pub(crate) metrics: Arc<InstanceMetrics>,
    pub(crate) activity: Activity,
}

/// Someone who holds a seat.
struct Player {
    id: PlayerId,
    entity: Option<EntityId>,
    connection: Option<Connection>,
    /// When the seat's absence is next acted on, on the room's clock.
    absent_until_ms: f64,
    ticks_without_input: u32,
}

struct Connection {
    conn: Conn,
    may_edit_board: bool,
    /// The save that its welcome waits for.
    welcome_save: u64,
    inputs: InputQueue,
    actions: VecDeque<Action>,
    /// The player's last action as of now, of the save in flight, and of the last durable save.
    applied: u64,
    saving: u64,
    answered: u64,
    /// The last view that it was sent, as JSON.
    view: Option<String>,
    chunks: FxHashMap<ChunkKey, Arc<Chunk>>,
    /// Where it stood, and the terrain's version, when it last had every chunk.
    chunks_as_of: Option<(ChunkKey, u64)>,
    sound_reports: LineBudget,
}

/// A room on its way off this instance.
pub(crate) struct Leaving {
    pub(crate) why: Detach,
    pub(crate) reason: &'static str,
}

pub(crate) struct Room {
    id: RoomId,
    pub(crate) epoch: u64,
    incarnation: String,
    pub(crate) game: Arc<Game>,
    shared: Rc<Shared>,
    pub(crate) log: Log,
    room_log: RoomLog,
    line_budget: LineBudget,
    pub(crate) orders: Orders,
    /// The time of the call that is under way.
    now: Time,
    started: Time,
    pub(crate) pacer: Pacer,
    pub(crate) leaving: Option<Leaving>,
    empty_since: Option<Time>,
    pub(crate) tick_cost: Duration,

    meta: Meta,
    world: Box<World>,
    ledger: Ledger,
    script: Script,
    terrain: Terrain,
    physics: Option<Box<Physics>>,
    mover: Mover,
    health: HealthMirror,
    last_resim: Option<ResimTelemetry>,
    saver: Saver,

    /// In the order in which they took their seats.
    players: Vec<Player>,
    /// Newcomers who wait for the ground at the spawn point.
    lobby: Vec<(Conn, Box<Join>)>,
    are_views_stale: bool,
    acks: Vec<(Conn, u64)>,
    out: Vec<Outbound>,
}

impl Room {
    pub(crate) fn start(
        id: RoomId,
        claim: Claim,
        data: RoomData,
        game: Arc<Game>,
        shared: Rc<Shared>,
        now: Time,
    ) -> Result<Box<Self>, Failure> {
        let config = &shared.config;
        let (log, room_log) = shared.log.for_room(&id).with_room_log();
        let script = Script::start(&game, config.script, id.as_str(), data.state.into())?;

        let is_new = data.meta.is_none();
        let mut world = Box::new(World::new(game.place.clone()));
        let meta;
        (meta, world.scalars) = data.meta.unwrap_or_default();
        if is_new {
            // The incarnation is sent to players, so it must not be the seed.
            world.scalars.random = fastrand::u64(..);
        }
        world.disturbed = data.entities.keys().copied().collect();
        (world.entities, world.overrides) = (Table::new(data.entities), Table::new(data.overrides));
        (world.agenda, world.board) = (Arc::new(data.agenda), data.board);
        world.board.set_place(game.place.clone());
        world.hears_sounds = script.exports.on_sound_end;
        world.notes = script.take_load_notes();

        let (tick_rate, view_distance) = (game.place.tick_rate, game.place.view_distance);
        let opened = Outbound::Opened {
            room: id.clone(),
            epoch: claim.epoch,
            save_seq: claim.save_seq,
            tick_rate,
            view_distance,
        };
        let mut room = Box::new(Self {
            id,
            epoch: claim.epoch,
            incarnation: claim.incarnation,
            terrain: Terrain::new(&world, config.rescue, log.clone(), shared.metrics.clone()),
            health: HealthMirror::new(config.resim, now),
            saver: Saver::new(claim.save_seq, data.format, &world, &script, now),
            pacer: Pacer::new(tick_rate, now),
            line_budget: LineBudget::new(now),
            out: vec![opened],
            ledger: data.ledger,
            orders: Orders::default(),
            started: now,
            leaving: None,
            empty_since: None,
            tick_cost: Duration::ZERO,
            physics: None,
            mover: Mover::default(),
            last_resim: None,
            players: Vec::new(),
            lobby: Vec::new(),
            are_views_stale: false,
            acks: Vec::new(),
            game,
            shared,
            log,
            room_log,
            now,
            meta,
            world,
            script,
        });
        room.log.emit(RoomLoaded { epoch: room.epoch });
        room.handle_orders(claim.orders);
        room.restore_seats();
        room.run_first_hook(&claim.options);
        room.stream_terrain();
        Ok(room)
    }

    /// Every call from outside starts here.
    pub(crate) fn at(&mut self, now: Time) -> &mut Self {
        self.now = now;
        self
    }

    pub(crate) fn tick(&mut self) {
        if let skipped @ 1.. = self.pacer.handle_tick(self.now) {
            self.shared.metrics.ticks_skipped_total.inc_by(skipped);
            let connections = self.players.iter_mut().flat_map(|player| &mut player.connection);
            connections.for_each(|connection| connection.inputs.handle_skipped(skipped));
        }
        self.world.scalars.tick += 1;
        self.world.scalars.time_ms += self.world.place.dt() * 1000.0;
        let tick = self.world.scalars.tick;
        for system in SYSTEMS.iter().filter(|system| tick.is_multiple_of(system.every)) {
            self.shared.activity.set_system(system.name);
            (system.run)(self);
            self.settle();
        }
    }

    pub(crate) fn handle_message(&mut self, conn: Conn, message: ClientMessage) {
        let Some(seat) = self.seat_of(conn).filter(|_| self.leaving.is_none()) else { return };
        match message {
            ClientMessage::Input(input) => self.queue_input(seat, input),
            ClientMessage::Action(action) => self.queue_action(seat, action),
            ClientMessage::Command(command) => self.handle_command(seat, &command),
        }
    }

    pub(crate) fn handle_job(&mut self, result: JobResult) {
        self.terrain.handle_result(result, &mut self.world, self.now);
        self.admit_lobby();
    }

    pub(crate) fn handle_orders(&mut self, orders: Orders) {
        if self.world.place.terrain.is_some() {
            self.terrain.set_faults(&orders.faults, &mut self.world);
        }
        if orders.move_asked {
            self.leave("move", Detach::Declined { reason: "move".into() });
        }
        self.orders = orders;
    }

    /// Stops the room. Its last save gives it up.
    pub(crate) fn leave(&mut self, reason: &'static str, why: Detach) {
        self.leaving.get_or_insert(Leaving { why, reason });
    }

    /// Ends a run of calls: cuts a save if one is due, and hands over what the room has to say.
    pub(crate) fn flush(&mut self, outputs: &mut Outputs) {
        self.settle();
        self.refresh_views();
        outputs.store.extend(self.poll_save().map(crate::StoreRequest::Save));
        while let Some((start, must_fail)) = self.terrain.poll_job(self.now) {
            let crate::terrain::Start { key, ticket, is_rebuild } = start;
            let (room, epoch, game) = (self.id.clone(), self.epoch, self.game.clone());
            outputs.jobs.push(crate::Job { room, epoch, ticket, key, game, is_rebuild, must_fail });
        }
        outputs.egress.append(&mut self.out);
    }

    /// Takes the room apart. Freeing a large board is slow, so that is left to another thread.
    pub(crate) fn dismantle(
        mut self: Box<Self>,
        why: Detach,
        outputs: &mut Outputs,
    ) -> Vec<(Conn, Box<Join>)> {
        outputs.egress.append(&mut self.out);
        outputs.egress.push(Outbound::Closed { room: self.id, why });
        outputs.rubbish.push(Box::new((self.world, self.ledger)));
        self.lobby
    }

    pub(crate) fn connections(&self) -> impl Iterator<Item = Conn> {
        self.players.iter().filter_map(|player| Some(player.connection.as_ref()?.conn))
    }

    pub(crate) fn inspect(&self) -> Value {
        let describe = |player: &Player| {
            let position = player
                .entity
                .and_then(|id| self.world.entities.get(id))
                .map(|entity| entity.state.metres());
            json!({"playerId": player.id, "connected": player.connection.is_some(), "position": position})
        };
        let mut report = json!({
            "roomId": self.id,
            "epoch": self.epoch,
            "gameVersion": self.game.version(),
            "tick": self.world.scalars.tick,
            "tickMicros": self.tick_cost.as_secs_f64() * 1e6,
            "heapBytes": self.script.heap_bytes(),
            "stateBytes": self.script.state().len(),
            "entities": self.world.entities.rows().len(),
            "tiles": self.world.board.len(),
            "parkedHooks": self.script.parked().collect::<Vec<_>>(),
            "faults": self.orders.faults,
            "resim": self.last_resim,
            "players": self.players.iter().map(describe).collect::<Value>(),
        });
        if let (Value::Object(report), Value::Object(terrain)) =
            (&mut report, self.terrain.describe(&self.world))
        {
            report.extend(terrain);
        }
        report
    }

    fn seat_of(&self, conn: Conn) -> Option<usize> {
        self.players
            .iter()
            .position(|player| player.connection.as_ref().is_some_and(|own| own.conn == conn))
    }

    fn send(&mut self, output: RoomOutput) {
        self.out.push(Outbound::Room(self.id.clone(), output));
    }

    /// Holds an item until a save that covers this moment is durable, and asks for that save.
    fn send_gated(&mut self, item: Gated) {
        let save_seq = self.saver.demand_save();
        self.send(RoomOutput::Gated { save_seq, item });
    }

    fn obey_faults(&mut self) {
        assert!(!self.orders.faults.contains(&RoomFault::Poison), "the fault poison is in force");
        if self.orders.faults.contains(&RoomFault::SlowTicks) {
            std::thread::sleep(Duration::from_millis(20));
        }
    }

    fn step_physics(&mut self) {
        let characters = self.players.iter().filter_map(|player| player.entity);
        for id in
            crate::physics::step(&mut self.physics, &mut self.world, &self.terrain, characters)
        {
            self.run_on_rest(id);
        }
    }

    fn replicate(&mut self) {
        let changes = self.world.entities.drain_changed();
        let (tick, acks) = (self.world.scalars.tick, std::mem::take(&mut self.acks));
        let mut output = TickOutput {
            tick,
            changed: Vec::with_capacity(changes.len()),
            removed: Vec::new(),
            acks,
            interest: Default::default(),
        };
        for (id, entity) in changes {
            match entity {
                Some(entity) => output.changed.push((id, entity.state.clone())),
                None => output.removed.push(id),
            }
        }
        self.send(RoomOutput::Tick(output));
    }

    fn report_resim(&mut self) {
        let Some(window) = self.health.poll_window(self.now) else { return };
        self.shared.metrics.resim_hot_windows_total.inc_by(window.telemetry.hot.into());
        self.log.emit(window.telemetry.clone());
        self.last_resim = Some(window.telemetry);
        window.recording.into_iter().for_each(|recording| self.log.emit(recording));
    }

    /// The chunks in which characters stand, and those of the spawn area.
    fn anchors(&self) -> BTreeSet<ChunkKey> {
        let grid = self.world.ground.grid();
        let characters =
            self.players.iter().filter_map(|player| self.world.entities.get(player.entity?));
        let standing =
            characters.map(|entity| entity.state.metres()).map(|[x, _, z]| grid.chunk_at(x, z));
        let [x, z] = self.world.place.spawn;
        // Collecting would sort them all first, and most are the same.
        let mut anchors = BTreeSet::from([grid.chunk_at(x, z)]);
        anchors.extend(standing);
        anchors
    }
}
