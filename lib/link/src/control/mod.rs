//! The link's control messages, and how its two ends agree on a version.
//!
//! The types here are the live ones, which may change. Each is written through a frozen twin in `v1`.

mod v1;

use std::ops::RangeInclusive;

use serde::{Deserialize, Serialize};
use wire::close::Close;
use wire::{InstanceId, PlayerId, Protocol, RoomId};

pub use v1::{ToEdge, ToInstance};

/// The link versions that this build speaks. Its start stays at that of the oldest release.
pub const VERSIONS: RangeInclusive<u32> = 1..=2;

impl ToInstance {
    /// The hello of this build.
    pub fn hello(instance: InstanceId, secret: Option<String>) -> Self {
        let (oldest, newest) = VERSIONS.into_inner();
        Self::Hello { version: oldest, newest_version: Some(newest), instance, secret }
    }
}

/// The newest version that both ends of a link speak.
pub fn agree_on_version(own: RangeInclusive<u32>, offered: RangeInclusive<u32>) -> Option<u32> {
    let newest = *own.end().min(offered.end());
    let is_shared = own.contains(&newest) && offered.contains(&newest);
    is_shared.then_some(newest)
}

/// Who wants to be in which room.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(from = "v1::Join", into = "v1::Join")]
pub struct Join {
    pub room: RoomId,
    pub player: PlayerId,
    pub protocol: Protocol,
    /// The claims of the player's token.
    pub claims: serde_json::Value,
    /// Present if this socket has been welcomed before.
    pub ticket: Option<Ticket>,
    /// When the edge accepted the socket, in Unix time. An older edge does not tell.
    pub opened_at_micros: Option<u64>,
    /// The epoch of the socket's last welcome. An older edge does not tell.
    pub last_epoch: Option<u64>,
    /// Whether the client understands a welcome that resumes.
    pub resumes: bool,
    /// Whether a room that does not exist is made for it.
    pub may_create: bool,
    /// Whether it only watches.
    pub is_spectator: bool,
}

impl Join {
    /// A first join, with no token.
    pub fn anonymous(room: RoomId, player: PlayerId, protocol: Protocol) -> Self {
        let claims = serde_json::json!({});
        Self {
            room,
            player,
            protocol,
            claims,
            ticket: None,
            opened_at_micros: None,
            last_epoch: None,
            resumes: false,
            may_create: true,
            is_spectator: false,
        }
    }

    /// Whether it makes its room, if there is none. A socket that returns never does.
    pub fn creates_room(&self) -> bool {
        self.may_create && self.ticket.is_none()
    }

    /// The oldest link version that carries it. An instance of version 1 would seat a spectator, make
    /// a room for an invitation, and take a kind's dot for a broken frame.
    pub fn link_version(&self) -> u32 {
        let is_invitation = !self.may_create && self.ticket.is_none();
        let has_kind = !self.room.kind().is_empty();
        if self.is_spectator || is_invitation || has_kind { 2 } else { 1 }
    }
}

/// What a socket shows to take its seat again after a move.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(from = "v1::Ticket", into = "v1::Ticket")]
pub struct Ticket {
    pub incarnation: String,
    /// Of two connections of one player, the lower number loses.
    pub number: u64,
}

/// Why an attachment ended, and so what the edge does with the socket.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(from = "v1::Detach", into = "v1::Detach")]
pub enum Detach {
    /// Close it.
    Close(Close),
    /// Attach it to the room's owner.
    Elsewhere { owner: InstanceId },
    /// This instance has given the room up, for `to` to take.
    HandedOver { to: InstanceId, reason: String },
    /// This instance gave the room up or cannot take it: try another.
    Declined { reason: String },
    /// Attach it here again in a moment.
    Retry,
}

/// Why an instance ended. These are the keys of `worker_death`, on the link and in the store too.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, schemars::JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct DeathReport {
    /// The thread that failed.
    pub worker: String,
    /// How it failed.
    pub cause: String,
    /// The code with which the process exits.
    pub exit_code: u8,
    /// Text for a person.
    pub detail: String,
    /// The room whose work was running.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub room_id: Option<RoomId>,
    /// The system that was running.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub system: Option<String>,
    /// Where the thread was.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub stack: Option<String>,
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn two_ends_agree_on_the_newest_version_that_both_speak() {
        let offers = [1..=1, 1..=2, 1..=9, 3..=9, 4..=9];
        let agreed = offers.map(|offered| agree_on_version(2..=3, offered));
        assert_eq!(agreed, [None, Some(2), Some(3), Some(3), None]);
    }
}
