//! Checkpoints: earlier states of a room, kept at the cost of what has changed since.
//!
//! Taking one only notes the room's last save. When a fold later replaces a record for the first
//! time since that save, it keeps the old value as an **undo record**. The room at a checkpoint is
//! then its records, with the undo records of that checkpoint and of all later ones laid over them.
//!
//! An older roomd folds without undo records. So the room's row has a **base**, which names the save
//! up to which folds have kept them. If it does not match the row, the checkpoints are void.

use wire::RoomId;

use crate::database::{Pipeline, Row, Transaction, params};
use crate::error::StoreError;
use crate::policy::checkpoints::CheckpointReason;

/// The base that a row of `rooms` has if every fold has kept undo records.
pub(super) const TRUE_BASE: &str =
    "(rooms.incarnation || ' ' || CAST(rooms.save_seq - rooms.unfolded_saves AS TEXT))";

const DROP_VOID: [&str; 2] = [
    "DELETE FROM checkpoints WHERE app = $1 AND room = $2",
    "DELETE FROM undo_records WHERE app = $1 AND room = $2",
];
const INSERT: &str = "
    INSERT INTO checkpoints (app, room, id, seq, created_at, reason, next_version,
                             game_version, format, seated, locked, closed)
    SELECT app, id, last_checkpoint + 1, save_seq, $3, $4, $5,
           game_version, format, seated, locked, closed
    FROM rooms WHERE app = $1 AND id = $2";
const COUNT: &str = "
    UPDATE rooms SET last_checkpoint = last_checkpoint + 1, checkpointed_at = $3,
        checkpoint_base = incarnation || ' ' || CAST(save_seq - unfolded_saves AS TEXT)
    WHERE app = $1 AND id = $2";

/// One earlier state of a room.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct CheckpointRow {
    pub id: u64,
    pub created_at: u64,
    pub reason: CheckpointReason,
    /// The version that saved this state. It is empty if an older roomd did.
    pub game_version: String,
    /// For an upgrade, the version that changed the room next.
    pub next_version: String,
}

/// A room that a version of the game has saved.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct TouchedRoom {
    pub room: RoomId,
    /// The room as it was before that version's first save. A room that the version made has none.
    pub checkpoint: Option<u64>,
}

/// A checkpoint to take of a room whose row is locked.
pub(super) struct NewCheckpoint<'a> {
    pub reason: CheckpointReason,
    pub next_version: &'a str,
    /// Whether the room's base is true.
    pub is_base_true: bool,
    pub now: u64,
}

pub(super) fn push_take<'a>(
    writes: &mut Pipeline<'a>,
    app: &'a str,
    room: &'a RoomId,
    NewCheckpoint { reason, next_version, is_base_true, now }: NewCheckpoint<'a>,
) {
    if !is_base_true {
        push_drop_all(writes, app, room);
    }
    writes.push(INSERT, params![app, room, now, reason.as_str(), next_version]);
    writes.push(COUNT, params![app, room, now]);
}

pub(super) fn push_drop_all<'a>(writes: &mut Pipeline<'a>, app: &'a str, room: &'a RoomId) {
    for sql in DROP_VOID {
        writes.push(sql, params![app, room]);
    }
}

/// Removes one checkpoint of a room whose row is locked. The one before it takes over the undo
/// records that it lacks.
pub(super) fn push_remove<'a>(writes: &mut Pipeline<'a>, app: &'a str, room: &'a RoomId, id: u64) {
    let hand_down = "
        INSERT INTO undo_records (app, room, checkpoint, key, value)
        SELECT app, room, earlier.id, key, value FROM undo_records,
            (SELECT max(id) AS id FROM checkpoints WHERE app = $1 AND room = $2 AND id < $3) AS earlier
        WHERE app = $1 AND room = $2 AND checkpoint = $3 AND earlier.id IS NOT NULL
        ON CONFLICT DO NOTHING";
    for sql in [
        hand_down,
        "DELETE FROM undo_records WHERE app = $1 AND room = $2 AND checkpoint = $3",
        "DELETE FROM checkpoints WHERE app = $1 AND room = $2 AND id = $3",
    ] {
        writes.push(sql, params![app, room, id]);
    }
}

/// The newest first.
pub(crate) fn list(
    tx: &mut dyn Transaction,
    app: &str,
    room: &RoomId,
) -> Result<Vec<CheckpointRow>, StoreError> {
    let sql = format!(
        "SELECT id, created_at, reason, game_version, next_version FROM checkpoints
         WHERE app = $1 AND room = $2 AND EXISTS
             (SELECT 1 FROM rooms WHERE app = $1 AND id = $2 AND checkpoint_base = {TRUE_BASE})
         ORDER BY id DESC"
    );
    let read = |mut row: Row| {
        Ok(CheckpointRow {
            id: row.number()?,
            created_at: row.number()?,
            reason: CheckpointReason::parse(&row.text()?),
            game_version: row.text()?,
            next_version: row.text()?,
        })
    };
    tx.query(&sql, &params![app, room])?.into_iter().map(read).collect()
}

/// Notes which checkpoints a room no longer descends from, now that it is back at `target`. Those
/// that it descended from when `target` was taken count again.
pub(super) fn note_rewind(
    tx: &mut dyn Transaction,
    app: &str,
    room: &RoomId,
    target: u64,
    replaced: u64,
) -> Result<(), StoreError> {
    let sql = "UPDATE checkpoints SET undone_by = 0
               WHERE app = $1 AND room = $2 AND id < $3 AND undone_by >= $3";
    tx.execute(sql, &params![app, room, target])?;
    let sql = "UPDATE checkpoints SET undone_by = $4
               WHERE app = $1 AND room = $2 AND id >= $3 AND undone_by = 0";
    tx.execute(sql, &params![app, room, target, replaced]).map(drop)
}

/// A page of the rooms that `version` has saved, as far as their rows and checkpoints tell. A room
/// that has been rewound to before it is left out, so that mending twice takes back no later play.
pub(crate) fn touched_by(
    tx: &mut dyn Transaction,
    app: &str,
    version: &str,
    after: Option<&RoomId>,
    limit: usize,
) -> Result<Vec<TouchedRoom>, StoreError> {
    let of_room = format!(
        "FROM checkpoints WHERE app = $1 AND room = rooms.id AND undone_by = 0
             AND checkpoint_base = {TRUE_BASE}"
    );
    let sql = format!(
        "SELECT id, (SELECT coalesce(min(id), 0) {of_room} AND next_version = $2) FROM rooms
         WHERE app = $1 AND id > $3 AND incarnation <> '' AND
             (game_version = $2 OR EXISTS (SELECT 1 {of_room} AND $2 IN (game_version, next_version)))
         ORDER BY id LIMIT $4"
    );
    let after = after.map_or("", RoomId::as_str);
    let read = |mut row: Row| {
        Ok(TouchedRoom { room: row.id()?, checkpoint: Some(row.number()?).filter(|id| *id > 0) })
    };
    tx.query(&sql, &params![app, version, after, limit as u64])?.into_iter().map(read).collect()
}

/// Removes up to `limit` checkpoints that were taken before `before`, and counts them.
pub(crate) fn expire(
    tx: &mut dyn Transaction,
    app: &str,
    before: u64,
    limit: usize,
) -> Result<usize, StoreError> {
    let sql = "SELECT room, id FROM checkpoints WHERE app = $1 AND created_at < $2
               ORDER BY created_at LIMIT $3";
    let mut expired: Vec<(RoomId, u64)> = Vec::new();
    for mut row in tx.query(sql, &params![app, before, limit as u64])? {
        expired.push((row.id()?, row.number()?));
    }
    expired.sort();

    let lock = tx.dialect().lock_rows;
    let lock_room = format!("SELECT epoch FROM rooms WHERE app = $1 AND id = $2 {lock}");
    let mut writes = Pipeline::default();
    for (room, id) in &expired {
        writes.push(&lock_room, params![app, room]);
        push_remove(&mut writes, app, room, *id);
    }
    tx.run(&writes)?;
    Ok(expired.len())
}
