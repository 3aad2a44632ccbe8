//! How an edge takes the lanes that are due. A claim lapses by itself, so any edge may die with one.

use std::sync::LazyLock;

use super::lanes::{Destination, Lane, OF_LANE};
use crate::database::{Access, Database, Pipeline, Row, params};
use crate::error::StoreError;

/// A claim brings at most this many messages, and stops after this many bytes of their data.
const BATCH_MESSAGES: u64 = 64;
const BATCH_BYTES: u64 = 128 * 1024;

const SELECT_DUE: &str = "SELECT room, lane FROM lanes
    WHERE app = $1 AND destination = $2 AND due_at <= $3 ORDER BY due_at LIMIT $4";
const SELECT_NEXT: &str = "SELECT due_at FROM lanes
    WHERE app = $1 AND destination = $2 AND due_at > $3 ORDER BY due_at LIMIT 1";
const CLAIM: &str = "UPDATE lanes SET claim = $4, due_at = $5
    WHERE app = $1 AND room = $2 AND lane = $3 AND due_at <= $6 RETURNING failures";
/// Only the messages that fit have their data read. With a join, PostgreSQL may scan all mail for each.
static SELECT_MESSAGES: LazyLock<String> = LazyLock::new(|| {
    format!(
        "SELECT id, name, sent_at, queued_at, is_reply, wants_reply,
                (SELECT data FROM mail WHERE app = $1 AND mail.id = batch.id)
         FROM (
             SELECT *, sum(bytes) OVER (ORDER BY seq) - bytes AS bytes_before FROM (
                 SELECT id, name, sent_at, queued_at, is_reply, wants_reply, seq, bytes FROM mail
                 WHERE {OF_LANE} AND failed_at = 0 ORDER BY seq LIMIT {BATCH_MESSAGES}
             ) AS first
         ) AS batch
         WHERE bytes_before < {BATCH_BYTES}
         AND EXISTS (SELECT 1 FROM lanes WHERE {OF_LANE} AND claim = $4) ORDER BY batch.seq"
    )
});

/// What an edge would take.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct LaneRequest {
    /// How many more lanes it has space for.
    pub vacancies: Vec<(Destination, usize)>,
    /// Names these claims, and no others.
    pub claim: String,
    /// When they lapse.
    pub until: u64,
}

/// A message that waits in its lane.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Letter {
    pub id: String,
    pub name: String,
    pub sent_at: u64,
    /// When it was saved, or sent again by an operator.
    pub queued_at: u64,
    pub is_reply: bool,
    pub wants_reply: bool,
    /// JSON.
    pub data: String,
}

/// A lane that an edge holds.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct ClaimedLane {
    pub lane: Lane,
    /// Tries in a row that have failed.
    pub failures: u32,
    /// Its first messages, in order.
    pub letters: Vec<Letter>,
}

/// What an edge has got.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Claimed {
    pub lanes: Vec<ClaimedLane>,
    /// When another lane of those destinations is due.
    pub next_due_at: Option<u64>,
}

/// While nothing is due, this only reads.
pub(crate) fn claim(
    database: &Database,
    app: &str,
    request: &LaneRequest,
    now: u64,
) -> Result<Claimed, StoreError> {
    let (mut due, next_due_at) = find_due(database, app, &request.vacancies, now)?;
    if due.is_empty() {
        return Ok(Claimed { lanes: Vec::new(), next_due_at });
    }
    due.sort();
    let mut all = Pipeline::default();
    let mut slots = Vec::new();
    for lane in &due {
        let claim = all.push(CLAIM, lane.params(app, params![&request.claim, request.until, now]));
        let has_letters = lane.destination() != Destination::Alarms;
        let select = || all.push(&SELECT_MESSAGES, lane.params(app, params![&request.claim]));
        slots.push((claim, has_letters.then(select)));
    }
    // This commit waits for any standby, so no message leaves that a failover of the store could take back.
    let mut answers = database.run_atomically(Access::Durable, &all)?;

    let mut lanes = Vec::new();
    for (lane, (claim, letters)) in due.iter().zip(slots) {
        let Some(mut row) = answers.row(claim) else { continue };
        let rows = letters.map(|slot| answers.rows(slot)).unwrap_or_default();
        // A lane with a damaged row is left to lapse, and fails no other.
        if let (Ok(failures), Ok(letters)) =
            (row.number(), rows.into_iter().map(read_letter).collect())
        {
            lanes.push(ClaimedLane { lane: lane.clone(), failures: failures as u32, letters });
        }
    }
    Ok(Claimed { lanes, next_due_at })
}

fn find_due(
    database: &Database,
    app: &str,
    vacancies: &[(Destination, usize)],
    now: u64,
) -> Result<(Vec<Lane>, Option<u64>), StoreError> {
    let mut reads = Pipeline::default();
    let mut slots = Vec::new();
    for (destination, count) in vacancies {
        let stored = destination.as_stored();
        let due = reads.push(SELECT_DUE, params![app, stored, now, *count as u64]);
        slots.push((due, reads.push(SELECT_NEXT, params![app, stored, now])));
    }
    let mut answers = database.run(Access::Read, &reads)?;
    let mut lanes = Vec::new();
    let mut next_times = Vec::new();
    for (due, next) in slots {
        lanes.extend(answers.rows(due).iter_mut().flat_map(Lane::read));
        next_times.extend(answers.rows(next).iter_mut().flat_map(Row::number));
    }
    Ok((lanes, next_times.into_iter().min()))
}

fn read_letter(mut row: Row) -> Result<Letter, StoreError> {
    Ok(Letter {
        id: row.text()?,
        name: row.text()?,
        sent_at: row.number()?,
        queued_at: row.number()?,
        is_reply: row.flag()?,
        wants_reply: row.flag()?,
        data: row.text()?,
    })
}
