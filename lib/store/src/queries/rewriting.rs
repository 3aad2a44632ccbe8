//! What operators do to a room's data: take a checkpoint, rewind to one, or replace records.
//!
//! A rewrite needs no instance. It keeps what it replaces as a checkpoint, adds one save of its own,
//! and raises the epoch. That fences the owner, so the players' edges have the room loaded afresh.

use link::save::{self, Write};
use wire::RoomId;

use super::checkpoints::{self, NewCheckpoint};
use super::folding::fold_in;
use super::mail::saving;
use super::records::{self, Writes};
use super::{lobby, rooms};
use crate::database::{Pipeline, Row, Transaction, params};
use crate::error::StoreError;
use crate::policy::checkpoints::{CheckpointPolicy, CheckpointReason};

/// The checkpoint that holds what a rewrite has replaced, or why nothing was changed.
pub type Rewritten = Result<u64, Unchanged>;

/// Why a room's data was left as it is.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Unchanged {
    NoRoom,
    NoCheckpoint,
    /// The room has no data yet.
    NeverSaved,
    /// The room is in this newer save format.
    TooNew(u64),
    /// The edit of its records has given this reason.
    Refused(String),
}

/// One room, in a transaction that may change it.
pub(crate) struct Target<'a> {
    pub tx: &'a mut dyn Transaction,
    pub app: &'a str,
    pub room: &'a RoomId,
    pub policy: CheckpointPolicy,
    pub now: u64,
}

/// The columns of a room's row that follow from its records.
pub(crate) struct Columns {
    pub game_version: String,
    pub format: u64,
    pub seated: String,
    pub locked: u64,
    pub closed: u64,
}

impl Target<'_> {
    pub(crate) fn take_checkpoint(mut self) -> Result<Rewritten, StoreError> {
        if let Err(unchanged) = self.lock()? {
            return Ok(Err(unchanged));
        }
        let id = self.keep_present()?;
        fold_in(self.tx, self.app, self.room, self.policy)?;
        Ok(Ok(id))
    }

    pub(crate) fn rewind(mut self, checkpoint: u64) -> Result<Rewritten, StoreError> {
        if let Err(unchanged) = self.lock()? {
            return Ok(Err(unchanged));
        }
        let sql = "SELECT game_version, format, seated, locked, closed FROM checkpoints
                   WHERE app = $1 AND room = $2 AND id = $3";
        let Some(row) = self.tx.query_one(sql, &params![self.app, self.room, checkpoint])? else {
            return Ok(Err(Unchanged::NoCheckpoint));
        };
        let columns = read_columns(row)?;
        let writes = self.writes_back_to(checkpoint)?;
        let replaced = self.rewrite(writes, Some(&columns))?;
        checkpoints::note_rewind(self.tx, self.app, self.room, checkpoint, replaced)?;
        Ok(Ok(replaced))
    }

    /// The room keeps its history, so its players' pending actions are sent again, and apply once.
    pub(crate) fn write(
        mut self,
        edit: impl FnOnce(&save::Records) -> Result<Vec<Write>, String>,
    ) -> Result<Rewritten, StoreError> {
        if let Err(unchanged) = self.lock()? {
            return Ok(Err(unchanged));
        }
        let writes = match edit(&records::load(self.tx, self.app, self.room)?) {
            Ok(writes) => {
                writes.into_iter().map(|(key, value)| (key.into(), value.map(Into::into)))
            }
            Err(reason) => return Ok(Err(Unchanged::Refused(reason))),
        };
        self.rewrite(writes.collect(), None).map(Ok)
    }

    /// Makes the room hold exactly `wanted`.
    pub(crate) fn replace(
        mut self,
        wanted: &save::Records,
        columns: &Columns,
    ) -> Result<Rewritten, StoreError> {
        if let Err(unchanged) = self.lock()? {
            return Ok(Err(unchanged));
        }
        let mut present = records::load(self.tx, self.app, self.room)?;
        let mut writes = Writes::new();
        for (key, value) in wanted {
            if present.remove(key).as_ref() != Some(value) {
                writes.insert(key.clone(), Some(value.clone()));
            }
        }
        writes.extend(present.into_keys().map(|key| (key, None)));
        let replaced = self.rewrite(writes, Some(columns))?;
        checkpoints::note_rewind(self.tx, self.app, self.room, 0, replaced)?;
        Ok(Ok(replaced))
    }

    /// Locks the room's row, and folds its saves.
    fn lock(&mut self) -> Result<Result<(), Unchanged>, StoreError> {
        let Some(row) = rooms::find_and_lock(self.tx, self.app, self.room)? else {
            return Ok(Err(Unchanged::NoRoom));
        };
        if row.format == u64::from(save::NEVER_SAVED) {
            return Ok(Err(Unchanged::NeverSaved));
        }
        if row.format > save::FORMAT.into() {
            return Ok(Err(Unchanged::TooNew(row.format)));
        }
        // Until a rewrite has read its checkpoint, no fold may remove that.
        fold_in(self.tx, self.app, self.room, CheckpointPolicy::KEEP_ALL).map(Ok)
    }

    /// Takes a checkpoint of the locked room, and gives its id.
    fn keep_present(&mut self) -> Result<u64, StoreError> {
        let checkpoint = NewCheckpoint {
            reason: CheckpointReason::Operator,
            next_version: "",
            is_base_true: true,
            now: self.now,
        };
        let mut writes = Pipeline::default();
        checkpoints::push_take(&mut writes, self.app, self.room, checkpoint);
        let sql = "SELECT last_checkpoint FROM rooms WHERE app = $1 AND id = $2";
        let id = writes.push(sql, params![self.app, self.room]);
        self.tx.run(&writes)?.row(id).expect("the row is locked").number()
    }

    /// For each key, the first undo record from the checkpoint on is what it held then.
    fn writes_back_to(&mut self, checkpoint: u64) -> Result<Writes, StoreError> {
        let mut writes = Writes::new();
        let all = checkpoints::list(self.tx, self.app, self.room)?;
        for id in all.iter().rev().map(|row| row.id).filter(|id| *id >= checkpoint) {
            let sql = "SELECT key, value FROM undo_records
                       WHERE app = $1 AND room = $2 AND checkpoint = $3";
            for mut row in self.tx.query(sql, &params![self.app, self.room, id])? {
                let key = row.bytes()?;
                let stored = Some(row.bytes()?).filter(|value| !value.is_empty());
                let value = stored.map(records::strip_checksum).transpose()?;
                writes.entry(key).or_insert(value);
            }
        }
        Ok(writes)
    }

    /// With `columns`, the room's history is cut, and it gets a new incarnation.
    fn rewrite(&mut self, writes: Writes, columns: Option<&Columns>) -> Result<u64, StoreError> {
        let replaced = self.keep_present()?;
        let Self { app, room, policy, now, .. } = *self;
        let tx = &mut *self.tx;
        let to_write =
            |(key, value): (Vec<u8>, Option<Vec<u8>>)| (key.into(), value.map(Into::into));
        let stored = records::encode_writes(&writes.into_iter().map(to_write).collect::<Vec<_>>());
        let sql = "UPDATE rooms SET epoch = epoch + 1, owner = '', players = '[]',
                       save_seq = save_seq + 1, unfolded_saves = 1, last_active_at = $3
                   WHERE app = $1 AND id = $2 RETURNING save_seq, incarnation";
        let mut row = tx.query_one(sql, &params![app, room, now])?.expect("the row is locked");
        let sql = "INSERT INTO saves (app, room, seq, writes) VALUES ($1, $2, $3, $4)";
        tx.execute(sql, &params![app, room, row.number()?, &stored])?;
        fold_in(tx, app, room, policy)?;

        if let Some(Columns { game_version, format, seated, locked, closed }) = columns {
            let incarnation = save::rewound_incarnation(&row.text()?);
            let sql = "UPDATE rooms SET game_version = $3, format = $4, seated = $5, locked = $6,
                           closed = $7, incarnation = $8,
                           checkpoint_base = $8 || ' ' || CAST(save_seq AS TEXT)
                       WHERE app = $1 AND id = $2";
            let params =
                params![app, room, game_version, *format, seated, *locked, *closed, &incarnation];
            tx.execute(sql, &params)?;
            refresh_alarm_and_listing(tx, app, room, *format, now)?;
        }
        Ok(replaced)
    }
}

/// Only the room can read those from its records. So it is woken, and its save has them.
pub(crate) fn refresh_alarm_and_listing(
    tx: &mut dyn Transaction,
    app: &str,
    room: &RoomId,
    format: u64,
    now: u64,
) -> Result<(), StoreError> {
    let may_have_them = format >= save::FORMAT_WITH_ALARMS.into();
    let mut writes = Pipeline::default();
    saving::push_alarm(&mut writes, app, room, may_have_them.then_some(now));
    lobby::push_listing(&mut writes, app, room, None, now);
    tx.run(&writes).map(drop)
}

fn read_columns(mut row: Row) -> Result<Columns, StoreError> {
    Ok(Columns {
        game_version: row.text()?,
        format: row.number()?,
        seated: row.text()?,
        locked: row.number()?,
        closed: row.number()?,
    })
}
