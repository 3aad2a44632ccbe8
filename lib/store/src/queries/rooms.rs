//! A room's row: making it, finding it, and deleting it.
//!
//! A deleted room leaves a tombstone, which is a row with no incarnation. The tombstone keeps the
//! epoch, so a room's epoch never falls, even across a delete.

use link::save::RoomFault;
use wire::{InstanceId, PlayerId, RoomId};

use super::mail::saving;
use crate::clock::unix_millis;
use crate::database::{Row, Transaction, params, to_json};
use crate::error::StoreError;
use crate::policy::quarantine::SUSPENDED_UNTIL;

/// A new room starts at this epoch, which is that of the highest tombstone that has been swept away.
pub(super) const EPOCH_FLOOR: &str =
    "(SELECT coalesce(max(value), 0) FROM meta WHERE key = 'epoch_floor')";

/// Makes the room `$2` with the incarnation `$3` at the time `$4`, or a new one on its tombstone.
/// An existing room is left alone.
pub(super) const CREATE: &str = "
    INSERT INTO rooms (app, id, incarnation, created_at, last_active_at, epoch)
    VALUES ($1, $2, $3, $4, $4, (SELECT coalesce(max(value), 0) FROM meta WHERE key = 'epoch_floor'))
    ON CONFLICT (app, id) DO UPDATE SET incarnation = $3, created_at = $4, last_active_at = $4
    WHERE rooms.incarnation = ''";

/// Notes the queue `$3` and the options `$4` with which a room has just been made.
pub(super) const SET_ORIGIN: &str =
    "UPDATE rooms SET queue = $3, options = $4 WHERE app = $1 AND id = $2";

/// Stands in the column `queue` of a room that the backend has made. No real queue has a space in its name.
pub(super) const BACKEND_QUEUE: &str = " backend";

/// The tables whose rows belong to a room, and go with it.
const ROOM_TABLES: [&str; 9] = [
    "records",
    "saves",
    "checkpoints",
    "undo_records",
    "room_logs",
    "strikes",
    "suspects",
    "inbox",
    "listings",
];

/// The columns that [`read_row`] takes from a row.
const COLUMNS: &str = "id, owner, epoch, players, created_at, last_active_at,
                       folded_bytes + unfolded_bytes, faults, quarantined_until,
                       game_version, closed, format";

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
    /// As of the last save. It is empty if an older release made that.
    pub game_version: String,
    pub closed: bool,
    /// The save format of its records.
    pub format: u64,
}

impl RoomRow {
    /// Whether an operator has stopped the room until it is released.
    pub fn is_suspended(&self) -> bool {
        self.quarantined_until == SUSPENDED_UNTIL
    }
}

/// One page of rooms, in the order of their ids.
#[derive(Debug, Clone, Default)]
pub struct RoomQuery {
    pub after: Option<RoomId>,
    /// Only rooms to which this player is connected.
    pub player: Option<PlayerId>,
    /// Only rooms in which this player has a seat, connected or not.
    pub seated: Option<PlayerId>,
    /// Only rooms that have an owner.
    pub is_running: bool,
    pub limit: usize,
}

/// A list that cannot be read counts as empty, so that the room can still be listed and mended.
fn read_row(mut row: Row) -> Result<RoomRow, StoreError> {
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
        game_version: row.text()?,
        closed: row.flag()?,
        format: row.number()?,
    })
}

pub(crate) fn create(
    tx: &mut dyn Transaction,
    app: &str,
    room: &RoomId,
    now: u64,
) -> Result<(), StoreError> {
    tx.execute(CREATE, &params![app, room, &wire::random_token(), now]).map(drop)
}

/// A room as a backend's request to make it has found it.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Made {
    pub incarnation: String,
    /// Whether this very request has made it.
    pub is_new: bool,
    /// Whether the backend has made it, with these options.
    pub is_as_asked: bool,
}

/// Makes a room for the backend, unless there is one. `options` is JSON.
pub(crate) fn make(
    tx: &mut dyn Transaction,
    app: &str,
    room: &RoomId,
    options: &str,
    now: u64,
) -> Result<Made, StoreError> {
    let is_new = tx.execute(CREATE, &params![app, room, &wire::random_token(), now])? > 0;
    if is_new {
        tx.execute(SET_ORIGIN, &params![app, room, BACKEND_QUEUE, options])?;
    }
    let sql = "SELECT incarnation, queue, options FROM rooms WHERE app = $1 AND id = $2";
    let mut row = tx.query_one(sql, &params![app, room])?.expect("the row is locked");
    let incarnation = row.text()?;
    let is_backends = row.text()? == BACKEND_QUEUE;
    // The order of keys does not matter.
    let is_same = row.json::<serde_json::Value>().ok() == serde_json::from_str(options).ok();
    Ok(Made { incarnation, is_new, is_as_asked: is_backends && is_same })
}

/// Deletes a room, unless another has taken its place since.
pub(crate) fn unmake(
    tx: &mut dyn Transaction,
    app: &str,
    room: &RoomId,
    incarnation: &str,
) -> Result<(), StoreError> {
    let lock = tx.dialect().lock_rows;
    let sql =
        format!("SELECT id FROM rooms WHERE app = $1 AND id = $2 AND incarnation = $3 {lock}");
    if tx.query_one(&sql, &params![app, room, incarnation])?.is_some() {
        delete(tx, app, room)?;
    }
    Ok(())
}

pub(crate) fn find(
    tx: &mut dyn Transaction,
    app: &str,
    room: &RoomId,
) -> Result<Option<RoomRow>, StoreError> {
    select_one(tx, app, room, "")
}

pub(super) fn find_and_lock(
    tx: &mut dyn Transaction,
    app: &str,
    room: &RoomId,
) -> Result<Option<RoomRow>, StoreError> {
    let lock = tx.dialect().lock_rows;
    select_one(tx, app, room, lock)
}

fn select_one(
    tx: &mut dyn Transaction,
    app: &str,
    room: &RoomId,
    lock: &str,
) -> Result<Option<RoomRow>, StoreError> {
    let sql = format!(
        "SELECT {COLUMNS} FROM rooms WHERE app = $1 AND id = $2 AND incarnation <> '' {lock}"
    );
    tx.query_one(&sql, &params![app, room])?.map(read_row).transpose()
}

pub(crate) fn list(
    tx: &mut dyn Transaction,
    app: &str,
    query: &RoomQuery,
) -> Result<Vec<RoomRow>, StoreError> {
    // A quote inside a name is escaped, so a quoted name matches only a whole list entry.
    let player = query.player.as_ref().or(query.seated.as_ref());
    let quoted_player = player.map(to_json).unwrap_or_default();
    let list = if query.player.is_some() { "players" } else { "seated" };
    let after = query.after.as_ref().map_or("", RoomId::as_str);
    // With a plain condition, SQLite would go through the sleeping rooms too, to save a sort.
    let running = "AND id IN (SELECT id FROM rooms WHERE app = $1 AND owner > '')";
    let has_owner = if query.is_running { running } else { "" };
    let sql = format!(
        "SELECT {COLUMNS} FROM rooms WHERE app = $1 AND id > $2 AND incarnation <> '' {has_owner}
         AND ($3 = '' OR replace(replace({list}, '[' || $3, ''), ',' || $3, '') <> {list})
         ORDER BY id LIMIT $4"
    );
    let rows = tx.query(&sql, &params![app, after, &quoted_player, query.limit as u64])?;
    rows.into_iter().map(read_row).collect()
}

/// Turns a room into a tombstone, whose higher epoch fences the owner. Gives `false` if there is no
/// room.
pub(crate) fn delete(
    tx: &mut dyn Transaction,
    app: &str,
    room: &RoomId,
) -> Result<bool, StoreError> {
    // The row is updated in place. If it were deleted and inserted, a claim that waits for its lock
    // would not see the new row.
    let sql = "UPDATE rooms SET incarnation = '', epoch = epoch + 1, last_active_at = $3, owner = '',
                   save_seq = 0, format = 0, folded_bytes = 0, unfolded_bytes = 0, unfolded_saves = 0,
                   players = '[]', faults = '[]', seated = '[]', reservations = '{}', locked = 0,
                   queue = '', options = '{}', quarantined_until = 0, quarantines = 0,
                   move_asked = 0, move_to = '', move_reason = '', created_at = 0, log_seq = 0,
                   game_version = '', closed = 0, refused = '[]',
                   checkpointed_at = 0, checkpoint_base = ''
               WHERE app = $1 AND id = $2 AND incarnation <> ''";
    let existed = tx.execute(sql, &params![app, room, unix_millis()])? > 0;
    if existed {
        saving::forget_room(tx, app, room)?;
        for table in ROOM_TABLES {
            let sql = format!("DELETE FROM {table} WHERE app = $1 AND room = $2");
            tx.execute(&sql, &params![app, room])?;
        }
    }
    Ok(existed)
}

/// A room that has an alarm, or waits for a reply, is still in use.
pub(crate) fn expire(
    tx: &mut dyn Transaction,
    app: &str,
    before: u64,
    limit: usize,
) -> Result<Vec<RoomId>, StoreError> {
    let lock = tx.dialect().lock_rows;
    let sql = format!(
        "SELECT id FROM rooms
         WHERE app = $1 AND owner = '' AND incarnation <> '' AND last_active_at < $2
         AND quarantined_until <> {SUSPENDED_UNTIL}
         AND NOT EXISTS (SELECT 1 FROM lanes WHERE app = $1 AND room = rooms.id)
         ORDER BY id LIMIT $3 {lock}"
    );
    let mut expired = Vec::new();
    for mut row in tx.query(&sql, &params![app, before, limit as u64])? {
        let room = row.id()?;
        delete(tx, app, &room)?;
        expired.push(room);
    }
    Ok(expired)
}

pub(crate) fn count(tx: &mut dyn Transaction, app: &str) -> Result<u64, StoreError> {
    let sql = "SELECT count(*) FROM rooms WHERE app = $1 AND incarnation <> ''";
    tx.query_one(sql, &params![app])?.expect("an aggregate gives a row").number()
}
