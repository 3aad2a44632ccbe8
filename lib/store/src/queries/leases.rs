//! Instances: who is registered, and their leases.

use std::collections::BTreeMap;
use std::sync::Arc;

use link::load::LoadReport;
use link::mail::Endpoint;
use link::save::Pin;
use serde::{Deserialize, Serialize};
use wire::InstanceId;

use super::mail::saving::{self, STATUS_COLUMNS};
use super::orders;
use crate::database::{
    Access, Answers, Database, Dialect, Pipeline, Row, Transaction, params, to_json,
};
use crate::error::StoreError;

/// An edge checks in several times a second. After this long it no longer counts as running.
pub(super) const EDGE_SILENCE_MS: u64 = 5000;

/// Each of these fails, or waits, whenever the same statement of a save would. None changes a row.
const DRY_RUN_OF_SAVE: [&str; 3] = [
    "UPDATE rooms SET save_seq = save_seq WHERE false",
    "INSERT INTO saves SELECT * FROM saves WHERE false",
    "INSERT INTO room_logs SELECT * FROM room_logs WHERE false",
];
/// Revokes the lease of the instance `$2`.
pub(super) const DELETE: &str = "DELETE FROM instances WHERE app = $1 AND id = $2";

/// How much a periodic write proves by succeeding.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum Durability {
    /// That the store takes writes. It waits for no disk and no standby.
    #[default]
    Lazy,
    /// That a save could be made durable.
    Durable,
}

/// What an instance says of itself when it starts.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Registration {
    pub name: String,
    /// Where edges open links, as `host:port`.
    pub link_address: String,
    pub admin_url: String,
    /// Equal among the instances of one rollout.
    pub deployment: String,
    /// In Unix milliseconds.
    pub started_at: u64,
    pub pid: u32,
    /// How many rooms it may hold.
    pub capacity: usize,
}

/// What an instance says of itself at each renewal.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Status {
    pub game_version: String,
    /// Seats in a room of that version.
    pub seats: usize,
    /// The same, for each of its further kinds of room.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub kinds: BTreeMap<String, usize>,
    pub draining: bool,
    pub rooms: usize,
    pub players: usize,
    /// The share of its time that its sim thread works, from 0 to 1.
    pub busy: f64,
    /// An older release does not tell.
    pub load: Option<LoadReport>,
}

/// What an instance learns by renewing its lease.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Renewal {
    /// An operator wants the instance to drain.
    pub drain_asked: bool,
    /// Whether an edge of this game is running.
    pub has_edges: bool,
    /// Any other room that the instance runs is no longer its own.
    pub pins: Vec<Pin>,
}

/// Runs `writes` in a transaction whose success proves as much as `durability` says.
pub(super) fn prove_writable(
    database: &Database,
    durability: Durability,
    mut writes: Pipeline<'_>,
) -> Result<Answers, StoreError> {
    match durability {
        Durability::Lazy => database.run(Access::Lazy, &writes),
        Durability::Durable => {
            for sql in DRY_RUN_OF_SAVE {
                writes.push(sql, Vec::new());
            }
            database.run(Access::Durable, &writes)
        }
    }
}

pub(crate) fn register(
    tx: &mut dyn Transaction,
    app: &str,
    id: &InstanceId,
    registration: &Registration,
    status: &Status,
) -> Result<(), StoreError> {
    let sql = "INSERT INTO instances (app, id, registration, status) VALUES ($1, $2, $3, $4)
               ON CONFLICT DO NOTHING";
    tx.execute(sql, &params![app, id, &to_json(registration), &to_json(status)])?;
    Ok(())
}

pub(crate) fn renew(
    database: &Database,
    app: &str,
    id: &InstanceId,
    status: &Status,
    is_progressing: bool,
    durability: Durability,
    now: u64,
) -> Result<Option<Renewal>, StoreError> {
    let status = to_json(status);
    let edges_since = now.saturating_sub(EDGE_SILENCE_MS);
    let sql = "UPDATE instances SET lease = lease + $3, status = $4 WHERE app = $1 AND id = $2
               RETURNING drain_asked, (SELECT count(*) FROM edges WHERE app = $1 AND seen_at > $5)";
    let select_pins = format!(
        "SELECT id, epoch, {STATUS_COLUMNS}, {} FROM rooms WHERE app = $1 AND owner = $2",
        orders::COLUMNS
    );
    let mut all = Pipeline::default();
    let instance = all.push(sql, params![app, id, u64::from(is_progressing), &status, edges_since]);
    let pins = all.push(&select_pins, params![app, id]);
    let endpoints = saving::push_endpoints(&mut all, app);
    let mut answers = prove_writable(database, durability, all)?;

    let Some(mut instance) = answers.row(instance) else { return Ok(None) };
    let drain_asked = instance.flag()?;
    let has_edges = instance.number()? > 0;
    let endpoints = saving::read_endpoints(answers.rows(endpoints));
    let pins = answers.rows(pins).into_iter();
    let pins = pins.filter_map(|row| read_pin(row, &endpoints, now)).collect();
    Ok(Some(Renewal { drain_asked, has_edges, pins }))
}

/// A room without a readable id and epoch has no pin, which fences that room alone.
fn read_pin(mut row: Row, endpoints: &Arc<[Endpoint]>, now: u64) -> Option<Pin> {
    Some(Pin {
        room: row.id().ok()?,
        epoch: row.number().ok()?,
        outbox: saving::read_status(&mut row, endpoints).ok()?,
        orders: orders::read(&mut row, now).map_err(|error| error.to_string()),
    })
}

pub(crate) fn ask_drain(
    tx: &mut dyn Transaction,
    app: &str,
    id: &InstanceId,
) -> Result<bool, StoreError> {
    let sql = "UPDATE instances SET drain_asked = 1 WHERE app = $1 AND id = $2";
    Ok(tx.execute(sql, &params![app, id])? > 0)
}

pub(crate) fn set_cordon(
    tx: &mut dyn Transaction,
    app: &str,
    id: &InstanceId,
    is_cordoned: bool,
) -> Result<bool, StoreError> {
    let sql = "UPDATE instances SET cordoned = $3 WHERE app = $1 AND id = $2";
    Ok(tx.execute(sql, &params![app, id, u64::from(is_cordoned)])? > 0)
}

/// Gives a row if the instance `$2` is registered. No revocation can then come before the commit.
pub(super) fn hold_sql(dialect: &Dialect) -> String {
    format!("SELECT lease FROM instances WHERE app = $1 AND id = $2 {}", dialect.share_rows)
}
