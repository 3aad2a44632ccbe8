//! Puts a backup in the place of a game's rooms, in one transaction.

use std::io::Read;

use link::save;
use wire::RoomId;

use super::file::{Entry, Reader, Room};
use super::{BackupError, Contents, PAGE_ROWS};
use crate::database::{Access, Transaction, params};
use crate::{Store, StoreError};

/// Records are sent together, up to about this many bytes.
const BATCH_BYTES: usize = 1024 * 1024;

const OUT_OF_ORDER: BackupError = BackupError::Damaged("its entries are out of order");

impl Store {
    /// Makes the `only` game, or each game in the backup, hold exactly the backup's rooms. Each gets
    /// a new incarnation, and an epoch that fences its owner. Unless the caller may `replace`, a
    /// game that has rooms is refused. `now` is in Unix milliseconds.
    pub fn restore(
        &self,
        input: impl Read,
        only: Option<&str>,
        replace: bool,
        now: u64,
    ) -> Result<Contents, BackupError> {
        let (mut reader, mut contents) = (Reader::new(input)?, Contents::new());
        let mut transaction = self.database.begin(Access::Bulk, self.lock_wait)?;
        let mut next = reader.next()?;
        while let Some(entry) = next {
            let Entry::Game(app) = entry else { return Err(OUT_OF_ORDER) };
            next = reader.next()?;
            if only.is_some_and(|only| only != app) {
                while !matches!(next, None | Some(Entry::Game(_))) {
                    next = reader.next()?;
                }
                continue;
            }
            let (game, mut rooms) = (self.for_app(&app), 0);
            game.clear(&mut *transaction, replace)?;
            while let Some(Entry::Room(room)) = &next {
                let id = game.restore_row(&mut *transaction, room, now)?;
                next = game.restore_parts(&mut *transaction, &id, &mut reader)?;
                rooms += 1;
            }
            contents.insert(app, rooms);
        }
        if let Some(only) = only.filter(|_| contents.is_empty()) {
            return Err(BackupError::NoSuchGame(only.into()));
        }
        transaction.commit()?;
        Ok(contents)
    }

    fn clear(&self, transaction: &mut dyn Transaction, replace: bool) -> Result<(), BackupError> {
        let sql = "SELECT id FROM rooms WHERE app = $1 AND id > $2 AND incarnation <> '' ORDER BY id LIMIT $3";
        let mut after = String::new();
        loop {
            let page = transaction.query(sql, &params![&*self.app, &*after, PAGE_ROWS])?;
            if page.is_empty() {
                return Ok(());
            } else if !replace {
                return Err(BackupError::Occupied(self.app.to_string()));
            }
            for mut row in page {
                let room: RoomId = row.id()?;
                self.bury(transaction, &room)?;
                after = room.to_string();
            }
        }
    }

    /// The room counts as active now, or retention would take what has just been brought back.
    fn restore_row(
        &self,
        transaction: &mut dyn Transaction,
        room: &Room,
        now: u64,
    ) -> Result<RoomId, BackupError> {
        let id: RoomId =
            room.id.parse().map_err(|_| BackupError::Damaged("a room's id is not valid"))?;
        if room.format > save::FORMAT.into() {
            return Err(BackupError::TooNew { room: room.id.clone(), format: room.format });
        }
        // This locks the row, and empties a room that a player has made since the game was cleared.
        self.create_rooms(transaction, &[&id], now)?;
        self.bury(transaction, &id)?;
        let sql = "UPDATE rooms SET epoch = CASE WHEN epoch > $3 THEN epoch ELSE $3 + 1 END,
                       format = $4, save_seq = $5, log_seq = $6, folded_bytes = $7, unfolded_bytes = $8,
                       unfolded_saves = $9, created_at = $10, locked = $11, seated = $12, queue = $13,
                       options = $14, incarnation = $15, last_active_at = $16
                   WHERE app = $1 AND id = $2";
        let incarnation = wire::random_token();
        #[rustfmt::skip]
        let params = params![
            &*self.app, id.as_str(), room.epoch, room.format, room.save_seq, room.log_seq,
            room.folded_bytes, room.unfolded_bytes, room.unfolded_saves, room.created_at, room.locked,
            &*room.seated, &*room.queue, &*room.options, &*incarnation, now,
        ];
        transaction.execute(sql, &params)?;
        Ok(id)
    }

    /// Gives the first entry that is not part of this room.
    fn restore_parts(
        &self,
        transaction: &mut dyn Transaction,
        room: &RoomId,
        reader: &mut Reader<impl Read>,
    ) -> Result<Option<Entry>, BackupError> {
        let (mut batch, mut bytes) = (Vec::new(), 0);
        loop {
            let next = reader.next()?;
            bytes += size_of::<Entry>()
                + match &next {
                    Some(Entry::Record { key, value }) => key.len() + value.len(),
                    Some(Entry::Save { writes, .. }) => writes.len(),
                    Some(Entry::Log { line, .. }) => line.len(),
                    _ => return Ok(self.insert_parts(transaction, room, &batch).map(|()| next)?),
                };
            batch.extend(next);
            if bytes >= BATCH_BYTES {
                self.insert_parts(transaction, room, &std::mem::take(&mut batch))?;
                bytes = 0;
            }
        }
    }

    fn insert_parts(
        &self,
        transaction: &mut dyn Transaction,
        room: &RoomId,
        parts: &[Entry],
    ) -> Result<(), StoreError> {
        let (app, room) = (&*self.app, room.as_str());
        let (mut records, mut saves, mut lines) = (Vec::new(), Vec::new(), Vec::new());
        for part in parts {
            match part {
                Entry::Record { key, value } => records.push(params![app, room, &**key, &**value]),
                Entry::Save { seq, writes } => saves.push(params![app, room, *seq, &**writes]),
                Entry::Log { seq, line } => lines.push(params![app, room, *seq, &**line]),
                Entry::Game(_) | Entry::Room(_) | Entry::End => {}
            }
        }
        for (table, rows) in [
            ("records (app, room, key, value)", records),
            ("saves (app, room, seq, writes)", saves),
            ("room_logs (app, room, seq, line)", lines),
        ] {
            transaction
                .query_each(&format!("INSERT INTO {table} VALUES ($1, $2, $3, $4)"), &rows)?;
        }
        Ok(())
    }
}
