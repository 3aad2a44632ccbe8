//! Strikes against a room that brings its instances down, and the quarantine that follows.

use std::time::Duration;

use wire::RoomId;
use wire::clock::{backoff, millis};

use crate::database::{Access, Transaction, params};
use crate::{Death, Store, StoreError};

pub(crate) const STRIKE_WINDOW: Duration = Duration::from_secs(600);
const STRIKES_TO_QUARANTINE: u64 = 2;
const QUARANTINE_FIRST: Duration = Duration::from_secs(30);
const QUARANTINE_MAX: Duration = Duration::from_secs(600);

/// A quarantine that has just begun.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Quarantine {
    pub room: RoomId,
    pub retry_ms: u64,
}

impl Store {
    /// Blames the room that a death names, once for each instance however many edges report it.
    pub(crate) fn strike(
        &self,
        transaction: &mut dyn Transaction,
        death: &Death,
    ) -> Result<Option<Quarantine>, StoreError> {
        let Some(room) = death.report.as_ref().and_then(|report| report.room_id.clone()) else {
            return Ok(None);
        };
        let (app, id, since) =
            (&*self.app, room.as_str(), death.at.saturating_sub(millis(STRIKE_WINDOW)));
        let sql = "DELETE FROM strikes WHERE app = $1 AND room = $2 AND at < $3";
        transaction.execute(sql, &params![app, id, since])?;
        let sql = "INSERT INTO strikes (app, room, instance, at) VALUES ($1, $2, $3, $4) ON CONFLICT DO NOTHING";
        if transaction.execute(sql, &params![app, id, death.instance_id.as_str(), death.at])? == 0 {
            return Ok(None);
        }

        let sql = "SELECT (SELECT count(*) FROM strikes WHERE app = $1 AND room = $2), quarantined_until, quarantines
                   FROM rooms WHERE app = $1 AND id = $2";
        let Some(mut row) = transaction.query_one(sql, &params![app, id])? else { return Ok(None) };
        let (strikes, is_on_probation) = (row.number()?, row.number()? > since);
        if strikes < STRIKES_TO_QUARANTINE && !is_on_probation {
            return Ok(None);
        }
        let quarantines = if is_on_probation { row.number()? + 1 } else { 1 };
        let retry_ms = millis(backoff(
            QUARANTINE_FIRST,
            QUARANTINE_MAX,
            quarantines.try_into().unwrap_or(u32::MAX),
        ));
        let sql =
            "UPDATE rooms SET quarantined_until = $3, quarantines = $4 WHERE app = $1 AND id = $2";
        transaction.execute(sql, &params![app, id, death.at + retry_ms, quarantines])?;
        Ok(Some(Quarantine { room, retry_ms }))
    }

    /// Lifts a room's quarantine and forgets its strikes. `false` if there is no room.
    pub fn lift_quarantine(&self, room: &RoomId) -> Result<bool, StoreError> {
        self.transact(Access::Durable, |transaction| {
            let key = params![&*self.app, room.as_str()];
            let sql = "UPDATE rooms SET quarantined_until = 0, quarantines = 0
                       WHERE app = $1 AND id = $2 AND incarnation <> ''";
            let exists = transaction.execute(sql, &key)? > 0;
            transaction.execute("DELETE FROM strikes WHERE app = $1 AND room = $2", &key)?;
            Ok(exists)
        })
    }
}
