//! What one room has to tell the egress thread, in order, until the host collects it.

use link::worker::{Outbound, RoomOutput};
use wire::RoomId;

pub(crate) struct Outbox {
    room: RoomId,
    messages: Vec<Outbound>,
}

impl Outbox {
    /// `opened` comes before all else that the room says.
    pub(crate) fn new(room: RoomId, opened: Outbound) -> Self {
        Self { room, messages: vec![opened] }
    }

    pub(crate) fn send(&mut self, output: RoomOutput) {
        self.messages.push(Outbound::Room(self.room.clone(), output));
    }

    pub(crate) fn drain(&mut self) -> impl Iterator<Item = Outbound> {
        self.messages.drain(..)
    }
}
