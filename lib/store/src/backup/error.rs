//! What can go wrong with a backup.

use crate::error::StoreError;

/// A backup or a restore failed, and the store is as it was.
#[derive(Debug, thiserror::Error)]
pub enum BackupError {
    #[error(transparent)]
    Store(#[from] StoreError),
    #[error(transparent)]
    File(#[from] std::io::Error),
    #[error("it is not a file from `roomd backup`")]
    NotABackup,
    #[error("it has backup version {0}, from another release of roomd")]
    Version(u32),
    #[error("it is damaged: {0}")]
    Damaged(&'static str),
    #[error("room {room} is in save format {format}, from a newer roomd")]
    TooNew { room: String, format: u64 },
    #[error("it does not hold the game `{0}`")]
    NoSuchGame(String),
    #[error("it does not hold the room `{0}`")]
    NoSuchRoom(String),
    #[error("the games `{0}` and `{1}` both have that room; choose one with app.id")]
    AmbiguousRoom(String, String),
    #[error("the game `{0}` has rooms in this store already; --replace deletes them")]
    Occupied(String),
}
