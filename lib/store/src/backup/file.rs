//! The backup file: a signature, a version, and entries.
//!
//! Each entry is its length, its postcard bytes, and a checksum of all entries so far, so one that
//! is changed, missing or out of place is noticed before it is used.

use std::collections::BTreeMap;
use std::io::{ErrorKind, Read, Write};

use serde::{Deserialize, Serialize};

use super::error::BackupError;

/// How many rooms each game has in a backup.
pub type Contents = BTreeMap<String, u64>;

/// Tells a backup from any other file, which must never be overwritten or restored.
const SIGNATURE: &[u8; 13] = b"roomd backup\n";
/// PostgreSQL and SQLite hold no larger value.
const ENTRY_BYTES_MAX: u32 = 1 << 30;

/// Postcard has no field names, so any change to `Entry` needs a new version. A file has the oldest that
/// holds its entries, so that older releases can still restore it.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Version {
    OnlyRooms = 1,
    WithPlayers = 2,
    WithMail = 3,
}

/// A room, a player or mail belongs to the last `Game`, and the rest to the last `Room`.
#[derive(Serialize, Deserialize)]
pub(super) enum Entry {
    Game(String),
    Room(Box<Room>),
    Record {
        key: Vec<u8>,
        value: Vec<u8>,
    },
    Save {
        seq: u64,
        writes: Vec<u8>,
    },
    Log {
        seq: u64,
        line: String,
    },
    End,
    /// These follow a game's last room.
    Player(Player),
    /// These follow those.
    Mail(MailRow),
}

/// One row of a table. `mail.rs` says which columns it has.
#[derive(Serialize, Deserialize)]
pub(super) struct MailRow {
    pub table: MailTable,
    pub texts: Vec<String>,
    pub numbers: Vec<u64>,
}

#[derive(Clone, Copy, Serialize, Deserialize)]
pub(super) enum MailTable {
    Lanes,
    Mail,
    Inbox,
    Listings,
}

/// A ban or an erasure. It holds no id.
#[derive(Serialize, Deserialize)]
pub(super) struct Player {
    pub digest: String,
    pub banned_until: u64,
    pub erased_at: u64,
    /// If so, the backup's rooms may still have the id.
    pub is_being_erased: bool,
}

/// What lasts of a room's row. Its pin, faults, reservations and quarantine do not.
#[derive(Serialize, Deserialize)]
pub(super) struct Room {
    pub id: String,
    pub epoch: u64,
    pub format: u64,
    pub save_seq: u64,
    pub log_seq: u64,
    pub folded_bytes: u64,
    pub unfolded_bytes: u64,
    pub unfolded_saves: u64,
    pub created_at: u64,
    pub locked: u64,
    pub seated: String,
    pub queue: String,
    pub options: String,
}

/// Writes a backup, which is whole only once `finish` has run.
pub(super) struct Writer<W> {
    out: W,
    checksum: crc32fast::Hasher,
}

impl<W: Write> Writer<W> {
    pub(super) fn new(mut out: W, version: Version) -> Result<Self, BackupError> {
        out.write_all(SIGNATURE)?;
        out.write_all(&(version as u32).to_le_bytes())?;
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

/// Reads a backup, and verifies each entry before it hands it over.
pub(super) struct Reader<R> {
    input: R,
    checksum: crc32fast::Hasher,
}

impl<R: Read> Reader<R> {
    pub(super) fn new(input: R) -> Result<Self, BackupError> {
        let mut reader = Self { input, checksum: crc32fast::Hasher::new() };
        if reader.read_up_to(SIGNATURE.len() as u32)? != SIGNATURE {
            return Err(BackupError::NotABackup);
        }
        let version = reader.read_u32()?;
        let known = Version::OnlyRooms as u32..=Version::WithMail as u32;
        if known.contains(&version) { Ok(reader) } else { Err(BackupError::Version(version)) }
    }

    /// Gives `None` at the end of a whole file.
    pub(super) fn next(&mut self) -> Result<Option<Entry>, BackupError> {
        let length = self.read_u32()?;
        if length > ENTRY_BYTES_MAX {
            return Err(BackupError::Damaged("an entry is impossibly long"));
        }
        let bytes = self.read_up_to(length)?;
        self.checksum.update(&bytes);
        if self.read_u32()? != self.checksum.clone().finalize() {
            return Err(BackupError::Damaged("a checksum does not match"));
        }
        match postcard::from_bytes(&bytes) {
            Ok(Entry::End) if self.read_up_to(1)?.is_empty() => Ok(None),
            Ok(Entry::End) => Err(BackupError::Damaged("something follows its end")),
            Ok(entry) => Ok(Some(entry)),
            Err(_) => Err(BackupError::Damaged("an entry makes no sense")),
        }
    }

    /// The buffer grows with what is there, because a damaged length may claim any size.
    fn read_up_to(&mut self, length: u32) -> Result<Vec<u8>, BackupError> {
        let mut bytes = Vec::new();
        self.input.by_ref().take(length.into()).read_to_end(&mut bytes)?;
        Ok(bytes)
    }

    fn read_u32(&mut self) -> Result<u32, BackupError> {
        let mut bytes = [0; 4];
        match self.input.read_exact(&mut bytes) {
            Err(error) if error.kind() == ErrorKind::UnexpectedEof => {
                Err(BackupError::Damaged("it is cut short"))
            }
            Err(error) => Err(error.into()),
            Ok(()) => Ok(u32::from_le_bytes(bytes)),
        }
    }
}

/// Reads a whole backup, and changes nothing.
pub fn check_backup(input: impl Read) -> Result<Contents, BackupError> {
    let mut reader = Reader::new(input)?;
    let mut games: Vec<(String, u64)> = Vec::new();
    while let Some(entry) = reader.next()? {
        match entry {
            Entry::Game(app) => games.push((app, 0)),
            Entry::Room(_) => {
                if let Some((_, rooms)) = games.last_mut() {
                    *rooms += 1;
                }
            }
            Entry::Record { .. } | Entry::Save { .. } | Entry::Log { .. } => {}
            Entry::Player(_) | Entry::Mail(_) | Entry::End => {}
        }
    }
    Ok(games.into_iter().collect())
}
