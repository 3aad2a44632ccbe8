//! The database of a fleet.
//!
//! Nothing outlives a transaction, neither a setting nor a prepared statement, so a pooler may hand
//! each one to another server connection.
//!
//! Writers take their locks in one order, and so never deadlock: a row of `meta`, then instances,
//! then rooms by id, then whatever belongs to those rooms.

mod connection;
mod errors;
mod pool;
mod url;

use std::time::Duration;

use futures_util::future::try_join_all;
use tokio_postgres::types::{ToSql, Type};

use self::pool::{Loan, Pool};
use self::url::Target;
use crate::StoreError;
use crate::database::{Access, Cell, Database, Dialect, LockWait, Param, Row, Transaction};

/// Statements that are sent before their answers are awaited.
const PIPELINE_MAX: usize = 512;
/// The server's own timeout names the cause, so it gets this long to arrive first.
const ANSWER_GRACE: Duration = Duration::from_secs(1);

/// How long a transaction may wait, in milliseconds.
struct Timeouts {
    statement: u64,
    lock: u64,
    /// Between statements. This is what frees the rows of a frozen process.
    idle: u64,
}

const READ: Timeouts = Timeouts { statement: 10_000, lock: 3000, idle: 60_000 };
/// The wait for a lock outlasts a frozen holder.
const WRITE: Timeouts = Timeouts { statement: 5000, lock: 3000, idle: 2000 };
const BULK: Timeouts = Timeouts { statement: 600_000, lock: 30_000, idle: 10_000 };
/// Long enough for another commit on a busy disk.
const SHORT_LOCK_WAIT_MS: u64 = 250;

/// Overrules a setting that would acknowledge before the disk and any synchronous standby have
/// flushed. It also makes sure that a warning about the commit is sent.
const WAIT_FOR_FLUSH: &str = "SELECT set_config('synchronous_commit', 'on', true)
                              WHERE current_setting('synchronous_commit') <> 'remote_apply';
                              SET LOCAL client_min_messages = warning";

/// A commit that has written nothing waits for nothing. But it may have read a commit that never
/// reached the standby, which becomes visible when its wait is cut short or the primary restarts.
/// So it writes something, and the standby then has all that came before.
const DURABLE_COMMIT: &str = "UPDATE meta SET value = value + 1
                              WHERE key = 'pulse' AND txid_current_if_assigned() IS NULL; COMMIT";

pub(crate) fn servers_of(url: &str) -> Vec<(String, u16)> {
    let servers = Target::parse(url).map(|target| target.servers).unwrap_or_default();
    servers.into_iter().map(|server| (server.host, server.port)).collect()
}

pub(crate) struct Postgres(Pool);

impl Postgres {
    pub(crate) fn open(url: &str) -> Result<Self, StoreError> {
        let target = Target::parse(url)
            .map_err(|cause| StoreError::Unusable(format!("bad PostgreSQL URL: {cause}")))?;
        let postgres = Self(Pool::new(target));
        postgres.check_encoding()?;
        Ok(postgres)
    }

    /// In another encoding, one player's name could fail the saves of many rooms.
    fn check_encoding(&self) -> Result<(), StoreError> {
        let mut transaction = self.begin(Access::Read, LockWait::Usual)?;
        let row = transaction.query_one("SELECT current_setting('server_encoding')", &[])?;
        transaction.commit()?;
        match row.map(|mut row| row.text()).transpose()?.unwrap_or_default().as_str() {
            "UTF8" | "SQL_ASCII" => Ok(()),
            other => {
                Err(self.0.name(StoreError::Unusable(format!("its encoding is {other}, not UTF8"))))
            }
        }
    }
}

impl Database for Postgres {
    fn begin(
        &self,
        access: Access,
        wait: LockWait,
    ) -> Result<Box<dyn Transaction + '_>, StoreError> {
        let (mode, Timeouts { statement, lock, idle }, durability) = match access {
            Access::Read => ("REPEATABLE READ READ ONLY", READ, ""),
            Access::Durable => ("READ COMMITTED", WRITE, WAIT_FOR_FLUSH),
            Access::Bulk => ("READ COMMITTED", BULK, WAIT_FOR_FLUSH),
            Access::Lazy => ("READ COMMITTED", WRITE, "SET LOCAL synchronous_commit = off"),
        };
        let lock = if wait == LockWait::Short { SHORT_LOCK_WAIT_MS } else { lock };
        let loan = self.0.lend(access, &format!(
            "BEGIN ISOLATION LEVEL {mode}; SET LOCAL statement_timeout = {statement};
             SET LOCAL lock_timeout = {lock}; SET LOCAL idle_in_transaction_session_timeout = {idle};
             {durability}"
        ))?;
        Ok(Box::new(Open {
            loan,
            access,
            patience: Duration::from_millis(statement) + ANSWER_GRACE,
        }))
    }

    fn dialect(&self) -> &'static Dialect {
        &Dialect {
            bytes: "BYTEA",
            id: r#"TEXT COLLATE "C""#,
            clustered: "",
            lock_rows: "FOR UPDATE",
            share_rows: "FOR KEY SHARE",
            // The number spells "room". Saves queue behind a migration that waits for a table, so
            // that wait is short, and the migration is tried again.
            lock_schema: "SELECT pg_advisory_xact_lock(1919905645); SET LOCAL lock_timeout = 500",
            leave_space_in_rooms: "ALTER TABLE rooms SET (fillfactor = 70);",
        }
    }
}

struct Open<'a> {
    loan: Loan<'a>,
    access: Access,
    patience: Duration,
}

impl Transaction for Open<'_> {
    fn query_each(
        &mut self,
        sql: &str,
        sets: &[Vec<Param<'_>>],
    ) -> Result<Vec<Vec<Row>>, StoreError> {
        let mut results = Vec::with_capacity(sets.len());
        for batch in sets.chunks(PIPELINE_MAX) {
            let batch: Vec<_> = batch.iter().map(|set| typed(set)).collect();
            // Each is sent when it is first polled, which is in order.
            let answers = self.loan.run(self.patience, async |client| {
                try_join_all(batch.iter().map(|set| client.query_typed(sql, set))).await
            })?;
            results.extend(answers.into_iter().map(|rows| rows.into_iter().map(row).collect()));
        }
        Ok(results)
    }

    fn execute(&mut self, sql: &str, params: &[Param<'_>]) -> Result<u64, StoreError> {
        self.loan.run(self.patience, async |client| client.execute_typed(sql, &typed(params)).await)
    }

    fn script(&mut self, sql: &str) -> Result<(), StoreError> {
        self.loan.run(self.patience, async |client| client.batch_execute(sql).await)
    }

    fn commit(mut self: Box<Self>) -> Result<(), StoreError> {
        match self.access {
            Access::Read | Access::Lazy => self.script("COMMIT")?,
            Access::Durable | Access::Bulk => {
                self.script(DURABLE_COMMIT)?;
                // When its wait for the standby is cancelled, a commit succeeds with a warning.
                self.loan.refuse_warning()?;
            }
        }
        self.loan.give_back();
        Ok(())
    }
}

fn typed<'a>(params: &'a [Param<'_>]) -> Vec<(&'a (dyn ToSql + Sync), Type)> {
    let with_type = |param: &'a Param<'_>| -> (&'a (dyn ToSql + Sync), Type) {
        match param {
            Param::Number(number) => (number, Type::INT8),
            Param::Text(text) => (text, Type::TEXT),
            Param::Bytes(bytes) => (bytes, Type::BYTEA),
        }
    };
    params.iter().map(with_type).collect()
}

fn row(row: tokio_postgres::Row) -> Row {
    let cells = row.columns().iter().enumerate().map(|(at, column)| {
        let cell = match *column.type_() {
            Type::INT8 => row.try_get(at).map(Cell::Number),
            Type::BYTEA => row.try_get(at).map(Cell::Bytes),
            _ => row.try_get(at).map(Cell::Text),
        };
        cell.unwrap_or(Cell::Other)
    });
    Row(cells.collect::<Vec<_>>().into_iter())
}
