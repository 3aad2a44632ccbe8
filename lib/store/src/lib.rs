//! The store: the only authority on who owns a room, and the home of every save.
//!
//! | Module | Its job |
//! |---|---|
//! | `store` | [`Store`], the list of all operations |
//! | `queries` | The SQL of each operation, written once for both databases |
//! | `policy` | The decisions of quarantine, quick-match, checkpoints and shares, with no I/O |
//! | `schema`, `backup` | The tables and their migrations; the backup file |
//! | `database` | Transactions, and the interface that `sqlite` and `postgres` implement |
//! | `url` | [`StoreUrl`], which says where a store is |
//!
//! Internal to roomd: nothing here is a stable Rust API.

#![allow(clippy::disallowed_methods, reason = "this crate does I/O")]

mod backup;
mod clock;
mod database;
mod error;
mod outage;
mod policy;
mod postgres;
mod queries;
mod schema;
mod sqlite;
mod store;
#[cfg(test)]
mod suite;
mod url;

pub use backup::{BackedUpRoom, BackupError, Contents, RoomRestored, check_backup};
pub use clock::unix_millis;
pub use database::Moment;
pub use error::StoreError;
pub use outage::OutageWatch;
pub use policy::checkpoints::{CheckpointPolicy, CheckpointReason};
pub use policy::versions::{Block, Share, ShareTaken, VersionOrder, VersionRule};
pub use queries::bans::{BANNED_FOR_EVER, BANS_MAX, BANS_PER_ROSTER, Ban};
pub use queries::checkpoints::{CheckpointRow, TouchedRoom};
pub use queries::claims::{ClaimOutcome, ClaimRequest};
pub use queries::deaths::Death;
pub use queries::erasures::{Erasure, ErasureProgress, PlayerRow};
pub use queries::leases::{Durability, Registration, Renewal, Status};
pub use queries::lobby::ListedRoom;
pub use queries::mail::claiming::{Claimed, ClaimedLane, LaneRequest, Letter};
pub use queries::mail::inbox::Prepared;
pub use queries::mail::lanes::{Destination, Lane};
pub use queries::mail::operating::{Backlog, FailedMessage, MailSummary, ROOM_RETRY_MAX_MS};
pub use queries::mail::settling::{Ended, NextTurn, Settlement};
pub use queries::matching::{MatchRequest, NoSeat, Party};
pub use queries::orders::Rebalance;
pub use queries::quarantine::Quarantine;
pub use queries::rewriting::{Rewritten, Unchanged};
pub use queries::rooms::{Made, RoomQuery, RoomRow};
pub use queries::roster::{InstanceRow, Roster, RosterQuery, RunningRoom};
pub use queries::saves::SaveOutcome;
pub use queries::scrubbing::Traces;
pub use queries::sessions::{Session, SessionFigures};
pub use queries::versions::VersionRow;
pub use store::Store;
pub use url::StoreUrl;
