//! A room's records: loading them, and folding saves into them.

use std::collections::BTreeMap;

use link::save::{Claim, Records, Write};
use wire::RoomId;

use crate::database::{Access, Transaction, params};
use crate::{Store, StoreError};

/// The last write to each key in a run of saves.
type Writes = BTreeMap<Vec<u8>, Option<Vec<u8>>>;

/// Each stored value ends in a checksum, because SQLite does not notice a flipped bit by itself.
fn seal(mut bytes: Vec<u8>) -> Vec<u8> {
    let checksum = crc32fast::hash(&bytes);
    bytes.extend_from_slice(&checksum.to_le_bytes());
    bytes
}

fn unseal(mut bytes: Vec<u8>) -> Result<Vec<u8>, StoreError> {
    match bytes.split_last_chunk() {
        Some((body, checksum)) if crc32fast::hash(body) == u32::from_le_bytes(*checksum) => {
            bytes.truncate(body.len());
            Ok(bytes)
        }
        _ => Err(StoreError::Unreadable("a checksum does not match".into())),
    }
}

pub(crate) fn encode_writes(writes: &[Write]) -> Vec<u8> {
    seal(postcard::to_stdvec(writes).expect("a list of bytes has a known length"))
}

fn decode_writes(bytes: Vec<u8>) -> Result<Vec<Write>, StoreError> {
    postcard::from_bytes(&unseal(bytes)?).map_err(|error| StoreError::Unreadable(error.to_string()))
}

impl Store {
    /// Reads a room as of its last save.
    pub fn load(&self, room: &RoomId) -> Result<Records, StoreError> {
        self.transact(Access::Read, |reader| self.read_records(reader, room))
    }

    /// Reads a room as of its claim. A server that lags, such as a standby, is refused.
    pub fn load_claimed(&self, room: &RoomId, claim: &Claim) -> Result<Records, StoreError> {
        self.transact(Access::Read, |reader| {
            if !self.is_at_save(reader, room, claim.epoch, claim.save_seq)? {
                return Err(StoreError::Unavailable("the room is not as it was claimed".into()));
            }
            self.read_records(reader, room)
        })
    }

    fn read_records(
        &self,
        reader: &mut dyn Transaction,
        room: &RoomId,
    ) -> Result<Records, StoreError> {
        let sql = "SELECT key, value FROM records WHERE app = $1 AND room = $2";
        let rows = reader.query(sql, &params![&*self.app, room.as_str()])?.into_iter();
        let records = rows.map(|mut row| Ok((row.bytes()?, unseal(row.bytes()?)?)));
        let mut records = records.collect::<Result<Records, StoreError>>()?;
        for (key, value) in self.unfolded(reader, room)? {
            match value {
                Some(value) => records.insert(key, value),
                None => records.remove(&key),
            };
        }
        Ok(records)
    }

    /// Moves a room's saves into its records. It touches only the records that the saves name.
    pub fn fold(&self, room: &RoomId) -> Result<(), StoreError> {
        // Folding changes no meaning, so anyone may do it and a power cut may take it back.
        self.transact(Access::Lazy, |transaction| {
            let (app, id) = (&*self.app, room.as_str());
            // This also locks the row, so no save or delete comes between the read and the writes.
            let sql = "UPDATE rooms SET unfolded_saves = 0, unfolded_bytes = 0 WHERE app = $1 AND id = $2";
            transaction.execute(sql, &params![app, id])?;
            let mut writes = self.unfolded(transaction, room)?;
            writes.values_mut().for_each(|value| *value = value.take().map(seal));

            let sql = "DELETE FROM records WHERE app = $1 AND room = $2 AND key = $3
                       RETURNING CAST(length(value) AS BIGINT)";
            let keys: Vec<_> = writes.keys().map(|key| params![app, id, &**key]).collect();
            let old = transaction.query_each(sql, &keys)?.into_iter().flatten();
            let freed = old.map(|mut row| row.number()).sum::<Result<u64, _>>()?;

            let sql = "INSERT INTO records (app, room, key, value) VALUES ($1, $2, $3, $4)";
            let puts = writes.iter().filter_map(|(key, value)| Some(params![app, id, &**key, value.as_deref()?]));
            transaction.query_each(sql, &puts.collect::<Vec<_>>())?;
            let used: u64 = writes.values().flatten().map(|value| value.len() as u64).sum();

            let sql = "UPDATE rooms SET folded_bytes = folded_bytes + $3 - $4 WHERE app = $1 AND id = $2";
            transaction.execute(sql, &params![app, id, used, freed])?;
            transaction.execute("DELETE FROM saves WHERE app = $1 AND room = $2", &params![app, id]).map(drop)
        })
    }

    fn unfolded(
        &self,
        transaction: &mut dyn Transaction,
        room: &RoomId,
    ) -> Result<Writes, StoreError> {
        let sql = "SELECT writes FROM saves WHERE app = $1 AND room = $2 ORDER BY seq";
        let mut merged = Writes::new();
        for mut row in transaction.query(sql, &params![&*self.app, room.as_str()])? {
            let writes = decode_writes(row.bytes()?)?.into_iter();
            merged.extend(writes.map(|(key, value)| (key.into(), value.map(Into::into))));
        }
        Ok(merged)
    }
}
