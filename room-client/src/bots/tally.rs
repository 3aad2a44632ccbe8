//! What the bots have seen, added up in fixed memory.

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use hdrhistogram::Histogram;
use serde::Serialize;

use super::audit::Findings;
use crate::Close;

/// Timings are kept up to an hour, which no run's gap exceeds.
const TIMING_MICROS_MAX: u64 = 3_600_000_000;

/// What the bots have seen. Rates and timings count from the last restart of the timings.
#[derive(Debug, Clone, Default, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Summary {
    /// Rooms asked for.
    pub rooms: usize,
    /// Bots asked for, in all rooms.
    pub players: usize,
    /// Bots that have a seat and get states.
    pub connected: usize,
    /// The time that the rates cover.
    pub seconds: f64,
    /// `state` messages.
    pub frames_per_player_per_sec: f64,
    /// All WebSocket bytes from the server.
    pub bytes_per_player_per_sec: f64,
    /// Between two states of one bot.
    pub gap_p99_ms: f64,
    /// Between two states of one bot.
    pub longest_gap_ms: f64,
    /// From sending an input to the first state that acknowledges it.
    pub input_to_ack_p50_ms: f64,
    /// From sending an action to its answer.
    pub action_p50_ms: f64,
    /// From sending an action to its answer.
    pub action_p99_ms: f64,
    /// Of the predictions that were compared, from 0 to 100.
    pub mismatch_pct: f64,
    /// Welcomes after a bot's first: moves, restarts and reconnections.
    pub rewelcomes: u64,
    /// Sockets that closed or could not be opened, by close code.
    pub closes: BTreeMap<u16, u64>,
    /// The last of those.
    pub last_close: Option<String>,
    /// Actions sent.
    pub actions_sent: u64,
    /// Actions acknowledged as committed.
    pub actions_committed: u64,
    /// Actions answered in any other way.
    pub actions_rejected: u64,
    /// Acknowledged actions that a later board lacked. Anything but 0 is a broken promise.
    pub actions_lost: u64,
    /// Actions that a board showed twice. Anything but 0 is a broken promise.
    pub actions_doubled: u64,
}

/// Microseconds, to three digits.
struct Timings(Histogram<u64>);

impl Default for Timings {
    fn default() -> Self {
        Self(Histogram::new_with_max(TIMING_MICROS_MAX, 3).expect("the bounds are valid"))
    }
}

impl Timings {
    fn record(&mut self, time: Duration) {
        self.0.saturating_record(time.as_micros() as u64);
    }

    /// Rounded to a tenth.
    fn ms_at(&self, quantile: f64) -> f64 {
        (self.0.value_at_quantile(quantile) as f64 / 100.0).round() / 10.0
    }
}

/// What one bot has seen between its last state and this one.
pub(super) struct StateSample {
    /// `None` for a bot's first state.
    pub gap: Option<Duration>,
    pub bytes: u64,
    pub predictions: u64,
    pub mismatches: u64,
}

/// The rates and timings since their last restart.
#[derive(Default)]
struct Window {
    frames: u64,
    bytes: u64,
    predictions: u64,
    mismatches: u64,
    gaps: Timings,
    input_to_ack: Timings,
    actions: Timings,
}

/// The figures of all bots of a swarm.
pub(super) struct Tally {
    /// Only its counts are kept up. The rest comes from `window`.
    counts: Summary,
    window: Window,
    started: Instant,
    /// Once this is set, `window` takes nothing more.
    stopped_after: Option<Duration>,
}

impl Tally {
    pub(super) fn new(rooms: usize, players: usize) -> Self {
        let counts = Summary { rooms, players: rooms * players, ..Summary::default() };
        Self { counts, window: Window::default(), started: Instant::now(), stopped_after: None }
    }

    pub(super) fn note_connected(&mut self) {
        self.counts.connected += 1;
    }

    pub(super) fn note_disconnected(&mut self) {
        self.counts.connected -= 1;
    }

    pub(super) fn note_close(&mut self, close: &Close) {
        *self.counts.closes.entry(close.code).or_default() += 1;
        self.counts.last_close = Some(close.to_string());
    }

    pub(super) fn note_rewelcome(&mut self) {
        self.counts.rewelcomes += 1;
    }

    pub(super) fn note_state(&mut self, sample: StateSample) {
        let Some(window) = self.open_window() else { return };
        window.frames += 1;
        window.bytes += sample.bytes;
        window.predictions += sample.predictions;
        window.mismatches += sample.mismatches;
        if let Some(gap) = sample.gap {
            window.gaps.record(gap);
        }
    }

    pub(super) fn note_ack(&mut self, since_input: Duration) {
        if let Some(window) = self.open_window() {
            window.input_to_ack.record(since_input);
        }
    }

    pub(super) fn note_action_sent(&mut self) {
        self.counts.actions_sent += 1;
    }

    pub(super) fn note_answer(&mut self, is_committed: bool, since_action: Duration) {
        if is_committed {
            self.counts.actions_committed += 1;
        } else {
            self.counts.actions_rejected += 1;
        }
        if let Some(window) = self.open_window() {
            window.actions.record(since_action);
        }
    }

    pub(super) fn note_audit(&mut self, findings: Findings) {
        self.counts.actions_lost += findings.lost;
        self.counts.actions_doubled += findings.doubled;
    }

    pub(super) fn restart_timings(&mut self) {
        self.window = Window::default();
        self.started = Instant::now();
    }

    pub(super) fn stop_timings(&mut self) {
        self.stopped_after = Some(self.started.elapsed());
    }

    pub(super) fn summary(&self) -> Summary {
        let window = &self.window;
        let seconds = self.stopped_after.unwrap_or_else(|| self.started.elapsed()).as_secs_f64();
        let rounded = |value: f64| (value * 100.0).round() / 100.0;
        let rate = |count: u64| {
            rounded(count as f64 / self.counts.players.max(1) as f64 / seconds.max(0.001))
        };
        let mismatch_pct = 100.0 * window.mismatches as f64 / window.predictions.max(1) as f64;
        Summary {
            seconds: rounded(seconds),
            frames_per_player_per_sec: rate(window.frames),
            bytes_per_player_per_sec: rate(window.bytes),
            gap_p99_ms: window.gaps.ms_at(0.99),
            longest_gap_ms: window.gaps.ms_at(1.0),
            input_to_ack_p50_ms: window.input_to_ack.ms_at(0.5),
            action_p50_ms: window.actions.ms_at(0.5),
            action_p99_ms: window.actions.ms_at(0.99),
            mismatch_pct: rounded(mismatch_pct),
            ..self.counts.clone()
        }
    }

    fn open_window(&mut self) -> Option<&mut Window> {
        self.stopped_after.is_none().then_some(&mut self.window)
    }
}
