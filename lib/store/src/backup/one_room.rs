//! Restores one room from a backup, and leaves every other as it is.

use std::io::Read;

use link::save::{self, Records};
use wire::RoomId;

use super::error::BackupError;
use super::file::{Entry, Player, Reader, Room};
use super::players::ErasureCheck;
use super::restore::{insert_parts, restore_row};
use crate::database::{Access, Database, Pipeline};
use crate::error::StoreError;
use crate::policy::checkpoints::CheckpointPolicy;
use crate::queries::records;
use crate::queries::rewriting::{Columns, Target, refresh_alarm_and_listing};

/// One room of a backup, held in memory.
pub struct BackedUpRoom {
    app: String,
    row: Box<Room>,
    parts: Vec<Entry>,
    players: Vec<Player>,
}

/// What became of the room that the store had.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum RoomRestored {
    /// It is kept as this checkpoint, and its players keep their sockets.
    InPlace { replaced: u64 },
    /// There was none, or its data could not be read and is gone.
    Anew,
}

impl BackedUpRoom {
    /// Reads a whole backup, and keeps one room: that of the `only` game, or of the one game that has it.
    pub fn read(input: impl Read, only: Option<&str>, id: &RoomId) -> Result<Self, BackupError> {
        let mut reader = Reader::new(input)?;
        let mut found: Option<Self> = None;
        let mut app = String::new();
        let mut is_in_room = false;
        while let Some(entry) = reader.next()? {
            match (entry, &mut found) {
                (Entry::Game(next), _) => app = next,
                (Entry::Room(row), earlier) => {
                    is_in_room = row.id == id.as_str() && only.is_none_or(|only| only == app);
                    if !is_in_room {
                        continue;
                    }
                    if let Some(earlier) = earlier.take() {
                        return Err(BackupError::AmbiguousRoom(earlier.app, app));
                    }
                    let app = app.clone();
                    found = Some(Self { app, row, parts: Vec::new(), players: Vec::new() });
                }
                (Entry::Player(player), Some(room)) if room.app == app => room.players.push(player),
                (Entry::Player(_) | Entry::Mail(_), _) => {}
                (part, Some(room)) if is_in_room => room.parts.push(part),
                (_, _) => {}
            }
        }
        found.ok_or_else(|| BackupError::NoSuchRoom(id.to_string()))
    }

    /// The game that it belongs to.
    pub fn app(&self) -> &str {
        &self.app
    }

    fn records(&self) -> Result<Records, StoreError> {
        let mut all = Records::new();
        for part in &self.parts {
            match part {
                Entry::Record { key, value } => {
                    all.insert(key.clone(), records::strip_checksum(value.clone())?);
                }
                Entry::Save { writes, .. } => {
                    save::apply(&records::decode_writes(writes.clone())?, &mut all);
                }
                _ => {}
            }
        }
        Ok(all)
    }
}

pub(crate) fn restore_room(
    database: &Database,
    backed_up: &BackedUpRoom,
    now: u64,
) -> Result<RoomRestored, BackupError> {
    let BackedUpRoom { app, row, parts, players } = backed_up;
    let room: &RoomId = &row.id.parse().expect("it was found by a valid id");
    if row.format > save::FORMAT.into() {
        return Err(BackupError::TooNew { room: row.id.clone(), format: row.format });
    }
    let records = backed_up.records().map_err(|_| BackupError::Damaged("that room is damaged"))?;
    // The next save tells the version and whether the room is closed, which a backup does not.
    let columns = Columns {
        game_version: String::new(),
        format: row.format,
        seated: row.seated.clone(),
        locked: row.locked,
        closed: 0,
    };

    let mut tx = database.begin(Access::Bulk)?;
    let mut erasures = ErasureCheck::begin(&mut *tx, app)?;
    // This command may lack the fleet's settings, so it removes no checkpoint.
    let policy = CheckpointPolicy::KEEP_ALL;
    let restored =
        match (Target { tx: &mut *tx, app, room, policy, now }).replace(&records, &columns) {
            Ok(Ok(replaced)) => RoomRestored::InPlace { replaced },
            Ok(Err(_)) | Err(StoreError::Unreadable(_)) => {
                restore_row(&mut *tx, app, row, now)?;
                insert_parts(&mut *tx, app, room, parts)?;
                refresh_alarm_and_listing(&mut *tx, app, room, row.format, now)?;
                RoomRestored::Anew
            }
            Err(error) => return Err(error.into()),
        };
    players.iter().for_each(|player| erasures.note_player(player));
    erasures.repeat_in(&mut *tx, room, now)?;
    tx.commit(&Pipeline::default())?;
    Ok(restored)
}
