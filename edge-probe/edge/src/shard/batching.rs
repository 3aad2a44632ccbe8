//! The batching delay: a shard lets players' messages pile up in the kernel for a moment, instead
//! of waking for each.
//!
//! Waking costs more than reading, and a message would only wait for its tick anyway. Anything
//! from an instance ends the delay at once, so no frame is held up.

use std::cell::RefCell;
use std::os::fd::AsFd;
use std::rc::{Rc, Weak};
use std::time::Duration;

use nix::poll::{PollFd, PollFlags, PollTimeout, poll};
use wire::clock::Time;

use super::state::Shard;

/// From the end of one delay to the end of the next, so that a shard with that much work has none.
const CYCLE: Duration = Duration::from_millis(5);

#[derive(Default)]
struct Batching {
    shard: Weak<Shard>,
    last_delay_ended: Time,
}

thread_local! {
    /// tokio's hook must be `Send`, which a shard is not, so the hook finds its shard here.
    static BATCHING: RefCell<Batching> = RefCell::default();
}

pub(super) fn enable_on_this_thread(shard: &Rc<Shard>) {
    BATCHING.set(Batching { shard: Rc::downgrade(shard), last_delay_ended: Time::ZERO });
}

/// The runtime calls this when the thread has nothing left to do.
pub(super) fn delay_before_parking() {
    BATCHING.with_borrow_mut(Batching::delay);
}

impl Batching {
    fn delay(&mut self) {
        let Some(shard) = self.shard.upgrade() else { return };
        // With no message waiting, no more are likely.
        let Some(due) = next_delivery(&shard) else { return };
        let now = shard.real_time();
        if due <= now {
            // The writer's timer would fire up to a millisecond later.
            shard.for_each_queue(|queue| queue.wake_writer_if_due(now));
            return;
        }
        // With a socket waiting for its room, speed comes first.
        if !shard.router().is_settled() {
            return;
        }
        let end = due.min(self.last_delay_ended + CYCLE);
        wait_for_links(&shard, end.saturating_sub(now));
        self.last_delay_ended = shard.real_time();
    }
}

/// When the first frames are due, on the links that are connected.
fn next_delivery(shard: &Shard) -> Option<Time> {
    let mut first: Option<Time> = None;
    shard.for_each_queue(|queue| {
        if let Some(due) = queue.due()
            && queue.socket().is_some()
            && first.is_none_or(|first| due < first)
        {
            first = Some(due);
        }
    });
    first
}

/// Blocks the thread until an instance sends something, or for `timeout`, rounded up to milliseconds.
fn wait_for_links(shard: &Shard, timeout: Duration) {
    let mut sockets = Vec::new();
    shard.for_each_queue(|queue| sockets.extend(queue.socket()));
    let mut watched: Vec<_> =
        sockets.iter().map(|socket| PollFd::new(socket.as_fd(), PollFlags::POLLIN)).collect();
    let millis = timeout.as_micros().div_ceil(1000) as u8;
    // An error, such as a signal, only ends the delay early.
    let _ = poll(&mut watched, PollTimeout::from(millis));
}
