//! The Node engine. One child process runs all of a thread's games, each in a context of its own.
//!
//! The thread and the child take turns, so a call is as synchronous as on QuickJS. The child keeps a
//! mirror of each room's entities, and sends its writes back in one batch, so most calls need one exchange.
//!
//! | File | Runs in | Job |
//! |---|---|---|
//! | `child.rs`, `frames.rs` | roomd | The process, and the frames to and from it |
//! | `call.rs` | roomd | One call: its requests, its time and its memory |
//! | `mirror.rs`, `game.rs` | roomd | What one room's mirror must be told; one room's game |
//! | `host.cjs` | Node | The other end of the frames: contexts, modules and promises |
//! | `relay.cjs` | A thread of Node's | The debugger's port |
//! | `natives.js`, `objects.js` | Each room's context | What the prelude needs from an engine |
//! | `mirror.js`, `entity.js` | Each room's context | The copy of the room's entities |

mod call;
mod child;
mod frames;
mod game;
mod mirror;

use std::cell::{Cell, RefCell};
use std::rc::Rc;
use std::time::Duration;

use world::World;

use crate::engine::Engine;
use crate::failure::Failure;
use crate::files::Files;
use crate::limits::{NodeOptions, Progress, ScriptLimits};
use child::Child;
use game::NodeGame;

/// Keeps a child running: it starts one when a game needs it, and another when that has ended.
pub(crate) struct Node {
    limits: ScriptLimits,
    options: NodeOptions,
    progress: Rc<dyn Progress>,
    child: RefCell<Option<Rc<Child>>>,
    /// How many children have ended before the present one.
    earlier_children: Cell<u64>,
    earlier_cpu_time: Cell<Duration>,
}

impl Node {
    pub(crate) fn new(
        limits: ScriptLimits,
        options: NodeOptions,
        progress: Rc<dyn Progress>,
    ) -> Self {
        Self {
            limits,
            options,
            progress,
            child: RefCell::default(),
            earlier_children: Cell::default(),
            earlier_cpu_time: Cell::default(),
        }
    }

    pub(crate) fn warm_up(&self) {
        let _ = self.living_child();
    }

    pub(crate) fn start(
        &self,
        files: &Files,
        kind: &str,
        world: &mut World,
    ) -> Result<Box<dyn Engine>, Failure> {
        Ok(Box::new(NodeGame::start(self.living_child()?, files, kind, world)?))
    }

    pub(crate) fn cpu_time(&self) -> Duration {
        let present = self.child.borrow().as_ref().map(|child| child.cpu_time());
        self.earlier_cpu_time.get() + present.unwrap_or_default()
    }

    pub(crate) fn losses(&self) -> u64 {
        let is_lost = self.child.borrow().as_ref().is_some_and(|child| child.is_lost());
        self.earlier_children.get() + u64::from(is_lost)
    }

    fn living_child(&self) -> Result<Rc<Child>, Failure> {
        let mut present = self.child.borrow_mut();
        if let Some(ended) = present.take_if(|child| child.has_ended()) {
            self.earlier_children.update(|count| count + 1);
            self.earlier_cpu_time.update(|time| time + ended.cpu_time());
        }
        if let Some(child) = &*present {
            return Ok(child.clone());
        }
        let child = Child::spawn(self.limits, self.options, self.progress.clone())?;
        Ok(present.insert(Rc::new(child)).clone())
    }
}
