//! What the host is told, and in which words its players are turned away.

use std::collections::VecDeque;

use link::Detach;
use link::save::{self, Pin, Save};
use rooms::StoreReply;
use telemetry::Log;
use telemetry::events::RoomDeclined;
use wire::RoomId;
use wire::close::{self, Close};

use super::batch::Batch;

/// Players ask again this soon, however long the quarantine, in case it has been lifted.
const QUARANTINE_RETRY_MS_MAX: u64 = 30_000;

/// The replies that the host has not taken yet. A room has one request in flight, which bounds them.
pub(super) struct Replies {
    waiting: VecDeque<StoreReply>,
    log: Log,
}

impl Replies {
    pub(super) fn new(log: Log) -> Self {
        Self { waiting: VecDeque::new(), log }
    }

    pub(super) fn pop(&mut self) -> Option<StoreReply> {
        self.waiting.pop_front()
    }

    pub(super) fn push(&mut self, reply: StoreReply) {
        self.waiting.push_back(reply);
    }

    /// Only the newest renewal matters, so a stalled sim makes nothing pile up.
    pub(super) fn replace_pins(&mut self, pins: Vec<Pin>) {
        self.waiting.retain(|reply| !matches!(reply, StoreReply::Pins(_) | StoreReply::Away));
        self.push(StoreReply::Pins(pins));
    }

    pub(super) fn not_loaded(&mut self, room: RoomId, why: Detach) {
        self.push(StoreReply::NotLoaded { room, why });
    }

    pub(super) fn declined(&mut self, room: RoomId, reason: &str) {
        self.not_loaded(room, Detach::Declined { reason: reason.into() });
    }

    pub(super) fn quarantined(&mut self, room: RoomId, remaining_ms: u64) {
        let retry_ms = remaining_ms.min(QUARANTINE_RETRY_MS_MAX);
        let close = Close::new(close::QUARANTINED, format!("quarantined; retry in {retry_ms} ms"));
        self.not_loaded(room, Detach::Close(close));
    }

    /// Only the log gets the reason, which is for operators.
    pub(super) fn unreadable(&mut self, room: RoomId, reason: String) {
        self.log.for_room(&room).emit(RoomDeclined { reason });
        self.declined(room, "the room's data cannot be read");
    }

    pub(super) fn too_new(&mut self, room: RoomId, format: u64) {
        let newest = save::FORMAT;
        let reason =
            format!("it was saved in format {format}, and this roomd reads up to {newest}");
        self.unreadable(room, reason);
    }

    /// Says that a write will not be tried again.
    pub(super) fn given_up(&mut self, batch: Batch) {
        match batch {
            Batch::Saves(saves) => {
                for Save { room, epoch, .. } in saves {
                    self.push(StoreReply::Unsavable { room, epoch });
                }
            }
            Batch::Claims(claims) => {
                for claim in claims {
                    self.declined(claim.room, "the room cannot be claimed");
                }
            }
            // The next renewal or save asks for these again.
            Batch::Releases(_) | Batch::Fold(_) => {}
        }
    }
}
