//! A room's records: how they are stored, and loading them.

use std::collections::BTreeMap;

use link::save::{Claim, Records, Write};
use wire::RoomId;

use crate::database::{Access, Answers, Database, Pipeline, Row, Slot, Transaction, params};
use crate::error::StoreError;

/// The last write to each key in a run of saves. `None` removes the record.
pub(super) type Writes = BTreeMap<Vec<u8>, Option<Vec<u8>>>;

const SELECT_RECORDS: &str = "SELECT key, value FROM records WHERE app = $1 AND room = $2";
const SELECT_SAVES: &str = "SELECT writes FROM saves WHERE app = $1 AND room = $2 ORDER BY seq";

/// Each stored value ends in a checksum, because SQLite does not notice a flipped bit by itself.
pub(super) fn append_checksum(bytes: &mut Vec<u8>) {
    let checksum = crc32fast::hash(bytes);
    bytes.extend_from_slice(&checksum.to_le_bytes());
}

/// Verifies a stored value, and gives it without its checksum.
pub(crate) fn strip_checksum(mut bytes: Vec<u8>) -> Result<Vec<u8>, StoreError> {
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

pub(crate) fn decode_writes(stored: Vec<u8>) -> Result<Vec<Write>, StoreError> {
    let bytes = strip_checksum(stored)?;
    postcard::from_bytes(&bytes).map_err(|error| StoreError::Unreadable(error.to_string()))
}

pub(crate) fn load(
    tx: &mut dyn Transaction,
    app: &str,
    room: &RoomId,
) -> Result<Records, StoreError> {
    let mut reads = Pipeline::default();
    let slots = push_load(&mut reads, app, room);
    read_room(&mut tx.run(&reads)?, slots)
}

/// Where a pipeline has one room's rows.
struct RoomSlots {
    records: Slot,
    saves: Slot,
}

fn push_load<'a>(reads: &mut Pipeline<'a>, app: &'a str, room: &'a RoomId) -> RoomSlots {
    RoomSlots {
        records: reads.push(SELECT_RECORDS, params![app, room]),
        saves: reads.push(SELECT_SAVES, params![app, room]),
    }
}

fn read_room(answers: &mut Answers, slots: RoomSlots) -> Result<Records, StoreError> {
    let rows = answers.rows(slots.records);
    let mut records = rows.into_iter().map(read_record).collect::<Result<Records, _>>()?;
    for (key, value) in merge_saves(answers.rows(slots.saves))? {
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

/// Reads all of the rooms in one round trip. One that is damaged fails alone.
pub(crate) fn load_claimed(
    database: &Database,
    app: &str,
    claims: &[(RoomId, Claim)],
) -> Result<Vec<Result<Records, StoreError>>, StoreError> {
    let mut reads = Pipeline::default();
    let mut slots = Vec::with_capacity(claims.len());
    for (room, claim) in claims {
        let sql =
            "SELECT epoch FROM rooms WHERE app = $1 AND id = $2 AND epoch = $3 AND save_seq = $4";
        let as_claimed = reads.push(sql, params![app, room, claim.epoch, claim.save_seq]);
        slots.push((as_claimed, push_load(&mut reads, app, room)));
    }
    let mut answers = database.run(Access::Read, &reads)?;
    let read = |(as_claimed, slots)| match answers.row(as_claimed) {
        Some(_) => read_room(&mut answers, slots),
        None => Err(StoreError::Unavailable("the room is not as it was claimed".into())),
    };
    Ok(slots.into_iter().map(read).collect())
}

fn merge_saves(rows: Vec<Row>) -> Result<Writes, StoreError> {
    let mut merged = Writes::new();
    for mut row in rows {
        for (key, value) in decode_writes(row.bytes()?)? {
            merged.insert(key.into(), value.map(Into::into));
        }
    }
    Ok(merged)
}
