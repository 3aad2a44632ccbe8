//! What operators ask of the store: lists of rooms and deaths, a room's log, and changes to a room.

use link::DeathReport;
use link::save::RoomFault;
use serde::{Deserialize, Serialize};
use wire::{InstanceId, PlayerId, RoomId};

use crate::database::{Access, Row, Transaction, params, to_json};
use crate::{Store, StoreError};

/// Lines kept in each room's own log.
const LOG_LINES_MAX: u64 = 500;

const ROOM_COLUMNS: &str = "id, owner, epoch, players, created_at, last_active_at,
                            folded_bytes + unfolded_bytes, faults, quarantined_until";

/// A room as the store knows it. Times are in Unix milliseconds.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct RoomRow {
    pub id: RoomId,
    pub owner: Option<InstanceId>,
    pub epoch: u64,
    /// Connected, as of the last save.
    pub players: Vec<PlayerId>,
    pub created_at: u64,
    pub last_active_at: u64,
    pub bytes: u64,
    pub faults: Vec<RoomFault>,
    pub quarantined_until: u64,
}

/// One page of rooms, in the order of their ids.
#[derive(Debug, Clone, Default)]
pub struct RoomQuery {
    pub after: Option<RoomId>,
    /// Only rooms to which this player is connected.
    pub player: Option<PlayerId>,
    pub limit: usize,
}

/// An edge's account of one instance's death.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Death {
    pub instance_id: InstanceId,
    pub name: String,
    /// In Unix milliseconds.
    pub at: u64,
    /// How the edge knew.
    pub reason: String,
    pub detail: String,
    /// What the instance said, if it could.
    pub report: Option<DeathReport>,
}

/// A list that cannot be read counts as empty, so that the room can still be listed and mended.
fn room_row(mut row: Row) -> Result<RoomRow, StoreError> {
    Ok(RoomRow {
        id: row.id()?,
        owner: row.text()?.parse().ok(),
        epoch: row.number()?,
        players: row.json().unwrap_or_default(),
        created_at: row.number()?,
        last_active_at: row.number()?,
        bytes: row.number()?,
        faults: row.json().unwrap_or_default(),
        quarantined_until: row.number()?,
    })
}

impl Store {
    /// One room.
    pub fn room(&self, room: &RoomId) -> Result<Option<RoomRow>, StoreError> {
        self.transact(Access::Read, |transaction| self.find_room(transaction, room, ""))
    }

    fn find_room(
        &self,
        transaction: &mut dyn Transaction,
        room: &RoomId,
        lock: &str,
    ) -> Result<Option<RoomRow>, StoreError> {
        let sql = format!(
            "SELECT {ROOM_COLUMNS} FROM rooms WHERE app = $1 AND id = $2 AND incarnation <> '' {lock}"
        );
        transaction.query_one(&sql, &params![&*self.app, room.as_str()])?.map(room_row).transpose()
    }

    /// A page of rooms.
    pub fn rooms(&self, query: &RoomQuery) -> Result<Vec<RoomRow>, StoreError> {
        // A quote inside a name is escaped, so a quoted name matches only a whole list entry.
        let player = query.player.as_ref().map(to_json).unwrap_or_default();
        let after = query.after.as_ref().map_or("", RoomId::as_str);
        let sql = format!(
            "SELECT {ROOM_COLUMNS} FROM rooms WHERE app = $1 AND id > $2 AND incarnation <> ''
             AND ($3 = '' OR replace(replace(players, '[' || $3, ''), ',' || $3, '') <> players)
             ORDER BY id LIMIT $4"
        );
        let params = params![&*self.app, after, &*player, query.limit as u64];
        self.transact(Access::Read, |transaction| {
            transaction.query(&sql, &params)?.into_iter().map(room_row).collect()
        })
    }

    /// Deletes a room's data. The tombstone's epoch fences its owner. `false` if there is no room.
    pub fn delete_room(&self, room: &RoomId) -> Result<bool, StoreError> {
        self.transact(Access::Durable, |transaction| self.bury(transaction, room))
    }

    pub(crate) fn bury(
        &self,
        transaction: &mut dyn Transaction,
        room: &RoomId,
    ) -> Result<bool, StoreError> {
        let key = params![&*self.app, room.as_str()];
        // In place: a claim that waits for this row would take a new one for none.
        let sql = "UPDATE rooms SET incarnation = '', epoch = epoch + 1, last_active_at = $3, owner = '',
                       save_seq = 0, format = 0, folded_bytes = 0, unfolded_bytes = 0, unfolded_saves = 0,
                       players = '[]', faults = '[]', seated = '[]', reservations = '{}', locked = 0,
                       queue = '', options = '{}', quarantined_until = 0, quarantines = 0,
                       move_asked = 0, created_at = 0, log_seq = 0
                   WHERE app = $1 AND id = $2 AND incarnation <> ''";
        if transaction.execute(sql, &params![&*self.app, room.as_str(), crate::unix_millis()])? == 0
        {
            return Ok(false);
        }
        for table in ["records", "saves", "room_logs", "strikes"] {
            transaction
                .execute(&format!("DELETE FROM {table} WHERE app = $1 AND room = $2"), &key)?;
        }
        Ok(true)
    }

    /// Deletes up to `limit` rooms that no one runs and that were last active before `before`, in
    /// Unix milliseconds. Gives their ids.
    pub fn expire_rooms(&self, before: u64, limit: usize) -> Result<Vec<RoomId>, StoreError> {
        let sql = format!(
            "SELECT id FROM rooms WHERE app = $1 AND owner = '' AND incarnation <> '' AND last_active_at < $2
             ORDER BY id LIMIT $3 {}",
            self.database.dialect().lock_rows
        );
        self.transact(Access::Durable, |transaction| {
            let rows = transaction.query(&sql, &params![&*self.app, before, limit as u64])?;
            let rooms = rows.into_iter().map(|mut row| row.id()).collect::<Result<Vec<_>, _>>()?;
            rooms.iter().try_for_each(|room| self.bury(transaction, room).map(drop))?;
            Ok(rooms)
        })
    }

    /// Asks a room's owner to give it up. `false` if it has none.
    pub fn ask_move(&self, room: &RoomId) -> Result<bool, StoreError> {
        let sql = "UPDATE rooms SET move_asked = 1 WHERE app = $1 AND id = $2 AND owner <> ''";
        self.transact(Access::Durable, |transaction| {
            Ok(transaction.execute(sql, &params![&*self.app, room.as_str()])? > 0)
        })
    }

    /// Asks a room's owner to give it up, unless it has a player.
    pub fn ask_move_if_empty(&self, room: &RoomId) -> Result<(), StoreError> {
        let sql = "UPDATE rooms SET move_asked = 1
                   WHERE app = $1 AND id = $2 AND owner <> '' AND players = '[]'";
        self.transact(Access::Lazy, |transaction| {
            transaction.execute(sql, &params![&*self.app, room.as_str()]).map(drop)
        })
    }

    /// Puts a fault in force, or clears them all. `false` if there is no room.
    pub fn set_fault(&self, room: &RoomId, fault: RoomFault) -> Result<bool, StoreError> {
        self.transact(Access::Durable, |transaction| {
            let lock = self.database.dialect().lock_rows;
            let Some(RoomRow { mut faults, .. }) = self.find_room(transaction, room, lock)? else {
                return Ok(false);
            };
            if fault == RoomFault::Clear {
                faults.clear();
            } else if !faults.contains(&fault) {
                faults.push(fault);
            }
            let sql = "UPDATE rooms SET faults = $3 WHERE app = $1 AND id = $2";
            Ok(transaction.execute(sql, &params![&*self.app, room.as_str(), &*to_json(&faults)])?
                > 0)
        })
    }

    /// Up to `limit` lines of a room's log that come after number `after`, each with its number.
    pub fn room_log(
        &self,
        room: &RoomId,
        after: u64,
        limit: usize,
    ) -> Result<Vec<(u64, String)>, StoreError> {
        let sql = "SELECT seq, line FROM room_logs WHERE app = $1 AND room = $2 AND seq > $3
                   ORDER BY seq LIMIT $4";
        self.transact(Access::Read, |transaction| {
            let rows =
                transaction.query(sql, &params![&*self.app, room.as_str(), after, limit as u64])?;
            rows.into_iter().map(|mut row| Ok((row.number()?, row.text()?))).collect()
        })
    }

    /// Adds an edge's lines to a room's log.
    pub fn add_to_log(&self, room: &RoomId, lines: &[String]) -> Result<(), StoreError> {
        self.transact(Access::Lazy, |transaction| self.append_logs(transaction, &[(room, lines)]))
    }

    pub(crate) fn append_logs(
        &self,
        transaction: &mut dyn Transaction,
        logs: &[(&RoomId, &[String])],
    ) -> Result<(), StoreError> {
        let app = &*self.app;
        let logs: Vec<_> = logs.iter().filter(|(_, lines)| !lines.is_empty()).collect();
        let sql = "UPDATE rooms SET log_seq = log_seq + $3
                   WHERE app = $1 AND id = $2 AND incarnation <> '' RETURNING log_seq";
        let counts =
            logs.iter().map(|(room, lines)| params![app, room.as_str(), lines.len() as u64]);
        let last_numbers = transaction.query_each(sql, &counts.collect::<Vec<_>>())?;

        let (mut inserts, mut trims) = (Vec::new(), Vec::new());
        for ((room, lines), mut rows) in logs.into_iter().zip(last_numbers) {
            let Some(mut row) = rows.pop() else { continue };
            let last = row.number()?;
            let numbered = lines.iter().zip(last + 1 - lines.len() as u64..);
            inserts.extend(numbered.map(|(line, seq)| params![app, room.as_str(), seq, &**line]));
            if last > LOG_LINES_MAX {
                trims.push(params![app, room.as_str(), last - LOG_LINES_MAX]);
            }
        }
        let sql = "INSERT INTO room_logs (app, room, seq, line) VALUES ($1, $2, $3, $4)";
        transaction.query_each(sql, &inserts)?;
        let sql = "DELETE FROM room_logs WHERE app = $1 AND room = $2 AND seq <= $3";
        transaction.query_each(sql, &trims).map(drop)
    }

    /// Recent deaths, the newest first. One that cannot be read is left out.
    pub fn deaths(&self) -> Result<Vec<Death>, StoreError> {
        let sql = "SELECT death FROM deaths WHERE app = $1 ORDER BY at DESC, instance";
        let rows = self.transact(Access::Read, |reader| reader.query(sql, &params![&*self.app]))?;
        Ok(rows.into_iter().filter_map(|mut row| row.json().ok()).collect())
    }
}
