//! Instances: who is registered, their leases, and revoking one.

use protocol::save::Pin;
use protocol::{InstanceId, RoomId};
use serde::{Deserialize, Serialize};

use crate::database::{Access, Transaction, params, to_json};
use crate::ownership::{ORDER_COLUMNS, read_orders};
use crate::{Death, Quarantine, Store, StoreError};

/// Death reports kept for each game.
const DEATHS_MAX: u64 = 200;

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
    pub draining: bool,
    pub rooms: usize,
    pub players: usize,
    /// The share of its time that its sim thread works, from 0 to 1.
    pub busy: f64,
}

/// A registered instance.
#[derive(Debug, Clone, PartialEq)]
pub struct InstanceRow {
    pub id: InstanceId,
    pub registration: Registration,
    /// A counter. Only its changing means anything, so no two clocks are ever compared.
    pub lease: u64,
    pub status: Status,
}

/// What an instance learns by renewing its lease.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Renewal {
    /// An operator wants the instance to drain.
    pub drain_asked: bool,
    /// Any other room that the instance runs is no longer its own.
    pub pins: Vec<Pin>,
}

impl Store {
    /// Adds an instance.
    pub fn register(
        &self,
        id: &InstanceId,
        registration: &Registration,
        status: &Status,
    ) -> Result<(), StoreError> {
        let (registration, status) = (to_json(registration), to_json(status));
        self.transact(Access::Durable, |transaction| {
            let sql =
                "INSERT INTO instances (app, id, registration, status) VALUES ($1, $2, $3, $4)
                       ON CONFLICT DO NOTHING";
            let params = params![&*self.app, id.as_str(), &*registration, &*status];
            transaction.execute(sql, &params).map(drop)
        })
    }

    /// Raises an instance's lease if it `progresses`. `None` if the lease has been revoked.
    pub fn renew(
        &self,
        id: &InstanceId,
        status: &Status,
        progresses: bool,
        now: u64,
    ) -> Result<Option<Renewal>, StoreError> {
        let status = to_json(status);
        self.transact(Access::Lazy, |transaction| {
            let sql =
                "UPDATE instances SET lease = lease + $3, status = $4 WHERE app = $1 AND id = $2
                       RETURNING drain_asked";
            let params = params![&*self.app, id.as_str(), u64::from(progresses), &*status];
            let Some(mut instance) = transaction.query_one(sql, &params)? else { return Ok(None) };

            let sql = format!(
                "SELECT id, epoch, {ORDER_COLUMNS} FROM rooms WHERE app = $1 AND owner = $2"
            );
            let pins = transaction.query(&sql, &params[..2])?.into_iter().map(|mut row| {
                Ok(Pin {
                    room: row.id()?,
                    epoch: row.number()?,
                    orders: read_orders(&mut row, now)?,
                })
            });
            let pins = pins.collect::<Result<_, StoreError>>()?;
            Ok(Some(Renewal { drain_asked: instance.number()? != 0, pins }))
        })
    }

    /// Every registered instance. It also writes, so success shows that leases could be renewed.
    pub fn roster(&self) -> Result<Vec<InstanceRow>, StoreError> {
        self.transact(Access::Lazy, |transaction| {
            transaction.execute(self.database.dialect().prove_writable, &[])?;
            let sql = "SELECT id, registration, lease, status, drain_asked FROM instances
                       WHERE app = $1 ORDER BY id";
            let rows = transaction.query(sql, &params![&*self.app])?.into_iter();
            rows.map(|mut row| {
                let (id, registration, lease) = (row.id()?, row.json()?, row.number()?);
                let mut status: Status = row.json()?;
                status.draining |= row.number()? != 0;
                Ok(InstanceRow { id, registration, lease, status })
            })
            .collect()
        })
    }

    /// Asks an instance to drain. `false` if it is not registered.
    pub fn ask_drain(&self, id: &InstanceId) -> Result<bool, StoreError> {
        let sql = "UPDATE instances SET drain_asked = 1 WHERE app = $1 AND id = $2";
        self.transact(Access::Durable, |transaction| {
            Ok(transaction.execute(sql, &params![&*self.app, id.as_str()])? > 0)
        })
    }

    /// Revokes a lease for good and breaks the instance's pins. Without a `death`, it drained.
    /// Gives the quarantine, if this death began one.
    pub fn revoke(
        &self,
        id: &InstanceId,
        death: Option<&Death>,
    ) -> Result<Option<Quarantine>, StoreError> {
        self.transact(Access::Durable, |transaction| {
            let params = params![&*self.app, id.as_str()];
            transaction.execute("DELETE FROM instances WHERE app = $1 AND id = $2", &params)?;
            // An update would lock them in any order. The room to blame may have moved on.
            let blamed = death.and_then(|death| death.report.as_ref()?.room_id.as_ref());
            let sql = format!(
                "SELECT epoch FROM rooms WHERE app = $1 AND (owner = $2 OR id = $3) ORDER BY id {}",
                self.database.dialect().lock_rows
            );
            transaction.query(
                &sql,
                &params![&*self.app, id.as_str(), blamed.map_or("", RoomId::as_str)],
            )?;
            let sql = "UPDATE rooms SET owner = '', players = '[]' WHERE app = $1 AND owner = $2";
            transaction.execute(sql, &params)?;
            let Some(death) = death else { return Ok(None) };
            self.record_death(transaction, death)?;
            self.strike(transaction, death)
        })
    }

    /// Several edges may report one death, and the fullest account is kept.
    fn record_death(
        &self,
        transaction: &mut dyn Transaction,
        death: &Death,
    ) -> Result<(), StoreError> {
        let sql = "INSERT INTO deaths (app, instance, at, death) VALUES ($1, $2, $3, $4)
                   ON CONFLICT (app, instance) DO UPDATE SET death = $4
                   WHERE length(deaths.death) < length($4)";
        let json = to_json(death);
        transaction
            .execute(sql, &params![&*self.app, death.instance_id.as_str(), death.at, &*json])?;
        let sql = "DELETE FROM deaths WHERE app = $1 AND instance NOT IN
                   (SELECT instance FROM deaths WHERE app = $1 ORDER BY at DESC LIMIT $2)";
        transaction.execute(sql, &params![&*self.app, DEATHS_MAX]).map(drop)
    }
}
