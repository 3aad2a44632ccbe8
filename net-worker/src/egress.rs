//! The egress thread's decisions: routes each message to its room, and bounds what the gates hold.

use link::worker::{Conn, Outbound, RoomOutput};
use rustc_hash::FxHashMap;
use wire::RoomId;

use crate::buffers::LinkBuffers;
use crate::room::{RoomEgress, Scratch, try_later};

/// Gates fill while the store is away. One room's gate may hold this much.
const ROOM_HELD_BYTES_MAX: usize = 64 * 1024 * 1024;
/// All gates together may hold this much, so that an outage cannot exhaust the instance's memory.
const HELD_BYTES_MAX: usize = 128 * 1024 * 1024;

/// The sim and the egress thread disagree about which rooms are here.
#[derive(Debug, thiserror::Error)]
#[error("output arrived for room {0}, which was never opened")]
pub struct BadMessage(RoomId);

/// Everything that an instance is about to tell its players.
///
/// Feed it with [`Self::handle`], in the order in which each thread sent its messages. After any
/// number of those, drain [`Self::poll_frames`]. It reads no clock and has no deadline.
#[derive(Default)]
pub struct Egress {
    rooms: FxHashMap<RoomId, RoomEgress>,
    /// The room of each connection that is a viewer in one.
    conns: FxHashMap<Conn, RoomId>,
    links: LinkBuffers,
    scratch: Scratch,
    /// The sum over the gates of all rooms.
    held_bytes: usize,
}

impl Egress {
    /// Takes one message from the sim or the network thread.
    pub fn handle(&mut self, message: Outbound) -> Result<(), BadMessage> {
        match message {
            Outbound::Opened { room, epoch, save_seq, rules } => {
                self.rooms.insert(room, RoomEgress::new(epoch, save_seq, rules));
            }
            Outbound::Room(id, output) => self.handle_output(id, output)?,
            Outbound::Closed { room: id, why } => {
                let mut room = self.rooms.remove(&id).ok_or(BadMessage(id))?;
                self.held_bytes -= room.held_bytes();
                for conn in room.evict_all() {
                    self.conns.remove(&conn);
                    self.links.detach(conn, why.clone());
                }
            }
            Outbound::Detach(conn, why) => {
                self.forget(conn);
                self.links.detach(conn, why);
            }
            Outbound::Forget(conn) => {
                self.forget(conn);
            }
            Outbound::Credit(conn) => {
                if let Some(id) = self.conns.get(&conn)
                    && let Some(room) = self.rooms.get_mut(id)
                {
                    room.handle_credit(conn, &mut self.links);
                }
            }
        }
        Ok(())
    }

    /// The frames that are ready to be written.
    pub fn poll_frames(&mut self) -> &mut LinkBuffers {
        &mut self.links
    }

    fn handle_output(&mut self, id: RoomId, output: RoomOutput) -> Result<(), BadMessage> {
        let Some(room) = self.rooms.get_mut(&id) else { return Err(BadMessage(id)) };
        if let RoomOutput::Seated { conn, .. } | RoomOutput::Refused { conn } = &output {
            self.conns.insert(*conn, id);
        }
        self.held_bytes -= room.held_bytes();
        room.handle_output(output, &mut self.scratch, &mut self.links);
        self.held_bytes += room.held_bytes();
        let is_room_over_limit = room.held_bytes() > ROOM_HELD_BYTES_MAX;

        for (conn, why) in room.poll_leaving() {
            let was_attached = self.forget(conn);
            if was_attached {
                self.links.detach(conn, why);
            }
        }
        if is_room_over_limit || self.held_bytes > HELD_BYTES_MAX {
            self.empty_fullest_gate();
        }
        Ok(())
    }

    /// That room's players connect again, and their welcomes make up for what was dropped.
    fn empty_fullest_gate(&mut self) {
        let fullest = self.rooms.values_mut().max_by_key(|room| room.held_bytes());
        let room = fullest.expect("bytes are held, so there is a room");
        self.held_bytes -= room.held_bytes();
        for conn in room.evict_all() {
            self.conns.remove(&conn);
            self.links.detach(conn, try_later("too much is waiting to be saved"));
        }
    }

    /// Returns whether the connection was a viewer.
    fn forget(&mut self, conn: Conn) -> bool {
        let Some(id) = self.conns.remove(&conn) else { return false };
        let Some(room) = self.rooms.get_mut(&id) else { return false };
        room.remove_viewer(conn)
    }
}

#[cfg(test)]
mod tests {
    use link::worker::{Gated, LinkId};
    use wire::{ConnId, Protocol, ServerMessage};

    use super::*;

    #[test]
    fn the_gates_of_all_rooms_share_one_bound_and_the_fullest_gives_way() {
        let mut egress = Egress::default();
        let conn = |id| Conn { link: LinkId(1), id: ConnId(id) };
        // Each room stays below its own bound, and the last one takes the sum over the shared one.
        for (number, mebibytes) in [(0, 40), (1, 50), (2, 40)] {
            let room: RoomId = format!("r{number}").parse().unwrap();
            let opened = Outbound::Opened {
                room: room.clone(),
                epoch: 1,
                save_seq: 0,
                rules: link::worker::Replication {
                    tick_rate: 30,
                    view_distance: 1.0,
                    private_components: Vec::new(),
                },
            };
            egress.handle(opened).unwrap();
            let seated =
                RoomOutput::Seated { conn: conn(number), protocol: Protocol::Json, entity: None };
            egress.handle(Outbound::Room(room.clone(), seated)).unwrap();
            for _ in 0..mebibytes {
                let event = ServerMessage::Event { name: "x".repeat(1 << 20), data: ().into() };
                let gated = RoomOutput::Gated { save_seq: 1, item: Gated::Message(None, event) };
                egress.handle(Outbound::Room(room.clone(), gated)).unwrap();
                assert!(egress.held_bytes <= HELD_BYTES_MAX);
            }
        }
        assert_eq!([0, 1, 2].map(|id| egress.conns.contains_key(&conn(id))), [true, false, true]);
    }
}
