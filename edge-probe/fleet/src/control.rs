//! The decisions that concern the whole edge: deaths, the pool, and placement.

use std::collections::VecDeque;
use std::sync::Arc;

use store::{Roster, RosterQuery};
use telemetry::Log;
use telemetry::metrics::EdgeMetrics;
use wire::InstanceId;
use wire::clock::Time;

use crate::config::{FailoverConfig, PoolConfig};
use crate::exchange::{FleetView, Placement, PlacementRequest, RoomMove, ShardId, ShardReport};
use crate::fleet::{Command, Fleet};
use crate::load::Load;
use crate::member::Probe;
use crate::placement::{self, Situation, Spares};
use crate::pool::{Exit, Pool, PoolCommand};

/// The moves that the admin API can list. Older ones are still in their rooms' logs.
const RECENT_MOVES_MAX: usize = 200;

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
    /// By the shard's number: its last report, and the rooms that were placed in answer to it.
    loads: Vec<Load>,
    /// The latest `room_moved` lines, the newest first.
    recent_moves: VecDeque<String>,
    unrecorded_moves: Vec<RoomMove>,
}

impl Control {
    /// `pool` is present if this edge starts its own instances.
    pub fn new(
        failover: FailoverConfig,
        pool: Option<PoolConfig>,
        shards: usize,
        log: Log,
        metrics: Arc<EdgeMetrics>,
    ) -> Self {
        let spares = match pool {
            Some(pool) => Spares { count: pool.spares, active_min: pool.instances },
            None => Spares::default(),
        };
        Self {
            pool: pool.map(|config| Pool::new(config, log.clone())),
            fleet: Fleet::new(failover, shards, log, metrics),
            spares,
            loads: vec![Load::default(); shards],
            recent_moves: VecDeque::new(),
            unrecorded_moves: Vec::new(),
        }
    }

    pub fn fleet(&self) -> &Fleet {
        &self.fleet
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
        let instances = self.fleet.members().map(|member| (member.id().clone(), member.view()));
        FleetView { instances: instances.collect() }
    }

    /// A read of the roster begins. Its result goes to [`Self::handle_roster`] before the next does.
    pub fn begin_roster(&mut self) -> RosterQuery {
        self.fleet.begin_roster()
    }

    /// Takes the roster, or `None` if the store did not take the write.
    pub fn handle_roster(&mut self, roster: Option<Roster>, now: Time) {
        match roster {
            Some(roster) => self.fleet.handle_roster(roster, now),
            None => self.fleet.handle_store_outage(),
        }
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
            self.fleet.handle_link_event(&id, event, now);
        }
        for room_move in report.moves {
            for line in &room_move.lines {
                self.recent_moves.push_front(line.clone());
            }
            self.unrecorded_moves.push(room_move);
        }
        self.recent_moves.truncate(RECENT_MOVES_MAX);
        self.loads[shard.0] = report.load;
        self.place_rooms(shard, report.requests)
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
        if let Some(pool) = &mut self.pool {
            pool.advance(&mut self.fleet, &Load::sum(&self.loads), now);
        }
    }

    pub fn poll_commands(&mut self) -> Vec<Command> {
        let mut commands = self.fleet.poll_commands();
        commands.extend(self.unrecorded_moves.drain(..).map(Command::RecordMove));
        commands
    }

    pub fn poll_pool_commands(&mut self) -> Vec<PoolCommand> {
        self.pool.as_mut().map(Pool::poll_commands).unwrap_or_default()
    }

    /// Each room is counted as soon as it is placed, so that rooms that ask together, from one
    /// shard or from several, do not all go to the same instance.
    fn place_rooms(&mut self, shard: ShardId, requests: Vec<PlacementRequest>) -> Vec<Placement> {
        let mut total = Load::sum(&self.loads);
        let mut placements = Vec::with_capacity(requests.len());
        for request in requests {
            let situation =
                Situation { fleet: &self.fleet, load: &total, spares: self.spares, shard };
            let instance = placement::place(&situation, &request);
            if let Some(instance) = &instance {
                total.count_placed(instance, request.is_moving);
                self.loads[shard.0].count_placed(instance, request.is_moving);
            }
            placements.push(Placement { room: request.room, instance });
        }
        placements
    }
}
