//! The backup file: a signature, a version, and entries.
//!
//! Each entry is its length, its postcard bytes, and a checksum of all entries so far, so one that
//! is changed, missing or out of place is noticed before it is used.

use std::io::{ErrorKind, Read, Write};

use serde::{Deserialize, Serialize};

use super::BackupError;

const SIGNATURE: &[u8; 13] = b"roomd backup\n";
/// Postcard has no field names, so any change to `Entry` but a new last variant needs a new version.
const VERSION: u32 = 1;
/// PostgreSQL and SQLite hold no larger value.
const ENTRY_BYTES_MAX: u32 = 1 << 30;

/// A room belongs to the last `Game`, and the rest to the last `Room`.
#[derive(Serialize, Deserialize)]
pub(super) enum Entry {
    Game(String),
    Room(Box<Room>),
    Record { key: Vec<u8>, value: Vec<u8> },
    Save { seq: u64, writes: Vec<u8> },
    Log { seq: u64, line: String },
    End,
}

/// What lasts of a room's row. Its pin, faults, reservations and quarantine do not.
#[derive(Serialize, Deserialize)]
pub(super) struct Room {
    pub(super) id: String,
    pub(super) epoch: u64,
    pub(super) format: u64,
    pub(super) save_seq: u64,
    pub(super) log_seq: u64,
    pub(super) folded_bytes: u64,
    pub(super) unfolded_bytes: u64,
    pub(super) unfolded_saves: u64,
    pub(super) created_at: u64,
    pub(super) locked: u64,
    pub(super) seated: String,
    pub(super) queue: String,
    pub(super) options: String,
}

pub(super) struct Writer<W> {
    out: W,
    checksum: crc32fast::Hasher,
}

impl<W: Write> Writer<W> {
    pub(super) fn new(mut out: W) -> Result<Self, BackupError> {
        out.write_all(SIGNATURE)?;
        out.write_all(&VERSION.to_le_bytes())?;
        Ok(Self { out, checksum: crc32fast::Hasher::new() })
    }

    pub(super) fn add(&mut self, entry: &Entry) -> Result<(), BackupError> {
        let bytes = postcard::to_stdvec(entry).expect("an entry has a known length");
        self.checksum.update(&bytes);
        self.out.write_all(&(bytes.len() as u32).to_le_bytes())?;
        self.out.write_all(&bytes)?;
        Ok(self.out.write_all(&self.checksum.clone().finalize().to_le_bytes())?)
    }

    pub(super) fn finish(mut self) -> Result<(), BackupError> {
        self.add(&Entry::End)?;
        Ok(self.out.flush()?)
    }
}

pub(super) struct Reader<R> {
    input: R,
    checksum: crc32fast::Hasher,
}

impl<R: Read> Reader<R> {
    pub(super) fn new(input: R) -> Result<Self, BackupError> {
        let mut reader = Self { input, checksum: crc32fast::Hasher::new() };
        if reader.up_to(SIGNATURE.len() as u32)? != SIGNATURE {
            return Err(BackupError::NotABackup);
        }
        match reader.number()? {
            VERSION => Ok(reader),
            version => Err(BackupError::Version(version)),
        }
    }

    /// `None` at the end of a whole file.
    pub(super) fn next(&mut self) -> Result<Option<Entry>, BackupError> {
        let length = self.number()?;
        if length > ENTRY_BYTES_MAX {
            return Err(BackupError::Damaged("an entry is impossibly long"));
        }
        let bytes = self.up_to(length)?;
        self.checksum.update(&bytes);
        if self.number()? != self.checksum.clone().finalize() {
            return Err(BackupError::Damaged("a checksum does not match"));
        }
        match postcard::from_bytes(&bytes) {
            Ok(Entry::End) if self.up_to(1)?.is_empty() => Ok(None),
            Ok(Entry::End) => Err(BackupError::Damaged("something follows its end")),
            Ok(entry) => Ok(Some(entry)),
            Err(_) => Err(BackupError::Damaged("an entry makes no sense")),
        }
    }

    /// Grows with what is there, not with what a length claims.
    fn up_to(&mut self, length: u32) -> Result<Vec<u8>, BackupError> {
        let mut bytes = Vec::new();
        self.input.by_ref().take(length.into()).read_to_end(&mut bytes)?;
        Ok(bytes)
    }

    fn number(&mut self) -> Result<u32, BackupError> {
        let mut bytes = [0; 4];
        match self.input.read_exact(&mut bytes) {
            Err(error) if error.kind() == ErrorKind::UnexpectedEof => {
                Err(BackupError::Damaged("it is cut short"))
            }
            read => Ok(read.map(|()| u32::from_le_bytes(bytes))?),
        }
    }
}
