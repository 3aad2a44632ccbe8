//! Claims: how an instance becomes a room's owner, and how it gives a room up.
//!
//! A claim and a save both change the room's row, so the database puts them in one order. A save that
//! comes after a claim finds another epoch and is refused; a claim that comes after a save loads it.

use std::sync::Arc;

use link::mail::Endpoint;
use link::save::{self, Claim, Orders};
use wire::{InstanceId, RoomId};

use super::lock_order::in_lock_order;
use super::mail::saving::{self, STATUS_COLUMNS};
use super::{leases, orders, rooms};
use crate::database::{Access, Database, Pipeline, Row, Transaction, params};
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
    database: &Database,
    app: &str,
    claimant: &InstanceId,
    requests: &[ClaimRequest],
    now: u64,
) -> Result<Vec<ClaimOutcome>, StoreError> {
    in_lock_order(
        requests,
        |request| &request.room,
        |sorted| claim_sorted(database, app, claimant, sorted, now),
    )
}

/// One round trip makes, locks and reads the rooms' rows, and another takes them and commits.
fn claim_sorted(
    database: &Database,
    app: &str,
    claimant: &InstanceId,
    requests: &[&ClaimRequest],
    now: u64,
) -> Result<Vec<ClaimOutcome>, StoreError> {
    let mut tx = database.open(Access::Durable)?;
    let hold_lease = leases::hold_sql(tx.dialect());
    let order_columns = orders::COLUMNS;
    let lock = tx.dialect().lock_rows;
    let select = format!(
        "SELECT owner, (SELECT count(*) FROM instances WHERE app = $1 AND id = rooms.owner),
                quarantined_until, format, epoch, save_seq, folded_bytes + unfolded_bytes,
                incarnation, options, queue, {STATUS_COLUMNS}, {order_columns}
         FROM rooms WHERE app = $1 AND id = $2 AND incarnation <> '' {lock}"
    );
    let incarnations: Vec<_> = requests.iter().map(|_| wire::random_token()).collect();

    let mut reads = Pipeline::default();
    let lease = reads.push(&hold_lease, params![app, claimant]);
    let endpoints = saving::push_endpoints(&mut reads, app);
    let mut slots = Vec::with_capacity(requests.len());
    for (request, incarnation) in requests.iter().zip(&incarnations) {
        // Making a room locks its row too, so the rooms to make and to find share one pass in order.
        if request.create {
            reads.push(rooms::CREATE, params![app, &request.room, incarnation, now]);
        }
        slots.push(reads.push(&select, params![app, &request.room]));
    }
    let mut rows = tx.run(&reads)?;
    if rows.row(lease).is_none() {
        return Ok(vec![ClaimOutcome::Revoked; requests.len()]);
    }

    let endpoints = saving::read_endpoints(rows.rows(endpoints));
    let mut writes = Pipeline::default();
    let mut outcomes = Vec::with_capacity(requests.len());
    for (request, slot) in requests.iter().zip(slots) {
        let outcome = match rows.row(slot) {
            Some(row) => read_outcome(row, claimant, &endpoints, now)
                .unwrap_or_else(|error| ClaimOutcome::Unreadable(error.to_string())),
            None => ClaimOutcome::Missing,
        };
        if let ClaimOutcome::Claimed(_) = outcome {
            let sql = "UPDATE rooms SET owner = $3, epoch = epoch + 1,
                           move_asked = 0, move_to = '', move_reason = ''
                       WHERE app = $1 AND id = $2";
            writes.push(sql, params![app, &request.room, claimant]);
        }
        outcomes.push(outcome);
    }
    database.commit(tx, &writes)?;
    Ok(outcomes)
}

/// Reads a room's row only as far as the outcome needs. A room that has an owner, or is in a newer
/// format, is then reported as such even if this build cannot read its later columns.
fn read_outcome(
    mut row: Row,
    claimant: &InstanceId,
    endpoints: &Arc<[Endpoint]>,
    now: u64,
) -> Result<ClaimOutcome, StoreError> {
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
        // A damaged count only changes how the room is loaded.
        bytes: row.number().unwrap_or(0),
        incarnation: row.text()?,
        options: row.text()?,
        is_trusted: row.text()? == rooms::BACKEND_QUEUE,
        outbox: saving::read_status(&mut row, endpoints)?,
        // This claim is the move that was asked for.
        orders: Orders { move_asked: None, ..orders::read(&mut row, now)? },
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
