//! What an edge reads of the fleet, several times a second.

use link::mail::Endpoint;
use wire::{InstanceId, RoomId};

use super::bans::{self, Ban};
use super::leases::{self, Durability, EDGE_SILENCE_MS, Registration, Status};
use super::versions::{self, VersionRow};
use crate::database::{Database, Pipeline, Row, Transaction, params, to_json};
use crate::error::StoreError;

const SELECT_INSTANCES: &str = "SELECT id, registration, lease, status, drain_asked, cordoned
                                FROM instances WHERE app = $1 ORDER BY id";

/// A registered instance.
#[derive(Debug, Clone, PartialEq)]
pub struct InstanceRow {
    pub id: InstanceId,
    pub registration: Registration,
    /// A counter. Only its changing means anything, so no two clocks are ever compared.
    pub lease: u64,
    pub status: Status,
    /// An operator wants it to get no more rooms.
    pub is_cordoned: bool,
}

/// What an edge wants to know.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct RosterQuery {
    /// The instances that the edge takes for alive.
    pub known: Vec<InstanceId>,
    /// Success shows that leases could be renewed and, if it is durable, that rooms could be saved.
    pub durability: Durability,
    /// Whether to list the rooms that run.
    pub wants_rooms: bool,
    /// The revision of the last ban that the edge knows.
    pub bans_after: u64,
    /// Those that the edge delivers to. Rooms may send to no others.
    pub endpoints: Vec<Endpoint>,
}

/// A room that has an owner.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct RunningRoom {
    pub room: RoomId,
    pub owner: InstanceId,
    pub epoch: u64,
}

/// The fleet, as the store knows it.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Roster {
    pub instances: Vec<InstanceRow>,
    /// The known instances that an edge has declared dead. Any other that is missing has drained.
    pub dead: Vec<InstanceId>,
    /// How many other edges are running.
    pub other_edges: usize,
    /// Whether another running edge has a lower id, and so leads.
    pub is_follower: bool,
    pub versions: Vec<VersionRow>,
    /// If the edge has asked for them: the running rooms that have not been asked to move.
    pub rooms: Vec<RunningRoom>,
    /// The next page of changes to who may join.
    pub bans: Vec<Ban>,
}

pub(crate) fn check_in(
    database: &Database,
    app: &str,
    edge: &str,
    query: &RosterQuery,
    now: u64,
) -> Result<Roster, StoreError> {
    let endpoints = to_json(&query.endpoints);
    let mut all = Pipeline::default();
    // This statement fails whenever a renewal would. It locks no row, and the next locks only the
    // edge's own, so a frozen edge holds up no other process.
    all.push("UPDATE instances SET lease = lease WHERE false", Vec::new());
    let sql = "INSERT INTO edges (app, id, seen_at, endpoints) VALUES ($1, $2, $3, $4)
               ON CONFLICT (app, id) DO UPDATE SET seen_at = $3, endpoints = $4";
    all.push(sql, params![app, edge, now, &endpoints]);
    let instances = all.push(SELECT_INSTANCES, params![app]);
    // The deaths are read after the instances, so whoever is missing there is found here.
    let sql = "SELECT at FROM deaths WHERE app = $1 AND instance = $2";
    let deaths: Vec<_> = query.known.iter().map(|id| all.push(sql, params![app, id])).collect();
    let sql = "SELECT id FROM edges WHERE app = $1 AND id <> $2 AND seen_at > $3";
    let edges = all.push(sql, params![app, edge, now.saturating_sub(EDGE_SILENCE_MS)]);
    let versions = all.push(versions::SELECT, params![app]);
    let bans = bans::push_changes(&mut all, app, query.bans_after);
    let sql = "SELECT id, owner, epoch FROM rooms WHERE app = $1 AND owner > '' AND move_asked = 0";
    let rooms = query.wants_rooms.then(|| all.push(sql, params![app]));
    let mut answers = leases::prove_writable(database, query.durability, all)?;

    let instances: Vec<_> = answers.rows(instances).into_iter().filter_map(read_instance).collect();
    let mut dead = Vec::new();
    for (id, death) in query.known.iter().zip(deaths) {
        let is_registered = instances.iter().any(|row| row.id == *id);
        if !is_registered && answers.row(death).is_some() {
            dead.push(id.clone());
        }
    }
    let others: Vec<_> = answers.rows(edges).into_iter().flat_map(|mut row| row.text()).collect();
    let is_follower = others.iter().any(|other| other.as_str() < edge);
    let rooms = rooms.map(|slot| answers.rows(slot)).unwrap_or_default();
    Ok(Roster {
        instances,
        dead,
        other_edges: others.len(),
        is_follower,
        versions: versions::read_rows(answers.rows(versions)),
        rooms: rooms.into_iter().flat_map(read_running_room).collect(),
        bans: answers.rows(bans).into_iter().flat_map(bans::read_change).collect(),
    })
}

fn read_running_room(mut row: Row) -> Result<RunningRoom, StoreError> {
    Ok(RunningRoom { room: row.id()?, owner: row.id()?, epoch: row.number()? })
}

pub(crate) fn instances(
    tx: &mut dyn Transaction,
    app: &str,
) -> Result<Vec<InstanceRow>, StoreError> {
    let rows = tx.query(SELECT_INSTANCES, &params![app])?;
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
    let is_cordoned = row.flag().unwrap_or_default();
    Some(InstanceRow { id, registration, lease, status, is_cordoned })
}
