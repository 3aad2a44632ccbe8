//! The strikes against a room, and its quarantine. `policy::quarantine` says what follows from them.

use std::collections::BTreeMap;

use wire::RoomId;

use super::deaths::Death;
use crate::database::{Transaction, params};
use crate::error::StoreError;
use crate::policy::quarantine::{self as policy, History, SUSPENDED_UNTIL};

/// A quarantine that has just begun.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Quarantine {
    pub room: RoomId,
    pub retry_ms: u64,
}

/// Blames the room that a death names, once for each instance however many edges report it.
pub(super) fn strike(
    tx: &mut dyn Transaction,
    app: &str,
    death: &Death,
) -> Result<Option<Quarantine>, StoreError> {
    let Some(room) = death.blamed_room() else { return Ok(None) };

    let sql = "DELETE FROM strikes WHERE app = $1 AND room = $2 AND at < $3";
    tx.execute(sql, &params![app, room, policy::window_start(death.at)])?;
    let sql = "INSERT INTO strikes (app, room, instance, at) VALUES ($1, $2, $3, $4)
               ON CONFLICT DO NOTHING";
    let is_new_strike = tx.execute(sql, &params![app, room, &death.instance_id, death.at])? > 0;
    if !is_new_strike {
        return Ok(None);
    }

    let Some(history) = read_history(tx, app, room)? else { return Ok(None) };
    begin(tx, app, room, history, death.at)
}

/// Counts a death that names no room against each of `rooms`, which the instance had. If the deaths
/// so far single one out, that room is quarantined.
pub(super) fn suspect(
    tx: &mut dyn Transaction,
    app: &str,
    death: &Death,
    rooms: &[RoomId],
) -> Result<Option<Quarantine>, StoreError> {
    let sql = "INSERT INTO suspects (app, room, instance, at) VALUES ($1, $2, $3, $4)
               ON CONFLICT DO NOTHING";
    let insert = |room| params![app, room, &death.instance_id, death.at];
    tx.query_each(sql, &rooms.iter().map(insert).collect::<Vec<_>>())?;

    let sql = "SELECT count(*) FROM suspects WHERE app = $1 AND room = $2 AND at >= $3";
    let count = |room| params![app, room, policy::window_start(death.at)];
    let rows = tx.query_each(sql, &rooms.iter().map(count).collect::<Vec<_>>())?;
    let deaths = rows.into_iter().flatten().map(|mut row| row.number());
    let deaths = deaths.collect::<Result<Vec<_>, _>>()?;
    let Some(index) = policy::find_culprit(&deaths) else { return Ok(None) };
    let culprit = &rooms[index];

    // The culprit explains its deaths, so they no longer count against the rooms that were with it.
    let sql = "DELETE FROM suspects WHERE app = $1 AND room <> $2
               AND instance IN (SELECT instance FROM suspects WHERE app = $1 AND room = $2)";
    tx.execute(sql, &params![app, culprit])?;
    let Some(history) = read_history(tx, app, culprit)? else { return Ok(None) };
    begin(tx, app, culprit, History { strikes: deaths[index], ..history }, death.at)
}

/// Begins a quarantine, if the room's history calls for one.
fn begin(
    tx: &mut dyn Transaction,
    app: &str,
    room: &RoomId,
    history: History,
    now: u64,
) -> Result<Option<Quarantine>, StoreError> {
    let Some(next) = policy::after_strike(history, now) else { return Ok(None) };
    let sql =
        "UPDATE rooms SET quarantined_until = $3, quarantines = $4 WHERE app = $1 AND id = $2";
    tx.execute(sql, &params![app, room, next.until, next.quarantines])?;
    Ok(Some(Quarantine { room: room.clone(), retry_ms: next.duration_ms }))
}

fn read_history(
    tx: &mut dyn Transaction,
    app: &str,
    room: &RoomId,
) -> Result<Option<History>, StoreError> {
    let sql = "SELECT (SELECT count(*) FROM strikes WHERE app = $1 AND room = $2),
                      quarantined_until, quarantines
               FROM rooms WHERE app = $1 AND id = $2";
    let Some(mut row) = tx.query_one(sql, &params![app, room])? else { return Ok(None) };
    Ok(Some(History {
        strikes: row.number()?,
        quarantined_until: row.number()?,
        // A damaged count must not spare the room. It only restarts the doubling.
        quarantines: row.number().unwrap_or(0),
    }))
}

/// A suspension is a quarantine without an end, so every release honours it.
pub(crate) fn suspend(
    tx: &mut dyn Transaction,
    app: &str,
    room: &RoomId,
) -> Result<bool, StoreError> {
    let sql =
        "UPDATE rooms SET quarantined_until = $3, move_asked = 1, move_to = '', move_reason = ''
               WHERE app = $1 AND id = $2 AND incarnation <> ''";
    Ok(tx.execute(sql, &params![app, room, SUSPENDED_UNTIL])? > 0)
}

pub(crate) fn lift(tx: &mut dyn Transaction, app: &str, room: &RoomId) -> Result<bool, StoreError> {
    let key = params![app, room];
    let sql = "UPDATE rooms SET quarantined_until = 0, quarantines = 0
               WHERE app = $1 AND id = $2 AND incarnation <> ''";
    let exists = tx.execute(sql, &key)? > 0;
    tx.execute("DELETE FROM strikes WHERE app = $1 AND room = $2", &key)?;
    tx.execute("DELETE FROM suspects WHERE app = $1 AND room = $2", &key)?;
    Ok(exists)
}

/// How many deaths count against each room now.
pub(crate) fn strikes(
    tx: &mut dyn Transaction,
    app: &str,
    now: u64,
) -> Result<BTreeMap<RoomId, u64>, StoreError> {
    let sql = "SELECT room, count(*) FROM strikes WHERE app = $1 AND at >= $2 GROUP BY room";
    let rows = tx.query(sql, &params![app, policy::window_start(now)])?;
    rows.into_iter().map(|mut row| Ok((row.id()?, row.number()?))).collect()
}
