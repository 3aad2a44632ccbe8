//! The edge's decisions, as state machines that are handed the time.
//!
//! The time is unpaused time, so a frozen edge wakes up and blames no one.

mod beat;
mod fleet;
mod member;
mod placement;
mod pool;
mod rate;
mod router;
#[cfg(test)]
mod tests;

use std::time::Duration;

use link::ToInstance;
use store::Death;
use wire::close::Close;
use wire::{InstanceId, RoomId};

pub use beat::Beat;
pub use fleet::STORE_LOST;
pub use fleet::{Fleet, Probe};
pub use member::{Member, Phase};
pub use pool::{Exit, Pool, PoolCommand, PoolRules};
pub use rate::{NewRooms, SendRate};
pub use router::{Router, SocketId};

/// After an outage, one instance may spend 3 s more than another on a host that does not answer.
const CUT_OFF_MIN: Duration = Duration::from_secs(5);

/// The deadlines of failover.
#[derive(Debug, Clone, Copy)]
pub struct Rules {
    pub probe_interval: Duration,
    pub lease_ttl: Duration,
    /// How long a socket waits for an owner.
    pub hold: Duration,
    /// How long rooms stay on a live instance that has lost the store, or its link to this edge.
    pub cut_off: Duration,
}

impl Rules {
    /// The rules that follow from these settings.
    pub fn new(probe_interval: Duration, lease_ttl: Duration, hold: Duration) -> Self {
        Self { probe_interval, lease_ttl, hold, cut_off: (lease_ttl * 5 / 2).max(CUT_OFF_MIN) }
    }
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
    /// Remove the registration that a drained instance has left behind.
    Deregister(InstanceId),
    /// Read the roster now, and not at its next turn.
    ReadRoster,
    /// Ask a room's owner, which this edge cannot reach, to give it up unless it has a player.
    AskMove(RoomId),
    /// Ask the store who owns a room.
    LookUp(RoomId),
    /// Keep a move's event, in the room's own log too.
    RecordMove(RoomId, Vec<String>),
}
