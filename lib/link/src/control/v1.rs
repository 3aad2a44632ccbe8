//! The control messages of link versions 1 and 2, as JSON. These types are frozen.
//!
//! Version 2 has the same messages. It promises that the instance obeys the last two keys of a join,
//! and knows room ids that have a kind.
//!
//! Both ends skip keys and types that they do not know. So a later release may add a variant, or a
//! key that has a default, as long as a peer that skips it still behaves correctly. Any other change
//! is a new version, in a file of its own.

use serde::{Deserialize, Serialize};
use wire::{ConnId, InstanceId, PlayerId, Protocol, RoomId, close};

use crate::control as live;
use crate::liveness::WorkerLiveness;

/// Control messages from an edge.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "camelCase")]
pub enum ToInstance {
    /// The first frame. It names the instance, because another may now live at its address.
    Hello {
        /// The oldest link version that the edge speaks.
        version: u32,
        /// The newest, if it speaks several.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        newest_version: Option<u32>,
        instance: InstanceId,
        secret: Option<String>,
    },
    /// Puts a socket in a room.
    Attach { conn: ConnId, join: live::Join },
    /// The socket has closed.
    Detach { conn: ConnId },
    /// The socket has taken one paced message.
    Credit { conn: ConnId },
    /// Keeps an idle link open, and asks for a `Beat`. It tells the time on the edge's clock.
    Ping { at_nanos: u64 },
    /// If another instance died, this one would get up to this many rooms.
    Standby { rooms: usize },
    /// Sent by a later release.
    #[serde(other)]
    Unknown,
}

/// Control messages from an instance.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "camelCase")]
pub enum ToEdge {
    /// Comes before the first `Alive`, and names the link's version. Without it, the version is 1.
    Accepted { version: u32 },
    /// The answer to a good hello, repeated as a sign of life.
    Alive,
    /// The answer to a ping: had it been sent at `tick_nanos`, it would have met a tick.
    Beat { tick_nanos: u64, period_nanos: u64 },
    /// The answer to a bad hello.
    Refused { reason: String },
    /// The socket's welcome follows.
    Attached { conn: ConnId, epoch: u64, ticket: live::Ticket },
    /// The answer to one of the socket's actions follows. The edge counts it in the player's history.
    Answered { conn: ConnId, rejected: bool },
    /// The instance is done with this attachment.
    Detached { conn: ConnId, why: live::Detach },
    /// A room has saved new mail, so the edge need not wait for its next look at the store.
    Mail,
    /// The instance takes no more rooms, and will exit by intent.
    Draining,
    /// The instance has saved and released every room, so its exit is no death.
    Drained,
    /// A worker has stalled. `/livez` says the same, but only at the next probe.
    Stalled { worker: WorkerLiveness },
    /// The instance has failed, and sends nothing after this.
    Dying { report: live::DeathReport },
    /// Sent by a later release.
    #[serde(other)]
    Unknown,
}

#[derive(Serialize, Deserialize)]
pub(super) struct Join {
    room: RoomId,
    player: PlayerId,
    encoding: Encoding,
    claims: serde_json::Value,
    ticket: Option<live::Ticket>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    opened_at_micros: Option<u64>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    last_epoch: Option<u64>,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    resumes: bool,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    never_creates: bool,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    spectates: bool,
    /// The socket speaks `roomd.v2`. An instance that skips this key sends `roomd.v1`, which is a part of that.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    speaks_v2: bool,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
enum Encoding {
    Binary,
    Json,
}

#[derive(Serialize, Deserialize)]
pub(super) struct Ticket {
    incarnation: String,
    number: u64,
}

#[derive(Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "camelCase")]
pub(super) enum Detach {
    Close {
        code: u16,
        reason: String,
    },
    Elsewhere {
        owner: InstanceId,
        /// Present if `owner` has yet to claim the room.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        reason: Option<String>,
    },
    Declined {
        reason: String,
    },
    #[serde(other)]
    Retry,
}

impl From<live::Join> for Join {
    fn from(join: live::Join) -> Self {
        let live::Join {
            room,
            player,
            protocol,
            claims,
            ticket,
            opened_at_micros,
            last_epoch,
            resumes,
            may_create,
            is_spectator,
        } = join;
        let encoding = match protocol.encoding() {
            wire::Encoding::Binary => Encoding::Binary,
            wire::Encoding::Json => Encoding::Json,
        };
        Self {
            room,
            player,
            encoding,
            claims,
            ticket,
            opened_at_micros,
            last_epoch,
            resumes,
            never_creates: !may_create,
            spectates: is_spectator,
            speaks_v2: protocol == Protocol::V2,
        }
    }
}

impl From<Join> for live::Join {
    fn from(
        Join {
            room,
            player,
            encoding,
            claims,
            ticket,
            opened_at_micros,
            last_epoch,
            resumes,
            never_creates,
            spectates,
            speaks_v2,
        }: Join,
    ) -> Self {
        let protocol = match encoding {
            Encoding::Binary if speaks_v2 => Protocol::V2,
            Encoding::Binary => Protocol::V1,
            Encoding::Json => Protocol::Json,
        };
        Self {
            room,
            player,
            protocol,
            claims,
            ticket,
            opened_at_micros,
            last_epoch,
            resumes,
            may_create: !never_creates,
            is_spectator: spectates,
        }
    }
}

impl From<live::Ticket> for Ticket {
    fn from(live::Ticket { incarnation, number }: live::Ticket) -> Self {
        Self { incarnation, number }
    }
}

impl From<Ticket> for live::Ticket {
    fn from(Ticket { incarnation, number }: Ticket) -> Self {
        Self { incarnation, number }
    }
}

impl From<live::Detach> for Detach {
    fn from(why: live::Detach) -> Self {
        match why {
            live::Detach::Close(close::Close { code, reason }) => Self::Close { code, reason },
            live::Detach::Elsewhere { owner } => Self::Elsewhere { owner, reason: None },
            live::Detach::HandedOver { to, reason } => {
                Self::Elsewhere { owner: to, reason: Some(reason) }
            }
            live::Detach::Declined { reason } => Self::Declined { reason },
            live::Detach::Retry => Self::Retry,
        }
    }
}

impl From<Detach> for live::Detach {
    fn from(why: Detach) -> Self {
        match why {
            Detach::Close { code, reason } => Self::Close(close::Close::new(code, reason)),
            Detach::Elsewhere { owner, reason: None } => Self::Elsewhere { owner },
            Detach::Elsewhere { owner, reason: Some(reason) } => {
                Self::HandedOver { to: owner, reason }
            }
            Detach::Declined { reason } => Self::Declined { reason },
            Detach::Retry => Self::Retry,
        }
    }
}
