//! The little that the store needs from a database.

use crate::StoreError;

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
    pub(crate) bytes: &'static str,
    /// The column type for text that sorts by its bytes, as it does in Rust.
    pub(crate) id: &'static str,
    /// Ends the definition of a table that is stored in the order of its key.
    pub(crate) clustered: &'static str,
    /// Ends a `SELECT` whose rows must stay as they are until the commit.
    pub(crate) lock_rows: &'static str,
    /// Ends a `SELECT` whose rows may change, but must not be deleted until the commit.
    pub(crate) share_rows: &'static str,
    /// Keeps other migrations out until the commit.
    pub(crate) lock_schema: &'static str,
    /// Lets a room's row be updated within its page, and so without a change to any index.
    pub(crate) leave_space_in_rooms: &'static str,
}

pub(crate) trait Database: Send + Sync {
    fn begin(
        &self,
        access: Access,
        wait: LockWait,
    ) -> Result<Box<dyn Transaction + '_>, StoreError>;
    fn dialect(&self) -> &'static Dialect;
}

/// Rolls back when dropped. Statements number their parameters `$1`, `$2` and so on.
pub(crate) trait Transaction {
    /// Runs one statement for each set of parameters, in one round trip.
    fn query_each(
        &mut self,
        sql: &str,
        sets: &[Vec<Param<'_>>],
    ) -> Result<Vec<Vec<Row>>, StoreError>;
    /// Counts the rows that a statement changed.
    fn execute(&mut self, sql: &str, params: &[Param<'_>]) -> Result<u64, StoreError>;
    /// Runs statements that have no parameters.
    fn script(&mut self, sql: &str) -> Result<(), StoreError>;
    fn commit(self: Box<Self>) -> Result<(), StoreError>;

    fn query(&mut self, sql: &str, params: &[Param<'_>]) -> Result<Vec<Row>, StoreError> {
        Ok(self.query_each(sql, &[params.to_vec()])?.pop().unwrap_or_default())
    }

    fn query_one(&mut self, sql: &str, params: &[Param<'_>]) -> Result<Option<Row>, StoreError> {
        Ok(self.query(sql, params)?.pop())
    }
}

/// No column is nullable: an empty text or 0 stands for none.
#[derive(Debug, Clone, Copy)]
pub(crate) enum Param<'a> {
    Number(i64),
    Text(&'a str),
    Bytes(&'a [u8]),
}

impl From<u64> for Param<'_> {
    fn from(number: u64) -> Self {
        Self::Number(number.try_into().unwrap_or(i64::MAX))
    }
}

impl<'a> From<&'a str> for Param<'a> {
    fn from(text: &'a str) -> Self {
        Self::Text(text)
    }
}

impl<'a> From<&'a [u8]> for Param<'a> {
    fn from(bytes: &'a [u8]) -> Self {
        Self::Bytes(bytes)
    }
}

macro_rules! params {
    ($($value:expr),* $(,)?) => { Vec::from([$($crate::database::Param::from($value)),*]) };
}
pub(crate) use params;

#[derive(Debug)]
pub(crate) enum Cell {
    Number(i64),
    Text(String),
    Bytes(Vec<u8>),
    Other,
}

/// Gives up its cells from left to right.
#[derive(Debug)]
pub(crate) struct Row(pub(crate) std::vec::IntoIter<Cell>);

fn wrong_type(expected: &str) -> StoreError {
    StoreError::Unreadable(format!("a column does not hold {expected}"))
}

impl Row {
    pub(crate) fn number(&mut self) -> Result<u64, StoreError> {
        match self.0.next() {
            Some(Cell::Number(number @ 0..)) => Ok(number as u64),
            _ => Err(wrong_type("a number")),
        }
    }

    pub(crate) fn text(&mut self) -> Result<String, StoreError> {
        match self.0.next() {
            Some(Cell::Text(text)) => Ok(text),
            _ => Err(wrong_type("text")),
        }
    }

    pub(crate) fn bytes(&mut self) -> Result<Vec<u8>, StoreError> {
        match self.0.next() {
            Some(Cell::Bytes(bytes)) => Ok(bytes),
            _ => Err(wrong_type("bytes")),
        }
    }

    pub(crate) fn id<T: std::str::FromStr>(&mut self) -> Result<T, StoreError> {
        self.text()?.parse().map_err(|_| wrong_type("an id"))
    }

    pub(crate) fn json<T: serde::de::DeserializeOwned>(&mut self) -> Result<T, StoreError> {
        serde_json::from_str(&self.text()?)
            .map_err(|error| StoreError::Unreadable(error.to_string()))
    }
}

pub(crate) fn to_json(value: &impl serde::Serialize) -> String {
    serde_json::to_string(value).expect("stored types have only string keys")
}
