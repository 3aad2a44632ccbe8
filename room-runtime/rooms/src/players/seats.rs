//! Who holds a seat, in the order in which they took it, and how long a seat waits for its player.

use std::collections::BTreeSet;
use std::time::Duration;

use link::worker::Conn;
use script::PlayerInfo;
use wire::{EntityId, PlayerId};

use crate::saved::SavedSeat;

/// After a move, a player who has not come back in this time counts as disconnected.
const RETURN_TIMEOUT: Duration = Duration::from_secs(5);

#[derive(Debug, Clone, Copy)]
pub(super) struct Connection {
    pub conn: Conn,
    pub may_edit_board: bool,
}

/// Times are on the room's clock.
#[derive(Debug, Clone, Copy)]
enum Presence {
    Connected(Connection),
    /// There is no connection, but the game has not been told so. This lasts only after a move.
    Expected {
        until_ms: f64,
    },
    /// `onDisconnect` has run.
    Away {
        since_ms: f64,
    },
}

impl Presence {
    /// The state of a seat whose connection the caller is about to set, or to mark as lost.
    const IN_BETWEEN: Self = Self::Expected { until_ms: 0.0 };
}

#[derive(Debug)]
pub(crate) struct Seat {
    player: PlayerId,
    /// The ticket with which the seat was taken. It orders the seats after a restore.
    number: u64,
    character: Option<EntityId>,
    /// The claims of the player's token, as JSON.
    claims: String,
    presence: Presence,
}

impl Seat {
    pub(super) fn new(
        player: PlayerId,
        number: u64,
        character: Option<EntityId>,
        claims: String,
    ) -> Self {
        Self { player, number, character, claims, presence: Presence::IN_BETWEEN }
    }

    pub(crate) fn player(&self) -> &PlayerId {
        &self.player
    }

    pub(crate) fn character(&self) -> Option<EntityId> {
        self.character
    }

    pub(crate) fn conn(&self) -> Option<Conn> {
        match self.presence {
            Presence::Connected(connection) => Some(connection.conn),
            Presence::Expected { .. } | Presence::Away { .. } => None,
        }
    }

    /// What the game sees of it.
    pub(crate) fn info(&self) -> PlayerInfo<'_> {
        PlayerInfo {
            id: &self.player,
            claims: &self.claims,
            character: self.character,
            is_connected: !self.is_away(),
        }
    }

    pub(super) fn is_away(&self) -> bool {
        matches!(self.presence, Presence::Away { .. })
    }

    pub(super) fn may_edit_board(&self) -> bool {
        matches!(self.presence, Presence::Connected(connection) if connection.may_edit_board)
    }

    pub(super) fn to_saved(&self) -> SavedSeat {
        let away_since_ms = match self.presence {
            Presence::Away { since_ms } => Some(since_ms),
            Presence::Connected(_) | Presence::Expected { .. } => None,
        };
        let claims = self.claims.clone();
        SavedSeat { number: self.number, entity: self.character, claims, away_since_ms }
    }
}

/// A seat that has waited long enough.
#[derive(Debug, PartialEq, Eq)]
pub(super) enum Expiry {
    /// Its player has not come back after a move. The answer is `mark_away`.
    DidNotReturn(PlayerId),
    /// Its player has been away for too long. The answer is `remove`.
    DidNotRejoin(PlayerId),
}

/// A seat's life is `add`, `connect`, any number of rounds of `disconnect`, `mark_away` and `connect`,
/// and `remove`. Each tick asks `find_expired` until it finds nothing. To name a player who has no seat
/// is a bug, except in `get`.
#[derive(Debug)]
pub(crate) struct Seats {
    /// A room has few seats, so a search is cheaper than an index.
    seats: Vec<Seat>,
    rejoin_timeout: Duration,
    unsaved: BTreeSet<PlayerId>,
}

fn in_ms(duration: Duration) -> f64 {
    duration.as_secs_f64() * 1000.0
}

impl Seats {
    pub(super) fn new(rejoin_timeout: Duration) -> Self {
        Self { seats: Vec::new(), rejoin_timeout, unsaved: BTreeSet::new() }
    }

    pub(super) fn restore(&mut self, player: &PlayerId, saved: SavedSeat, now_ms: f64) {
        let SavedSeat { number, entity, claims, away_since_ms } = saved;
        let return_timeout = RETURN_TIMEOUT.min(self.rejoin_timeout);
        let presence = match away_since_ms {
            Some(since_ms) => Presence::Away { since_ms },
            None => Presence::Expected { until_ms: now_ms + in_ms(return_timeout) },
        };
        let seat = Seat { player: player.clone(), number, character: entity, claims, presence };
        let index = self.seats.partition_point(|earlier| earlier.number <= number);
        self.seats.insert(index, seat);
    }

    pub(crate) fn iter(&self) -> impl Iterator<Item = &Seat> {
        self.seats.iter()
    }

    pub(crate) fn get(&self, player: &PlayerId) -> Option<&Seat> {
        self.iter().find(|seat| seat.player == *player)
    }

    pub(crate) fn characters(&self) -> impl Iterator<Item = EntityId> {
        self.iter().filter_map(Seat::character)
    }

    pub(crate) fn connection_count(&self) -> usize {
        self.iter().filter_map(Seat::conn).count()
    }

    /// Whether the connection has the seat of someone other than `player`.
    pub(crate) fn is_held_by_other(&self, conn: Conn, player: &PlayerId) -> bool {
        self.find_by_conn(conn).is_some_and(|seat| seat.player != *player)
    }

    pub(super) fn len(&self) -> usize {
        self.seats.len()
    }

    pub(super) fn seated(&self, player: &PlayerId) -> &Seat {
        &self.seats[self.index_of(player)]
    }

    pub(super) fn find_by_conn(&self, conn: Conn) -> Option<&Seat> {
        self.iter().find(|seat| seat.conn() == Some(conn))
    }

    /// Seats that are reserved for others count as taken, unless the newcomer has a reservation too.
    pub(super) fn has_vacancy(
        &self,
        newcomer: &PlayerId,
        capacity: usize,
        reserved: &[PlayerId],
    ) -> bool {
        let mut taken = self.len();
        if !reserved.contains(newcomer) {
            taken += reserved.iter().filter(|player| self.get(player).is_none()).count();
        }
        taken < capacity
    }

    pub(super) fn add(&mut self, seat: Seat) {
        assert!(self.get(&seat.player).is_none(), "{} has a seat already", seat.player);
        self.unsaved.insert(seat.player.clone());
        self.seats.push(seat);
    }

    pub(super) fn connect(&mut self, player: &PlayerId, connection: Connection, claims: String) {
        let seat = self.edit(player);
        assert!(seat.conn().is_none(), "{player} is connected already");
        seat.presence = Presence::Connected(connection);
        seat.claims = claims;
    }

    /// Returns the connection's player, if it has a seat. This is not saved: a move does the same.
    pub(super) fn disconnect(&mut self, conn: Conn) -> Option<PlayerId> {
        let seat = self.seats.iter_mut().find(|seat| seat.conn() == Some(conn))?;
        seat.presence = Presence::IN_BETWEEN;
        Some(seat.player.clone())
    }

    pub(super) fn mark_away(&mut self, player: &PlayerId, now_ms: f64) {
        let seat = self.edit(player);
        assert!(matches!(seat.presence, Presence::Expected { .. }), "{player} is not expected");
        seat.presence = Presence::Away { since_ms: now_ms };
    }

    pub(super) fn remove(&mut self, player: &PlayerId) -> Seat {
        self.unsaved.insert(player.clone());
        self.seats.remove(self.index_of(player))
    }

    pub(super) fn find_expired(&self, now_ms: f64) -> Option<Expiry> {
        self.iter().find_map(|seat| match seat.presence {
            Presence::Expected { until_ms } if until_ms <= now_ms => {
                Some(Expiry::DidNotReturn(seat.player.clone()))
            }
            Presence::Away { since_ms } if since_ms + in_ms(self.rejoin_timeout) <= now_ms => {
                Some(Expiry::DidNotRejoin(seat.player.clone()))
            }
            Presence::Connected(_) | Presence::Expected { .. } | Presence::Away { .. } => None,
        })
    }

    pub(super) fn has_unsaved(&self) -> bool {
        !self.unsaved.is_empty()
    }

    pub(super) fn poll_unsaved(&mut self) -> BTreeSet<PlayerId> {
        std::mem::take(&mut self.unsaved)
    }

    fn index_of(&self, player: &PlayerId) -> usize {
        self.iter().position(|seat| seat.player == *player).expect("the player has a seat")
    }

    fn edit(&mut self, player: &PlayerId) -> &mut Seat {
        self.unsaved.insert(player.clone());
        let index = self.index_of(player);
        &mut self.seats[index]
    }
}

/// Goes round the seats, from another one in each tick, so that a flood delays only its sender.
pub(crate) struct Turns(usize);

impl Turns {
    pub(crate) fn new(tick: u64) -> Self {
        Self(tick as usize)
    }

    /// Offers each connection that `may_go` its turn, until one takes it or all have passed.
    pub(super) fn next<T>(
        &mut self,
        seats: &Seats,
        may_go: impl Fn(&Seat) -> bool,
        mut offer: impl FnMut(Conn) -> Option<T>,
    ) -> Option<T> {
        for _ in 0..seats.len() {
            self.0 += 1;
            let seat = &seats.seats[self.0 % seats.len()];
            let Some(conn) = seat.conn().filter(|_| may_go(seat)) else { continue };
            if let Some(taken) = offer(conn) {
                return Some(taken);
            }
        }
        None
    }
}

#[cfg(test)]
mod tests {
    use link::worker::LinkId;
    use wire::ConnId;

    use super::*;

    fn id(name: &str) -> PlayerId {
        name.parse().unwrap()
    }

    fn conn(number: u64) -> Conn {
        Conn { link: LinkId(1), id: ConnId(number) }
    }

    fn connected(names: &[&str]) -> Seats {
        let mut seats = Seats::new(Duration::from_secs(30));
        for (number, name) in (1..).zip(names) {
            seats.add(Seat::new(id(name), number, None, "{}".into()));
            let connection = Connection { conn: conn(number), may_edit_board: false };
            seats.connect(&id(name), connection, "{}".into());
        }
        seats
    }

    fn moved(old: &Seats) -> Seats {
        let mut seats = Seats::new(old.rejoin_timeout);
        for seat in old.seats.iter().rev() {
            seats.restore(&seat.player, seat.to_saved(), 0.0);
        }
        seats
    }

    #[test]
    fn seats_keep_their_order_through_a_move() {
        let seats = moved(&connected(&["zoe", "ada", "max"]));
        let names: Vec<_> = seats.iter().map(|seat| seat.player.as_str()).collect();
        assert_eq!(names, ["zoe", "ada", "max"]);
    }

    #[test]
    fn a_player_who_does_not_follow_a_move_is_first_away_and_then_loses_the_seat() {
        let mut seats = moved(&connected(&["ada"]));
        assert_eq!(seats.find_expired(4999.0), None);
        assert_eq!(seats.find_expired(5000.0), Some(Expiry::DidNotReturn(id("ada"))));

        seats.mark_away(&id("ada"), 5000.0);

        assert_eq!(seats.find_expired(34_999.0), None);
        assert_eq!(seats.find_expired(35_000.0), Some(Expiry::DidNotRejoin(id("ada"))));
    }

    #[test]
    fn a_reserved_seat_is_kept_for_its_player_and_counted_once() {
        let seats = connected(&["ada"]);
        let reserved = [id("ada"), id("bob")];
        assert!(seats.has_vacancy(&id("bob"), 2, &reserved));
        assert!(!seats.has_vacancy(&id("eve"), 2, &reserved));
        assert!(seats.has_vacancy(&id("eve"), 3, &reserved));
    }

    #[test]
    fn turns_go_round_the_connected_seats() {
        let mut seats = connected(&["ada", "bob", "max"]);
        seats.disconnect(conn(2));
        let mut turns = Turns::new(0);
        assert_eq!(
            [(); 3].map(|()| turns.next(&seats, |_| true, Some)),
            [3, 1, 3].map(|n| Some(conn(n)))
        );
    }
}
