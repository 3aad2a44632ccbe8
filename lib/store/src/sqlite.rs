//! The embedded database, shared by the processes of one machine through a write-ahead log.

use std::path::Path;
use std::time::Duration;

use parking_lot::{Mutex, MutexGuard};
use rusqlite::types::{Assign, ValueRef};
use rusqlite::{Connection, ErrorCode, OpenFlags, ToSql, params_from_iter};

use crate::database::{
    Access, Answers, Backend, Cell, Dialect, LockWait, Param, Pipeline, Row, Statement, Transaction,
};
use crate::error::StoreError;

/// Marks a file as roomd's, so that another program's database is never written to.
const APPLICATION_ID: i32 = i32::from_be_bytes(*b"room");
/// SQLite's own waits grow to 100 ms, which a failover would feel.
const BUSY_STEP: Duration = Duration::from_micros(500);
/// A write gives up on the file's lock after about a second, and its caller tries again.
const BUSY_STEPS_MAX: i32 = 2000;
/// SQLite drops its cache whenever another process commits, and the kernel has the pages anyway.
const CACHE_KIB: i32 = 256;
/// The statements that run often all fit, so each of them is prepared once.
const CACHED_STATEMENTS: usize = 96;
/// A long load must hold up neither saves nor the load of a small room.
const READERS: usize = 2;
/// Opening races with other processes that make the same file, so it is tried for half a second.
const OPEN_ATTEMPTS: u32 = 50;
const OPEN_RETRY_DELAY: Duration = Duration::from_millis(10);

/// Without statistics, SQLite assumes that `app = ?` picks about ten rows, and so reads all of a game's
/// rooms to find a few. These fixed statistics say that `app` picks every row, and that each other column
/// picks few. Measured ones would cost a scan now and then, and could change a plan under load.
const DESCRIBE_INDEXES: &str = "
    ANALYZE sqlite_schema;
    DELETE FROM sqlite_stat1;
    WITH indexes AS (
        SELECT tables.name AS table_name, list.name, iif(list.partial, 1000, 1000000) AS row_count
        FROM sqlite_schema AS tables, pragma_index_list(tables.name) AS list WHERE tables.type = 'table'
    )
    INSERT INTO sqlite_stat1 SELECT table_name, name, row_count || ' ' || (
        SELECT group_concat(iif(seqno = 0 AND name = 'app', row_count, 10 - seqno), ' ' ORDER BY seqno)
        FROM pragma_index_info(indexes.name)
    ) FROM indexes;
    ANALYZE sqlite_schema;";

/// A write transaction holds the whole file, so nothing needs a lock of its own.
const DIALECT: Dialect = Dialect {
    bytes: "BLOB",
    id: "TEXT",
    clustered: "WITHOUT ROWID",
    lock_rows: "",
    lock_schema: "",
    share_rows: "",
    leave_space_in_rooms: "",
    describe_indexes: DESCRIBE_INDEXES,
    contains: |column, part| format!("instr({column}, {part}) > 0"),
};

pub(crate) struct Sqlite {
    writer: Mutex<Connection>,
    /// A database in memory has none, because only one connection can see it.
    readers: Vec<Mutex<Connection>>,
}

impl Sqlite {
    pub(crate) fn open(path: &Path) -> Result<Self, StoreError> {
        Self::open_connections(path).map_err(|error| {
            // A file that is damaged as a whole is for someone to fix, unlike one damaged room.
            let error = match error {
                StoreError::Unreadable(cause) => StoreError::Unusable(cause),
                error => error,
            };
            error.map_cause(|cause| format!("cannot use the store at {}: {cause}", path.display()))
        })
    }

    fn open_connections(path: &Path) -> Result<Self, StoreError> {
        make_folder(path).map_err(|error| StoreError::Unusable(error.to_string()))?;
        let writer = connect(path)?;
        adopt_with_retries(&writer)?;
        let mut readers = Vec::new();
        for _ in 0..READERS {
            readers.push(Mutex::new(connect(path)?));
        }
        Ok(Self { writer: Mutex::new(writer), readers })
    }

    pub(crate) fn in_memory() -> Result<Self, StoreError> {
        Ok(Self { writer: Mutex::new(Connection::open_in_memory()?), readers: Vec::new() })
    }

    /// Has `on_step` called for each step that SQLite's virtual machine takes.
    #[cfg(test)]
    pub(crate) fn watch_steps(&self, on_step: impl Fn() + Send + 'static) {
        let should_interrupt = move || {
            on_step();
            false
        };
        self.writer.lock().progress_handler(1, Some(should_interrupt)).unwrap();
    }

    /// Takes a reader that is free, or else waits for the first.
    fn lock_reader(&self) -> MutexGuard<'_, Connection> {
        if let Some(free) = self.readers.iter().find_map(Mutex::try_lock) {
            return free;
        }
        self.readers.first().unwrap_or(&self.writer).lock()
    }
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
    connection.set_prepared_statement_cache_capacity(CACHED_STATEMENTS);
    connection.busy_handler(Some(|steps| {
        std::thread::sleep(BUSY_STEP);
        steps < BUSY_STEPS_MAX
    }))?;
    connection.pragma_update(None, "cache_size", -CACHE_KIB)?;
    Ok(connection)
}

fn adopt_with_retries(connection: &Connection) -> Result<(), StoreError> {
    for _ in 1..OPEN_ATTEMPTS {
        match adopt(connection) {
            Err(StoreError::Unavailable(_)) => std::thread::sleep(OPEN_RETRY_DELAY),
            result => return result,
        }
    }
    adopt(connection)
}

/// Marks a file as roomd's, and turns on its write-ahead log. It reads before it writes, so that a
/// file that is not ours, or is damaged, stays as it is.
fn adopt(connection: &Connection) -> Result<(), StoreError> {
    let sql =
        "SELECT application_id, (SELECT count(*) FROM sqlite_schema) FROM pragma_application_id";
    let (owner, tables): (i32, i64) = connection.query_row(sql, [], |row| row.try_into())?;
    let is_blank = owner == 0 && tables == 0;
    if owner != APPLICATION_ID && !is_blank {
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
    if is_blank {
        connection.pragma_update(None, "application_id", APPLICATION_ID)?;
    }
    Ok(connection.pragma_update(None, "journal_mode", "WAL")?)
}

impl Backend for Sqlite {
    fn begin(&self, access: Access, _: LockWait) -> Result<Box<dyn Transaction + '_>, StoreError> {
        let connection = match access {
            Access::Read => self.lock_reader(),
            Access::Durable | Access::Lazy | Access::Bulk => self.writer.lock(),
        };
        connection.execute_batch(match access {
            Access::Read => "BEGIN",
            Access::Durable | Access::Bulk => "PRAGMA synchronous = FULL; BEGIN IMMEDIATE",
            Access::Lazy => "PRAGMA synchronous = NORMAL; BEGIN IMMEDIATE",
        })?;
        Ok(Box::new(SqliteTransaction(connection)))
    }
}

struct SqliteTransaction<'a>(MutexGuard<'a, Connection>);

impl SqliteTransaction<'_> {
    fn prepare(&self, sql: &str) -> rusqlite::Result<rusqlite::CachedStatement<'_>> {
        // To SQLite, `$2` is a name, and `?2` the second parameter.
        self.0.prepare_cached(&sql.replace('$', "?"))
    }
}

impl Transaction for SqliteTransaction<'_> {
    fn dialect(&self) -> &'static Dialect {
        &DIALECT
    }

    fn query_each(
        &mut self,
        sql: &str,
        sets: &[Vec<Param<'_>>],
    ) -> Result<Vec<Vec<Row>>, StoreError> {
        if sets.is_empty() {
            return Ok(Vec::new());
        }
        let mut statement = self.prepare(sql)?;
        let mut results = Vec::with_capacity(sets.len());
        for set in sets {
            let rows = statement.query_map(params_from_iter(set), read_row)?;
            results.push(rows.collect::<rusqlite::Result<_>>()?);
        }
        Ok(results)
    }

    fn execute(&mut self, sql: &str, params: &[Param<'_>]) -> Result<u64, StoreError> {
        Ok(self.prepare(sql)?.execute(params_from_iter(params))? as u64)
    }

    fn script(&mut self, sql: &str) -> Result<(), StoreError> {
        Ok(self.0.execute_batch(sql)?)
    }

    fn run(&mut self, pipeline: &Pipeline<'_>) -> Result<Answers, StoreError> {
        let mut answers = Vec::new();
        for Statement { sql, params } in pipeline.statements() {
            let mut statement = self.prepare(sql)?;
            let rows = statement.query_map(params_from_iter(params), read_row)?;
            answers.push(rows.collect::<rusqlite::Result<_>>()?);
        }
        Ok(Answers::new(answers))
    }

    fn commit(mut self: Box<Self>, last: &Pipeline<'_>) -> Result<Answers, StoreError> {
        let answers = self.run(last)?;
        self.script("COMMIT")?;
        Ok(answers)
    }
}

impl Drop for SqliteTransaction<'_> {
    fn drop(&mut self) {
        if !self.0.is_autocommit() {
            let _ = self.0.execute_batch("ROLLBACK");
        }
    }
}

fn read_row(row: &rusqlite::Row<'_>) -> rusqlite::Result<Row> {
    let columns = row.as_ref().column_count();
    let mut cells = Vec::with_capacity(columns);
    for column in 0..columns {
        cells.push(read_cell(row.get_ref(column)?));
    }
    Ok(Row::new(cells))
}

fn read_cell(value: ValueRef<'_>) -> Cell {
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
