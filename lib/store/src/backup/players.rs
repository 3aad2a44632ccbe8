//! Brings back a backup's bans, and begins again each erasure that a restore has undone.

use std::collections::BTreeMap;

use wire::{PlayerId, RoomId};

use super::dump::PAGE_ROWS;
use super::file::Player;
use crate::database::{Transaction, params};
use crate::error::StoreError;
use crate::policy::mentions::{digest, name_in_key, names_in};
use crate::queries::{counters, erasures, records, room_logs};

/// The erasures of one game that a backup's rooms may not have seen.
///
/// Call `begin` before any room is locked, then `note_player` or `restore_player` for each of the
/// backup's players, and one of the `repeat_*` methods once the rooms are in place.
pub(super) struct ErasureCheck {
    app: String,
    /// When each was asked for, by digest.
    undone: BTreeMap<String, u64>,
}

impl ErasureCheck {
    pub(super) fn begin(tx: &mut dyn Transaction, app: &str) -> Result<Self, StoreError> {
        // This counter comes before the rooms in the order of locks.
        counters::next(tx, "players")?;
        let sql = "SELECT digest, erased_at FROM players WHERE app = $1 AND erased_at > 0";
        let mut undone = BTreeMap::new();
        for mut row in tx.query(sql, &params![app])? {
            undone.insert(row.text()?, row.number()?);
        }
        Ok(Self { app: app.into(), undone })
    }

    /// An erasure that had ended before the backup is not repeated, because its player may have
    /// come back since, and what the backup holds of them is new.
    pub(super) fn note_player(&mut self, player: &Player) {
        if player.is_being_erased {
            self.undone.insert(player.digest.clone(), player.erased_at);
        } else if self.undone.get(&player.digest).is_some_and(|at| *at <= player.erased_at) {
            self.undone.remove(&player.digest);
        }
    }

    /// What the store knows of a player is newer, and stays.
    pub(super) fn restore_player(
        &mut self,
        tx: &mut dyn Transaction,
        player: &Player,
    ) -> Result<(), StoreError> {
        self.note_player(player);
        let revision = counters::next(tx, "players")?;
        let sql = "INSERT INTO players (app, digest, revision, banned_until, erased_at)
                   VALUES ($1, $2, $3, $4, $5) ON CONFLICT DO NOTHING";
        let Player { digest, banned_until, erased_at, .. } = player;
        tx.execute(sql, &params![&self.app, digest, revision, *banned_until, *erased_at]).map(drop)
    }

    pub(super) fn repeat_in_all_rooms(
        &mut self,
        tx: &mut dyn Transaction,
        now: u64,
    ) -> Result<(), StoreError> {
        let sql = "SELECT id FROM rooms WHERE app = $1 AND id > $2 ORDER BY id LIMIT $3";
        let mut last_id = String::new();
        while !self.undone.is_empty() {
            let page = tx.query(sql, &params![&self.app, &last_id, PAGE_ROWS])?;
            if page.is_empty() {
                break;
            }
            for mut row in page {
                let room: RoomId = row.id()?;
                self.repeat_in(tx, &room, now)?;
                last_id = room.to_string();
            }
        }
        Ok(())
    }

    /// Only digests are known, so the room's own bytes must supply the ids.
    pub(super) fn repeat_in(
        &mut self,
        tx: &mut dyn Transaction,
        room: &RoomId,
        now: u64,
    ) -> Result<(), StoreError> {
        if self.undone.is_empty() {
            return Ok(());
        }
        let records = match records::load(tx, &self.app, room) {
            // One damaged room must not keep the others from being restored.
            Err(StoreError::Unreadable(_)) => Default::default(),
            records => records?,
        };
        let lines = room_logs::read(tx, &self.app, room, 0, usize::MAX)?;
        let mut names = std::collections::BTreeSet::new();
        for (key, value) in &records {
            names.extend(name_in_key(key));
            names.extend(names_in(value));
        }
        names.extend(lines.iter().flat_map(|(_, line)| names_in(line.as_bytes())));

        for player in names.into_iter().flat_map(str::parse::<PlayerId>) {
            if self.undone.remove(&digest(&self.app, player.as_str())).is_some() {
                erasures::begin(tx, &self.app, &player, now)?;
            }
        }
        Ok(())
    }
}
