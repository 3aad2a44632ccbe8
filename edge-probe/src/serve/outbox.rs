//! What waits for one player's socket. It refuses rather than drops: a gap would corrupt the
//! client's copy of the world.

use std::collections::VecDeque;
use std::time::Duration;

use bytes::Bytes;
use parking_lot::Mutex;
use protocol::close::{self, Close};
use protocol::{ConnId, InstanceId};
use tokio::sync::Notify;

/// A few of the largest commits, or a large full state.
const BYTES_MAX: usize = 8 * 1024 * 1024;
/// What a queued message costs beside its bytes.
const MESSAGE_BYTES: usize = 96;

/// A message, and the attachment that waits to hear that it was written.
pub(super) type Queued = (Bytes, Option<(InstanceId, ConnId)>);

#[derive(Default)]
struct Queue {
    messages: VecDeque<Queued>,
    bytes: usize,
    close: Option<Close>,
    round_trip: Option<Duration>,
}

#[derive(Default)]
pub(crate) struct Outbox {
    queue: Mutex<Queue>,
    pub(super) bell: Notify,
}

impl Outbox {
    pub(crate) fn push(&self, message: Bytes, credit: Option<(InstanceId, ConnId)>) {
        let mut queue = self.queue.lock();
        if queue.close.is_some() {
            return;
        }
        if queue.bytes > BYTES_MAX {
            *queue = Queue {
                close: Some(Close::new(close::TRY_LATER, "too far behind")),
                ..Queue::default()
            };
        } else {
            queue.bytes += message.len() + MESSAGE_BYTES;
            queue.messages.push_back((message, credit));
        }
        self.bell.notify_one();
    }

    /// The close follows what is queued. The first reason stands.
    pub(crate) fn close(&self, close: Close) {
        self.queue.lock().close.get_or_insert(close);
        self.bell.notify_one();
    }

    pub(super) fn pop(&self) -> Option<Queued> {
        let mut queue = self.queue.lock();
        queue
            .messages
            .pop_front()
            .inspect(|(message, _)| queue.bytes -= message.len() + MESSAGE_BYTES)
    }

    pub(super) fn closing(&self) -> Option<Close> {
        self.queue.lock().close.clone()
    }

    /// From the last ping to its pong.
    pub(crate) fn round_trip(&self) -> Option<Duration> {
        self.queue.lock().round_trip
    }

    pub(super) fn set_round_trip(&self, round_trip: Duration) {
        self.queue.lock().round_trip = Some(round_trip);
    }
}
