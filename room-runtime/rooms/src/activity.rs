//! What the sim thread is doing, for whoever must report that it died or is stuck.

use std::sync::Arc;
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
    Commands,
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
            Self::Commands => "commands",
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

/// The sim thread writes this, and any thread may read it.
#[derive(Debug, Clone, Default)]
pub struct Activity(Arc<Mutex<CurrentWork>>);

/// Marks a room's work until it is dropped.
pub(crate) struct InRoom<'a>(&'a Activity);

impl Activity {
    /// What is running now. It gives up rather than wait for a thread that froze holding the lock.
    pub fn current(&self) -> CurrentWork {
        match self.0.try_lock_for(LOCK_TIMEOUT) {
            Some(work) => work.clone(),
            None => CurrentWork::default(),
        }
    }

    pub(crate) fn enter(&self, room: &RoomId, work: Work) -> InRoom<'_> {
        *self.0.lock() = CurrentWork { room: Some(room.clone()), system: Some(work.name()) };
        InRoom(self)
    }

    pub(crate) fn switch_to(&self, work: Work) {
        self.0.lock().system = Some(work.name());
    }
}

impl Drop for InRoom<'_> {
    fn drop(&mut self) {
        *self.0.0.lock() = CurrentWork::default();
    }
}
