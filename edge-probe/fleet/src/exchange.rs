//! All that passes between control and the shards.
//!
//! Control publishes a [`FleetView`], of which a shard needs only the latest. A shard sends a
//! [`ShardReport`], and sends the next only once it has taken the [`Placement`]s that answer it. So
//! a report's counts include every room that control has placed for that shard.

use std::collections::BTreeMap;
use std::time::Duration;

use link::DeathReport;
use link::liveness::WorkerLiveness;
use wire::clock::Time;
use wire::{InstanceId, RoomId};

use crate::death::Verdict;
use crate::load::Load;

/// Names one shard of an edge. Shards are numbered from 0.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct ShardId(pub usize);

/// Where an instance is in its life. The times are on control's clock.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Phase {
    /// It is registered, but no shard has had a link to it, or one has yet to try.
    Unheard,
    Ready,
    /// It takes no more rooms, and is giving up those that it has.
    Draining,
    /// It has given up every room by intent.
    Drained {
        since: Time,
    },
    /// It has been declared dead. Its rooms can be taken once its lease is revoked.
    Condemned,
    /// Its lease has been revoked.
    Dead {
        since: Time,
    },
}

impl Phase {
    /// Whether the instance may still be running rooms.
    pub(crate) fn is_alive(self) -> bool {
        match self {
            Self::Unheard | Self::Ready | Self::Draining => true,
            Self::Drained { .. } | Self::Condemned | Self::Dead { .. } => false,
        }
    }
}

/// What the shards need to know of the fleet.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct FleetView {
    pub instances: BTreeMap<InstanceId, InstanceView>,
}

/// What the shards need to know of one instance.
#[derive(Debug, Clone, PartialEq)]
pub struct InstanceView {
    pub link_address: String,
    pub game_version: String,
    pub phase: Phase,
    pub verdict: Option<Verdict>,
    /// How many rooms it should be ready to take over.
    pub standby_rooms: usize,
}

/// A shard's state, and what it asks of control.
#[derive(Debug, Default)]
pub struct ShardReport {
    pub links: Vec<(InstanceId, LinkState)>,
    pub load: Load,
    pub events: Vec<(InstanceId, LinkEvent)>,
    pub requests: Vec<PlacementRequest>,
    pub moves: Vec<RoomMove>,
}

/// One shard's link to one instance.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum LinkState {
    Untried,
    Up { version: u32 },
    Down,
}

/// What a shard has learnt on a link. Every shard may report the same event, and it counts once.
#[derive(Debug)]
pub enum LinkEvent {
    Draining,
    Drained,
    Dying(Box<DeathReport>),
    Stalled(Box<WorkerLiveness>),
    /// Its link has ended without a last frame, and its address now refuses connections.
    Refused,
    /// So many attempts to link have failed in a row that an operator should hear of it.
    Failing {
        attempts: u32,
        reason: String,
    },
}

/// A room needs an instance.
#[derive(Debug, Clone)]
pub struct PlacementRequest {
    pub room: RoomId,
    /// The room has lost its owner, so it may have a spare.
    pub is_moving: bool,
    /// How long its players have been without an owner.
    pub downtime: Duration,
    /// The instances that have just turned the room away.
    pub declined_by: Vec<InstanceId>,
    /// Whether the room's backoff has passed, so that it may be offered to one of those again.
    pub is_retry_due: bool,
}

impl PlacementRequest {
    /// For a room that the edge itself sends somewhere, while no socket waits.
    pub(crate) fn moving(room: RoomId) -> Self {
        let declined_by = Vec::new();
        Self { room, is_moving: true, downtime: Duration::ZERO, declined_by, is_retry_due: true }
    }
}

/// Control's answer to a [`PlacementRequest`].
#[derive(Debug, Clone)]
pub struct Placement {
    pub room: RoomId,
    /// `None` if no instance can have the room now.
    pub instance: Option<InstanceId>,
    /// There is no capacity for a new room, so waiting will not help.
    pub is_refused: bool,
}

/// A room's sockets have been welcomed by a new owner.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct RoomMove {
    pub room: RoomId,
    /// The `room_moved` event, as it was logged.
    pub lines: Vec<String>,
}
