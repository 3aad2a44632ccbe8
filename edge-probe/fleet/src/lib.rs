//! The edge's decisions, as state machines that are handed the time and do no I/O.
//!
//! An edge has one [`Control`], which decides what concerns the whole fleet: who is dead, how many
//! instances to run, and where a room goes. It has one [`Router`] for each shard, which keeps that
//! shard's sockets attached. The two share no state: they trade a [`FleetView`] one way, and a
//! [`ShardReport`] the other.
//!
//! Beside them a [`Courier`] decides about mail. It shares nothing with either.
//!
//! The time is unpaused time, so a frozen edge wakes up and blames no one. Control and each shard
//! have their own clock, so only durations pass between them.

mod balance;
mod bans;
mod capacity;
mod config;
mod control;
mod courier;
mod death;
mod delivery;
mod exchange;
mod fleet;
mod gauge;
mod guard;
mod history;
mod lease;
mod load;
mod member;
mod migration;
mod placement;
mod pool;
mod rate;
mod restarts;
mod router;
mod shard_map;
mod standby;
#[cfg(test)]
mod tests;
mod versions;

pub use bans::Bans;
pub use config::{BalanceConfig, FailoverConfig, PoolConfig};
pub use control::{Control, RolloutError};
pub use courier::{Courier, Exchange, Exchanged, MailConfig, Outcome, Trip};
pub use death::{DeathReason, Verdict};
pub use delivery::DeliverySchedule;
pub use exchange::{
    FleetView, InstanceView, LinkEvent, LinkState, Phase, Placement, PlacementRequest, RoomMove,
    ShardId, ShardReport,
};
pub use fleet::{Command, Fleet};
pub use gauge::Gauge;
pub use guard::Condition;
pub use history::{Closer, History, LineQuality, outcome_of_refusal};
pub use load::{InstanceLoad, Load};
pub use member::{Member, Probe};
pub use pool::{Exit, Pool, PoolCommand};
pub use rate::{NewRooms, SendRate};
pub use router::{Attachment, Router, RouterCommand, ShardStatus, SocketId};
pub use shard_map::ShardMap;
pub use versions::{Fit, Versions};
