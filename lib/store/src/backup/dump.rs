//! Writes a backup from one snapshot, which holds up no save.

use std::io::Write;

use super::error::BackupError;
use super::file::{Contents, Entry, Player, Room, Version, Writer};
use super::mail;
use crate::database::{Access, Database, Param, Pipeline, Row, Transaction, params};
use crate::error::StoreError;

/// Rows are read in pages, so that memory does not grow with the store.
pub(super) const PAGE_ROWS: u64 = 128;
/// A page of saves is shorter, because one save can be as large as its room.
const PAGE_SAVES: u64 = 4;

/// A table whose rows belong to a room.
struct Table {
    name: &'static str,
    key_column: &'static str,
    value_column: &'static str,
    page_rows: u64,
    read_entry: fn(Row) -> Result<Entry, StoreError>,
}

/// Values are copied unverified, so one damaged room does not keep the others from being backed up.
const ROOM_TABLES: [Table; 3] = [
    Table {
        name: "records",
        key_column: "key",
        value_column: "value",
        page_rows: PAGE_ROWS,
        read_entry: |mut row| Ok(Entry::Record { key: row.bytes()?, value: row.bytes()? }),
    },
    Table {
        name: "saves",
        key_column: "seq",
        value_column: "writes",
        page_rows: PAGE_SAVES,
        read_entry: |mut row| Ok(Entry::Save { seq: row.number()?, writes: row.bytes()? }),
    },
    Table {
        name: "room_logs",
        key_column: "seq",
        value_column: "line",
        page_rows: PAGE_ROWS,
        read_entry: |mut row| Ok(Entry::Log { seq: row.number()?, line: row.text()? }),
    },
];

pub(crate) fn back_up(
    database: &Database,
    only: Option<&str>,
    out: impl Write,
) -> Result<Contents, BackupError> {
    let mut tx = database.begin(Access::Read)?;
    let games = match only {
        Some(app) => vec![app.to_owned()],
        None => list_games(&mut *tx)?,
    };
    let mut version = Version::OnlyRooms;
    for app in &games {
        version = version.max(version_for(&mut *tx, app)?);
    }
    let mut writer = Writer::new(out, version)?;
    let mut contents = Contents::new();
    for app in games {
        let rooms = write_game(&mut *tx, &mut writer, &app)?;
        write_players(&mut *tx, &mut writer, &app)?;
        mail::write_all(&mut *tx, &mut writer, &app)?;
        contents.insert(app, rooms);
    }
    tx.commit(&Pipeline::default())?;
    writer.finish()?;
    Ok(contents)
}

fn version_for(tx: &mut dyn Transaction, app: &str) -> Result<Version, StoreError> {
    if mail::has_rows(tx, app)? {
        return Ok(Version::WithMail);
    }
    let sql = "SELECT digest FROM players WHERE app = $1 LIMIT 1";
    let has_players = tx.query_one(sql, &params![app])?.is_some();
    Ok(if has_players { Version::WithPlayers } else { Version::OnlyRooms })
}

fn list_games(tx: &mut dyn Transaction) -> Result<Vec<String>, StoreError> {
    let rows = tx.query("SELECT DISTINCT app FROM rooms ORDER BY app", &[])?;
    rows.into_iter().map(|mut row| row.text()).collect()
}

/// Writes a game's rooms, and counts them.
fn write_game(
    tx: &mut dyn Transaction,
    writer: &mut Writer<impl Write>,
    app: &str,
) -> Result<u64, BackupError> {
    writer.add(&Entry::Game(app.into()))?;
    let sql = "SELECT id, epoch, format, save_seq, log_seq, folded_bytes, unfolded_bytes,
                      unfolded_saves, created_at, locked, seated, queue, options
               FROM rooms WHERE app = $1 AND id > $2 AND incarnation <> '' ORDER BY id LIMIT $3";
    let mut last_id = String::new();
    let mut rooms = 0;
    loop {
        let page = tx.query(sql, &params![app, &last_id, PAGE_ROWS])?;
        if page.is_empty() {
            return Ok(rooms);
        }
        for row in page {
            let room = read_room(row)?;
            last_id = room.id.clone();
            writer.add(&Entry::Room(room.into()))?;
            for table in &ROOM_TABLES {
                write_table(tx, writer, app, &last_id, table)?;
            }
            rooms += 1;
        }
    }
}

fn write_players(
    tx: &mut dyn Transaction,
    writer: &mut Writer<impl Write>,
    app: &str,
) -> Result<(), BackupError> {
    let sql = "SELECT digest, banned_until, erased_at, erasing FROM players
               WHERE app = $1 AND digest > $2 ORDER BY digest LIMIT $3";
    let mut last_digest = String::new();
    loop {
        let page = tx.query(sql, &params![app, &last_digest, PAGE_ROWS])?;
        if page.is_empty() {
            return Ok(());
        }
        for mut row in page {
            last_digest = row.text()?;
            writer.add(&Entry::Player(Player {
                digest: last_digest.clone(),
                banned_until: row.number()?,
                erased_at: row.number()?,
                is_being_erased: !row.text()?.is_empty(),
            }))?;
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

/// Writes one room's rows of a table, in the order of their keys.
fn write_table(
    tx: &mut dyn Transaction,
    writer: &mut Writer<impl Write>,
    app: &str,
    room: &str,
    table: &Table,
) -> Result<(), BackupError> {
    let Table { name, key_column, value_column, page_rows, read_entry } = *table;
    let mut last_entry = None;
    loop {
        let mut params = params![app, room, page_rows];
        // The first page has no lower bound, because a record's key may be empty.
        let mut lower_bound = String::new();
        if let Some(last_entry) = &last_entry {
            params.push(key_of(last_entry));
            lower_bound = format!("AND {key_column} > $4");
        }
        let sql = format!(
            "SELECT {key_column}, {value_column} FROM {name}
             WHERE app = $1 AND room = $2 {lower_bound} ORDER BY {key_column} LIMIT $3"
        );
        let page = tx.query(&sql, &params)?;
        let is_last_page = (page.len() as u64) < page_rows;
        for row in page {
            let entry = read_entry(row)?;
            writer.add(&entry)?;
            last_entry = Some(entry);
        }
        if is_last_page {
            return Ok(());
        }
    }
}

fn key_of(entry: &Entry) -> Param<'_> {
    match entry {
        Entry::Record { key, .. } => key.into(),
        Entry::Save { seq, .. } | Entry::Log { seq, .. } => (*seq).into(),
        Entry::Game(_) | Entry::Room(_) | Entry::Player(_) | Entry::Mail(_) | Entry::End => {
            unreachable!("no room's table holds these")
        }
    }
}
