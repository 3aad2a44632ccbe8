//! Rooms that have been claimed, and wait to be read from the store.

use std::collections::VecDeque;

use link::save::Claim;
use wire::RoomId;

use super::call::Call;

/// Two run at once, so that a large room does not hold up a small one.
pub(super) const LOADS_MAX: usize = 2;

/// Starts loads in the order of their claims. Each call must end in one `handle_finished`.
#[derive(Default)]
pub(super) struct Loads {
    waiting: VecDeque<(RoomId, Claim)>,
    running: usize,
}

impl Loads {
    pub(super) fn push(&mut self, room: RoomId, claim: Claim) {
        self.waiting.push_back((room, claim));
    }

    pub(super) fn poll_call(&mut self) -> Option<Call> {
        if self.running == LOADS_MAX {
            return None;
        }
        let (room, claim) = self.waiting.pop_front()?;
        self.running += 1;
        Some(Call::Load(room, claim))
    }

    pub(super) fn handle_finished(&mut self) {
        assert!(self.running > 0, "a load has ended that never began");
        self.running -= 1;
    }
}
