//! Edges, instances, clients and a store, joined by a network that a seed controls.

use std::collections::{BTreeMap, VecDeque};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::Duration;

use bytes::BytesMut;
use edge_probe::decide::{Command, Probe, Router, Rules, SocketId};
use protocol::InstanceId;
use protocol::clock::{Time, UnpausedClock, millis};
use protocol::link::{self, Frame, ToEdge, ToInstance};
use protocol::liveness::Liveness;
use protocol::worker::LinkId;
use room_runtime::{Game, Intake};
use room_store::{Death, Moment, Store, StoreError};
use telemetry::metrics::EdgeMetrics;
use telemetry::{Log, Sink};

use crate::machine::{Machine, Sabotage, config, game};
use crate::players::{GAME, Players};

const STEP: Duration = Duration::from_millis(25);
const RULES: Rules = Rules {
    probe_interval: Duration::from_millis(250),
    lease_ttl: Duration::from_secs(2),
    hold: Duration::from_secs(30),
};
const INSTANCES: usize = 3;
const EDGES: usize = 2;

/// Where in a save its owner can die.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum SaveStep {
    /// The action is applied, and the store has not been told.
    Cut,
    Uncommitted,
    /// The store has committed, and the instance has not heard.
    Committed,
    /// The sim has heard, and the gate is still shut.
    Answered,
    /// The commit has passed the gate, and is not on the link.
    Released,
    /// It is on the link, which the death cuts.
    Written,
}

/// One process's way to the store.
#[derive(Default)]
pub(crate) struct StoreLine {
    pub(crate) is_cut: AtomicBool,
    pub(crate) fails_next_commit: AtomicBool,
    pub(crate) loses_next_reply: AtomicBool,
}

impl StoreLine {
    fn connect(self: &Arc<Self>, store: &Store) -> Store {
        let line = self.clone();
        store.intercepted(move |moment| {
            let fails = match moment {
                Moment::Begin => line.is_cut.load(Relaxed),
                Moment::Commit => line.fails_next_commit.swap(false, Relaxed),
                Moment::Reply => line.loses_next_reply.swap(false, Relaxed),
            };
            if fails { Err(StoreError::Unavailable("simulated".into())) } else { Ok(()) }
        })
    }
}

/// What can be wrong with any process, and until when.
#[derive(Default)]
pub(crate) struct Troubles {
    pub(crate) line: Arc<StoreLine>,
    pub(crate) paused_until: Time,
    pub(crate) no_store_until: Time,
}

pub(crate) struct Instance {
    pub(crate) machine: Machine,
    pub(crate) troubles: Troubles,
    pub(crate) dies_at: Option<SaveStep>,
    pub(crate) is_draining: bool,
    pub(crate) is_dead: bool,
}

/// Bytes in order, each batch with the time at which it arrives.
type Pipe = VecDeque<(Time, Vec<u8>)>;

struct Link {
    id: LinkId,
    up: Pipe,
    down: Pipe,
    buffer: BytesMut,
}

pub(crate) struct Edge {
    pub(crate) router: Router,
    pub(crate) troubles: Troubles,
    /// Until when each instance is out of this edge's reach.
    pub(crate) partitions: BTreeMap<InstanceId, Time>,
    pub(crate) clock: UnpausedClock,
    store: Store,
    /// Every instance that it watches, with its link if it has one.
    contacts: BTreeMap<InstanceId, Option<Link>>,
    revocations: Vec<Death>,
    next_probe: Time,
}

pub(crate) struct Fleet {
    pub(crate) rng: fastrand::Rng,
    pub(crate) now: Time,
    pub(crate) instances: BTreeMap<InstanceId, Instance>,
    pub(crate) edges: Vec<Edge>,
    pub(crate) players: Players,
    pub(crate) deaths: usize,
    store: Store,
    game: Arc<Game>,
    sabotage: Option<Sabotage>,
    last_id: u64,
}

fn quiet_log() -> Log {
    Log::new(Sink::memory(), "simulation", "")
}

impl Edge {
    fn start(store: &Store) -> Self {
        let (log, troubles) = (quiet_log(), Troubles::default());
        let router =
            Router::new(RULES, (0, 0), log.clone(), Arc::new(EdgeMetrics::new(log.registry())));
        Self {
            router,
            store: troubles.line.connect(store),
            troubles,
            clock: UnpausedClock::new(2 * STEP),
            partitions: Default::default(),
            contacts: Default::default(),
            revocations: Default::default(),
            next_probe: Default::default(),
        }
    }
}

impl Fleet {
    pub(crate) fn new(seed: u64, sabotage: Option<Sabotage>) -> Self {
        let store = Store::in_memory("simulation").unwrap();
        let edges = (0..EDGES).map(|_| Edge::start(&store)).collect();
        Self {
            rng: fastrand::Rng::with_seed(seed),
            players: Players::new(),
            game: game(GAME),
            edges,
            store,
            sabotage,
            now: Default::default(),
            instances: Default::default(),
            deaths: Default::default(),
            last_id: Default::default(),
        }
    }

    pub(crate) fn run_for(&mut self, time: Duration) {
        (0..time.div_duration_f64(STEP) as u64).for_each(|_| self.step());
    }

    /// Kills an edge, and starts another in its place.
    pub(crate) fn restart_edge(&mut self, edge: usize) {
        self.break_links(edge);
        self.edges[edge] = Edge::start(&self.store);
        self.players.handle_edge_death(edge);
    }

    pub(crate) fn break_links(&mut self, edge: usize) {
        self.edges[edge]
            .contacts
            .keys()
            .cloned()
            .collect::<Vec<_>>()
            .iter()
            .for_each(|id| self.break_link(edge, id));
    }

    fn break_link(&mut self, edge: usize, id: &InstanceId) {
        let edge = &mut self.edges[edge];
        let Some(link) = edge.contacts.get_mut(id).and_then(Option::take) else { return };
        edge.router.handle_link_down(id, edge.clock.read(self.now));
        self.instances
            .get_mut(id)
            .into_iter()
            .for_each(|instance| instance.machine.lose_link(link.id, self.now));
    }

    pub(crate) fn step(&mut self) {
        self.now += STEP;
        self.deaths += self.instances.extract_if(.., |_, instance| instance.is_dead).count();
        if self.instances.len() < INSTANCES {
            self.start_instance();
        }
        self.instances
            .keys()
            .cloned()
            .collect::<Vec<_>>()
            .iter()
            .for_each(|id| self.step_instance(id));
        self.players.step(&mut self.edges, &mut self.rng, self.now);
        (0..EDGES).for_each(|edge| self.step_edge(edge));
    }

    fn start_instance(&mut self) {
        self.last_id += 1;
        let troubles = Troubles::default();
        let store = troubles.line.connect(&self.store);
        let mut machine = Machine::start(
            &format!("i{}", self.last_id),
            store,
            self.game.clone(),
            config(),
            quiet_log(),
        )
        .unwrap();
        machine.sabotage = self.sabotage;
        self.instances.insert(
            machine.id.clone(),
            Instance { machine, troubles, dies_at: None, is_draining: false, is_dead: false },
        );
    }

    fn step_instance(&mut self, id: &InstanceId) {
        let (now, Instance { machine, troubles, dies_at, is_draining, is_dead }) =
            (self.now, self.instances.get_mut(id).unwrap());
        if now < troubles.paused_until {
            return;
        }
        troubles.line.is_cut.store(now < troubles.no_store_until, Relaxed);
        let reachable = self
            .edges
            .iter_mut()
            .filter(|edge| edge.partitions.get(id).is_none_or(|until| *until <= now));
        for link in reachable.filter_map(|edge| edge.contacts.get_mut(id)?.as_mut()) {
            while let Some((_, bytes)) = link.up.pop_front_if(|(due, _)| *due <= now) {
                machine.receive(link.id, &bytes, now);
            }
        }
        if *is_draining {
            machine.host.set_intake(Intake::Closed);
        }

        let actions = |machine: &Machine| {
            machine.metrics.actions_total.with_label_values(&["committed"]).get()
        };
        let before = actions(machine);
        machine.run_rooms(now);
        let last_step = dies_at.filter(|_| actions(machine) > before);
        match last_step {
            Some(SaveStep::Uncommitted) => troubles.line.fails_next_commit.store(true, Relaxed),
            Some(SaveStep::Committed) => troubles.line.loses_next_reply.store(true, Relaxed),
            _ => {}
        }
        if last_step != Some(SaveStep::Cut) {
            machine.run_store(now);
        }
        if matches!(last_step, None | Some(SaveStep::Released | SaveStep::Written)) {
            machine.run_rooms(now);
        }
        if matches!(last_step, None | Some(SaveStep::Written)) {
            machine.drain_frames(|link, frames| {
                let mut links =
                    self.edges.iter_mut().filter_map(|edge| edge.contacts.get_mut(id)?.as_mut());
                if let Some(link) =
                    links.find(|open| open.id == link).filter(|_| !frames.is_empty())
                {
                    link.down.push_back((now + STEP * self.rng.u32(..3), frames.into()));
                }
            });
        }
        let has_drained =
            *is_draining && machine.host.rooms().len() == 0 && self.store.revoke(id, None).is_ok();
        *is_dead |= last_step.is_some() || machine.is_fenced || has_drained;
    }

    fn step_edge(&mut self, index: usize) {
        if self.now < self.edges[index].troubles.paused_until {
            return;
        }
        for id in self.edges[index].contacts.keys().cloned().collect::<Vec<_>>() {
            self.tend_link(index, &id);
            // What was on its way when an instance died may still arrive, or may not.
            if !self.instances.contains_key(&id) {
                self.break_link(index, &id);
            }
        }
        self.watch_fleet(index);

        let now = self.edges[index].clock.read(self.now);
        for (socket, message) in self.players.take_sent(index) {
            if let Some((id, conn)) = self.edges[index].router.attachment(socket).cloned() {
                self.send_up(index, &id, |frames| {
                    link::write_data(frames, &[conn], &message, false)
                });
            }
        }
        for command in self.edges[index].router.poll_commands(now) {
            self.obey(index, command);
        }
    }

    fn is_answering(&self, edge: usize, id: &InstanceId) -> bool {
        self.instances.get(id).is_some_and(|instance| instance.troubles.paused_until <= self.now)
            && self.edges[edge].partitions.get(id).is_none_or(|until| *until <= self.now)
    }

    fn tend_link(&mut self, index: usize, id: &InstanceId) {
        let is_answering = self.is_answering(index, id);
        let edge = &mut self.edges[index];
        let now = edge.clock.read(self.now);
        let Some(link) = edge.contacts.get_mut(id).unwrap() else {
            if is_answering {
                self.last_id += 1;
                edge.contacts.insert(
                    id.clone(),
                    Some(Link {
                        id: LinkId(self.last_id),
                        up: Pipe::new(),
                        down: Pipe::new(),
                        buffer: BytesMut::new(),
                    }),
                );
                edge.router.handle_message(id, ToEdge::Alive, now);
            }
            return;
        };
        let is_open = edge.partitions.get(id).is_none_or(|until| *until <= self.now);
        while let Some((_, bytes)) = link.down.pop_front_if(|(due, _)| is_open && *due <= self.now)
        {
            link.buffer.extend_from_slice(&bytes);
        }
        while let Some(frame) = link::read_frame(&mut link.buffer, link::FRAME_BYTES_MAX).unwrap() {
            match frame {
                Frame::Control(message) => edge.router.handle_message(id, message, now),
                Frame::Data { conns, payload, .. } => {
                    let sockets: Vec<SocketId> =
                        conns.filter_map(|conn| edge.router.socket_of(conn)).collect();
                    sockets.into_iter().for_each(|socket| {
                        self.players.handle_message(index, socket, &payload, self.now)
                    });
                }
            }
        }
    }

    fn watch_fleet(&mut self, index: usize) {
        let ids = self.edges[index].contacts.keys();
        let probes: Vec<_> = ids.map(|id| (id.clone(), self.is_answering(index, id))).collect();
        let edge = &mut self.edges[index];
        let now = edge.clock.read(self.now);
        edge.troubles.line.is_cut.store(self.now < edge.troubles.no_store_until, Relaxed);
        for death in edge
            .revocations
            .extract_if(.., |death| edge.store.revoke(&death.instance_id, Some(death)).is_ok())
        {
            edge.router.fleet.handle_revoked(&death.instance_id, now);
        }
        if now >= edge.next_probe {
            edge.next_probe = now + RULES.probe_interval;
            for (id, is_answering) in probes {
                let answer = Probe::Answered(Liveness {
                    live: true,
                    instance_id: id.clone(),
                    workers: Vec::new(),
                });
                edge.router.fleet.handle_probe(
                    &id,
                    if is_answering { answer } else { Probe::Failed },
                    now,
                );
            }
            edge.router.fleet.handle_roster(edge.store.roster().ok(), now);
        }
    }

    fn send_up(&mut self, edge: usize, id: &InstanceId, write: impl FnOnce(&mut Vec<u8>)) {
        let Some(Some(link)) = self.edges[edge].contacts.get_mut(id) else { return };
        let mut frames = Vec::new();
        write(&mut frames);
        link.up.push_back((self.now + STEP * self.rng.u32(..3), frames));
    }

    fn obey(&mut self, index: usize, command: Command) {
        let edge = &mut self.edges[index];
        match command {
            Command::Connect(id) => _ = edge.contacts.insert(id, None),
            Command::Disconnect(id) => {
                self.break_link(index, &id);
                self.edges[index].contacts.remove(&id);
            }
            Command::Send(id, message) => self
                .send_up(index, &id, |frames| link::write_control(frames, &message as &ToInstance)),
            Command::Close(socket, close) => self.players.handle_close(index, socket, &close),
            Command::Revoke(death) => {
                edge.revocations.push(Death { at: millis(self.now), ..*death })
            }
            Command::LookUp(room) => {
                let owner = edge.store.room(&room).ok().flatten().and_then(|row| row.owner);
                owner.into_iter().for_each(|owner| edge.router.handle_owner(&room, owner));
            }
            Command::RecordMove(..) => {}
        }
    }
}
