//! A room's records: loading them, and folding saves into them.

use std::collections::BTreeMap;

use link::save::{Claim, Records, Write};
use wire::RoomId;

use super::rooms;
use crate::database::{Row, Transaction, params};
use crate::error::StoreError;

/// The last write to each key in a run of saves. `None` removes the record.
type Writes = BTreeMap<Vec<u8>, Option<Vec<u8>>>;

/// Each stored value ends in a checksum, because SQLite does not notice a flipped bit by itself.
fn append_checksum(bytes: &mut Vec<u8>) {
    let checksum = crc32fast::hash(bytes);
    bytes.extend_from_slice(&checksum.to_le_bytes());
}

/// Verifies a stored value, and gives it without its checksum.
fn strip_checksum(mut bytes: Vec<u8>) -> Result<Vec<u8>, StoreError> {
    match bytes.split_last_chunk() {
        Some((body, checksum)) if crc32fast::hash(body) == u32::from_le_bytes(*checksum) => {
            bytes.truncate(body.len());
            Ok(bytes)
        }
        _ => Err(StoreError::Unreadable("a checksum does not match".into())),
    }
}

pub(super) fn encode_writes(writes: &[Write]) -> Vec<u8> {
    let mut bytes = postcard::to_stdvec(writes).expect("a list of bytes has a known length");
    append_checksum(&mut bytes);
    bytes
}

fn decode_writes(stored: Vec<u8>) -> Result<Vec<Write>, StoreError> {
    let bytes = strip_checksum(stored)?;
    postcard::from_bytes(&bytes).map_err(|error| StoreError::Unreadable(error.to_string()))
}

pub(crate) fn load(
    tx: &mut dyn Transaction,
    app: &str,
    room: &RoomId,
) -> Result<Records, StoreError> {
    let sql = "SELECT key, value FROM records WHERE app = $1 AND room = $2";
    let rows = tx.query(sql, &params![app, room])?;
    let mut records = rows.into_iter().map(read_record).collect::<Result<Records, _>>()?;
    for (key, value) in unfolded_writes(tx, app, room)? {
        match value {
            Some(value) => records.insert(key, value),
            None => records.remove(&key),
        };
    }
    Ok(records)
}

fn read_record(mut row: Row) -> Result<(Vec<u8>, Vec<u8>), StoreError> {
    let key = row.bytes()?;
    let value = strip_checksum(row.bytes()?)?;
    Ok((key, value))
}

pub(crate) fn load_claimed(
    tx: &mut dyn Transaction,
    app: &str,
    room: &RoomId,
    claim: &Claim,
) -> Result<Records, StoreError> {
    if !rooms::is_at_save(tx, app, room, claim.epoch, claim.save_seq)? {
        return Err(StoreError::Unavailable("the room is not as it was claimed".into()));
    }
    load(tx, app, room)
}

pub(crate) fn fold(tx: &mut dyn Transaction, app: &str, room: &RoomId) -> Result<(), StoreError> {
    // This also locks the row, so no save or delete comes between the read and the writes.
    let sql = "UPDATE rooms SET unfolded_saves = 0, unfolded_bytes = 0 WHERE app = $1 AND id = $2";
    tx.execute(sql, &params![app, room])?;
    let mut writes = unfolded_writes(tx, app, room)?;

    let sql = "DELETE FROM records WHERE app = $1 AND room = $2 AND key = $3
               RETURNING CAST(length(value) AS BIGINT)";
    let keys: Vec<_> = writes.keys().map(|key| params![app, room, key]).collect();
    let mut bytes_freed = 0;
    for mut row in tx.query_each(sql, &keys)?.into_iter().flatten() {
        bytes_freed += row.number()?;
    }

    let mut inserts = Vec::new();
    let mut bytes_added = 0;
    for (key, value) in &mut writes {
        let Some(value) = value else { continue };
        append_checksum(value);
        bytes_added += value.len() as u64;
        inserts.push(params![app, room, key, &*value]);
    }
    tx.query_each("INSERT INTO records (app, room, key, value) VALUES ($1, $2, $3, $4)", &inserts)?;

    let sql = "UPDATE rooms SET folded_bytes = folded_bytes + $3 - $4 WHERE app = $1 AND id = $2";
    tx.execute(sql, &params![app, room, bytes_added, bytes_freed])?;
    tx.execute("DELETE FROM saves WHERE app = $1 AND room = $2", &params![app, room])?;
    Ok(())
}

fn unfolded_writes(
    tx: &mut dyn Transaction,
    app: &str,
    room: &RoomId,
) -> Result<Writes, StoreError> {
    let sql = "SELECT writes FROM saves WHERE app = $1 AND room = $2 ORDER BY seq";
    let mut merged = Writes::new();
    for mut row in tx.query(sql, &params![app, room])? {
        for (key, value) in decode_writes(row.bytes()?)? {
            merged.insert(key.into(), value.map(Into::into));
        }
    }
    Ok(merged)
}
