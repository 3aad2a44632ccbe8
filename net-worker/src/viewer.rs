//! One connection's progress through welcome, board and states, and what it knows so far.

use link::worker::{BoardPages, Conn};
use wire::{Encoding, EntityId, ServerMessage, StateHeader, StateWriter};

use crate::LinkBuffers;
use crate::mirror::Mirror;

const PAGE_TILES: usize = 1000;
/// Pages on their way to one socket. Two keep it busy.
const PAGES_IN_FLIGHT: u8 = 2;
/// What may pile up behind a board that is read slowly.
const BACKLOG_BYTES_MAX: usize = 8 * 1024 * 1024;
/// Entities at rest are measured against the view distance again after this many millimetres.
const SWEEP_STEP: f64 = 1000.0;

enum Phase {
    /// Its welcome is in the gate. Link frames of terrain follow it at once.
    Waiting {
        terrain: Vec<u8>,
    },
    Paging {
        board: BoardPages,
    },
    /// The board is sent; the next tick brings the full state.
    Starting,
    Live,
}

/// Buffers that all viewers share, so that a tick allocates nothing.
#[derive(Default)]
pub(crate) struct Scratch {
    entries: Vec<u8>,
    removed: Vec<EntityId>,
    pub(crate) message: Vec<u8>,
}

/// What is the same for every viewer of one tick.
pub(crate) struct Scene<'a> {
    pub(crate) mirror: &'a Mirror,
    pub(crate) epoch: u64,
    pub(crate) tick: u64,
    /// In millimetres.
    pub(crate) view_distance: f64,
    /// A viewer to whom nothing has changed still hears this often.
    pub(crate) quiet_ticks_max: u64,
}

pub(crate) struct Viewer {
    conn: Conn,
    pub(crate) encoding: Encoding,
    pub(crate) ack: u64,
    entity: Option<EntityId>,
    phase: Phase,
    /// Link frames that must follow the first state.
    backlog: Vec<u8>,
    /// By the mirror's slots.
    knows: Vec<bool>,
    known: usize,
    swept_from: Option<[i64; 3]>,
    last_sent: StateHeader,
}

fn is_within(a: [i64; 3], b: [i64; 3], distance: f64) -> bool {
    let [x, y, z] = [0, 1, 2].map(|axis| (a[axis] - b[axis]) as f64);
    x * x + y * y + z * z <= distance * distance
}

impl Viewer {
    pub(crate) fn new(conn: Conn, encoding: Encoding, entity: Option<EntityId>) -> Self {
        let (backlog, knows, last_sent) = Default::default();
        let phase = Phase::Waiting { terrain: Vec::new() };
        Self {
            conn,
            encoding,
            ack: 0,
            entity,
            phase,
            backlog,
            knows,
            known: 0,
            swept_from: None,
            last_sent,
        }
    }

    pub(crate) fn is_welcomed(&self) -> bool {
        !matches!(self.phase, Phase::Waiting { .. })
    }

    pub(crate) fn is_live(&self) -> bool {
        matches!(self.phase, Phase::Live)
    }

    pub(crate) fn is_too_far_behind(&self) -> bool {
        let terrain = if let Phase::Waiting { terrain } = &self.phase { terrain.len() } else { 0 };
        self.backlog.len() + terrain > BACKLOG_BYTES_MAX
    }

    /// Sends a message, or keeps it until the first state has gone.
    pub(crate) fn send(&mut self, message: &[u8], links: &mut LinkBuffers) {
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
        board: BoardPages,
        links: &mut LinkBuffers,
    ) {
        link::write_data(links.buffer(self.conn.link), &[self.conn.id], welcome, false);
        if let Phase::Waiting { terrain } =
            std::mem::replace(&mut self.phase, Phase::Paging { board })
        {
            links.buffer(self.conn.link).extend(terrain);
        }
        (0..PAGES_IN_FLIGHT).for_each(|_| self.handle_credit(links));
    }

    /// Sends the next page of the board, if there is one.
    pub(crate) fn handle_credit(&mut self, links: &mut LinkBuffers) {
        let Phase::Paging { board: BoardPages(board) } = &mut self.phase else { return };
        let tiles = board.take(PAGE_TILES).collect();
        let last = board.peek().is_none();
        let page = ServerMessage::Board { tiles, last }.encode();
        link::write_data(
            links.buffer(self.conn.link),
            &[self.conn.id],
            page.bytes(self.encoding),
            !last,
        );
        if last {
            self.phase = Phase::Starting;
        }
    }

    /// Sends what has changed for this viewer.
    pub(crate) fn handle_tick(
        &mut self,
        scene: &Scene<'_>,
        scratch: &mut Scratch,
        links: &mut LinkBuffers,
    ) {
        let is_first = match self.phase {
            Phase::Waiting { .. } | Phase::Paging { .. } => return,
            Phase::Starting => true,
            Phase::Live => false,
        };
        self.collect(scene, is_first, scratch);
        let is_quiet = scratch.entries.is_empty()
            && scratch.removed.is_empty()
            && self.ack == self.last_sent.ack
            && scene.tick - self.last_sent.tick < scene.quiet_ticks_max;
        if is_quiet && !is_first {
            return;
        }

        self.last_sent = StateHeader { epoch: scene.epoch, tick: scene.tick, ack: self.ack };
        let Scratch { entries, removed, message } = scratch;
        message.clear();
        StateWriter(self.encoding).write_message(message, self.last_sent, entries, removed);
        self.phase = Phase::Live;
        self.send(message, links);
        if is_first {
            links.buffer(self.conn.link).extend(std::mem::take(&mut self.backlog));
        }
    }

    fn collect(&mut self, scene: &Scene<'_>, is_first: bool, scratch: &mut Scratch) {
        let Scene { mirror, view_distance, .. } = *scene;
        scratch.entries.clear();
        scratch.removed.clear();
        self.knows.resize(mirror.slots.len(), false);
        for (slot, id) in &mirror.removed {
            if std::mem::take(&mut self.knows[*slot]) {
                self.known -= 1;
                scratch.removed.push(*id);
            }
        }

        // A player without a character sees everything.
        let eye = self.entity.and_then(|entity| mirror.position(entity));
        let sees = |position| eye.is_none_or(|eye| is_within(eye, position, view_distance));
        let knows_all = self.known == mirror.len() && mirror.removed.is_empty() && !is_first;
        if knows_all && eye.is_none_or(|eye| sees(mirror.far_corner(eye))) {
            self.swept_from = eye.or(self.swept_from);
            return scratch.entries.extend_from_slice(mirror.all_entries(self.encoding));
        }
        for changed in &mirror.changed {
            let is_seen = sees(changed.position);
            if is_seen && self.knows[changed.slot] {
                scratch.entries.extend_from_slice(mirror.entry(changed, self.encoding));
            } else {
                self.set_seen(mirror, changed.slot, is_seen, scratch);
            }
        }

        let has_moved =
            eye.zip(self.swept_from).is_some_and(|(eye, from)| !is_within(eye, from, SWEEP_STEP));
        if is_first || has_moved {
            self.swept_from = eye;
            for (at, slot) in mirror.slots.iter().enumerate() {
                self.set_seen(
                    mirror,
                    at,
                    slot.as_ref().is_some_and(|slot| sees(slot.state.position)),
                    scratch,
                );
            }
        }
    }

    fn set_seen(&mut self, mirror: &Mirror, at: usize, is_seen: bool, scratch: &mut Scratch) {
        let Some(slot) = &mirror.slots[at] else { return };
        let was_seen = std::mem::replace(&mut self.knows[at], is_seen);
        self.known = self.known + usize::from(is_seen) - usize::from(was_seen);
        match (was_seen, is_seen) {
            (false, true) => StateWriter(self.encoding).write_entry(
                &mut scratch.entries,
                slot.id,
                None,
                &slot.state,
            ),
            (true, false) => scratch.removed.push(slot.id),
            (true, true) | (false, false) => {}
        }
    }
}

#[cfg(test)]
mod tests {
    use bytes::BytesMut;
    use link::worker::LinkId;
    use link::{Frame, ToEdge};
    use wire::{ConnId, Entities, EntityState, Received};

    use super::*;

    const EYE: EntityId = EntityId(0);
    const VIEW_DISTANCE: f64 = 20_000.0;

    fn receive(links: &mut LinkBuffers, replica: &mut Entities) {
        let mut buffer = BytesMut::from(&std::mem::take(links.buffer(LinkId(1)))[..]);
        while let Some(Frame::<ToEdge>::Data { payload, .. }) =
            link::read_frame(&mut buffer, usize::MAX).unwrap()
        {
            Received::decode(Encoding::Binary, &payload, replica).unwrap();
        }
    }

    #[test]
    fn a_viewer_has_what_is_in_view_as_the_world_spreads_out_and_draws_together() {
        let (mut rng, mut truth) = (fastrand::Rng::with_seed(1), Entities::new());
        let (mut mirror, mut scratch, mut links, mut replica) = Default::default();
        let mut viewer =
            Viewer::new(Conn { link: LinkId(1), id: ConnId(1) }, Encoding::Binary, Some(EYE));
        viewer.phase = Phase::Starting;
        let mut ticks_with_all = 0;
        for tick in 1..4000 {
            let reach = if tick % 400 < 300 { 5000 } else { 30_000 };
            let moved = EntityState {
                position: [0; 3].map(|_| rng.i64(-reach..reach)),
                ..EntityState::default()
            };
            let id = if tick == 1 { EYE } else { EntityId(rng.u64(..8)) };
            let removed = Vec::from_iter(Some(EntityId(rng.u64(1..40))).filter(|gone| *gone != id));
            truth.retain(|id, _| !removed.contains(id));
            truth.insert(id, moved.clone());

            Mirror::apply(&mut mirror, vec![(id, moved)], &removed, [true, false]);
            let scene = Scene {
                mirror: &mirror,
                epoch: 1,
                tick,
                view_distance: VIEW_DISTANCE,
                quiet_ticks_max: 1,
            };
            viewer.handle_tick(&scene, &mut scratch, &mut links);
            receive(&mut links, &mut replica);

            let within = |distance| {
                let mut near = truth.clone();
                near.retain(|_, one| is_within(truth[&EYE].position, one.position, distance));
                near
            };
            let (must, may) = (
                within(VIEW_DISTANCE - 2.0 * SWEEP_STEP),
                within(VIEW_DISTANCE + 2.0 * SWEEP_STEP),
            );
            assert!(must.keys().all(|id| replica.contains_key(id)), "tick {tick}");
            assert!(replica.iter().all(|(id, state)| may.get(id) == Some(state)), "tick {tick}");
            ticks_with_all += usize::from(replica == truth);
        }
        assert!((2000..3500).contains(&ticks_with_all), "{ticks_with_all}");
    }
}
