//! The embedded database, shared by the processes of one machine through a write-ahead log.

use std::path::Path;
use std::time::Duration;

use parking_lot::{Mutex, MutexGuard};
use rusqlite::types::{Assign, ValueRef};
use rusqlite::{Connection, ErrorCode, OpenFlags, ToSql, params_from_iter};

use crate::StoreError;
use crate::database::{Access, Cell, Database, Dialect, LockWait, Param, Row, Transaction};

/// Marks a file as roomd's, so that another program's database is never written to.
const APPLICATION_ID: i32 = i32::from_be_bytes(*b"room");
/// SQLite's own waits grow to 100 ms, which a failover would feel.
const BUSY_STEP: Duration = Duration::from_micros(500);
const BUSY_STEPS_MAX: i32 = 2000;
const CACHE_KIB: i32 = 256;
/// Opening races with other processes that make the same file.
const OPEN_ATTEMPTS: u32 = 50;

pub(crate) struct Sqlite {
    writer: Mutex<Connection>,
    /// A long restore must hold up neither saves nor the restore of a small room.
    readers: Vec<Mutex<Connection>>,
}

impl Sqlite {
    pub(crate) fn open(path: &Path) -> Result<Self, StoreError> {
        let named = |error| match error {
            StoreError::Unreadable(cause) => StoreError::Unusable(describe(path, &cause)),
            error => error.map_cause(|cause| describe(path, &cause)),
        };
        make_folder(path).map_err(|error| named(StoreError::Unusable(error.to_string())))?;

        let writer = connect(path).map_err(named)?;
        let mut adopted = adopt(&writer);
        for _ in 1..OPEN_ATTEMPTS {
            if let Err(StoreError::Unavailable(_)) = adopted {
                std::thread::sleep(Duration::from_millis(10));
                adopted = adopt(&writer);
            }
        }
        adopted.map_err(named)?;
        let readers = (0..2).map(|_| connect(path).map(Mutex::new)).collect::<Result<_, _>>();
        Ok(Self { writer: Mutex::new(writer), readers: readers.map_err(named)? })
    }

    pub(crate) fn in_memory() -> Result<Self, StoreError> {
        Ok(Self { writer: Mutex::new(Connection::open_in_memory()?), readers: Vec::new() })
    }
}

fn describe(path: &Path, cause: &str) -> String {
    format!("cannot use the store at {}: {cause}", path.display())
}

fn make_folder(path: &Path) -> std::io::Result<()> {
    if let Some(folder) = path.parent() {
        std::fs::create_dir_all(folder)?;
    }
    match path.metadata() {
        Ok(file) if file.is_dir() => Err(std::io::Error::other("it is a folder, not a file")),
        _ => Ok(()),
    }
}

fn connect(path: &Path) -> Result<Connection, StoreError> {
    let flags = OpenFlags::default() - OpenFlags::SQLITE_OPEN_URI;
    let mut connection = Connection::open_with_flags(path, flags)?;
    if connection.is_readonly(rusqlite::MAIN_DB)? {
        return Err(StoreError::Unusable("the file is not writable".into()));
    }
    connection.set_prepared_statement_cache_capacity(64);
    connection.busy_handler(Some(|steps| {
        std::thread::sleep(BUSY_STEP);
        steps < BUSY_STEPS_MAX
    }))?;
    // SQLite drops its cache whenever another process commits, and the kernel has the pages anyway.
    connection.pragma_update(None, "cache_size", -CACHE_KIB)?;
    Ok(connection)
}

/// Reads before it writes, so that a file that is not ours, or is damaged, stays as it is.
fn adopt(connection: &Connection) -> Result<(), StoreError> {
    let sql =
        "SELECT application_id, (SELECT count(*) FROM sqlite_schema) FROM pragma_application_id";
    let (owner, tables): (i32, i64) = connection.query_row(sql, [], |row| row.try_into())?;
    if owner != APPLICATION_ID && (owner != 0 || tables > 0) {
        return Err(StoreError::Unusable("the file is another program's database".into()));
    }
    if tables > 0 {
        // Every start reads these. A room's own records are checked when it loads.
        for table in ["meta", "instances", "rooms"] {
            let sql = format!("PRAGMA quick_check({table})");
            let verdict: String = connection.query_row(&sql, [], |row| row.get(0))?;
            if verdict != "ok" {
                return Err(StoreError::Unusable(format!(
                    "the file is corrupt in its table `{table}`"
                )));
            }
        }
    }
    if owner == 0 {
        connection.pragma_update(None, "application_id", APPLICATION_ID)?;
    }
    Ok(connection.pragma_update(None, "journal_mode", "WAL")?)
}

impl Database for Sqlite {
    fn begin(&self, access: Access, _: LockWait) -> Result<Box<dyn Transaction + '_>, StoreError> {
        let connection = match (access, self.readers.first()) {
            (Access::Read, Some(first)) => {
                self.readers.iter().find_map(Mutex::try_lock).unwrap_or_else(|| first.lock())
            }
            _ => self.writer.lock(),
        };
        connection.execute_batch(match access {
            Access::Read => "BEGIN",
            Access::Durable | Access::Bulk => "PRAGMA synchronous = FULL; BEGIN IMMEDIATE",
            Access::Lazy => "PRAGMA synchronous = NORMAL; BEGIN IMMEDIATE",
        })?;
        Ok(Box::new(Open(connection)))
    }

    fn dialect(&self) -> &'static Dialect {
        // A write transaction holds the whole file, so nothing needs a lock of its own.
        &Dialect {
            bytes: "BLOB",
            id: "TEXT",
            clustered: "WITHOUT ROWID",
            lock_rows: "",
            lock_schema: "",
            share_rows: "",
            leave_space_in_rooms: "",
        }
    }
}

struct Open<'a>(MutexGuard<'a, Connection>);

impl Open<'_> {
    fn prepare(&self, sql: &str) -> rusqlite::Result<rusqlite::CachedStatement<'_>> {
        // To SQLite, `$2` is a name, and `?2` the second parameter.
        self.0.prepare_cached(&sql.replace('$', "?"))
    }
}

impl Transaction for Open<'_> {
    fn query_each(
        &mut self,
        sql: &str,
        sets: &[Vec<Param<'_>>],
    ) -> Result<Vec<Vec<Row>>, StoreError> {
        if sets.is_empty() {
            return Ok(Vec::new());
        }
        let mut statement = self.prepare(sql)?;
        let columns = statement.column_count();
        let read = |row: &rusqlite::Row<'_>| {
            let cells = (0..columns).map(|at| row.get_ref(at).map(cell));
            Ok(Row(cells.collect::<Result<Vec<_>, _>>()?.into_iter()))
        };
        let run = |set| statement.query_map(params_from_iter(set), read)?.collect();
        Ok(sets.iter().map(run).collect::<rusqlite::Result<_>>()?)
    }

    fn execute(&mut self, sql: &str, params: &[Param<'_>]) -> Result<u64, StoreError> {
        Ok(self.prepare(sql)?.execute(params_from_iter(params))? as u64)
    }

    fn script(&mut self, sql: &str) -> Result<(), StoreError> {
        Ok(self.0.execute_batch(sql)?)
    }

    fn commit(mut self: Box<Self>) -> Result<(), StoreError> {
        self.script("COMMIT")
    }
}

impl Drop for Open<'_> {
    fn drop(&mut self) {
        if !self.0.is_autocommit() {
            let _ = self.0.execute_batch("ROLLBACK");
        }
    }
}

fn cell(value: ValueRef<'_>) -> Cell {
    match value {
        ValueRef::Integer(number) => Cell::Number(number),
        ValueRef::Text(text) => Cell::Text(String::from_utf8_lossy(text).into()),
        ValueRef::Blob(bytes) => Cell::Bytes(bytes.into()),
        ValueRef::Null | ValueRef::Real(_) => Cell::Other,
    }
}

impl ToSql for Param<'_> {
    fn to_sql(&self, target: Assign) -> rusqlite::Result<()> {
        match *self {
            Self::Number(number) => number.to_sql(target),
            Self::Text(text) => text.to_sql(target),
            Self::Bytes(bytes) => bytes.to_sql(target),
        }
    }
}

impl From<rusqlite::Error> for StoreError {
    fn from(error: rusqlite::Error) -> Self {
        match error.sqlite_error_code() {
            Some(ErrorCode::NotADatabase | ErrorCode::DatabaseCorrupt) => {
                Self::Unreadable(format!("the file is corrupt or not a database ({error})"))
            }
            Some(ErrorCode::CannotOpen | ErrorCode::ReadOnly | ErrorCode::PermissionDenied) => {
                Self::Unusable(format!("the file or its folder is not writable ({error})"))
            }
            Some(ErrorCode::DiskFull) => Self::Full("the disk is full".into()),
            _ => Self::Unavailable(error.to_string()),
        }
    }
}
