//! Every operation of the store, and the kind of transaction in which it runs.
//!
//! The SQL is in `queries`. An operation that does more than run one transaction is handed the
//! database, and begins its own.

use std::collections::BTreeMap;
use std::io::{Read, Write};
use std::sync::Arc;

use link::save::{Claim, Records, RoomFault, Save};
use wire::{InstanceId, RoomId};

use crate::backup::{self, BackupError, Contents};
use crate::database::{Access, Backend, Database, Moment, Transaction};
use crate::error::StoreError;
use crate::postgres::Postgres;
use crate::queries::claims::{self, ClaimOutcome, ClaimRequest};
use crate::queries::deaths::{self, Death};
use crate::queries::leases::{self, Durability, Registration, Renewal, Status};
use crate::queries::matching::{self, MatchRequest};
use crate::queries::orders::{self, Rebalance};
use crate::queries::quarantine::{self, Quarantine};
use crate::queries::rooms::{self, RoomQuery, RoomRow};
use crate::queries::roster::{self, InstanceRow, Roster, RosterQuery};
use crate::queries::saves::{self, SaveOutcome};
use crate::queries::{records, revocation, room_logs, sweep};
use crate::schema;
use crate::sqlite::Sqlite;
use crate::url::{Location, StoreUrl};

/// One game's part of a database.
///
/// Calls block, so async code makes them on a blocking thread. Every call is safe to repeat after a
/// lost reply. Times, such as `now`, are in Unix milliseconds.
#[derive(Clone)]
pub struct Store {
    database: Database,
    app: Arc<str>,
}

impl Store {
    // Opening.

    /// Opens a PostgreSQL database or a SQLite file, which is made if need be, and brings its
    /// schema up to date.
    pub fn open(url: &StoreUrl, app: &str) -> Result<Self, StoreError> {
        match url.location()? {
            Location::File(path) => Self::on_backend(Sqlite::open(path)?, app),
            Location::Postgres(url) => Self::on_backend(Postgres::open(url)?, app),
        }
    }

    /// A store that lives and dies with this value. For tests and simulations.
    pub fn in_memory(app: &str) -> Result<Self, StoreError> {
        Self::on_backend(Sqlite::in_memory()?, app)
    }

    fn on_backend(backend: impl Backend + 'static, app: &str) -> Result<Self, StoreError> {
        let database = Database::new(Arc::new(backend));
        schema::migrate(&database)?;
        Ok(Self { database, app: app.into() })
    }

    /// Another game's part of the same database.
    pub fn for_app(&self, app: &str) -> Self {
        Self { database: self.database.clone(), app: app.into() }
    }

    /// The same store, whose calls fail soon if they meet a locked row.
    pub fn with_short_lock_wait(&self) -> Self {
        Self { database: self.database.with_short_lock_wait(), app: self.app.clone() }
    }

    /// Opens the connections that a failover will need. It blocks, and never fails.
    pub fn warm_up(&self) {
        self.database.warm_up();
    }

    pub(crate) fn transact<T>(
        &self,
        access: Access,
        work: impl FnOnce(&mut dyn Transaction) -> Result<T, StoreError>,
    ) -> Result<T, StoreError> {
        self.database.transact(access, work)
    }

    // Instances and their leases.

    /// Adds an instance.
    pub fn register(
        &self,
        id: &InstanceId,
        registration: &Registration,
        status: &Status,
    ) -> Result<(), StoreError> {
        self.transact(Access::Durable, |tx| {
            leases::register(tx, &self.app, id, registration, status)
        })
    }

    /// Raises an instance's lease if it is progressing. Gives `None` if the lease has been revoked.
    pub fn renew(
        &self,
        id: &InstanceId,
        status: &Status,
        is_progressing: bool,
        durability: Durability,
        now: u64,
    ) -> Result<Option<Renewal>, StoreError> {
        leases::renew(&self.database, &self.app, id, status, is_progressing, durability, now)
    }

    /// Keeps new rooms off an instance, or lets them on again. Gives `false` if it is not registered.
    pub fn set_cordon(&self, id: &InstanceId, is_cordoned: bool) -> Result<bool, StoreError> {
        self.transact(Access::Durable, |tx| leases::set_cordon(tx, &self.app, id, is_cordoned))
    }

    /// Asks an instance to drain. Gives `false` if it is not registered.
    pub fn ask_drain(&self, id: &InstanceId) -> Result<bool, StoreError> {
        self.transact(Access::Durable, |tx| leases::ask_drain(tx, &self.app, id))
    }

    /// Revokes a lease for good and breaks the instance's pins. Without a `death`, it drained.
    /// Gives the quarantine, if this death began one.
    pub fn revoke(
        &self,
        id: &InstanceId,
        death: Option<&Death>,
    ) -> Result<Option<Quarantine>, StoreError> {
        revocation::revoke(&self.database, &self.app, id, death)
    }

    /// Every registered instance.
    pub fn roster(&self) -> Result<Vec<InstanceRow>, StoreError> {
        self.transact(Access::Read, |tx| roster::instances(tx, &self.app))
    }

    /// Notes that an edge runs, and answers its query.
    pub fn check_in(
        &self,
        edge: &str,
        query: &RosterQuery,
        now: u64,
    ) -> Result<Roster, StoreError> {
        roster::check_in(&self.database, &self.app, edge, query, now)
    }

    /// Recent deaths, the newest first. One that cannot be read is left out.
    pub fn deaths(&self) -> Result<Vec<Death>, StoreError> {
        self.transact(Access::Read, |tx| deaths::list(tx, &self.app))
    }

    // Owning, saving and loading rooms.

    /// Takes each room that has no owner, in one transaction.
    pub fn claim(
        &self,
        claimant: &InstanceId,
        requests: &[ClaimRequest],
        now: u64,
    ) -> Result<Vec<ClaimOutcome>, StoreError> {
        claims::claim(&self.database, &self.app, claimant, requests, now)
    }

    /// Gives up claimed rooms, each named with its epoch, without saving them.
    pub fn abandon(&self, pins: &[(RoomId, u64)]) -> Result<(), StoreError> {
        self.transact(Access::Durable, |tx| claims::abandon(tx, &self.app, pins))
    }

    /// Makes the saves of many rooms durable in one transaction. One's refusal fails no other.
    pub fn save(
        &self,
        saver: &InstanceId,
        batch: &[Save],
        now: u64,
    ) -> Result<Vec<SaveOutcome>, StoreError> {
        saves::save(&self.database, &self.app, saver, batch, now)
    }

    /// Reads a room as of its last save.
    pub fn load(&self, room: &RoomId) -> Result<Records, StoreError> {
        self.transact(Access::Read, |tx| records::load(tx, &self.app, room))
    }

    /// Reads rooms as of their claims. A server that lags, such as a standby, is refused.
    pub fn load_claimed(
        &self,
        claims: &[(RoomId, Claim)],
    ) -> Result<Vec<Result<Records, StoreError>>, StoreError> {
        records::load_claimed(&self.database, &self.app, claims)
    }

    /// Moves a room's saves into its records. It touches only the records that the saves name.
    pub fn fold(&self, room: &RoomId) -> Result<(), StoreError> {
        records::fold(&self.database, &self.app, room)
    }

    /// Reserves each player a seat in the fullest open room of the queue, or in a new room. A player
    /// who asks again gets the same room. It holds many rooms' rows, so it fails soon if one is locked.
    pub fn reserve_seats(
        &self,
        requests: &[MatchRequest],
        now: u64,
    ) -> Result<Vec<RoomId>, StoreError> {
        matching::reserve_seats(&self.database.with_short_lock_wait(), &self.app, requests, now)
    }

    // What operators ask of a room.

    /// One room.
    pub fn room(&self, room: &RoomId) -> Result<Option<RoomRow>, StoreError> {
        self.transact(Access::Read, |tx| rooms::find(tx, &self.app, room))
    }

    /// A page of rooms.
    pub fn rooms(&self, query: &RoomQuery) -> Result<Vec<RoomRow>, StoreError> {
        self.transact(Access::Read, |tx| rooms::list(tx, &self.app, query))
    }

    /// Deletes a room's data, which fences its owner. Gives `false` if there is no room.
    pub fn delete_room(&self, room: &RoomId) -> Result<bool, StoreError> {
        self.transact(Access::Durable, |tx| rooms::delete(tx, &self.app, room))
    }

    /// Asks a room's owner to give it up. Gives `false` if it has none.
    pub fn ask_move(&self, room: &RoomId, to: Option<&InstanceId>) -> Result<bool, StoreError> {
        self.transact(Access::Durable, |tx| orders::ask_move(tx, &self.app, room, to))
    }

    /// Asks the owners of rooms to hand them to other instances.
    pub fn ask_rebalance(&self, moves: &[Rebalance]) -> Result<(), StoreError> {
        orders::ask_rebalance(&self.database.with_short_lock_wait(), &self.app, moves)
    }

    /// Stops a room until its quarantine is lifted. Gives `false` if there is no room.
    pub fn suspend(&self, room: &RoomId) -> Result<bool, StoreError> {
        self.transact(Access::Durable, |tx| quarantine::suspend(tx, &self.app, room))
    }

    /// Asks a room's owner to give it up, unless it has a player.
    pub fn ask_move_if_empty(&self, room: &RoomId) -> Result<(), StoreError> {
        self.transact(Access::Lazy, |tx| orders::ask_move_if_empty(tx, &self.app, room))
    }

    /// Puts a fault in force, or clears them all. Gives `false` if there is no room.
    pub fn set_fault(&self, room: &RoomId, fault: RoomFault) -> Result<bool, StoreError> {
        self.transact(Access::Durable, |tx| orders::set_fault(tx, &self.app, room, fault))
    }

    /// Lifts a room's quarantine and forgets its strikes. Gives `false` if there is no room.
    pub fn lift_quarantine(&self, room: &RoomId) -> Result<bool, StoreError> {
        self.transact(Access::Durable, |tx| quarantine::lift(tx, &self.app, room))
    }

    /// Up to `limit` lines of a room's log that come after number `after`, each with its number.
    pub fn room_log(
        &self,
        room: &RoomId,
        after: u64,
        limit: usize,
    ) -> Result<Vec<(u64, String)>, StoreError> {
        self.transact(Access::Read, |tx| room_logs::read(tx, &self.app, room, after, limit))
    }

    /// Adds an edge's lines to the logs of rooms.
    pub fn add_to_logs(&self, logs: &BTreeMap<RoomId, Vec<String>>) -> Result<(), StoreError> {
        room_logs::append(&self.database.with_short_lock_wait(), &self.app, logs)
    }

    // Upkeep and backups.

    /// Deletes up to `limit` rooms that no one runs and that were last active before `before`.
    /// Gives their ids.
    pub fn expire_rooms(&self, before: u64, limit: usize) -> Result<Vec<RoomId>, StoreError> {
        self.transact(Access::Durable, |tx| rooms::expire(tx, &self.app, before, limit))
    }

    /// Removes stray pins, old strikes and edges, and a batch of old tombstones. Gives `true` if
    /// there may be more tombstones to remove.
    pub fn sweep(&self, now: u64) -> Result<bool, StoreError> {
        sweep::sweep(&self.database, &self.app, now)
    }

    /// Writes the rooms of the `only` game, or of every game, as they were at one moment.
    pub fn back_up(&self, only: Option<&str>, out: impl Write) -> Result<Contents, BackupError> {
        backup::back_up(&self.database, only, out)
    }

    /// Makes the `only` game, or each game in the backup, hold exactly the backup's rooms. Each gets
    /// a new incarnation, and an epoch that fences its owner. Unless the caller may `replace`, a
    /// game that has rooms is refused.
    pub fn restore(
        &self,
        input: impl Read,
        only: Option<&str>,
        replace: bool,
        now: u64,
    ) -> Result<Contents, BackupError> {
        backup::restore(&self.database, input, only, replace, now)
    }

    // Faults, for tests and simulations.

    /// The same store, with `fail` asked at each moment of each transaction.
    pub fn intercepted(
        &self,
        fail: impl Fn(Moment) -> Result<(), StoreError> + Send + Sync + 'static,
    ) -> Self {
        Self { database: self.database.intercepted(Arc::new(fail)), app: self.app.clone() }
    }

    /// Runs any statements, to damage a row or to mend it.
    pub fn execute_raw(&self, sql: &str) -> Result<(), StoreError> {
        self.transact(Access::Durable, |tx| tx.script(sql))
    }
}
