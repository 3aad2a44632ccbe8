//! The edge's decisions, with a store and instances that the tests play.

mod fleet;
mod placement;
mod pool;
mod router;

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::Duration;

use link::ToEdge;
use link::liveness::Liveness;
use store::{InstanceRow, Registration, Roster, Status};
use telemetry::metrics::EdgeMetrics;
use telemetry::{Log, Sink};
use wire::InstanceId;
use wire::clock::Time;

use super::*;

const MS: Duration = Duration::from_millis(1);
const SECOND: Duration = Duration::from_secs(1);
const PROBE_INTERVAL: Duration = Duration::from_millis(250);

struct Bench {
    router: Router,
    now: Time,
    /// What the store holds.
    roster: Roster,
    is_store_away: bool,
    /// Instances that do not renew their lease, and those that do not answer probes.
    without_store: BTreeSet<InstanceId>,
    unreachable: BTreeSet<InstanceId>,
}

fn id(name: &str) -> InstanceId {
    name.parse().unwrap()
}

fn answer_of(name: &str) -> Probe {
    Probe::Answered(Liveness { live: true, instance_id: id(name), workers: Vec::new() })
}

impl Bench {
    /// These instances are ready, and have started in this order.
    fn with(names: &[&str]) -> Self {
        let log = Log::new(Sink::memory(), "", "");
        let metrics = Arc::new(EdgeMetrics::new(log.registry()));
        let rules = Rules::new(PROBE_INTERVAL, 2 * SECOND, 30 * SECOND);
        let mut bench = Self {
            router: Router::new(rules, (0, 0), log, metrics),
            now: Time::ZERO,
            roster: Roster::default(),
            is_store_away: false,
            without_store: BTreeSet::new(),
            unreachable: BTreeSet::new(),
        };
        names.iter().for_each(|name| bench.start(name));
        bench.run_for(SECOND);
        bench.commands();
        bench
    }

    fn register(&mut self, name: &str) {
        let started_at = self.roster.instances.len() as u64;
        let registration = Registration { capacity: 10, started_at, ..Registration::default() };
        let row = InstanceRow { id: id(name), registration, lease: 0, status: Status::default() };
        self.roster.instances.push(row);
        self.read_roster();
    }

    fn start(&mut self, name: &str) {
        self.register(name);
        self.hear(name, ToEdge::Alive);
    }

    fn row(&mut self, name: &str) -> &mut InstanceRow {
        self.roster.instances.iter_mut().find(|row| row.id == id(name)).unwrap()
    }

    fn deregister(&mut self, name: &str) {
        self.roster.instances.retain(|row| row.id != id(name));
    }

    fn hear(&mut self, name: &str, message: ToEdge) {
        self.router.handle_message(&id(name), message, self.now);
    }

    fn read_roster(&mut self) {
        self.router.fleet.begin_roster();
        let roster = (!self.is_store_away).then(|| self.roster.clone());
        self.router.fleet.handle_roster(roster, self.now);
    }

    fn run_for(&mut self, time: Duration) {
        for _ in 0..time.div_duration_f64(PROBE_INTERVAL) as u32 {
            self.now += PROBE_INTERVAL;
            for row in &mut self.roster.instances {
                row.lease +=
                    u64::from(!self.is_store_away && !self.without_store.contains(&row.id));
                let is_reached = !self.unreachable.contains(&row.id);
                let probe = if is_reached { answer_of(row.id.as_str()) } else { Probe::Failed };
                self.router.fleet.handle_probe(&row.id, probe, self.now);
            }
            self.read_roster();
        }
    }

    fn member(&self, name: &str) -> &Member {
        &self.router.fleet.members()[&id(name)]
    }

    fn commands(&mut self) -> Vec<Command> {
        self.router.poll_commands(self.now)
    }

    /// Each revocation since the last call, as the instance and the reason.
    fn deaths(&mut self) -> Vec<String> {
        let describe = |command| match command {
            Command::Revoke(death) => Some(format!("{} {}", death.instance_id, death.reason)),
            _ => None,
        };
        self.commands().into_iter().filter_map(describe).collect()
    }
}
