//! The I/O around each edge's courier, and a backend's calls. A request may be late, and outlive its edge.

use std::sync::Arc;
use std::sync::mpsc::{Receiver, TryRecvError, sync_channel};
use std::time::Duration;

use fastrand::Rng;
use fleet::{Courier, Exchange, Exchanged, MailConfig, Outcome, Trip};
use link::errand::{Errand, ErrandDone};
use link::mail::{Content, Delivery};
use store::{Lane, Prepared};
use telemetry::metrics::EdgeMetrics;
use wire::clock::{Time, millis};
use wire::{InstanceId, RoomId};

use super::backend::{Backend, ENDPOINT};
use super::ledger::VAULTS;
use super::store_line::InFlight;
use super::{EDGES, Fleet, Sabotage, Violation, quiet_log};

/// An edge's wait for an instance, and here for the backend too.
const TIMEOUT: Duration = Duration::from_secs(3);
/// One request in this many is held up on its way, for up to twice the timeout.
const ONE_LATE_IN: u8 = 30;

pub(super) struct Mail {
    pub(super) backend: Backend,
    /// The coins that the backend has set out to pay in.
    pub(super) deposits: u64,
    deposits_answered: u64,
    config: MailConfig,
    desks: Vec<Desk>,
    desks_opened: usize,
    requests: InFlight<Request>,
    /// Deposits that the backend is about to try, or to try again.
    untried: Vec<u64>,
}

/// What one edge's process holds, and loses when it dies.
struct Desk {
    courier: Courier,
    events: InFlight<Event>,
    waits: Vec<Wait>,
}

#[derive(Clone)]
enum Sender {
    Courier(Lane),
    Deposit(u64),
}

enum Event {
    Exchange(Exchange),
    Exchanged(Exchanged),
    Trip(Sender, Trip),
}

struct Wait {
    sender: Sender,
    outcome: Receiver<Outcome>,
    until: Time,
}

enum Request {
    Post { id: String, body: String, respond: Respond },
    Errand { edge: usize, instance: InstanceId, room: RoomId, errand: Errand, respond: Respond },
}

type Respond = std::sync::mpsc::SyncSender<Outcome>;

impl Mail {
    /// In one run of three, mail is given up so soon that this happens to calls that are on their way.
    pub(super) fn new(rng: &mut Rng) -> Self {
        let retry = Duration::from_secs(if rng.u8(..3) == 0 { 1 } else { 3600 });
        let mut mail = Self {
            backend: Backend::default(),
            deposits: 0,
            deposits_answered: 0,
            config: MailConfig { concurrency: 4, retry },
            desks: Vec::new(),
            desks_opened: 0,
            requests: InFlight::default(),
            untried: Vec::new(),
        };
        mail.desks = (0..EDGES).map(|_| mail.open_desk()).collect();
        mail
    }

    pub(super) fn has_all_deposits(&self) -> bool {
        self.deposits_answered == self.deposits
    }

    pub(super) fn restart_courier(&mut self, edge: usize) {
        let fresh = self.open_desk();
        let Desk { mut events, waits, .. } = std::mem::replace(&mut self.desks[edge], fresh);
        let trips = std::iter::from_fn(|| events.pop_arrived(Time::MAX));
        let senders = trips.filter_map(|event| match event {
            Event::Trip(sender, _) => Some(sender),
            Event::Exchange(_) | Event::Exchanged(_) => None,
        });
        for sender in senders.chain(waits.into_iter().map(|wait| wait.sender)) {
            if let Sender::Deposit(number) = sender {
                self.untried.push(number);
            }
        }
    }

    fn open_desk(&mut self) -> Desk {
        self.desks_opened += 1;
        let log = quiet_log();
        let metrics = Arc::new(EdgeMetrics::new(log.registry()));
        let mut courier =
            Courier::new(self.config, "simulation", &self.desks_opened.to_string(), log, metrics);
        courier.handle_endpoints(vec![ENDPOINT.into()]);
        Desk { courier, events: InFlight::default(), waits: Vec::new() }
    }

    fn handle_outcome(&mut self, edge: usize, sender: Sender, outcome: Outcome, now: Time) {
        match (sender, outcome) {
            (Sender::Courier(lane), outcome) => {
                self.desks[edge].courier.handle_outcome(lane, outcome, millis(now))
            }
            (Sender::Deposit(_), Outcome::Reached(answers)) if !answers.is_empty() => {
                self.deposits_answered += 1
            }
            (Sender::Deposit(number), _) => self.untried.push(number),
        }
    }
}

/// A backend's call, with an idempotency key.
fn deposit(number: u64) -> Trip {
    let content =
        Content::Call { name: "deposit".into(), args: Some(number.to_string()), from: None };
    let delivery = Delivery { key: format!("key {number}"), expires_at: Some(u64::MAX), content };
    Trip::Deliver { room: VAULTS[1].parse().unwrap(), deliveries: vec![delivery] }
}

impl Fleet {
    pub(super) fn step_mail(&mut self) -> Result<(), Violation> {
        let Some(mut mail) = self.mail.take() else { return Ok(()) };
        if self.rng.f64() < self.players.zeal / 2.0 {
            self.store.make_room(&VAULTS[1].parse().unwrap(), "{}", millis(self.now)).unwrap();
            mail.deposits += 1;
            mail.untried.push(mail.deposits);
        }
        for number in std::mem::take(&mut mail.untried) {
            let trip = Event::Trip(Sender::Deposit(number), deposit(number));
            mail.desks[self.rng.usize(..EDGES)].events.push(self.now, trip);
        }
        for instance in self.instances.values_mut() {
            if std::mem::take(&mut instance.machine.has_new_mail) {
                mail.desks.iter_mut().for_each(|desk| desk.courier.handle_new_mail());
            }
        }
        let first = self.rng.usize(..EDGES);
        for edge in (0..EDGES).map(|turn| (first + turn) % EDGES) {
            if self.edges[edge].paused_until <= self.now {
                self.step_desk(&mut mail, edge);
            }
        }
        let result = self.serve_requests(&mut mail);
        self.mail = Some(mail);
        result
    }

    fn step_desk(&mut self, mail: &mut Mail, edge: usize) {
        let now = self.now;
        for wait in std::mem::take(&mut mail.desks[edge].waits) {
            match wait.outcome.try_recv() {
                Err(TryRecvError::Empty) if now < wait.until => mail.desks[edge].waits.push(wait),
                outcome => {
                    let outcome = outcome.unwrap_or(Outcome::Failed("no answer".into()));
                    mail.handle_outcome(edge, wait.sender, outcome, now);
                }
            }
        }
        // One exchange a step, since time stands still within a step.
        if let Some(exchange) = mail.desks[edge].courier.poll_exchange(millis(now)) {
            let arrival = self.edges[edge].line.arrival(&mut self.rng, now);
            mail.desks[edge].events.push(arrival, Event::Exchange(exchange));
        }
        loop {
            let desk = &mut mail.desks[edge];
            let line = &self.edges[edge].line;
            for (lane, trip) in desk.courier.poll_trips() {
                desk.events.push(
                    line.arrival(&mut self.rng, now),
                    Event::Trip(Sender::Courier(lane), trip),
                );
            }
            match desk.events.pop_arrived(now) {
                None => return,
                Some(Event::Exchange(exchange)) => {
                    // The instances' lines meet these faults too, but seldom in a call that carries mail.
                    match self.rng.u8(..60) {
                        0 if !mail.backend.is_calm => line.lose_next_reply(),
                        1 if !mail.backend.is_calm => line.fail_next_commit(),
                        _ => {}
                    }
                    let exchanged = exchange.run(line.at(now), millis(now));
                    desk.events.push(line.arrival(&mut self.rng, now), Event::Exchanged(exchanged));
                }
                Some(Event::Exchanged(exchanged)) => {
                    desk.courier.handle_exchanged(exchanged, millis(now))
                }
                Some(Event::Trip(sender, trip)) => {
                    let (respond, outcome) = sync_channel(1);
                    match self.prepare(edge, trip, respond) {
                        Ok(request) => {
                            let is_late = !mail.backend.is_calm && self.rng.u8(..ONE_LATE_IN) == 0;
                            let delay = if is_late {
                                TIMEOUT.mul_f64(2.0 * self.rng.f64())
                            } else {
                                Duration::ZERO
                            };
                            mail.requests.push(now + delay, request);
                            desk.waits.push(Wait { sender, outcome, until: now + TIMEOUT });
                        }
                        Err(outcome) => mail.handle_outcome(edge, sender, outcome, now),
                    }
                }
            }
        }
    }

    /// Gives the request that a trip needs, or else its outcome.
    fn prepare(&self, edge: usize, trip: Trip, respond: Respond) -> Result<Request, Outcome> {
        let now = millis(self.now);
        let store = self.edges[edge].line.at(self.now);
        let failed = |error: store::StoreError| Outcome::Failed(error.to_string());
        let (room, owner, errand) = match trip {
            Trip::Post { id, body, .. } => return Ok(Request::Post { id, body, respond }),
            Trip::Wake { room } => {
                let row = store.room(&room).map_err(failed)?.ok_or(Outcome::NoRoom)?;
                (room, row.owner, Errand::Wake { at: now })
            }
            Trip::Deliver { room, deliveries } => {
                if self.sabotage == Some(Sabotage::Inbox) {
                    self.store.execute_raw("DELETE FROM inbox").unwrap();
                }
                match store.prepare_delivery(&room, &deliveries, now).map_err(failed)? {
                    Prepared::NoRoom => return Err(Outcome::NoRoom),
                    Prepared::Answered(answers) => return Err(Outcome::Reached(answers)),
                    Prepared::Quarantined => return Err(Outcome::Failed("quarantined".into())),
                    Prepared::Errand { owner, errand } => (room, owner, errand),
                }
            }
        };
        let instance = self.edges[edge].instance_for(&room, owner);
        let instance = instance.ok_or(Outcome::Failed("no instance can run it".into()))?;
        Ok(Request::Errand { edge, instance, room, errand, respond })
    }

    fn serve_requests(&mut self, mail: &mut Mail) -> Result<(), Violation> {
        let now = self.now;
        while let Some(request) = mail.requests.pop_arrived(now) {
            match request {
                Request::Post { id, body, respond } => {
                    _ = respond.send(mail.backend.handle(&id, &body, &mut self.rng)?)
                }
                Request::Errand { edge, ref instance, .. }
                    if !self.network.connects(edge, instance, now) => {}
                Request::Errand { ref instance, .. }
                    if self.instances.get(instance).is_some_and(|one| !one.is_running(now)) =>
                {
                    mail.requests.push(now + super::STEP, request);
                }
                Request::Errand { instance, room, mut errand, respond, .. } => {
                    if let (Errand::Deliver { seen, .. }, Some(Sabotage::Seen)) =
                        (&mut errand, self.sabotage)
                    {
                        seen.epoch = self.store.room(&room).unwrap().unwrap().epoch;
                        seen.save_seq = u64::MAX;
                    }
                    let receipt =
                        move |done: ErrandDone| _ = respond.send(Outcome::Reached(done.answers));
                    if let Some(instance) = self.instances.get_mut(&instance) {
                        instance.machine.host.handle_errand(&room, errand, Box::new(receipt), now);
                    }
                }
            }
        }
        Ok(())
    }
}
