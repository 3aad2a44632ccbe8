//! Backups: one file, which either database writes and reads a page at a time.

mod file;
mod restore;

use std::collections::BTreeMap;
use std::io::{Read, Write};

use self::file::{Entry, Reader, Room, Writer};
use crate::database::{Access, Param, Row, Transaction, params};
use crate::{Store, StoreError};

/// Rows read at once. One save can be as large as its room.
const PAGE_ROWS: u64 = 128;
const PAGE_SAVES: u64 = 4;

/// How many rooms each game has in a backup.
pub type Contents = BTreeMap<String, u64>;

/// A backup or a restore failed, and the store is as it was.
#[derive(Debug, thiserror::Error)]
pub enum BackupError {
    #[error(transparent)]
    Store(#[from] StoreError),
    #[error(transparent)]
    File(#[from] std::io::Error),
    #[error("it is not a file from `roomd backup`")]
    NotABackup,
    #[error("it has backup version {0}, from another release of roomd")]
    Version(u32),
    #[error("it is damaged: {0}")]
    Damaged(&'static str),
    #[error("room {room} is in save format {format}, from a newer roomd")]
    TooNew { room: String, format: u64 },
    #[error("it does not hold the game `{0}`")]
    NoSuchGame(String),
    #[error("the game `{0}` has rooms in this store already; --replace deletes them")]
    Occupied(String),
}

/// Reads a whole backup, and changes nothing.
pub fn check_backup(input: impl Read) -> Result<Contents, BackupError> {
    let (mut reader, mut games) = (Reader::new(input)?, Vec::new());
    while let Some(entry) = reader.next()? {
        match (entry, games.last_mut()) {
            (Entry::Game(app), _) => games.push((app, 0)),
            (Entry::Room(_), Some((_, rooms))) => *rooms += 1,
            _ => {}
        }
    }
    Ok(games.into_iter().collect())
}

impl Store {
    /// Writes the rooms of the `only` game, or of every game, as they were at one moment.
    pub fn back_up(&self, only: Option<&str>, out: impl Write) -> Result<Contents, BackupError> {
        let (mut reader, mut writer) =
            (self.database.begin(Access::Read, self.lock_wait)?, Writer::new(out)?);
        let games = match only {
            Some(app) => vec![app.to_owned()],
            None => {
                let rows = reader.query("SELECT DISTINCT app FROM rooms ORDER BY app", &[])?;
                rows.into_iter().map(|mut row| row.text()).collect::<Result<_, _>>()?
            }
        };
        let mut contents = Contents::new();
        for app in games {
            let rooms = write_game(&mut *reader, &mut writer, &app)?;
            contents.insert(app, rooms);
        }
        reader.commit()?;
        writer.finish().map(|()| contents)
    }
}

fn write_game(
    reader: &mut dyn Transaction,
    writer: &mut Writer<impl Write>,
    app: &str,
) -> Result<u64, BackupError> {
    writer.add(&Entry::Game(app.into()))?;
    let sql =
        "SELECT id, epoch, format, save_seq, log_seq, folded_bytes, unfolded_bytes, unfolded_saves,
                      created_at, locked, seated, queue, options
               FROM rooms WHERE app = $1 AND id > $2 AND incarnation <> '' ORDER BY id LIMIT $3";
    let (mut after, mut rooms) = (String::new(), 0);
    loop {
        let page = reader.query(sql, &params![app, &*after, PAGE_ROWS])?;
        if page.is_empty() {
            return Ok(rooms);
        }
        for row in page {
            let room = read_room(row)?;
            (after, rooms) = (room.id.clone(), rooms + 1);
            writer.add(&Entry::Room(room.into()))?;
            write_parts(reader, writer, app, &after)?;
        }
    }
}

fn read_room(mut row: Row) -> Result<Room, StoreError> {
    Ok(Room {
        id: row.text()?,
        epoch: row.number()?,
        format: row.number()?,
        save_seq: row.number()?,
        log_seq: row.number()?,
        folded_bytes: row.number()?,
        unfolded_bytes: row.number()?,
        unfolded_saves: row.number()?,
        created_at: row.number()?,
        locked: row.number()?,
        seated: row.text()?,
        queue: row.text()?,
        options: row.text()?,
    })
}

/// Values are copied as they are, so one damaged room does not keep the others from being saved.
fn write_parts(
    reader: &mut dyn Transaction,
    writer: &mut Writer<impl Write>,
    app: &str,
    room: &str,
) -> Result<(), BackupError> {
    type ReadRow = fn(Row) -> Result<Entry, StoreError>;
    let parts: [(&str, &str, &str, u64, ReadRow); 3] = [
        ("records", "key", "value", PAGE_ROWS, |mut row| {
            Ok(Entry::Record { key: row.bytes()?, value: row.bytes()? })
        }),
        ("saves", "seq", "writes", PAGE_SAVES, |mut row| {
            Ok(Entry::Save { seq: row.number()?, writes: row.bytes()? })
        }),
        ("room_logs", "seq", "line", PAGE_ROWS, |mut row| {
            Ok(Entry::Log { seq: row.number()?, line: row.text()? })
        }),
    ];
    for (table, key, value, limit, read) in parts {
        let mut last: Option<Entry> = None;
        loop {
            let after = match &last {
                Some(Entry::Record { key, .. }) => Some(Param::from(&**key)),
                Some(Entry::Save { seq, .. } | Entry::Log { seq, .. }) => Some(Param::from(*seq)),
                _ => None,
            };
            let onward = after.map(|_| format!("AND {key} > $4")).unwrap_or_default();
            let sql = format!(
                "SELECT {key}, {value} FROM {table} WHERE app = $1 AND room = $2 {onward} ORDER BY {key} LIMIT $3"
            );
            let mut params = params![app, room, limit];
            params.extend(after);
            let page = reader.query(&sql, &params)?;
            let is_last_page = (page.len() as u64) < limit;
            for row in page {
                writer.add(last.insert(read(row)?))?;
            }
            if is_last_page {
                break;
            }
        }
    }
    Ok(())
}
