//! The job that generates one chunk and builds its collider, off the sim thread.

use std::collections::VecDeque;
use std::sync::Arc;

use parking_lot::Mutex;
use rapier3d::prelude::SharedShape;
use wire::{Chunk, ChunkKey, RoomId};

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

/// A game's latest chunks, the newest first.
#[derive(Debug, Default)]
pub(crate) struct ChunkCache(Mutex<VecDeque<Built>>);

impl ChunkCache {
    fn get(&self, key: ChunkKey) -> Option<Built> {
        self.0.lock().iter().find(|built| built.chunk.key() == key).cloned()
    }

    /// Level ground is the same everywhere, and so is its collider.
    fn shape_like(&self, chunk: &Chunk) -> Option<SharedShape> {
        let is_alike = |built: &&Built| match (&*built.chunk, chunk) {
            (Chunk::Heightfield(known), Chunk::Heightfield(new)) => known.heights == new.heights,
            _ => false,
        };
        self.0.lock().front().filter(is_alike).map(|built| built.shape.clone())
    }

    fn put(&self, built: Built) {
        let mut chunks = self.0.lock();
        chunks.retain(|old| old.chunk.key() != built.chunk.key());
        chunks.push_front(built);
        chunks.truncate(CACHED_CHUNKS_MAX);
    }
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
}

impl JobRunner {
    /// Starts no script runtime until a job needs one.
    pub fn new(limits: ScriptLimits) -> Self {
        Self { limits, generator: None }
    }

    /// Runs one job to its end.
    pub fn run(&mut self, job: Job) -> JobResult {
        JobResult { built: self.build(&job), job }
    }

    fn build(&mut self, job: &Job) -> Result<Built, JobFailure> {
        if job.must_fail {
            return Err(JobFailure::Error("the fault fail_builds is in force".into()));
        }
        let cache = &job.game.chunks;
        let built = match cache.get(job.key).filter(|_| !job.is_rebuild) {
            Some(built) => built,
            None => self.generate(job)?,
        };
        cache.put(built.clone());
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
        let known = job.game.chunks.shape_like(&chunk).filter(|_| !job.is_rebuild);
        let shape = known.unwrap_or_else(|| crate::physics::terrain_shape(&chunk, &job.game.place));
        Ok(Built { shape, chunk: Arc::new(chunk) })
    }
}
