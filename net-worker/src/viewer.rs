//! One connection's progress through its welcome, its board and its states.

use link::interest::Vantage;
use link::worker::Conn;
use wire::{Encoding, EntityId, Protocol, StateHeader};

use crate::board::{BoardReader, Page};
use crate::buffers::LinkBuffers;
use crate::delta::{Delta, Scene};
use crate::replica::Replica;

/// Pages on their way to one socket. Two keep it busy.
const PAGES_IN_FLIGHT: u8 = 2;
/// What may pile up behind a board that is read slowly.
const BACKLOG_BYTES_MAX: usize = 8 * 1024 * 1024;

enum Phase {
    /// The welcome is in the gate. The link frames in `terrain` follow it at once.
    Waiting { terrain: Vec<u8> },
    /// The board goes out, one page for each credit.
    Paging { board: BoardReader },
    /// The board is sent, and the next tick brings the full state.
    Starting,
    /// Each tick brings what has changed.
    Live,
}

/// What is the same for every viewer of one tick.
pub(crate) struct Tick<'a> {
    pub scene: Scene<'a>,
    pub epoch: u64,
    pub number: u64,
    /// A viewer for whom nothing has changed still gets a state this often.
    pub quiet_ticks_max: u64,
}

/// Puts one connection's messages in the order that the protocol promises.
///
/// It sends nothing before `handle_welcome`, which comes once. `handle_credit` then sends the
/// board, and `handle_tick` the states. Every method writes straight to the link's buffer.
pub(crate) struct Viewer {
    conn: Conn,
    protocol: Protocol,
    phase: Phase,
    /// Link frames that must follow the first state.
    backlog: Vec<u8>,
    /// Those of them that a later welcome would not make up for.
    unsent_events: Vec<u8>,
    replica: Replica,
    /// The last input that the room has applied.
    ack: u64,
    last_sent: StateHeader,
    /// Its commits are numbered this much higher than the room's.
    private_commits: u64,
    /// How many welcomes are in the gate that a later one has replaced.
    stale_welcomes: u32,
    /// Its socket has been welcomed before, and so has been getting the room's events.
    is_returning: bool,
}

impl Viewer {
    pub(crate) fn new(conn: Conn, protocol: Protocol, character: Option<EntityId>) -> Self {
        Self {
            conn,
            protocol,
            phase: Phase::Waiting { terrain: Vec::new() },
            backlog: Vec::new(),
            unsent_events: Vec::new(),
            replica: Replica::new(protocol, character),
            ack: 0,
            private_commits: 0,
            stale_welcomes: 0,
            is_returning: false,
            last_sent: StateHeader::default(),
        }
    }

    /// Takes the place of a viewer of the same connection, which is to be welcomed anew.
    pub(crate) fn succeed(&mut self, earlier: &Self) {
        self.stale_welcomes = earlier.stale_welcomes + u32::from(!earlier.is_welcomed());
        self.backlog.clone_from(&earlier.unsent_events);
        self.unsent_events.clone_from(&earlier.unsent_events);
        self.is_returning = earlier.is_returning || earlier.is_welcomed();
    }

    /// Whether the welcome that has passed the gate must be dropped, because a later one follows.
    pub(crate) fn take_stale_welcome(&mut self) -> bool {
        let is_stale = self.stale_welcomes > 0;
        self.stale_welcomes -= u32::from(is_stale);
        self.is_returning |= is_stale;
        is_stale
    }

    /// Whether it waits for a welcome that will not make up for an event.
    pub(crate) fn is_between_welcomes(&self) -> bool {
        self.is_returning && !self.is_welcomed()
    }

    pub(crate) fn encoding(&self) -> Encoding {
        self.protocol.encoding()
    }

    pub(crate) fn protocol(&self) -> Protocol {
        self.protocol
    }

    pub(crate) fn private_commits(&self) -> u64 {
        self.private_commits
    }

    pub(crate) fn set_private_commits(&mut self, count: u64) {
        self.private_commits = count;
    }

    pub(crate) fn is_welcomed(&self) -> bool {
        !matches!(self.phase, Phase::Waiting { .. })
    }

    pub(crate) fn is_live(&self) -> bool {
        matches!(self.phase, Phase::Live)
    }

    pub(crate) fn is_too_far_behind(&self) -> bool {
        let terrain_bytes = match &self.phase {
            Phase::Waiting { terrain } => terrain.len(),
            Phase::Paging { .. } | Phase::Starting | Phase::Live => 0,
        };
        self.backlog.len() + terrain_bytes > BACKLOG_BYTES_MAX
    }

    /// Sends a message, or keeps it until the first state has gone.
    pub(crate) fn send(&mut self, message: &[u8], links: &mut LinkBuffers) {
        if !self.is_live() && wire::is_lasting_event(message) {
            link::write_data(&mut self.unsent_events, &[self.conn.id], message, false);
        }
        let out = if self.is_live() { links.buffer(self.conn.link) } else { &mut self.backlog };
        link::write_data(out, &[self.conn.id], message, false);
    }

    /// Terrain does not wait for the first state, because a client predicts from then on.
    pub(crate) fn send_chunk(&mut self, message: &[u8], links: &mut LinkBuffers) {
        let out = match &mut self.phase {
            Phase::Waiting { terrain } => terrain,
            Phase::Paging { .. } | Phase::Starting | Phase::Live => links.buffer(self.conn.link),
        };
        link::write_data(out, &[self.conn.id], message, false);
    }

    pub(crate) fn handle_welcome(
        &mut self,
        welcome: &[u8],
        board: BoardReader,
        links: &mut LinkBuffers,
    ) {
        let out = links.buffer(self.conn.link);
        link::write_data(out, &[self.conn.id], welcome, false);
        if let Phase::Waiting { terrain } = &self.phase {
            out.extend_from_slice(terrain);
        }
        self.phase = Phase::Paging { board };
        for _ in 0..PAGES_IN_FLIGHT {
            self.handle_credit(links);
        }
    }

    /// Sends the next page of the board, if there is one.
    pub(crate) fn handle_credit(&mut self, links: &mut LinkBuffers) {
        let Phase::Paging { board } = &mut self.phase else { return };
        let Page { message, is_last } = board.next_page();
        let wants_credit = !is_last;
        let out = links.buffer(self.conn.link);
        link::write_data(
            out,
            &[self.conn.id],
            message.bytes(self.protocol.encoding()),
            wants_credit,
        );
        if is_last {
            self.phase = Phase::Starting;
        }
    }

    pub(crate) fn handle_ack(&mut self, input: u64) {
        self.ack = input;
    }

    pub(crate) fn handle_vantage(&mut self, vantage: Vantage) {
        self.replica.set_vantage(vantage);
    }

    /// Sends what has changed for this viewer. `delta` and `message` are scratch space.
    pub(crate) fn handle_tick(
        &mut self,
        tick: &Tick<'_>,
        delta: &mut Delta,
        message: &mut Vec<u8>,
        links: &mut LinkBuffers,
    ) {
        let is_first = match self.phase {
            Phase::Waiting { .. } | Phase::Paging { .. } => return,
            Phase::Starting => true,
            Phase::Live => false,
        };
        self.replica.update(tick.scene, delta);
        let has_changes = !delta.is_empty() || self.ack != self.last_sent.ack;
        let is_overdue = tick.number - self.last_sent.tick >= tick.quiet_ticks_max;
        if !(is_first || has_changes || is_overdue) {
            return;
        }

        self.last_sent = StateHeader { epoch: tick.epoch, tick: tick.number, ack: self.ack };
        message.clear();
        delta.write_message(message, self.last_sent);
        self.phase = Phase::Live;
        self.send(message, links);
        if is_first {
            self.unsent_events = Vec::new();
            let backlog = std::mem::take(&mut self.backlog);
            links.buffer(self.conn.link).extend(backlog);
        }
    }
}
