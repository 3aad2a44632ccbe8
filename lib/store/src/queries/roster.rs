//! What an edge reads of the fleet, several times a second.

use wire::InstanceId;

use super::deaths;
use super::leases::{Durability, Registration, Status};
use crate::database::{Row, Transaction, params};
use crate::error::StoreError;

/// A registered instance.
#[derive(Debug, Clone, PartialEq)]
pub struct InstanceRow {
    pub id: InstanceId,
    pub registration: Registration,
    /// A counter. Only its changing means anything, so no two clocks are ever compared.
    pub lease: u64,
    pub status: Status,
}

/// What an edge wants to know.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct RosterQuery {
    /// The instances that the edge takes for alive.
    pub known: Vec<InstanceId>,
    /// Success shows that leases could be renewed and, if it is durable, that rooms could be saved.
    pub durability: Durability,
}

/// The fleet, as the store knows it.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Roster {
    pub instances: Vec<InstanceRow>,
    /// The known instances that an edge has declared dead. Any other that is missing has drained.
    pub dead: Vec<InstanceId>,
}

pub(crate) fn check_in(
    tx: &mut dyn Transaction,
    app: &str,
    edge: &str,
    known: &[InstanceId],
    now: u64,
) -> Result<Roster, StoreError> {
    // This statement fails whenever a renewal would. It locks no row, and the next locks only the
    // edge's own, so a frozen edge holds up no other process.
    tx.execute("UPDATE instances SET lease = lease WHERE false", &[])?;
    let sql = "INSERT INTO edges (app, id, seen_at) VALUES ($1, $2, $3)
               ON CONFLICT (app, id) DO UPDATE SET seen_at = $3";
    tx.execute(sql, &params![app, edge, now])?;

    let instances = instances(tx, app)?;
    let is_registered = |id: &InstanceId| instances.iter().any(|row| row.id == *id);
    let missing: Vec<_> = known.iter().filter(|id| !is_registered(id)).collect();
    let dead = deaths::dead_among(tx, app, &missing)?;
    Ok(Roster { instances, dead })
}

pub(crate) fn instances(
    tx: &mut dyn Transaction,
    app: &str,
) -> Result<Vec<InstanceRow>, StoreError> {
    let sql = "SELECT id, registration, lease, status, drain_asked FROM instances
               WHERE app = $1 ORDER BY id";
    let rows = tx.query(sql, &params![app])?;
    Ok(rows.into_iter().filter_map(read_instance).collect())
}

/// A column that cannot be read counts as empty, so the instance can still be found dead and revoked.
fn read_instance(mut row: Row) -> Option<InstanceRow> {
    let id = row.id().ok()?;
    let registration = row.json().unwrap_or_default();
    let lease = row.number().unwrap_or_default();
    let mut status: Status = row.json().unwrap_or_default();
    let drain_asked = row.flag().unwrap_or_default();
    if drain_asked {
        status.draining = true;
    }
    Some(InstanceRow { id, registration, lease, status })
}
