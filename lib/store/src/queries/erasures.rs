//! The course of an erasure, from the order to its end. `scrubbing` does the work in each room.
//!
//! While an erasure is under way, its row holds the player's id. Afterwards only a digest is left,
//! by which a restore knows whom to erase again.

use std::collections::BTreeSet;

use link::redaction::redact_value;
use serde::{Deserialize, Serialize};
use wire::{PlayerId, RoomId};

use super::{counters, sessions};
use crate::database::{Row, Transaction, params, to_json};
use crate::error::StoreError;
use crate::policy::mentions::{Mention, digest};

/// An edge works on this many erasures at a time, the oldest first.
const ERASURES_AT_ONCE: u64 = 256;

/// An erasure that has not ended.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Erasure {
    pub player: PlayerId,
    pub asked_at: u64,
    /// If the row has changed since it was read, progress is not written.
    pub revision: u64,
    pub progress: ErasureProgress,
}

/// How far an erasure has got.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct ErasureProgress {
    /// The rooms up to this one have been searched.
    pub searched_to: Option<RoomId>,
    pub has_searched_all: bool,
    /// The rooms that have yet to forget the player.
    pub waiting: BTreeSet<RoomId>,
    /// The rooms in which the game has kept the id.
    pub kept_by_game: BTreeSet<RoomId>,
}

/// What has been done about one player. A time of 0 says that it has not.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct PlayerRow {
    pub banned_until: u64,
    /// When the latest erasure was asked for.
    pub erased_at: u64,
    pub is_being_erased: bool,
    pub progress: ErasureProgress,
}

pub(crate) fn find(
    tx: &mut dyn Transaction,
    app: &str,
    player: &PlayerId,
) -> Result<PlayerRow, StoreError> {
    let sql = "SELECT banned_until, erased_at, erasing, progress FROM players
               WHERE app = $1 AND digest = $2";
    let Some(mut row) = tx.query_one(sql, &params![app, &digest(app, player.as_str())])? else {
        return Ok(PlayerRow::default());
    };
    Ok(PlayerRow {
        banned_until: row.number()?,
        erased_at: row.number()?,
        is_being_erased: !row.text()?.is_empty(),
        progress: row.json()?,
    })
}

/// Begins an erasure, or begins it again. The rooms of the player's history come first.
pub(crate) fn begin(
    tx: &mut dyn Transaction,
    app: &str,
    player: &PlayerId,
    now: u64,
) -> Result<(), StoreError> {
    let revision = counters::next(tx, "players")?;
    let waiting = sessions::list(tx, app, player, now)?.into_iter().map(|session| session.room);
    let progress = ErasureProgress { waiting: waiting.collect(), ..ErasureProgress::default() };
    let sql = "INSERT INTO players (app, digest, revision, erased_at, erasing, progress)
               VALUES ($1, $2, $3, $4, $5, $6) ON CONFLICT (app, digest) DO UPDATE
               SET revision = $3, erased_at = $4, erasing = $5, progress = $6";
    let digest = digest(app, player.as_str());
    let progress = to_json(&progress);
    tx.execute(sql, &params![app, &digest, revision, now, player.as_str(), &progress]).map(drop)
}

pub(crate) fn unfinished(tx: &mut dyn Transaction, app: &str) -> Result<Vec<Erasure>, StoreError> {
    let sql = "SELECT erasing, erased_at, revision, progress FROM players
               WHERE app = $1 AND erasing <> '' ORDER BY erased_at LIMIT $2";
    let read = |mut row: Row| {
        Ok(Erasure {
            player: row.id()?,
            asked_at: row.number()?,
            revision: row.number()?,
            // If this cannot be read, the search starts again.
            progress: row.json().unwrap_or_default(),
        })
    };
    tx.query(sql, &params![app, ERASURES_AT_ONCE])?.into_iter().map(read).collect()
}

/// Says whether the row was still as the caller had read it.
pub(crate) fn save_progress(
    tx: &mut dyn Transaction,
    app: &str,
    erasure: &Erasure,
) -> Result<bool, StoreError> {
    let sql = "UPDATE players SET progress = $4 WHERE app = $1 AND digest = $2 AND revision = $3";
    let digest = digest(app, erasure.player.as_str());
    let progress = to_json(&erasure.progress);
    Ok(tx.execute(sql, &params![app, &digest, erasure.revision, &progress])? > 0)
}

/// Removes the id from the rows that belong to no room. Says whether this call ended the erasure.
pub(crate) fn finish(
    tx: &mut dyn Transaction,
    app: &str,
    erasure: &Erasure,
) -> Result<bool, StoreError> {
    let revision = counters::next(tx, "players")?;
    if !save_progress(tx, app, erasure)? {
        return Ok(false);
    }
    let player = &erasure.player;
    let sql = "UPDATE players SET erasing = '', revision = $3 WHERE app = $1 AND digest = $2";
    tx.execute(sql, &params![app, &digest(app, player.as_str()), revision])?;
    let sql = "DELETE FROM sessions WHERE app = $1 AND player = $2";
    tx.execute(sql, &params![app, player.as_str()])?;
    redact_deaths(tx, app, player)?;
    super::mail::operating::redact(tx, app, player)?;
    Ok(true)
}

/// A panic's message may name the player.
fn redact_deaths(tx: &mut dyn Transaction, app: &str, player: &PlayerId) -> Result<(), StoreError> {
    let has_id = (tx.dialect().contains)("death", "$2");
    let sql = format!("SELECT instance, death FROM deaths WHERE app = $1 AND {has_id}");
    for mut row in tx.query(&sql, &params![app, Mention::of(player).in_text()])? {
        let instance = row.text()?;
        let mut death: serde_json::Value = row.json()?;
        for path in ["/detail", "/report/detail"] {
            if let Some(detail) = death.pointer_mut(path) {
                redact_value(detail, player.as_str());
            }
        }
        let sql = "UPDATE deaths SET death = $3 WHERE app = $1 AND instance = $2";
        tx.execute(sql, &params![app, &instance, &death.to_string()])?;
    }
    Ok(())
}
