//! Which room a thread is working for, for whoever must report that it died or is stuck.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::time::Duration;

use parking_lot::Mutex;
use wire::RoomId;

use crate::system::System;

/// The sim thread holds the lock only to write two words, so a longer wait means that it is frozen.
const LOCK_TIMEOUT: Duration = Duration::from_millis(10);

/// A part of a room's work.
#[derive(Debug, Clone, Copy)]
pub(crate) enum Work {
    Load,
    /// The start of a tick, before its first system.
    Tick,
    /// A system, or the same kind of work between ticks.
    System(System),
    Orders,
    Views,
    Save,
}

impl Work {
    fn name(self) -> &'static str {
        match self {
            Self::Load => "load",
            Self::Tick => "tick",
            Self::System(system) => system.name(),
            Self::Orders => "orders",
            Self::Views => "views",
            Self::Save => "save",
        }
    }
}

/// A room's own work, and which part of it.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct CurrentWork {
    pub room: Option<RoomId>,
    pub system: Option<&'static str>,
}

/// One thread writes this, and any thread may read it.
#[derive(Debug, Clone, Default)]
pub struct Activity(Arc<State>);

#[derive(Debug, Default)]
struct State {
    work: Mutex<CurrentWork>,
    steps: AtomicU64,
    is_waiting: AtomicBool,
}

/// Marks a room's work until it is dropped.
pub struct InRoom<'a>(&'a Activity);

impl Activity {
    /// What is running now. It gives up rather than wait for a thread that froze holding the lock.
    pub fn current(&self) -> CurrentWork {
        match self.0.work.try_lock_for(LOCK_TIMEOUT) {
            Some(work) => work.clone(),
            None => CurrentWork::default(),
        }
    }

    /// Rises with each system and each hook, so that a long tick can be told from a hang.
    pub fn steps(&self) -> u64 {
        self.0.steps.load(Ordering::Relaxed)
    }

    /// Whether the thread sleeps while its script engine's process works. The engine bounds that wait.
    pub fn is_waiting(&self) -> bool {
        self.0.is_waiting.load(Ordering::Relaxed)
    }

    /// `system` is the work's name in a report.
    pub fn enter_system(&self, room: &RoomId, system: &'static str) -> InRoom<'_> {
        *self.0.work.lock() = CurrentWork { room: Some(room.clone()), system: Some(system) };
        self.count_step();
        InRoom(self)
    }

    pub(crate) fn enter(&self, room: &RoomId, work: Work) -> InRoom<'_> {
        self.enter_system(room, work.name())
    }

    pub(crate) fn switch_to(&self, work: Work) {
        self.0.work.lock().system = Some(work.name());
        self.count_step();
    }

    pub(crate) fn count_step(&self) {
        // Only one thread writes, so this needs no locked instruction.
        self.0.steps.store(self.steps() + 1, Ordering::Relaxed);
    }
}

impl script::Progress for Activity {
    fn handle_step(&self) {
        self.count_step();
    }

    fn handle_waiting(&self, is_waiting: bool) {
        self.0.is_waiting.store(is_waiting, Ordering::Relaxed);
    }
}

impl Drop for InRoom<'_> {
    fn drop(&mut self) {
        *self.0.0.work.lock() = CurrentWork::default();
    }
}
