//! Removes the rows that have outlived their use.

use wire::clock::millis;

use crate::database::{Access, params};
use crate::quarantine::STRIKE_WINDOW;
use crate::{Store, StoreError};

const TOMBSTONE_MS: u64 = 7 * 86_400_000;
const EDGE_MS: u64 = 600_000;
const TOMBSTONES_AT_ONCE: u64 = 1000;

/// A new room starts here, above every tombstone that has gone, so a room's epoch never falls.
pub(crate) const EPOCH_FLOOR: &str =
    "(SELECT coalesce(max(value), 0) FROM meta WHERE key = 'epoch_floor')";

impl Store {
    /// Removes stray pins, old strikes and edges, and a batch of old tombstones. `true` if there may
    /// be more of those.
    pub fn sweep(&self, now: u64) -> Result<bool, StoreError> {
        self.break_stray_pins()?;
        let old = "FROM rooms WHERE app = $1 AND incarnation = '' AND last_active_at < $2";
        let params = params![&*self.app, now.saturating_sub(TOMBSTONE_MS), TOMBSTONES_AT_ONCE];
        // The floor is committed first, so whoever finds a tombstone gone finds the floor raised.
        self.transact(Access::Lazy, |transaction| {
            let highest = format!("(SELECT max(epoch) {old})");
            let sql = format!(
                "UPDATE meta SET value = {highest} WHERE key = 'epoch_floor' AND value < {highest}"
            );
            transaction.execute(&sql, &params[..2])?;
            let sql = "DELETE FROM edges WHERE app = $1 AND seen_at < $2";
            transaction.execute(sql, &params![&*self.app, now.saturating_sub(EDGE_MS)])?;
            let before = now.saturating_sub(millis(STRIKE_WINDOW));
            transaction.execute(
                "DELETE FROM strikes WHERE app = $1 AND at < $2",
                &params![&*self.app, before],
            )
        })?;
        let sql = format!(
            "DELETE FROM rooms WHERE app = $1 AND id IN
             (SELECT id {old} AND epoch <= {EPOCH_FLOOR} ORDER BY id LIMIT $3 {})",
            self.database.dialect().lock_rows
        );
        self.transact(Access::Lazy, |transaction| {
            Ok(transaction.execute(&sql, &params)? == TOMBSTONES_AT_ONCE)
        })
    }
}
