//! Lets players' messages pile up in the kernel for a moment, instead of waking for each.
//!
//! Waking costs more than reading, and a message would only wait for its tick anyway. Anything
//! from an instance ends a nap at once, so no frame is delayed.

use std::os::fd::AsFd;
use std::time::Duration;

use nix::poll::{PollFd, PollFlags, PollTimeout, poll};
use parking_lot::Mutex;
use wire::clock::Time;

use crate::state::Edge;

/// From the end of one nap to the end of the next, so that an edge with that much work takes none.
const CYCLE: Duration = Duration::from_millis(5);

#[derive(Default)]
pub(crate) struct Naps {
    last_woke: Mutex<Time>,
}

impl Naps {
    /// For when the edge's thread has nothing left to do.
    pub(crate) fn take(&self, edge: &Edge) {
        let (now, state) = (edge.started.elapsed(), edge.state.lock());
        let queues = || state.contacts.values().map(|contact| &contact.queue);
        // With no message waiting, no more are likely. With a socket waiting, speed comes first.
        let Some(due) = queues().filter_map(|queue| queue.due()).min() else { return };
        if due <= now {
            return queues().for_each(|queue| queue.ring_if_due(now));
        }
        if !state.router.is_settled() {
            return;
        }
        let links: Vec<_> = queues().filter_map(|queue| queue.socket.upgrade()).collect();
        drop(state);

        let mut last_woke = self.last_woke.lock();
        let length = due.min(*last_woke + CYCLE).saturating_sub(now);
        let mut watched: Vec<_> =
            links.iter().map(|link| PollFd::new(link.as_fd(), PollFlags::POLLIN)).collect();
        let _ = poll(&mut watched, PollTimeout::from(length.as_micros().div_ceil(1000) as u8));
        *last_woke = edge.started.elapsed();
    }
}
