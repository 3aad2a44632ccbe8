//! How many rooms each instance should be ready to take over, if the fullest other one died.

use crate::fleet::Fleet;
use crate::member::Member;

/// Fewer rooms than this start within a tick anyway, and count as one. Above it, the figure changes in such steps.
const STEP: usize = 8;

pub(crate) struct Standby {
    /// The rooms of the fullest instance, and of the next.
    fullest: [usize; 2],
    open: usize,
}

impl Standby {
    pub(crate) fn of(fleet: &Fleet) -> Self {
        let mut rooms: Vec<_> = fleet.alive().map(|member| member.row().status.rooms).collect();
        rooms.sort_unstable();
        let fullest = [(); 2].map(|()| rooms.pop().unwrap_or(0));
        Self { fullest, open: fleet.members().filter(|member| member.is_open()).count() }
    }

    pub(crate) fn rooms_for(&self, member: &Member) -> usize {
        let is_fullest = member.row().status.rooms == self.fullest[0];
        let lost = self.fullest[usize::from(is_fullest)];
        // A dead instance's rooms are spread over all the others.
        let share = lost.div_ceil(self.open.saturating_sub(1).max(1));
        match share {
            _ if !member.is_open() => 0,
            0 => 0,
            1..STEP => 1,
            STEP.. => share.next_multiple_of(STEP),
        }
    }
}
