//! An instance's rooms: claiming them, running them and giving them up.

mod offenders;
mod slots;
mod standby;
mod warm_up;

use std::cell::Cell;
use std::rc::Rc;
use std::sync::Arc;
use std::time::Duration;

use link::errand::Errand;
use link::inspection::{RoomHealth, RoomReport};
use link::load::LoadReport;
use link::save::{Claim, Pin};
use link::worker::{Conn, Inbound, LinkId, Outbound};
use link::{Detach, Join};
use rustc_hash::{FxHashMap, FxHashSet};
use script::{Cause, Failure, Runtime};
use telemetry::Log;
use telemetry::by_version::GameSeries;
use telemetry::events::{InstanceOverloaded, RoomDeclined, RoomFenced, ScriptEngineLost};
use telemetry::metrics::InstanceMetrics;
use wire::clock::Time;
use wire::close::{self, Close};
use wire::{ClientMessage, Input, RoomId};

use offenders::Offenders;
use slots::Slots;
use standby::Standby;
use warm_up::WarmUp;

use crate::activity::{Activity, Work};
use crate::config::Config;
use crate::context::Shared;
use crate::game::Game;
use crate::hooks::EngineLoss;
use crate::jobs::{Job, JobResult};
use crate::load::{self, DueRoom, OverloadWatch};
use crate::messages::{Outputs, Receipt, StoreReply, StoreRequest, WaitingErrand, WaitingJoin};
use crate::phase::Departure;
use crate::room::{ERRANDS_MAX, Room, reports};
use crate::saved::SavedRoom;
use crate::system::System;

/// Connections that may wait for one room to load. It is far more than any room seats.
const WAITING_MAX: usize = 4096;
/// Mail may keep one in this many of an instance's places for rooms that are empty, and fill all but
/// the same share. Beyond that, a room that it wakes sleeps again at once, and leaves its place to players.
const PLACES_PER_EMPTY_ROOM: usize = 4;
const NO_SUCH_KIND: &str = "the game has no such kind of room";

/// Whether the host takes rooms. If it does not, it also gives up those that it has.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Intake {
    Open,
    /// For a worker's restart. Edges try this instance again.
    Paused,
    /// For a drain. Edges try another.
    Closed,
}

impl Intake {
    /// Why rooms must leave, if they must.
    fn departure(self) -> Option<Departure> {
        match self {
            Self::Open => None,
            Self::Paused => Some(Departure::Restart),
            Self::Closed => Some(Departure::Drain),
        }
    }
}

/// Every room of one instance. Its thread goes round this loop:
///
/// 1. Wait for a message, or until `poll_deadline`.
/// 2. Feed the messages to `handle_inbound`, `handle_store`, `handle_job`, `handle_errand` and the `set_*` methods.
/// 3. Call `tick` for each of `due_rooms`.
/// 4. Call `handle_batch_end`, which runs the games' views and cuts saves.
/// 5. Take `poll_outputs`, and pass them on in order.
/// 6. A few times a second, call `end_window`.
/// 7. With time to spare, call `step_standby` if `has_standby_work`.
///
/// Steps 4 and 5 may also come between any two other calls. A `poll_*` method runs no game code.
pub struct Host {
    shared: Rc<Shared>,
    game: Arc<Game>,
    /// Other instances may still lack `game`, so a room that left now could land on old code.
    keeps_old_rooms: bool,
    series: GameSeries,
    intake: Intake,
    is_store_up: bool,
    slots: Slots,
    /// The rooms that have been called in this batch.
    touched: FxHashSet<RoomId>,
    overload: OverloadWatch,
    standby: Standby,
    warm_up: WarmUp,
    offenders: Offenders,
    /// The ends of engines after which every room has been given up.
    losses_handled: u64,
    outputs: Outputs,
}

impl Host {
    /// A host with no rooms.
    pub fn new(
        game: Arc<Game>,
        config: Config,
        log: Log,
        metrics: Arc<InstanceMetrics>,
        activity: Activity,
    ) -> Self {
        log.set_build_info("instance", game.version());
        let scripts = Rc::new(Runtime::new(config.script, Rc::new(activity.clone())));
        scripts.warm_up();
        Self {
            series: GameSeries::of(&metrics, game.version()),
            shared: Rc::new(Shared {
                config,
                log,
                metrics,
                activity,
                scripts,
                unix_start: Cell::default(),
            }),
            warm_up: WarmUp::new(game.place()),
            game,
            keeps_old_rooms: false,
            intake: Intake::Open,
            is_store_up: true,
            slots: Slots::default(),
            touched: FxHashSet::default(),
            overload: OverloadWatch::default(),
            standby: Standby::default(),
            offenders: Offenders::default(),
            losses_handled: 0,
            outputs: Outputs::default(),
        }
    }

    /// Rooms that are loading, running or leaving.
    pub fn rooms(&self) -> impl ExactSizeIterator<Item = &RoomId> {
        self.slots.ids()
    }

    /// Connections that have a seat.
    pub fn players(&self) -> usize {
        self.slots.loaded().map(Room::connection_count).sum()
    }

    /// A running room's inner figures.
    pub fn inspect(&self, id: &RoomId) -> Option<RoomReport> {
        Some(reports::inspect(self.slots.room(id)?))
    }

    /// The facts from which an edge derives a running room's troubles.
    pub fn health(&self, id: &RoomId) -> Option<RoomHealth> {
        Some(reports::health(self.slots.room(id)?))
    }

    /// Sets the wall clock, on which `room.now` and alarms run. Until then it is the host's own time.
    pub fn set_wall_clock(&mut self, since_unix_epoch: Duration, now: Time) {
        self.shared.unix_start.set(since_unix_epoch.saturating_sub(now));
    }

    /// Has every running room cut a save at the end of this batch, changed or not.
    pub fn save_all(&mut self) {
        for room in self.slots.running_mut() {
            room.demand_save();
            self.touched.insert(room.info().id.clone());
        }
    }

    /// Opens, pauses or closes the host.
    pub fn set_intake(&mut self, intake: Intake) {
        self.intake = intake;
        self.release_unwanted();
    }

    /// Rooms that start from now on run the new code. Those that are running wait for `reload_rooms`.
    pub fn set_game(&mut self, game: Arc<Game>) {
        self.warm_up = WarmUp::new(game.place());
        self.series = GameSeries::only(&self.shared.metrics, game.version());
        self.shared.log.set_build_info("instance", game.version());
        self.game = game;
        self.standby.clear();
        self.offenders = Offenders::default();
        self.keeps_old_rooms = true;
    }

    /// Rooms that run old code are saved and loaded again, with their players.
    pub fn reload_rooms(&mut self) {
        self.keeps_old_rooms = false;
        self.release_unwanted();
    }

    /// When the next room is due to tick.
    pub fn poll_deadline(&self) -> Option<Time> {
        self.slots.running().map(Room::next_tick).min()
    }

    /// The rooms whose turn it is to tick. Others may be due too, and come in a later call.
    pub fn due_rooms(&self, now: Time) -> Vec<RoomId> {
        let due = self.slots.running().filter(|room| room.next_tick() <= now);
        let due = due.map(|room| DueRoom {
            id: &room.info().id,
            is_overrunning: room.budget().is_overrunning(),
            last_tick: room.last_tick(),
        });
        load::take_turns(due, now)
    }

    /// Ends a window of measurement, in which the thread was `busy` for this share of the time.
    pub fn end_window(&mut self, busy: f64, now: Time) -> LoadReport {
        let samples: Vec<_> = self.slots.running_mut().map(|room| room.end_window(now)).collect();
        for id in load::rooms_giving_way(&samples, busy) {
            self.slots.room_mut(&id).expect("the room was just sampled").give_way();
        }
        let loading = self.slots.len() - self.slots.loaded().count();
        let mut report = load::report(samples, loading, busy);

        let Shared { metrics, log, .. } = &*self.shared;
        report.vitals.script_errors = metrics.script_errors_total.get();
        self.series.parked_hooks.set(report.vitals.parked_hooks as i64);
        let throttled = self.slots.running().filter(|room| room.budget().is_throttled());
        metrics.rooms_throttled.set(throttled.count() as i64);
        metrics.sim_demand_ratio.set(report.demand);
        if self.overload.handle_report(&report, now) {
            let demand_pct = (report.demand * 100.0) as u64;
            log.emit(InstanceOverloaded { rooms: self.slots.len(), demand_pct });
        }
        report
    }

    /// The engines that wait for rooms.
    pub fn standby_engines(&self) -> usize {
        self.standby.len()
    }

    /// Whether there are fewer of those than edges have asked for, or more.
    pub fn has_standby_work(&self, now: Time) -> bool {
        self.intake == Intake::Open && self.standby.has_work(now)
    }

    /// Starts or drops one of them.
    pub fn step_standby(&mut self) {
        self.standby.step(&self.game, &self.shared.scripts);
    }

    /// The processor time of the processes that have run this host's scripts, if any have.
    pub fn engine_cpu_time(&self) -> Duration {
        self.shared.scripts.child_cpu_time()
    }

    /// Runs one tick of one room.
    pub fn tick(&mut self, id: &RoomId, now: Time) {
        self.with_room(id, Work::Tick, |room| room.handle_tick(now));
    }

    /// Records the time that a tick took, which only the caller can measure.
    pub fn note_tick_cost(&mut self, id: &RoomId, cost: Duration) {
        self.shared.metrics.tick_duration_seconds.observe(cost.as_secs_f64());
        if let Some(room) = self.slots.room_mut(id) {
            room.handle_tick_cost(cost);
        }
    }

    /// Takes one message from the network thread.
    pub fn handle_inbound(&mut self, message: Inbound, now: Time) {
        match message {
            Inbound::Attach(conn, join) => self.attach(WaitingJoin::new(conn, join), now),
            Inbound::Replay(conn, inputs) => self.replay(conn, inputs),
            Inbound::Message(conn, message) => self.deliver(conn, message, now),
            Inbound::Detach(conn) => self.detach(conn, Outbound::Forget(conn), now),
            Inbound::Expel(conn, why) => self.detach(conn, Outbound::Detach(conn, why), now),
            Inbound::Standby { rooms } => {
                self.standby.handle_wanted(rooms.min(self.shared.config.capacity), now)
            }
            Inbound::LinkDown(link) => self.detach_link(link, now),
        }
    }

    /// Takes one reply from the store's thread. One about an earlier epoch changes nothing.
    pub fn handle_store(&mut self, reply: StoreReply, now: Time) {
        match reply {
            StoreReply::Loaded { room, claim, data } => {
                self.start_room(&room, claim, data.into_saved(), now)
            }
            StoreReply::NotLoaded { room, why } => self.remove(&room, &why, now),
            StoreReply::Missing { room } => self.answer_missing(&room, now),
            StoreReply::Saved { room, epoch } if self.slots.holds(&room, epoch) => {
                let mut outputs = std::mem::take(&mut self.outputs);
                let saved = |room: &mut Room| room.handle_saved(&mut outputs, now);
                let departure = self.with_room(&room, Work::Save, saved).flatten();
                self.outputs = outputs;
                if let Some(why) = departure {
                    self.remove(&room, &why, now);
                }
            }
            StoreReply::Fenced { room, epoch } if self.slots.holds(&room, epoch) => {
                self.fence(&room, epoch, now)
            }
            StoreReply::Unsavable { room, epoch } if self.slots.holds(&room, epoch) => {
                // Nothing since its last save was acknowledged, so the next owner loses nothing.
                self.abandon(&room, epoch, &declined("unsavable"), now);
            }
            StoreReply::Saved { .. } | StoreReply::Fenced { .. } | StoreReply::Unsavable { .. } => {
            }
            StoreReply::Pins(pins) => self.reconcile_pins(pins, now),
            StoreReply::Away => self.is_store_up = false,
        }
    }

    /// Has a room do something for an edge. If it cannot now, the receipt is dropped.
    pub fn handle_errand(&mut self, id: &RoomId, errand: Errand, receipt: Receipt, now: Time) {
        let may_load = self.intake == Intake::Open
            && self.slots.len() < self.shared.config.capacity
            && self.game.for_room(id).is_some();
        if may_load && !self.slots.contains(id) {
            self.outputs.ask_store(StoreRequest::Claim { room: id.clone(), create: false });
            self.slots.open(id);
        }
        let Some(slot) = self.slots.get_mut(id) else { return };
        let waiting = WaitingErrand { errand, receipt };
        if slot.is_running() {
            self.run_errand(id, waiting, now);
        } else if slot.errands.len() < ERRANDS_MAX {
            slot.errands.push(waiting);
        }
    }

    /// Takes one result from the job pool.
    pub fn handle_job(&mut self, result: JobResult, now: Time) {
        let Some(id) = result.room().cloned() else {
            return self.warm_up.handle_result(result.into_chunk().is_ok());
        };
        if self.slots.holds(&id, result.epoch()) {
            self.with_room(&id, Work::System(System::Terrain), |room| room.handle_job(result, now));
        }
    }

    /// Ends a run of calls. Each room that took part refreshes its views, cuts a save if one is due,
    /// and moves what it has to say to the outputs.
    pub fn handle_batch_end(&mut self, now: Time) {
        for id in self.touched.drain() {
            if let Some(room) = self.slots.room_mut(&id) {
                let _in_room = self.shared.activity.enter(&id, Work::Views);
                room.metered(|room| room.handle_batch_end(&mut self.outputs, now));
            }
        }
        if self.shared.scripts.losses() > self.losses_handled {
            self.reload_lost_rooms(now);
        }
        // Rooms build the spawn area themselves.
        if self.slots.is_empty()
            && self.standby.is_wanted()
            && let Some(order) = self.warm_up.poll_order()
        {
            self.outputs.start_job(Job::new(None, 0, self.game.clone(), order));
        }
    }

    /// Hands over what is ready for the other threads.
    pub fn poll_outputs(&mut self) -> Outputs {
        std::mem::take(&mut self.outputs)
    }

    /// Calls a room, if it is loaded, so that it pays for the time, a stall is blamed on it, and the
    /// batch's end visits it.
    fn with_room<T>(
        &mut self,
        id: &RoomId,
        work: Work,
        call: impl FnOnce(&mut Room) -> T,
    ) -> Option<T> {
        let room = self.slots.room_mut(id)?;
        let _in_room = self.shared.activity.enter(id, work);
        self.touched.insert(id.clone());
        Some(room.metered(call))
    }

    /// Inputs and actions only join a queue, and what a command does goes out with the next tick. So
    /// this path, which every input takes, leaves the room out of the batch.
    fn deliver(&mut self, conn: Conn, message: ClientMessage, now: Time) {
        let Some((id, slot)) = self.slots.find_by_conn(conn) else { return };
        match (slot.room.as_deref_mut(), message) {
            (Some(room), message @ ClientMessage::Command(_)) => {
                let _in_room = self.shared.activity.enter(id, Work::System(System::Commands));
                room.metered(|room| room.handle_message(conn, message, now));
                // A room that the command has closed has no next tick to cut its last save.
                if !room.is_running() {
                    self.touched.insert(id.clone());
                }
            }
            (Some(room), message) => room.handle_message(conn, message, now),
            (None, ClientMessage::Input(input)) => slot.keep_inputs(conn, [input]),
            (None, ClientMessage::Action(_) | ClientMessage::Command(_)) => {}
        }
    }

    fn replay(&mut self, conn: Conn, inputs: Vec<Input>) {
        let Some((_, slot)) = self.slots.find_by_conn(conn) else {
            return;
        };
        match slot.room.as_deref_mut().filter(|room| room.is_running()) {
            Some(room) => room.handle_replay(conn, inputs),
            None => slot.keep_inputs(conn, inputs),
        }
    }

    fn attach(&mut self, waiting: WaitingJoin, now: Time) {
        let conn = waiting.conn;
        let id = waiting.join.room.clone();
        if let Err(why) = self.check_kind(&waiting.join) {
            return self.turn_away(conn, why);
        }
        if !self.slots.contains(&id) {
            if let Some(departure) = self.intake.departure() {
                return self.turn_away(conn, departure.detach());
            }
            if self.slots.len() >= self.shared.config.capacity {
                return self.turn_away(conn, declined("full"));
            }
            let create = waiting.join.creates_room();
            self.outputs.ask_store(StoreRequest::Claim { room: id.clone(), create });
        }
        let slot = self.slots.connect(conn, &id);
        if slot.is_running() {
            self.with_room(&id, Work::System(System::Seats), |room| {
                room.handle_attach(waiting, now)
            });
        } else if slot.waiting.len() < WAITING_MAX {
            slot.waiting.push(waiting);
        } else {
            let close = Close::new(close::TRY_LATER, "too many are waiting for this room");
            self.turn_away(conn, Detach::Close(close));
        }
    }

    /// This comes before the claim, so that a join which no room could take makes none.
    fn check_kind(&self, join: &Join) -> Result<(), Detach> {
        let close = match self.game.for_room(&join.room) {
            Some(game) if game.place().admits_players() => return Ok(()),
            Some(_) => Close::new(close::REFUSED, "this kind of room admits no players"),
            // Another version of the game has welcomed it, and may still run.
            None if join.ticket.is_some() => return Err(declined(NO_SUCH_KIND)),
            None => Close::new(close::GONE, NO_SUCH_KIND),
        };
        Err(Detach::Close(close))
    }

    fn turn_away(&mut self, conn: Conn, why: Detach) {
        self.slots.disconnect(conn);
        self.outputs.send(Outbound::Detach(conn, why));
    }

    fn detach(&mut self, conn: Conn, for_egress: Outbound, now: Time) {
        if let Some(id) = self.slots.disconnect(conn) {
            if let Some(slot) = self.slots.get_mut(&id) {
                slot.waiting.retain(|waiting| waiting.conn != conn);
            }
            self.with_room(&id, Work::System(System::Seats), |room| room.handle_detach(conn, now));
            // The egress thread must hear of the connection before it is told to forget it.
            self.handle_batch_end(now);
        }
        self.outputs.send(for_egress);
    }

    fn detach_link(&mut self, link: LinkId, now: Time) {
        for conn in self.slots.conns_on(link) {
            self.detach(conn, Outbound::Forget(conn), now);
        }
    }

    fn answer_missing(&mut self, id: &RoomId, now: Time) {
        let Some(slot) = self.slots.remove(id) else { return };
        for waiting in slot.waiting {
            if waiting.join.creates_room() {
                // A first join that came meanwhile makes the room anew.
                self.attach(waiting, now);
                continue;
            }
            let has_been_in = waiting.join.ticket.is_some();
            let reason = if has_been_in { "the room was deleted" } else { "there is no such room" };
            self.turn_away(waiting.conn, Detach::Close(Close::new(close::GONE, reason)));
        }
    }

    fn start_room(&mut self, id: &RoomId, claim: Claim, saved: SavedRoom, now: Time) {
        let epoch = claim.epoch;
        if let Some(departure) = self.intake.departure() {
            return self.abandon(id, epoch, &departure.detach(), now);
        }
        let Some(game) = self.game.for_room(id).cloned() else {
            return self.abandon(id, epoch, &declined(NO_SUCH_KIND), now);
        };
        let Some(parking) = self.offenders.admit(id, now) else {
            let reason = "its script keeps ending the engine";
            self.shared.log.for_room(id).emit(RoomDeclined { reason: reason.into() });
            return self.abandon(id, epoch, &declined(reason), now);
        };
        // Only a room whose players are waiting in their seats gets a ready engine, which is of the main kind.
        let has_seats = saved.players.values().any(|player| player.record.seat.is_some());
        let ready = if has_seats && id.kind().is_empty() { self.standby.take(now) } else { None };
        let started = {
            let _in_room = self.shared.activity.enter(id, Work::Load);
            let logic = match ready.filter(|logic| !logic.is_lost()) {
                Some(logic) => Ok(logic),
                None => game.program().start_logic(&self.shared.scripts),
            };
            let shared = self.shared.clone();
            logic.and_then(|logic| {
                Room::start(id.clone(), claim, saved, game, (logic, parking), shared, now)
            })
        };
        let room = match started {
            Ok(room) => room,
            Err(failure) => return self.handle_failed_start(id, epoch, &failure, now),
        };
        self.touched.insert(id.clone());
        let slot = self.slots.open(id);
        slot.room = Some(room);
        let joins = std::mem::take(&mut slot.waiting);
        let errands = std::mem::take(&mut slot.errands);
        let is_only_for_errands = joins.is_empty() && !errands.is_empty();
        let is_woken = errands.iter().any(|waiting| waiting.errand.wakes_room());
        for waiting in joins {
            self.attach(waiting, now);
        }
        for waiting in errands {
            self.run_errand(id, waiting, now);
        }
        if is_only_for_errands && !is_woken {
            // It goes back to sleep without a tick, so that its game's clock does not run.
            self.with_room(id, Work::Orders, |room| room.leave(Departure::Idle));
        } else if is_only_for_errands && self.is_crowded() {
            self.with_room(id, Work::Orders, Room::sleep_soon);
        }
    }

    fn handle_failed_start(&mut self, id: &RoomId, epoch: u64, failure: &Failure, now: Time) {
        self.shared.log.for_room(id).emit(RoomDeclined { reason: failure.to_string() });
        if failure.cause == Cause::EndedEngine {
            self.offenders.handle_lost(id, true, Default::default(), now);
        }
        self.abandon(id, epoch, &declined("the game does not start"), now);
    }

    /// The rooms of an engine that has ended go back to their last saves, as after a crash. A save that is
    /// in flight lands first, so that the store sees nothing of a room after it has been given up.
    fn reload_lost_rooms(&mut self, now: Time) {
        let mut ready = Vec::new();
        let mut is_done = true;
        for room in self.slots.loaded() {
            match room.engine_loss() {
                Some(_) if room.is_saving() => is_done = false,
                Some(loss) => ready.push((room.info().id.clone(), room.info().epoch, loss)),
                None => {}
            }
        }
        for (id, epoch, EngineLoss { is_guilty, reason, parking }) in ready {
            self.shared.log.for_room(&id).emit(ScriptEngineLost { guilty: is_guilty, reason });
            self.offenders.handle_lost(&id, is_guilty, parking, now);
            self.abandon(&id, epoch, &Detach::Retry, now);
        }
        if is_done {
            self.losses_handled = self.shared.scripts.losses();
            self.standby.clear();
            self.shared.scripts.warm_up();
        }
    }

    fn is_crowded(&self) -> bool {
        let capacity = self.shared.config.capacity;
        let share = capacity / PLACES_PER_EMPTY_ROOM;
        let empty = self.slots.running().filter(|room| room.is_empty()).count();
        empty > share || self.slots.len() >= capacity - share
    }

    fn run_errand(&mut self, id: &RoomId, errand: WaitingErrand, now: Time) {
        self.with_room(id, Work::Orders, |room| room.handle_errand(errand, now));
    }

    /// Gives up a claim without a save.
    fn abandon(&mut self, id: &RoomId, epoch: u64, why: &Detach, now: Time) {
        self.outputs.ask_store(StoreRequest::Abandon { room: id.clone(), epoch });
        self.remove(id, why, now);
    }

    fn fence(&mut self, id: &RoomId, epoch: u64, now: Time) {
        self.shared.log.for_room(id).emit(RoomFenced { epoch });
        self.remove(id, &declined("fenced"), now);
    }

    fn remove(&mut self, id: &RoomId, why: &Detach, now: Time) {
        let Some(slot) = self.slots.remove(id) else { return };
        // A join that met an idle room on its way out brings the room straight back.
        let tries_again = slot.room.is_some() && *why == Detach::Retry;
        let mut unanswered = match slot.room {
            Some(room) => room.dismantle(why.clone(), &mut self.outputs),
            None => Vec::new(),
        };
        unanswered.extend(slot.waiting);
        for waiting in unanswered {
            if tries_again {
                self.attach(waiting, now);
            } else {
                self.turn_away(waiting.conn, why.clone());
            }
        }
        if tries_again {
            for WaitingErrand { errand, receipt } in slot.errands {
                self.handle_errand(id, errand, receipt, now);
            }
        }
    }

    /// Makes the rooms here agree with those that the store has pinned to this instance.
    fn reconcile_pins(&mut self, pins: Vec<Pin>, now: Time) {
        self.is_store_up = true;
        let mut pins: FxHashMap<_, _> =
            pins.into_iter().map(|pin| ((pin.room, pin.epoch), (pin.orders, pin.outbox))).collect();
        // A leaving room's last save may have unpinned it already. Its reply will tell.
        let running: Vec<_> =
            self.slots.running().map(|room| (room.info().id.clone(), room.info().epoch)).collect();
        for (id, epoch) in running {
            let Some((orders, outbox)) = pins.remove(&(id.clone(), epoch)) else {
                self.fence(&id, epoch, now);
                continue;
            };
            let room = self.slots.room_mut(&id).expect("the room is running");
            room.handle_outbox(outbox);
            // If they cannot be read, the room plays on under the orders that it has.
            if let Ok(orders) = orders
                && *room.orders() != orders
            {
                self.with_room(&id, Work::Orders, |room| room.handle_orders(orders));
            }
        }
        // A pin outlives its room when a load fails, or when the reply to a claim is lost.
        for (room, epoch) in pins.into_keys() {
            if !self.slots.contains(&room) {
                self.outputs.ask_store(StoreRequest::Abandon { room, epoch });
            }
        }
        self.release_unwanted();
    }

    fn release_unwanted(&mut self) {
        // A leaving room stands still, so while its last save cannot land it had better play on.
        if !self.is_store_up {
            return;
        }
        for room in self.slots.loaded_mut() {
            let info = room.info();
            let runs_old_game =
                !self.game.for_room(&info.id).is_some_and(|game| Arc::ptr_eq(game, &info.game));
            match self.intake.departure() {
                Some(departure) => room.leave(departure),
                None if runs_old_game && !self.keeps_old_rooms => room.leave(Departure::Reload),
                None => continue,
            }
            self.touched.insert(room.info().id.clone());
        }
    }
}

fn declined(reason: &str) -> Detach {
    Detach::Declined { reason: reason.into() }
}

#[cfg(test)]
mod tests;
