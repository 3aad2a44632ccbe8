//! Fenced saves. A save is written only if it matches the room's owner, its epoch and its next save
//! number, so it cannot slip past a claim, and a retry changes nothing.

use link::save::Save;
use wire::InstanceId;

use super::lock_order::in_lock_order;
use super::{records, room_logs};
use crate::database::{Access, Database, Param, Pipeline, Row, params, to_json};
use crate::error::StoreError;

/// A fold is asked for at either limit, which bounds what a load reads besides the records.
const UNFOLDED_SAVES_MAX: u64 = 64;
const UNFOLDED_BYTES_MAX: u64 = 1024 * 1024;

/// Its parameters come from [`update_params`].
const UPDATE_ROOM: &str = "
    UPDATE rooms SET save_seq = $3, owner = $4, format = $5, players = $6, last_active_at = $7,
        unfolded_bytes = unfolded_bytes + $8, unfolded_saves = unfolded_saves + 1,
        seated = $9, locked = $10, closed = $11, game_version = $12, refused = $13,
        log_seq = log_seq + $14
    WHERE app = $1 AND id = $2";
const INSERT_SAVE: &str = "INSERT INTO saves (app, room, seq, writes) VALUES ($1, $2, $3, $4)";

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
    refused: String,
}

fn encode(save: &Save) -> Encoded<'_> {
    Encoded {
        save,
        writes: records::encode_writes(&save.writes),
        players: to_json(&save.summary.players),
        seated: to_json(&save.summary.seated),
        refused: to_json(&save.summary.refused),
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
        write(database, app, saver, &batch, now)
    };
    in_lock_order(saves, |save| &save.room, write_sorted)
}

/// One round trip locks and reads the rooms' rows, and another writes and commits.
fn write(
    database: &Database,
    app: &str,
    saver: &InstanceId,
    batch: &[Encoded<'_>],
    now: u64,
) -> Result<Vec<SaveOutcome>, StoreError> {
    let mut tx = database.open(Access::Durable)?;
    let lock = tx.dialect().lock_rows;
    let select = format!(
        "SELECT save_seq, owner, unfolded_saves, unfolded_bytes, log_seq FROM rooms
         WHERE app = $1 AND id = $2 AND epoch = $3 {lock}"
    );
    let mut reads = Pipeline::default();
    let mut slots = Vec::with_capacity(batch.len());
    for Encoded { save, .. } in batch {
        slots.push(reads.push(&select, params![app, &save.room, save.epoch]));
    }
    let mut rows = tx.run(&reads)?;

    let mut writes = Pipeline::default();
    let mut outcomes = Vec::with_capacity(batch.len());
    for (encoded, slot) in batch.iter().zip(slots) {
        let save = encoded.save;
        outcomes.push(match check_fence(rows.row(slot), saver, encoded)? {
            Fence::Shut => SaveOutcome::Fenced,
            // It may not have reached a standby yet, which this transaction's commit waits for.
            Fence::PassedBefore => SaveOutcome::Durable { should_fold: false },
            Fence::Open { should_fold, last_line } => {
                writes.push(UPDATE_ROOM, update_params(app, saver, encoded, now));
                writes.push(INSERT_SAVE, params![app, &save.room, save.seq, &encoded.writes]);
                room_logs::push_lines(&mut writes, app, &save.room, last_line, &save.log);
                SaveOutcome::Durable { should_fold }
            }
        });
    }
    database.commit(tx, &writes)?;
    Ok(outcomes)
}

/// What a room's row says to a save.
enum Fence {
    Open {
        should_fold: bool,
        /// The number of the last line in the room's log.
        last_line: u64,
    },
    /// The save is there already, so this is a retry after a lost reply.
    PassedBefore,
    Shut,
}

/// `row` is missing if the room has another epoch.
fn check_fence(
    row: Option<Row>,
    saver: &InstanceId,
    Encoded { save, writes, .. }: &Encoded<'_>,
) -> Result<Fence, StoreError> {
    let Some(mut row) = row else { return Ok(Fence::Shut) };
    let last_save = row.number()?;
    if last_save == save.seq {
        return Ok(Fence::PassedBefore);
    }
    let owner = row.text()?;
    if owner != saver.as_str() || last_save + 1 != save.seq {
        return Ok(Fence::Shut);
    }
    let unfolded_saves = row.number()? + 1;
    let unfolded_bytes = row.number()? + writes.len() as u64;
    let should_fold = unfolded_saves >= UNFOLDED_SAVES_MAX || unfolded_bytes >= UNFOLDED_BYTES_MAX;
    Ok(Fence::Open { should_fold, last_line: row.number()? })
}

fn update_params<'a>(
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
        save.seq,
        next_owner,
        u64::from(save.format),
        players,
        now,
        encoded.writes.len() as u64,
        &encoded.seated,
        u64::from(save.summary.locked),
        u64::from(save.summary.closed),
        &save.summary.game_version,
        &encoded.refused,
        save.log.len() as u64,
    ]
}
