//! Who may not join: players who are banned, and players whose erasure is under way.

use wire::PlayerId;

use super::counters;
use crate::database::{Pipeline, Row, Slot, Transaction, params};
use crate::error::StoreError;
use crate::policy::mentions::digest;

/// The end of a ban that has none: the last second of the year 9999.
pub const BANNED_FOR_EVER: u64 = 253_402_300_799_000;
/// A roster carries at most this many changes.
pub const BANS_PER_ROSTER: usize = 1000;
/// Every edge keeps every ban in memory.
pub const BANS_MAX: u64 = 200_000;
/// A ban that has ended stays this long, so that an edge which was cut off still hears of its end.
const ENDED_RETENTION_MS: u64 = 7 * 86_400_000;

/// The latest word on one player.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Ban {
    /// Of the player's id. See [`Store::digest`](crate::Store::digest).
    pub digest: String,
    pub revision: u64,
    /// It may have passed.
    pub until: u64,
    pub is_being_erased: bool,
}

pub(super) fn push_changes<'a>(reads: &mut Pipeline<'a>, app: &'a str, after: u64) -> Slot {
    let sql = "SELECT digest, revision, banned_until, erasing FROM players
               WHERE app = $1 AND revision > $2 ORDER BY revision LIMIT $3";
    reads.push(sql, params![app, after, BANS_PER_ROSTER as u64])
}

pub(super) fn read_change(mut row: Row) -> Result<Ban, StoreError> {
    Ok(Ban {
        digest: row.text()?,
        revision: row.number()?,
        until: row.number()?,
        is_being_erased: !row.text()?.is_empty(),
    })
}

/// An `until` of `now` lifts the ban. Gives `false` if there are too many bans for another.
pub(crate) fn set(
    tx: &mut dyn Transaction,
    app: &str,
    player: &PlayerId,
    until: u64,
    now: u64,
) -> Result<bool, StoreError> {
    let revision = counters::next(tx, "players")?;
    let digest = digest(app, player.as_str());
    let sql = "UPDATE players SET revision = $3, banned_until = $4 WHERE app = $1 AND digest = $2";
    let is_known = tx.execute(sql, &params![app, &digest, revision, until])? > 0;
    if is_known || until <= now {
        return Ok(true);
    }
    let sql = "INSERT INTO players (app, digest, revision, banned_until) SELECT $1, $2, $3, $4
               WHERE (SELECT count(*) FROM players WHERE app = $1 AND banned_until > $5) < $6";
    Ok(tx.execute(sql, &params![app, &digest, revision, until, now, BANS_MAX])? > 0)
}

pub(super) fn remove_ended(
    tx: &mut dyn Transaction,
    app: &str,
    now: u64,
) -> Result<(), StoreError> {
    let sql = "DELETE FROM players WHERE app = $1 AND erased_at = 0 AND banned_until < $2";
    tx.execute(sql, &params![app, now.saturating_sub(ENDED_RETENTION_MS)]).map(drop)
}
