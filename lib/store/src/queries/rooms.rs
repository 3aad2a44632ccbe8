//! A room's row: making it, finding it, and deleting it.
//!
//! A deleted room leaves a tombstone, which is a row with no incarnation. The tombstone keeps the
//! epoch, so a room's epoch never falls, even across a delete.

use link::save::RoomFault;
use wire::{InstanceId, PlayerId, RoomId};

use crate::clock::unix_millis;
use crate::database::{Row, Transaction, params, to_json};
use crate::error::StoreError;

/// A new room starts at this epoch, which is that of the highest tombstone that has been swept away.
pub(super) const EPOCH_FLOOR: &str =
    "(SELECT coalesce(max(value), 0) FROM meta WHERE key = 'epoch_floor')";

/// The columns that [`read_row`] takes from a row.
const COLUMNS: &str = "id, owner, epoch, players, created_at, last_active_at,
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
    })
}

/// Makes each room, or a new one on its tombstone. An existing room is left alone.
pub(crate) fn create(
    tx: &mut dyn Transaction,
    app: &str,
    rooms: &[&RoomId],
    now: u64,
) -> Result<(), StoreError> {
    let sql = format!(
        "INSERT INTO rooms (app, id, incarnation, created_at, last_active_at, epoch)
         VALUES ($1, $2, $3, $4, $4, {EPOCH_FLOOR})
         ON CONFLICT (app, id) DO UPDATE SET incarnation = $3, created_at = $4, last_active_at = $4
         WHERE rooms.incarnation = ''"
    );
    let incarnations: Vec<_> = rooms.iter().map(|_| wire::random_token()).collect();
    let mut inserts = Vec::with_capacity(rooms.len());
    for (&room, incarnation) in rooms.iter().zip(&incarnations) {
        inserts.push(params![app, room, incarnation, now]);
    }
    tx.query_each(&sql, &inserts)?;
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
    let quoted_player = query.player.as_ref().map(to_json).unwrap_or_default();
    let after = query.after.as_ref().map_or("", RoomId::as_str);
    let sql = format!(
        "SELECT {COLUMNS} FROM rooms WHERE app = $1 AND id > $2 AND incarnation <> ''
         AND ($3 = '' OR replace(replace(players, '[' || $3, ''), ',' || $3, '') <> players)
         ORDER BY id LIMIT $4"
    );
    let rows = tx.query(&sql, &params![app, after, &quoted_player, query.limit as u64])?;
    rows.into_iter().map(read_row).collect()
}

/// Whether a room has this epoch, and this save is its last.
pub(super) fn is_at_save(
    tx: &mut dyn Transaction,
    app: &str,
    room: &RoomId,
    epoch: u64,
    save_seq: u64,
) -> Result<bool, StoreError> {
    let sql = "SELECT epoch FROM rooms WHERE app = $1 AND id = $2 AND epoch = $3 AND save_seq = $4";
    Ok(tx.query_one(sql, &params![app, room, epoch, save_seq])?.is_some())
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
                   move_asked = 0, created_at = 0, log_seq = 0
               WHERE app = $1 AND id = $2 AND incarnation <> ''";
    let existed = tx.execute(sql, &params![app, room, unix_millis()])? > 0;
    if existed {
        for table in ["records", "saves", "room_logs", "strikes"] {
            let sql = format!("DELETE FROM {table} WHERE app = $1 AND room = $2");
            tx.execute(&sql, &params![app, room])?;
        }
    }
    Ok(existed)
}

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
