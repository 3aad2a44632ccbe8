//! The job that generates one chunk and builds its collider, off the sim thread.

use std::collections::VecDeque;
use std::sync::Arc;

use protocol::RoomId;
use protocol::wire::{Chunk, ChunkKey};
use rapier3d::prelude::SharedShape;

use crate::script::Generator;
use crate::{Game, ScriptLimits};

/// Generators see no room, so all rooms can share their results: a few megabytes at most.
const CACHED_CHUNKS_MAX: usize = 128;

/// Plain data. A room's live parts are not `Send`, so the compiler keeps them out of it.
#[derive(Debug, Clone)]
pub struct Job {
    pub(crate) room: RoomId,
    pub(crate) epoch: u64,
    pub(crate) ticket: u64,
    pub(crate) key: ChunkKey,
    pub(crate) game: Arc<Game>,
    /// A rebuild trusts no cache.
    pub(crate) is_rebuild: bool,
    /// The room fault `fail_builds`.
    pub(crate) must_fail: bool,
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
    /// Its answer was out of date when it came.
    #[error("the place was rebuilt while the job ran")]
    Stale,
    /// It ran out of time.
    #[error("{0}")]
    Stuck(String),
}

impl JobFailure {
    pub(crate) fn outcome(&self) -> &'static str {
        match self {
            Self::Error(_) => "error",
            Self::Canceled(_) => "canceled",
            Self::Stale => "stale",
            Self::Stuck(_) => "stuck",
        }
    }
}

#[derive(Debug, Clone)]
pub(crate) struct Built {
    pub(crate) chunk: Arc<Chunk>,
    pub(crate) shape: SharedShape,
}

/// How a job ended.
#[derive(Debug)]
pub struct JobResult {
    pub(crate) job: Job,
    pub(crate) built: Result<Built, JobFailure>,
}

impl Job {
    /// The result of a job that did not run to its end.
    pub fn fail(self, failure: JobFailure) -> JobResult {
        JobResult { job: self, built: Err(failure) }
    }
}

/// Runs jobs on one thread, with a script runtime of its own.
pub struct JobRunner {
    limits: ScriptLimits,
    generator: Option<Generator>,
    cache: VecDeque<(Arc<Game>, Built)>,
}

impl JobRunner {
    /// Starts no script runtime until a job needs one.
    pub fn new(limits: ScriptLimits) -> Self {
        Self { limits, generator: None, cache: VecDeque::new() }
    }

    /// Runs one job to its end.
    pub fn run(&mut self, job: Job) -> JobResult {
        JobResult { built: self.build(&job), job }
    }

    fn build(&mut self, job: &Job) -> Result<Built, JobFailure> {
        if job.must_fail {
            return Err(JobFailure::Error("the fault fail_builds is in force".into()));
        }
        let is_same = |(game, built): &(Arc<Game>, Built)| {
            Arc::ptr_eq(game, &job.game) && built.chunk.key() == job.key
        };
        let cached = self.cache.iter().position(is_same).and_then(|at| self.cache.remove(at));
        let built = match cached.filter(|_| !job.is_rebuild) {
            Some((_, built)) => built,
            None => self.generate(job)?,
        };
        self.cache.push_front((job.game.clone(), built.clone()));
        self.cache.truncate(CACHED_CHUNKS_MAX);
        Ok(built)
    }

    fn generate(&mut self, job: &Job) -> Result<Built, JobFailure> {
        let generator = match self.generator.take().filter(|generator| generator.is_for(&job.game))
        {
            Some(generator) => generator,
            None => Generator::start(job.game.clone(), self.limits)?,
        };
        // After a failure the runtime is dropped, with whatever the failure left in it.
        let chunk = generator.generate(job.key)?;
        self.generator = Some(generator);
        Ok(Built {
            shape: crate::physics::terrain_shape(&chunk, &job.game.place),
            chunk: Arc::new(chunk),
        })
    }
}
