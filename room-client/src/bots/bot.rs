//! One bot: it walks at random, places tiles at a steady pace, and times what comes back.

use std::collections::VecDeque;
use std::f64::consts::TAU;
use std::hash::{BuildHasher, RandomState};
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use serde_json::json;
use tokio::sync::watch;
use tokio::time::timeout;

use super::audit::Audit;
use super::tally::{StateSample, Tally};
use crate::{Client, Close, Controls, Event, PredictionStats, StateHeader};

/// Bots turn back beyond this many metres from the spawn, so that all stay in view.
const RANGE: f64 = 12.0;
/// A bot walks in wide curves. Its turn, in radians a tick, wanders by a step within this limit.
const TURN_MAX: f64 = 0.06;
const TURN_STEP: f64 = 0.02;
/// Bots' tiles hang this high, out of everyone's way.
const TILE_HEIGHT: f64 = 500.0;
/// A room takes no more than this from one player at once.
const UNANSWERED_MAX: usize = 64;
/// A bot that was held up makes up for this much time, so that no flood of actions follows.
const CATCH_UP_MAX: Duration = Duration::from_millis(100);
/// This is several seconds of inputs. Older ones are not timed.
const INPUTS_TIMED_MAX: usize = 128;
/// A bot that stops waits this long for its last answers, which outlasts a failover.
const FINISH_TIMEOUT: Duration = Duration::from_secs(10);

/// Every time in it is on the clock of [`Client::now`].
pub(super) struct Bot {
    client: Client,
    tally: Arc<Mutex<Tally>>,
    is_connected: bool,
    has_board: bool,
    last_state: Option<Duration>,
    /// What the client had counted at the last state.
    bytes_counted: u64,
    predictions_counted: PredictionStats,

    heading: f64,
    turn: f64,
    /// When each unacknowledged input was sent.
    input_times: VecDeque<Duration>,
    inputs_sent: u64,

    /// `None` while the bot places no tiles.
    action_interval: Option<Duration>,
    next_action: Duration,
    /// The asset of this bot's tiles. The n-th stands at x = n.
    asset: String,
    /// When each unanswered action was sent.
    action_times: VecDeque<Duration>,
    audit: Audit,
}

impl Bot {
    pub(super) fn new(client: Client, actions_per_second: f64, tally: Arc<Mutex<Tally>>) -> Self {
        let action_interval = Duration::try_from_secs_f64(1.0 / actions_per_second).ok();
        // The operating system keys this, so swarms that start in the same instant still differ.
        let unique = RandomState::new().hash_one(0_u8);
        Self {
            client,
            tally,
            is_connected: false,
            has_board: false,
            last_state: None,
            bytes_counted: 0,
            predictions_counted: PredictionStats::default(),
            heading: fastrand::f64() * TAU,
            turn: 0.0,
            input_times: VecDeque::new(),
            inputs_sent: 0,
            action_interval,
            next_action: action_interval.unwrap_or_default().mul_f64(fastrand::f64()),
            asset: format!("bot-{unique:016x}"),
            action_times: VecDeque::new(),
            audit: Audit::default(),
        }
    }

    pub(super) async fn run(mut self, mut stop: watch::Receiver<bool>) {
        tokio::select! {
            () = self.play_while(|_| true) => return,
            _ = stop.wait_for(|stop| *stop) => {}
        }
        self.action_interval = None;
        let _ = timeout(FINISH_TIMEOUT, self.play_while(|bot| !bot.action_times.is_empty())).await;
        self.check_board();
    }

    /// A final close ends it too.
    async fn play_while(&mut self, goes_on: fn(&Self) -> bool) {
        while goes_on(self) {
            match self.client.next_event().await {
                Ok(event) => self.handle_event(event),
                Err(close) => {
                    self.handle_close(&close);
                    return;
                }
            }
        }
    }

    fn handle_event(&mut self, event: Event) {
        let now = self.client.now();
        match event {
            Event::InputDue => {
                self.walk(now);
                self.build(now);
            }
            Event::State(header) => self.handle_state(header, now),
            Event::Welcome(_) => {
                if self.last_state.is_some() {
                    self.tally.lock().note_rewelcome();
                }
                self.input_times.clear();
                self.has_board = false;
            }
            Event::BoardReady => {
                self.has_board = true;
                self.check_board();
            }
            Event::Answer { outcome, .. } => {
                let sent = self.action_times.pop_front().expect("each action is answered once");
                self.tally.lock().note_answer(outcome.is_ok(), now - sent);
                self.audit.handle_answer(outcome.is_ok());
            }
            Event::Disconnected(close) => self.handle_close(&close),
            Event::Commit(_) | Event::View(_) | Event::Game { .. } | Event::Error { .. } => {}
        }
    }

    fn handle_close(&mut self, close: &Close) {
        let mut tally = self.tally.lock();
        if self.is_connected {
            self.is_connected = false;
            tally.note_disconnected();
        }
        tally.note_close(close);
    }

    fn handle_state(&mut self, header: StateHeader, now: Duration) {
        let mut tally = self.tally.lock();
        if !self.is_connected {
            self.is_connected = true;
            tally.note_connected();
        }

        let bytes = self.client.bytes_received();
        let predictions = self.client.session().prediction();
        tally.note_state(StateSample {
            gap: self.last_state.map(|last| now - last),
            bytes: bytes - self.bytes_counted,
            predictions: predictions.samples - self.predictions_counted.samples,
            mismatches: predictions.mismatches - self.predictions_counted.mismatches,
        });
        self.last_state = Some(now);
        self.bytes_counted = bytes;
        self.predictions_counted = predictions;

        let unacknowledged = self.inputs_sent.saturating_sub(header.ack) as usize;
        let acknowledged = self.input_times.len().saturating_sub(unacknowledged);
        for sent in self.input_times.drain(..acknowledged) {
            tally.note_ack(now - sent);
        }
    }

    /// The character's `[x, z]`, measured from the spawn.
    fn offset_from_spawn(&self, now: Duration) -> Option<[f64; 2]> {
        let session = self.client.session();
        let welcome = session.welcome()?;
        let [x, _, z] = session.position(welcome.entity?, now)?;
        let spawn = &welcome.place["spawn"];
        Some([x - spawn[0].as_f64()?, z - spawn[1].as_f64()?])
    }

    fn walk(&mut self, now: Duration) {
        self.turn = (self.turn + (fastrand::f64() - 0.5) * TURN_STEP).clamp(-TURN_MAX, TURN_MAX);
        self.heading = match self.offset_from_spawn(now) {
            Some([x, z]) if x.hypot(z) > RANGE => (-x).atan2(-z),
            Some(_) | None => (self.heading + self.turn) % TAU,
        };
        let (x, z) = self.heading.sin_cos();
        self.client.input(Controls {
            movement: [x, z],
            yaw: Some(self.heading),
            jump: fastrand::u8(..) == 0,
            data: None,
        });
        self.inputs_sent += 1;
        if self.input_times.len() == INPUTS_TIMED_MAX {
            self.input_times.pop_front();
        }
        self.input_times.push_back(now);
    }

    fn build(&mut self, now: Duration) {
        let Some(interval) = self.action_interval else { return };
        let Some(welcome) = self.client.session().welcome() else { return };
        if welcome.place["editBoard"] != "anyone" {
            return;
        }
        self.next_action = self.next_action.max(now.saturating_sub(CATCH_UP_MAX));
        while self.next_action <= now && self.action_times.len() < UNANSWERED_MAX {
            self.next_action += interval;
            let number = self.audit.answered() + self.action_times.len();
            let tile = json!({"asset": self.asset, "position": [number, TILE_HEIGHT, 0]});
            let queued = self.client.session_mut().act("engine.place", json!({"tiles": [tile]}));
            if queued.is_ok() {
                self.action_times.push_back(now);
                self.tally.lock().note_action_sent();
            }
        }
    }

    fn check_board(&mut self) {
        if !self.has_board || self.audit.answered() == 0 {
            return;
        }
        let own_tiles = self.client.session().tiles().filter(|tile| *tile.asset == self.asset);
        let findings = self.audit.check(own_tiles.map(|tile| tile.position[0] as usize));
        self.tally.lock().note_audit(findings);
    }
}
