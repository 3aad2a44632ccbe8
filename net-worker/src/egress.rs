//! The egress thread's decisions: who hears what, and when.

use std::collections::BTreeMap;

use link::worker::{Conn, LinkId, Outbound, RoomOutput, TickOutput};
use link::{Detach, ToEdge};
use rustc_hash::FxHashMap;
use wire::close::{self, Close};
use wire::{ConnId, Encoded, Encoding, RoomId};

use crate::gate::{Gate, Held};
use crate::links::IDLE_BYTES_MAX;
use crate::mirror::Mirror;
use crate::viewer::{Scene, Scratch, Viewer};

/// What one room's gate may hold back during a store outage, and what all gates together may.
const ROOM_HELD_BYTES_MAX: usize = 64 * 1024 * 1024;
const HELD_BYTES_MAX: usize = 128 * 1024 * 1024;

/// Whole frames that wait to be written, by link.
#[derive(Debug, Default)]
pub struct LinkBuffers(FxHashMap<LinkId, Vec<u8>>);

impl LinkBuffers {
    pub(crate) fn buffer(&mut self, link: LinkId) -> &mut Vec<u8> {
        self.0.entry(link).or_default()
    }

    fn detach(&mut self, conn: Conn, why: Detach) {
        link::write_control(self.buffer(conn.link), &ToEdge::Detached { conn: conn.id, why });
    }

    /// Hands each link's frames to `write`, which says whether the link still exists.
    pub fn drain(&mut self, mut write: impl FnMut(LinkId, &[u8]) -> bool) {
        self.0.retain(|link, frames| {
            let exists = write(*link, frames);
            frames.clear();
            frames.shrink_to(IDLE_BYTES_MAX);
            exists
        });
    }
}

/// The sim and the egress thread disagree about which rooms are here.
#[derive(Debug, thiserror::Error)]
#[error("output arrived for room {0}, which was never opened")]
pub struct BadMessage(RoomId);

/// Everything that an instance is about to tell its players.
#[derive(Default)]
pub struct Egress {
    rooms: FxHashMap<RoomId, Audience>,
    conns: FxHashMap<Conn, RoomId>,
    links: LinkBuffers,
    scratch: Scratch,
    /// In the gates of all rooms.
    held_bytes: usize,
}

/// The connections of one room.
struct Audience {
    epoch: u64,
    view_distance: f64,
    quiet_ticks_max: u64,
    gate: Gate,
    mirror: Mirror,
    /// In order, so that the connections of one link stand together.
    viewers: BTreeMap<Conn, Viewer>,
    /// Connections to end once the present message is dealt with.
    leaving: Vec<(Conn, Detach)>,
}

impl Egress {
    /// Takes one message from the sim or the network thread.
    pub fn handle(&mut self, message: Outbound) -> Result<(), BadMessage> {
        match message {
            Outbound::Opened { room, epoch, save_seq, tick_rate, view_distance } => {
                let audience = Audience {
                    epoch,
                    view_distance: view_distance * 1000.0,
                    quiet_ticks_max: (tick_rate / 4).into(),
                    gate: Gate::new(save_seq),
                    mirror: Mirror::default(),
                    viewers: BTreeMap::new(),
                    leaving: Vec::new(),
                };
                self.rooms.insert(room, audience);
            }
            Outbound::Room(room, output) => {
                let Some(audience) = self.rooms.get_mut(&room) else {
                    return Err(BadMessage(room));
                };
                if let RoomOutput::Seated { conn, .. } | RoomOutput::Refused { conn } = &output {
                    self.conns.insert(*conn, room.clone());
                }
                self.held_bytes -= audience.gate.bytes();
                audience.handle(output, &mut self.scratch, &mut self.links);
                self.held_bytes += audience.gate.bytes();
                let is_over_limit = audience.gate.bytes() > ROOM_HELD_BYTES_MAX;
                for (conn, why) in std::mem::take(&mut audience.leaving) {
                    if self.forget(conn) {
                        self.links.detach(conn, why);
                    }
                }
                if is_over_limit || self.held_bytes > HELD_BYTES_MAX {
                    self.empty_fullest_gate();
                }
            }
            Outbound::Closed { room, why } => {
                let audience = self.rooms.remove(&room).ok_or(BadMessage(room))?;
                self.held_bytes -= audience.gate.bytes();
                for conn in audience.viewers.into_keys() {
                    self.conns.remove(&conn);
                    self.links.detach(conn, why.clone());
                }
            }
            Outbound::Detach(conn, why) => {
                self.forget(conn);
                self.links.detach(conn, why);
            }
            Outbound::Forget(conn) => _ = self.forget(conn),
            Outbound::Credit(conn) => {
                let audience = self.conns.get(&conn).and_then(|room| self.rooms.get_mut(room));
                if let Some(viewer) = audience.and_then(|audience| audience.viewers.get_mut(&conn))
                {
                    viewer.handle_credit(&mut self.links);
                }
            }
        }
        Ok(())
    }

    /// The frames that are ready to be written.
    pub fn poll_frames(&mut self) -> &mut LinkBuffers {
        &mut self.links
    }

    /// Its room's players connect again, and their welcomes make up for what was dropped.
    fn empty_fullest_gate(&mut self) {
        let fullest = self.rooms.values_mut().max_by_key(|audience| audience.gate.bytes());
        let Some(audience) = fullest else { return };
        self.held_bytes -= audience.gate.bytes();
        audience.gate.clear();
        for conn in std::mem::take(&mut audience.viewers).into_keys() {
            self.conns.remove(&conn);
            self.links.detach(conn, too_far_behind("too much is waiting to be saved"));
        }
    }

    fn forget(&mut self, conn: Conn) -> bool {
        let audience = self.conns.remove(&conn).and_then(|room| self.rooms.get_mut(&room));
        audience.and_then(|audience| audience.viewers.remove(&conn)).is_some()
    }
}

fn too_far_behind(reason: &str) -> Detach {
    Detach::Close(Close::new(close::TRY_LATER, reason))
}

impl Audience {
    fn handle(&mut self, output: RoomOutput, scratch: &mut Scratch, links: &mut LinkBuffers) {
        match output {
            RoomOutput::Seated { conn, encoding, entity } => {
                self.viewers.insert(conn, Viewer::new(conn, encoding, entity));
            }
            // A viewer that is never welcomed hears nothing, in any encoding.
            RoomOutput::Refused { conn } => {
                self.viewers.insert(conn, Viewer::new(conn, Encoding::Binary, None));
            }
            RoomOutput::Tick(tick) => self.handle_tick(tick, scratch, links),
            RoomOutput::Gated { save_seq, item } => self.gate.hold(save_seq, item),
            RoomOutput::Durable(save_seq) => self.gate.handle_durable(save_seq),
            RoomOutput::Now(to, message) => self.deliver(Held::message(to, &message), links),
            RoomOutput::Chunk(conn, chunk) => {
                if let Some(viewer) = self.viewers.get_mut(&conn) {
                    scratch.message.clear();
                    chunk.encode(viewer.encoding, &mut scratch.message);
                    viewer.send_chunk(&scratch.message, links);
                }
            }
        }
        while let Some(held) = self.gate.poll_released() {
            self.deliver(held, links);
        }
    }

    fn handle_tick(&mut self, output: TickOutput, scratch: &mut Scratch, links: &mut LinkBuffers) {
        for (conn, ack) in output.acks {
            self.viewers.entry(conn).and_modify(|viewer| viewer.ack = ack);
        }
        let in_use = Encoding::ALL
            .map(|encoding| self.viewers.values().any(|viewer| viewer.encoding == encoding));
        self.mirror.apply(output.changed, &output.removed, in_use);

        let Self { epoch, view_distance, quiet_ticks_max, .. } = *self;
        let scene = Scene {
            mirror: &self.mirror,
            epoch,
            tick: output.tick,
            view_distance,
            quiet_ticks_max,
        };
        for (conn, viewer) in &mut self.viewers {
            viewer.handle_tick(&scene, scratch, links);
            if viewer.is_too_far_behind() {
                self.leaving.push((*conn, too_far_behind("too far behind")));
            }
        }
    }

    fn deliver(&mut self, held: Held, links: &mut LinkBuffers) {
        match held {
            Held::Welcome { conn, ticket, welcome, board } => {
                let Some(viewer) = self.viewers.get_mut(&conn) else { return };
                let attached = ToEdge::Attached { conn: conn.id, epoch: self.epoch, ticket };
                link::write_control(links.buffer(conn.link), &attached);
                viewer.handle_welcome(welcome.bytes(viewer.encoding), board, links);
            }
            Held::Message { own, others } => {
                if let Some((conn, message)) = &own
                    && let Some(viewer) = self.viewers.get_mut(conn)
                {
                    viewer.send(message.bytes(viewer.encoding), links);
                }
                if let Some(message) = others {
                    self.broadcast(&message, own.map(|(conn, _)| conn), links);
                }
            }
            Held::Detach(conn, why) => self.leaving.push((conn, why)),
        }
    }

    /// A message crosses each link once for each encoding, however many read it.
    fn broadcast(&mut self, message: &Encoded, except: Option<Conn>, links: &mut LinkBuffers) {
        let mut groups: BTreeMap<(LinkId, Encoding), Vec<ConnId>> = BTreeMap::new();
        // What comes before a viewer's welcome is already part of it.
        let readers = self
            .viewers
            .iter_mut()
            .filter(|(conn, viewer)| viewer.is_welcomed() && Some(**conn) != except);
        for (conn, viewer) in readers {
            if viewer.is_live() {
                groups.entry((conn.link, viewer.encoding)).or_default().push(conn.id);
            } else {
                viewer.send(message.bytes(viewer.encoding), links);
            }
        }
        for ((link, encoding), conns) in groups {
            link::write_data(links.buffer(link), &conns, message.bytes(encoding), false);
        }
    }
}

#[cfg(test)]
mod tests {
    use link::worker::Gated;
    use wire::ServerMessage;

    use super::*;

    #[test]
    fn the_gates_of_all_rooms_share_one_bound_and_the_fullest_gives_way() {
        let mut egress = Egress::default();
        let conn = |id| Conn { link: LinkId(1), id: ConnId(id) };
        // Each room stays below its own bound, and the last one takes the sum over the shared one.
        for (number, mebibytes) in [(0, 40), (1, 50), (2, 40)] {
            let room: RoomId = format!("r{number}").parse().unwrap();
            let (epoch, save_seq, tick_rate, view_distance) = (1, 0, 30, 1.0);
            let opened =
                Outbound::Opened { room: room.clone(), epoch, save_seq, tick_rate, view_distance };
            egress.handle(opened).unwrap();
            let seated =
                RoomOutput::Seated { conn: conn(number), encoding: Encoding::Json, entity: None };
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
