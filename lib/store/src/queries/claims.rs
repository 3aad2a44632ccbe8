//! Claims: how an instance becomes a room's owner, and how it gives a room up.
//!
//! A claim and a save both change the room's row, so the database puts them in one order. A save that
//! comes after a claim finds another epoch and is refused; a claim that comes after a save loads it.

use link::save::{self, Claim, Orders};
use wire::{InstanceId, RoomId};

use super::lock_order::in_lock_order;
use super::{leases, orders, rooms};
use crate::database::{Row, Transaction, params};
use crate::error::StoreError;

/// A room that an instance wants.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct ClaimRequest {
    pub room: RoomId,
    /// Whether to make the room if it does not exist. A socket that returns must not.
    pub create: bool,
}

/// How a claim ended.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum ClaimOutcome {
    Claimed(Claim),
    /// A registered instance has the room.
    Owned(InstanceId),
    /// The room does not exist, and was not to be made.
    Missing,
    /// The room may try again in this many milliseconds.
    Quarantined(u64),
    /// The room was saved in this newer format.
    TooNew(u64),
    /// The room's row cannot be read, for this reason.
    Unreadable(String),
    /// The claimant's lease has been revoked.
    Revoked,
}

pub(crate) fn claim(
    tx: &mut dyn Transaction,
    app: &str,
    claimant: &InstanceId,
    requests: &[ClaimRequest],
    now: u64,
) -> Result<Vec<ClaimOutcome>, StoreError> {
    if !leases::hold(tx, app, claimant)? {
        return Ok(vec![ClaimOutcome::Revoked; requests.len()]);
    }
    in_lock_order(
        requests,
        |request| &request.room,
        |sorted| claim_sorted(tx, app, claimant, sorted, now),
    )
}

fn claim_sorted(
    tx: &mut dyn Transaction,
    app: &str,
    claimant: &InstanceId,
    requests: &[&ClaimRequest],
    now: u64,
) -> Result<Vec<ClaimOutcome>, StoreError> {
    let order_columns = orders::COLUMNS;
    let lock = tx.dialect().lock_rows;
    let sql = format!(
        "SELECT owner, (SELECT count(*) FROM instances WHERE app = $1 AND id = rooms.owner),
                quarantined_until, format, epoch, save_seq, incarnation, options, {order_columns}
         FROM rooms WHERE app = $1 AND id = $2 AND incarnation <> '' {lock}"
    );
    let mut outcomes = Vec::new();
    // Making a room locks its row too, so the rooms to make and to find share one pass in order.
    for run in requests.chunk_by(|one, next| one.create == next.create) {
        let ids: Vec<_> = run.iter().map(|request| &request.room).collect();
        if run[0].create {
            rooms::create(tx, app, &ids, now)?;
        }
        let keys: Vec<_> = ids.iter().map(|&room| params![app, room]).collect();
        for mut rows in tx.query_each(&sql, &keys)? {
            outcomes.push(match rows.pop() {
                Some(row) => read_outcome(row, claimant, now)
                    .unwrap_or_else(|error| ClaimOutcome::Unreadable(error.to_string())),
                None => ClaimOutcome::Missing,
            });
        }
    }

    let mut claimed = Vec::new();
    for (request, outcome) in requests.iter().zip(&outcomes) {
        if let ClaimOutcome::Claimed(_) = outcome {
            claimed.push(params![app, &request.room, claimant]);
        }
    }
    let sql = "UPDATE rooms SET owner = $3, epoch = epoch + 1, move_asked = 0
               WHERE app = $1 AND id = $2";
    tx.query_each(sql, &claimed)?;
    Ok(outcomes)
}

/// Reads a room's row only as far as the outcome needs. A room that has an owner, or is in a newer
/// format, is then reported as such even if this build cannot read its later columns.
fn read_outcome(mut row: Row, claimant: &InstanceId, now: u64) -> Result<ClaimOutcome, StoreError> {
    let owner: Option<InstanceId> = row.text()?.parse().ok();
    let is_owner_registered = row.flag()?;
    if let Some(owner) = owner
        && is_owner_registered
        && owner != *claimant
    {
        return Ok(ClaimOutcome::Owned(owner));
    }

    let quarantined_until = row.number()?;
    if quarantined_until > now {
        return Ok(ClaimOutcome::Quarantined(quarantined_until - now));
    }

    let format = row.number()?;
    if format > save::FORMAT.into() {
        return Ok(ClaimOutcome::TooNew(format));
    }

    Ok(ClaimOutcome::Claimed(Claim {
        format: format as u32,
        epoch: row.number()? + 1,
        save_seq: row.number()?,
        incarnation: row.text()?,
        options: row.text()?,
        // This claim is the move that was asked for.
        orders: Orders { move_asked: false, ..orders::read(&mut row, now)? },
    }))
}

pub(crate) fn abandon(
    tx: &mut dyn Transaction,
    app: &str,
    pins: &[(RoomId, u64)],
) -> Result<(), StoreError> {
    let mut in_lock_order: Vec<_> = pins.iter().collect();
    in_lock_order.sort();
    let keys: Vec<_> =
        in_lock_order.iter().map(|(room, epoch)| params![app, room, *epoch]).collect();
    let sql =
        "UPDATE rooms SET owner = '', players = '[]' WHERE app = $1 AND id = $2 AND epoch = $3";
    tx.query_each(sql, &keys)?;
    Ok(())
}
