//! A simulated edge: the loops around its control and its shards' routers, and their troubles.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use bytes::BytesMut;
use fastrand::Rng;
use fleet::{
    BalanceConfig, Command, Control, DeathReason, FailoverConfig, FleetView, Placement, Probe,
    Router, RouterCommand, ShardId, ShardMap, SocketId, Verdict,
};
use link::mail::Endpoint;
use link::worker::LinkId;
use link::{Frame, Join, ToEdge};
use store::{Death, Roster, RosterQuery, Store};
use telemetry::metrics::EdgeMetrics;
use wire::clock::{Time, UnpausedClock, millis};
use wire::{InstanceId, RoomId};

use super::backend::ENDPOINT;
use super::instance::Instance;
use super::network::{Arrival, Network, Way};
use super::players::Players;
use super::store_line::{InFlight, StoreLine};
use super::{EDGES, STEP, quiet_log};

/// How many shards each edge has, by its index.
const SHARDS: [usize; EDGES] = [3, 1];
/// The chance that a message between control and a shard waits for the next step.
const LATE_CHANCE: f64 = 0.2;

/// What an edge deals with in one step.
pub(super) struct Surroundings<'a> {
    pub(super) instances: &'a mut BTreeMap<InstanceId, Instance>,
    pub(super) network: &'a mut Network,
    pub(super) players: &'a mut Players,
    pub(super) rng: &'a mut Rng,
    /// Gets each death that the edge declares.
    pub(super) deaths: &'a mut Vec<Death>,
    pub(super) now: Time,
}

enum StoreEvent {
    RosterAsked(RosterQuery),
    RosterRead(Option<Roster>),
    Revocation { verdict: Verdict, at: Time },
}

pub(super) struct Edge {
    pub(super) line: StoreLine,
    pub(super) paused_until: Time,
    clock: UnpausedClock,
    index: usize,
    config: FailoverConfig,
    control: Control,
    shards: Vec<Shard>,
    shard_map: ShardMap,
    /// The room of each socket that is open, by its edge-wide id.
    rooms: BTreeMap<SocketId, RoomId>,
    probed: BTreeSet<InstanceId>,
    store_events: InFlight<StoreEvent>,
    next_probe: Time,
    /// `None` while a roster is being read.
    next_roster: Option<Time>,
}

struct Shard {
    edge: usize,
    id: ShardId,
    router: Router,
    /// Every instance that it keeps a link to, with that link while it is up.
    links: BTreeMap<InstanceId, Option<LinkId>>,
    view: FleetView,
    /// Control's answer to its last report, until it has taken that.
    answer: Option<Vec<Placement>>,
}

impl Surroundings<'_> {
    fn reach(&mut self, edge: usize, id: &InstanceId) -> Option<&mut Instance> {
        let connects = self.network.connects(edge, id, self.now);
        self.instances.get_mut(id).filter(|instance| connects && instance.paused_until <= self.now)
    }

    fn is_on_time(&mut self) -> bool {
        self.rng.f64() >= LATE_CHANCE
    }
}

impl Edge {
    pub(super) fn start(index: usize, config: FailoverConfig, store: &Store) -> Self {
        let log = quiet_log();
        let metrics = Arc::new(EdgeMetrics::new(log.registry()));
        let shard = |number| Shard {
            edge: index,
            id: ShardId(number),
            router: Router::new(config, log.clone(), metrics.clone()),
            links: BTreeMap::new(),
            view: FleetView::default(),
            answer: None,
        };
        Self {
            line: StoreLine::new(store),
            paused_until: Time::ZERO,
            clock: UnpausedClock::new(2 * STEP),
            index,
            config,
            shards: (0..SHARDS[index]).map(shard).collect(),
            control: Control::new(
                config,
                BalanceConfig::default(),
                None,
                SHARDS[index],
                log,
                metrics,
            ),
            shard_map: ShardMap::new(SHARDS[index]),
            rooms: BTreeMap::new(),
            probed: BTreeSet::new(),
            store_events: InFlight::default(),
            next_probe: Time::ZERO,
            next_roster: Some(Time::ZERO),
        }
    }

    /// The instance to which this edge would take an errand.
    pub(super) fn instance_for(
        &self,
        room: &RoomId,
        owner: Option<InstanceId>,
    ) -> Option<InstanceId> {
        let instance = owner.or_else(|| self.control.instance_for_errand(room))?;
        self.control.fleet().member(&instance).map(|_| instance)
    }

    pub(super) fn links(&self) -> impl Iterator<Item = LinkId> {
        self.shards.iter().flat_map(|shard| shard.links.values().flatten().copied())
    }

    /// Gives the socket's edge-wide id.
    pub(super) fn join(&mut self, join: Join, real_time: Time) -> SocketId {
        let room = join.room.clone();
        let shard = &mut self.shards[self.shard_map.add_socket(&room, true).0];
        let socket = shard.router.handle_join(join, self.clock.read(real_time));
        let id = shard.edge_wide(socket);
        self.rooms.insert(id, room);
        id
    }

    pub(super) fn step(&mut self, around: &mut Surroundings<'_>) {
        if around.now < self.paused_until {
            return;
        }
        let now = self.clock.read(around.now);
        for shard in &mut self.shards {
            shard.read_links(around, now);
        }
        self.probe(around, now);
        self.use_store(around, now);
        for (SocketId(id), message) in around.players.take_sent(self.index) {
            let shards = self.shards.len() as u64;
            self.shards[(id % shards) as usize].forward(SocketId(id / shards), &message, around);
        }

        let view = self.control.view();
        for number in 0..self.shards.len() {
            self.shards[number].exchange(&mut self.control, &view, around, now);
            for command in self.shards[number].router.poll_commands() {
                self.obey_shard(number, command, around);
            }
        }
        self.control.advance(now);
        for command in self.control.poll_commands() {
            self.obey(command, around);
        }
    }

    fn probe(&mut self, around: &mut Surroundings<'_>, now: Time) {
        if now < self.next_probe {
            return;
        }
        self.next_probe = now + self.config.probe_interval;
        let real_time = around.now;
        for id in &self.probed {
            let answer = around.reach(self.index, id).map(|instance| instance.liveness(real_time));
            self.control.handle_probe(id, answer.map_or(Probe::Failed, Probe::Answered), now);
        }
    }

    fn use_store(&mut self, around: &mut Surroundings<'_>, now: Time) {
        if self.next_roster.take_if(|due| *due <= now).is_some() {
            let endpoints = vec![Endpoint { name: ENDPOINT.into(), results: false }];
            let query = RosterQuery { endpoints, ..self.control.begin_roster(now) };
            self.delay(StoreEvent::RosterAsked(query), around);
        }
        while let Some(event) = self.store_events.pop_arrived(around.now) {
            let store = self.line.at(around.now);
            match event {
                StoreEvent::RosterAsked(query) => {
                    let roster =
                        store.check_in(&self.index.to_string(), &query, millis(around.now));
                    self.delay(StoreEvent::RosterRead(roster.ok()), around);
                }
                StoreEvent::RosterRead(roster) => {
                    self.next_roster = Some(now + self.config.probe_interval);
                    self.control.handle_roster(roster, now);
                }
                StoreEvent::Revocation { verdict, at } => {
                    let death = verdict.to_death(millis(at));
                    if store.revoke(&verdict.instance, Some(&death)).is_err() {
                        let again = StoreEvent::Revocation { verdict, at };
                        self.store_events.push(around.now + STEP, again);
                        continue;
                    }
                    self.control.handle_revoked(&verdict.instance, now);
                    if let Some(instance) = around.reach(self.index, &verdict.instance) {
                        instance.is_dead |= verdict.reason == DeathReason::StoreLost;
                    }
                }
            }
        }
    }

    fn delay(&mut self, event: StoreEvent, around: &mut Surroundings<'_>) {
        self.store_events.push(self.line.arrival(around.rng, around.now), event);
    }

    fn obey(&mut self, command: Command, around: &mut Surroundings<'_>) {
        match command {
            Command::StartProbing { instance, .. } => _ = self.probed.insert(instance),
            Command::StopProbing(instance) => assert!(self.probed.remove(&instance)),
            Command::Revoke(verdict) => {
                around.deaths.push(verdict.to_death(millis(around.now)));
                self.delay(StoreEvent::Revocation { verdict: *verdict, at: around.now }, around);
            }
            Command::Deregister(instance) => _ = self.line.at(around.now).revoke(&instance, None),
            Command::Rebalance(moves) => _ = self.line.at(around.now).ask_rebalance(&moves),
            Command::Block(judged, reason) => {
                _ = self.line.at(around.now).block_version(&judged, &reason);
            }
            Command::ReadRoster | Command::RecordMoves(_) => {}
        }
    }

    fn obey_shard(&mut self, number: usize, command: RouterCommand, around: &mut Surroundings<'_>) {
        let shard = &mut self.shards[number];
        let store = self.line.at(around.now);
        match command {
            RouterCommand::Connect { instance, .. } => _ = shard.links.insert(instance, None),
            RouterCommand::Disconnect(instance) => {
                if let Some(Some(link)) = shard.links.remove(&instance) {
                    around.network.close(link, Way::ToEdge, around.now);
                }
            }
            RouterCommand::Send(instance, message) => {
                shard.send(&instance, around, |frames| link::write_control(frames, &message));
            }
            RouterCommand::Replay(instance, body) => {
                shard.send(&instance, around, |frames| link::write_replay(frames, &body));
            }
            RouterCommand::Close(socket, close) => {
                let id = shard.edge_wide(socket);
                self.shard_map.remove_socket(&self.rooms.remove(&id).unwrap());
                around.players.handle_close((self.index, id), &close);
            }
            RouterCommand::AskMove(room) => _ = store.ask_move_if_empty(&room),
            RouterCommand::LookUp(room) => {
                if let Ok(row) = store.room(&room) {
                    shard.router.handle_owner(&room, row.and_then(|row| row.owner), around.now);
                }
            }
        }
    }
}

impl Shard {
    /// Each router numbers its own sockets, and players need one id for the whole edge.
    fn edge_wide(&self, SocketId(id): SocketId) -> SocketId {
        SocketId(id * SHARDS[self.edge] as u64 + self.id.0 as u64)
    }

    /// Trades with control. The view, the report and its answer may each be late.
    fn exchange(
        &mut self,
        control: &mut Control,
        view: &FleetView,
        around: &mut Surroundings<'_>,
        now: Time,
    ) {
        if self.view != *view && around.is_on_time() {
            self.view = view.clone();
            self.router.handle_view(view, now);
        }
        self.router.advance(now);
        if self.answer.is_none() && self.router.has_report() && around.is_on_time() {
            let report = self.router.poll_report().unwrap();
            self.answer = Some(control.handle_report(self.id, report, now));
        }
        if let Some(placements) = self.answer.take_if(|_| around.is_on_time()) {
            self.router.handle_placements(placements, now);
            self.router.advance(now);
        }
    }

    fn forward(&mut self, socket: SocketId, message: &[u8], around: &mut Surroundings<'_>) {
        let attachment = self.router.handle_player_message(socket, message, around.now);
        let Some(attachment) = attachment.cloned() else { return };
        assert!(self.links.contains_key(&attachment.instance), "an attachment has a link");
        self.send(&attachment.instance, around, |frames| {
            link::write_data(frames, &[attachment.conn], message, false);
        });
    }

    fn read_links(&mut self, around: &mut Surroundings<'_>, now: Time) {
        for (id, link) in self.links.clone() {
            match link {
                Some(link) => self.read_link(&id, link, around, now),
                None => self.connect(&id, around, now),
            }
        }
    }

    fn connect(&mut self, id: &InstanceId, around: &mut Surroundings<'_>, now: Time) {
        if around.reach(self.edge, id).is_none() {
            self.router.handle_link_down(id, now);
            let has_exited = around.instances.get(id).is_none_or(|instance| instance.is_dead);
            if has_exited {
                self.router.handle_connection_refused(id);
            }
            return;
        }
        self.links.insert(id.clone(), Some(around.network.open(self.edge, id, around.now)));
        self.router.handle_message(id, ToEdge::Alive, now);
    }

    fn read_link(
        &mut self,
        id: &InstanceId,
        link: LinkId,
        around: &mut Surroundings<'_>,
        now: Time,
    ) {
        while let Some(arrival) = around.network.read(link, Way::ToEdge, around.now) {
            let Arrival::Bytes(bytes) = arrival else {
                around.network.close(link, Way::ToEdge, around.now);
                self.links.insert(id.clone(), None);
                return self.router.handle_link_down(id, now);
            };
            let mut frames = BytesMut::from(&bytes[..]);
            while let Some(frame) = link::read_frame(&mut frames, link::FRAME_BYTES_MAX).unwrap() {
                match frame {
                    Frame::Control(message) => self.router.handle_message(id, message, now),
                    Frame::Replay(_) => panic!("only an edge replays"),
                    Frame::Data { conns, payload, paced } => {
                        for conn in conns {
                            let Some(socket) = self.router.socket_of(conn) else { continue };
                            around.players.handle_message(
                                (self.edge, self.edge_wide(socket)),
                                &payload,
                                around.now,
                            );
                            if paced {
                                let credit = link::ToInstance::Credit { conn };
                                self.send(id, around, |frames| {
                                    link::write_control(frames, &credit)
                                });
                            }
                        }
                    }
                }
            }
        }
    }

    fn send(
        &self,
        id: &InstanceId,
        around: &mut Surroundings<'_>,
        write: impl FnOnce(&mut Vec<u8>),
    ) {
        let Some(Some(link)) = self.links.get(id) else { return };
        let mut frames = Vec::new();
        write(&mut frames);
        around.network.send(*link, Way::ToInstance, frames, around.rng, around.now);
    }
}
