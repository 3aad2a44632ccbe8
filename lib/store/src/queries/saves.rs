//! Fenced saves. A save is written only if it matches the room's owner, its epoch and its next save
//! number, so it cannot slip past a claim, and a retry changes nothing.

use link::save::Save;
use wire::InstanceId;

use super::lock_order::in_lock_order;
use super::{records, room_logs, rooms};
use crate::database::{Access, Database, Param, Row, Transaction, params, to_json};
use crate::error::StoreError;

/// A fold is asked for at either limit, which bounds what a load reads besides the records.
const UNFOLDED_SAVES_MAX: u64 = 64;
const UNFOLDED_BYTES_MAX: u64 = 1024 * 1024;

/// Updates a room's row if the save passes the fence. Its parameters come from [`fence_params`].
const FENCED_UPDATE: &str = "
    UPDATE rooms SET save_seq = $5, owner = $6, format = $7, players = $8, last_active_at = $9,
        unfolded_bytes = unfolded_bytes + $10, unfolded_saves = unfolded_saves + 1,
        seated = $11, locked = $12
    WHERE app = $1 AND id = $2 AND owner = $3 AND epoch = $4 AND save_seq + 1 = $5
    RETURNING unfolded_saves, unfolded_bytes";

/// How a save ended.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum SaveOutcome {
    /// It is on disk. `should_fold` says that unfolded saves have piled up.
    Durable { should_fold: bool },
    /// The room is no longer the saver's. Nothing was written.
    Fenced,
}

/// A save, with its columns as they are stored.
struct Encoded<'a> {
    save: &'a Save,
    writes: Vec<u8>,
    players: String,
    seated: String,
}

fn encode(save: &Save) -> Encoded<'_> {
    Encoded {
        save,
        writes: records::encode_writes(&save.writes),
        players: to_json(&save.summary.players),
        seated: to_json(&save.summary.seated),
    }
}

pub(crate) fn save(
    database: &Database,
    app: &str,
    saver: &InstanceId,
    saves: &[Save],
    now: u64,
) -> Result<Vec<SaveOutcome>, StoreError> {
    let write_sorted = |sorted: &[&Save]| {
        // Encoding comes before the transaction, so that no lock is held while it runs.
        let batch: Vec<_> = sorted.iter().map(|save| encode(save)).collect();
        database.transact(Access::Durable, |tx| write(tx, app, saver, &batch, now))
    };
    in_lock_order(saves, |save| &save.room, write_sorted)
}

fn write(
    tx: &mut dyn Transaction,
    app: &str,
    saver: &InstanceId,
    batch: &[Encoded<'_>],
    now: u64,
) -> Result<Vec<SaveOutcome>, StoreError> {
    let fences: Vec<_> = batch.iter().map(|save| fence_params(app, saver, save, now)).collect();
    let updated = tx.query_each(FENCED_UPDATE, &fences)?;

    let mut outcomes = Vec::new();
    let mut inserts = Vec::new();
    let mut logs = Vec::new();
    for (Encoded { save, writes, .. }, mut rows) in batch.iter().zip(updated) {
        let Some(row) = rows.pop() else {
            outcomes.push(explain_refusal(tx, app, save)?);
            continue;
        };
        inserts.push(params![app, &save.room, save.seq, writes]);
        logs.push((&save.room, save.log.as_slice()));
        outcomes.push(SaveOutcome::Durable { should_fold: should_fold(row)? });
    }
    tx.query_each("INSERT INTO saves (app, room, seq, writes) VALUES ($1, $2, $3, $4)", &inserts)?;
    room_logs::append(tx, app, &logs)?;
    Ok(outcomes)
}

fn fence_params<'a>(
    app: &'a str,
    saver: &'a InstanceId,
    encoded: &'a Encoded<'_>,
    now: u64,
) -> Vec<Param<'a>> {
    let save = encoded.save;
    let next_owner = if save.release { "" } else { saver.as_str() };
    let players = if save.release { "[]" } else { encoded.players.as_str() };
    params![
        app,
        &save.room,
        saver,
        save.epoch,
        save.seq,
        next_owner,
        u64::from(save.format),
        players,
        now,
        encoded.writes.len() as u64,
        &encoded.seated,
        u64::from(save.summary.locked),
    ]
}

/// Reads what [`FENCED_UPDATE`] returns.
fn should_fold(mut row: Row) -> Result<bool, StoreError> {
    let unfolded_saves = row.number()?;
    if unfolded_saves >= UNFOLDED_SAVES_MAX {
        return Ok(true);
    }
    let unfolded_bytes = row.number()?;
    Ok(unfolded_bytes >= UNFOLDED_BYTES_MAX)
}

/// A save that is already there is a retry after a lost reply. It may not have reached a standby
/// yet, which this transaction's commit waits for.
fn explain_refusal(
    tx: &mut dyn Transaction,
    app: &str,
    save: &Save,
) -> Result<SaveOutcome, StoreError> {
    let is_retry = rooms::is_at_save(tx, app, &save.room, save.epoch, save.seq)?;
    Ok(if is_retry { SaveOutcome::Durable { should_fold: false } } else { SaveOutcome::Fenced })
}
