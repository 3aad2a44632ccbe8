//! What the sim thread is doing, for whoever must report that it died or is stuck.

use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use wire::RoomId;

/// A room's own work, and which part of it.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Doing {
    pub room: Option<RoomId>,
    pub system: Option<&'static str>,
}

/// Written by the sim thread, read by any.
#[derive(Debug, Clone, Default)]
pub struct Activity(Arc<Mutex<Doing>>);

/// Marks a room's work until it is dropped.
pub(crate) struct InRoom<'a>(&'a Activity);

impl Activity {
    /// What is running now. It gives up rather than wait for a thread that froze holding the lock.
    pub fn current(&self) -> Doing {
        self.0
            .try_lock_for(Duration::from_millis(10))
            .map(|doing| doing.clone())
            .unwrap_or_default()
    }

    pub(crate) fn enter(&self, room: &RoomId, system: &'static str) -> InRoom<'_> {
        *self.0.lock() = Doing { room: Some(room.clone()), system: Some(system) };
        InRoom(self)
    }

    pub(crate) fn set_system(&self, system: &'static str) {
        self.0.lock().system = Some(system);
    }
}

impl Drop for InRoom<'_> {
    fn drop(&mut self) {
        *self.0.0.lock() = Doing::default();
    }
}
