//! An edge's control and routers, wired together, with a store and instances that a test plays.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::Duration;

use link::liveness::Liveness;
use link::{DeathReport, Detach, Join, Ticket, ToEdge};
use store::{InstanceRow, Registration, Roster, Status};
use telemetry::metrics::EdgeMetrics;
use telemetry::{Log, Sink};
use wire::clock::Time;
use wire::{ConnId, InstanceId, Protocol};

use crate::{
    BalanceConfig, Command, Control, FailoverConfig, FleetView, Member, PoolConfig, Probe, Router,
    RouterCommand, ShardId, SocketId,
};

pub(super) const MS: Duration = Duration::from_millis(1);
pub(super) const SECOND: Duration = Duration::from_secs(1);
pub(super) const CORES: usize = 4;
const PROBE_INTERVAL: Duration = Duration::from_millis(250);

/// A shard's number, and a socket on it.
pub(super) type Socket = (usize, SocketId);

pub(super) struct Bench {
    pub control: Control,
    pub routers: Vec<Router>,
    /// The view that the routers were last given.
    pub view: FleetView,
    pub now: Time,
    /// What the store holds.
    pub roster: Roster,
    pub is_store_away: bool,
    /// Instances that do not renew their lease.
    pub without_store: BTreeSet<InstanceId>,
    /// Instances that do not answer probes.
    pub unreachable: BTreeSet<InstanceId>,
}

pub(super) fn id(name: &str) -> InstanceId {
    name.parse().unwrap()
}

pub(super) fn answer_of(name: &str) -> Probe {
    Probe::Answered(Liveness { live: true, instance_id: id(name), workers: Vec::new() })
}

pub(super) fn dying() -> ToEdge {
    let report = DeathReport {
        worker: "sim".into(),
        cause: "panic".into(),
        exit_code: 70,
        detail: "on purpose".into(),
        room_id: None,
        system: None,
        stack: None,
    };
    ToEdge::Dying { report }
}

impl Bench {
    /// An edge with one shard. These instances are ready, and have started in this order.
    pub(super) fn with(names: &[&str]) -> Self {
        Self::new(1, None, names)
    }

    pub(super) fn new(shards: usize, pool: Option<PoolConfig>, names: &[&str]) -> Self {
        let log = Log::new(Sink::memory(), "", "");
        let metrics = Arc::new(EdgeMetrics::new(log.registry()));
        let config = FailoverConfig::new(PROBE_INTERVAL, 2 * SECOND, 30 * SECOND);
        let mut bench = Self {
            routers: (0..shards)
                .map(|_| Router::new(config, log.clone(), metrics.clone()))
                .collect(),
            control: Control::new(
                config,
                BalanceConfig { cores: CORES, ..BalanceConfig::default() },
                pool,
                shards,
                log,
                metrics,
            ),
            view: FleetView::default(),
            now: Time::ZERO,
            roster: Roster::default(),
            is_store_away: false,
            without_store: BTreeSet::new(),
            unreachable: BTreeSet::new(),
        };
        for name in names {
            bench.start(name);
        }
        bench.run_for(SECOND);
        bench.commands();
        bench.router_commands();
        bench
    }

    pub(super) fn register(&mut self, name: &str) {
        self.register_version(name, "");
    }

    pub(super) fn start_version(&mut self, name: &str, version: &str) {
        self.register_version(name, version);
        self.hear(name, ToEdge::Alive);
    }

    fn register_version(&mut self, name: &str, version: &str) {
        let started_at = self.now.as_millis() as u64 + self.roster.instances.len() as u64;
        let registration = Registration { capacity: 10, started_at, ..Registration::default() };
        let row = InstanceRow {
            id: id(name),
            registration,
            lease: 0,
            status: Status { game_version: version.into(), ..Status::default() },
            is_cordoned: false,
        };
        self.roster.instances.push(row);
        self.read_roster();
        self.exchange();
    }

    pub(super) fn start(&mut self, name: &str) {
        self.register(name);
        self.hear(name, ToEdge::Alive);
    }

    pub(super) fn row(&mut self, name: &str) -> &mut InstanceRow {
        self.roster.instances.iter_mut().find(|row| row.id == id(name)).unwrap()
    }

    pub(super) fn deregister(&mut self, name: &str) {
        self.roster.instances.retain(|row| row.id != id(name));
    }

    /// An instance says something on every shard's link.
    pub(super) fn hear(&mut self, name: &str, message: ToEdge) {
        for router in &mut self.routers {
            router.handle_message(&id(name), message.clone(), self.now);
        }
        self.exchange();
    }

    pub(super) fn hear_on(&mut self, shard: usize, name: &str, message: ToEdge) {
        self.routers[shard].handle_message(&id(name), message, self.now);
        self.exchange();
    }

    pub(super) fn lose_link(&mut self, shard: usize, name: &str) {
        self.routers[shard].handle_link_down(&id(name), self.now);
        self.exchange();
    }

    pub(super) fn read_roster(&mut self) {
        let query = self.control.begin_roster(self.now);
        let mut roster = self.roster.clone();
        roster.rooms.retain(|_| query.wants_rooms);
        let roster = if self.is_store_away { None } else { Some(roster) };
        self.control.handle_roster(roster, self.now);
    }

    pub(super) fn run_for(&mut self, time: Duration) {
        for _ in 0..time.div_duration_f64(PROBE_INTERVAL) as u32 {
            self.now += PROBE_INTERVAL;
            for row in &mut self.roster.instances {
                if !self.is_store_away && !self.without_store.contains(&row.id) {
                    row.lease += 1;
                }
                let is_reached = !self.unreachable.contains(&row.id);
                let probe = if is_reached { answer_of(row.id.as_str()) } else { Probe::Failed };
                self.control.handle_probe(&row.id, probe, self.now);
            }
            self.read_roster();
        }
    }

    /// Passes views and reports, until neither side has anything more to tell.
    pub(super) fn exchange(&mut self) {
        let mut is_quiet = false;
        while !is_quiet {
            is_quiet = true;
            let view = self.control.view();
            for (number, router) in self.routers.iter_mut().enumerate() {
                if view != self.view {
                    router.handle_view(&view, self.now);
                }
                router.advance(self.now);
                if let Some(report) = router.poll_report() {
                    is_quiet = false;
                    let placements = self.control.handle_report(ShardId(number), report, self.now);
                    router.handle_placements(placements, self.now);
                }
            }
            self.view = view;
        }
    }

    pub(super) fn member(&self, name: &str) -> &Member {
        self.control.fleet().member(&id(name)).unwrap()
    }

    pub(super) fn commands(&mut self) -> Vec<Command> {
        self.exchange();
        self.control.poll_commands()
    }

    pub(super) fn router_commands(&mut self) -> Vec<RouterCommand> {
        self.exchange();
        self.routers.iter_mut().flat_map(Router::poll_commands).collect()
    }

    /// The lines that go to the rooms' own logs, once control has gathered them.
    pub(super) fn recorded_moves(&mut self) -> Vec<String> {
        self.exchange();
        self.control.advance(self.now + SECOND);
        let lines = |command| match command {
            Command::RecordMoves(logs) => logs.into_values().flatten().collect(),
            _ => Vec::new(),
        };
        self.commands().into_iter().flat_map(lines).collect()
    }

    /// Each revocation since the last call, as the instance and the reason.
    pub(super) fn deaths(&mut self) -> Vec<String> {
        let describe = |command| match command {
            Command::Revoke(death) => Some(format!("{} {}", death.instance, death.reason.as_str())),
            _ => None,
        };
        self.commands().into_iter().filter_map(describe).collect()
    }

    pub(super) fn join(&mut self, shard: usize, room: &str, player: &str) -> Socket {
        let join = Join::anonymous(room.parse().unwrap(), player.parse().unwrap(), Protocol::Json);
        (shard, self.routers[shard].handle_join(join, self.now))
    }

    /// Where a socket is attached, once everything that is due has been done.
    pub(super) fn attached_to(&mut self, (shard, socket): Socket) -> String {
        self.router_commands();
        let attachment = self.routers[shard].attachment(socket);
        attachment.map_or("none".into(), |attachment| attachment.instance.to_string())
    }

    pub(super) fn welcome(&mut self, socket: Socket) {
        let ticket = Ticket { incarnation: "one".into(), number: 7 };
        self.answer(socket, |conn| ToEdge::Attached { conn, epoch: 1, ticket });
    }

    pub(super) fn turn_away(&mut self, socket: Socket, why: Detach) {
        self.answer(socket, |conn| ToEdge::Detached { conn, why });
    }

    /// Has a socket's instance answer its attachment.
    fn answer(&mut self, (shard, socket): Socket, answer: impl FnOnce(ConnId) -> ToEdge) {
        self.router_commands();
        let router = &mut self.routers[shard];
        let attachment = router.attachment(socket).unwrap().clone();
        router.handle_message(&attachment.instance, answer(attachment.conn), self.now);
    }
}
