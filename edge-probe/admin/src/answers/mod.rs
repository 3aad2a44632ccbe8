//! The bodies of the admin API, each declared once.
//!
//! The handlers write these types, the command line reads them, and the OpenAPI document and the
//! status page's `answers.d.ts` are generated from them. A type's name and its keys are released.
//!
//! The command line may be older or newer than the edge. So a new key has `#[serde(default)]`, and
//! an enum reads a value that it does not know as `Unknown`.

mod edge;
mod instances;
mod mail;
mod players;
mod room_data;
mod rooms;
mod versions;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

pub use edge::{DrainOrder, Edge, StoreState};
pub use instances::{Death, Deaths, Instance, InstanceState, Instances, WorkerFault};
pub use mail::{
    Backlog, CallFailure, CallOrder, Called, CalledAll, FailedMessage, Mail, Retried, RoomMade,
    RoomOrder,
};
pub use players::{BanOrder, Erasure, KickOrder, Kicked, Player, PlayerMatch, Players, Session};
pub use room_data::{
    Checkpoint, CheckpointReason, CheckpointTaken, Checkpoints, GameState, RewindOrder, Rewritten,
};
pub use rooms::{
    FaultOrder, Inspection, LiveRoom, LiveRooms, Logs, MoveOrder, Moves, Room, RoomState, Rooms,
    Trouble, TroubleCode,
};
pub use versions::{TouchedRoom, TouchedRooms, Version, VersionOrder, Versions};

/// An answer with nothing to say. Like that of any order, it gains `warnings` if the body had unknown keys.
#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct Done {}
