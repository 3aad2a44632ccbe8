//! One running room. It owns the parts and decides the order of their work; the rules are in them.

mod effects;
mod join_queue;
pub(crate) mod reports;
mod scripts;
mod snapshot;
mod standing;
mod timers;

use std::hash::BuildHasher;
use std::rc::Rc;
use std::sync::Arc;
use std::time::Duration;

use link::Detach;
use link::errand::{Errand, ErrandDone};
use link::load::RoomLoad;
use link::mail::{Answer, Delivery, OutboxStatus, Seen};
use link::save::{Claim, MoveOrder, Orders, RoomFault, Save};
use link::worker::{Conn, Gated, Outbound, RoomOutput};
use rustc_hash::FxBuildHasher;
use script::{Failure, GameLogic, HookKind};
use telemetry::by_version::GameSeries;
use telemetry::events::{RoomLoaded, RoomThrottled, RoomUnloaded};
use telemetry::metrics::observe_stall;
use wire::clock::Time;
use wire::{ClientMessage, Command, Input, RoomId, resume};
use world::{MailRules, Mailer, TerrainFaults, TerrainStreamer, World};

use effects::Parts;
use join_queue::JoinQueue;
use snapshot::Snapshots;
use standing::Standing;

use crate::activity::Work;
use crate::after_save::AfterSave;
use crate::budget::Budget;
use crate::context::{Context, RoomInfo, Shared};
use crate::game::Game;
use crate::hooks::{EngineLoss, GameState, Hooks, Lifecycle, Parking, ScriptLogger};
use crate::jobs::{Job, JobResult};
use crate::load::{Condition, Sample};
use crate::mail::{Mailbox, creation_answer};
use crate::messages::{Outputs, Receipt, StoreRequest, WaitingErrand, WaitingJoin};
use crate::outbox::Outbox;
use crate::pacer::Pacer;
use crate::phase::{Departure, Phase, PhaseEvent};
use crate::players::{Players, Turns, move_undriven};
use crate::saved::SavedRoom;
use crate::saver::{Saver, Urgency};
use crate::system::System;

/// A slow generator must not hold up a restored room's first tick for longer than this.
const GROUND_WAIT_MAX: Duration = Duration::from_millis(250);
/// Errands that may wait for one room's load or save, as in an outage of the store. More are refused.
pub(crate) const ERRANDS_MAX: usize = 256;
/// Where mail has woken many rooms, each sleeps again after this long without more.
const SHORT_IDLE: Duration = Duration::from_millis(250);
/// What the fault `slow_ticks` adds to each tick.
const SLOW_TICK: Duration = Duration::from_millis(20);

/// Feed a room with `handle_*` and `leave`. After a run of such calls, `handle_batch_end` refreshes
/// views, cuts a save if one is due, and hands over the outputs. When `handle_saved` returns a
/// reason, or the room is fenced, `dismantle` ends it.
pub(crate) struct Room {
    info: RoomInfo,
    orders: Orders,
    phase: Phase,
    /// Mail has woken it on a crowded instance, and no one has joined since.
    sleeps_soon: bool,
    pacer: Pacer,
    /// The first tick waits until then for the ground on which inputs will be replayed.
    ground_deadline: Option<Time>,
    last_tick: Time,
    /// Whether views have been refreshed since the last tick.
    are_views_fresh: bool,
    /// It is empty, and leaves its time to rooms with players until one comes.
    has_given_way: bool,
    budget: Budget,
    standing: Standing,
    world: Box<World>,
    terrain: TerrainStreamer,
    hooks: Hooks,
    join_queue: JoinQueue,
    players: Players,
    saver: Saver,
    mailbox: Mailbox,
    snapshots: Snapshots,
    receipts: AfterSave<(Receipt, ErrandDone)>,
    outbox: Outbox,
}

impl Room {
    pub(crate) fn start(
        id: RoomId,
        claim: Claim,
        mut saved: SavedRoom,
        game: Arc<Game>,
        (mut logic, parking): (GameLogic, Parking),
        shared: Rc<Shared>,
        now: Time,
    ) -> Result<Box<Self>, Failure> {
        let config = &shared.config;
        shared.activity.count_step();
        logic.open(&id, &saved.state)?;
        shared.activity.count_step();
        let (log, room_log) = shared.log.for_room(&id).with_room_log();

        if saved.meta.is_none() {
            // The incarnation is sent to players, so it must not be the seed.
            let seeded = |seed: u64| FxBuildHasher.hash_one((seed, id.as_str()));
            saved.world.counters.random =
                config.random_seed.map_or_else(|| fastrand::u64(..), seeded);
        }
        let meta = saved.meta.unwrap_or_default();
        let mut world = Box::new(World::new(game.place().clone(), saved.world));
        world.set_unix_ms(shared.unix_ms(now));
        world.scheduler().retry_failed(game.version());
        *world.mailer() = Mailer::new(MailRules {
            id_prefix: format!("msg_{}_", wire::random_token()),
            capacity: config.outbox,
            kinds: game.program().kinds().to_vec(),
            wants_replies: logic.exports_any(HookKind::Reply),
        });
        let players = Players::restore(saved.players, &meta, config, &world, now);
        let has_seats = players.seats().iter().next().is_some();
        let is_same_game = meta.game_version == game.version();
        let hooks = Hooks::new(
            logic,
            Lifecycle::restore(meta.game_version, meta.closed),
            GameState::new(saved.state, config.script.state_bytes),
            parking,
            ScriptLogger::new(log.clone(), shared.metrics.clone(), now),
            &mut world,
        );
        let opened = Outbound::Opened {
            room: id.clone(),
            epoch: claim.epoch,
            save_seq: claim.save_seq,
            rules: game.replication(),
        };
        let mut room = Box::new(Self {
            orders: Orders::default(),
            phase: Phase::START,
            sleeps_soon: false,
            pacer: Pacer::new(game.place().tick_rate, now),
            ground_deadline: has_seats.then_some(now + GROUND_WAIT_MAX),
            last_tick: now,
            are_views_fresh: false,
            has_given_way: false,
            budget: Budget::new(game.tick_period(), shared.scripts.clone())
                .lifted_if(config.lifts_budgets),
            standing: Standing::new(now),
            terrain: TerrainStreamer::new(
                &world,
                config.rescue,
                log.clone(),
                shared.metrics.clone(),
            ),
            world,
            hooks,
            join_queue: JoinQueue::new(now),
            players,
            saver: Saver::new(claim.save_seq, config.save_interval, now),
            mailbox: Mailbox::new(&claim),
            snapshots: Snapshots::new(saved.format, &claim, room_log),
            receipts: AfterSave::default(),
            outbox: Outbox::new(id.clone(), opened),
            info: RoomInfo {
                id,
                epoch: claim.epoch,
                incarnation: claim.incarnation.clone(),
                series: GameSeries::of(&shared.metrics, game.version()),
                game,
                is_same_game,
                shared,
                log,
            },
        });

        room.info.log.emit(RoomLoaded { epoch: claim.epoch });
        room.handle_orders(claim.orders.clone());
        room.handle_outbox(claim.outbox.clone());
        for seat in room.players.seats().iter() {
            room.hooks.set_player(seat.info(), now);
        }
        room.hooks.open(room.info.game.version(), &claim, &mut room.world, now);
        room.settle(now);
        room.run_system(System::Terrain, now);
        Ok(room)
    }

    pub(crate) fn info(&self) -> &RoomInfo {
        &self.info
    }

    pub(crate) fn orders(&self) -> &Orders {
        &self.orders
    }

    /// Whether it ticks and takes joins. If not, it is leaving, or has lost its engine.
    pub(crate) fn is_running(&self) -> bool {
        self.phase.is_running() && !self.hooks.is_lost()
    }

    pub(crate) fn engine_loss(&self) -> Option<EngineLoss> {
        self.hooks.engine_loss()
    }

    pub(crate) fn is_saving(&self) -> bool {
        self.saver.is_saving()
    }

    pub(crate) fn next_tick(&self) -> Time {
        self.ground_deadline.unwrap_or(self.pacer.deadline())
    }

    pub(crate) fn last_tick(&self) -> Time {
        self.last_tick
    }

    pub(crate) fn budget(&self) -> &Budget {
        &self.budget
    }

    /// Makes a call that counts against the room's budget.
    pub(crate) fn metered<T>(&mut self, call: impl FnOnce(&mut Self) -> T) -> T {
        self.budget.start();
        let result = call(self);
        self.budget.stop();
        result
    }

    /// Ends a window of measurement.
    pub(crate) fn end_window(&mut self, now: Time) -> Sample {
        self.budget.end_window();
        if self.budget.is_throttled() && self.standing.handle_throttled(now) {
            self.info.log.emit(RoomThrottled {
                tick_micros: self.budget.cost().as_micros() as u64,
                budget_micros: self.budget.per_tick().as_micros() as u64,
            });
        }
        let has_players = !self.is_empty();
        let load = RoomLoad {
            room: self.info.id.clone(),
            epoch: self.info.epoch,
            demand: self.budget.demand(),
            is_hog: self.budget.is_hog(),
        };
        let condition = Condition {
            tick_cost: self.budget.cost(),
            is_failing: self.hooks.is_failing(now),
            parked_hooks: self.hooks.parked_names().len(),
        };
        Sample { load, attendance: self.standing.end_window(has_players, now), condition }
    }

    pub(crate) fn connection_count(&self) -> usize {
        self.players.seats().connection_count()
    }

    /// Whether no one plays, watches or waits to get in.
    pub(crate) fn is_empty(&self) -> bool {
        self.connection_count() + self.players.spectator_count() == 0 && self.join_queue.is_empty()
    }

    pub(crate) fn handle_tick(&mut self, now: Time) {
        if !self.is_running() {
            return;
        }
        let lateness = now.saturating_sub(self.next_tick());
        if self.ground_deadline.take().is_some() {
            self.pacer.start_now(now);
        }
        self.last_tick = now;
        self.are_views_fresh = false;
        self.budget.handle_tick();
        let skipped = self.pacer.handle_tick(now);
        if self.connection_count() > 0 {
            observe_stall(&self.info.series.tick_lateness, lateness, self.pacer.period(), skipped);
        }
        if skipped > 0 {
            self.budget.handle_held_back();
            self.info.shared.metrics.ticks_skipped_total.inc_by(skipped);
            self.players.handle_skipped_ticks(skipped);
        }
        self.world.advance_clock();
        for system in System::IN_ORDER {
            let is_stopped = self.has_given_way && system.is_only_for_players();
            if system.runs_in(self.world.tick()) && !is_stopped {
                self.info.shared.activity.switch_to(Work::System(system));
                self.run_system(system, now);
                self.settle(now);
            }
        }
    }

    pub(crate) fn handle_tick_cost(&mut self, cost: Duration) {
        self.pacer.handle_cost(cost);
    }

    pub(crate) fn handle_attach(&mut self, waiting: WaitingJoin, now: Time) {
        // An edge never uses a number twice. If a broken one does, the number must not hold two seats.
        if self.players.seats().is_held_by_other(waiting.conn, &waiting.join.player) {
            self.handle_detach(waiting.conn, now);
        }
        let is_newcomer = self.players.seats().get(&waiting.join.player).is_none();
        let must_wait = || {
            !self.join_queue.is_empty()
                || self.join_queue.must_wait(&self.world, now)
                || self.budget.is_spent()
        };
        if is_newcomer && must_wait() {
            self.join_queue.add(waiting);
        } else {
            self.admit(waiting, now);
        }
    }

    /// Takes the latest inputs of a socket that has returned.
    pub(crate) fn handle_replay(&mut self, conn: Conn, inputs: Vec<Input>) {
        self.players.handle_replay(conn, inputs);
    }

    /// A connection has ended. Its player keeps the seat for a while.
    pub(crate) fn handle_detach(&mut self, conn: Conn, now: Time) {
        self.join_queue.remove(conn);
        let (players, mut cx) = self.lend(now);
        players.remove_spectator(&mut cx, conn);
        let Some(player) = self.players.handle_detach(conn) else { return };
        if self.is_running() {
            let (players, mut cx) = self.lend(now);
            players.mark_away(&mut cx, &player);
            self.settle(now);
        }
    }

    pub(crate) fn handle_message(&mut self, conn: Conn, message: ClientMessage, now: Time) {
        if !self.is_running() {
            return;
        }
        let (players, mut cx) = self.lend(now);
        match message {
            ClientMessage::Input(input) => players.handle_input(&cx, conn, input),
            ClientMessage::Action(action) => players.handle_action(&mut cx, conn, action),
            ClientMessage::Command(command) if command.name == resume::COMMAND => {
                if let Some(join) = players.handle_kept(conn, &command) {
                    self.admit(WaitingJoin::new(conn, Box::new(join)), now);
                }
            }
            ClientMessage::Command(command) => {
                if let Some(command) = players.admit_command(&mut cx, conn, command) {
                    self.run_command(conn, &command, now);
                }
            }
        }
    }

    pub(crate) fn handle_errand(
        &mut self,
        WaitingErrand { errand, receipt }: WaitingErrand,
        now: Time,
    ) {
        if !self.is_running() || self.receipts.len() >= ERRANDS_MAX {
            return;
        }
        let (players, mut cx) = self.lend(now);
        let mut answers = Vec::new();
        match errand {
            Errand::Kick { player, reason } => players.kick(&mut cx, &player, reason),
            Errand::Erase { player } => players.erase(&mut cx, &player),
            Errand::Open => answers.push(creation_answer(cx.hooks)),
            Errand::Wake { at } => {
                self.mailbox.handle_wake(at);
                timers::fire_alarms(&mut self.lend_all(now));
            }
            Errand::Deliver { seen, deliveries } => match self.deliver(seen, deliveries, now) {
                Some(given) => answers = given,
                None => return,
            },
        }
        self.settle(now);
        self.receipts.push(self.saver.demand(), (receipt, ErrandDone { answers }));
    }

    /// Takes the store's count of the room's outbox.
    pub(crate) fn handle_outbox(&mut self, status: OutboxStatus) {
        self.mailbox.handle_status(status, &mut self.world);
    }

    /// Unless someone joins, the room sleeps again as soon as no more mail comes.
    pub(crate) fn sleep_soon(&mut self) {
        self.sleeps_soon = true;
    }

    pub(crate) fn handle_job(&mut self, result: JobResult, now: Time) {
        self.terrain.handle_result(result.order(), result.into_chunk(), &mut self.world, now);
    }

    pub(crate) fn handle_orders(&mut self, orders: Orders) {
        if self.world.place().terrain.is_some() {
            let faults = TerrainFaults {
                lose_colliders: orders.faults.contains(&RoomFault::LoseColliders),
                fail_builds: orders.faults.contains(&RoomFault::FailBuilds),
                no_job_pool: orders.faults.contains(&RoomFault::RemoveJobPool),
            };
            self.terrain.handle_faults(faults, &mut self.world);
        }
        if let Some(order) = &orders.move_asked {
            self.leave(Departure::Move(order.reason));
        }
        self.orders = orders;
    }

    /// The save in flight is durable. If it was the room's last, this returns what edges are told.
    pub(crate) fn handle_saved(&mut self, outputs: &mut Outputs, now: Time) -> Option<Detach> {
        let durable = self.saver.handle_saved();
        let Shared { config, metrics, .. } = &*self.info.shared;
        let wait = now.saturating_sub(durable.cut_at);
        let held_up = wait.div_duration_f64(config.save_interval) as u64;
        observe_stall(&metrics.save_duration_seconds, wait, config.save_interval, held_up);
        outputs.receipts.extend(std::iter::from_fn(|| self.receipts.poll(durable.seq)));
        outputs.has_mail |= self.mailbox.handle_saved(durable.seq);
        for fact in durable.facts {
            self.info.log.publish(fact);
        }
        self.players.handle_saved(&self.info, durable.seq, now);
        self.outbox.send(RoomOutput::Durable(durable.seq));
        let Phase::Releasing(departure) = self.phase else { return None };
        Some(match (departure, &self.orders.move_asked) {
            (Departure::Move(reason), Some(MoveOrder { to: Some(to), .. })) => {
                Detach::HandedOver { to: to.clone(), reason: reason.as_str().into() }
            }
            _ => departure.detach(),
        })
    }

    pub(crate) fn demand_save(&mut self) {
        self.saver.demand();
    }

    pub(crate) fn give_way(&mut self) {
        self.has_given_way = true;
    }

    /// Stops the room. Its last save gives it up.
    pub(crate) fn leave(&mut self, departure: Departure) {
        self.phase.handle(PhaseEvent::AskedToLeave(departure));
    }

    pub(crate) fn handle_batch_end(&mut self, outputs: &mut Outputs, now: Time) {
        self.start_builds(outputs, now);
        self.settle(now);
        // Beyond the budget, views are refreshed only once a tick.
        if !self.are_views_fresh || !self.is_running() || !self.budget.is_spent() {
            self.are_views_fresh = true;
            if self.phase.has_saves_left() {
                let (players, mut cx) = self.lend(now);
                players.refresh_views(&mut cx);
            }
        }
        let (_, mut cx) = self.lend(now);
        for hook in cx.hooks.poll_newly_parked() {
            cx.announce_parked(None, &hook);
        }
        if self.saver.is_due(self.save_urgency(now), now) && self.sync_for_save(now) {
            outputs.ask_store(StoreRequest::Save(self.cut_save(now)));
        }
        outputs.send_all(self.outbox.drain());
    }

    /// Takes the room apart, and returns the joins that were still queued.
    pub(crate) fn dismantle(mut self, why: Detach, outputs: &mut Outputs) -> Vec<WaitingJoin> {
        outputs.send_all(self.outbox.drain());
        outputs.send(Outbound::Closed { room: self.info.id, why });
        // Freeing a large board is slow, so that is left to another thread.
        outputs.drop_later((self.world, self.players));
        self.join_queue.take_all()
    }

    fn lend(&mut self, now: Time) -> (&mut Players, Context<'_>) {
        let Parts { players, cx, .. } = self.lend_all(now);
        (players, cx)
    }

    fn lend_all(&mut self, now: Time) -> Parts<'_> {
        self.lend_with_snapshots(now).1
    }

    fn lend_with_snapshots(&mut self, now: Time) -> (&mut Snapshots, Parts<'_>) {
        self.world.set_unix_ms(self.info.shared.unix_ms(now));
        let cx = Context {
            now,
            room: &self.info,
            orders: &self.orders,
            world: &mut self.world,
            terrain: &mut self.terrain,
            hooks: &mut self.hooks,
            budget: &mut self.budget,
            saver: &mut self.saver,
            outbox: &mut self.outbox,
        };
        let parts = Parts {
            cx,
            players: &mut self.players,
            mailbox: &mut self.mailbox,
            phase: &mut self.phase,
        };
        (&mut self.snapshots, parts)
    }

    fn run_system(&mut self, system: System, now: Time) {
        let (players, mut cx) = self.lend(now);
        match system {
            System::Faults => obey_faults(cx.orders, cx.budget),
            System::Seats => self.update_seats(now),
            System::Movement => players.move_characters(&mut cx),
            System::Commands => self.run_commands(now),
            System::Actions => self.apply_actions(now),
            System::Timers => {
                let mut parts = self.lend_all(now);
                timers::fire_timers(&mut parts);
                timers::fire_alarms(&mut parts);
                scripts::run_sound_end_hooks(&mut parts.cx);
            }
            System::Scripts => scripts::run_tick_hooks(&mut cx),
            System::Npcs => move_undriven(&mut cx),
            System::Physics => {
                for object in cx.world.step_physics(players.seats().characters()) {
                    scripts::run_rest_hooks(&mut cx, object);
                }
            }
            System::Terrain => {
                if cx.world.place().terrain.is_some() {
                    cx.terrain.handle_tick(cx.world, players.seats().characters());
                    players.send_chunks(&mut cx);
                }
            }
            System::Replication => players.replicate(&mut cx),
            System::TerrainUpkeep => cx.terrain.handle_upkeep(cx.world, now),
            System::Resim => players.report_resim(&cx),
        }
    }

    fn update_seats(&mut self, now: Time) {
        // One newcomer gets in with each tick, however little of the budget is left.
        self.admit_next(now);
        self.admit_queued(now);
        for waiting in self.join_queue.take_decided(&self.orders.reserved, now) {
            self.answer_join(waiting, now);
        }
        let (players, mut cx) = self.lend(now);
        players.expire_seats(&mut cx);

        if !self.is_empty() {
            return;
        }
        if self.hooks.lifecycle().is_closed() {
            self.leave(Departure::AlreadyClosed);
        } else {
            let usual = self.info.shared.config.idle;
            let idle_timeout = if self.sleeps_soon { usual.min(SHORT_IDLE) } else { usual };
            self.phase.handle(PhaseEvent::SeenEmpty { now, idle_timeout });
        }
    }

    /// Another room has built most chunks already, and those need no job.
    fn start_builds(&mut self, outputs: &mut Outputs, now: Time) {
        let RoomInfo { id, epoch, game, .. } = &self.info;
        while let Some(order) = self.terrain.poll_order(now) {
            match game.chunks().find(order) {
                Some(built) => self.terrain.handle_result(order, Ok(built), &mut self.world, now),
                None => outputs.start_job(Job::new(Some(id.clone()), *epoch, game.clone(), order)),
            }
        }
        if let Some(deadline) = &mut self.ground_deadline
            && self.players.is_ground_loaded(&self.world)
        {
            *deadline = now.min(*deadline);
        }
        self.admit_queued(now);
    }

    fn admit_queued(&mut self, now: Time) {
        while !self.join_queue.is_empty() && !self.budget.is_spent() && self.admit_next(now) {}
    }

    /// Says whether there was anyone who could be answered.
    fn admit_next(&mut self, now: Time) -> bool {
        let is_ready = !self.join_queue.is_empty()
            && self.is_running()
            && !self.join_queue.must_wait(&self.world, now);
        if is_ready {
            let waiting = self.join_queue.take_first();
            self.admit(waiting, now);
        }
        is_ready
    }

    fn admit(&mut self, waiting: WaitingJoin, now: Time) {
        let (players, cx) = self.lend(now);
        if players.awaits_reservations(&cx, &waiting.join) {
            self.join_queue.set_aside(waiting, now);
        } else {
            self.answer_join(waiting, now);
        }
    }

    fn answer_join(&mut self, WaitingJoin { conn, join, inputs }: WaitingJoin, now: Time) {
        let (players, mut cx) = self.lend(now);
        match players.handle_join(&mut cx, conn, &join) {
            Ok(()) => {
                players.handle_replay(conn, inputs);
                self.has_given_way = false;
                self.sleeps_soon = false;
                self.phase.handle(PhaseEvent::Used);
            }
            Err(close) => {
                cx.outbox.send(RoomOutput::Refused { conn });
                // The reason may be a lock or a seat that a crash would take back.
                cx.send_gated(Gated::Detach(conn, Detach::Close(close)));
            }
        }
        self.settle(now);
    }

    /// Commands that have waited get half of the budget, so that a flood of them leaves time for actions.
    fn run_commands(&mut self, now: Time) {
        let mut turns = Turns::new(self.world.tick());
        let mut slice = None;
        while let Some((conn, command)) = self.players.poll_command(&mut turns, now) {
            let slice = *slice.get_or_insert_with(|| self.budget.start_slice());
            self.run_command(conn, &command, now);
            if self.budget.is_over(slice) {
                return self.note_backlog();
            }
        }
    }

    fn run_command(&mut self, conn: Conn, command: &Command, now: Time) {
        let (players, mut cx) = self.lend(now);
        players.run_command(&mut cx, conn, command);
        effects::settle_for(&mut self.lend_all(now), conn);
    }

    /// Actions get what is left of the budget, and at least half of it.
    fn apply_actions(&mut self, now: Time) {
        let mut turns = Turns::new(self.world.tick());
        let mut slice = None;
        while let Some((conn, action)) = self.players.poll_action(&mut turns, now) {
            let slice = *slice.get_or_insert_with(|| self.budget.start_slice());
            let (players, mut cx) = self.lend(now);
            players.apply_action(&mut cx, conn, action);
            effects::settle_for(&mut self.lend_all(now), conn);
            if self.budget.is_over(slice) && self.budget.is_spent() {
                return self.note_backlog();
            }
        }
    }

    fn note_backlog(&mut self) {
        if self.players.has_queued() {
            self.budget.handle_held_back();
        }
    }

    /// Answers the first deliveries: at least one that is new, and more while the budget lasts. Gives
    /// `None` if the first has to wait for a parked hook.
    fn deliver(&mut self, seen: Seen, deliveries: Vec<Delivery>, now: Time) -> Option<Vec<Answer>> {
        if self.sleeps_soon {
            self.phase.handle(PhaseEvent::Used);
        }
        let mut answers = Vec::new();
        for delivery in deliveries {
            let has_time = answers.is_empty() || !self.budget.is_spent();
            if !has_time || !self.mailbox.is_new(&delivery, seen) {
                break;
            }
            let Parts { mailbox, mut cx, .. } = self.lend_all(now);
            match mailbox.deliver(&mut cx, delivery) {
                Some(answer) => answers.push(answer),
                None if answers.is_empty() => return None,
                None => break,
            }
            self.settle(now);
        }
        Some(answers)
    }

    /// Does what hooks have asked for.
    fn settle(&mut self, now: Time) {
        effects::settle(&mut self.lend_all(now));
    }

    fn save_urgency(&self, now: Time) -> Urgency {
        if !self.is_running() {
            return Urgency::Immediate;
        }
        // The room's log takes a lock, so we look for changes only when the answer matters.
        if self.saver.has_interval_passed(now) && self.has_unsaved() {
            return Urgency::Routine;
        }
        Urgency::None
    }

    fn has_unsaved(&self) -> bool {
        self.world.has_unsaved()
            || self.players.has_unsaved()
            || self.hooks.has_unsaved()
            || self.snapshots.has_unsaved_log()
    }

    /// Says whether the room may be saved. Without its engine, its state may lag behind its world.
    fn sync_for_save(&mut self, now: Time) -> bool {
        self.info.shared.activity.switch_to(Work::Save);
        if self.phase.is_running() {
            self.hooks.sync_state(now);
        } else {
            self.hooks.finish_state(now);
        }
        !self.hooks.is_lost()
    }

    fn cut_save(&mut self, now: Time) -> Save {
        if let Phase::Leaving(departure) = self.phase {
            self.saver.add_fact(self.info.log.draft(RoomUnloaded { reason: departure.reason() }));
        }
        self.phase.handle(PhaseEvent::SaveCut);
        let release = !self.is_running();
        let (snapshots, parts) = self.lend_with_snapshots(now);
        snapshots.cut(parts, release)
    }
}

fn obey_faults(orders: &Orders, budget: &mut Budget) {
    assert!(!orders.faults.contains(&RoomFault::Poison), "the fault poison is in force");
    if orders.faults.contains(&RoomFault::SlowTicks) {
        #[expect(
            clippy::disallowed_methods,
            reason = "this fault exists to stall the real thread"
        )]
        std::thread::sleep(SLOW_TICK);
        budget.charge(SLOW_TICK);
    }
}
