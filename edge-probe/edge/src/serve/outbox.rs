//! What waits for one player's socket. It refuses rather than drops: a gap would corrupt the
//! client's copy of the world.

use std::collections::VecDeque;
use std::task::{Context, Poll, Waker};
use std::time::Duration;

use bytes::Bytes;
use parking_lot::{Mutex, MutexGuard};
use wire::close::{self, Close};
use wire::{ConnId, InstanceId};

use super::websocket::WebSocket;

/// A few of the largest commits, or a large full state.
const BYTES_MAX: usize = 8 * 1024 * 1024;
/// What a queued message costs beside its bytes.
const MESSAGE_BYTES: usize = 96;
/// A larger message is queued, so that its readers share one copy.
const DIRECT_BYTES_MAX: usize = 4096;

/// The attachment that waits to hear that a message was written.
pub(super) type Credit = Option<(InstanceId, ConnId)>;

/// A socket, and the messages that it has not taken yet.
pub(super) struct Line {
    pub(super) socket: WebSocket,
    /// Of the socket's task.
    pub(super) waker: Waker,
    /// It follows what is queued.
    pub(super) close: Option<Close>,
    /// From the last ping to its pong.
    pub(super) round_trip: Option<Duration>,
    messages: VecDeque<(Bytes, Credit)>,
    bytes: usize,
}

/// Links write through it, and wake the socket's task only for what cannot go at once.
/// It is locked both inside and around the edge's state, so only the edge's thread may use it.
pub(crate) struct Outbox(Mutex<Line>);

impl Line {
    pub(super) fn pop(&mut self) -> Option<(Bytes, Credit)> {
        let queued = self.messages.pop_front()?;
        self.bytes -= queued.0.len() + MESSAGE_BYTES;
        if self.messages.is_empty() {
            self.messages = VecDeque::new();
        }
        Some(queued)
    }
}

impl Outbox {
    pub(super) fn new(socket: WebSocket) -> Self {
        let (waker, messages) = (Waker::noop().clone(), VecDeque::new());
        Self(Mutex::new(Line { socket, waker, close: None, round_trip: None, messages, bytes: 0 }))
    }

    pub(super) fn lock(&self) -> MutexGuard<'_, Line> {
        self.0.lock()
    }

    /// `shared` gives a copy of `message` to keep. After `true`, call [`Self::flush`] soon.
    pub(crate) fn push(
        &self,
        message: &[u8],
        shared: impl FnOnce() -> Bytes,
        credit: Credit,
    ) -> bool {
        let mut line = self.lock();
        if line.close.is_some() {
            return false;
        }
        let is_next = line.messages.is_empty() && line.socket.has_room();
        if is_next && credit.is_none() && message.len() <= DIRECT_BYTES_MAX {
            let is_first = line.socket.is_idle();
            line.socket.queue_message(message);
            return is_first;
        }
        if line.bytes > BYTES_MAX {
            line.messages = VecDeque::new();
            line.close = Some(Close::new(close::TRY_LATER, "too far behind"));
        } else {
            line.bytes += message.len() + MESSAGE_BYTES;
            line.messages.push_back((shared(), credit));
        }
        line.waker.wake_by_ref();
        false
    }

    /// Writes on behalf of the socket's task, which takes over if that does not end well.
    pub(crate) fn flush(&self) {
        let Line { socket, waker, .. } = &mut *self.lock();
        if !matches!(socket.poll_flush(&mut Context::from_waker(waker)), Poll::Ready(Ok(()))) {
            waker.wake_by_ref();
        }
    }

    /// The first reason stands.
    pub(crate) fn close(&self, close: Close) {
        let mut line = self.lock();
        line.close.get_or_insert(close);
        line.waker.wake_by_ref();
    }

    pub(crate) fn round_trip(&self) -> Option<Duration> {
        self.lock().round_trip
    }
}
