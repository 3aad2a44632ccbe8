//! Quick-match: reserves seats in one transaction, so racing requests never overfill a room.

use std::collections::{BTreeMap, BTreeSet};

use wire::{PlayerId, RoomId};

use super::rooms;
use crate::database::{Access, Database, Pipeline, Row, params, to_json};
use crate::error::StoreError;
use crate::policy::matching::{self as policy, Candidate};

/// The newest open rooms of the queue `$2` that are running. It reads the index of owners, and so
/// none of the rooms that are only stored.
const RUNNING_ROOMS: &str = "
    SELECT created_at, id, seated, reservations, refused FROM rooms
    WHERE app = $1 AND owner > '' AND queue = $2 AND locked = 0 AND quarantined_until <= $4
    ORDER BY created_at DESC LIMIT $3";
/// The rooms that wait for their first player are among the newest, so only those are looked at.
const WAITING_ROOMS: &str = "
    SELECT created_at, id, seated, reservations, refused FROM (
        SELECT * FROM rooms WHERE app = $1 AND queue = $2 AND queue <> '' AND locked = 0
        ORDER BY created_at DESC LIMIT $3
    ) AS newest WHERE quarantined_until <= $4 AND last_active_at >= $5";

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

/// What a batch of requests does to one room.
#[derive(Default)]
struct Booking<'a> {
    /// The request that makes the room, and the room's incarnation.
    creation: Option<(&'a MatchRequest, String)>,
    /// All of the room's reservations, as JSON.
    reservations: String,
}

/// Gives each request's room. It takes two round trips, however many requests there are.
pub(crate) fn reserve_seats(
    database: &Database,
    app: &str,
    requests: &[MatchRequest],
    now: u64,
) -> Result<Vec<RoomId>, StoreError> {
    let mut reads = Pipeline::default();
    // One row's lock puts all batches in one order, even when no room exists to lock.
    reads.push("UPDATE meta SET value = value + 1 WHERE key = 'matches'", Vec::new());
    let mut slots = Vec::new();
    for queue in requests.iter().map(|request| request.queue.as_str()).collect::<BTreeSet<_>>() {
        let limit = policy::CANDIDATES_MAX;
        let active_since = policy::unowned_active_since(now);
        let running = reads.push(RUNNING_ROOMS, params![app, queue, limit, now]);
        let waiting = reads.push(WAITING_ROOMS, params![app, queue, limit, now, active_since]);
        slots.push((queue, [running, waiting]));
    }
    let mut tx = database.open(Access::Durable)?;
    let mut answers = tx.run(&reads)?;
    let mut queues = BTreeMap::new();
    for (queue, slots) in slots {
        let rows = slots.into_iter().flat_map(|slot| answers.rows(slot));
        queues.insert(queue, read_candidates(rows, now));
    }

    // This map is in lock order.
    let mut bookings = BTreeMap::new();
    let mut chosen = Vec::with_capacity(requests.len());
    for request in requests {
        let candidates = queues.get_mut(request.queue.as_str()).expect("each queue was read");
        chosen.push(book(request, candidates, &mut bookings, now));
    }

    let mut writes = Pipeline::default();
    for (room, Booking { creation, reservations }) in &bookings {
        if let Some((request, incarnation)) = creation {
            writes.push(rooms::CREATE, params![app, room, incarnation, now]);
            let sql = "UPDATE rooms SET queue = $3, options = $4 WHERE app = $1 AND id = $2";
            writes.push(sql, params![app, room, &request.queue, &request.options]);
        }
        let sql =
            "UPDATE rooms SET reservations = $3, last_active_at = $4 WHERE app = $1 AND id = $2";
        writes.push(sql, params![app, room, reservations, now]);
    }
    database.commit(tx, &writes)?;
    Ok(chosen)
}

/// Reserves one seat among `candidates`, or in a new room that joins them.
fn book<'a>(
    request: &'a MatchRequest,
    candidates: &mut Vec<Candidate>,
    bookings: &mut BTreeMap<RoomId, Booking<'a>>,
    now: u64,
) -> RoomId {
    let found = policy::choose_room(candidates, &request.player, request.seats);
    let candidate = match found {
        Some(index) => &mut candidates[index],
        None => {
            candidates.push(Candidate::new(RoomId::random()));
            candidates.last_mut().expect("one was just added")
        }
    };
    candidate.reservations.reserve(request.player.clone(), now);

    let booking = bookings.entry(candidate.room.clone()).or_default();
    booking.reservations = to_json(&candidate.reservations);
    if found.is_none() {
        booking.creation = Some((request, wire::random_token()));
    }
    candidate.room.clone()
}

/// Gives each room once, pruned, the oldest first.
fn read_candidates(rows: impl Iterator<Item = Row>, now: u64) -> Vec<Candidate> {
    let mut by_age = BTreeMap::new();
    for mut row in rows {
        // A room whose row cannot be read is passed over. A claim of that room reports the damage.
        let Ok(created_at) = row.number() else { continue };
        let Ok(mut candidate) = read_candidate(row) else { continue };
        candidate.prune(now);
        by_age.insert((created_at, candidate.room.clone()), candidate);
    }
    by_age.into_values().collect()
}

fn read_candidate(mut row: Row) -> Result<Candidate, StoreError> {
    Ok(Candidate {
        room: row.id()?,
        seated: row.json()?,
        reservations: row.json()?,
        refused: row.json()?,
    })
}
