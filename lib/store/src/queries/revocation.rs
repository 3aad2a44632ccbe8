//! Revokes an instance's lease, frees its rooms, and records its death.

use wire::{InstanceId, RoomId};

use super::deaths::{self, Death};
use super::quarantine::{self, Quarantine};
use super::{claims, leases};
use crate::database::{Access, Database, Transaction, params};
use crate::error::StoreError;

/// After this many failures, it is the store that fails, and not one room's row.
const STRAY_PIN_FAILURES_MAX: usize = 3;

/// Revokes in one transaction if it can. Otherwise it goes step by step, because one room whose row
/// is locked or cannot be written must not hold up the others.
pub(crate) fn revoke(
    database: &Database,
    app: &str,
    id: &InstanceId,
    death: Option<&Death>,
) -> Result<Option<Quarantine>, StoreError> {
    let short_wait = database.with_short_lock_wait();
    let try_at_once =
        || short_wait.transact(Access::Durable, |tx| revoke_at_once(tx, app, id, death));
    if let Ok(quarantine) = try_at_once() {
        return Ok(quarantine);
    }

    database.transact(Access::Durable, |tx| {
        leases::delete(tx, app, id)?;
        if let Some(death) = death {
            deaths::record(tx, app, death)?;
        }
        Ok(())
    })?;
    // The first try may have waited only for the instance's own row, which is gone by now.
    if let Ok(quarantine) = try_at_once() {
        return Ok(quarantine);
    }

    let mut quarantine = None;
    if let Some(death) = death {
        // The blamed room may be the one that cannot be written, so its strike may be lost.
        let struck = short_wait.transact(Access::Durable, |tx| quarantine::strike(tx, app, death));
        quarantine = struck.unwrap_or(None);
    }
    break_stray_pins(&short_wait, app)?;
    Ok(quarantine)
}

fn revoke_at_once(
    tx: &mut dyn Transaction,
    app: &str,
    id: &InstanceId,
    death: Option<&Death>,
) -> Result<Option<Quarantine>, StoreError> {
    leases::delete(tx, app, id)?;
    lock_rooms(tx, app, id, death.and_then(Death::blamed_room))?;
    let sql = "UPDATE rooms SET owner = '', players = '[]' WHERE app = $1 AND owner = $2";
    tx.execute(sql, &params![app, id])?;

    let Some(death) = death else { return Ok(None) };
    deaths::record(tx, app, death)?;
    quarantine::strike(tx, app, death)
}

/// Locks an instance's rooms in the order of their ids, which an `UPDATE` would not keep to. The
/// blamed room is locked with them, because it may have another owner by now.
fn lock_rooms(
    tx: &mut dyn Transaction,
    app: &str,
    owner: &InstanceId,
    blamed: Option<&RoomId>,
) -> Result<(), StoreError> {
    let lock = tx.dialect().lock_rows;
    let sql = format!(
        "SELECT epoch FROM rooms WHERE app = $1 AND (owner = $2 OR id = $3) ORDER BY id {lock}"
    );
    tx.query(&sql, &params![app, owner, blamed.map_or("", RoomId::as_str)])?;
    Ok(())
}

/// Breaks, one at a time, the pins of instances that are no longer registered.
pub(super) fn break_stray_pins(database: &Database, app: &str) -> Result<(), StoreError> {
    let sql = "SELECT id, epoch FROM rooms WHERE app = $1 AND owner > ''
               AND owner NOT IN (SELECT id FROM instances WHERE app = $1)";
    let rows = database.transact(Access::Read, |tx| tx.query(sql, &params![app]))?;

    let mut failures = 0;
    for mut row in rows {
        let Ok(room) = row.id() else { continue };
        let Ok(epoch) = row.number() else { continue };
        let broken =
            database.transact(Access::Durable, |tx| claims::abandon(tx, app, &[(room, epoch)]));
        // A pin that stays stops no claim, and the next sweep tries it again.
        if broken.is_err() {
            failures += 1;
        }
        if failures == STRAY_PIN_FAILURES_MAX {
            break;
        }
    }
    Ok(())
}
