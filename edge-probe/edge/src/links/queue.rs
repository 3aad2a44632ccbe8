//! What waits to go down one link, and until when.

use std::os::fd::OwnedFd;
use std::sync::{Arc, Weak};

use link::ToInstance;
use tokio::sync::Notify;
use wire::ConnId;
use wire::clock::Time;

use fleet::Beat;

/// More than this is delivered without waiting for the tick.
const BATCH_BYTES: usize = 256 * 1024;
/// Players who would add to this much are closed. It fills only when an instance has stopped reading.
const QUEUE_BYTES_MAX: usize = 32 * 1024 * 1024;

#[derive(Default)]
pub(crate) struct LinkQueue {
    pub(super) frames: Vec<u8>,
    /// When they are to be written.
    pub(super) due: Option<Time>,
    pub(super) beat: Beat,
    bell: Arc<Notify>,
    /// While there is a link.
    pub(super) socket: Weak<OwnedFd>,
}

impl LinkQueue {
    pub(crate) fn bell(&self) -> Arc<Notify> {
        self.bell.clone()
    }

    /// `None` also while there is no link to write to.
    pub(super) fn due(&self) -> Option<Time> {
        self.due.filter(|_| self.socket.strong_count() > 0)
    }

    pub(super) fn ring_if_due(&self, now: Time) {
        if self.due.is_some_and(|due| due <= now) {
            self.bell.notify_one();
        }
    }

    pub(crate) fn push_control(&mut self, message: &ToInstance) {
        link::write_control(&mut self.frames, message);
        self.write_by(Time::ZERO);
    }

    /// `false` if the queue is full.
    pub(crate) fn push_data(&mut self, conn: ConnId, payload: &[u8], now: Time) -> bool {
        if self.frames.len() >= QUEUE_BYTES_MAX {
            return false;
        }
        link::write_data(&mut self.frames, &[conn], payload, false);
        if self.frames.len() > BATCH_BYTES {
            self.write_by(Time::ZERO);
        } else if self.due.is_none() {
            self.write_by(self.beat.next_delivery(now));
        }
        true
    }

    fn write_by(&mut self, due: Time) {
        self.due = Some(due);
        self.bell.notify_one();
    }
}
