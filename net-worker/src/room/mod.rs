//! One room as the egress thread sees it: its gate, its entities and its viewers.

#[cfg(test)]
mod tests;

use std::collections::BTreeMap;

use link::interest::Interest;
use link::worker::{Conn, LinkId, Replication, RoomOutput, TickOutput};
use link::{Detach, ToEdge};
use wire::close::{self, Close};
use wire::{ConnId, Encoded, Encoding, Protocol};

use crate::board::{BoardReader, LatestBoard};
use crate::buffers::LinkBuffers;
use crate::delta::{Delta, Scene};
use crate::gate::{Gate, Held, HeldBoard};
use crate::interest::Visibility;
use crate::mirror::Mirror;
use crate::secrets::Secrets;
use crate::viewer::{Tick, Viewer};

/// A client sets its clocks by states, so it gets this many a second even if nothing changes.
const QUIET_STATES_PER_SECOND: u32 = 4;

/// Buffers that all rooms share, so that a tick allocates nothing.
#[derive(Default)]
pub(crate) struct Scratch {
    delta: Delta,
    message: Vec<u8>,
}

/// Turns one room's output into frames for its connections.
///
/// Feed it with `handle_output`, in the room's own order. After each call, end the attachments that
/// `poll_leaving` hands over.
pub(crate) struct RoomEgress {
    epoch: u64,
    quiet_ticks_max: u64,
    gate: Gate,
    board: LatestBoard,
    mirror: Mirror,
    secrets: Secrets,
    visibility: Visibility,
    /// These are in order, so that the connections of one link stand together.
    viewers: BTreeMap<Conn, Viewer>,
    leaving: Vec<(Conn, Detach)>,
}

/// Closes a socket in a way that makes its client connect again.
pub(crate) fn try_later(reason: &str) -> Detach {
    Detach::Close(Close::new(close::TRY_LATER, reason))
}

impl RoomEgress {
    /// `save_seq` is the room's last durable save.
    pub(crate) fn new(epoch: u64, save_seq: u64, rules: Replication) -> Self {
        let Replication { tick_rate, view_distance, private_components } = rules;
        let secrets = Secrets::new(private_components);
        Self {
            epoch,
            quiet_ticks_max: (tick_rate / QUIET_STATES_PER_SECOND).into(),
            gate: Gate::new(save_seq),
            board: LatestBoard::default(),
            mirror: Mirror::new(secrets.are_kept()),
            secrets,
            visibility: Visibility::new(view_distance),
            viewers: BTreeMap::new(),
            leaving: Vec::new(),
        }
    }

    /// The memory that waits in the gate.
    pub(crate) fn held_bytes(&self) -> usize {
        self.gate.bytes()
    }

    pub(crate) fn handle_output(
        &mut self,
        output: RoomOutput,
        scratch: &mut Scratch,
        links: &mut LinkBuffers,
    ) {
        match output {
            RoomOutput::Seated { conn, protocol, entity } => {
                let mut viewer = Viewer::new(conn, protocol, entity);
                if let Some(earlier) = self.viewers.get(&conn) {
                    viewer.succeed(earlier);
                }
                self.viewers.insert(conn, viewer);
            }
            // A viewer that is never welcomed is sent nothing, so its protocol does not matter.
            RoomOutput::Refused { conn } => {
                self.viewers.insert(conn, Viewer::new(conn, Protocol::V1, None));
            }
            RoomOutput::Tick(tick) => self.handle_tick(tick, scratch, links),
            RoomOutput::Gated { save_seq, item } => self.gate.handle_item(save_seq, item),
            RoomOutput::Durable(save_seq) => self.gate.handle_durable(save_seq),
            RoomOutput::Now(to, message) => self.deliver(Held::message(to, &message), links),
            RoomOutput::Chunk(conn, chunk) => {
                if let Some(viewer) = self.viewers.get_mut(&conn) {
                    scratch.message.clear();
                    chunk.encode(viewer.encoding(), &mut scratch.message);
                    viewer.send_chunk(&scratch.message, links);
                }
            }
        }
        while let Some(held) = self.gate.poll_released() {
            self.deliver(held, links);
        }
    }

    pub(crate) fn handle_credit(&mut self, conn: Conn, links: &mut LinkBuffers) {
        if let Some(viewer) = self.viewers.get_mut(&conn) {
            viewer.handle_credit(links);
        }
    }

    /// The connections that must end, each with the reason.
    pub(crate) fn poll_leaving(&mut self) -> Vec<(Conn, Detach)> {
        std::mem::take(&mut self.leaving)
    }

    /// Sends nothing more to a connection. Returns whether it was here.
    pub(crate) fn remove_viewer(&mut self, conn: Conn) -> bool {
        self.viewers.remove(&conn).is_some()
    }

    /// Drops all that the gate holds, and so all viewers too, since they would miss it.
    pub(crate) fn evict_all(&mut self) -> impl Iterator<Item = Conn> + use<> {
        self.gate.clear();
        std::mem::take(&mut self.viewers).into_keys()
    }

    fn handle_tick(
        &mut self,
        mut output: TickOutput,
        scratch: &mut Scratch,
        links: &mut LinkBuffers,
    ) {
        self.board.handle_tick();
        for (conn, ack) in output.acks {
            if let Some(viewer) = self.viewers.get_mut(&conn) {
                viewer.handle_ack(ack);
            }
        }
        let in_use = Protocol::ALL
            .map(|protocol| self.viewers.values().any(|viewer| viewer.protocol() == protocol));
        self.secrets.handle_tick(&mut output.changed, &output.removed);
        self.mirror.handle_tick(output.changed, &output.removed, in_use);
        self.handle_interest(output.interest);

        let tick = Tick {
            scene: Scene {
                mirror: &self.mirror,
                secrets: &self.secrets,
                visibility: &self.visibility,
            },
            epoch: self.epoch,
            number: output.tick,
            quiet_ticks_max: self.quiet_ticks_max,
        };
        scratch.delta.start_tick();
        for (conn, viewer) in &mut self.viewers {
            viewer.handle_tick(&tick, &mut scratch.delta, &mut scratch.message, links);
            if viewer.is_too_far_behind() {
                self.leaving.push((*conn, try_later("too far behind")));
            }
        }
    }

    /// The mirror must have this tick already. The sim may name a connection that has just left,
    /// or an entity that the same tick removes, and those are skipped.
    fn handle_interest(&mut self, interest: Interest) {
        self.visibility.start_tick();
        for removed in self.mirror.removed() {
            self.visibility.handle_removed(removed.id);
        }
        for (entity, audience) in interest.audiences {
            if self.mirror.slot_of(entity).is_some() {
                self.visibility.handle_audience(entity, audience);
            }
        }
        for (entity, keeper) in interest.keepers {
            if self.mirror.slot_of(entity).is_some() {
                self.visibility.handle_keeper(entity, keeper);
            }
        }
        for (conn, vantage) in interest.vantages {
            if let Some(viewer) = self.viewers.get_mut(&conn) {
                viewer.handle_vantage(vantage);
            }
        }
    }

    fn deliver(&mut self, held: Held, links: &mut LinkBuffers) {
        match held {
            Held::Welcome { conn, ticket, welcome, private_commits, board } => {
                let Some(viewer) = self.viewers.get_mut(&conn) else { return };
                if viewer.take_stale_welcome() {
                    return;
                }
                let attached = ToEdge::Attached { conn: conn.id, epoch: self.epoch, ticket };
                link::write_control(links.buffer(conn.link), &attached);
                let board = match board {
                    HeldBoard::Whole { commit, pages, tiles } => {
                        self.board.open(commit, pages, tiles)
                    }
                    HeldBoard::Part(pages) => BoardReader::Own(pages),
                    HeldBoard::Kept => BoardReader::empty(),
                };
                viewer.set_private_commits(private_commits);
                viewer.handle_welcome(welcome.bytes(viewer.encoding()), board, links);
            }
            Held::ToOne(conn, message) => self.send(conn, &message, links),
            Held::ToAll(message) => {
                for viewer in
                    self.viewers.values_mut().filter(|viewer| viewer.is_between_welcomes())
                {
                    viewer.send(message.bytes(viewer.encoding()), links);
                }
                self.broadcast(&message, |_, _| true, links);
            }
            Held::ToSome(readers, message) => {
                self.broadcast(&message, |conn, _| readers.binary_search(&conn).is_ok(), links);
            }
            Held::Commit { without_result, with_result, readers } => {
                self.send_commit(&without_result, with_result, readers.as_deref(), links)
            }
            Held::PrivateCommit(conn, commit) => {
                // A sender that waits for a second welcome finds this commit in that.
                if let Some(viewer) =
                    self.viewers.get_mut(&conn).filter(|viewer| viewer.is_welcomed())
                {
                    viewer.set_private_commits(viewer.private_commits() + 1);
                    viewer.send(commit.bytes(viewer.encoding()), links);
                }
            }
            Held::Answered { conn, rejected } => {
                if self.viewers.contains_key(&conn) {
                    let answered = ToEdge::Answered { conn: conn.id, rejected };
                    link::write_control(links.buffer(conn.link), &answered);
                }
            }
            Held::Detach(conn, why) => self.leaving.push((conn, why)),
        }
    }

    fn send(&mut self, conn: Conn, message: &Encoded, links: &mut LinkBuffers) {
        if let Some(viewer) = self.viewers.get_mut(&conn) {
            viewer.send(message.bytes(viewer.encoding()), links);
        }
    }

    /// A viewer who has had private commits needs a copy with a number of its own.
    fn send_commit(
        &mut self,
        commit: &Encoded,
        with_result: Option<(Conn, Encoded)>,
        readers: Option<&[Conn]>,
        links: &mut LinkBuffers,
    ) {
        let sender = with_result.as_ref().map(|(sender, _)| *sender);
        let shares =
            |conn: Conn, viewer: &Viewer| Some(conn) != sender && viewer.private_commits() == 0;
        let reads = |conn: Conn| readers.is_none_or(|readers| readers.binary_search(&conn).is_ok());
        self.broadcast(commit, |conn, viewer| reads(conn) && shares(conn, viewer), links);
        for (conn, viewer) in &mut self.viewers {
            // A viewer that waits for a welcome finds this commit in that.
            if !viewer.is_welcomed() || !reads(*conn) || shares(*conn, viewer) {
                continue;
            }
            let own = with_result.as_ref().filter(|(sender, _)| sender == conn);
            let copy = own.map_or(commit, |(_, own)| own).with_later_seq(viewer.private_commits());
            viewer.send(copy.bytes(viewer.encoding()), links);
        }
    }

    /// A message crosses each link once for each encoding, however many read it.
    fn broadcast(
        &mut self,
        message: &Encoded,
        is_for: impl Fn(Conn, &Viewer) -> bool,
        links: &mut LinkBuffers,
    ) {
        let mut readers: BTreeMap<(LinkId, Encoding), Vec<ConnId>> = BTreeMap::new();
        for (conn, viewer) in &mut self.viewers {
            // What comes before a viewer's welcome is already part of that welcome.
            if !viewer.is_welcomed() || !is_for(*conn, viewer) {
                continue;
            }
            if viewer.is_live() {
                readers.entry((conn.link, viewer.encoding())).or_default().push(conn.id);
            } else {
                viewer.send(message.bytes(viewer.encoding()), links);
            }
        }
        for ((link, encoding), conns) in readers {
            link::write_data(links.buffer(link), &conns, message.bytes(encoding), false);
        }
    }
}
