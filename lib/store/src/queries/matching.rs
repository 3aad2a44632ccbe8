//! Quick-match: reserves a seat in one transaction, so racing requests never overfill a room.

use wire::{PlayerId, RoomId};

use super::rooms;
use crate::database::{Row, Transaction, params, to_json};
use crate::error::StoreError;
use crate::policy::matching::{self as policy, Candidate, Reservations};

/// One player's request for a seat.
#[derive(Debug, Clone)]
pub struct MatchRequest {
    pub queue: String,
    pub player: PlayerId,
    /// JSON for `onCreate`, if this request makes the room.
    pub options: String,
    /// Seats in a room.
    pub seats: usize,
}

pub(crate) fn reserve_seat(
    tx: &mut dyn Transaction,
    app: &str,
    request: &MatchRequest,
    now: u64,
) -> Result<RoomId, StoreError> {
    // One row's lock puts all requests in one order, even when no room exists to lock.
    tx.execute("UPDATE meta SET value = value + 1 WHERE key = 'matches'", &[])?;

    let candidates = read_candidates(tx, app, &request.queue, now)?;
    let Candidate { room, mut reservations, .. } =
        match policy::choose_room(candidates, &request.player, request.seats, now) {
            Some(chosen) => chosen,
            None => create_room(tx, app, request, now)?,
        };
    reservations.reserve(request.player.clone(), now);

    let sql = "UPDATE rooms SET reservations = $3, last_active_at = $4 WHERE app = $1 AND id = $2";
    tx.execute(sql, &params![app, &room, &to_json(&reservations), now])?;
    Ok(room)
}

/// The newest open rooms of a queue. The conditions are in the SQL so that the limit counts only
/// rooms that meet them.
fn read_candidates(
    tx: &mut dyn Transaction,
    app: &str,
    queue: &str,
    now: u64,
) -> Result<Vec<Candidate>, StoreError> {
    let sql = "SELECT id, seated, reservations FROM rooms
               WHERE app = $1 AND queue = $2 AND queue <> '' AND locked = 0
               AND (owner <> '' OR last_active_at >= $3)
               ORDER BY created_at DESC LIMIT $4";
    let active_since = policy::unowned_active_since(now);
    let rows = tx.query(sql, &params![app, queue, active_since, policy::CANDIDATES_MAX])?;
    // A room whose row cannot be read is passed over. A claim of that room reports the damage.
    Ok(rows.into_iter().filter_map(|row| read_candidate(row).ok()).collect())
}

fn read_candidate(mut row: Row) -> Result<Candidate, StoreError> {
    Ok(Candidate { room: row.id()?, seated: row.json()?, reservations: row.json()? })
}

fn create_room(
    tx: &mut dyn Transaction,
    app: &str,
    request: &MatchRequest,
    now: u64,
) -> Result<Candidate, StoreError> {
    let room = RoomId::random();
    rooms::create(tx, app, &[&room], now)?;
    let sql = "UPDATE rooms SET queue = $3, options = $4 WHERE app = $1 AND id = $2";
    tx.execute(sql, &params![app, &room, &request.queue, &request.options])?;
    Ok(Candidate { room, seated: Default::default(), reservations: Reservations::default() })
}
