//! A WebSocket, and the messages that wait for it. It closes rather than drops: a gap would corrupt
//! the client's copy of the world.

use std::cell::{Cell, RefCell};
use std::collections::VecDeque;
use std::io;
use std::task::{Context, Poll, Waker, ready};
use std::time::Duration;

use bytes::Bytes;
use fleet::LineQuality;
use wire::clock::Time;
use wire::close::{self, Close};

use super::frames::Incoming;
use super::stream::WebSocket;
use crate::transport::{Credit, Message, Sent, Transport};

/// A few of the largest commits fit, or a large full state.
const BYTES_MAX: usize = 8 * 1024 * 1024;
/// What a queued message costs beside its bytes.
const MESSAGE_BYTES: usize = 96;
/// A larger message is queued, so that its readers share one copy.
const DIRECT_BYTES_MAX: usize = 4096;

/// Links write through it, and wake the socket's task only for what cannot go at once.
pub(super) struct Outbox {
    state: RefCell<State>,
    /// It has a cell of its own, because a pong arrives while the state is borrowed for reading.
    round_trip: Cell<Option<Duration>>,
}

struct State {
    socket: WebSocket,
    /// Wakes the socket's task.
    waker: Waker,
    queue: VecDeque<Queued>,
    queued_bytes: usize,
    /// It follows what is queued.
    close: Option<Close>,
    last_message: Option<Time>,
    longest_gap: Duration,
}

struct Queued {
    message: Bytes,
    credit: Option<Credit>,
}

impl State {
    /// The present gap counts too, because a player may leave in the middle of one.
    fn longest_gap(&self, now: Time) -> Duration {
        let present = self.last_message.map_or(Duration::ZERO, |last| now.saturating_sub(last));
        self.longest_gap.max(present)
    }

    fn pop(&mut self) -> Option<Queued> {
        let queued = self.queue.pop_front()?;
        self.queued_bytes -= queued.message.len() + MESSAGE_BYTES;
        if self.queue.is_empty() {
            // Most sockets queue only their welcome, so they should not keep the room for it.
            self.queue = VecDeque::new();
        }
        Some(queued)
    }
}

impl Outbox {
    /// `waker` wakes the task that calls the `poll_*` methods.
    pub(super) fn new(socket: WebSocket, waker: Waker) -> Self {
        let state = State {
            socket,
            waker,
            queue: VecDeque::new(),
            queued_bytes: 0,
            close: None,
            last_message: None,
            longest_gap: Duration::ZERO,
        };
        Self { state: RefCell::new(state), round_trip: Cell::new(None) }
    }

    /// Why this side wants the socket closed, if it does.
    pub(super) fn close_reason(&self) -> Option<Close> {
        self.state.borrow().close.clone()
    }

    pub(super) fn queue_ping(&self) {
        self.state.borrow_mut().socket.queue_ping();
    }

    pub(super) fn record_round_trip(&self, time: Duration) {
        self.round_trip.set(Some(time));
    }

    /// See [`WebSocket::poll_read`].
    pub(super) fn poll_read(
        &self,
        context: &mut Context<'_>,
        handle: impl FnMut(Incoming<'_>) -> Result<(), Close>,
    ) -> Poll<Option<Close>> {
        self.state.borrow_mut().socket.poll_read(context, handle)
    }

    /// It is ready once nothing is queued, and all is written.
    pub(super) fn poll_write(
        &self,
        context: &mut Context<'_>,
        return_credit: impl Fn(Credit),
    ) -> Poll<io::Result<()>> {
        let mut state = self.state.borrow_mut();
        loop {
            while state.socket.has_room()
                && let Some(Queued { message, credit }) = state.pop()
            {
                state.socket.queue_message(&message);
                if let Some(credit) = credit {
                    return_credit(credit);
                }
            }
            ready!(state.socket.poll_flush(context))?;
            if state.queue.is_empty() {
                return Poll::Ready(Ok(()));
            }
        }
    }

    /// See [`WebSocket::queue_close`].
    pub(super) fn queue_close(&self, close: Option<Close>) {
        self.state.borrow_mut().socket.queue_close(close);
    }

    /// See [`WebSocket::poll_close`].
    pub(super) fn poll_close(&self, context: &mut Context<'_>) -> Poll<io::Result<()>> {
        self.state.borrow_mut().socket.poll_close(context)
    }
}

impl Transport for Outbox {
    fn send(&self, message: &Message<'_>, credit: Option<Credit>) -> Sent {
        let mut state = self.state.borrow_mut();
        if state.close.is_some() {
            return Sent::Done;
        }
        state.longest_gap = state.longest_gap(message.arrived_at());
        state.last_message = Some(message.arrived_at());
        let bytes = message.bytes();
        let is_next = state.queue.is_empty() && state.socket.has_room();
        if is_next && credit.is_none() && bytes.len() <= DIRECT_BYTES_MAX {
            // If frames were waiting already, someone is about to write them, and this one too.
            let sent = if state.socket.is_idle() { Sent::NeedsFlush } else { Sent::Done };
            state.socket.queue_message(bytes);
            return sent;
        }
        if state.queued_bytes > BYTES_MAX {
            state.queue = VecDeque::new();
            state.queued_bytes = 0;
            state.close = Some(Close::new(close::TRY_LATER, "too far behind"));
        } else {
            state.queued_bytes += bytes.len() + MESSAGE_BYTES;
            state.queue.push_back(Queued { message: message.to_shared(), credit });
        }
        state.waker.wake_by_ref();
        Sent::Done
    }

    /// Writes on behalf of the socket's task, which takes over if that does not end well.
    fn flush(&self) {
        let State { socket, waker, .. } = &mut *self.state.borrow_mut();
        let flushed = socket.poll_flush(&mut Context::from_waker(waker));
        if !matches!(flushed, Poll::Ready(Ok(()))) {
            waker.wake_by_ref();
        }
    }

    fn close(&self, close: Close) {
        let mut state = self.state.borrow_mut();
        state.close.get_or_insert(close);
        state.waker.wake_by_ref();
    }

    fn quality(&self, now: Time) -> LineQuality {
        let longest_gap = self.state.borrow().longest_gap(now);
        LineQuality { round_trip: self.round_trip.get(), longest_gap }
    }
}
