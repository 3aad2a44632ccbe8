//! The launcher's decisions: how many instances to run, and which to start, drain or kill.

mod child;

use std::collections::BTreeMap;
use std::time::Duration;

use link::DeathReport;
use telemetry::Log;
use telemetry::events::{InstanceBootFailed, InstanceExited, Rollout};
use wire::InstanceId;
use wire::clock::{Time, backoff, millis};

use child::Child;

use crate::capacity::Capacity;
use crate::config::PoolConfig;
use crate::death::DeathReason;
use crate::fleet::Fleet;
use crate::load::Load;
use crate::member::Member;

/// A boot that failed by chance is repeated soon, and one that always fails costs little.
const BOOT_RETRY_FIRST: Duration = Duration::from_millis(250);
const BOOT_RETRY_MAX: Duration = Duration::from_secs(30);
/// Rounds of failed boots after which a rollout, or the first start, is given up.
const BOOT_FAILURES_MAX: u32 = 3;
/// The pool grows to keep sim threads, on average, below this share of their time.
const BUSY_TARGET: f64 = 0.75;
/// An instance that renews its lease is only starved, and gets this many times as long to answer a probe.
const STARVED_SILENCES: u32 = 10;
/// For this long after a death that makes suspects, there is one more instance to spread them over.
const SEARCH_TIME: Duration = Duration::from_secs(600);

/// What the launcher must do.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum PoolCommand {
    Start { id: InstanceId, generation: u64 },
    Drain(InstanceId),
    Kill(InstanceId),
}

/// How an instance's process or container ended.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Exit {
    pub code: Option<i64>,
    /// Completes "the instance …".
    pub detail: String,
    /// Its `worker_death` line, if it wrote one.
    pub report: Option<DeathReport>,
    /// It ended by a fault such as `SIGSEGV`, or the kernel killed it for its memory.
    pub is_crash: bool,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum State {
    Open,
    /// Every instance is being drained, and none is started.
    Closing,
    /// The pool is closing, and an instance that served has ended without draining.
    ClosingUncleanly,
}

/// The instances that one edge has started. [`Control`](crate::Control) feeds it, and others only
/// read it.
pub struct Pool {
    config: PoolConfig,
    /// More instances than this would share no more work.
    busy_instances_max: usize,
    state: State,
    children: BTreeMap<InstanceId, Child>,
    /// Each rollout raises it, and then replaces the children of earlier generations.
    generation: u64,
    is_rolling_out: bool,
    /// Rounds of boots that have failed in a row.
    boot_failures: u32,
    next_boot: Time,
    surplus_since: Option<Time>,
    commands: Vec<PoolCommand>,
    log: Log,
}

impl Pool {
    pub(crate) fn new(config: PoolConfig, busy_instances_max: usize, log: Log) -> Self {
        Self {
            config,
            busy_instances_max,
            state: State::Open,
            children: BTreeMap::new(),
            generation: 1,
            is_rolling_out: false,
            boot_failures: 0,
            next_boot: Time::ZERO,
            surplus_since: None,
            commands: Vec::new(),
            log,
        }
    }

    /// Instances that have been started and are not ready yet.
    pub fn booting(&self) -> impl Iterator<Item = &InstanceId> {
        self.children_where(Child::is_booting)
    }

    /// Whether the pool has its least size, with every instance ready.
    pub fn is_filled(&self) -> bool {
        let least = (self.config.instances + self.config.spares).min(self.config.max_instances);
        self.serving().count() >= least
    }

    /// Whether instances keep dying at boot.
    pub fn cannot_boot(&self) -> bool {
        self.boot_failures >= BOOT_FAILURES_MAX
    }

    /// Whether every instance has ended.
    pub fn is_empty(&self) -> bool {
        self.children.is_empty()
    }

    /// Whether every instance that was serving when the pool closed has drained.
    pub fn has_closed_cleanly(&self) -> bool {
        self.state != State::ClosingUncleanly
    }

    pub(crate) fn has_child(&self, id: &InstanceId) -> bool {
        self.children.contains_key(id)
    }

    pub(crate) fn is_rolling_out(&self) -> bool {
        self.is_rolling_out
    }

    pub(crate) fn start_rollout(&mut self) {
        self.is_rolling_out = true;
        self.generation += 1;
        self.boot_failures = 0;
        self.next_boot = Time::ZERO;
        self.log.emit(Rollout { phase: "started" });
    }

    pub(crate) fn close(&mut self, now: Time) {
        if self.state == State::Open {
            self.state = State::Closing;
        }
        let all: Vec<_> = self.children.keys().cloned().collect();
        for id in all {
            self.drain(id, now);
        }
    }

    pub(crate) fn handle_announcement(&mut self, id: &InstanceId) {
        if let Some(child) = self.children.get_mut(id) {
            child.handle_announcement();
        }
    }

    pub(crate) fn handle_exit(
        &mut self,
        id: &InstanceId,
        exit: Exit,
        fleet: &mut Fleet,
        now: Time,
    ) {
        let child = self.children.remove(id).expect("only a child exits, and only once");
        let has_drained = exit.code == Some(0);
        if self.state == State::Closing && child.has_served() && !has_drained {
            self.state = State::ClosingUncleanly;
        }

        let log = self.log.for_instance(id);
        if child.has_served() || self.state != State::Open {
            log.emit(InstanceExited { exit_code: exit.code, detail: exit.detail.clone() });
        } else {
            self.count_boot_failure(now);
            let retry_ms = millis(self.next_boot - now);
            log.emit(InstanceBootFailed { detail: exit.detail.clone(), retry_ms });
        }

        if exit.is_crash {
            fleet.handle_crash(id);
        }
        if has_drained {
            fleet.handle_drained(id, now);
        } else {
            fleet.condemn(id, DeathReason::Exited, format!("it {}", exit.detail), exit.report, now);
        }
    }

    /// Compares the pool with what it should be.
    pub(crate) fn advance(
        &mut self,
        fleet: &mut Fleet,
        load: &Load,
        capacity: &Capacity,
        now: Time,
    ) {
        self.condemn_silent(fleet, now);
        self.follow_children(fleet, now);
        if self.state == State::Open {
            let wanted = self.wanted(fleet, load, capacity, now);
            self.advance_rollout(fleet, wanted, now);
            self.grow(wanted, now);
            self.shrink(fleet, wanted, now);
        }
    }

    pub(crate) fn poll_commands(&mut self) -> Vec<PoolCommand> {
        std::mem::take(&mut self.commands)
    }

    fn children_where(&self, test: impl Fn(&Child) -> bool) -> impl Iterator<Item = &InstanceId> {
        self.children.iter().filter(move |(_, child)| test(child)).map(|(id, _)| id)
    }

    /// The instances of the current generation that are ready.
    fn serving(&self) -> impl Iterator<Item = &InstanceId> {
        self.children_where(|child| child.generation() == self.generation && child.is_serving())
    }

    /// Instances that boot together fail together, which counts once.
    fn count_boot_failure(&mut self, now: Time) {
        if now >= self.next_boot {
            self.boot_failures += 1;
            self.next_boot = now + backoff(BOOT_RETRY_FIRST, BOOT_RETRY_MAX, self.boot_failures);
        }
    }

    fn drain(&mut self, id: InstanceId, now: Time) {
        let child = self.children.get_mut(&id).expect("only a child is drained");
        if child.is_active() {
            child.begin_drain(&self.config, now);
            self.commands.push(PoolCommand::Drain(id));
        }
    }

    /// The store is not consulted, because a frozen child may be holding its write lock.
    fn condemn_silent(&self, fleet: &mut Fleet, now: Time) {
        for id in self.children.keys() {
            let Some(member) = fleet.member(id) else { continue };
            let silence = member.silence(now);
            let is_starved = member.since_renewal(now) < self.config.silence / 2;
            let silence_max = self.config.silence * if is_starved { STARVED_SILENCES } else { 1 };
            if member.is_alive() && silence >= silence_max {
                let detail = format!("it has answered no probe for {} ms", millis(silence));
                fleet.condemn(id, DeathReason::Silent, detail, None, now);
            }
        }
    }

    fn follow_children(&mut self, fleet: &Fleet, now: Time) {
        for (id, child) in &mut self.children {
            let was_booting = child.is_booting();
            child.follow(fleet.member(id), &self.config, now);
            if was_booting && child.is_serving() {
                self.boot_failures = 0;
            }
            if child.poll_kill(now) {
                self.commands.push(PoolCommand::Kill(id.clone()));
            }
        }
    }

    /// How many instances the rooms and their work need, with the spares.
    fn wanted(&self, fleet: &Fleet, load: &Load, capacity: &Capacity, now: Time) -> usize {
        let running = || fleet.alive().filter(|member| member.was_seen_alive());
        let running_rooms: usize = running().map(|member| member.row().status.rooms).sum();
        let rooms = (running_rooms + load.unplaced).max(load.rooms);
        let for_rooms = rooms.div_ceil(self.config.rooms_per_instance);

        let busy: f64 = running().map(|member| member.row().status.busy).sum();
        // A room runs on one instance, so more instances than rooms would share no work.
        let for_work = ((busy / BUSY_TARGET).ceil() as usize).min(running_rooms);
        let count =
            |test: &dyn Fn(&Member) -> bool| running().filter(|member| test(member)).count();
        let for_next_room = capacity.instances_for_next_room(fleet);
        let for_hogs = self.config.instances + count(&|member| member.gauge().has_hog());
        let for_load = for_work.max(for_next_room).max(for_hogs).min(self.busy_instances_max);

        // The rooms of an instance that has lost the store move only once another shows that it can write.
        let stand_ins = usize::from(running().any(|member| member.lease().has_lapsed()));

        let cordoned = count(&|member| member.row().is_cordoned);
        let is_searching = fleet.last_suspicion().is_some_and(|at| now < at + SEARCH_TIME);

        let active = self.config.instances.max(for_rooms).max(for_load);
        let extra = self.config.spares + stand_ins + cordoned + usize::from(is_searching);
        (active + extra).min(self.config.max_instances)
    }

    fn advance_rollout(&mut self, fleet: &Fleet, wanted: usize, now: Time) {
        if !self.is_rolling_out {
            return;
        }
        let old: Vec<_> =
            self.children_where(|child| child.generation() < self.generation).cloned().collect();
        // No room could go to the new instances, so the old ones must stay.
        let is_blocked = |id: &&InstanceId| fleet.member(id).is_some_and(Member::is_blocked);
        let blocked: Vec<_> = self.serving().filter(is_blocked).cloned().collect();
        if old.is_empty() {
            self.is_rolling_out = false;
            self.log.emit(Rollout { phase: "finished" });
        } else if self.serving().count() >= wanted && blocked.is_empty() {
            for id in old {
                self.drain(id, now);
            }
        } else if self.cannot_boot() || !blocked.is_empty() {
            self.is_rolling_out = false;
            let booting: Vec<_> = self.booting().filter(|_| !blocked.is_empty()).cloned().collect();
            for id in blocked.into_iter().chain(booting) {
                self.drain(id, now);
            }
            for child in self.children.values_mut() {
                child.adopt_into(self.generation);
            }
            self.log.emit(Rollout { phase: "abandoned" });
        }
    }

    fn grow(&mut self, wanted: usize, now: Time) {
        if now < self.next_boot {
            return;
        }
        let present = self.serving().count() + self.booting().count();
        for _ in present..wanted {
            let id = InstanceId::random();
            self.children.insert(id.clone(), Child::new(self.generation, now));
            self.commands.push(PoolCommand::Start { id, generation: self.generation });
        }
    }

    fn shrink(&mut self, fleet: &Fleet, wanted: usize, now: Time) {
        if self.serving().count() <= wanted {
            self.surplus_since = None;
            return;
        }
        let since = *self.surplus_since.get_or_insert(now);
        if now < since + self.config.shrink_after {
            return;
        }
        // A cordoned instance keeps its rooms, so it is the last to go.
        let weight = |member: &Member| (member.row().is_cordoned, member.row().status.rooms);
        let emptiest = self.serving().min_by_key(|id| fleet.member(id).map(weight));
        let emptiest = emptiest.expect("there is a surplus");
        self.drain(emptiest.clone(), now);
    }
}
