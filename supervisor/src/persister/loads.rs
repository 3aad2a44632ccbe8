//! Rooms that have been claimed, and wait to be read from the store.

use std::collections::VecDeque;

use link::save::Claim;
use wire::RoomId;

use super::call::Call;

/// Two run at once, so that a large room does not hold up a small one.
pub(super) const LOADS_MAX: usize = 2;
/// Small rooms share a round trip, up to about this many bytes. A larger room is loaded alone.
const BATCH_BYTES_MAX: u64 = 2 * 1024 * 1024;
/// With more, the sim would wait for the last room of a batch when it could be starting the first.
const BATCH_ROOMS_MAX: usize = 64;

struct Waiting {
    room: RoomId,
    claim: Claim,
    is_alone: bool,
}

/// Starts loads in the order of their claims. Each call must end in one `handle_finished`.
#[derive(Default)]
pub(super) struct Loads {
    waiting: VecDeque<Waiting>,
    running: usize,
}

impl Loads {
    pub(super) fn push(&mut self, room: RoomId, claim: Claim) {
        self.waiting.push_back(Waiting { room, claim, is_alone: false });
    }

    /// For a room whose batch has failed, which any one of its rooms may have caused.
    pub(super) fn push_alone(&mut self, room: RoomId, claim: Claim) {
        self.waiting.push_back(Waiting { room, claim, is_alone: true });
    }

    pub(super) fn poll_call(&mut self) -> Option<Call> {
        if self.running == LOADS_MAX {
            return None;
        }
        let first = self.waiting.pop_front()?;
        let mut bytes = first.claim.bytes;
        let mut batch = vec![(first.room, first.claim)];
        while !first.is_alone && batch.len() < BATCH_ROOMS_MAX {
            let fits =
                |next: &mut Waiting| !next.is_alone && bytes + next.claim.bytes <= BATCH_BYTES_MAX;
            let Some(next) = self.waiting.pop_front_if(fits) else { break };
            bytes += next.claim.bytes;
            batch.push((next.room, next.claim));
        }
        self.running += 1;
        Some(Call::Load(batch))
    }

    pub(super) fn handle_finished(&mut self) {
        assert!(self.running > 0, "a load has ended that never began");
        self.running -= 1;
    }
}
