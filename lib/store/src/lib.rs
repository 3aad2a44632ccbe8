//! The store: the only authority on who owns a room, and the home of every save.
//!
//! Each operation is written once, in SQL that both databases speak, over the small interface in
//! `database`. Calls block, so async code makes them on a blocking thread. Every one is safe to
//! repeat after a lost reply.
//!
//! Internal to roomd: nothing here is a stable Rust API.

#![allow(clippy::disallowed_methods, reason = "this crate does I/O")]

mod backup;
mod catalog;
mod database;
mod error;
mod intercept;
mod leases;
mod matching;
mod outage;
mod ownership;
mod postgres;
mod quarantine;
mod records;
mod roster;
mod schema;
mod sqlite;
#[cfg(test)]
mod suite;
mod sweep;

use std::path::Path;
use std::sync::Arc;

pub use backup::{BackupError, Contents, check_backup};
pub use catalog::{Death, RoomQuery, RoomRow};
pub use error::StoreError;
pub use intercept::Moment;
pub use leases::{Durability, Registration, Renewal, Status};
pub use matching::MatchRequest;
pub use outage::OutageWatch;
pub use ownership::{ClaimOutcome, ClaimRequest, SaveOutcome};
pub use quarantine::Quarantine;
pub use roster::{InstanceRow, Roster, RosterQuery};

use database::{Access, Database, LockWait, Transaction};

/// One game's part of a database.
#[derive(Clone)]
pub struct Store {
    database: Arc<dyn Database>,
    app: Arc<str>,
    lock_wait: LockWait,
    interceptor: Option<intercept::Interceptor>,
}

impl Store {
    /// Opens a `postgres://` database or a SQLite file, which is made if need be, and brings its
    /// schema up to date.
    pub fn open(url: &str, app: &str) -> Result<Self, StoreError> {
        let scheme = url.split_once("://").map_or("", |(scheme, _)| scheme);
        let database: Arc<dyn Database> = match (Self::file_of(url), scheme) {
            (Some(path), _) => Arc::new(sqlite::Sqlite::open(path)?),
            (None, "postgres" | "postgresql") => Arc::new(postgres::Postgres::open(url)?),
            (None, _) => {
                return Err(StoreError::Unusable(format!(
                    "a store is a file's path or a postgres:// URL, not {scheme}://"
                )));
            }
        };
        Self::prepare(database, app)
    }

    /// The SQLite file that `url` names, if it names one.
    pub fn file_of(url: &str) -> Option<&Path> {
        url.strip_prefix("sqlite://").or((!url.contains("://")).then_some(url)).map(Path::new)
    }

    /// The host and port of each server that `url` names. A file has none, nor has a URL that is bad.
    pub fn servers_of(url: &str) -> Vec<(String, u16)> {
        if Self::file_of(url).is_some() { Vec::new() } else { postgres::servers_of(url) }
    }

    /// A store that lives and dies with this value. For tests and simulations.
    pub fn in_memory(app: &str) -> Result<Self, StoreError> {
        Self::prepare(Arc::new(sqlite::Sqlite::in_memory()?), app)
    }

    /// Another game's part of the same database.
    pub fn for_app(&self, app: &str) -> Self {
        Self { app: app.into(), ..self.clone() }
    }

    /// The same store, whose calls fail soon if they meet a locked row.
    pub fn with_short_lock_wait(&self) -> Self {
        Self { lock_wait: LockWait::Short, ..self.clone() }
    }

    fn prepare(database: Arc<dyn Database>, app: &str) -> Result<Self, StoreError> {
        let store =
            Self { database, app: app.into(), lock_wait: LockWait::Usual, interceptor: None };
        store.migrate()?;
        Ok(store)
    }

    fn transact<T>(
        &self,
        access: Access,
        work: impl FnOnce(&mut dyn Transaction) -> Result<T, StoreError>,
    ) -> Result<T, StoreError> {
        self.pass(Moment::Begin)?;
        let mut transaction = self.database.begin(access, self.lock_wait)?;
        let result = work(&mut *transaction)?;
        self.pass(Moment::Commit)?;
        transaction.commit()?;
        self.pass(Moment::Reply).map(|()| result)
    }
}

/// Wall time, for people and for retention. Ownership never depends on it.
pub fn unix_millis() -> u64 {
    wire::clock::millis(std::time::UNIX_EPOCH.elapsed().unwrap_or_default())
}
