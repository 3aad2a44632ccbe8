//! The rules for the versions of a game. `policy::versions` says what they mean.

use super::counters;
use crate::database::{Row, Transaction, params, to_json};
use crate::error::StoreError;
use crate::policy::versions::{Block, Share, ShareTaken, VersionOrder, VersionRule};

/// Edges read every rule several times a second, so only those that changed last are kept.
const RULES_MAX: u64 = 100;

pub(super) const SELECT: &str =
    "SELECT version, revision, rule FROM versions WHERE app = $1 ORDER BY revision";

/// One version's rule.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct VersionRow {
    pub version: String,
    /// Rises with each change.
    pub revision: u64,
    pub rule: VersionRule,
}

/// A rule that cannot be read is left out, and an operator's next order replaces it.
pub(super) fn read_rows(rows: Vec<Row>) -> Vec<VersionRow> {
    let read = |mut row: Row| -> Result<_, StoreError> {
        Ok(VersionRow { version: row.text()?, revision: row.number()?, rule: row.json()? })
    };
    rows.into_iter().flat_map(read).collect()
}

pub(crate) fn list(tx: &mut dyn Transaction, app: &str) -> Result<Vec<VersionRow>, StoreError> {
    Ok(read_rows(tx.query(SELECT, &params![app])?))
}

pub(crate) fn order(
    tx: &mut dyn Transaction,
    app: &str,
    version: &str,
    order: &VersionOrder,
) -> Result<Result<(), ShareTaken>, StoreError> {
    let revision = counters::next(tx, "versions")?;
    let (own, others): (Vec<_>, Vec<_>) =
        list(tx, app)?.into_iter().partition(|row| row.version == version);
    let before = own.into_iter().next().map(|row| row.rule).unwrap_or_default();
    let other_rules: Vec<_> = others.iter().map(|row| &row.rule).collect();
    let rule = match before.after(order, version, &other_rules) {
        Ok(rule) => rule,
        Err(taken) => return Ok(Err(taken)),
    };

    if order.share.is_some() && rule.share == Share::Promoted && rule.blocked.is_none() {
        for VersionRow { version, rule, .. } in others {
            if rule.share == Share::Promoted {
                let superseded = VersionRule { share: Share::Unset, is_guarded: false, ..rule };
                write(tx, app, &version, revision, &superseded)?;
            }
        }
    }
    write(tx, app, version, revision, &rule)?;
    let sql = "DELETE FROM versions WHERE app = $1 AND version NOT IN
               (SELECT version FROM versions WHERE app = $1 ORDER BY revision DESC LIMIT $2)";
    tx.execute(sql, &params![app, RULES_MAX])?;
    Ok(Ok(()))
}

/// Says whether there was a rule.
pub(crate) fn forget(
    tx: &mut dyn Transaction,
    app: &str,
    version: &str,
) -> Result<bool, StoreError> {
    counters::next(tx, "versions")?;
    let sql = "DELETE FROM versions WHERE app = $1 AND version = $2";
    Ok(tx.execute(sql, &params![app, version])? > 0)
}

/// Blocks a version for the guard, unless its rule has changed since `judged`. Says whether it did.
pub(crate) fn block(
    tx: &mut dyn Transaction,
    app: &str,
    judged: &VersionRow,
    reason: &str,
) -> Result<bool, StoreError> {
    let revision = counters::next(tx, "versions")?;
    if !list(tx, app)?.contains(judged) {
        return Ok(false);
    }
    let blocked = Some(Block { is_by_guard: true, reason: reason.into() });
    write(tx, app, &judged.version, revision, &VersionRule { blocked, ..judged.rule.clone() })?;
    Ok(true)
}

/// A rule that says nothing is not kept.
fn write(
    tx: &mut dyn Transaction,
    app: &str,
    version: &str,
    revision: u64,
    rule: &VersionRule,
) -> Result<(), StoreError> {
    if *rule == VersionRule::default() {
        return forget(tx, app, version).map(drop);
    }
    let sql = "INSERT INTO versions (app, version, revision, rule) VALUES ($1, $2, $3, $4)
               ON CONFLICT (app, version) DO UPDATE SET revision = $3, rule = $4";
    tx.execute(sql, &params![app, version, revision, &to_json(rule)]).map(drop)
}
