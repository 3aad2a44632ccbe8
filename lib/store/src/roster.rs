//! What an edge reads of the fleet, several times a second.

use wire::InstanceId;

use crate::database::{Access, Row, Transaction, params};
use crate::leases::Durability;
use crate::{Registration, Status, Store, StoreError};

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

/// A column that cannot be read counts as empty, so the instance can still be found dead and revoked.
fn instance_row(mut row: Row) -> Option<InstanceRow> {
    let id = row.id().ok()?;
    let registration = row.json().unwrap_or_default();
    let lease = row.number().unwrap_or_default();
    let mut status: Status = row.json().unwrap_or_default();
    status.draining |= row.number().is_ok_and(|asked| asked != 0);
    Some(InstanceRow { id, registration, lease, status })
}

impl Store {
    /// Every registered instance.
    pub fn roster(&self) -> Result<Vec<InstanceRow>, StoreError> {
        self.transact(Access::Read, |reader| self.read_instances(reader))
    }

    /// Notes that an edge runs, and answers its query. `now` is in Unix milliseconds.
    pub fn check_in(
        &self,
        edge: &str,
        query: &RosterQuery,
        now: u64,
    ) -> Result<Roster, StoreError> {
        self.prove_writable(query.durability, |transaction| {
            // This statement locks no row, and the next only the edge's own, so a frozen edge holds
            // up no other process.
            transaction.execute("UPDATE instances SET lease = lease WHERE false", &[])?;
            let sql = "INSERT INTO edges (app, id, seen_at) VALUES ($1, $2, $3)
                       ON CONFLICT (app, id) DO UPDATE SET seen_at = $3";
            transaction.execute(sql, &params![&*self.app, edge, now])?;

            let instances = self.read_instances(transaction)?;
            let is_missing = |id: &&InstanceId| instances.iter().all(|row| row.id != **id);
            let missing = query.known.iter().filter(is_missing);
            let keys: Vec<_> = missing.map(|id| params![&*self.app, id.as_str()]).collect();
            let sql = "SELECT instance FROM deaths WHERE app = $1 AND instance = $2";
            let deaths = transaction.query_each(sql, &keys)?.into_iter().flatten();
            let dead = deaths.map(|mut row| row.id()).collect::<Result<_, _>>()?;
            Ok(Roster { instances, dead })
        })
    }

    fn read_instances(&self, reader: &mut dyn Transaction) -> Result<Vec<InstanceRow>, StoreError> {
        let sql = "SELECT id, registration, lease, status, drain_asked FROM instances
                   WHERE app = $1 ORDER BY id";
        Ok(reader.query(sql, &params![&*self.app])?.into_iter().filter_map(instance_row).collect())
    }
}
