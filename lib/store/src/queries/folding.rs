//! Folds a room's saves into its records, and keeps for its checkpoints what that replaces.

use std::collections::BTreeMap;

use wire::RoomId;

use super::checkpoints::{self, TRUE_BASE};
use super::records::{Writes, append_checksum, decode_writes};
use crate::database::{Access, Database, Pipeline, Row, Transaction, params};
use crate::error::StoreError;
use crate::policy::checkpoints::{CheckpointPolicy, CheckpointReason};

/// An undo record's value for a record that did not exist. Any other ends in a checksum.
const ABSENT: &[u8] = &[];

/// A checkpoint, as far as a fold needs it.
struct Mark {
    id: u64,
    /// The last save that it holds.
    seq: u64,
    reason: CheckpointReason,
}

/// What a record was at a checkpoint.
enum Earlier {
    /// What the table `records` has, if anything.
    Folded,
    /// What an earlier save of this fold wrote, as it is stored.
    Saved(Vec<u8>),
}

/// The result of a run of saves.
#[derive(Default)]
struct Merged {
    /// The values have their checksums.
    writes: Writes,
    /// By checkpoint and key.
    undo: BTreeMap<(u64, Vec<u8>), Earlier>,
}

/// A fold that has removed the records which it replaces, and has yet to write the new ones.
struct PendingFold {
    records: Writes,
    bytes_freed: u64,
    /// The checkpoints to remove.
    surplus: Vec<u64>,
}

/// Folding changes no meaning, so anyone may do it and a power cut may take it back.
pub(crate) fn fold(
    database: &Database,
    app: &str,
    room: &RoomId,
    policy: CheckpointPolicy,
) -> Result<(), StoreError> {
    let mut tx = database.open(Access::Lazy)?;
    let pending = begin(&mut *tx, app, room, policy)?;
    // The last writes go with the commit, because the room's saves wait for its row meanwhile.
    let writes = pending.as_ref().map(|pending| last_writes(app, room, pending));
    database.commit(tx, &writes.unwrap_or_default()).map(drop)
}

/// Locks the room's row, and leaves it with no saves, a true base, and no surplus of checkpoints.
pub(super) fn fold_in(
    tx: &mut dyn Transaction,
    app: &str,
    room: &RoomId,
    policy: CheckpointPolicy,
) -> Result<(), StoreError> {
    let Some(pending) = begin(tx, app, room, policy)? else { return Ok(()) };
    tx.run(&last_writes(app, room, &pending)).map(drop)
}

/// Gives `None` if the room has no row.
fn begin(
    tx: &mut dyn Transaction,
    app: &str,
    room: &RoomId,
    policy: CheckpointPolicy,
) -> Result<Option<PendingFold>, StoreError> {
    // With the row locked, no save or delete comes between the read and the writes.
    let lock = tx.dialect().lock_rows;
    let lock_room =
        format!("SELECT checkpoint_base, {TRUE_BASE} FROM rooms WHERE app = $1 AND id = $2 {lock}");
    let mut reads = Pipeline::default();
    let bases = reads.push(&lock_room, params![app, room]);
    let sql = "SELECT seq, writes FROM saves WHERE app = $1 AND room = $2 ORDER BY seq";
    let saves = reads.push(sql, params![app, room]);
    let sql = "SELECT id, seq, reason FROM checkpoints WHERE app = $1 AND room = $2 ORDER BY id";
    let marks = reads.push(sql, params![app, room]);
    let mut answers = tx.run(&reads)?;
    let Some(mut bases) = answers.row(bases) else { return Ok(None) };
    let marks: Result<Vec<_>, _> = answers.rows(marks).into_iter().map(read_mark).collect();
    let mut marks = marks?;

    let mut removals = Pipeline::default();
    let is_base_true = bases.text()? == bases.text()?;
    if !is_base_true && !marks.is_empty() {
        checkpoints::push_drop_all(&mut removals, app, room);
        marks.clear();
    }
    let merged = merge(answers.rows(saves), &marks)?;
    push_undo_records(&mut removals, app, room, &merged);
    let sql = "DELETE FROM records WHERE app = $1 AND room = $2 AND key = $3
               RETURNING CAST(length(value) AS BIGINT)";
    let keys = merged.writes.keys();
    let freed: Vec<_> = keys.map(|key| removals.push(sql, params![app, room, key])).collect();
    let mut answers = tx.run(&removals)?;
    let mut bytes_freed = 0;
    for mut row in freed.into_iter().filter_map(|slot| answers.row(slot)) {
        bytes_freed += row.number()?;
    }

    let reasons: Vec<_> = marks.iter().map(|mark| (mark.id, mark.reason)).collect();
    let surplus = policy.surplus(&reasons);
    Ok(Some(PendingFold { records: merged.writes, bytes_freed, surplus }))
}

fn read_mark(mut row: Row) -> Result<Mark, StoreError> {
    Ok(Mark {
        id: row.number()?,
        seq: row.number()?,
        reason: CheckpointReason::parse(&row.text()?),
    })
}

fn merge(saves: Vec<Row>, marks: &[Mark]) -> Result<Merged, StoreError> {
    let mut merged = Merged::default();
    for mut row in saves {
        let seq = row.number()?;
        let last_mark = marks.iter().rfind(|mark| mark.seq < seq);
        for (key, value) in decode_writes(row.bytes()?)? {
            let mut value: Option<Vec<u8>> = value.map(Into::into);
            value.iter_mut().for_each(append_checksum);
            let replaced = merged.writes.insert(key.to_vec(), value);
            if let Some(mark) = last_mark {
                merged.undo.entry((mark.id, key.into())).or_insert_with(|| match replaced {
                    Some(value) => Earlier::Saved(value.unwrap_or_default()),
                    None => Earlier::Folded,
                });
            }
        }
    }
    Ok(merged)
}

/// An undo record of an earlier fold stays, because it is nearer to its checkpoint.
fn push_undo_records<'a>(
    writes: &mut Pipeline<'a>,
    app: &'a str,
    room: &'a RoomId,
    merged: &'a Merged,
) {
    for ((checkpoint, key), earlier) in &merged.undo {
        let (sql, value) = match earlier {
            Earlier::Saved(value) => (
                "INSERT INTO undo_records (app, room, checkpoint, key, value)
                 VALUES ($1, $2, $3, $4, $5) ON CONFLICT DO NOTHING",
                value.as_slice(),
            ),
            Earlier::Folded => (
                "INSERT INTO undo_records (app, room, checkpoint, key, value)
                 VALUES ($1, $2, $3, $4, coalesce(
                     (SELECT value FROM records WHERE app = $1 AND room = $2 AND key = $4), $5))
                 ON CONFLICT DO NOTHING",
                ABSENT,
            ),
        };
        writes.push(sql, params![app, room, *checkpoint, key, value]);
    }
}

fn last_writes<'a>(app: &'a str, room: &'a RoomId, pending: &'a PendingFold) -> Pipeline<'a> {
    let PendingFold { records, bytes_freed, surplus } = pending;
    let mut writes = Pipeline::default();
    let mut bytes_added = 0;
    for (key, value) in records {
        let Some(value) = value else { continue };
        bytes_added += value.len() as u64;
        let sql = "INSERT INTO records (app, room, key, value) VALUES ($1, $2, $3, $4)";
        writes.push(sql, params![app, room, key, value]);
    }
    let sql = "UPDATE rooms SET folded_bytes = folded_bytes + $3 - $4,
                   unfolded_saves = 0, unfolded_bytes = 0,
                   checkpoint_base = incarnation || ' ' || CAST(save_seq AS TEXT)
               WHERE app = $1 AND id = $2";
    writes.push(sql, params![app, room, bytes_added, *bytes_freed]);
    writes.push("DELETE FROM saves WHERE app = $1 AND room = $2", params![app, room]);
    for id in surplus {
        checkpoints::push_remove(&mut writes, app, room, *id);
    }
    writes
}
