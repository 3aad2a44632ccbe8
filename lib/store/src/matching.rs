//! Quick-match: reserves a seat in one transaction, so racing requests never overfill a room.

use std::collections::{BTreeMap, BTreeSet};

use wire::{PlayerId, RoomId};

use crate::database::{Access, Row, params, to_json};
use crate::{Store, StoreError};

/// How long a seat is kept for a player who has not joined yet.
const RESERVATION_MS: u64 = 15_000;
/// The newest open rooms that one request looks at.
const CANDIDATES_MAX: u64 = 512;

/// Until when each player's seat is kept, in Unix milliseconds.
pub(crate) type Reservations = BTreeMap<PlayerId, u64>;

/// One player's wish for a game.
#[derive(Debug, Clone)]
pub struct MatchRequest {
    pub queue: String,
    pub player: PlayerId,
    /// JSON for `onCreate`, if this request makes the room.
    pub options: String,
    /// Seats in a room.
    pub seats: usize,
}

fn read_candidate(mut row: Row) -> Result<(RoomId, BTreeSet<PlayerId>, Reservations), StoreError> {
    Ok((row.id()?, row.json()?, row.json()?))
}

impl Store {
    /// Reserves a seat in the fullest open room of the queue, or in a new room. A player who asks
    /// again gets the same room. `now` is in Unix milliseconds.
    pub fn reserve_seat(&self, request: &MatchRequest, now: u64) -> Result<RoomId, StoreError> {
        let MatchRequest { queue, player, options, seats } = request;
        self.transact(Access::Durable, |transaction| {
            // One row's lock puts all requests in one order, even when no room exists to lock.
            transaction.execute("UPDATE meta SET value = value + 1 WHERE key = 'matches'", &[])?;
            // A room that no one runs is open only to those who are on their way to it.
            let sql = "SELECT id, seated, reservations FROM rooms
                       WHERE app = $1 AND queue = $2 AND queue <> '' AND locked = 0
                       AND (owner <> '' OR last_active_at + $3 > $4)
                       ORDER BY created_at DESC LIMIT $5";
            let params = params![&*self.app, &**queue, RESERVATION_MS, now, CANDIDATES_MAX];

            let mut open = Vec::new();
            for row in transaction.query(sql, &params)? {
                // A room whose row cannot be read is passed over. Its own claim names it.
                let Ok((room, mut taken, mut reservations)) = read_candidate(row) else { continue };
                reservations.retain(|holder, until| *until > now && !taken.contains(holder));
                taken.extend(reservations.keys().cloned());
                if taken.contains(player) || taken.len() < *seats {
                    open.push(((taken.contains(player), taken.len()), room, reservations));
                }
            }
            let (room, mut reservations) = match open.into_iter().max_by_key(|(rank, ..)| *rank) {
                Some((_, room, reservations)) => (room, reservations),
                None => {
                    let room = RoomId::random();
                    self.create_rooms(transaction, &[&room], now)?;
                    let sql = "UPDATE rooms SET queue = $3, options = $4 WHERE app = $1 AND id = $2";
                    transaction.execute(sql, &params![&*self.app, room.as_str(), &**queue, &**options])?;
                    (room, Reservations::new())
                }
            };

            reservations.insert(player.clone(), now + RESERVATION_MS);
            let sql = "UPDATE rooms SET reservations = $3, last_active_at = $4 WHERE app = $1 AND id = $2";
            transaction.execute(sql, &params![&*self.app, room.as_str(), &*to_json(&reservations), now])?;
            Ok(room)
        })
    }
}
