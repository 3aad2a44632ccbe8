//! Fenced saves. A save is written only if it matches the room's owner, its epoch and its next save
//! number, so it cannot slip past a claim, and a retry changes nothing.

use link::save::Save;
use wire::InstanceId;

use super::checkpoints::{self, NewCheckpoint, TRUE_BASE};
use super::lock_order::in_lock_order;
use super::mail::saving::{self, ByLane};
use super::{lobby, records, room_logs};
use crate::database::{Access, Database, Param, Pipeline, Row, params, to_json};
use crate::error::StoreError;
use crate::policy::checkpoints::{BeforeSave, CheckpointPolicy, CheckpointReason};
use crate::policy::matching::Reservations;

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
const SET_RESERVATIONS: &str = "UPDATE rooms SET reservations = $3 WHERE app = $1 AND id = $2";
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
    lanes: ByLane<'a>,
}

fn encode(save: &Save) -> Encoded<'_> {
    Encoded {
        save,
        writes: records::encode_writes(&save.writes),
        players: to_json(&save.summary.players),
        seated: to_json(&save.summary.seated),
        refused: to_json(&save.summary.refused),
        lanes: ByLane::of(&save.room, &save.mail),
    }
}

pub(crate) fn save(
    database: &Database,
    app: &str,
    saver: &InstanceId,
    saves: &[Save],
    policy: CheckpointPolicy,
    now: u64,
) -> Result<Vec<SaveOutcome>, StoreError> {
    let write_sorted = |sorted: &[&Save]| {
        // Encoding comes before the transaction, so that no lock is held while it runs.
        let batch: Vec<_> = sorted.iter().map(|save| encode(save)).collect();
        write(database, app, saver, &batch, policy, now)
    };
    in_lock_order(saves, |save| &save.room, write_sorted)
}

/// One round trip locks and reads the rooms' rows, and another writes and commits.
fn write(
    database: &Database,
    app: &str,
    saver: &InstanceId,
    batch: &[Encoded<'_>],
    policy: CheckpointPolicy,
    now: u64,
) -> Result<Vec<SaveOutcome>, StoreError> {
    let mut tx = database.open(Access::Durable)?;
    let lock = tx.dialect().lock_rows;
    let select = format!(
        "SELECT save_seq, owner, unfolded_saves, unfolded_bytes, log_seq, reservations,
                game_version, checkpointed_at, created_at, checkpoint_base, {TRUE_BASE}
         FROM rooms WHERE app = $1 AND id = $2 AND epoch = $3 {lock}"
    );
    let mut reads = Pipeline::default();
    let mut slots = Vec::with_capacity(batch.len());
    for Encoded { save, .. } in batch {
        slots.push(reads.push(&select, params![app, &save.room, save.epoch]));
    }
    let mut rows = tx.run(&reads)?;

    let mut changed_reservations = Vec::new();
    let mut writes = Pipeline::default();
    let mut outcomes = Vec::with_capacity(batch.len());
    for (encoded, slot) in batch.iter().zip(slots) {
        let save = encoded.save;
        outcomes.push(match check_fence(rows.row(slot), saver, encoded, policy, now)? {
            Fence::Shut => SaveOutcome::Fenced,
            // It may not have reached a standby yet, which this transaction's commit waits for.
            Fence::PassedBefore => SaveOutcome::Durable { should_fold: false },
            Fence::Open { should_fold, last_line, reservations, checkpoint } => {
                changed_reservations.extend(reservations.map(|json| (&save.room, json)));
                if let Some(checkpoint) = checkpoint {
                    checkpoints::push_take(&mut writes, app, &save.room, checkpoint);
                }
                writes.push(UPDATE_ROOM, update_params(app, saver, encoded, now));
                writes.push(INSERT_SAVE, params![app, &save.room, save.seq, &encoded.writes]);
                room_logs::push_lines(&mut writes, app, &save.room, last_line, &save.log);
                saving::push_mail(&mut writes, app, &save.room, &save.mail, &encoded.lanes, now);
                if let Some(listing) = &save.listing {
                    lobby::push_listing(&mut writes, app, &save.room, listing.as_ref(), now);
                }
                SaveOutcome::Durable { should_fold }
            }
        });
    }
    for (room, json) in &changed_reservations {
        writes.push(SET_RESERVATIONS, params![app, *room, json]);
    }
    database.commit(tx, &writes)?;
    Ok(outcomes)
}

/// What a room's row says to a save.
enum Fence<'a> {
    Open {
        should_fold: bool,
        /// The number of the last line in the room's log.
        last_line: u64,
        /// The room's reservations as JSON, if this save changes them.
        reservations: Option<String>,
        /// Present if the room must be kept as this save finds it.
        checkpoint: Option<NewCheckpoint<'a>>,
    },
    /// The save is there already, so this is a retry after a lost reply.
    PassedBefore,
    Shut,
}

/// `row` is missing if the room has another epoch.
fn check_fence<'a>(
    row: Option<Row>,
    saver: &InstanceId,
    Encoded { save, writes, .. }: &Encoded<'a>,
    policy: CheckpointPolicy,
    now: u64,
) -> Result<Fence<'a>, StoreError> {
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
    let last_line = row.number()?;
    let reservations = unspent_reservations(&mut row, save, now);
    let checkpoint = due_checkpoint(row, save, policy, now)?.filter(|_| last_save > 0);
    // A fold also removes the checkpoint that a new one pushes out.
    let should_fold = unfolded_saves >= UNFOLDED_SAVES_MAX
        || unfolded_bytes >= UNFOLDED_BYTES_MAX
        || checkpoint.is_some();
    Ok(Fence::Open { should_fold, last_line, reservations, checkpoint })
}

/// A reservation ends with the save that seats its player, or it would hold the seat after they have left.
/// A column that cannot be read fails no save. A claim of the room reports it.
fn unspent_reservations(row: &mut Row, save: &Save, now: u64) -> Option<String> {
    let mut reservations: Reservations = row.json().ok()?;
    reservations.drop_spent(&save.summary.seated, now).then(|| to_json(&reservations))
}

fn due_checkpoint(
    mut row: Row,
    save: &Save,
    policy: CheckpointPolicy,
    now: u64,
) -> Result<Option<NewCheckpoint<'_>>, StoreError> {
    let game_version = &row.text()?;
    let checkpointed_at = row.number()?.max(row.number()?);
    let is_base_true = row.text()? == row.text()?;
    let saved_by = save.summary.game_version.as_str();
    let due = policy.due(&BeforeSave { game_version, checkpointed_at }, saved_by, now);
    Ok(due.map(|reason| {
        let next_version = if reason == CheckpointReason::Upgrade { saved_by } else { "" };
        NewCheckpoint { reason, next_version, is_base_true, now }
    }))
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
