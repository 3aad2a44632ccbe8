//! What the bots have seen, added up in fixed memory.

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use hdrhistogram::Histogram;
use serde::Serialize;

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
pub(super) struct Timings(Histogram<u64>);

impl Default for Timings {
    fn default() -> Self {
        Self(Histogram::new_with_max(3_600_000_000, 3).expect("the bounds are valid"))
    }
}

impl Timings {
    pub(super) fn record(&mut self, time: Duration) {
        self.0.saturating_record(time.as_micros() as u64);
    }

    fn ms_at(&self, quantile: f64) -> f64 {
        (self.0.value_at_quantile(quantile) as f64 / 100.0).round() / 10.0
    }
}

#[derive(Default)]
pub(super) struct Window {
    pub(super) frames: u64,
    pub(super) bytes: u64,
    pub(super) samples: u64,
    pub(super) mismatches: u64,
    pub(super) gaps: Timings,
    pub(super) input_to_ack: Timings,
    pub(super) actions: Timings,
}

pub(super) struct Tally {
    /// Only its counts are kept up.
    pub(super) counts: Summary,
    window: Window,
    started: Instant,
    stopped_after: Option<Duration>,
}

impl Tally {
    pub(super) fn new(rooms: usize, players: usize) -> Self {
        let counts = Summary { rooms, players: rooms * players, ..Summary::default() };
        Self { counts, window: Window::default(), started: Instant::now(), stopped_after: None }
    }

    /// `None` once the timings have been stopped.
    pub(super) fn window(&mut self) -> Option<&mut Window> {
        self.stopped_after.is_none().then_some(&mut self.window)
    }

    pub(super) fn restart_timings(&mut self) {
        (self.window, self.started) = (Window::default(), Instant::now());
    }

    pub(super) fn stop_timings(&mut self) {
        self.stopped_after = Some(self.started.elapsed());
    }

    pub(super) fn summary(&self) -> Summary {
        let (window, seconds) = (
            &self.window,
            self.stopped_after.unwrap_or_else(|| self.started.elapsed()).as_secs_f64(),
        );
        let rounded = |value: f64| (value * 100.0).round() / 100.0;
        let rate = |count: u64| {
            rounded(count as f64 / self.counts.players.max(1) as f64 / seconds.max(0.001))
        };
        Summary {
            seconds: rounded(seconds),
            frames_per_player_per_sec: rate(window.frames),
            bytes_per_player_per_sec: rate(window.bytes),
            gap_p99_ms: window.gaps.ms_at(0.99),
            longest_gap_ms: window.gaps.ms_at(1.0),
            input_to_ack_p50_ms: window.input_to_ack.ms_at(0.5),
            action_p50_ms: window.actions.ms_at(0.5),
            action_p99_ms: window.actions.ms_at(0.99),
            mismatch_pct: rounded(100.0 * window.mismatches as f64 / window.samples.max(1) as f64),
            ..self.counts.clone()
        }
    }
}
