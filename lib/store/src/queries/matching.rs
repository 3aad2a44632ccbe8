//! Quick-match: reserves seats in one transaction, so racing requests never overfill a room.

use std::collections::{BTreeMap, BTreeSet};

use wire::{PlayerId, RoomId};

use super::rooms;
use crate::database::{Access, Database, Pipeline, Row, Transaction, params, to_json};
use crate::error::StoreError;
use crate::policy::matching::{self as policy, Candidate};
use crate::policy::mentions::digest;

/// A party's id is part of a made-up player's, which has at most 64 characters.
const PARTY_ID_DIGITS: usize = 32;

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

/// The room of the party `$2`, while it can be joined.
const PARTY_ROOM: &str = "
    SELECT created_at, rooms.id, seated, reservations, refused FROM parties CROSS JOIN rooms
    WHERE parties.app = $1 AND parties.id = $2 AND until > $3 AND rooms.app = $1 AND rooms.id = room
    AND incarnation <> '' AND locked = 0 AND quarantined_until <= $3";
const SET_PARTY: &str = "INSERT INTO parties (app, id, room, until) VALUES ($1, $2, $3, $4)
    ON CONFLICT (app, id) DO UPDATE SET room = $3, until = $4";

/// One player's request for a seat.
#[derive(Debug, Clone)]
pub struct MatchRequest {
    pub queue: String,
    /// This is empty for the game's main kind of room.
    pub kind: String,
    pub player: PlayerId,
    pub party: Option<Party>,
    /// JSON for `onCreate`, if this request makes the room.
    pub options: String,
    /// Seats in a room.
    pub seats: usize,
}

/// Players who want one room.
#[derive(Debug, Clone)]
pub struct Party {
    pub code: String,
    /// From 1 to the seats in a room.
    pub size: usize,
}

/// Why a request gets no seat.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum NoSeat {
    /// It needs a new room, and may not have one.
    MayNotCreate,
    /// Its party's room has no seat left.
    PartyFull,
}

/// A request, with the names under which the store knows its queue and its party.
struct Keyed<'a> {
    request: &'a MatchRequest,
    queue: String,
    party: Option<String>,
}

impl<'a> Keyed<'a> {
    fn of(request: &'a MatchRequest) -> Self {
        let MatchRequest { queue, kind, party, .. } = request;
        let queue = if kind.is_empty() { queue.clone() } else { format!("{kind}.{queue}") };
        let party =
            party.as_ref().map(|party| digest(&queue, &party.code)[..PARTY_ID_DIGITS].into());
        Self { request, queue, party }
    }
}

/// What a batch of requests does to one room.
#[derive(Default)]
struct Booking<'a> {
    /// The request that makes the room, and the room's incarnation.
    creation: Option<(&'a Keyed<'a>, String)>,
    /// All of the room's reservations, as JSON.
    reservations: String,
}

/// What a batch has read, and has decided so far.
#[derive(Default)]
struct Batch<'a> {
    candidates: BTreeMap<&'a str, Vec<Candidate>>,
    party_rooms: BTreeMap<&'a str, RoomId>,
    new_parties: Vec<(&'a str, RoomId)>,
    /// This map is in lock order.
    bookings: BTreeMap<RoomId, Booking<'a>>,
}

/// Gives each request's room. It takes two round trips, however many requests there are.
///
/// `may_create` is asked, with a request's index, just before a room is made for it.
pub(crate) fn reserve_seats(
    database: &Database,
    app: &str,
    requests: &[MatchRequest],
    may_create: &dyn Fn(usize) -> bool,
    now: u64,
) -> Result<Vec<Result<RoomId, NoSeat>>, StoreError> {
    let requests: Vec<_> = requests.iter().map(Keyed::of).collect();
    let mut tx = database.open(Access::Durable)?;
    let mut batch = Batch::read(&mut *tx, app, &requests, now)?;
    let mut chosen = Vec::with_capacity(requests.len());
    for (index, request) in requests.iter().enumerate() {
        chosen.push(batch.book(request, || may_create(index), now));
    }

    let mut writes = Pipeline::default();
    for (room, Booking { creation, reservations }) in &batch.bookings {
        if let Some((Keyed { request, queue, .. }, incarnation)) = creation {
            writes.push(rooms::CREATE, params![app, room, incarnation, now]);
            writes.push(rooms::SET_ORIGIN, params![app, room, queue, &request.options]);
        }
        let sql =
            "UPDATE rooms SET reservations = $3, last_active_at = $4 WHERE app = $1 AND id = $2";
        writes.push(sql, params![app, room, reservations, now]);
    }
    for (party, room) in &batch.new_parties {
        writes.push(SET_PARTY, params![app, *party, room, now + policy::PARTY_MS]);
    }
    database.commit(tx, &writes)?;
    Ok(chosen)
}

impl<'a> Batch<'a> {
    fn read(
        tx: &mut dyn Transaction,
        app: &str,
        requests: &'a [Keyed<'a>],
        now: u64,
    ) -> Result<Self, StoreError> {
        let mut reads = Pipeline::default();
        // One row's lock puts all batches in one order, even when no room exists to lock.
        reads.push("UPDATE meta SET value = value + 1 WHERE key = 'matches'", Vec::new());
        let mut queues = Vec::new();
        for queue in requests.iter().map(|keyed| keyed.queue.as_str()).collect::<BTreeSet<_>>() {
            let limit = policy::CANDIDATES_MAX;
            let active_since = policy::unowned_active_since(now);
            let running = reads.push(RUNNING_ROOMS, params![app, queue, limit, now]);
            let waiting = reads.push(WAITING_ROOMS, params![app, queue, limit, now, active_since]);
            queues.push((queue, [running, waiting]));
        }
        let mut parties = Vec::new();
        for Keyed { queue, party, .. } in requests {
            let Some(party) = party else { continue };
            parties.push((queue, party, reads.push(PARTY_ROOM, params![app, party, now])));
        }
        let mut answers = tx.run(&reads)?;

        let mut batch = Self::default();
        for (queue, slots) in queues {
            let rows = slots.into_iter().flat_map(|slot| answers.rows(slot));
            batch.candidates.insert(queue, read_candidates(rows, now));
        }
        for (queue, party, slot) in parties {
            let Some(room) = read_candidates(answers.rows(slot).into_iter(), now).pop() else {
                continue;
            };
            batch.party_rooms.insert(party, room.room.clone());
            let candidates = batch.candidates.entry(queue).or_default();
            if candidates.iter().all(|candidate| candidate.room != room.room) {
                candidates.push(room);
            }
        }
        Ok(batch)
    }

    /// Reserves one seat: in the room of the player's party, among the queue's candidates, or in a new room
    /// that joins them. The first of a party reserves the others' seats too.
    fn book(
        &mut self,
        keyed @ Keyed { request, queue, party }: &'a Keyed<'a>,
        may_create: impl FnOnce() -> bool,
        now: u64,
    ) -> Result<RoomId, NoSeat> {
        let MatchRequest { player, seats, kind, .. } = request;
        let candidates = self.candidates.entry(queue).or_default();
        let party_room = party.as_deref().and_then(|party| self.party_rooms.get(party));
        let companions = request.party.as_ref().map_or(0, |party| party.size - 1);
        let found = match party_room {
            Some(room) => candidates.iter().position(|candidate| candidate.room == *room),
            None => policy::choose_room(candidates, player, companions, *seats),
        };
        let candidate = match found {
            Some(index) => &mut candidates[index],
            None if may_create() => candidates.push_mut(Candidate::new(RoomId::random(kind))),
            None => return Err(NoSeat::MayNotCreate),
        };
        let room = candidate.room.clone();
        match party {
            Some(party) if party_room.is_none() => {
                candidate.reservations.reserve_for_party(party, companions, now);
                self.party_rooms.insert(party, room.clone());
                self.new_parties.push((party, room.clone()));
            }
            Some(party) if !candidate.admit_member(party, player, *seats) => {
                return Err(NoSeat::PartyFull);
            }
            Some(_) | None => {}
        }
        candidate.reservations.reserve(player.clone(), now);

        let booking = self.bookings.entry(room.clone()).or_default();
        booking.reservations = to_json(&candidate.reservations);
        if found.is_none() {
            booking.creation = Some((keyed, wire::random_token()));
        }
        Ok(room)
    }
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
