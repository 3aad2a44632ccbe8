//! Each room's own log: its latest lines, numbered from 1 without gaps.

use wire::RoomId;

use crate::database::{Transaction, params};
use crate::error::StoreError;

/// Each room keeps this many lines, so that a script that logs at every tick cannot fill the store.
const LINES_MAX: u64 = 500;

pub(crate) fn read(
    tx: &mut dyn Transaction,
    app: &str,
    room: &RoomId,
    after: u64,
    limit: usize,
) -> Result<Vec<(u64, String)>, StoreError> {
    let sql = "SELECT seq, line FROM room_logs WHERE app = $1 AND room = $2 AND seq > $3
               ORDER BY seq LIMIT $4";
    let rows = tx.query(sql, &params![app, room, after, limit as u64])?;
    rows.into_iter().map(|mut row| Ok((row.number()?, row.text()?))).collect()
}

/// Adds lines to the logs of several rooms. The lines of a room that does not exist are dropped.
pub(crate) fn append(
    tx: &mut dyn Transaction,
    app: &str,
    logs: &[(&RoomId, &[String])],
) -> Result<(), StoreError> {
    let logs: Vec<_> = logs.iter().copied().filter(|(_, lines)| !lines.is_empty()).collect();
    let sql = "UPDATE rooms SET log_seq = log_seq + $3
               WHERE app = $1 AND id = $2 AND incarnation <> '' RETURNING log_seq";
    let counts: Vec<_> =
        logs.iter().map(|&(room, lines)| params![app, room, lines.len() as u64]).collect();
    let updated = tx.query_each(sql, &counts)?;

    let mut inserts = Vec::new();
    let mut trims = Vec::new();
    for ((room, lines), mut rows) in logs.into_iter().zip(updated) {
        let Some(mut row) = rows.pop() else { continue };
        let last_seq = row.number()?;
        let first_seq = last_seq + 1 - lines.len() as u64;
        for (seq, line) in (first_seq..).zip(lines) {
            inserts.push(params![app, room, seq, line]);
        }
        if last_seq > LINES_MAX {
            trims.push(params![app, room, last_seq - LINES_MAX]);
        }
    }
    tx.query_each(
        "INSERT INTO room_logs (app, room, seq, line) VALUES ($1, $2, $3, $4)",
        &inserts,
    )?;
    tx.query_each("DELETE FROM room_logs WHERE app = $1 AND room = $2 AND seq <= $3", &trims)?;
    Ok(())
}
