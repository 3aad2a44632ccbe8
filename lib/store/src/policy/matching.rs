//! Which room of a queue a player gets, and how long the seat is reserved.

use std::collections::{BTreeMap, BTreeSet};

use link::save::PARTY_SEAT;
use serde::{Deserialize, Serialize};
use wire::{PlayerId, RoomId};

/// A seat is kept long enough for a page to load and join, and is then offered to others.
const RESERVATION_MS: u64 = 15_000;
/// The seats of a party's other members are kept for longer, since those may ask a little later.
const PARTY_SEATS_MS: u64 = 60_000;
/// A party's code leads to its room for this long after its first member has asked.
pub(crate) const PARTY_MS: u64 = 300_000;
/// One request looks at only this many rooms, the newest, so its cost does not grow with a queue.
pub(crate) const CANDIDATES_MAX: u64 = 512;

/// Until when each player's seat in one room is kept.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(transparent)]
pub(crate) struct Reservations(BTreeMap<PlayerId, u64>);

impl Reservations {
    /// The players whose reservations have not expired.
    pub(crate) fn holders(&self, now: u64) -> impl Iterator<Item = &PlayerId> {
        self.0.iter().filter(move |(_, until)| **until > now).map(|(player, _)| player)
    }

    /// Keeps a seat for a player, or keeps it for longer.
    pub(crate) fn reserve(&mut self, player: PlayerId, now: u64) {
        let until = self.0.entry(player).or_default();
        *until = (now + RESERVATION_MS).max(*until);
    }

    /// Drops those that have been used or have expired. Says whether there were any.
    pub(crate) fn drop_spent(&mut self, seated: &[PlayerId], now: u64) -> bool {
        let before = self.0.len();
        self.0.retain(|holder, until| *until > now && !seated.contains(holder));
        self.0.len() < before
    }

    /// Keeps seats for members of a party who have yet to ask.
    pub(crate) fn reserve_for_party(&mut self, party: &str, seats: usize, now: u64) {
        for number in 0..seats {
            let holder =
                format!("{PARTY_SEAT}{party} {number}").parse().expect("a digest is short");
            self.0.insert(holder, now + PARTY_SEATS_MS);
        }
    }

    /// Gives one of those seats to a member, if one is left.
    fn give_party_seat(&mut self, party: &str, member: &PlayerId) -> bool {
        let prefix = format!("{PARTY_SEAT}{party} ");
        let seat = self.0.extract_if(.., |holder, _| holder.as_str().starts_with(&prefix)).next();
        seat.map(|(_, until)| self.0.insert(member.clone(), until)).is_some()
    }
}

/// An unlocked room of the queue.
#[derive(Debug, Clone)]
pub(crate) struct Candidate {
    pub room: RoomId,
    /// As of the room's last save.
    pub seated: BTreeSet<PlayerId>,
    pub reservations: Reservations,
    /// Players whom the game has lately refused.
    pub refused: BTreeSet<PlayerId>,
}

impl Candidate {
    /// A room that is about to be made.
    pub(crate) fn new(room: RoomId) -> Self {
        let reservations = Reservations::default();
        Self { room, seated: BTreeSet::new(), reservations, refused: BTreeSet::new() }
    }

    fn has_player(&self, player: &PlayerId) -> bool {
        self.seated.contains(player) || self.reservations.0.contains_key(player)
    }

    fn seats_taken(&self) -> usize {
        self.seated.len() + self.reservations.0.len()
    }

    /// Finds a seat for a member of the party that has this room. Says whether there is one.
    pub(crate) fn admit_member(&mut self, party: &str, member: &PlayerId, seats: usize) -> bool {
        self.has_player(member)
            || self.reservations.give_party_seat(party, member)
            || self.seats_taken() < seats
    }

    /// Drops the reservations that have expired, and those of players who have had their answer.
    pub(crate) fn prune(&mut self, now: u64) {
        self.reservations.0.retain(|holder, until| {
            let has_answer = self.seated.contains(holder) || self.refused.contains(holder);
            *until > now && !has_answer
        });
    }
}

/// How well a room suits a player. The fields are compared in their order, and more is better.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Rank {
    has_player: bool,
    seats_taken: usize,
}

/// A room that no one runs is a candidate only if it was active at this time or later, because only
/// then can a player still be on the way to it.
pub(crate) fn unowned_active_since(now: u64) -> u64 {
    now.saturating_sub(RESERVATION_MS - 1)
}

/// Chooses the room in which the player has a seat already, or else the fullest with a free seat.
/// It must have free seats for the player's `companions` too.
/// `candidates` are pruned, and come oldest first. Of two equal rooms the older wins.
///
/// Gives the room's index. `None` means that the player needs a new room.
pub(crate) fn choose_room(
    candidates: &[Candidate],
    player: &PlayerId,
    companions: usize,
    seats: usize,
) -> Option<usize> {
    let mut best = None;
    let mut best_rank = Rank { has_player: false, seats_taken: 0 };
    for (index, candidate) in candidates.iter().enumerate().rev() {
        if candidate.refused.contains(player) {
            continue;
        }
        let rank =
            Rank { has_player: candidate.has_player(player), seats_taken: candidate.seats_taken() };
        let wanted = companions + usize::from(!rank.has_player);
        let has_seat = wanted == 0 || rank.seats_taken + wanted <= seats;
        if has_seat && rank >= best_rank {
            best = Some(index);
            best_rank = rank;
        }
    }
    best
}

#[cfg(test)]
mod tests {
    use super::*;

    const NOW: u64 = 1_800_000_000_000;
    const SEATS: usize = 3;

    fn player(name: &str) -> PlayerId {
        name.parse().unwrap()
    }

    /// A room whose reservations were made at `NOW`.
    fn room(id: &str, seated: &[&str], reserved: &[&str]) -> Candidate {
        let mut reservations = Reservations::default();
        for name in reserved {
            reservations.reserve(player(name), NOW);
        }
        let seated = seated.iter().copied().map(player).collect();
        Candidate { seated, reservations, ..Candidate::new(id.parse().unwrap()) }
    }

    fn room_for_ada(candidates: &[Candidate], now: u64) -> Option<String> {
        let mut oldest_first: Vec<_> = candidates.iter().rev().cloned().collect();
        oldest_first.iter_mut().for_each(|room| room.prune(now));
        let chosen = choose_room(&oldest_first, &player("ada"), 0, SEATS)?;
        Some(oldest_first[chosen].room.to_string())
    }

    #[test]
    fn the_fullest_room_with_a_free_seat_wins() {
        let rooms = [
            room("full", &["p", "q"], &["r"]),
            room("two", &["p"], &["q"]),
            room("one", &["p"], &[]),
        ];
        assert_eq!(room_for_ada(&rooms, NOW).unwrap(), "two");
    }

    #[test]
    fn the_older_of_two_equal_rooms_wins() {
        let rooms = [room("newer", &[], &[]), room("older", &[], &[])];
        assert_eq!(room_for_ada(&rooms, NOW).unwrap(), "older");
    }

    #[test]
    fn a_player_returns_to_their_room_even_if_it_is_full_or_another_is_fuller() {
        for own in [room("own", &["ada", "p", "q"], &[]), room("own", &[], &["ada"])] {
            let rooms = [own, room("other", &["p", "q"], &[])];
            assert_eq!(room_for_ada(&rooms, NOW).unwrap(), "own");
        }
    }

    #[test]
    fn a_reservation_holds_its_seat_for_fifteen_seconds() {
        let rooms = [room("r", &["p", "q"], &["late"])];
        assert_eq!(room_for_ada(&rooms, NOW + 14_999), None);
        assert_eq!(room_for_ada(&rooms, NOW + 15_000).unwrap(), "r");
        assert_eq!(rooms[0].reservations.holders(NOW + 14_999).count(), 1);
        assert_eq!(rooms[0].reservations.holders(NOW + 15_000).count(), 0);
    }

    #[test]
    fn a_player_who_has_arrived_takes_one_seat_and_loses_the_reservation() {
        let mut room = room("r", &["p"], &["p", "q"]);
        room.prune(NOW);
        assert_eq!(Vec::from_iter(room.reservations.holders(NOW)), [&player("q")]);
    }

    #[test]
    fn a_room_that_no_one_runs_is_a_candidate_for_as_long_as_a_reservation_lasts() {
        assert!(unowned_active_since(NOW + 14_999) <= NOW);
        assert!(unowned_active_since(NOW + 15_000) > NOW);
    }
}
