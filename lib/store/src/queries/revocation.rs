//! Revokes an instance's lease, frees its rooms, and records its death.

use wire::{InstanceId, RoomId};

use super::deaths::{self, Death};
use super::quarantine::{self, Quarantine};
use super::{claims, leases};
use crate::database::{Access, Database, Pipeline, params, to_json};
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
    let try_at_once = || revoke_at_once(&short_wait, app, id, death);
    if let Ok(quarantine) = try_at_once() {
        return Ok(quarantine);
    }

    let json = to_json(&death);
    let mut writes = Pipeline::default();
    writes.push(leases::DELETE, params![app, id]);
    if let Some(death) = death {
        deaths::push_record(&mut writes, app, death, &json);
    }
    database.run(Access::Durable, &writes)?;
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

/// It takes one round trip, unless a room may be to blame.
fn revoke_at_once(
    database: &Database,
    app: &str,
    id: &InstanceId,
    death: Option<&Death>,
) -> Result<Option<Quarantine>, StoreError> {
    let mut tx = database.open(Access::Durable)?;
    // This locks the rooms in the order of their ids, which an `UPDATE` would not keep to. The
    // blamed room is locked with them, because it may have another owner by now.
    let lock = tx.dialect().lock_rows;
    let lock_rooms = format!(
        "SELECT id FROM rooms WHERE app = $1 AND (owner = $2 OR id = $3) ORDER BY id {lock}"
    );
    let blamed = death.and_then(Death::blamed_room);
    let json = to_json(&death);

    let mut writes = Pipeline::default();
    writes.push(leases::DELETE, params![app, id]);
    let rooms = writes.push(&lock_rooms, params![app, id, blamed.map_or("", RoomId::as_str)]);
    let sql = "UPDATE rooms SET owner = '', players = '[]' WHERE app = $1 AND owner = $2";
    writes.push(sql, params![app, id]);
    if let Some(death) = death {
        deaths::push_record(&mut writes, app, death, &json);
    }
    let Some(death) = death.filter(|death| blamed.is_some() || death.suspects_rooms) else {
        return database.commit(tx, &writes).map(|_| None);
    };

    let rooms = tx.run(&writes)?.rows(rooms);
    let quarantine = if blamed.is_some() {
        quarantine::strike(&mut *tx, app, death)?
    } else {
        let rooms: Vec<RoomId> = rooms.into_iter().flat_map(|mut row| row.id()).collect();
        quarantine::suspect(&mut *tx, app, death, &rooms)?
    };
    database.commit(tx, &Pipeline::default())?;
    Ok(quarantine)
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
