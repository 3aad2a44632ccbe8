//! Each room's own log: its latest lines, numbered from 1 without gaps.

use std::collections::BTreeMap;

use wire::RoomId;

use crate::database::{Access, Database, Pipeline, Transaction, params};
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
    database: &Database,
    app: &str,
    logs: &BTreeMap<RoomId, Vec<String>>,
) -> Result<(), StoreError> {
    let mut tx = database.open(Access::Lazy)?;
    let lock = tx.dialect().lock_rows;
    let select = format!(
        "SELECT log_seq FROM rooms WHERE app = $1 AND id = $2 AND incarnation <> '' {lock}"
    );
    let mut reads = Pipeline::default();
    let slots: Vec<_> = logs.keys().map(|room| reads.push(&select, params![app, room])).collect();
    let mut rows = tx.run(&reads)?;

    let mut writes = Pipeline::default();
    for ((room, lines), slot) in logs.iter().zip(slots) {
        let Some(mut row) = rows.row(slot) else { continue };
        let sql = "UPDATE rooms SET log_seq = log_seq + $3 WHERE app = $1 AND id = $2";
        writes.push(sql, params![app, room, lines.len() as u64]);
        push_lines(&mut writes, app, room, row.number()?, lines);
    }
    database.commit(tx, &writes).map(drop)
}

/// Adds the lines that follow number `last_line`. The caller holds the room's row, and counts them there.
pub(super) fn push_lines<'a>(
    writes: &mut Pipeline<'a>,
    app: &'a str,
    room: &'a RoomId,
    last_line: u64,
    lines: &'a [String],
) {
    for (seq, line) in (last_line + 1..).zip(lines) {
        let sql = "INSERT INTO room_logs (app, room, seq, line) VALUES ($1, $2, $3, $4)";
        writes.push(sql, params![app, room, seq, line]);
    }
    let total = last_line + lines.len() as u64;
    if !lines.is_empty() && total > LINES_MAX {
        let sql = "DELETE FROM room_logs WHERE app = $1 AND room = $2 AND seq <= $3";
        writes.push(sql, params![app, room, total - LINES_MAX]);
    }
}
