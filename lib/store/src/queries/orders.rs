//! A room's orders: what others want of its owner, who reads them at each claim and renewal.

use link::save::{Orders, RoomFault};
use wire::RoomId;

use super::rooms;
use crate::database::{Row, Transaction, params, to_json};
use crate::error::StoreError;
use crate::policy::matching::Reservations;

/// The columns of `rooms` that [`read`] takes from a row.
pub(super) const COLUMNS: &str = "faults, reservations, move_asked";

pub(super) fn read(row: &mut Row, now: u64) -> Result<Orders, StoreError> {
    let faults = row.json()?;
    let reservations: Reservations = row.json()?;
    let move_asked = row.flag()?;
    Ok(Orders { faults, reserved: reservations.holders(now).cloned().collect(), move_asked })
}

pub(crate) fn ask_move(
    tx: &mut dyn Transaction,
    app: &str,
    room: &RoomId,
) -> Result<bool, StoreError> {
    let sql = "UPDATE rooms SET move_asked = 1 WHERE app = $1 AND id = $2 AND owner <> ''";
    Ok(tx.execute(sql, &params![app, room])? > 0)
}

pub(crate) fn ask_move_if_empty(
    tx: &mut dyn Transaction,
    app: &str,
    room: &RoomId,
) -> Result<(), StoreError> {
    let sql = "UPDATE rooms SET move_asked = 1
               WHERE app = $1 AND id = $2 AND owner <> '' AND players = '[]'";
    tx.execute(sql, &params![app, room])?;
    Ok(())
}

pub(crate) fn set_fault(
    tx: &mut dyn Transaction,
    app: &str,
    room: &RoomId,
    fault: RoomFault,
) -> Result<bool, StoreError> {
    let Some(row) = rooms::find_and_lock(tx, app, room)? else { return Ok(false) };
    let mut faults = row.faults;
    if fault == RoomFault::Clear {
        faults.clear();
    } else if !faults.contains(&fault) {
        faults.push(fault);
    }
    let sql = "UPDATE rooms SET faults = $3 WHERE app = $1 AND id = $2";
    Ok(tx.execute(sql, &params![app, room, &to_json(&faults)])? > 0)
}
