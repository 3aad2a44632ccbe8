//! Instances: who is registered, their leases, and revoking one.

use link::save::Pin;
use serde::{Deserialize, Serialize};
use wire::{InstanceId, RoomId};

use crate::database::{Access, Transaction, params, to_json};
use crate::ownership::{ORDER_COLUMNS, read_orders};
use crate::{Death, Quarantine, Store, StoreError};

/// Death reports kept for each game.
const DEATHS_MAX: u64 = 200;
/// After this many, it is the store that fails, and not a room's row.
const STRAY_PIN_FAILURES_MAX: usize = 3;

/// An edge that has not checked in for this long no longer counts as running.
const EDGE_SILENCE_MS: u64 = 5000;

/// Each fails, or waits, whenever the same statement of a save would. None changes a row.
const REHEARSE_SAVE: &str = "UPDATE rooms SET save_seq = save_seq WHERE false;
                             INSERT INTO saves SELECT * FROM saves WHERE false;
                             INSERT INTO room_logs SELECT * FROM room_logs WHERE false";

/// How much a periodic write proves by succeeding.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Durability {
    /// That the store takes writes. It waits for no disk and no standby.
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
    pub draining: bool,
    pub rooms: usize,
    pub players: usize,
    /// The share of its time that its sim thread works, from 0 to 1.
    pub busy: f64,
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

    pub(crate) fn prove_writable<T>(
        &self,
        durability: Durability,
        write: impl FnOnce(&mut dyn Transaction) -> Result<T, StoreError>,
    ) -> Result<T, StoreError> {
        match durability {
            Durability::Lazy => self.transact(Access::Lazy, write),
            Durability::Durable => self.transact(Access::Durable, |transaction| {
                transaction.script(REHEARSE_SAVE)?;
                write(transaction)
            }),
        }
    }

    /// Raises an instance's lease if it `progresses`. `None` if the lease has been revoked.
    pub fn renew(
        &self,
        id: &InstanceId,
        status: &Status,
        progresses: bool,
        durability: Durability,
        now: u64,
    ) -> Result<Option<Renewal>, StoreError> {
        let (status, edges_since) = (to_json(status), now.saturating_sub(EDGE_SILENCE_MS));
        self.prove_writable(durability, |transaction| {
            let sql =
                "UPDATE instances SET lease = lease + $3, status = $4 WHERE app = $1 AND id = $2
                 RETURNING drain_asked, (SELECT count(*) FROM edges WHERE app = $1 AND seen_at > $5)";
            let params = params![&*self.app, id.as_str(), u64::from(progresses), &*status, edges_since];
            let Some(mut instance) = transaction.query_one(sql, &params)? else { return Ok(None) };
            let drain_asked = instance.number()? != 0;
            let has_edges = instance.number()? > 0;

            let sql = format!(
                "SELECT id, epoch, {ORDER_COLUMNS} FROM rooms WHERE app = $1 AND owner = $2"
            );
            // A room without a readable id and epoch is left out, which fences that room alone.
            let pins = transaction.query(&sql, &params[..2])?.into_iter().filter_map(|mut row| {
                let (room, epoch) = (row.id().ok()?, row.number().ok()?);
                let orders = read_orders(&mut row, now).map_err(|error| error.to_string());
                Some(Pin { room, epoch, orders })
            });
            Ok(Some(Renewal { drain_asked, has_edges, pins: pins.collect() }))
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
        // One room whose row is locked or cannot be written must not hold up the others.
        let hurried = self.with_short_lock_wait();
        if let Ok(quarantine) = hurried.revoke_at_once(id, death) {
            return Ok(quarantine);
        }
        self.transact(Access::Durable, |transaction| {
            self.delete_lease(transaction, id)?;
            death.map_or(Ok(()), |death| self.record_death(transaction, death))
        })?;
        // The first try may have waited only for the instance's own row.
        if let Ok(quarantine) = hurried.revoke_at_once(id, death) {
            return Ok(quarantine);
        }
        let strike = |death| {
            hurried.transact(Access::Durable, |transaction| self.strike(transaction, death))
        };
        let quarantine = death.and_then(|death| strike(death).ok()?);
        hurried.break_stray_pins()?;
        Ok(quarantine)
    }

    fn revoke_at_once(
        &self,
        id: &InstanceId,
        death: Option<&Death>,
    ) -> Result<Option<Quarantine>, StoreError> {
        self.transact(Access::Durable, |transaction| {
            self.delete_lease(transaction, id)?;
            self.break_pins(transaction, id, death)?;
            let Some(death) = death else { return Ok(None) };
            self.record_death(transaction, death)?;
            self.strike(transaction, death)
        })
    }

    fn delete_lease(
        &self,
        transaction: &mut dyn Transaction,
        id: &InstanceId,
    ) -> Result<(), StoreError> {
        let sql = "DELETE FROM instances WHERE app = $1 AND id = $2";
        transaction.execute(sql, &params![&*self.app, id.as_str()]).map(drop)
    }

    fn break_pins(
        &self,
        transaction: &mut dyn Transaction,
        id: &InstanceId,
        death: Option<&Death>,
    ) -> Result<(), StoreError> {
        // An update would lock them in any order. The room to blame may have moved on.
        let blamed = death.and_then(|death| death.report.as_ref()?.room_id.as_ref());
        let params = params![&*self.app, id.as_str(), blamed.map_or("", RoomId::as_str)];
        let sql = format!(
            "SELECT epoch FROM rooms WHERE app = $1 AND (owner = $2 OR id = $3) ORDER BY id {}",
            self.database.dialect().lock_rows
        );
        transaction.query(&sql, &params)?;
        let sql = "UPDATE rooms SET owner = '', players = '[]' WHERE app = $1 AND owner = $2";
        transaction.execute(sql, &params[..2]).map(drop)
    }

    /// Breaks, one at a time, the pins of instances that are no longer registered.
    pub(crate) fn break_stray_pins(&self) -> Result<(), StoreError> {
        let sql = "SELECT id, epoch FROM rooms WHERE app = $1 AND owner > ''
                   AND owner NOT IN (SELECT id FROM instances WHERE app = $1)";
        let rows = self.transact(Access::Read, |reader| reader.query(sql, &params![&*self.app]))?;
        let pins = rows.into_iter().filter_map(|mut row| row.id().ok().zip(row.number().ok()));
        // A pin that stays stops no claim, and the next sweep tries it again.
        let failures = pins.filter_map(|pin| self.abandon(&[pin]).err());
        failures.take(STRAY_PIN_FAILURES_MAX).for_each(drop);
        Ok(())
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
