//! The latest deaths of a game's instances, as edges have reported them.

use link::DeathReport;
use serde::{Deserialize, Serialize};
use wire::{InstanceId, RoomId};

use crate::database::{Pipeline, Transaction, params};
use crate::error::StoreError;

/// Each game keeps this many deaths, so that a crash loop cannot fill the store.
const DEATHS_MAX: u64 = 200;

/// An edge's account of one instance's death.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Death {
    pub instance_id: InstanceId,
    pub name: String,
    /// Empty if an older edge recorded the death.
    #[serde(default)]
    pub game_version: String,
    /// In Unix milliseconds.
    pub at: u64,
    /// How the edge knew.
    pub reason: String,
    pub detail: String,
    /// What the instance said, if it could.
    pub report: Option<DeathReport>,
    /// No room is named, but one of its rooms may be the cause.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub suspects_rooms: bool,
}

impl Death {
    /// The room during whose work the instance died.
    pub(super) fn blamed_room(&self) -> Option<&RoomId> {
        self.report.as_ref()?.room_id.as_ref()
    }
}

/// `json` is the death's own. Several edges may report one death, and the longest account is kept.
pub(super) fn push_record<'a>(
    writes: &mut Pipeline<'a>,
    app: &'a str,
    death: &'a Death,
    json: &'a str,
) {
    let sql = "INSERT INTO deaths (app, instance, at, death) VALUES ($1, $2, $3, $4)
               ON CONFLICT (app, instance) DO UPDATE SET death = $4
               WHERE length(deaths.death) < length($4)";
    writes.push(sql, params![app, &death.instance_id, death.at, json]);
    let sql = "DELETE FROM deaths WHERE app = $1 AND instance NOT IN
               (SELECT instance FROM deaths WHERE app = $1 ORDER BY at DESC LIMIT $2)";
    writes.push(sql, params![app, DEATHS_MAX]);
}

pub(crate) fn list(tx: &mut dyn Transaction, app: &str) -> Result<Vec<Death>, StoreError> {
    let sql = "SELECT death FROM deaths WHERE app = $1 ORDER BY at DESC, instance";
    let rows = tx.query(sql, &params![app])?;
    Ok(rows.into_iter().filter_map(|mut row| row.json().ok()).collect())
}
