//! The decisions that concern the whole edge: deaths, the pool, versions, and placement.

use std::collections::{BTreeMap, VecDeque};
use std::sync::Arc;
use std::time::Duration;

use store::{Roster, RosterQuery, RunningRoom};
use telemetry::Log;
use telemetry::events::RoomsRefused;
use telemetry::metrics::EdgeMetrics;
use wire::clock::Time;
use wire::{InstanceId, RoomId};

use crate::balance::Balancer;
use crate::capacity::Capacity;
use crate::config::{BalanceConfig, FailoverConfig, PoolConfig};
use crate::exchange::{FleetView, LinkEvent, Placement, PlacementRequest, ShardId, ShardReport};
use crate::fleet::{Command, Fleet};
use crate::guard::Guard;
use crate::load::Load;
use crate::member::{Member, Probe};
use crate::migration::Migration;
use crate::placement::{self, Situation, Spares};
use crate::pool::{Exit, Pool, PoolCommand};
use crate::standby::Standby;
use crate::versions::Versions;

/// The moves that the admin API can list. Older ones are still in their rooms' logs.
const RECENT_MOVES_MAX: usize = 200;
/// Moves are gathered for this long, so that a failover's are recorded after it, and in one write.
const RECORD_DELAY: Duration = Duration::from_millis(100);
/// While new rooms wait for others to be measured, the roster is read this often.
const WAITING_ROSTER_INTERVAL: Duration = Duration::from_millis(50);
const REFUSAL_LOG_INTERVAL: Duration = Duration::from_secs(60);

/// Why a rollout does not start.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum RolloutError {
    NoPool,
    UnderWay,
}

/// The fleet, the pool and placement of one edge.
///
/// Feed it with the `handle_*` methods. After each, and on a timer, call [`Self::advance`]. Then
/// do what [`Self::poll_commands`] and [`Self::poll_pool_commands`] hand over, and give the shards
/// [`Self::view`] if it has changed.
pub struct Control {
    fleet: Fleet,
    pool: Option<Pool>,
    spares: Spares,
    capacity: Capacity,
    versions: Versions,
    guard: Guard,
    migration: Migration,
    is_leader: bool,
    /// Present if rebalancing is enabled: one for each group of instances.
    balancers: Option<BTreeMap<String, Balancer>>,
    hog_instances_max: usize,
    /// By the shard's number: its last report, and the rooms that were placed in answer to it.
    loads: Vec<Load>,
    /// The latest `room_moved` lines, the newest first.
    recent_moves: VecDeque<String>,
    unrecorded_moves: BTreeMap<RoomId, Vec<String>>,
    record_at: Option<Time>,
    next_early_roster: Time,
    next_refusal_log: Time,
    commands: Vec<Command>,
    log: Log,
}

impl Control {
    /// `pool` is present if this edge starts its own instances.
    pub fn new(
        failover: FailoverConfig,
        balance: BalanceConfig,
        pool: Option<PoolConfig>,
        shards: usize,
        log: Log,
        metrics: Arc<EdgeMetrics>,
    ) -> Self {
        let spares = match pool {
            Some(pool) => Spares { count: pool.spares, active_min: pool.instances },
            None => Spares::default(),
        };
        let busy_instances_max = balance.cores * balance.instances_per_core;
        // Hogs must leave a core of this machine to the other rooms.
        let hog_instances_max = if pool.is_some() { busy_instances_max - 1 } else { usize::MAX };
        Self {
            capacity: Capacity::new(balance, pool.is_some()),
            versions: Versions::new(metrics.clone()),
            guard: Guard::default(),
            migration: Migration::default(),
            is_leader: false,
            balancers: balance.is_enabled.then(BTreeMap::new),
            hog_instances_max,
            pool: pool.map(|config| Pool::new(config, busy_instances_max, log.clone())),
            fleet: Fleet::new(failover, shards, log.clone(), metrics),
            spares,
            loads: vec![Load::default(); shards],
            recent_moves: VecDeque::new(),
            unrecorded_moves: BTreeMap::new(),
            record_at: None,
            next_early_roster: Time::ZERO,
            next_refusal_log: Time::ZERO,
            commands: Vec::new(),
            log,
        }
    }

    pub fn fleet(&self) -> &Fleet {
        &self.fleet
    }

    pub fn versions(&self) -> &Versions {
        &self.versions
    }

    /// Whether this edge does the work that one edge does for all, as of the last roster.
    pub fn is_leader(&self) -> bool {
        self.is_leader
    }

    /// The instance whose page and number of seats stand for the game.
    pub fn representative(&self) -> Option<&Member> {
        placement::representative(&self.fleet, &self.versions)
    }

    /// The instances to ask for a file of the game's page, in order. All are of one version.
    pub fn page_sources(&self) -> Vec<&Member> {
        placement::page_sources(&self.fleet, &self.versions)
    }

    /// The seats in a new room of one kind, unless no ready instance has that kind.
    pub fn seats(&self, kind: &str) -> Option<usize> {
        let others = self.fleet.members().filter(|member| member.takes_rooms());
        self.representative().into_iter().chain(others).find_map(|member| member.seats(kind))
    }

    /// The instance that should load a sleeping room for an errand.
    pub fn instance_for_errand(&self, room: &RoomId) -> Option<InstanceId> {
        placement::for_errand(&self.situation(&Load::sum(&self.loads)), room)
    }

    pub fn pool(&self) -> Option<&Pool> {
        self.pool.as_ref()
    }

    /// The latest `room_moved` lines, the newest first.
    pub fn recent_moves(&self) -> impl Iterator<Item = &String> {
        self.recent_moves.iter()
    }

    /// What the shards need to know.
    pub fn view(&self) -> FleetView {
        let standby = Standby::of(&self.fleet);
        let view = |member: &Member| (member.id().clone(), member.view(standby.rooms_for(member)));
        let instances = self.fleet.members().map(view);
        FleetView { instances: instances.collect() }
    }

    /// A read of the roster begins. Its result goes to [`Self::handle_roster`] before the next does.
    pub fn begin_roster(&mut self, now: Time) -> RosterQuery {
        let wants_rooms = self.is_leader && self.migration.is_due(&self.fleet, &self.versions, now);
        RosterQuery { wants_rooms, ..self.fleet.begin_roster() }
    }

    /// Takes the roster, or `None` if the store did not take the write.
    pub fn handle_roster(&mut self, roster: Option<Roster>, now: Time) {
        let Some(mut roster) = roster else { return self.fleet.handle_store_outage() };
        self.is_leader = !roster.is_follower;
        let rooms = std::mem::take(&mut roster.rooms);
        if self.versions.handle_rules(std::mem::take(&mut roster.versions)) {
            self.migration.handle_new_rules();
        }
        self.capacity.handle_edges(roster.other_edges + 1);
        self.fleet.handle_roster(roster, now);
        self.fleet.handle_blocks(|version| self.versions.is_blocked(version));
        self.versions.review(self.fleet.members(), now);
        self.capacity.review(&self.fleet, now);
        if self.is_leader {
            self.migrate(rooms, now);
            self.rebalance(now);
        }
    }

    /// Takes the cores that this edge's own process has lately used.
    pub fn handle_own_cpu(&mut self, cores: f64) {
        self.capacity.handle_own_cpu(cores);
    }

    /// An operator has cordoned an instance, or lifted that. The next roster says the same.
    pub fn handle_cordon_order(&mut self, id: &InstanceId, is_cordoned: bool) {
        self.fleet.handle_cordon(id, is_cordoned);
    }

    pub fn handle_probe(&mut self, id: &InstanceId, probe: Probe, now: Time) {
        self.fleet.handle_probe(id, probe, now);
    }

    /// The store has revoked an instance's lease.
    pub fn handle_revoked(&mut self, id: &InstanceId, now: Time) {
        self.fleet.handle_revoked(id, now);
    }

    /// An operator has asked an instance to drain, so it gets no more rooms.
    pub fn handle_drain_order(&mut self, id: &InstanceId) {
        self.fleet.handle_draining(id);
    }

    /// Takes a shard's report, and answers each of its requests.
    pub fn handle_report(
        &mut self,
        shard: ShardId,
        report: ShardReport,
        now: Time,
    ) -> Vec<Placement> {
        for (id, link) in report.links {
            self.fleet.handle_link(&id, shard, link);
        }
        for (id, event) in report.events {
            // The launcher is about to say how its own instance has ended, which tells more.
            let is_child = self.pool.as_ref().is_some_and(|pool| pool.has_child(&id));
            if !(is_child && matches!(event, LinkEvent::Refused)) {
                self.fleet.handle_link_event(&id, event, now);
            }
        }
        for room_move in report.moves {
            for line in &room_move.lines {
                self.recent_moves.push_front(line.clone());
            }
            self.unrecorded_moves.entry(room_move.room).or_default().extend(room_move.lines);
            self.record_at.get_or_insert(now + RECORD_DELAY);
        }
        self.recent_moves.truncate(RECENT_MOVES_MAX);
        self.loads[shard.0] = report.load;
        self.place_rooms(shard, report.requests, now)
    }

    /// An instance of the pool has written that it is ready.
    pub fn handle_announcement(&mut self, id: &InstanceId) {
        self.pool.as_mut().expect("only a pool starts instances").handle_announcement(id);
    }

    /// The process or container of an instance of the pool has ended.
    pub fn handle_exit(&mut self, id: &InstanceId, exit: Exit, now: Time) {
        let pool = self.pool.as_mut().expect("only a pool starts instances");
        pool.handle_exit(id, exit, &mut self.fleet, now);
    }

    /// An operator wants every instance of the pool replaced with a new one.
    pub fn handle_rollout_order(&mut self) -> Result<(), RolloutError> {
        let pool = self.pool.as_mut().ok_or(RolloutError::NoPool)?;
        if pool.is_rolling_out() {
            return Err(RolloutError::UnderWay);
        }
        pool.start_rollout();
        Ok(())
    }

    /// The edge is stopping, so the pool drains every instance and starts no more.
    pub fn handle_shutdown(&mut self, now: Time) {
        if let Some(pool) = &mut self.pool {
            pool.close(now);
        }
    }

    /// Acts on deadlines, and compares the pool with what it should be. It is safe to repeat.
    pub fn advance(&mut self, now: Time) {
        self.run_guard(now);
        if let Some(pool) = &mut self.pool {
            pool.advance(&mut self.fleet, &Load::sum(&self.loads), &self.capacity, now);
        }
        if self.record_at.take_if(|due| *due <= now).is_some() {
            self.commands.push(Command::RecordMoves(std::mem::take(&mut self.unrecorded_moves)));
        }
    }

    pub fn poll_commands(&mut self) -> Vec<Command> {
        let mut commands = self.fleet.poll_commands();
        commands.append(&mut self.commands);
        commands
    }

    pub fn poll_pool_commands(&mut self) -> Vec<PoolCommand> {
        self.pool.as_mut().map(Pool::poll_commands).unwrap_or_default()
    }

    fn situation<'a>(&'a self, load: &'a Load) -> Situation<'a> {
        let Self { fleet, versions, capacity, spares, .. } = self;
        Situation { fleet, versions, load, capacity, spares: *spares }
    }

    fn run_guard(&mut self, now: Time) {
        for (judged, reason) in self.guard.judge(&self.fleet, &self.versions, now) {
            self.versions.handle_verdict(&judged, &reason);
            self.fleet.handle_blocks(|version| self.versions.is_blocked(version));
            self.commands.push(Command::Block(Box::new(judged), reason));
        }
    }

    fn migrate(&mut self, rooms: Vec<RunningRoom>, now: Time) {
        if rooms.is_empty() {
            return;
        }
        let load = &Load::sum(&self.loads);
        let Self { fleet, versions, capacity, spares, migration, .. } = self;
        let situation = Situation { fleet, versions, load, capacity, spares: *spares };
        let moves = migration.plan(&situation, rooms, now);
        if !moves.is_empty() {
            self.commands.push(Command::Rebalance(moves));
        }
    }

    fn rebalance(&mut self, now: Time) {
        let groups = placement::balanced_groups(&self.situation(&Load::sum(&self.loads)));
        let Some(balancers) = &mut self.balancers else { return };
        balancers.retain(|name, _| groups.contains_key(name));
        for (name, nodes) in groups {
            let new = || Balancer::new(self.hog_instances_max);
            let moves = balancers.entry(name).or_insert_with(new).plan(nodes, now);
            if !moves.is_empty() {
                self.commands.push(Command::Rebalance(moves));
            }
        }
    }

    /// Each room is counted as soon as it is placed, so that rooms that ask together, from one
    /// shard or from several, do not all go to the same instance.
    fn place_rooms(
        &mut self,
        shard: ShardId,
        requests: Vec<PlacementRequest>,
        now: Time,
    ) -> Vec<Placement> {
        let mut total = Load::sum(&self.loads);
        let mut placements = Vec::with_capacity(requests.len());
        for request in requests {
            let instance = placement::place(&self.situation(&total), shard, &request);
            let mut is_refused = false;
            if let Some(instance) = &instance {
                total.count_placed(instance, request.is_moving);
                self.loads[shard.0].count_placed(instance, request.is_moving);
                self.capacity.handle_placed(instance, now);
            } else if !request.is_moving {
                is_refused = self.hold_or_refuse(now);
            }
            placements.push(Placement { room: request.room, instance, is_refused });
        }
        placements
    }

    /// A new room has found no instance. Says whether it is refused. If not, it waits.
    fn hold_or_refuse(&mut self, now: Time) -> bool {
        let is_growing = self.pool.as_ref().is_some_and(|pool| pool.booting().next().is_some());
        if self.capacity.is_exhausted(now) && !is_growing {
            if now >= self.next_refusal_log {
                self.next_refusal_log = now + REFUSAL_LOG_INTERVAL;
                self.log.emit(RoomsRefused {});
            }
            return true;
        }
        if self.capacity.is_measuring() && now >= self.next_early_roster {
            self.next_early_roster = now + WAITING_ROSTER_INTERVAL;
            self.commands.push(Command::ReadRoster);
        }
        false
    }
}
