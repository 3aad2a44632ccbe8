//! Finds the rooms that hold a player's id, and takes it out of what only the store has.
//!
//! A room's present records are the game's to change, in `onErase`. Its earlier saves, its
//! checkpoints, its log and its row are scrubbed here, afterwards.

use std::collections::BTreeSet;

use link::naming::is_room_of;
use link::redaction::redact_value;
use serde_json::Value;
use wire::{PlayerId, RoomId};

use super::folding::fold_in;
use super::{checkpoints, rooms};
use crate::database::{Dialect, Param, Pipeline, Transaction, params};
use crate::error::StoreError;
use crate::policy::checkpoints::CheckpointPolicy;
use crate::policy::mentions::{Mention, redact_line};

/// One search reads at most this many rooms, and ends early after about this many of their bytes.
const PAGE_ROOMS: u64 = 512;
const PAGE_BYTES: u64 = 16 << 20;

/// What one page of the search has found.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Traces {
    /// The rooms whose records have the id. They must run `onErase` before they are scrubbed.
    pub in_records: BTreeSet<RoomId>,
    /// The rooms that have it only elsewhere.
    pub elsewhere: BTreeSet<RoomId>,
    /// The last room that was searched, or `None` if there was none left.
    pub searched_to: Option<RoomId>,
}

/// The condition that a row with the columns `key` and `value` has the id's bytes, as `$4` or `$5`.
/// Only `Mention::is_in` can tell whether they are a word of their own.
fn may_mention(dialect: &Dialect) -> String {
    format!("({} OR {})", (dialect.contains)("key", "$4"), (dialect.contains)("value", "$5"))
}

pub(crate) fn search(
    tx: &mut dyn Transaction,
    app: &str,
    player: &PlayerId,
    after: Option<&RoomId>,
) -> Result<Traces, StoreError> {
    let after = after.map_or("", RoomId::as_str);
    let Some(last) = end_of_page(tx, app, after)? else { return Ok(Traces::default()) };
    let mention = Mention::of(player);
    let as_bytes = params![app, after, &last, &mention.in_key, mention.in_text().as_bytes()];
    let as_text = params![app, after, &last, mention.in_text()];

    let contains = tx.dialect().contains;
    let in_record = may_mention(tx.dialect());
    let in_save = format!("({} OR {})", contains("writes", "$4"), contains("writes", "$5"));
    let in_row = contains("(players || seated || reservations || refused || options)", "$4");
    let mut find = |table: &str, condition: &str, params: &[Param<'_>]| {
        let room = if table == "rooms" { "id" } else { "room" };
        let sql = format!(
            "SELECT DISTINCT {room} FROM {table}
             WHERE app = $1 AND {room} > $2 AND {room} <= $3 AND {condition}"
        );
        let rows = tx.query(&sql, params)?.into_iter();
        rows.map(|mut row| row.id()).collect::<Result<BTreeSet<RoomId>, _>>()
    };
    let mut candidates = find("records", &in_record, &as_bytes)?;
    candidates.extend(find("saves", &in_save, &as_bytes)?);
    let mut elsewhere = find("undo_records", &in_record, &as_bytes)?;
    elsewhere.extend(find("room_logs", &contains("line", "$4"), &as_text)?);
    elsewhere.extend(find("rooms", &in_row, &as_text)?);
    elsewhere.extend(find("checkpoints", &contains("seated", "$4"), &as_text)?);

    // A profile need not mention the player whom it is named for.
    let mut in_records = find("rooms", "incarnation <> '' AND id LIKE '%.%'", &as_text[..3])?;
    in_records.retain(|room| is_room_of(room, player.as_str()));
    for room in candidates {
        if is_in_records(tx, app, &room, &mention)? {
            in_records.insert(room);
        }
    }
    elsewhere.retain(|room| !in_records.contains(room));
    Ok(Traces { in_records, elsewhere, searched_to: Some(last) })
}

/// Saves that are not folded yet count too.
fn is_in_records(
    tx: &mut dyn Transaction,
    app: &str,
    room: &RoomId,
    mention: &Mention,
) -> Result<bool, StoreError> {
    let sql = "SELECT key, value FROM records WHERE app = $1 AND room = $2";
    for mut row in tx.query(sql, &params![app, room])? {
        if mention.is_in(&row.bytes()?) || mention.is_in(&row.bytes()?) {
            return Ok(true);
        }
    }
    let sql = "SELECT writes FROM saves WHERE app = $1 AND room = $2";
    for mut row in tx.query(sql, &params![app, room])? {
        if mention.is_in(&row.bytes()?) {
            return Ok(true);
        }
    }
    Ok(false)
}

fn end_of_page(
    tx: &mut dyn Transaction,
    app: &str,
    after: &str,
) -> Result<Option<RoomId>, StoreError> {
    let sql = "SELECT id, folded_bytes + unfolded_bytes FROM rooms
               WHERE app = $1 AND id > $2 ORDER BY id LIMIT $3";
    let mut last = None;
    let mut bytes = 0;
    for mut row in tx.query(sql, &params![app, after, PAGE_ROOMS])? {
        last = Some(row.id()?);
        bytes += row.number().unwrap_or(0);
        if bytes >= PAGE_BYTES {
            break;
        }
    }
    Ok(last)
}

/// Says whether the room's present records, or its name, still have the id.
pub(crate) fn scrub(
    tx: &mut dyn Transaction,
    app: &str,
    room: &RoomId,
    player: &PlayerId,
    policy: CheckpointPolicy,
) -> Result<bool, StoreError> {
    if rooms::find_and_lock(tx, app, room)?.is_none() {
        // An older roomd deletes a room without these.
        let mut writes = Pipeline::default();
        checkpoints::push_drop_all(&mut writes, app, room);
        return tx.run(&writes).map(|_| false);
    }
    fold_in(tx, app, room, policy)?;
    let mention = Mention::of(player);
    let is_kept = is_in_records(tx, app, room, &mention)?;
    drop_checkpoints(tx, app, room, &mention, is_kept)?;
    redact_log(tx, app, room, player)?;
    redact_row(tx, app, room, player)?;
    Ok(is_kept || room.as_str().split_once('.').is_some_and(|(_, name)| name == player.as_str()))
}

/// Drops the last checkpoint that has the id, and the earlier ones, which are built on it.
fn drop_checkpoints(
    tx: &mut dyn Transaction,
    app: &str,
    room: &RoomId,
    mention: &Mention,
    is_kept: bool,
) -> Result<(), StoreError> {
    let contains = tx.dialect().contains;
    let in_seats = contains("seated", "$3");
    let sql = format!(
        "SELECT coalesce(max(id), 0) FROM checkpoints WHERE app = $1 AND room = $2 AND {in_seats}"
    );
    let seated = tx.query_one(&sql, &params![app, room, &mention.in_json])?;
    let mut last = seated.expect("an aggregate gives a row").number()?;

    // An empty value says only that there was no such record.
    let sql = format!(
        "SELECT checkpoint, key, value FROM undo_records
         WHERE app = $1 AND room = $2 AND checkpoint > $3 AND length(value) > 0 AND {}",
        may_mention(tx.dialect())
    );
    let params = params![app, room, last, &mention.in_key, mention.in_text().as_bytes()];
    for mut row in tx.query(&sql, &params)? {
        let checkpoint = row.number()?;
        let is_in_key = mention.is_in(&row.bytes()?);
        // An id that the game keeps may be one of its own words, such as "position". A player must
        // not be able to destroy the checkpoints of every room by taking such a name.
        if is_in_key || (!is_kept && mention.is_in(&row.bytes()?)) {
            last = last.max(checkpoint);
        }
    }

    // A record that came and went after a checkpoint needs no undoing, and its key has the id.
    let sql = format!(
        "DELETE FROM undo_records WHERE app = $1 AND room = $2 AND length(value) = 0 AND {}
         AND key NOT IN (SELECT key FROM records WHERE app = $1 AND room = $2)",
        contains("key", "$3")
    );
    tx.execute(&sql, &params![app, room, &mention.in_key])?;
    for sql in [
        "DELETE FROM undo_records WHERE app = $1 AND room = $2 AND checkpoint <= $3",
        "DELETE FROM checkpoints WHERE app = $1 AND room = $2 AND id <= $3",
    ] {
        tx.execute(sql, &params![app, room, last])?;
    }
    Ok(())
}

fn redact_log(
    tx: &mut dyn Transaction,
    app: &str,
    room: &RoomId,
    player: &PlayerId,
) -> Result<(), StoreError> {
    let sql = "SELECT seq, line FROM room_logs WHERE app = $1 AND room = $2";
    let mut redacted = Vec::new();
    for mut row in tx.query(sql, &params![app, room])? {
        let seq = row.number()?;
        redacted.extend(redact_line(&row.text()?, player).map(|line| (seq, line)));
    }
    let sets: Vec<_> = redacted.iter().map(|(seq, line)| params![app, room, *seq, line]).collect();
    let sql = "UPDATE room_logs SET line = $4 WHERE app = $1 AND room = $2 AND seq = $3";
    tx.query_each(sql, &sets).map(drop)
}

fn redact_row(
    tx: &mut dyn Transaction,
    app: &str,
    room: &RoomId,
    player: &PlayerId,
) -> Result<(), StoreError> {
    let id = player.as_str();
    for column in ["players", "seated", "reservations", "refused", "options"] {
        let sql = format!("SELECT {column} FROM rooms WHERE app = $1 AND id = $2");
        let mut row = tx.query_one(&sql, &params![app, room])?.expect("the row is locked");
        let Ok(before) = row.json::<Value>() else { continue };
        let mut after = before.clone();
        match &mut after {
            // Only `onCreate` reads these, and they are a player's own text.
            options if column == "options" => redact_value(options, id),
            Value::Array(players) => players.retain(|other| other != id),
            Value::Object(by_player) => by_player.retain(|other, _| other != id),
            _ => {}
        }
        if after != before {
            let sql = format!("UPDATE rooms SET {column} = $3 WHERE app = $1 AND id = $2");
            tx.execute(&sql, &params![app, room, &after.to_string()])?;
        }
    }
    Ok(())
}
