//! Backups: one file, which either database writes and reads a page at a time.

mod dump;
mod error;
mod file;
mod mail;
mod one_room;
mod players;
mod restore;

pub(crate) use self::dump::back_up;
pub use self::error::BackupError;
pub use self::file::{Contents, check_backup};
pub(crate) use self::one_room::restore_room;
pub use self::one_room::{BackedUpRoom, RoomRestored};
pub(crate) use self::restore::restore;
