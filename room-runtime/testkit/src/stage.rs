//! One instance's `Host`, with a clock that moves only when it is told to, and stand-ins for all around it.

use std::collections::BTreeSet;
use std::sync::{Arc, mpsc};
use std::time::Duration;

use link::errand::{Errand, ErrandDone};
use link::mail::{Answer, Content, Delivery, Volume};
use link::worker::{Inbound, Outbound};
use rooms::{Activity, Config, Game, Host, Intake, JobRunner, StoreRequest};
use serde_json::Value;
use telemetry::metrics::InstanceMetrics;
use telemetry::{Log, Sink};
use wire::clock::{Time, millis};
use wire::{ClientMessage, Input, RoomId};

use crate::cast::Cast;
use crate::post::{Letter, Post};
use crate::shelf::Shelf;

/// 2030-01-01T00:00:00Z. It is fixed, so that a game which reads `room.now` does the same in every run.
const UNIX_START: Duration = Duration::from_secs(1_893_456_000);
/// Rooms that call each other without end must not hold up a test for ever.
const LETTERS_MAX: usize = 10_000;
/// A join waits for terrain, and an action for its turn. Neither takes nearly this many ticks.
const WAIT_TICKS_MAX: usize = 1000;

/// Each method leaves the stage at rest: every save has landed, and every call has been delivered.
/// An error of type `String` is for the game's author.
pub(crate) struct Stage {
    game: Arc<Game>,
    config: Config,
    host: Host,
    jobs: JobRunner,
    log: Log,
    metrics: Arc<InstanceMetrics>,
    now: Time,
    awake: BTreeSet<RoomId>,
    shelf: Shelf,
    cast: Cast,
    post: Post,
    deliveries: u64,
}

impl Stage {
    pub(crate) fn new(game: Arc<Game>, mut config: Config) -> Self {
        // The stage asks for saves itself. With no interval, a room that has a timer would never stop saving.
        config.save_interval = Duration::from_secs(1);
        config.lifts_budgets = true;
        // No store counts what has left the outbox.
        config.outbox = Volume { messages: u64::MAX, bytes: u64::MAX / 2 };
        let log = Log::new(Sink::memory(), "", "");
        let metrics = Arc::new(InstanceMetrics::new(log.registry()));
        Self {
            host: start_host(&game, &config, &log, &metrics),
            jobs: JobRunner::new(config.script),
            game,
            config,
            log,
            metrics,
            now: Time::ZERO,
            awake: BTreeSet::new(),
            shelf: Shelf::default(),
            cast: Cast::default(),
            post: Post::default(),
            deliveries: 0,
        }
    }

    pub(crate) fn shelf(&self) -> &Shelf {
        &self.shelf
    }

    pub(crate) fn cast(&mut self) -> &mut Cast {
        &mut self.cast
    }

    pub(crate) fn post(&mut self) -> &mut Post {
        &mut self.post
    }

    pub(crate) fn unix_ms(&self) -> u64 {
        millis(UNIX_START + self.now)
    }

    /// What has been logged since the last call.
    pub(crate) fn take_log(&self) -> Vec<Value> {
        self.log.sink().take_lines()
    }

    /// Makes a room as a backend would, unless there is one, and says how its `onCreate` has ended.
    pub(crate) fn open(&mut self, room: &RoomId, options: String) -> Result<Answer, String> {
        self.tick_period(room)?;
        self.shelf.create(room, options, true);
        let answer = self.run_errand(room, Errand::Open)?.answers.remove(0);
        self.settle()?;
        Ok(answer)
    }

    /// Ticks until the actor is welcomed or closed.
    pub(crate) fn attach(&mut self, actor: usize) -> Result<(), String> {
        let (conn, join) = self.cast.attach(actor);
        let room = join.room.clone();
        self.host.handle_inbound(Inbound::Attach(conn, join), self.now);
        self.settle()?;
        self.tick_until(&room, "a welcome", |cast| {
            let actor = &cast.actors()[actor];
            actor.is_welcomed || actor.conn.is_none()
        })
    }

    pub(crate) fn detach(&mut self, actor: usize) -> Result<(), String> {
        if let Some(conn) = self.cast.actors_mut()[actor].conn.take() {
            self.host.handle_inbound(Inbound::Detach(conn), self.now);
        }
        self.settle()
    }

    /// The room takes it up in its next tick.
    pub(crate) fn send(&mut self, actor: usize, message: ClientMessage) -> Result<(), String> {
        let actor = &self.cast.actors()[actor];
        let conn = actor.conn.ok_or_else(|| format!("{} is not connected", actor.join.player))?;
        self.host.handle_inbound(Inbound::Message(conn, message), self.now);
        Ok(())
    }

    /// Runs `onCall` or `onReply`. A room that does not exist is made for it.
    pub(crate) fn deliver(&mut self, room: &RoomId, content: Content) -> Result<Answer, String> {
        self.shelf.create(room, "{}".into(), false);
        self.deliveries += 1;
        let delivery = Delivery { key: self.deliveries.to_string(), expires_at: None, content };
        let errand = Errand::Deliver { seen: self.shelf.seen(room), deliveries: vec![delivery] };
        Ok(self.run_errand(room, errand)?.answers.remove(0))
    }

    pub(crate) fn run_errand(
        &mut self,
        room: &RoomId,
        errand: Errand,
    ) -> Result<ErrandDone, String> {
        let (sender, receiver) = mpsc::sync_channel(1);
        self.host.handle_errand(
            room,
            errand,
            Box::new(move |done| _ = sender.send(done)),
            self.now,
        );
        self.pump();
        receiver.try_recv().map_err(|_| {
            format!("room {room} does not answer: it does not start, or its hook is parked")
        })
    }

    pub(crate) fn tick_until(
        &mut self,
        room: &RoomId,
        what: &str,
        is_done: impl Fn(&Cast) -> bool,
    ) -> Result<(), String> {
        for _ in 0..WAIT_TICKS_MAX {
            if is_done(&self.cast) {
                return Ok(());
            }
            self.tick(room)?;
        }
        Err(format!("{what} has not come in {WAIT_TICKS_MAX} ticks"))
    }

    /// Lets time pass up to this room's next tick.
    pub(crate) fn tick(&mut self, room: &RoomId) -> Result<(), String> {
        self.advance(self.next_tick(room)? - self.now)
    }

    pub(crate) fn advance(&mut self, time: Duration) -> Result<(), String> {
        let end = self.now + time;
        loop {
            let mut ticks = Vec::new();
            for room in &self.awake {
                ticks.push((self.next_tick(room)?, room.clone()));
            }
            let alarm = self.shelf.next_alarm(|room| !self.awake.contains(room));
            let alarm = alarm
                .map(|(at, room)| (Duration::from_millis(at).saturating_sub(UNIX_START), room));
            let next = ticks.iter().chain(&alarm).map(|(at, _)| *at).min();
            let Some(next) = next.filter(|next| *next <= end) else { break };

            self.now = next.max(self.now);
            for (_, room) in ticks.iter().filter(|(at, _)| *at == next) {
                self.send_held_inputs(room);
                self.host.tick(room, self.now);
            }
            if let Some((_, room)) = alarm.filter(|(at, _)| *at == next) {
                self.shelf.take_alarm(&room);
                self.run_errand(&room, Errand::Wake { at: self.unix_ms() })?;
            }
            self.settle()?;
        }
        self.now = end;
        Ok(())
    }

    /// Replaces the instance without a last save, and brings back its rooms and their players.
    pub(crate) fn crash(&mut self) -> Result<(), String> {
        let rooms = std::mem::take(&mut self.awake);
        self.host = start_host(&self.game, &self.config, &self.log, &self.metrics);
        self.bring_back(rooms)
    }

    /// Saves each room to its last tick, and loads it with fresh modules.
    pub(crate) fn reload(&mut self) -> Result<(), String> {
        let rooms = self.awake.clone();
        self.host.set_intake(Intake::Paused);
        self.pump();
        self.host.set_intake(Intake::Open);
        self.bring_back(rooms)
    }

    /// No time passes, so that a test goes on as if nothing had happened.
    fn bring_back(&mut self, rooms: BTreeSet<RoomId>) -> Result<(), String> {
        for actor in 0..self.cast.actors().len() {
            if self.cast.actors()[actor].conn.is_some() {
                let (conn, join) = self.cast.attach(actor);
                self.host.handle_inbound(Inbound::Attach(conn, join), self.now);
            }
        }
        self.pump();
        for room in &rooms {
            if !self.awake.contains(room) {
                self.run_errand(room, Errand::Open)?;
            }
        }
        self.settle()
    }

    /// Saves every room, and delivers the mail, until rooms send no more.
    pub(crate) fn settle(&mut self) -> Result<(), String> {
        self.host.save_all();
        self.pump();
        for _ in 0..LETTERS_MAX {
            let Some(Letter { to, content, answers_to }) = self.post.poll_letter() else {
                return Ok(());
            };
            let answer = self.deliver(&to, content)?;
            if let Some((sender, message)) = answers_to {
                self.post.handle_answer(sender, &message, &answer);
            }
        }
        Err(format!(
            "rooms keep calling each other: {LETTERS_MAX} calls and replies have run in one moment"
        ))
    }

    /// Does at once what the other threads and the store would, until the host asks for nothing more.
    fn pump(&mut self) {
        loop {
            self.host.handle_batch_end(self.now);
            let outputs = self.host.poll_outputs();
            let is_at_rest = outputs.store.is_empty() && outputs.jobs.is_empty();
            for output in outputs.egress {
                match &output {
                    Outbound::Opened { room, .. } => _ = self.awake.insert(room.clone()),
                    Outbound::Closed { room, .. } => _ = self.awake.remove(room),
                    _ => self.cast.handle_output(output),
                }
            }
            for (receipt, done) in outputs.receipts {
                receipt(done);
            }
            for job in outputs.jobs {
                self.host.handle_job(self.jobs.run(job), self.now);
            }
            for request in outputs.store {
                self.answer_store(request);
            }
            if is_at_rest {
                return;
            }
        }
    }

    fn answer_store(&mut self, request: StoreRequest) {
        let reply = match request {
            StoreRequest::Claim { room, .. } => self.shelf.claim(room),
            StoreRequest::Save(save) => {
                let reply = self.shelf.save(&save);
                for message in save.mail.sent {
                    self.post.handle_sent(&save.room, message);
                }
                reply
            }
            StoreRequest::Abandon { .. } => return,
        };
        self.host.handle_store(reply, self.now);
    }

    fn send_held_inputs(&mut self, room: &RoomId) {
        for actor in self.cast.actors_mut().iter_mut().filter(|actor| actor.join.room == *room) {
            let (Some(conn), Some(held)) = (actor.conn, &actor.held) else { continue };
            actor.last_input += 1;
            let input = ClientMessage::Input(Input { seq: actor.last_input, ..held.clone() });
            self.host.handle_inbound(Inbound::Message(conn, input), self.now);
        }
    }

    fn tick_period(&self, room: &RoomId) -> Result<Duration, String> {
        let game = self
            .game
            .for_room(room)
            .ok_or_else(|| format!("the game has no kind `{}`", room.kind()))?;
        Ok(game.tick_period())
    }

    /// Ticks keep to a grid, so that a reload moves none of them.
    fn next_tick(&self, room: &RoomId) -> Result<Time, String> {
        let period = self.tick_period(room)?.as_nanos();
        Ok(Duration::from_nanos(((self.now.as_nanos() / period + 1) * period) as u64))
    }
}

fn start_host(
    game: &Arc<Game>,
    config: &Config,
    log: &Log,
    metrics: &Arc<InstanceMetrics>,
) -> Host {
    let mut host =
        Host::new(game.clone(), config.clone(), log.clone(), metrics.clone(), Activity::default());
    host.set_wall_clock(UNIX_START, Time::ZERO);
    host
}
