//! The database of a fleet.
//!
//! Nothing outlives a transaction, neither a setting nor a prepared statement, so a pooler may hand
//! each one to another server connection.

mod connection;
mod errors;
mod exchange;
mod pool;
mod target;

use std::time::Duration;

use self::exchange::{Request, Work};
use self::pool::{Pool, PooledConnection};
use self::target::Target;
use crate::database::{
    Access, Answers, Backend, Dialect, LockWait, Param, Pipeline, Row, Transaction,
};
use crate::error::StoreError;
use crate::url::PostgresUrl;

/// The server's own timeout names the cause, so it gets this long to arrive first.
const ANSWER_GRACE: Duration = Duration::from_secs(1);

/// How long a transaction may wait, in milliseconds.
struct Timeouts {
    statement: u64,
    lock: u64,
    /// The wait between statements. This is what frees the rows of a frozen process.
    idle: u64,
}

/// A reader blocks no one, and a backup may wait long for its output between statements.
const READ: Timeouts = Timeouts { statement: 10_000, lock: 3000, idle: 60_000 };
/// The wait for a lock outlasts a frozen holder.
const WRITE: Timeouts = Timeouts { statement: 5000, lock: 3000, idle: 2000 };
/// One statement of a migration may rewrite a whole table.
const BULK: Timeouts = Timeouts { statement: 600_000, lock: 30_000, idle: 10_000 };
/// This is long enough for another commit on a busy disk.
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

const DIALECT: Dialect = Dialect {
    bytes: "BYTEA",
    id: r#"TEXT COLLATE "C""#,
    clustered: "",
    lock_rows: "FOR UPDATE",
    share_rows: "FOR KEY SHARE",
    // The number spells "room". Saves queue behind a migration that waits for a table, so that wait
    // is short, and the migration is tried again.
    lock_schema: "SELECT pg_advisory_xact_lock(1919905645); SET LOCAL lock_timeout = 500",
    leave_space_in_rooms: "ALTER TABLE rooms SET (fillfactor = 70);",
    describe_indexes: "",
    contains: |column, part| format!("position({part} IN {column}) > 0"),
};

pub(crate) struct Postgres {
    pool: Pool,
}

impl Postgres {
    pub(crate) fn open(url: &PostgresUrl) -> Result<Self, StoreError> {
        let target =
            Target::new(url).map_err(|cause| StoreError::Unusable(PostgresUrl::refusal(&cause)))?;
        let postgres = Self { pool: Pool::new(target) };
        postgres.check_encoding()?;
        Ok(postgres)
    }

    /// In another encoding, one player's name could fail the saves of many rooms.
    fn check_encoding(&self) -> Result<(), StoreError> {
        let mut tx = self.begin(Access::Read, LockWait::Usual)?;
        let row = tx.query_one("SELECT current_setting('server_encoding')", &[])?;
        tx.commit(&Pipeline::default())?;
        let encoding = match row {
            Some(mut row) => row.text()?,
            None => String::new(),
        };
        if encoding == "UTF8" || encoding == "SQL_ASCII" {
            return Ok(());
        }
        let error = StoreError::Unusable(format!("its encoding is {encoding}, not UTF8"));
        Err(self.pool.with_context(error))
    }
}

impl Backend for Postgres {
    fn begin(
        &self,
        access: Access,
        wait: LockWait,
    ) -> Result<Box<dyn Transaction + '_>, StoreError> {
        let isolation = match access {
            Access::Read => "REPEATABLE READ READ ONLY",
            Access::Durable | Access::Lazy | Access::Bulk => "READ COMMITTED",
        };
        let durability = match access {
            Access::Read => "",
            Access::Durable | Access::Bulk => WAIT_FOR_FLUSH,
            Access::Lazy => "SET LOCAL synchronous_commit = off",
        };
        let Timeouts { statement, lock, idle } = match access {
            Access::Read => READ,
            Access::Durable | Access::Lazy => WRITE,
            Access::Bulk => BULK,
        };
        let lock = match wait {
            LockWait::Usual => lock,
            LockWait::Short => SHORT_LOCK_WAIT_MS,
        };
        let begin = format!(
            "BEGIN ISOLATION LEVEL {isolation}; SET LOCAL statement_timeout = {statement};
             SET LOCAL lock_timeout = {lock}; SET LOCAL idle_in_transaction_session_timeout = {idle};
             {durability}"
        );
        Ok(Box::new(PostgresTransaction {
            connection: self.pool.acquire()?,
            unsent_begin: Some(begin),
            access,
            answer_timeout: Duration::from_millis(statement) + ANSWER_GRACE,
        }))
    }

    fn warm_up(&self) {
        self.pool.warm_up();
    }
}

struct PostgresTransaction<'a> {
    connection: PooledConnection<'a>,
    /// The statements that begin the transaction wait for its first round trip.
    unsent_begin: Option<String>,
    access: Access,
    answer_timeout: Duration,
}

impl PostgresTransaction<'_> {
    fn round_trip<'w>(
        &mut self,
        work: impl IntoIterator<Item = Work<'w>>,
    ) -> Result<Vec<Vec<Row>>, StoreError> {
        let timeout = self.answer_timeout;
        let requests: Vec<_> = work.into_iter().map(|work| Request { work, timeout }).collect();
        match self.unsent_begin.take() {
            Some(begin) => self.connection.begin(self.access, &begin, &requests),
            None => self.connection.exchange(&requests),
        }
    }

    /// For statements that may do harm outside a transaction, and so must know that it has begun.
    fn round_trip_after_begin<'w>(
        &mut self,
        work: impl IntoIterator<Item = Work<'w>>,
    ) -> Result<Vec<Vec<Row>>, StoreError> {
        if self.unsent_begin.is_some() && self.access != Access::Read {
            self.round_trip([])?;
        }
        self.round_trip(work)
    }
}

fn queries<'a>(pipeline: &'a Pipeline<'_>) -> impl Iterator<Item = Work<'a>> {
    pipeline.statements().iter().map(|statement| Work::Query(statement.sql, &statement.params))
}

impl Transaction for PostgresTransaction<'_> {
    fn dialect(&self) -> &'static Dialect {
        &DIALECT
    }

    fn query_each(
        &mut self,
        sql: &str,
        sets: &[Vec<Param<'_>>],
    ) -> Result<Vec<Vec<Row>>, StoreError> {
        self.round_trip_after_begin(sets.iter().map(|params| Work::Query(sql, params)))
    }

    fn execute(&mut self, sql: &str, params: &[Param<'_>]) -> Result<u64, StoreError> {
        let answers = self.round_trip_after_begin([Work::Execute(sql, params)])?;
        answers.into_iter().flatten().next().expect("the answer is a count").number()
    }

    fn script(&mut self, sql: &str) -> Result<(), StoreError> {
        self.round_trip_after_begin([Work::Script(sql)]).map(drop)
    }

    fn run(&mut self, pipeline: &Pipeline<'_>) -> Result<Answers, StoreError> {
        self.round_trip(queries(pipeline)).map(Answers::new)
    }

    fn commit(mut self: Box<Self>, last: &Pipeline<'_>) -> Result<Answers, StoreError> {
        let is_durable = matches!(self.access, Access::Durable | Access::Bulk);
        let commit = Work::Script(if is_durable { DURABLE_COMMIT } else { "COMMIT" });
        let answers = self.round_trip(queries(last).chain([commit]))?;
        if is_durable {
            // When its wait for the standby is cancelled, a commit succeeds with a warning.
            self.connection.fail_on_warning()?;
        }
        self.connection.release();
        Ok(Answers::new(answers))
    }
}
