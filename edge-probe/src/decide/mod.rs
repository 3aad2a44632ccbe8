//! The edge's decisions, as state machines that are handed the time.
//!
//! The time is unpaused time, so a frozen edge wakes up and blames no one.

mod beat;
mod fleet;
mod placement;
mod pool;
mod rate;
mod router;

use std::time::Duration;

use protocol::close::Close;
use protocol::link::ToInstance;
use protocol::{InstanceId, RoomId};
use room_store::Death;

pub(crate) use beat::Beat;
pub use fleet::{Fleet, Member, Phase, Probe};
pub use pool::{Exit, Pool, PoolCommand, PoolRules};
pub(crate) use rate::{Allowance, NewRooms};
pub use router::{Router, SocketId};

/// The deadlines of failover.
#[derive(Debug, Clone, Copy)]
pub struct Rules {
    pub probe_interval: Duration,
    pub lease_ttl: Duration,
    /// How long a socket waits for an owner.
    pub hold: Duration,
}

/// What the edge's I/O must do.
#[derive(Debug, Clone, PartialEq)]
pub enum Command {
    /// Start probing an instance, and keep a link to it.
    Connect(InstanceId),
    Disconnect(InstanceId),
    Send(InstanceId, ToInstance),
    Close(SocketId, Close),
    /// Revoke a lease, and try until it is done. The death's time is still to be filled in.
    Revoke(Box<Death>),
    /// Ask the store who owns a room.
    LookUp(RoomId),
    /// Keep a move's event, in the room's own log too.
    RecordMove(RoomId, Vec<String>),
}
