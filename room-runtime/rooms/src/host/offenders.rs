//! Remembers the rooms whose scripts have ended the instance's engine, so that none does so over and over.
//!
//! Such a room is loaded again with the guilty hook still parked. One that finds another way is turned away.

use std::time::Duration;

use rustc_hash::FxHashMap;
use wire::RoomId;
use wire::clock::Time;

use crate::hooks::Parking;

const OFFENCES_MAX: u32 = 3;
/// Each offence takes a new process, so this also bounds the table.
const MEMORY: Duration = Duration::from_secs(600);

struct Offender {
    parking: Parking,
    offences: u32,
    forgotten_at: Time,
}

#[derive(Default)]
pub(super) struct Offenders(FxHashMap<RoomId, Offender>);

impl Offenders {
    /// A room has lost its engine. Only the parked hooks of an offender are kept.
    pub(super) fn handle_lost(
        &mut self,
        room: &RoomId,
        is_guilty: bool,
        parking: Parking,
        now: Time,
    ) {
        self.0.retain(|_, offender| now < offender.forgotten_at);
        if is_guilty {
            let offences = self.0.get(room).map_or(0, |offender| offender.offences) + 1;
            self.0.insert(room.clone(), Offender { parking, offences, forgotten_at: now + MEMORY });
        } else if let Some(offender) = self.0.get_mut(room) {
            offender.parking = parking;
        }
    }

    /// The parked hooks with which a room starts, or `None` if it may not.
    pub(super) fn admit(&self, room: &RoomId, now: Time) -> Option<Parking> {
        match self.0.get(room).filter(|offender| now < offender.forgotten_at) {
            Some(offender) if offender.offences >= OFFENCES_MAX => None,
            Some(offender) => Some(offender.parking.clone()),
            None => Some(Parking::default()),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_room_is_turned_away_after_its_third_offence_until_that_is_forgotten() {
        let room = "r".parse().unwrap();
        let mut offenders = Offenders::default();
        for is_guilty in [true, false, false, true, true] {
            assert!(offenders.admit(&room, Time::ZERO).is_some());
            offenders.handle_lost(&room, is_guilty, Parking::default(), Time::ZERO);
        }
        assert!(offenders.admit(&room, Time::ZERO).is_none());
        assert!(offenders.admit(&room, MEMORY).is_some());
    }
}
