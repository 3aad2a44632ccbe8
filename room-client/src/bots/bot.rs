//! One bot.

use std::collections::VecDeque;
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use serde_json::json;
use tokio::sync::watch;
use wire::clock::Time;

use super::Tally;
use crate::{ActionError, Client, Close, Controls, Event, PredictionStats, StateHeader};

/// Bots turn back beyond this many metres from where they began, so that all stay in view.
const RANGE: f64 = 12.0;
/// Their tiles hang this high, out of everyone's way.
const TILE_HEIGHT: f64 = 500.0;
const UNANSWERED_MAX: usize = 64;
const INPUTS_TIMED_MAX: usize = 128;
const FINISH_PATIENCE: Duration = Duration::from_secs(10);

pub(super) struct Bot {
    client: Client,
    tally: Arc<Mutex<Tally>>,
    heading: f64,
    turn: f64,
    is_connected: bool,
    has_board: bool,
    last_state: Option<Time>,
    /// When each unacknowledged input was sent, and how many have been sent in all.
    inputs: VecDeque<Time>,
    inputs_sent: u64,
    counted: (u64, PredictionStats),

    action_interval: Option<Duration>,
    next_action: Time,
    /// Names this bot's tiles. The n-th stands at x = n.
    asset: String,
    /// For each answered action, whether its tile should be on the board.
    expected: Vec<bool>,
    unanswered: VecDeque<Time>,
    doubled: u64,
}

impl Bot {
    pub(super) fn new(client: Client, actions_per_second: f64, tally: Arc<Mutex<Tally>>) -> Self {
        let action_interval = Duration::try_from_secs_f64(1.0 / actions_per_second).ok();
        Self {
            heading: fastrand::f64() * std::f64::consts::TAU,
            next_action: action_interval.unwrap_or_default().mul_f64(fastrand::f64()),
            asset: format!("bot-{}", wire::random_token()),
            client,
            tally,
            action_interval,
            turn: Default::default(),
            is_connected: Default::default(),
            has_board: Default::default(),
            last_state: Default::default(),
            inputs: Default::default(),
            inputs_sent: Default::default(),
            counted: Default::default(),
            expected: Default::default(),
            unanswered: Default::default(),
            doubled: Default::default(),
        }
    }

    pub(super) async fn run(mut self, mut stop: watch::Receiver<bool>) {
        tokio::select! {
            () = self.play_while(|_| true) => return,
            _ = stop.wait_for(|stop| *stop) => self.action_interval = None,
        }
        let _ = tokio::time::timeout(
            FINISH_PATIENCE,
            self.play_while(|bot| !bot.unanswered.is_empty()),
        )
        .await;
        self.audit();
    }

    async fn play_while(&mut self, goes_on: fn(&Self) -> bool) {
        while goes_on(self) {
            match self.client.next_event().await {
                Ok(event) => self.handle(event),
                Err(close) => return self.handle_close(&close),
            }
        }
    }

    fn handle(&mut self, event: Event) {
        let now = self.client.now();
        match event {
            Event::InputDue => {
                self.walk(now);
                self.build(now);
            }
            Event::State(header) => self.handle_state(header, now),
            Event::Welcome(_) => {
                self.tally.lock().counts.rewelcomes += u64::from(self.last_state.is_some());
                self.inputs.clear();
                self.has_board = false;
            }
            Event::BoardReady => {
                self.has_board = true;
                self.audit();
            }
            Event::Answer { outcome, .. } => self.handle_answer(outcome.map(drop), now),
            Event::Disconnected(close) => self.handle_close(&close),
            Event::Commit(_) | Event::View(_) | Event::Game { .. } | Event::Error { .. } => {}
        }
    }

    fn handle_close(&mut self, close: &Close) {
        let counts = &mut self.tally.lock().counts;
        counts.connected -= usize::from(std::mem::take(&mut self.is_connected));
        *counts.closes.entry(close.code).or_default() += 1;
        counts.last_close = Some(close.to_string());
    }

    fn handle_state(&mut self, header: StateHeader, now: Time) {
        let mut tally = self.tally.lock();
        tally.counts.connected += usize::from(!std::mem::replace(&mut self.is_connected, true));
        let (bytes, stats) = (self.client.bytes_received(), self.client.session().prediction());
        let (old_bytes, old_stats) = std::mem::replace(&mut self.counted, (bytes, stats));
        let Some(window) = tally.window() else { return };
        window.frames += 1;
        window.bytes += bytes - old_bytes;
        window.samples += stats.samples - old_stats.samples;
        window.mismatches += stats.mismatches - old_stats.mismatches;
        self.last_state.replace(now).into_iter().for_each(|last| window.gaps.record(now - last));
        let acknowledged =
            self.inputs.len().saturating_sub(self.inputs_sent.saturating_sub(header.ack) as usize);
        self.inputs.drain(..acknowledged).for_each(|sent| window.input_to_ack.record(now - sent));
    }

    fn handle_answer(&mut self, outcome: Result<(), ActionError>, now: Time) {
        let (mut tally, sent) = (self.tally.lock(), self.unanswered.pop_front().unwrap_or(now));
        tally.window().into_iter().for_each(|window| window.actions.record(now - sent));
        *(if outcome.is_ok() {
            &mut tally.counts.actions_committed
        } else {
            &mut tally.counts.actions_rejected
        }) += 1;
        self.expected.push(outcome.is_ok());
    }

    fn walk(&mut self, now: Time) {
        let session = self.client.session();
        let position = session.welcome().and_then(|welcome| {
            let [x, _, z] = session.position(welcome.entity?, now)?;
            Some([x - welcome.place["spawn"][0].as_f64()?, z - welcome.place["spawn"][1].as_f64()?])
        });
        self.turn = (self.turn + (fastrand::f64() - 0.5) * 0.02).clamp(-0.06, 0.06);
        self.heading = match position {
            Some([x, z]) if x.hypot(z) > RANGE => (-x).atan2(-z),
            _ => (self.heading + self.turn) % std::f64::consts::TAU,
        };
        let (x, z) = self.heading.sin_cos();
        self.client.input(Controls {
            movement: [x, z],
            yaw: Some(self.heading),
            jump: fastrand::u8(..) == 0,
            data: None,
        });
        self.inputs_sent += 1;
        self.inputs.push_back(now);
        self.inputs.drain(..self.inputs.len().saturating_sub(INPUTS_TIMED_MAX));
    }

    fn build(&mut self, now: Time) {
        let may_build = self
            .client
            .session()
            .welcome()
            .is_some_and(|welcome| welcome.place["editBoard"] == "anyone");
        let Some(interval) = self.action_interval.filter(|_| may_build) else { return };
        self.next_action = self.next_action.max(now.saturating_sub(Duration::from_millis(100)));
        while self.next_action <= now && self.unanswered.len() < UNANSWERED_MAX {
            self.next_action += interval;
            let tile = json!({"asset": self.asset, "position": [self.expected.len() + self.unanswered.len(), TILE_HEIGHT, 0]});
            if self.client.session_mut().act("engine.place", json!({"tiles": [tile]})).is_ok() {
                self.unanswered.push_back(now);
                self.tally.lock().counts.actions_sent += 1;
            }
        }
    }

    /// Holds the board against the answers that this bot was given.
    fn audit(&mut self) {
        if !self.has_board || self.expected.is_empty() {
            return;
        }
        let mut copies = vec![0_u64; self.expected.len()];
        for tile in self.client.session().tiles().filter(|tile| *tile.asset == self.asset) {
            copies.get_mut(tile.position[0] as usize).into_iter().for_each(|count| *count += 1);
        }
        let counts = &mut self.tally.lock().counts;
        for (is_expected, _) in
            self.expected.iter_mut().zip(&copies).filter(|(_, copies)| **copies == 0)
        {
            counts.actions_lost += u64::from(std::mem::take(is_expected));
        }
        let doubled = copies.iter().filter(|copies| **copies > 1).count() as u64;
        counts.actions_doubled += doubled.saturating_sub(self.doubled);
        self.doubled = self.doubled.max(doubled);
    }
}
