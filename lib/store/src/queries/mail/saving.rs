//! What a room's save writes for edges, and what its owner reads of its outbox.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::{Arc, LazyLock};

use link::mail::{Endpoint, InboxEntry, Message, OutboxStatus, SavedMail, Volume};
use wire::RoomId;

use super::lanes::{ALARM, LAST_SEQ, Lane};
use crate::database::{Pipeline, Row, Slot, Transaction, params};
use crate::error::StoreError;

/// The columns that [`read_status`] takes from a row of `rooms`. A game without mail looks for no room's.
pub(crate) const STATUS_COLUMNS: &str = "save_seq,
    CASE WHEN EXISTS (SELECT 1 FROM lanes WHERE app = $1) THEN (
        SELECT coalesce(sum(messages), 0) || ' ' || coalesce(sum(bytes), 0) FROM lanes
        WHERE app = $1 AND room = rooms.id
    ) ELSE '0 0' END";

/// The edges that were running when the last one checked in. So a fleet that has been down still
/// knows its endpoints.
const SELECT_ENDPOINTS: &str = "SELECT DISTINCT endpoints FROM edges
    WHERE app = $1 AND seen_at + $2 > (SELECT max(seen_at) FROM edges WHERE app = $1)";
/// An edge that has been silent for this much longer than another no longer has a say.
const ENDPOINTS_KEPT_MS: u64 = 5000;

/// A new lane is due this long ago, so that an edge whose clock lags takes it at once.
const CLOCK_LEAD_MS: u64 = 1000;

/// Adds `$5` messages of `$6` bytes to a lane, which is made if need be.
const GROW_LANE: &str = "
    INSERT INTO lanes (app, room, lane, destination, messages, bytes, due_at, oldest_at)
    VALUES ($1, $2, $3, $4, $5, $6, $7 - $8, $7)
    ON CONFLICT (app, room, lane) DO UPDATE SET messages = lanes.messages + $5, bytes = lanes.bytes + $6";
static INSERT_MESSAGE: LazyLock<String> = LazyLock::new(|| {
    format!(
        "INSERT INTO mail (app, room, lane, seq, id, name, sent_at, queued_at, is_reply, wants_reply, bytes, data)
         VALUES ($1, $2, $3, {LAST_SEQ} + 1, $4, $5, $6, $7, 0, $8, $9, $10)"
    )
});
/// A key that has expired may be used again before it is swept away.
const INSERT_ANSWER: &str = "
    INSERT INTO inbox (app, room, key, expires_at, status, data) VALUES ($1, $2, $3, $4, $5, $6)
    ON CONFLICT (app, room, key) DO UPDATE SET expires_at = $4, status = $5, data = $6";
/// It takes the lane from any edge that is waking the room.
const SET_ALARM: &str = "
    INSERT INTO lanes (app, room, lane, destination, due_at, oldest_at) VALUES ($1, $2, $3, $3, $4, $4)
    ON CONFLICT (app, room, lane) DO UPDATE
    SET due_at = $4, oldest_at = $4, claim = '', failures = 0, error = ''";
const CLEAR_ALARM: &str = "DELETE FROM lanes WHERE app = $1 AND room = $2 AND lane = $3";

/// A save's messages by their lanes, which are in lock order.
pub(crate) struct ByLane<'a>(BTreeMap<Lane, Vec<&'a Message>>);

impl<'a> ByLane<'a> {
    pub(crate) fn of(room: &RoomId, mail: &'a SavedMail) -> Self {
        let mut lanes = BTreeMap::<_, Vec<_>>::new();
        for message in &mail.sent {
            lanes.entry(Lane::new(room.clone(), &message.to)).or_default().push(message);
        }
        Self(lanes)
    }
}

pub(crate) fn push_mail<'a>(
    writes: &mut Pipeline<'a>,
    app: &'a str,
    room: &'a RoomId,
    mail: &'a SavedMail,
    ByLane(lanes): &'a ByLane<'_>,
    now: u64,
) {
    if let Some(alarm) = mail.alarm {
        push_alarm(writes, app, room, alarm);
    }
    for (lane, messages) in lanes {
        let bytes: u64 = messages.iter().map(|message| message.volume().bytes).sum();
        let growth = params![
            lane.stored_destination(),
            messages.len() as u64,
            bytes,
            now,
            CLOCK_LEAD_MS.min(now)
        ];
        writes.push(GROW_LANE, lane.params(app, growth));
        for message @ Message { id, name, data, sent_at, wants_reply, .. } in messages {
            let bytes = message.volume().bytes;
            let columns = params![id, name, *sent_at, now, u64::from(*wants_reply), bytes, data];
            writes.push(&INSERT_MESSAGE, lane.params(app, columns));
        }
    }
    for InboxEntry { key, expires_at, answer } in &mail.answered {
        let status = u64::from(answer.status);
        let expires_at = expires_at.unwrap_or(0);
        writes.push(INSERT_ANSWER, params![app, room, key, expires_at, status, &answer.data]);
    }
}

/// Sets the time at which a room is woken, or clears it.
pub(crate) fn push_alarm<'a>(
    writes: &mut Pipeline<'a>,
    app: &'a str,
    room: &'a RoomId,
    due_at: Option<u64>,
) {
    match due_at {
        Some(due_at) => writes.push(SET_ALARM, params![app, room, ALARM, due_at]),
        None => writes.push(CLEAR_ALARM, params![app, room, ALARM]),
    };
}

/// A deleted room's messages still go out. But nothing comes back to it, or to a later room of its name.
pub(crate) fn forget_room(
    tx: &mut dyn Transaction,
    app: &str,
    room: &RoomId,
) -> Result<(), StoreError> {
    let sql = "SELECT lane FROM lanes WHERE app = $1 AND room = $2 LIMIT 1";
    if tx.query_one(sql, &params![app, room])?.is_none() {
        return Ok(());
    }
    let replies = Lane::for_replies(room);
    let lock = tx.dialect().lock_rows;
    let lock_all =
        format!("SELECT lane FROM lanes WHERE app = $1 AND room = $2 ORDER BY lane {lock}");
    let mut writes = Pipeline::default();
    writes.push(&lock_all, params![app, room]);
    push_alarm(&mut writes, app, room, None);
    let sql = "DELETE FROM mail WHERE app = $1 AND room = $2 AND lane = $3 AND failed_at = 0";
    writes.push(sql, replies.params(app, Vec::new()));
    replies.push_recount(&mut writes, app);
    let sql = "UPDATE mail SET wants_reply = 0 WHERE app = $1 AND room = $2 AND failed_at = 0";
    writes.push(sql, params![app, room]);
    tx.run(&writes).map(drop)
}

pub(crate) fn push_endpoints<'a>(reads: &mut Pipeline<'a>, app: &'a str) -> Slot {
    reads.push(SELECT_ENDPOINTS, params![app, ENDPOINTS_KEPT_MS])
}

/// Those of all edges. While edges differ about an endpoint's results, it gets them.
pub(crate) fn read_endpoints(rows: Vec<Row>) -> Arc<[Endpoint]> {
    let lists = rows.into_iter().flat_map(|mut row| row.json::<Vec<Endpoint>>());
    let sorted: BTreeSet<_> = lists.flatten().collect();
    let mut endpoints: Vec<_> = sorted.into_iter().rev().collect();
    endpoints.dedup_by(|a, b| a.name == b.name);
    endpoints.reverse();
    endpoints.into()
}

pub(crate) fn read_status(
    row: &mut Row,
    endpoints: &Arc<[Endpoint]>,
) -> Result<OutboxStatus, StoreError> {
    let save_seq = row.number()?;
    let counts = row.text()?;
    let mut numbers = counts.split(' ').map(|number| number.parse().unwrap_or(0));
    let mut next = || numbers.next().unwrap_or(0);
    let waiting = Volume { messages: next(), bytes: next() };
    Ok(OutboxStatus { save_seq, waiting, endpoints: Some(endpoints.clone()) })
}
