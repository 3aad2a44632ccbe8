//! The little that the store needs from a database.

use super::pipeline::{Answers, Pipeline};
use super::row::{Param, Row};
use crate::error::StoreError;

/// What a transaction may do.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Access {
    /// Reads from one snapshot.
    Read,
    /// Writes. When the commit returns, all that it wrote or read is on disk, and on any synchronous standby.
    Durable,
    /// Writes what a power cut may take back without harm, such as a lease's counter.
    Lazy,
    /// Durable, and may take minutes: a migration or a restore.
    Bulk,
}

/// How long a write waits for a row that another transaction has locked. SQLite locks no rows.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum LockWait {
    Usual,
    /// For a caller that tries again, and has other work that must not wait.
    Short,
}

/// Where the two databases' SQL differs.
pub(crate) struct Dialect {
    /// The column type for bytes.
    pub bytes: &'static str,
    /// The column type for text that sorts by its bytes, as it does in Rust.
    pub id: &'static str,
    /// Ends the definition of a table that is stored in the order of its key.
    pub clustered: &'static str,
    /// Ends a `SELECT` whose rows must stay as they are until the commit.
    pub lock_rows: &'static str,
    /// Ends a `SELECT` whose rows may change, but must not be deleted until the commit.
    pub share_rows: &'static str,
    /// Keeps other migrations out until the commit.
    pub lock_schema: &'static str,
    /// Lets a room's row be updated within its page, and so without a change to any index.
    pub leave_space_in_rooms: &'static str,
    /// Follows the migrations, and tells the query planner what it does not find out by itself.
    pub describe_indexes: &'static str,
    /// Gives the condition that a column, of text or of bytes, holds a parameter of the same type.
    pub contains: fn(&str, &str) -> String,
}

/// SQLite or PostgreSQL.
pub(crate) trait Backend: Send + Sync {
    fn begin(
        &self,
        access: Access,
        wait: LockWait,
    ) -> Result<Box<dyn Transaction + '_>, StoreError>;

    /// Opens the connections that a failover will need, so that it need not wait for them.
    fn warm_up(&self) {}
}

/// Rolls back when dropped. Statements number their parameters `$1`, `$2` and so on.
pub(crate) trait Transaction {
    fn dialect(&self) -> &'static Dialect;
    /// Runs one statement for each set of parameters, in one round trip, and gives each set's rows.
    fn query_each(
        &mut self,
        sql: &str,
        sets: &[Vec<Param<'_>>],
    ) -> Result<Vec<Vec<Row>>, StoreError>;
    /// Counts the rows that a statement changed.
    fn execute(&mut self, sql: &str, params: &[Param<'_>]) -> Result<u64, StoreError>;
    /// Runs statements that have no parameters.
    fn script(&mut self, sql: &str) -> Result<(), StoreError>;
    /// Runs statements in one round trip.
    ///
    /// A transaction's first pipeline travels with its `BEGIN`. Should that alone fail, each statement
    /// would commit by itself. So a first pipeline holds only statements for which that is harmless.
    fn run(&mut self, pipeline: &Pipeline<'_>) -> Result<Answers, StoreError>;
    /// Runs statements and commits, in one round trip. If a statement fails, nothing is committed.
    fn commit(self: Box<Self>, last: &Pipeline<'_>) -> Result<Answers, StoreError>;

    fn query(&mut self, sql: &str, params: &[Param<'_>]) -> Result<Vec<Row>, StoreError> {
        Ok(self.query_each(sql, &[params.to_vec()])?.pop().unwrap_or_default())
    }

    fn query_one(&mut self, sql: &str, params: &[Param<'_>]) -> Result<Option<Row>, StoreError> {
        Ok(self.query(sql, params)?.pop())
    }
}
