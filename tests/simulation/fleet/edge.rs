//! A simulated edge: the loops around a router, and their troubles.

use std::collections::BTreeMap;
use std::sync::Arc;

use bytes::BytesMut;
use fastrand::Rng;
use fleet::{Command, Probe, Router, Rules};
use link::worker::LinkId;
use link::{Frame, ToEdge};
use store::{Death, Roster, RosterQuery, Store};
use telemetry::metrics::EdgeMetrics;
use wire::InstanceId;
use wire::clock::{Time, UnpausedClock, millis};

use super::instance::Instance;
use super::network::{Arrival, Network, Way};
use super::players::Players;
use super::store_line::{InFlight, StoreLine};
use super::{STEP, quiet_log};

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
    Revocation(Death),
}

pub(super) struct Edge {
    pub(super) router: Router,
    pub(super) line: StoreLine,
    pub(super) paused_until: Time,
    pub(super) clock: UnpausedClock,
    index: usize,
    rules: Rules,
    /// Every instance that it watches, with its link if it has one.
    contacts: BTreeMap<InstanceId, Option<LinkId>>,
    store_events: InFlight<StoreEvent>,
    next_probe: Time,
    /// `None` while a roster is being read.
    next_roster: Option<Time>,
}

impl Surroundings<'_> {
    fn reach(&mut self, edge: usize, id: &InstanceId) -> Option<&mut Instance> {
        let connects = self.network.connects(edge, id, self.now);
        self.instances.get_mut(id).filter(|instance| connects && instance.paused_until <= self.now)
    }
}

impl Edge {
    pub(super) fn start(index: usize, rules: Rules, store: &Store) -> Self {
        let log = quiet_log();
        let metrics = Arc::new(EdgeMetrics::new(log.registry()));
        Self {
            router: Router::new(rules, (0, 0), log, metrics),
            line: StoreLine::new(store),
            paused_until: Time::ZERO,
            clock: UnpausedClock::new(2 * STEP),
            index,
            rules,
            contacts: BTreeMap::new(),
            store_events: InFlight::default(),
            next_probe: Time::ZERO,
            next_roster: Some(Time::ZERO),
        }
    }

    pub(super) fn links(&self) -> impl Iterator<Item = LinkId> {
        self.contacts.values().flatten().copied()
    }

    pub(super) fn step(&mut self, around: &mut Surroundings<'_>) {
        if around.now < self.paused_until {
            return;
        }
        let now = self.clock.read(around.now);
        for (id, link) in self.contacts.clone() {
            match link {
                Some(link) => self.read_link(&id, link, around, now),
                None => self.connect(&id, around, now),
            }
        }
        self.probe(around, now);
        self.use_store(around, now);
        for (socket, message) in around.players.take_sent(self.index) {
            if let Some((id, conn)) = self.router.attachment(socket) {
                self.send(id, around, |frames| link::write_data(frames, &[*conn], &message, false));
            }
        }
        for command in self.router.poll_commands(now) {
            self.obey(command, around);
        }
    }

    fn connect(&mut self, id: &InstanceId, around: &mut Surroundings<'_>, now: Time) {
        if around.reach(self.index, id).is_none() {
            return self.router.handle_link_down(id, now);
        }
        self.contacts.insert(id.clone(), Some(around.network.open(self.index, id, around.now)));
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
                self.contacts.insert(id.clone(), None);
                return self.router.handle_link_down(id, now);
            };
            let mut frames = BytesMut::from(&bytes[..]);
            while let Some(frame) = link::read_frame(&mut frames, link::FRAME_BYTES_MAX).unwrap() {
                match frame {
                    Frame::Control(message) => self.router.handle_message(id, message, now),
                    Frame::Data { conns, payload, paced } => {
                        for conn in conns {
                            let Some(socket) = self.router.socket_of(conn) else { continue };
                            around.players.handle_message(
                                (self.index, socket),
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
        let Some(Some(link)) = self.contacts.get(id) else { return };
        let mut frames = Vec::new();
        write(&mut frames);
        around.network.send(*link, Way::ToInstance, frames, around.rng, around.now);
    }

    fn probe(&mut self, around: &mut Surroundings<'_>, now: Time) {
        if now < self.next_probe {
            return;
        }
        self.next_probe = now + self.rules.probe_interval;
        let real_time = around.now;
        for id in self.contacts.keys() {
            let answer = around.reach(self.index, id).map(|instance| instance.liveness(real_time));
            self.router.fleet.handle_probe(id, answer.map_or(Probe::Failed, Probe::Answered), now);
        }
    }

    fn use_store(&mut self, around: &mut Surroundings<'_>, now: Time) {
        if self.next_roster.take_if(|due| *due <= now).is_some() {
            let query = self.router.fleet.begin_roster();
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
                    self.next_roster = Some(now + self.rules.probe_interval);
                    self.router.fleet.handle_roster(roster, now);
                }
                StoreEvent::Revocation(death)
                    if store.revoke(&death.instance_id, Some(&death)).is_err() =>
                {
                    self.store_events.push(around.now + STEP, StoreEvent::Revocation(death));
                }
                StoreEvent::Revocation(Death { instance_id, reason, .. }) => {
                    self.router.fleet.handle_revoked(&instance_id, now);
                    if let Some(instance) = around.reach(self.index, &instance_id) {
                        instance.is_dead |= reason == "store_lost";
                    }
                }
            }
        }
    }

    fn delay(&mut self, event: StoreEvent, around: &mut Surroundings<'_>) {
        self.store_events.push(self.line.arrival(around.rng, around.now), event);
    }

    fn obey(&mut self, command: Command, around: &mut Surroundings<'_>) {
        let store = self.line.at(around.now);
        match command {
            Command::Connect(id) => _ = self.contacts.insert(id, None),
            Command::Disconnect(id) => {
                if let Some(Some(link)) = self.contacts.remove(&id) {
                    around.network.close(link, Way::ToEdge, around.now);
                }
            }
            Command::Send(id, message) => {
                self.send(&id, around, |frames| link::write_control(frames, &message));
            }
            Command::Close(socket, close) => {
                around.players.handle_close((self.index, socket), &close)
            }
            Command::Revoke(death) => {
                around.deaths.push((*death).clone());
                self.delay(
                    StoreEvent::Revocation(Death { at: millis(around.now), ..*death }),
                    around,
                );
            }
            Command::Deregister(id) => _ = store.revoke(&id, None),
            Command::AskMove(room) => _ = store.ask_move_if_empty(&room),
            Command::LookUp(room) => {
                if let Some(owner) = store.room(&room).ok().flatten().and_then(|row| row.owner) {
                    self.router.handle_owner(&room, owner);
                }
            }
            Command::ReadRoster | Command::RecordMove(..) => {}
        }
    }
}
