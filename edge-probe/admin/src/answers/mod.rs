//! The bodies of the admin API, each declared once.
//!
//! The handlers write these types, the command line reads them, and the OpenAPI document and the
//! status page's `answers.d.ts` are generated from them. A type's name and its keys are released.
//!
//! The command line may be older or newer than the edge. So a new key has `#[serde(default)]`, and
//! an enum reads a value that it does not know as `Unknown`.

mod instances;
mod rooms;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

pub use instances::{Death, Deaths, Instance, InstanceState, Instances, WorkerFault};
pub use rooms::{
    FaultOrder, Inspection, Logs, MoveOrder, Moves, Room, RoomState, Rooms, Trouble, TroubleCode,
};

/// An answer with nothing to say.
#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct Done {}
