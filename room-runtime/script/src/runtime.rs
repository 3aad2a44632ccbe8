//! Starts engines on one thread. This is the one place that chooses between them.

use std::rc::Rc;
use std::time::Duration;

use world::World;

use crate::engine::{Driver, Engine};
use crate::failure::Failure;
use crate::files::Files;
use crate::limits::{EngineChoice, Progress, ScriptLimits};
use crate::node::Node;
use crate::quickjs::QuickJs;

/// On Node, all games that one runtime starts share one child process, which ends with the last of them.
pub struct Runtime {
    limits: ScriptLimits,
    progress: Rc<dyn Progress>,
    node: Option<Node>,
    driver: Option<Driver>,
}

impl Runtime {
    pub fn new(limits: ScriptLimits, progress: Rc<dyn Progress>) -> Self {
        let node = match limits.engine {
            EngineChoice::QuickJs => None,
            EngineChoice::Node(options) => Some(Node::new(limits, options, progress.clone())),
        };
        Self { limits, progress, node, driver: None }
    }

    /// For a runtime that runs tests, and no game.
    pub(crate) fn with_driver(self, driver: Driver) -> Self {
        Self { driver: Some(driver), ..self }
    }

    /// Starts what the first game would otherwise wait for. That game reports any failure.
    pub fn warm_up(&self) {
        if let Some(node) = &self.node {
            node.warm_up();
        }
    }

    /// The processor time of the calling thread, and of the processes that have run scripts for it.
    pub fn cpu_time(&self) -> Duration {
        (self.limits.cpu_clock)() + self.child_cpu_time()
    }

    /// Of those processes alone.
    pub fn child_cpu_time(&self) -> Duration {
        self.node.as_ref().map_or(Duration::ZERO, Node::cpu_time)
    }

    /// How many processes have ended under their games.
    pub fn losses(&self) -> u64 {
        self.node.as_ref().map_or(0, Node::losses)
    }

    /// Runs a game's modules. `kind` is empty for the main kind of room. `world` takes their notes.
    pub(crate) fn start(
        &self,
        files: &Files,
        kind: &str,
        world: &mut Box<World>,
    ) -> Result<Box<dyn Engine>, Failure> {
        let start_quickjs = |world: &mut Box<World>| {
            QuickJs::start(
                files,
                kind,
                self.limits,
                self.progress.clone(),
                self.driver.clone(),
                world,
            )
        };
        let Some(node) = &self.node else { return Ok(Box::new(start_quickjs(world)?)) };
        node.start(files, kind, world).map_err(|failure| {
            // Node does not say where a module's syntax or its imports are wrong, and QuickJS does.
            let is_unplaced = failure.line == 0 && failure.message.starts_with("SyntaxError");
            let placed = is_unplaced.then(|| start_quickjs(&mut Box::default()).err()).flatten();
            placed.filter(|placed| placed.message.starts_with("SyntaxError")).unwrap_or(failure)
        })
    }
}
