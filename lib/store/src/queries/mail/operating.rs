//! What operators see of mail and do to it, and the chores that keep its tables small.

use link::redaction::redact_value;
use serde_json::Value;
use wire::PlayerId;

use super::lanes::{ALARM, Destination, LAST_SEQ, Lane, ROOMS};
use crate::database::{Pipeline, Transaction, params};
use crate::error::StoreError;
use crate::policy::mentions::Mention;

/// Rows go in batches, so that no save waits long.
const ROWS_AT_ONCE: u64 = 500;
/// The longest wait between two tries to wake a room, or to bring it a call.
pub const ROOM_RETRY_MAX_MS: u64 = 10_000;
/// Failed messages are counted only this far, which bounds the time that it takes.
const FAILED_COUNTED_MAX: u64 = 100_000;

/// Removes the failed message `$2` if it is a reply to a room that has been deleted. A later room of that
/// name never asked for it.
const DROP_ORPHANED_REPLY: &str = "
    DELETE FROM mail WHERE app = $1 AND id = $2 AND failed_at > 0 AND is_reply = 1 AND NOT EXISTS (
        SELECT 1 FROM rooms
        WHERE rooms.app = $1 AND rooms.id = mail.room AND incarnation <> '' AND created_at <= mail.sent_at
    )";

/// What waits for one destination.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Backlog {
    pub destination: Destination,
    /// For alarms, those that are overdue.
    pub messages: u64,
    /// When the oldest was saved, or was due.
    pub oldest_at: u64,
    /// The rooms whose last try has failed, and why one of them did.
    pub failing: u64,
    pub error: String,
}

/// All mail of a game, in figures.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct MailSummary {
    /// Only destinations for which something waits.
    pub backlogs: Vec<Backlog>,
    pub failed: u64,
}

/// A message that has been given up.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct FailedMessage {
    pub id: String,
    pub lane: Lane,
    pub name: String,
    pub sent_at: u64,
    pub failed_at: u64,
    pub error: String,
    /// JSON.
    pub data: String,
}

/// It reads no alarm that is still to come, however many there are.
pub(crate) fn summary(
    tx: &mut dyn Transaction,
    app: &str,
    now: u64,
) -> Result<MailSummary, StoreError> {
    let failing = "count(CASE WHEN failures > 0 THEN 1 END), max(error)";
    // Every other destination sorts after that of alarms.
    let of_messages = format!(
        "SELECT destination, CAST(sum(messages) AS BIGINT), min(oldest_at), {failing} FROM lanes
         WHERE app = $1 AND destination > $2 GROUP BY destination ORDER BY destination"
    );
    // An alarm that is being tried again is due later, but soon.
    let of_alarms = format!(
        "SELECT destination, count(*), min(oldest_at), {failing} FROM lanes
         WHERE app = $1 AND destination = $2 AND due_at <= $3 + {ROOM_RETRY_MAX_MS} AND oldest_at <= $3
         GROUP BY destination"
    );
    let count_failed = format!(
        "SELECT count(*) FROM (SELECT 1 FROM mail WHERE app = $1 AND failed_at > 0 LIMIT {FAILED_COUNTED_MAX}) AS failed"
    );
    let mut reads = Pipeline::default();
    let messages = reads.push(&of_messages, params![app, ALARM]);
    let alarms = reads.push(&of_alarms, params![app, ALARM, now]);
    let failed = reads.push(&count_failed, params![app]);
    let mut answers = tx.run(&reads)?;

    let mut backlogs = Vec::new();
    for mut row in answers.rows(messages).into_iter().chain(answers.rows(alarms)) {
        backlogs.push(Backlog {
            destination: Destination::from_stored(&row.text()?),
            messages: row.number()?,
            oldest_at: row.number()?,
            failing: row.number()?,
            error: row.text()?,
        });
    }
    let failed = answers.row(failed).expect("an aggregate gives a row").number()?;
    Ok(MailSummary { backlogs, failed })
}

pub(crate) fn failed(
    tx: &mut dyn Transaction,
    app: &str,
    after: &str,
    limit: usize,
) -> Result<Vec<FailedMessage>, StoreError> {
    let sql = "SELECT id, room, lane, name, sent_at, failed_at, error, data FROM mail
               WHERE app = $1 AND id > $2 AND failed_at > 0 ORDER BY id LIMIT $3";
    let mut messages = Vec::new();
    for mut row in tx.query(sql, &params![app, after, limit as u64])? {
        messages.push(FailedMessage {
            id: row.text()?,
            lane: Lane::read(&mut row)?,
            name: row.text()?,
            sent_at: row.number()?,
            failed_at: row.number()?,
            error: row.text()?,
            data: row.text()?,
        });
    }
    Ok(messages)
}

/// Puts one failed message, or else a batch of them, at the end of its lane, and counts them. Those of
/// one lane keep their order. A batch leaves out calls between rooms, which their senders may have refunded.
pub(crate) fn retry_failed(
    tx: &mut dyn Transaction,
    app: &str,
    only: Option<&str>,
    now: u64,
) -> Result<usize, StoreError> {
    let all_but_calls = format!("id > $2 AND (is_reply = 1 OR lane NOT LIKE '{ROOMS}%')");
    let which = if only.is_some() { "id = $2" } else { &all_but_calls };
    let sql = format!(
        "SELECT room, lane, id FROM mail WHERE app = $1 AND {which} AND failed_at > 0
         ORDER BY room, lane, queued_at, seq LIMIT {ROWS_AT_ONCE}"
    );
    let mut found = Vec::new();
    for mut row in tx.query(&sql, &params![app, only.unwrap_or_default()])? {
        found.push((Lane::read(&mut row)?, row.text()?));
    }
    let requeue = format!(
        "UPDATE mail SET failed_at = 0, error = '', queued_at = $5, seq = {LAST_SEQ} + 1
         WHERE app = $1 AND id = $4 AND failed_at > 0"
    );
    let mut writes = Pipeline::default();
    for of_lane in found.chunk_by(|a, b| a.0 == b.0) {
        let (lane, _) = &of_lane[0];
        lane.push_open(&mut writes, app, now);
        for (_, id) in of_lane {
            writes.push(DROP_ORPHANED_REPLY, params![app, id]);
            writes.push(&requeue, lane.params(app, params![id, now]));
        }
        lane.push_recount(&mut writes, app);
    }
    tx.run(&writes)?;
    Ok(found.len())
}

/// Ends the wait of a batch of the lanes whose last try has failed, and counts them.
pub(crate) fn hurry(tx: &mut dyn Transaction, app: &str, now: u64) -> Result<u64, StoreError> {
    let lock = tx.dialect().lock_rows;
    let sql = format!(
        "UPDATE lanes SET due_at = $2 WHERE app = $1 AND (room, lane) IN (
             SELECT room, lane FROM lanes
             WHERE app = $1 AND destination > $3 AND due_at > $2 AND failures > 0 AND claim = ''
             ORDER BY room, lane LIMIT {ROWS_AT_ONCE} {lock})"
    );
    tx.execute(&sql, &params![app, now, ALARM])
}

pub(crate) fn discard(tx: &mut dyn Transaction, app: &str, id: &str) -> Result<bool, StoreError> {
    let sql = "DELETE FROM mail WHERE app = $1 AND id = $2 AND failed_at > 0";
    Ok(tx.execute(sql, &params![app, id])? > 0)
}

/// Removes a batch of the keys that have expired, and of the messages that failed before `failed_before`.
/// Says whether there may be more.
pub(crate) fn expire(
    tx: &mut dyn Transaction,
    app: &str,
    failed_before: u64,
    now: u64,
) -> Result<bool, StoreError> {
    let keys = format!(
        "DELETE FROM inbox WHERE app = $1 AND expires_at > 0 AND expires_at <= (
             SELECT max(expires_at) FROM (
                 SELECT expires_at FROM inbox WHERE app = $1 AND expires_at > 0 AND expires_at < $2
                 ORDER BY expires_at LIMIT {ROWS_AT_ONCE}
             ) AS oldest)"
    );
    let messages = format!(
        "DELETE FROM mail WHERE app = $1 AND failed_at > 0 AND id IN (
             SELECT id FROM mail WHERE app = $1 AND failed_at > 0 AND failed_at < $2 LIMIT {ROWS_AT_ONCE})"
    );
    let keys = tx.execute(&keys, &params![app, now])?;
    let messages = tx.execute(&messages, &params![app, failed_before])?;
    Ok(keys.max(messages) >= ROWS_AT_ONCE)
}

/// Takes a player's id out of failed messages and of kept answers. A message that waits keeps its body.
pub(crate) fn redact(
    tx: &mut dyn Transaction,
    app: &str,
    player: &PlayerId,
) -> Result<(), StoreError> {
    let has_id = (tx.dialect().contains)("data", "$2");
    let mention = Mention::of(player);
    for (table, key, condition) in
        [("mail", "id", "failed_at > 0"), ("inbox", "key", "expires_at > 0")]
    {
        let sql = format!(
            "SELECT room, {key}, data FROM {table} WHERE app = $1 AND {condition} AND {has_id}"
        );
        for mut row in tx.query(&sql, &params![app, mention.in_text()])? {
            let room = row.text()?;
            let id = row.text()?;
            let mut data: Value = row.json()?;
            redact_value(&mut data, player.as_str());
            let sql =
                format!("UPDATE {table} SET data = $4 WHERE app = $1 AND room = $2 AND {key} = $3");
            tx.execute(&sql, &params![app, &room, &id, &data.to_string()])?;
        }
    }
    Ok(())
}
