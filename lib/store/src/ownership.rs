//! Claims and fenced saves: the two writes that decide a room's one history.
//!
//! Both change the room's row, so the database puts them in one order. A save that comes after a
//! claim finds another epoch and is refused; a claim that comes after a save loads it.

use link::save::{self, Claim, Orders, Save};
use wire::{InstanceId, RoomId};

use crate::database::{Access, Row, Transaction, params, to_json};
use crate::matching::Reservations;
use crate::records::encode_writes;
use crate::sweep::EPOCH_FLOOR;
use crate::{Store, StoreError};

/// A room that an instance wants.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct ClaimRequest {
    pub room: RoomId,
    /// Whether to make the room if it does not exist. A socket that returns must not.
    pub create: bool,
}

/// How a claim ended.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum ClaimOutcome {
    Claimed(Claim),
    /// A registered instance has the room.
    Owned(InstanceId),
    /// The room does not exist, and was not to be made.
    Missing,
    /// The room may try again in this many milliseconds.
    Quarantined(u64),
    /// The room was saved in this newer format.
    TooNew(u64),
    /// The room's row cannot be read, for this reason.
    Unreadable(String),
    /// The claimant's lease has been revoked.
    Revoked,
}

/// How a save ended.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum SaveOutcome {
    /// It is on disk. `should_fold` says that unfolded saves have piled up.
    Durable { should_fold: bool },
    /// The room is no longer the saver's. Nothing was written.
    Fenced,
}

/// Loading reads this many saves at most, besides the records.
const UNFOLDED_SAVES_MAX: u64 = 64;
const UNFOLDED_BYTES_MAX: u64 = 1024 * 1024;

pub(crate) const ORDER_COLUMNS: &str = "faults, reservations, move_asked";

pub(crate) fn read_orders(row: &mut Row, now: u64) -> Result<Orders, StoreError> {
    let faults = row.json()?;
    let reserved = row.json::<Reservations>()?.into_iter().filter(|(_, until)| *until > now);
    let reserved = reserved.map(|(player, _)| player).collect();
    Ok(Orders { faults, reserved, move_asked: row.number()? != 0 })
}

/// What a claim makes of a room's row.
fn judge_claim(mut row: Row, claimant: &InstanceId, now: u64) -> Result<ClaimOutcome, StoreError> {
    let owner: Option<InstanceId> = row.text()?.parse().ok();
    let is_owner_registered = row.number()? > 0;
    if let Some(owner) = owner.filter(|owner| is_owner_registered && owner != claimant) {
        return Ok(ClaimOutcome::Owned(owner));
    }
    if let wait @ 1.. = row.number()?.saturating_sub(now) {
        return Ok(ClaimOutcome::Quarantined(wait));
    }
    let format = row.number()?;
    if format > save::FORMAT.into() {
        return Ok(ClaimOutcome::TooNew(format));
    }
    Ok(ClaimOutcome::Claimed(Claim {
        format: format as u32,
        epoch: row.number()? + 1,
        save_seq: row.number()?,
        incarnation: row.text()?,
        options: row.text()?,
        orders: Orders { move_asked: false, ..read_orders(&mut row, now)? },
    }))
}

/// Hands `work` the items sorted by room, and gives its results in the items' own order.
fn in_lock_order<T, R>(
    items: &[T],
    room: impl Fn(&T) -> &RoomId,
    work: impl FnOnce(&[&T]) -> Result<Vec<R>, StoreError>,
) -> Result<Vec<R>, StoreError> {
    let mut sorted: Vec<_> = items.iter().enumerate().collect();
    sorted.sort_by_key(|(_, item)| room(item).as_str());
    let (places, sorted): (Vec<_>, Vec<_>) = sorted.into_iter().unzip();
    let mut results: Vec<_> = places.into_iter().zip(work(&sorted)?).collect();
    results.sort_by_key(|(place, _)| *place);
    Ok(results.into_iter().map(|(_, result)| result).collect())
}

impl Store {
    /// Takes each room that has no owner, in one transaction. `now` is in Unix milliseconds.
    pub fn claim(
        &self,
        claimant: &InstanceId,
        requests: &[ClaimRequest],
        now: u64,
    ) -> Result<Vec<ClaimOutcome>, StoreError> {
        let lock = self.database.dialect().share_rows;
        self.transact(Access::Durable, |transaction| {
            // The lock keeps a revocation from slipping between this check and the commit.
            let sql = format!("SELECT lease FROM instances WHERE app = $1 AND id = $2 {lock}");
            if transaction.query_one(&sql, &params![&*self.app, claimant.as_str()])?.is_none() {
                return Ok(vec![ClaimOutcome::Revoked; requests.len()]);
            }
            in_lock_order(
                requests,
                |request| &request.room,
                |requests| self.claim_sorted(transaction, claimant, requests, now),
            )
        })
    }

    fn claim_sorted(
        &self,
        transaction: &mut dyn Transaction,
        claimant: &InstanceId,
        requests: &[&ClaimRequest],
        now: u64,
    ) -> Result<Vec<ClaimOutcome>, StoreError> {
        // Making a room locks its row too, so the rooms to make and to find share one pass in order.
        let sql = format!(
            "SELECT owner, (SELECT count(*) FROM instances WHERE app = $1 AND id = rooms.owner),
                    quarantined_until, format, epoch, save_seq, incarnation, options, {ORDER_COLUMNS}
             FROM rooms WHERE app = $1 AND id = $2 AND incarnation <> '' {}",
            self.database.dialect().lock_rows
        );
        let mut outcomes = Vec::new();
        for run in requests.chunk_by(|one, next| one.create == next.create) {
            let rooms: Vec<_> = run.iter().map(|request| &request.room).collect();
            if run[0].create {
                self.create_rooms(transaction, &rooms, now)?;
            }
            let keys: Vec<_> =
                rooms.iter().map(|room| params![&*self.app, room.as_str()]).collect();
            outcomes.extend(transaction.query_each(&sql, &keys)?.into_iter().map(|mut rows| {
                let Some(row) = rows.pop() else { return ClaimOutcome::Missing };
                let outcome = judge_claim(row, claimant, now);
                outcome.unwrap_or_else(|error| ClaimOutcome::Unreadable(error.to_string()))
            }));
        }

        let sql = "UPDATE rooms SET owner = $3, epoch = epoch + 1, move_asked = 0
                   WHERE app = $1 AND id = $2";
        let taken = (requests.iter().zip(&outcomes))
            .filter(|(_, outcome)| matches!(outcome, ClaimOutcome::Claimed(_)))
            .map(|(request, _)| params![&*self.app, request.room.as_str(), claimant.as_str()]);
        transaction.query_each(sql, &taken.collect::<Vec<_>>())?;
        Ok(outcomes)
    }

    /// Makes each room, or a new one on its tombstone. An existing room is left alone.
    pub(crate) fn create_rooms(
        &self,
        transaction: &mut dyn Transaction,
        rooms: &[&RoomId],
        now: u64,
    ) -> Result<(), StoreError> {
        let sql = format!("INSERT INTO rooms (app, id, incarnation, created_at, last_active_at, epoch)
                   VALUES ($1, $2, $3, $4, $4, {EPOCH_FLOOR})
                   ON CONFLICT (app, id) DO UPDATE SET incarnation = $3, created_at = $4, last_active_at = $4
                   WHERE rooms.incarnation = ''");
        let incarnations: Vec<_> = rooms.iter().map(|_| wire::random_token()).collect();
        let rows = (rooms.iter().zip(&incarnations))
            .map(|(room, incarnation)| params![&*self.app, room.as_str(), &**incarnation, now]);
        transaction.query_each(&sql, &rows.collect::<Vec<_>>()).map(drop)
    }

    /// Gives up claimed rooms, each named with its epoch, without saving them.
    pub fn abandon(&self, pins: &[(RoomId, u64)]) -> Result<(), StoreError> {
        let sql =
            "UPDATE rooms SET owner = '', players = '[]' WHERE app = $1 AND id = $2 AND epoch = $3";
        let mut in_lock_order: Vec<_> = pins.iter().collect();
        in_lock_order.sort();
        let keys =
            in_lock_order.iter().map(|(room, epoch)| params![&*self.app, room.as_str(), *epoch]);
        let keys: Vec<_> = keys.collect();
        self.transact(Access::Durable, |transaction| transaction.query_each(sql, &keys).map(drop))
    }

    /// Makes the saves of many rooms durable in one transaction. One's refusal fails no other.
    pub fn save(
        &self,
        saver: &InstanceId,
        saves: &[Save],
        now: u64,
    ) -> Result<Vec<SaveOutcome>, StoreError> {
        in_lock_order(saves, |save| &save.room, |saves| self.save_sorted(saver, saves, now))
    }

    fn save_sorted(
        &self,
        saver: &InstanceId,
        saves: &[&Save],
        now: u64,
    ) -> Result<Vec<SaveOutcome>, StoreError> {
        let encode = |Save { writes, summary, .. }: &&Save| {
            (encode_writes(writes), to_json(&summary.players), to_json(&summary.seated))
        };
        let encoded: Vec<_> = saves.iter().map(encode).collect();
        self.transact(Access::Durable, |transaction| {
            let sql = "UPDATE rooms SET save_seq = $5, owner = $6, format = $7, players = $8,
                           last_active_at = $9, unfolded_bytes = unfolded_bytes + $10,
                           unfolded_saves = unfolded_saves + 1, seated = $11, locked = $12
                       WHERE app = $1 AND id = $2 AND owner = $3 AND epoch = $4 AND save_seq + 1 = $5
                       RETURNING unfolded_saves, unfolded_bytes";
            let fences = saves.iter().zip(&encoded).map(|(save, (writes, players, seated))| {
                let (owner, players) = if save.release { ("", "[]") } else { (saver.as_str(), &**players) };
                params![
                    &*self.app, save.room.as_str(), saver.as_str(), save.epoch, save.seq, owner,
                    u64::from(save.format), players, now, writes.len() as u64, &**seated,
                    u64::from(save.summary.locked),
                ]
            });
            let passed = transaction.query_each(sql, &fences.collect::<Vec<_>>())?;

            let (mut outcomes, mut inserts, mut logs) = (Vec::new(), Vec::new(), Vec::new());
            for ((save, (writes, ..)), mut rows) in saves.iter().zip(&encoded).zip(passed) {
                let Some(mut row) = rows.pop() else {
                    outcomes.push(self.explain_refusal(transaction, save)?);
                    continue;
                };
                inserts.push(params![&*self.app, save.room.as_str(), save.seq, &**writes]);
                logs.push((&save.room, &save.log[..]));
                let should_fold = row.number()? >= UNFOLDED_SAVES_MAX || row.number()? >= UNFOLDED_BYTES_MAX;
                outcomes.push(SaveOutcome::Durable { should_fold });
            }
            let sql = "INSERT INTO saves (app, room, seq, writes) VALUES ($1, $2, $3, $4)";
            transaction.query_each(sql, &inserts)?;
            self.append_logs(transaction, &logs)?;
            Ok(outcomes)
        })
    }

    /// A save that is already there is a retry after a lost reply. It may not have reached a standby
    /// yet, which this transaction's commit waits for.
    fn explain_refusal(
        &self,
        transaction: &mut dyn Transaction,
        save: &Save,
    ) -> Result<SaveOutcome, StoreError> {
        let is_there = self.is_at_save(transaction, &save.room, save.epoch, save.seq)?;
        Ok(if is_there { SaveOutcome::Durable { should_fold: false } } else { SaveOutcome::Fenced })
    }

    /// Whether a room has this epoch, and this save is its last.
    pub(crate) fn is_at_save(
        &self,
        transaction: &mut dyn Transaction,
        room: &RoomId,
        epoch: u64,
        save_seq: u64,
    ) -> Result<bool, StoreError> {
        let sql =
            "SELECT epoch FROM rooms WHERE app = $1 AND id = $2 AND epoch = $3 AND save_seq = $4";
        let params = params![&*self.app, room.as_str(), epoch, save_seq];
        Ok(transaction.query_one(sql, &params)?.is_some())
    }
}
