//! Puts a backup in the place of a game's rooms, in one transaction.

use std::io::Read;

use link::save;
use wire::RoomId;

use super::dump::PAGE_ROWS;
use super::error::BackupError;
use super::file::{Contents, Entry, Reader, Room};
use super::mail;
use super::players::ErasureCheck;
use crate::database::{Access, Database, Pipeline, Transaction, params};
use crate::error::StoreError;
use crate::queries::rooms;

/// Rows are sent together up to about this size, which saves round trips and bounds memory.
const BATCH_BYTES: usize = 1024 * 1024;

pub(crate) fn restore(
    database: &Database,
    input: impl Read,
    only: Option<&str>,
    replace: bool,
    now: u64,
) -> Result<Contents, BackupError> {
    let mut reader = Reader::new(input)?;
    let mut tx = database.begin(Access::Bulk)?;
    let mut contents = Contents::new();
    let mut next = reader.next()?;
    while let Some(entry) = next {
        let Entry::Game(app) = entry else {
            return Err(BackupError::Damaged("its entries are out of order"));
        };
        next = reader.next()?;
        if only.is_some_and(|only| only != app) {
            while !matches!(next, None | Some(Entry::Game(_))) {
                next = reader.next()?;
            }
            continue;
        }

        let mut erasures = ErasureCheck::begin(&mut *tx, &app)?;
        clear_game(&mut *tx, &app, replace)?;
        let mut rooms = 0;
        while let Some(Entry::Room(room)) = &next {
            let id = restore_row(&mut *tx, &app, room, now)?;
            next = restore_parts(&mut *tx, &app, &id, &mut reader)?;
            rooms += 1;
        }
        while let Some(Entry::Player(player)) = &next {
            erasures.restore_player(&mut *tx, player)?;
            next = reader.next()?;
        }
        mail::clear(&mut *tx, &app)?;
        while let Some(Entry::Mail(row)) = &next {
            mail::insert(&mut *tx, &app, row)?;
            next = reader.next()?;
        }
        erasures.repeat_in_all_rooms(&mut *tx, now)?;
        contents.insert(app, rooms);
    }
    if let Some(only) = only
        && contents.is_empty()
    {
        return Err(BackupError::NoSuchGame(only.into()));
    }
    tx.commit(&Pipeline::default())?;
    Ok(contents)
}

/// Deletes every room of a game if the caller may `replace` them, and otherwise refuses any.
fn clear_game(tx: &mut dyn Transaction, app: &str, replace: bool) -> Result<(), BackupError> {
    let sql = "SELECT id FROM rooms WHERE app = $1 AND id > $2 AND incarnation <> ''
               ORDER BY id LIMIT $3";
    let mut last_id = String::new();
    loop {
        let page = tx.query(sql, &params![app, &last_id, PAGE_ROWS])?;
        if page.is_empty() {
            return Ok(());
        }
        if !replace {
            return Err(BackupError::Occupied(app.into()));
        }
        for mut row in page {
            let room: RoomId = row.id()?;
            rooms::delete(tx, app, &room)?;
            last_id = room.to_string();
        }
    }
}

/// The room counts as active now, or retention would take what has just been brought back.
pub(super) fn restore_row(
    tx: &mut dyn Transaction,
    app: &str,
    room: &Room,
    now: u64,
) -> Result<RoomId, BackupError> {
    let id: RoomId =
        room.id.parse().map_err(|_| BackupError::Damaged("a room's id is not valid"))?;
    if room.format > save::FORMAT.into() {
        return Err(BackupError::TooNew { room: room.id.clone(), format: room.format });
    }
    // This locks the row, and empties a room that a player has made since the game was cleared.
    rooms::create(tx, app, &id, now)?;
    rooms::delete(tx, app, &id)?;

    let sql = "UPDATE rooms SET epoch = CASE WHEN epoch > $3 THEN epoch ELSE $3 + 1 END,
                   format = $4, save_seq = $5, log_seq = $6, folded_bytes = $7, unfolded_bytes = $8,
                   unfolded_saves = $9, created_at = $10, locked = $11, seated = $12, queue = $13,
                   options = $14, incarnation = $15, last_active_at = $16
               WHERE app = $1 AND id = $2";
    let incarnation = wire::random_token();
    let params = params![
        app,
        &id,
        room.epoch,
        room.format,
        room.save_seq,
        room.log_seq,
        room.folded_bytes,
        room.unfolded_bytes,
        room.unfolded_saves,
        room.created_at,
        room.locked,
        &room.seated,
        &room.queue,
        &room.options,
        &incarnation,
        now,
    ];
    tx.execute(sql, &params)?;
    Ok(id)
}

/// Inserts a room's records, saves and log lines. Gives the first entry that is none of those.
fn restore_parts(
    tx: &mut dyn Transaction,
    app: &str,
    room: &RoomId,
    reader: &mut Reader<impl Read>,
) -> Result<Option<Entry>, BackupError> {
    let mut batch = Vec::new();
    let mut batch_bytes = 0;
    loop {
        let next = reader.next()?;
        let payload_bytes = match &next {
            Some(Entry::Record { key, value }) => key.len() + value.len(),
            Some(Entry::Save { writes, .. }) => writes.len(),
            Some(Entry::Log { line, .. }) => line.len(),
            Some(
                Entry::Game(_) | Entry::Room(_) | Entry::Player(_) | Entry::Mail(_) | Entry::End,
            )
            | None => {
                insert_parts(tx, app, room, &batch)?;
                return Ok(next);
            }
        };
        batch.extend(next);
        batch_bytes += size_of::<Entry>() + payload_bytes;
        if batch_bytes >= BATCH_BYTES {
            insert_parts(tx, app, room, &batch)?;
            batch.clear();
            batch_bytes = 0;
        }
    }
}

pub(super) fn insert_parts(
    tx: &mut dyn Transaction,
    app: &str,
    room: &RoomId,
    parts: &[Entry],
) -> Result<(), StoreError> {
    let mut records = Vec::new();
    let mut saves = Vec::new();
    let mut lines = Vec::new();
    for part in parts {
        match part {
            Entry::Record { key, value } => records.push(params![app, room, key, value]),
            Entry::Save { seq, writes } => saves.push(params![app, room, *seq, writes]),
            Entry::Log { seq, line } => lines.push(params![app, room, *seq, line]),
            Entry::Game(_) | Entry::Room(_) | Entry::Player(_) | Entry::Mail(_) | Entry::End => {
                unreachable!("these end a room's parts")
            }
        }
    }
    tx.query_each("INSERT INTO records (app, room, key, value) VALUES ($1, $2, $3, $4)", &records)?;
    tx.query_each("INSERT INTO saves (app, room, seq, writes) VALUES ($1, $2, $3, $4)", &saves)?;
    tx.query_each("INSERT INTO room_logs (app, room, seq, line) VALUES ($1, $2, $3, $4)", &lines)?;
    Ok(())
}
