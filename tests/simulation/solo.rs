//! One room on one machine, with real clients wired straight to its link.

#![allow(dead_code, reason = "the tests and the benchmarks each use a part")]

use std::collections::VecDeque;
use std::sync::Arc;
use std::time::Duration;

use bytes::{Bytes, BytesMut};
use link::worker::LinkId;
use link::{Frame, Join, ToEdge, ToInstance};
use room_client::{Controls, Encoding, Event, Session};
use rooms::Game;
use serde_json::Value;
use store::Store;
use telemetry::{Log, Sink};
use wire::clock::Time;
use wire::{ConnId, RoomId};

use super::machine::Machine;

pub(crate) const TICK: Duration = Duration::from_nanos(33_333_334);
const LINK: LinkId = LinkId(1);
const ENCODING: Encoding = Encoding::Binary;

pub(crate) struct Client {
    pub(crate) session: Session,
    pub(crate) controls: Controls,
    pub(crate) round_trip: Duration,
    /// It reads and sends only in every so many ticks.
    pub(crate) ticks_per_frame: u64,
    arriving: VecDeque<(Time, Bytes)>,
}

pub(crate) struct Solo {
    pub(crate) machine: Machine,
    pub(crate) store: Store,
    pub(crate) room: RoomId,
    pub(crate) clients: Vec<Client>,
    pub(crate) now: Time,
    ticks: u64,
    sink: Sink,
    /// Every event so far, each with the second in which it was written as `at`.
    log: Vec<Value>,
}

impl Solo {
    pub(crate) fn new(game: Arc<Game>) -> Self {
        Self::on(Store::in_memory("solo").unwrap(), game)
    }

    pub(crate) fn on(store: Store, game: Arc<Game>) -> Self {
        let sink = Sink::memory();
        let machine = Machine::start("solo", game, Log::new(sink.clone(), "solo", ""));
        Self {
            machine,
            store,
            room: "r".parse().unwrap(),
            clients: Vec::new(),
            now: Time::ZERO,
            ticks: 0,
            sink,
            log: Vec::new(),
        }
    }

    /// Adds a player, and runs until it has the ground.
    pub(crate) fn join(&mut self) -> &mut Client {
        let number = self.clients.len();
        self.attach(number);
        let (session, arriving) = (Session::new(ENCODING, || Duration::ZERO), VecDeque::new());
        self.clients.push(Client {
            session,
            controls: Controls::default(),
            round_trip: Duration::ZERO,
            ticks_per_frame: 1,
            arriving,
        });
        (0..20).for_each(|_| self.tick());
        &mut self.clients[number]
    }

    /// Kills the instance, and attaches every player to a new one that runs `game`.
    pub(crate) fn fail_over(&mut self, game: Arc<Game>) {
        self.store.revoke(&self.machine.id, None).unwrap();
        let log = Log::new(self.sink.clone(), "solo", "");
        self.machine = Machine::start(&format!("solo-{}", self.ticks), game, log);
        for number in 0..self.clients.len() {
            self.clients[number].arriving.clear();
            self.attach(number);
        }
    }

    fn attach(&mut self, number: usize) {
        let player = format!("p{number}").parse().unwrap();
        let join = Join::anonymous(self.room.clone(), player, wire::Protocol::V2);
        self.send_control(&ToInstance::Attach { conn: ConnId(number as u64), join });
    }

    fn send_control(&mut self, message: &ToInstance) {
        let mut frame = Vec::new();
        link::write_control(&mut frame, message);
        self.machine.receive(LINK, &frame, self.now);
    }

    pub(crate) fn run_for(&mut self, seconds: u64) {
        (0..seconds * 30).for_each(|_| self.tick());
    }

    pub(crate) fn tick(&mut self) {
        self.tick_with(|machine, now| machine.run_rooms(now));
    }

    /// `run_rooms` must call [`Machine::run_rooms`], and may time it.
    pub(crate) fn tick_with(&mut self, run_rooms: impl FnOnce(&mut Machine, Time)) {
        (self.now, self.ticks) = (self.now + TICK, self.ticks + 1);
        run_rooms(&mut self.machine, self.now);
        self.machine.run_store(&self.store, self.now);
        self.deliver();
        self.run_clients();
        let at = self.now.as_secs();
        self.log.extend(self.sink.take_lines().into_iter().map(|mut line| {
            line["at"] = at.into();
            line
        }));
    }

    fn deliver(&mut self) {
        let mut buffer = BytesMut::new();
        self.machine.drain_frames(|_, frames| buffer.extend_from_slice(frames));
        while let Some(frame) =
            link::read_frame::<ToEdge>(&mut buffer, link::FRAME_BYTES_MAX).unwrap()
        {
            let Frame::Data { conns, payload, paced } = frame else { continue };
            for conn in conns {
                let client = &mut self.clients[conn.0 as usize];
                client
                    .arriving
                    .push_back((self.now + client.round_trip, Bytes::copy_from_slice(&payload)));
                if paced {
                    self.send_control(&ToInstance::Credit { conn });
                }
            }
        }
    }

    fn run_clients(&mut self) {
        let (now, mut frames) = (self.now, Vec::new());
        for (client, number) in self
            .clients
            .iter_mut()
            .zip(0..)
            .filter(|(client, _)| self.ticks.is_multiple_of(client.ticks_per_frame))
        {
            while let Some((_, message)) = client.arriving.pop_front_if(|(due, _)| *due <= now) {
                client.session.handle_message(&message, now).unwrap();
            }
            while let Some(event) = client.session.poll_event(now) {
                if event == Event::InputDue {
                    client.session.input(client.controls.clone());
                }
            }
            while let Some(message) = client.session.poll_message(now) {
                link::write_data(&mut frames, &[ConnId(number)], &message, false);
            }
        }
        self.machine.receive(LINK, &frames, now);
    }

    pub(crate) fn events(&self, name: &str) -> Vec<&Value> {
        self.log.iter().filter(|line| line["event"] == name).collect()
    }

    /// Of one player's character, as the server last sent it.
    pub(crate) fn position(&self, player: usize) -> [f64; 3] {
        let session = &self.clients[player].session;
        session.entities()[&session.welcome().unwrap().entity.unwrap()].metres()
    }
}
