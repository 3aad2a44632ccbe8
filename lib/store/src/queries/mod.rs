//! The SQL of every operation, in statements that both databases speak.
//!
//! Each module holds one topic. Its functions take the open transaction, `tx`, and the game, `app`,
//! whose rows they touch. Times are in Unix milliseconds.
//!
//! Writers take their locks in one order, and so never deadlock: a row of `meta`, then instances,
//! then rooms by id, then whatever belongs to those rooms.

pub(crate) mod bans;
pub(crate) mod checkpoints;
pub(crate) mod claims;
pub(crate) mod counters;
pub(crate) mod deaths;
pub(crate) mod erasures;
pub(crate) mod folding;
pub(crate) mod leases;
pub(crate) mod lobby;
mod lock_order;
pub(crate) mod mail;
pub(crate) mod matching;
pub(crate) mod orders;
pub(crate) mod quarantine;
pub(crate) mod records;
pub(crate) mod revocation;
pub(crate) mod rewriting;
pub(crate) mod room_logs;
pub(crate) mod rooms;
pub(crate) mod roster;
pub(crate) mod saves;
pub(crate) mod scrubbing;
pub(crate) mod sessions;
pub(crate) mod sweep;
pub(crate) mod versions;
