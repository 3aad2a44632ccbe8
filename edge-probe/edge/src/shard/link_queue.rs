//! What waits to go down one link, and until when.

use std::cell::{Cell, RefCell};
use std::os::fd::OwnedFd;
use std::rc::{Rc, Weak};

use fleet::DeliverySchedule;
use link::ToInstance;
use tokio::sync::Notify;
use wire::ConnId;
use wire::clock::Time;

/// More than this is delivered without waiting for the tick.
const BATCH_BYTES: usize = 256 * 1024;
/// Players who would add to this much are closed. It fills only when an instance has stopped reading.
const QUEUE_BYTES_MAX: usize = 32 * 1024 * 1024;

/// Its times are the shard's real time.
#[derive(Default)]
pub(super) struct LinkQueue {
    frames: RefCell<Vec<u8>>,
    /// When the frames are to be written. It is `None` while there are none.
    due: Cell<Option<Time>>,
    schedule: Cell<DeliverySchedule>,
    /// Wakes the link's writer when `due` has changed.
    changed: Notify,
    /// The link's socket, while there is one.
    socket: RefCell<Weak<OwnedFd>>,
}

impl LinkQueue {
    pub(super) fn due(&self) -> Option<Time> {
        self.due.get()
    }

    pub(super) fn is_full(&self) -> bool {
        self.frames.borrow().len() >= QUEUE_BYTES_MAX
    }

    pub(super) fn socket(&self) -> Option<Rc<OwnedFd>> {
        self.socket.borrow().upgrade()
    }

    /// A new link begins. What was meant for the last one is dropped, with its attachments.
    pub(super) fn handle_connected(&self, socket: &Rc<OwnedFd>) {
        self.socket.replace(Rc::downgrade(socket));
        self.frames.borrow_mut().clear();
    }

    pub(super) fn handle_schedule(&self, schedule: DeliverySchedule) {
        self.schedule.set(schedule);
    }

    /// A control message goes at once, and takes the messages before it along.
    pub(super) fn push_control(&self, message: &ToInstance) {
        link::write_control(&mut self.frames.borrow_mut(), message);
        self.write_by(Time::ZERO);
    }

    /// It goes with the attachment that is pushed next.
    pub(super) fn push_replay(&self, body: &[u8]) {
        link::write_replay(&mut self.frames.borrow_mut(), body);
    }

    /// A player's message waits for the instance's next tick. Ask [`Self::is_full`] first.
    pub(super) fn push_data(&self, conn: ConnId, payload: &[u8], now: Time) {
        let mut frames = self.frames.borrow_mut();
        link::write_data(&mut frames, &[conn], payload, false);
        if frames.len() > BATCH_BYTES {
            self.write_by(Time::ZERO);
        } else if self.due().is_none() {
            self.write_by(self.schedule.get().next_delivery(now));
        }
    }

    /// Swaps the frames for an empty buffer, so that neither is allocated again.
    pub(super) fn take_frames(&self, empty: &mut Vec<u8>) {
        self.due.set(None);
        std::mem::swap(&mut *self.frames.borrow_mut(), empty);
    }

    pub(super) async fn changed(&self) {
        self.changed.notified().await;
    }

    pub(super) fn wake_writer_if_due(&self, now: Time) {
        if self.due().is_some_and(|due| due <= now) {
            self.changed.notify_one();
        }
    }

    fn write_by(&self, due: Time) {
        self.due.set(Some(due));
        self.changed.notify_one();
    }
}
