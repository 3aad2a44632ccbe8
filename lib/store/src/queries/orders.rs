//! A room's orders: what others want of its owner, who reads them at each claim and renewal.

use link::save::{MoveOrder, MoveReason, Orders, RoomFault};
use wire::{InstanceId, RoomId};

use super::rooms;
use crate::database::{Access, Database, Pipeline, Row, Transaction, params, to_json};
use crate::error::StoreError;
use crate::policy::matching::Reservations;

/// The columns of `rooms` that [`read`] takes from a row.
pub(super) const COLUMNS: &str = "faults, reservations, move_asked, move_to, move_reason";

/// A move that evens out the load, or takes a room to its version of the game.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Rebalance {
    pub room: RoomId,
    /// The epoch at which the room was measured. If it has moved since, it stays.
    pub epoch: u64,
    pub to: InstanceId,
    pub reason: MoveReason,
}

pub(super) fn read(row: &mut Row, now: u64) -> Result<Orders, StoreError> {
    let faults = row.json()?;
    let reservations: Reservations = row.json()?;
    let is_move_asked = row.flag()?;
    let to = row.text()?.parse().ok();
    let reason = MoveReason::parse(&row.text()?);
    let move_asked = is_move_asked.then_some(MoveOrder { to, reason });
    Ok(Orders { faults, reserved: reservations.holders(now).cloned().collect(), move_asked })
}

pub(crate) fn ask_move(
    tx: &mut dyn Transaction,
    app: &str,
    room: &RoomId,
    to: Option<&InstanceId>,
) -> Result<bool, StoreError> {
    let sql = "UPDATE rooms SET move_asked = 1, move_to = $3, move_reason = ''
               WHERE app = $1 AND id = $2 AND owner <> ''";
    Ok(tx.execute(sql, &params![app, room, to.map_or("", InstanceId::as_str)])? > 0)
}

/// An order that stands already, such as an operator's, is left as it is.
pub(crate) fn ask_rebalance(
    database: &Database,
    app: &str,
    moves: &[Rebalance],
) -> Result<(), StoreError> {
    let mut in_lock_order: Vec<_> = moves.iter().collect();
    in_lock_order.sort_by_key(|one| &one.room);
    let mut writes = Pipeline::default();
    for Rebalance { room, epoch, to, reason } in in_lock_order {
        let sql = "UPDATE rooms SET move_asked = 1, move_to = $4, move_reason = $5
                   WHERE app = $1 AND id = $2 AND epoch = $3 AND owner <> '' AND move_asked = 0";
        writes.push(sql, params![app, room, *epoch, to, reason.as_str()]);
    }
    database.run(Access::Lazy, &writes).map(drop)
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
