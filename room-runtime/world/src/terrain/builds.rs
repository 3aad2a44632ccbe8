//! Which chunks to ask the job pool for, and when to ask again after a failure.

use std::collections::BTreeMap;
use std::time::Duration;

use telemetry::events::ChunkBuildFailed;
use wire::ChunkKey;
use wire::clock::{Time, backoff, millis};

/// Jobs that one room may have in the pool, so that no room starves another.
const RUNNING_MAX: usize = 4;
/// The pool ends an overrun itself. This timeout covers an answer that never comes.
const ANSWER_TIMEOUT: Duration = Duration::from_secs(30);
/// A passing failure is mended within a second, and a lasting one costs a job a minute.
const RETRY_FIRST: Duration = Duration::from_secs(1);
const RETRY_MAX: Duration = Duration::from_secs(60);
/// A chunk that keeps failing must not flood the log.
const LOG_INTERVAL: Duration = Duration::from_secs(60);
/// A broken generator fails every chunk alike, so a few lines say it all. The room's inspection
/// lists the rest.
const LINES_PER_OUTCOME_MAX: u32 = 3;

/// One attempt to build one chunk.
#[derive(Debug, Clone, Copy)]
pub struct BuildOrder {
    pub key: ChunkKey,
    /// This tells the result from that of an earlier attempt.
    pub number: u64,
    /// A rebuild trusts no cache.
    pub is_rebuild: bool,
    /// The room fault `fail_builds` is in force.
    pub must_fail: bool,
}

/// Why a job gave no chunk.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum JobFailure {
    /// The generator threw, or returned nonsense.
    #[error("{0}")]
    Error(String),
    /// The pool dropped the job.
    #[error("{0}")]
    Canceled(String),
    /// The job's answer was out of date when it came.
    #[error("the place was rebuilt while the job ran")]
    Stale,
    /// The job ran out of time.
    #[error("{0}")]
    Stuck(String),
}

impl JobFailure {
    /// The label in events and metrics.
    pub(super) fn outcome(&self) -> &'static str {
        match self {
            Self::Error(_) => "error",
            Self::Canceled(_) => "canceled",
            Self::Stale => "stale",
            Self::Stuck(_) => "stuck",
        }
    }
}

/// What the result of a job is worth.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Relevance {
    Wanted,
    /// Every collider was declared suspect after the job started.
    Stale,
    /// No one waits for the job any more.
    Unwanted,
}

#[derive(Debug, Clone, Copy)]
enum Stage {
    Waiting { until: Time },
    Running { number: u64, since: Time, is_stale: bool },
}

#[derive(Debug)]
struct Build {
    stage: Stage,
    is_rebuild: bool,
    failures: u32,
    next_log: Time,
}

impl Build {
    fn is_running(&self) -> bool {
        matches!(self.stage, Stage::Running { .. })
    }

    fn is_ready(&self, now: Time) -> bool {
        matches!(self.stage, Stage::Waiting { until } if until <= now)
    }

    fn is_overdue(&self, now: Time) -> bool {
        matches!(self.stage, Stage::Running { since, .. } if now >= since + ANSWER_TIMEOUT)
    }
}

/// The chunks that are asked for and not yet built.
///
/// A request waits until `poll_order` hands it out. `handle_built` ends it, and `handle_failure`
/// makes it wait again.
#[derive(Debug, Default)]
pub(super) struct Builds {
    builds: BTreeMap<ChunkKey, Build>,
    last_number: u64,
    log_budgets: BTreeMap<&'static str, LogBudget>,
}

/// How many lines one outcome has had in the current `LOG_INTERVAL`.
#[derive(Debug, Default)]
struct LogBudget {
    lines: u32,
    renews_at: Time,
}

impl LogBudget {
    fn try_spend(&mut self, now: Time) -> bool {
        if now >= self.renews_at {
            *self = Self { lines: 0, renews_at: now + LOG_INTERVAL };
        }
        self.lines = self.lines.saturating_add(1);
        self.lines <= LINES_PER_OUTCOME_MAX
    }
}

impl Builds {
    pub(super) fn request(&mut self, key: ChunkKey) {
        self.add(key, false);
    }

    pub(super) fn request_rebuild(&mut self, key: ChunkKey) {
        self.add(key, true);
    }

    /// A chunk that is asked for already keeps its backoff.
    fn add(&mut self, key: ChunkKey, is_rebuild: bool) {
        let stage = Stage::Waiting { until: Time::ZERO };
        let build = Build { stage, is_rebuild, failures: 0, next_log: Time::ZERO };
        self.builds.entry(key).or_insert(build);
    }

    pub(super) fn len(&self) -> usize {
        self.builds.len()
    }

    pub(super) fn retain(&mut self, is_wanted: impl Fn(ChunkKey) -> bool) {
        self.builds.retain(|key, _| is_wanted(*key));
    }

    pub(super) fn mark_running_stale(&mut self) {
        for build in self.builds.values_mut() {
            if let Stage::Running { is_stale, .. } = &mut build.stage {
                *is_stale = true;
            }
        }
    }

    /// The next job to start, the one with the least `distance` first.
    pub(super) fn poll_order(
        &mut self,
        now: Time,
        distance: impl Fn(ChunkKey) -> u32,
    ) -> Option<BuildOrder> {
        let running = self.builds.values().filter(|build| build.is_running()).count();
        if running >= RUNNING_MAX {
            return None;
        }
        let ready = self.builds.iter_mut().filter(|(_, build)| build.is_ready(now));
        let (&key, build) = ready.min_by_key(|(key, _)| distance(**key))?;
        self.last_number += 1;
        let number = self.last_number;
        build.stage = Stage::Running { number, since: now, is_stale: false };
        Some(BuildOrder { key, number, is_rebuild: build.is_rebuild, must_fail: false })
    }

    /// A job whose answer is overdue. It stays so until `handle_failure` is told.
    pub(super) fn find_overdue(&self, now: Time) -> Option<(ChunkKey, JobFailure)> {
        let (&key, _) = self.builds.iter().find(|(_, build)| build.is_overdue(now))?;
        let failure = JobFailure::Stuck(format!("no answer in {} s", ANSWER_TIMEOUT.as_secs()));
        Some((key, failure))
    }

    pub(super) fn relevance(&self, order: BuildOrder) -> Relevance {
        match self.builds.get(&order.key).map(|build| build.stage) {
            Some(Stage::Running { number, is_stale, .. }) if number == order.number => {
                if is_stale {
                    Relevance::Stale
                } else {
                    Relevance::Wanted
                }
            }
            Some(Stage::Running { .. } | Stage::Waiting { .. }) | None => Relevance::Unwanted,
        }
    }

    pub(super) fn handle_built(&mut self, key: ChunkKey) {
        self.builds.remove(&key);
    }

    /// Schedules the retry, and returns the event to log if one is due.
    pub(super) fn handle_failure(
        &mut self,
        key: ChunkKey,
        failure: &JobFailure,
        now: Time,
    ) -> Option<ChunkBuildFailed> {
        let build = self.builds.get_mut(&key).expect("only a running build can fail");
        build.failures += 1;
        build.is_rebuild = true;
        let retry = backoff(RETRY_FIRST, RETRY_MAX, build.failures);
        build.stage = Stage::Waiting { until: now + retry };
        if now < build.next_log {
            return None;
        }
        if !self.log_budgets.entry(failure.outcome()).or_default().try_spend(now) {
            return None;
        }
        build.next_log = now + LOG_INTERVAL;
        Some(ChunkBuildFailed {
            chunk: key,
            outcome: failure.outcome(),
            reason: failure.to_string(),
            attempts: build.failures,
            retry_ms: millis(retry),
        })
    }

    /// Each chunk whose last job failed, and how many have in a row.
    pub(super) fn failing(&self) -> impl Iterator<Item = (ChunkKey, u32)> {
        let failing = self.builds.iter().filter(|(_, build)| build.failures > 0);
        failing.map(|(key, build)| (*key, build.failures))
    }
}
