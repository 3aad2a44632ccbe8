//! The launcher's decisions: how many instances to run, and which to start, drain or kill.

use std::collections::BTreeMap;
use std::time::Duration;

use link::DeathReport;
use telemetry::events::{InstanceBootFailed, InstanceExited, Rollout};
use wire::InstanceId;
use wire::clock::{Time, backoff, millis};

use super::{Phase, Router};

const BOOT_RETRY_FIRST: Duration = Duration::from_millis(250);
const BOOT_RETRY_MAX: Duration = Duration::from_secs(30);
/// Rounds of failed boots after which a rollout, or the first start, is given up.
const BOOT_FAILURES_MAX: u32 = 3;
/// The pool grows to keep sim threads, on average, below this share of their time.
const BUSY_TARGET: f64 = 0.75;
/// An instance that has said its last words gets this long to finish its report and exit.
const REPORT_GRACE: Duration = Duration::from_millis(1500);

/// The size of the pool, and its deadlines.
#[derive(Debug, Clone, Copy)]
pub struct PoolRules {
    pub instances: usize,
    pub spares: usize,
    pub max_instances: usize,
    pub rooms_per_instance: usize,
    /// How long there must be too many instances before one is drained.
    pub shrink_after: Duration,
    /// An instance that answers no probe for this long is killed.
    pub silence: Duration,
    pub startup: Duration,
    pub drain_timeout: Duration,
}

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
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Stage {
    Booting {
        since: Time,
    },
    Serving,
    /// It is killed if it has not ended by then.
    Ending {
        by: Time,
    },
    Killed,
}

#[derive(Debug)]
struct Child {
    generation: u64,
    stage: Stage,
    /// It has written `instance_ready`. A registration comes a little before that.
    is_announced: bool,
    has_served: bool,
}

/// The instances that one edge has started.
#[derive(Debug)]
pub struct Pool {
    rules: PoolRules,
    children: BTreeMap<InstanceId, Child>,
    generation: u64,
    is_rolling_out: bool,
    is_closing: bool,
    has_failed_to_drain: bool,
    boot_failures: u32,
    next_boot: Time,
    surplus_since: Option<Time>,
    commands: Vec<PoolCommand>,
}

impl Pool {
    /// An empty pool.
    pub fn new(rules: PoolRules) -> Self {
        Self {
            rules,
            generation: 1,
            children: Default::default(),
            is_rolling_out: Default::default(),
            is_closing: Default::default(),
            has_failed_to_drain: Default::default(),
            boot_failures: Default::default(),
            next_boot: Default::default(),
            surplus_since: Default::default(),
            commands: Default::default(),
        }
    }

    /// Instances that have been started and are not ready yet.
    pub fn booting(&self) -> impl Iterator<Item = &InstanceId> {
        self.children
            .iter()
            .filter(|(_, child)| matches!(child.stage, Stage::Booting { .. }))
            .map(|(id, _)| id)
    }

    /// Whether the pool has its least size, with every instance ready.
    pub fn is_filled(&self) -> bool {
        self.serving().count()
            >= (self.rules.instances + self.rules.spares).min(self.rules.max_instances)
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
        !self.has_failed_to_drain
    }

    /// Replaces every instance with a new one. `false` if that is under way already.
    pub fn start_rollout(&mut self, router: &Router) -> bool {
        if std::mem::replace(&mut self.is_rolling_out, true) {
            return false;
        }
        self.generation += 1;
        (self.boot_failures, self.next_boot) = (0, Time::ZERO);
        router.fleet.log.emit(Rollout { phase: "started" });
        true
    }

    /// Drains every instance, and starts no more.
    pub fn close(&mut self, now: Time) {
        self.is_closing = true;
        self.children
            .keys()
            .cloned()
            .collect::<Vec<_>>()
            .into_iter()
            .for_each(|id| self.drain(id, now));
    }

    /// An instance has said that it is ready.
    pub fn handle_announcement(&mut self, id: &InstanceId) {
        self.children.entry(id.clone()).and_modify(|child| child.is_announced = true);
    }

    /// An instance's process or container has ended.
    pub fn handle_exit(&mut self, id: &InstanceId, exit: Exit, router: &mut Router, now: Time) {
        let Some(child) = self.children.remove(id) else { return };
        let log = router.fleet.log.for_instance(id);
        self.has_failed_to_drain |= self.is_closing && child.has_served && exit.code != Some(0);
        if child.has_served || self.is_closing {
            log.emit(InstanceExited { exit_code: exit.code, detail: exit.detail.clone() });
        } else {
            // Instances that boot together fail together, which counts once.
            if now >= self.next_boot {
                self.boot_failures += 1;
                self.next_boot =
                    now + backoff(BOOT_RETRY_FIRST, BOOT_RETRY_MAX, self.boot_failures);
            }
            log.emit(InstanceBootFailed {
                detail: exit.detail.clone(),
                retry_ms: millis(self.next_boot - now),
            });
        }
        if exit.code == Some(0) {
            router.fleet.handle_drained(id, now);
        } else {
            router.fleet.condemn(id, "exited", format!("it {}", exit.detail), exit.report, now);
        }
    }

    /// Compares the pool with what it should be.
    pub fn poll_commands(&mut self, router: &mut Router, now: Time) -> Vec<PoolCommand> {
        self.follow_children(router, now);
        if !self.is_closing {
            let wanted = self.wanted(router);
            self.advance_rollout(router, wanted, now);
            self.resize(router, wanted, now);
        }
        std::mem::take(&mut self.commands)
    }

    fn serving(&self) -> impl Iterator<Item = &InstanceId> {
        let is_current =
            |child: &Child| child.generation == self.generation && child.stage == Stage::Serving;
        self.children.iter().filter(move |(_, child)| is_current(child)).map(|(id, _)| id)
    }

    fn drain_deadline(&self, now: Time) -> Time {
        now + self.rules.drain_timeout + REPORT_GRACE
    }

    fn drain(&mut self, id: InstanceId, now: Time) {
        let by = self.drain_deadline(now);
        if let Some(child) = self
            .children
            .get_mut(&id)
            .filter(|child| matches!(child.stage, Stage::Booting { .. } | Stage::Serving))
        {
            child.stage = Stage::Ending { by };
            self.commands.push(PoolCommand::Drain(id));
        }
    }

    fn follow_children(&mut self, router: &mut Router, now: Time) {
        let drained_by = self.drain_deadline(now);
        for (id, child) in &mut self.children {
            // The store is not consulted, because a frozen child may be holding its write lock.
            let silence = router
                .fleet
                .members()
                .get(id)
                .filter(|member| member.is_alive())
                .map(|member| now - member.last_heard);
            if let Some(silence) = silence.filter(|silence| *silence >= self.rules.silence) {
                router.fleet.condemn(
                    id,
                    "silent",
                    format!("it has answered no probe for {} ms", millis(silence)),
                    None,
                    now,
                );
            }

            let member = router.fleet.members().get(id);
            let grace =
                member.and_then(|member| member.death.as_ref()).map(|(death, _)| {
                    match death.reason.as_str() {
                        "reported" => REPORT_GRACE,
                        _ => Duration::ZERO,
                    }
                });
            child.stage = match (child.stage, grace, member.map(|member| member.phase)) {
                (Stage::Killed, ..) => continue,
                (Stage::Ending { by }, Some(grace), _) => Stage::Ending { by: by.min(now + grace) },
                (_, Some(grace), _) => Stage::Ending { by: now + grace },
                (
                    Stage::Booting { .. } | Stage::Serving,
                    None,
                    Some(Phase::Draining | Phase::Gone { .. }),
                ) => Stage::Ending { by: drained_by },
                (Stage::Booting { .. }, None, Some(Phase::Ready)) if child.is_announced => {
                    (child.has_served, self.boot_failures) = (true, 0);
                    Stage::Serving
                }
                (Stage::Booting { since }, ..) if now >= since + self.rules.startup => {
                    Stage::Ending { by: now }
                }
                (stage, ..) => stage,
            };
            if matches!(child.stage, Stage::Ending { by } if now >= by) {
                child.stage = Stage::Killed;
                self.commands.push(PoolCommand::Kill(id.clone()));
            }
        }
    }

    fn wanted(&self, router: &Router) -> usize {
        let alive = || router.fleet.alive().filter(|member| member.was_seen_alive);
        let running: usize = alive().map(|member| member.row.status.rooms).sum();
        let for_rooms = (running + router.unplaced_rooms())
            .max(router.room_count())
            .div_ceil(self.rules.rooms_per_instance);
        let for_load = (alive().map(|member| member.row.status.busy).sum::<f64>() / BUSY_TARGET)
            .ceil() as usize;
        // The rooms of an instance that has lost the store move only once another shows that it can write.
        let stand_ins = usize::from(alive().any(|member| member.is_cut_off));
        let active = self.rules.instances.max(for_rooms).max(for_load.min(running));
        (active + self.rules.spares + stand_ins).min(self.rules.max_instances)
    }

    fn advance_rollout(&mut self, router: &Router, wanted: usize, now: Time) {
        if !self.is_rolling_out {
            return;
        }
        let old: Vec<_> = self
            .children
            .iter()
            .filter(|(_, child)| child.generation < self.generation)
            .map(|(id, _)| id.clone())
            .collect();
        if old.is_empty() {
            self.is_rolling_out = false;
            router.fleet.log.emit(Rollout { phase: "finished" });
        } else if self.serving().count() >= wanted {
            old.into_iter().for_each(|id| self.drain(id, now));
        } else if self.cannot_boot() {
            self.is_rolling_out = false;
            self.children.values_mut().for_each(|child| child.generation = self.generation);
            router.fleet.log.emit(Rollout { phase: "abandoned" });
        }
    }

    fn resize(&mut self, router: &Router, wanted: usize, now: Time) {
        let serving = self.serving().count();
        if now >= self.next_boot {
            for _ in serving + self.booting().count()..wanted {
                let (id, generation) = (InstanceId::random(), self.generation);
                self.children.insert(
                    id.clone(),
                    Child {
                        generation,
                        stage: Stage::Booting { since: now },
                        is_announced: false,
                        has_served: false,
                    },
                );
                self.commands.push(PoolCommand::Start { id, generation });
            }
        }

        self.surplus_since = (serving > wanted).then(|| self.surplus_since.unwrap_or(now));
        if self.surplus_since.is_some_and(|since| now >= since + self.rules.shrink_after) {
            let rooms = |id: &&InstanceId| {
                router.fleet.members().get(*id).map(|member| member.row.status.rooms)
            };
            if let Some(emptiest) = self.serving().min_by_key(rooms).cloned() {
                self.drain(emptiest, now);
            }
        }
    }
}
