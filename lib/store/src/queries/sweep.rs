//! Removes the rows that have outlived their use.

use super::rooms::EPOCH_FLOOR;
use super::{bans, revocation, sessions};
use crate::database::{Access, Database, Transaction, params};
use crate::error::StoreError;
use crate::policy::quarantine;

/// After a week, the epoch floor takes over a tombstone's job of keeping the epoch from falling.
const TOMBSTONE_RETENTION_MS: u64 = 7 * 86_400_000;
/// An edge checks in several times a second, so one that has not for this long has gone.
const EDGE_RETENTION_MS: u64 = 600_000;
/// Tombstones go in batches, so that no save waits long for the sweep.
const TOMBSTONES_AT_ONCE: u64 = 1000;

/// The tombstones of the game `$1` that are older than `$2`.
const OLD_TOMBSTONES: &str =
    "FROM rooms WHERE app = $1 AND incarnation = '' AND last_active_at < $2";

pub(crate) fn sweep(database: &Database, app: &str, now: u64) -> Result<bool, StoreError> {
    revocation::break_stray_pins(database, app)?;

    let deleted_before = now.saturating_sub(TOMBSTONE_RETENTION_MS);
    // The floor is committed first, so whoever finds a tombstone gone finds the floor raised.
    database.transact(Access::Lazy, |tx| {
        raise_epoch_floor(tx, app, deleted_before)?;
        remove_ended(tx, app, now)
    })?;
    let removed =
        database.transact(Access::Lazy, |tx| remove_tombstones(tx, app, deleted_before))?;
    Ok(removed == TOMBSTONES_AT_ONCE)
}

fn raise_epoch_floor(
    tx: &mut dyn Transaction,
    app: &str,
    deleted_before: u64,
) -> Result<(), StoreError> {
    let highest = format!("(SELECT max(epoch) {OLD_TOMBSTONES})");
    let sql = format!(
        "UPDATE meta SET value = {highest} WHERE key = 'epoch_floor' AND value < {highest}"
    );
    tx.execute(&sql, &params![app, deleted_before])?;
    Ok(())
}

/// Removes lost edges, and the parties, bans and strikes that no longer count.
fn remove_ended(tx: &mut dyn Transaction, app: &str, now: u64) -> Result<(), StoreError> {
    let lost_before = now.saturating_sub(EDGE_RETENTION_MS);
    sessions::end_those_of_lost_edges(tx, app, lost_before)?;
    tx.execute("DELETE FROM edges WHERE app = $1 AND seen_at < $2", &params![app, lost_before])?;
    tx.execute("DELETE FROM parties WHERE app = $1 AND until < $2", &params![app, now])?;
    bans::remove_ended(tx, app, now)?;
    for table in ["strikes", "suspects"] {
        let sql = format!("DELETE FROM {table} WHERE app = $1 AND at < $2");
        tx.execute(&sql, &params![app, quarantine::window_start(now)])?;
    }
    Ok(())
}

/// Removes one batch, and counts it.
fn remove_tombstones(
    tx: &mut dyn Transaction,
    app: &str,
    deleted_before: u64,
) -> Result<u64, StoreError> {
    let lock = tx.dialect().lock_rows;
    let sql = format!(
        "DELETE FROM rooms WHERE app = $1 AND id IN
         (SELECT id {OLD_TOMBSTONES} AND epoch <= {EPOCH_FLOOR} ORDER BY id LIMIT $3 {lock})"
    );
    tx.execute(&sql, &params![app, deleted_before, TOMBSTONES_AT_ONCE])
}
