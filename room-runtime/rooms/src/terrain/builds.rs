//! Which chunks to ask the job pool for, and when to ask again after a failure.

use std::collections::BTreeMap;
use std::time::Duration;

use telemetry::events::ChunkBuildFailed;
use wire::ChunkKey;
use wire::clock::{Time, backoff, millis};

use super::JobFailure;

/// Jobs that one room may have in the pool, so that no room starves another.
const RUNNING_MAX: usize = 4;
/// The pool ends an overrun itself. This covers an answer that never comes.
const ANSWER_TIMEOUT: Duration = Duration::from_secs(30);
const RETRY_FIRST: Duration = Duration::from_secs(1);
const RETRY_MAX: Duration = Duration::from_secs(60);
const LOG_INTERVAL: Duration = Duration::from_secs(60);

#[derive(Debug, Clone, Copy)]
enum Stage {
    Waiting {
        until: Time,
    },
    /// It is `stale` if every collider was declared suspect after it started.
    Running {
        ticket: u64,
        since: Time,
        stale: bool,
    },
}

#[derive(Debug)]
struct Build {
    stage: Stage,
    is_rebuild: bool,
    failures: u32,
    next_log: Time,
}

/// A job to start.
pub(crate) struct Start {
    pub(crate) key: ChunkKey,
    pub(crate) ticket: u64,
    pub(crate) is_rebuild: bool,
}

/// The chunks that are asked for and not yet built.
#[derive(Debug, Default)]
pub(super) struct Builds {
    builds: BTreeMap<ChunkKey, Build>,
    last_ticket: u64,
}

impl Builds {
    /// Asks for a chunk. One that is asked for already keeps its backoff.
    pub(super) fn request(&mut self, key: ChunkKey, is_rebuild: bool) {
        let stage = Stage::Waiting { until: Time::ZERO };
        self.builds.entry(key).or_insert(Build {
            stage,
            is_rebuild,
            failures: 0,
            next_log: Time::ZERO,
        });
    }

    pub(super) fn len(&self) -> usize {
        self.builds.len()
    }

    pub(super) fn retain(&mut self, is_wanted: impl Fn(ChunkKey) -> bool) {
        self.builds.retain(|key, _| is_wanted(*key));
    }

    pub(super) fn mark_running_stale(&mut self) {
        for build in self.builds.values_mut() {
            if let Stage::Running { stale, .. } = &mut build.stage {
                *stale = true;
            }
        }
    }

    /// The next job, the one with the least `distance` first.
    pub(super) fn poll_start(
        &mut self,
        now: Time,
        distance: impl Fn(ChunkKey) -> u32,
    ) -> Option<Start> {
        if self.builds.values().filter(|build| matches!(build.stage, Stage::Running { .. })).count()
            >= RUNNING_MAX
        {
            return None;
        }
        let ready = self
            .builds
            .iter_mut()
            .filter(|(_, build)| matches!(build.stage, Stage::Waiting { until } if until <= now));
        let (key, build) = ready.min_by_key(|(key, _)| distance(**key))?;
        self.last_ticket += 1;
        build.stage = Stage::Running { ticket: self.last_ticket, since: now, stale: false };
        Some(Start { key: *key, ticket: self.last_ticket, is_rebuild: build.is_rebuild })
    }

    /// A job whose answer is overdue.
    pub(super) fn poll_overdue(&self, now: Time) -> Option<(ChunkKey, JobFailure)> {
        let is_overdue = |build: &Build| matches!(build.stage, Stage::Running { since, .. } if now >= since + ANSWER_TIMEOUT);
        let (key, _) = self.builds.iter().find(|(_, build)| is_overdue(build))?;
        Some((*key, JobFailure::Stuck(format!("no answer in {} s", ANSWER_TIMEOUT.as_secs()))))
    }

    /// `None` if no one waits for this job any more; else whether it is stale.
    pub(super) fn awaits(&self, key: ChunkKey, answered: u64) -> Option<bool> {
        match self.builds.get(&key)?.stage {
            Stage::Running { ticket, stale, .. } if ticket == answered => Some(stale),
            Stage::Running { .. } | Stage::Waiting { .. } => None,
        }
    }

    pub(super) fn handle_built(&mut self, key: ChunkKey) {
        self.builds.remove(&key);
    }

    /// Schedules the retry, and gives the event if one is due.
    pub(super) fn handle_failure(
        &mut self,
        key: ChunkKey,
        failure: &JobFailure,
        now: Time,
    ) -> Option<ChunkBuildFailed> {
        let build = self.builds.get_mut(&key)?;
        build.failures += 1;
        build.is_rebuild = true;
        let retry = backoff(RETRY_FIRST, RETRY_MAX, build.failures);
        build.stage = Stage::Waiting { until: now + retry };
        (now >= build.next_log).then(|| {
            build.next_log = now + LOG_INTERVAL;
            let (outcome, reason) = (failure.outcome(), failure.to_string());
            ChunkBuildFailed {
                chunk: key,
                outcome,
                reason,
                attempts: build.failures,
                retry_ms: millis(retry),
            }
        })
    }

    /// Each chunk whose last job failed, and how many have in a row.
    pub(super) fn failing(&self) -> impl Iterator<Item = (ChunkKey, u32)> {
        self.builds
            .iter()
            .filter(|(_, build)| build.failures > 0)
            .map(|(key, build)| (*key, build.failures))
    }
}
