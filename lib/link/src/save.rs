//! Saves: what changed in one room between two consistent cuts.
//!
//! A room's state is a set of records. Only the runtime knows what they mean; the store folds
//! them by key, so neither a save nor a fold costs more than the change that it carries.

use bytes::Bytes;
use serde::{Deserialize, Serialize};

use wire::{InstanceId, PlayerId, RoomId};

use crate::mail::{OutboxStatus, SavedMail};

/// The newest layout of records that this build reads. It reads every older one too.
pub const FORMAT: u32 = 4;
/// The first format in which a room can have alarms, and be listed in the lobby.
pub const FORMAT_WITH_ALARMS: u32 = 2;
/// The first format in which `room.state` can have tags and patches.
pub const FORMAT_WITH_TAGS: u32 = 3;
/// The first format in which tiles can have states, and teams an explored area.
pub const FORMAT_WITH_FOG: u32 = 4;
/// The format of a room that has no records yet.
pub const NEVER_SAVED: u32 = 0;

/// A record's new value, or `None` to remove it.
pub type Write = (Bytes, Option<Bytes>);

/// Every record of a room, by key.
pub type Records = std::collections::BTreeMap<Vec<u8>, Vec<u8>>;

/// One cut of one room.
#[derive(Debug, Clone)]
pub struct Save {
    /// The room.
    pub room: RoomId,
    /// The epoch under which it was claimed.
    pub epoch: u64,
    /// One more than the room's last durable save.
    pub seq: u64,
    /// The oldest format that holds all of the room's records, once this save is laid over them.
    pub format: u32,
    /// The records that changed.
    pub writes: Vec<Write>,
    /// New lines of the room's own log, as JSON.
    pub log: Vec<String>,
    /// What edges may know of the room without reading its records.
    pub summary: Summary,
    pub mail: SavedMail,
    /// Present if the room's entry in the lobby has changed.
    pub listing: Option<Option<Listing>>,
    /// Whether the owner gives the room up with this save.
    pub release: bool,
}

impl Save {
    /// Lays the save over a room's records, for a caller that keeps them without a store.
    pub fn apply_to(&self, records: &mut Records) {
        apply(&self.writes, records);
    }
}

/// Lays writes over a room's records.
pub fn apply(writes: &[Write], records: &mut Records) {
    for (key, value) in writes {
        match value {
            Some(value) => records.insert(key.to_vec(), value.to_vec()),
            None => records.remove(&key[..]),
        };
    }
}

/// The part of a save that edges read.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Summary {
    /// The players who are connected.
    pub players: Vec<PlayerId>,
    /// The players who hold a seat, connected or not.
    pub seated: Vec<PlayerId>,
    /// Whether the game has locked or closed the room.
    pub locked: bool,
    /// Whether the game has closed it.
    pub closed: bool,
    /// The version of the game that runs it.
    pub game_version: String,
    /// Players whom the game has lately refused. Quick-match finds them another room.
    pub refused: Vec<PlayerId>,
}

/// A room's entry in the lobby.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Listing {
    pub max_players: u64,
    /// JSON.
    pub meta: String,
}

/// A room as its new owner finds it.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Claim {
    /// Raised by this claim.
    pub epoch: u64,
    /// The last durable save, or 0 for a new room.
    pub save_seq: u64,
    /// The format of its records.
    pub format: u32,
    /// About how much there is to load.
    pub bytes: u64,
    /// Changes when the room's history is cut: after a delete, a restore or a rewind.
    pub incarnation: String,
    /// The JSON with which quick-match or the backend made the room.
    pub options: String,
    /// Whether it was the backend.
    pub is_trusted: bool,
    /// What others have asked of the room.
    pub orders: Orders,
    pub outbox: OutboxStatus,
}

/// The incarnation that follows a rewind. It keeps the first part of the last one, by which the room
/// knows the sockets that it had.
pub fn rewound_incarnation(last: &str) -> String {
    format!("{}-{}", lineage_of(last), wire::random_token())
}

/// What all incarnations of a room share, from its creation until it is deleted.
pub fn lineage_of(incarnation: &str) -> &str {
    incarnation.split_once('-').map_or(incarnation, |(first, _)| first)
}

/// What operators and quick-match have asked of a room. Its owner reads this at each renewal.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Orders {
    /// Faults that are in force.
    pub faults: Vec<RoomFault>,
    /// Players for whom a seat is kept.
    pub reserved: Vec<PlayerId>,
    /// Present if the room should leave its instance.
    pub move_asked: Option<MoveOrder>,
}

impl Orders {
    /// Whether seats are kept for members of a party who have not said who they are.
    pub fn awaits_party(&self) -> bool {
        self.reserved.iter().any(|holder| holder.as_str().starts_with(PARTY_SEAT))
    }
}

/// Starts the made-up player id under which a seat is kept for some member of a party.
pub const PARTY_SEAT: &str = "engine.party ";

/// Where a room should go, and why.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct MoveOrder {
    /// Without one, edges choose.
    pub to: Option<InstanceId>,
    pub reason: MoveReason,
}

/// Who wants a room to move.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum MoveReason {
    #[default]
    Operator,
    Rebalance,
    /// The room belongs to another version of the game.
    Version,
}

impl MoveReason {
    /// The `reason` of `room_moved` and `room_unloaded`, which is also how it is stored.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Operator => "move",
            Self::Rebalance => "rebalance",
            Self::Version => "version",
        }
    }

    /// A reason of a later release counts as an operator's.
    pub fn parse(text: &str) -> Self {
        let known = [Self::Rebalance, Self::Version];
        known.into_iter().find(|reason| reason.as_str() == text).unwrap_or_default()
    }
}

/// A room that the store has pinned to an instance.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Pin {
    pub room: RoomId,
    pub epoch: u64,
    /// The room's orders, or why they cannot be read.
    pub orders: Result<Orders, String>,
    pub outbox: OutboxStatus,
}

/// Ways in which an operator can break one room on purpose.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, schemars::JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum RoomFault {
    /// Built colliders vanish, and rebuilds report success without effect.
    LoseColliders,
    /// Built colliders vanish, and builds fail.
    FailBuilds,
    /// The room can reach no job pool.
    RemoveJobPool,
    /// The room's tick panics.
    Poison,
    /// Each tick does 20 ms of extra work.
    SlowTicks,
    /// Lifts every fault.
    Clear,
}
