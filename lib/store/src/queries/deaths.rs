//! The latest deaths of a game's instances, as edges have reported them.

use link::DeathReport;
use serde::{Deserialize, Serialize};
use wire::{InstanceId, RoomId};

use crate::database::{Transaction, params, to_json};
use crate::error::StoreError;

/// Each game keeps this many deaths, so that a crash loop cannot fill the store.
const DEATHS_MAX: u64 = 200;

/// An edge's account of one instance's death.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Death {
    pub instance_id: InstanceId,
    pub name: String,
    /// In Unix milliseconds.
    pub at: u64,
    /// How the edge knew.
    pub reason: String,
    pub detail: String,
    /// What the instance said, if it could.
    pub report: Option<DeathReport>,
}

impl Death {
    /// The room during whose work the instance died.
    pub(super) fn blamed_room(&self) -> Option<&RoomId> {
        self.report.as_ref()?.room_id.as_ref()
    }
}

/// Several edges may report one death, and the longest account is kept.
pub(super) fn record(tx: &mut dyn Transaction, app: &str, death: &Death) -> Result<(), StoreError> {
    let sql = "INSERT INTO deaths (app, instance, at, death) VALUES ($1, $2, $3, $4)
               ON CONFLICT (app, instance) DO UPDATE SET death = $4
               WHERE length(deaths.death) < length($4)";
    tx.execute(sql, &params![app, &death.instance_id, death.at, &to_json(death)])?;
    let sql = "DELETE FROM deaths WHERE app = $1 AND instance NOT IN
               (SELECT instance FROM deaths WHERE app = $1 ORDER BY at DESC LIMIT $2)";
    tx.execute(sql, &params![app, DEATHS_MAX])?;
    Ok(())
}

pub(crate) fn list(tx: &mut dyn Transaction, app: &str) -> Result<Vec<Death>, StoreError> {
    let sql = "SELECT death FROM deaths WHERE app = $1 ORDER BY at DESC, instance";
    let rows = tx.query(sql, &params![app])?;
    Ok(rows.into_iter().filter_map(|mut row| row.json().ok()).collect())
}

/// Those of the instances whose deaths are on record.
pub(super) fn dead_among(
    tx: &mut dyn Transaction,
    app: &str,
    instances: &[&InstanceId],
) -> Result<Vec<InstanceId>, StoreError> {
    let sql = "SELECT instance FROM deaths WHERE app = $1 AND instance = $2";
    let keys: Vec<_> = instances.iter().map(|&id| params![app, id]).collect();
    let rows = tx.query_each(sql, &keys)?.into_iter().flatten();
    rows.map(|mut row| row.id()).collect()
}
