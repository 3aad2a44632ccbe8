//! Jobs: the way of a chunk's build order to another thread, and of its result back to the room.

use std::rc::Rc;
use std::sync::Arc;

use script::{Generator, Runtime, ScriptLimits, Unwatched};
use wire::RoomId;
use world::{BuildOrder, BuiltChunk, JobFailure};

use crate::game::Game;

/// One chunk to build. A room's live parts are not `Send`, so the compiler keeps them out of it.
#[derive(Debug, Clone)]
pub struct Job {
    /// Without one, the job only fills the cache.
    room: Option<RoomId>,
    epoch: u64,
    game: Arc<Game>,
    order: BuildOrder,
}

/// How a job ended.
#[derive(Debug)]
pub struct JobResult {
    job: Job,
    built: Result<BuiltChunk, JobFailure>,
}

impl Job {
    pub(crate) fn new(
        room: Option<RoomId>,
        epoch: u64,
        game: Arc<Game>,
        order: BuildOrder,
    ) -> Self {
        Self { room, epoch, game, order }
    }

    /// The room that wants the chunk.
    pub fn room(&self) -> Option<&RoomId> {
        self.room.as_ref()
    }

    /// The result of a job that did not run to its end.
    pub fn fail(self, failure: JobFailure) -> JobResult {
        JobResult { job: self, built: Err(failure) }
    }
}

impl JobResult {
    pub(crate) fn room(&self) -> Option<&RoomId> {
        self.job.room()
    }

    pub(crate) fn epoch(&self) -> u64 {
        self.job.epoch
    }

    pub(crate) fn order(&self) -> BuildOrder {
        self.job.order
    }

    pub(crate) fn into_chunk(self) -> Result<BuiltChunk, JobFailure> {
        self.built
    }
}

struct LoadedGame {
    game: Arc<Game>,
    generator: Generator,
}

/// Runs jobs on one thread, with a script runtime of its own.
pub struct JobRunner {
    runtime: Rc<Runtime>,
    /// The game of the last job, which is nearly always that of the next.
    loaded: Option<LoadedGame>,
}

impl JobRunner {
    /// Starts no script runtime until a job needs one.
    pub fn new(limits: ScriptLimits) -> Self {
        Self { runtime: Rc::new(Runtime::new(limits, Rc::new(Unwatched))), loaded: None }
    }

    /// Runs one job to its end.
    pub fn run(&mut self, job: Job) -> JobResult {
        let game = &job.game;
        let mut loaded = match self.loaded.take() {
            Some(loaded) if Arc::ptr_eq(&loaded.game, game) => loaded,
            Some(_) | None => {
                let generator = Generator::new(game.program().clone(), self.runtime.clone());
                LoadedGame { game: game.clone(), generator }
            }
        };
        let built = game.chunks().build(job.order, game.place(), &mut loaded.generator);
        self.loaded = Some(loaded);
        JobResult { job, built }
    }
}
