//! Each player's history: one row for each socket, written by the edge that holds it.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use wire::{PlayerId, RoomId};

use super::leases::EDGE_SILENCE_MS;
use crate::database::{Access, Database, Pipeline, Row, Transaction, params, to_json};
use crate::error::StoreError;
use crate::policy::mentions::digest;

/// A client that reconnects in a loop must not fill the store.
const SESSIONS_PER_PLAYER: u64 = 100;
/// Nor must a client that takes a new name each time.
const SESSIONS_MAX: u64 = 2_000_000;
/// Old sessions go in batches, so that no save waits long for them.
const EXPIRED_AT_ONCE: u64 = 1000;

/// A search looks through the open sessions, and through this many of the latest.
const SEARCHED_MAX: u64 = 20_000;

/// One socket of one player.
#[derive(Debug, Clone, PartialEq)]
pub struct Session {
    /// Tells apart the sockets that a player has opened in one millisecond.
    pub id: String,
    pub player: PlayerId,
    pub room: RoomId,
    pub joined_at: u64,
    pub left_at: Option<u64>,
    pub figures: SessionFigures,
}

/// How a session has gone so far.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct SessionFigures {
    /// Absent while the socket is open, and if its edge was lost.
    pub close_code: Option<u16>,
    pub close_reason: String,
    /// Of the instance that welcomed it last.
    pub game_version: String,
    pub round_trip_ms: Option<f64>,
    pub longest_gap_ms: u64,
    /// How often it was welcomed again, after a move.
    pub moves: u64,
    /// The actions that were answered, and those of them that were refused.
    pub actions: u64,
    pub rejected: u64,
}

/// Adds or updates sessions. One that began before its player's erasure is dropped.
pub(crate) fn write(
    database: &Database,
    app: &str,
    edge: &str,
    sessions: &[Session],
) -> Result<(), StoreError> {
    let upsert = "
        INSERT INTO sessions (app, player, joined_at, id, edge, room, left_at, figures)
        SELECT $1, $2, $3, $4, $5, $6, $7, $8 WHERE NOT EXISTS
            (SELECT 1 FROM players WHERE app = $1 AND digest = $9 AND (erasing <> '' OR erased_at >= $3))
        ON CONFLICT (app, player, joined_at, id) DO UPDATE SET left_at = $7, figures = $8
        WHERE sessions.left_at = 0 OR $7 > 0";
    let trim = "
        DELETE FROM sessions WHERE app = $1 AND player = $2 AND left_at > 0 AND joined_at <= (
            SELECT joined_at FROM sessions WHERE app = $1 AND player = $2
            ORDER BY joined_at DESC LIMIT 1 OFFSET $3)";
    // Two edges may hold sockets of the same players, and must lock those rows in one order.
    let mut sorted: Vec<_> = sessions.iter().collect();
    sorted.sort_by_key(|session| &session.player);
    let texts_of = |one: &&Session| (to_json(&one.figures), digest(app, one.player.as_str()));
    let texts: Vec<_> = sorted.iter().map(texts_of).collect();

    let mut writes = Pipeline::default();
    for (session, (figures, digest)) in sorted.into_iter().zip(&texts) {
        let Session { id, room, joined_at, .. } = session;
        let player = session.player.as_str();
        let left_at = session.left_at.unwrap_or(0);
        let params = params![app, player, *joined_at, id, edge, room, left_at, figures, digest];
        writes.push(upsert, params);
        if session.left_at.is_some() {
            writes.push(trim, params![app, player, SESSIONS_PER_PLAYER]);
        }
    }
    database.run(Access::Lazy, &writes).map(drop)
}

/// The newest first. A session whose edge has fallen silent ended when that edge was last seen.
pub(crate) fn list(
    tx: &mut dyn Transaction,
    app: &str,
    player: &PlayerId,
    now: u64,
) -> Result<Vec<Session>, StoreError> {
    let sql = "SELECT id, room, joined_at, left_at, figures,
                      coalesce((SELECT seen_at FROM edges WHERE app = $1 AND id = sessions.edge), 0)
               FROM sessions WHERE app = $1 AND player = $2 ORDER BY joined_at DESC LIMIT $3";
    let read = |mut row: Row| {
        let mut session = Session {
            id: row.text()?,
            player: player.clone(),
            room: row.id()?,
            joined_at: row.number()?,
            left_at: Some(row.number()?).filter(|at| *at > 0),
            figures: row.json().unwrap_or_default(),
        };
        let edge_seen_at = row.number()?;
        if edge_seen_at + EDGE_SILENCE_MS < now {
            session.left_at.get_or_insert(edge_seen_at.max(session.joined_at));
        }
        Ok(session)
    };
    let rows = tx.query(sql, &params![app, player.as_str(), SESSIONS_PER_PLAYER])?;
    rows.into_iter().map(read).collect()
}

/// The players who have lately played and whose id has `part` in it, each with their last join.
pub(crate) fn search(
    tx: &mut dyn Transaction,
    app: &str,
    part: &str,
    limit: usize,
) -> Result<Vec<(PlayerId, u64)>, StoreError> {
    // In an id, both databases lower only the letters of ASCII.
    let has_part = (tx.dialect().contains)("lower(player)", "$5");
    let lowered = part.to_ascii_lowercase();
    let sql = format!(
        "SELECT player, max(joined_at) FROM (
             SELECT * FROM (SELECT player, joined_at FROM sessions WHERE app = $1
                            ORDER BY joined_at DESC LIMIT $3) AS latest
             UNION ALL SELECT player, joined_at FROM sessions WHERE app = $1 AND left_at = 0
             UNION ALL SELECT player, joined_at FROM sessions WHERE app = $1 AND player = $2
         ) AS searched WHERE {has_part} GROUP BY player ORDER BY player <> $2, 2 DESC LIMIT $4"
    );
    let rows = tx.query(&sql, &params![app, part, SEARCHED_MAX, limit as u64, &lowered])?;
    rows.into_iter().map(|mut row| Ok((row.id()?, row.number()?))).collect()
}

/// The last round trip of each player whose socket in a room is open, on whichever edge.
pub(crate) fn round_trips(
    tx: &mut dyn Transaction,
    app: &str,
    room: &RoomId,
) -> Result<BTreeMap<PlayerId, Option<f64>>, StoreError> {
    let sql = "SELECT player, figures FROM sessions WHERE app = $1 AND left_at = 0 AND room = $2
               ORDER BY joined_at";
    let read = |mut row: Row| Ok((row.id()?, row.json::<SessionFigures>()?.round_trip_ms));
    tx.query(sql, &params![app, room])?.into_iter().map(read).collect()
}

/// Ends the sessions of the edges that were last seen before `before`, whose rows are about to go.
pub(super) fn end_those_of_lost_edges(
    tx: &mut dyn Transaction,
    app: &str,
    before: u64,
) -> Result<(), StoreError> {
    let sql = "UPDATE sessions
               SET left_at = (SELECT seen_at FROM edges WHERE app = $1 AND id = sessions.edge)
               WHERE app = $1 AND left_at = 0
               AND edge IN (SELECT id FROM edges WHERE app = $1 AND seen_at < $2)";
    tx.execute(sql, &params![app, before]).map(drop)
}

/// The time before which sessions must go: `oldest`, or later if the game has too many.
pub(crate) fn cutoff(tx: &mut dyn Transaction, app: &str, oldest: u64) -> Result<u64, StoreError> {
    let sql = "SELECT joined_at FROM sessions WHERE app = $1
               ORDER BY joined_at DESC LIMIT 1 OFFSET $2";
    match tx.query_one(sql, &params![app, SESSIONS_MAX])? {
        Some(mut row) => Ok(row.number()?.max(oldest)),
        None => Ok(oldest),
    }
}

/// Removes a batch of the sessions that ended before `before`. Says whether there may be more.
pub(crate) fn expire(tx: &mut dyn Transaction, app: &str, before: u64) -> Result<bool, StoreError> {
    // A batch ends at a time, because SQLite reads the whole table to match a list of keys with several columns.
    let sql = "DELETE FROM sessions WHERE app = $1 AND left_at BETWEEN 1 AND $2 AND joined_at <= (
                   SELECT max(joined_at) FROM (
                       SELECT joined_at FROM sessions
                       WHERE app = $1 AND joined_at < $2 AND left_at BETWEEN 1 AND $2
                       ORDER BY joined_at LIMIT $3
                   ) AS oldest)";
    Ok(tx.execute(sql, &params![app, before, EXPIRED_AT_ONCE])? >= EXPIRED_AT_ONCE)
}
