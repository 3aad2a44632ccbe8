//! The counters in the table `meta`.

use crate::database::{Transaction, params};
use crate::error::StoreError;

/// Raises a counter, and holds it until the commit. So its numbers become visible in their order.
pub(crate) fn next(tx: &mut dyn Transaction, name: &str) -> Result<u64, StoreError> {
    let sql = "UPDATE meta SET value = value + 1 WHERE key = $1 RETURNING value";
    let missing = || StoreError::Unreadable(format!("the counter `{name}` is missing"));
    tx.query_one(sql, &params![name])?.ok_or_else(missing)?.number()
}
