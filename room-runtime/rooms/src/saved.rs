//! A room as plain data: what its parts hand to a save, and what they are restored from.

use std::collections::BTreeMap;
use std::sync::Arc;

use rules::{Author, History};
use script::StoredState;
use serde_json::Value;
use wire::{EntityId, Outcome, PlayerId, TileId};
use world::SavedWorld;

#[derive(Debug)]
pub(crate) struct SavedRoom {
    /// The format of its records but for those of `room.state`. Its saves stay in that format for as
    /// long as they can, so that the release that wrote it can take it back.
    pub format: u32,
    /// This is `None` for a room that has never been saved.
    pub meta: Option<Meta>,
    pub world: SavedWorld,
    pub players: BTreeMap<PlayerId, SavedPlayer>,
    pub state: StoredState,
}

/// The room's own small values. They share a record with the world's counters.
#[derive(Debug, Clone, Default)]
pub(crate) struct Meta {
    pub commit: u64,
    pub last_ticket: u64,
    /// The version whose `onCreate` or `onLoad` last succeeded. It is empty if none has.
    pub game_version: String,
    pub closed: bool,
    /// What the room was closed with, if its players are to be told when they come back.
    pub result: Option<Value>,
    pub journal: SavedJournal,
    /// The number of the last input that was applied, by the ticket of its socket.
    pub last_inputs: BTreeMap<u64, u64>,
}

/// The tiles that every commit after `since` has touched.
#[derive(Debug, Clone, Default)]
pub(crate) struct SavedJournal {
    pub since: u64,
    pub edits: Vec<BoardEdit>,
}

#[derive(Debug, Clone, Copy)]
pub(crate) struct BoardEdit {
    pub commit: u64,
    pub tile: TileId,
}

/// All records of one player.
#[derive(Debug)]
pub(crate) struct SavedPlayer {
    pub record: PlayerRecord,
    /// By action id.
    pub answers: BTreeMap<u64, Answer>,
    pub history: History,
}

/// A player's main record.
#[derive(Debug, Clone)]
pub(crate) struct PlayerRecord {
    pub entry: KnownPlayer,
    pub last_action: u64,
    /// How many of their actions no one else has heard of.
    pub private_commits: u64,
    pub seat: Option<SavedSeat>,
}

/// Who a player is to the room, and which of their sockets is the newest.
#[derive(Debug, Clone)]
pub(crate) struct KnownPlayer {
    pub author: Author,
    /// The number of the newest socket.
    pub ticket: u64,
    /// When an edge accepted that socket, in Unix time.
    pub opened_at_micros: Option<u64>,
    /// This is present if the game has kicked that socket, which a crash may keep from hearing so.
    pub kick_reason: Option<String>,
}

#[derive(Debug, Clone)]
pub(crate) struct SavedSeat {
    /// This orders the seats by when they were taken.
    pub number: u64,
    pub entity: Option<EntityId>,
    /// The claims of the player's token, as JSON.
    pub claims: String,
    /// When its connection ended, on the room's clock. A move does not end it.
    pub away_since_ms: Option<f64>,
}

/// How an action ended, and who asked.
#[derive(Debug, Clone)]
pub(crate) struct Answer {
    pub outcome: Outcome,
    /// This is empty if the client named no session, and `None` if it is not known who asked.
    pub session: Option<Arc<str>>,
}
