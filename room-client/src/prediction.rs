//! Runs the player's own inputs at once, and replays them when the server disagrees.

use std::collections::VecDeque;

use rules::compare::{Component, Sample};
use rules::{Board, Character, Ground, Mover};
use serde_json::Value;
use wire::Input;
use wire::clock::Time;
use wire::health::Mismatch;

use crate::health::HealthWindow;

/// The longest replay. With a longer round trip the server's state is adopted as it is.
const REPLAY_TICKS_MAX: u64 = 45;
/// Sized by the replay window and not by the round trip, so a replayable mismatch finds its base.
const HISTORY_TICKS: usize = REPLAY_TICKS_MAX as usize + 16 + 1;
const BUDGET_PER_TICK: u64 = 3;
const BUDGET_MAX: u64 = 135;
/// How far either side of a mismatch the classifier looks for the server's value.
const SKEW_TICKS: usize = 3;
/// Each tick keeps this much of the visible error. A larger error than `SMOOTH_MAX` metres is a jump.
const SMOOTHING: f64 = 0.75;
const SMOOTH_MAX: f64 = 2.0;

/// What the player does in one tick.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Controls {
    /// Along the world's x and z axes, up to length 1.
    pub movement: [f64; 2],
    /// Where the character faces, in radians. `None` leaves it as it is.
    pub yaw: Option<f64>,
    /// Whether to jump, if on the ground.
    pub jump: bool,
    /// For the game's `onInput`: at most 1 KiB of JSON.
    pub data: Option<Value>,
}

/// Ways to predict wrongly on purpose, to try out telemetry and alerts.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum Misprediction {
    /// The character slides sideways: drift in `transform/position`.
    Position,
    /// The character faces the wrong way: drift in `transform/rotation`.
    Rotation,
    /// Predictions are booked one tick late: skew in `transform/position`.
    Skew,
    /// Every rotation is negated. That is the same rotation, so nothing mismatches.
    NegatedRotation,
}

/// Counts since the session began.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct PredictionStats {
    /// Acknowledged states that were compared with a prediction.
    pub samples: u64,
    /// Those that differed.
    pub mismatches: u64,
    /// Mismatches that have been put right. One replay may settle several.
    pub settled: u64,
    /// Replays and adoptions.
    pub corrections: u64,
    /// Mismatches that had to wait for replay budget.
    pub deferrals: u64,
    /// Ticks that were run again.
    pub replayed_ticks: u64,
}

/// What the mover runs on, and a clock for measuring replays.
pub(crate) struct Stage<'a> {
    pub(crate) ground: &'a Ground,
    pub(crate) board: &'a Board,
    pub(crate) stopwatch: &'a dyn Fn() -> Time,
}

struct Tick {
    input: Input,
    predicted: Character,
    /// `predicted` is now the server's word, and so no sign that the client was early or late.
    is_corrected: bool,
}

#[derive(Default)]
pub(crate) struct Predictor {
    pub(crate) misprediction: Option<Misprediction>,
    pub(crate) stats: PredictionStats,
    pub(crate) health: HealthWindow,
    mover: Mover,
    /// Consecutive ticks. The first after a welcome is the server's own state.
    history: VecDeque<Tick>,
    current: Option<Character>,
    /// The server's latest word: an input's number, and the state after it.
    truth: Option<(u64, Character)>,
    budget: u64,
    /// Where the character is shown, less where it is.
    error: [f64; 3],
}

impl Predictor {
    /// The predicted character, with corrections blended in.
    pub(crate) fn position(&self) -> Option<[f64; 3]> {
        self.current.map(|current| [0, 1, 2].map(|axis| current.metres()[axis] + self.error[axis]))
    }

    pub(crate) fn handle_welcome(&mut self) {
        self.history.clear();
        self.history.reserve(HISTORY_TICKS);
        (self.truth, self.budget, self.stats.settled) = (None, BUDGET_MAX, self.stats.mismatches);
    }

    pub(crate) fn handle_input(&mut self, input: &Input, stage: &Stage<'_>) {
        if self.truth.is_none() {
            return;
        }
        if self.history.len() == HISTORY_TICKS {
            self.history.pop_front();
        }
        self.history.push_back(Tick {
            input: Input { data: None, ..*input },
            predicted: Character::default(),
            is_corrected: false,
        });
        self.step(self.history.len() - 1, stage);
        self.error = self.error.map(|part| part * SMOOTHING);
        self.budget = (self.budget + BUDGET_PER_TICK).min(BUDGET_MAX);
        self.correct(false, stage);
    }

    /// `ack` is 0 until the room has applied an input; `last_sent` is the client's newest.
    pub(crate) fn handle_state(
        &mut self,
        ack: u64,
        last_sent: u64,
        server: Character,
        stage: &Stage<'_>,
    ) {
        let Some((last_ack, last_state)) = self.truth else {
            self.history.push_back(Tick {
                input: Input { seq: last_sent, ..Input::default() },
                predicted: server,
                is_corrected: false,
            });
            self.truth = Some((last_sent, server));
            return self.blend(|this| this.current = Some(server));
        };
        let ack = ack.max(last_ack);
        self.truth = Some((ack, server));
        if (ack, server) == (last_ack, last_state) {
            return;
        }

        self.stats.samples += 1;
        self.health.report.samples += 1;
        let class = match self.index_of(ack) {
            Some(at) => self.compare(at, &server),
            // The prediction is forgotten, and one that cannot be checked is not to be trusted.
            None => Some(Mismatch::Drift),
        };
        let Some(class) = class else { return };
        self.stats.mismatches += 1;
        self.health.note_class(class);
        if !self.correct(class == Mismatch::Push, stage) {
            self.stats.deferrals += 1;
            self.health.report.deferrals += 1;
        }
    }

    fn index_of(&self, seq: u64) -> Option<usize> {
        let at = seq.checked_sub(self.history.front()?.input.seq)? as usize;
        (at < self.history.len()).then_some(at)
    }

    fn compare(&mut self, at: usize, server: &Character) -> Option<Mismatch> {
        let sign =
            if self.misprediction == Some(Misprediction::NegatedRotation) { -1.0 } else { 1.0 };
        let sample = |tick: &Tick| {
            let sample = Sample::from(&tick.predicted);
            Sample { rotation: sample.rotation.map(|part| part * sign), ..sample }
        };
        let (truth, predicted, mut first) = (Sample::from(server), sample(&self.history[at]), None);
        for component in Component::ALL {
            let neighbours = self.history.range(
                at.saturating_sub(SKEW_TICKS)..(at + SKEW_TICKS + 1).min(self.history.len()),
            );
            let neighbours = neighbours.filter(|tick| !tick.is_corrected).map(sample);
            if let Some(class) = component.classify(&truth, &predicted, neighbours) {
                self.health.note_component(component, class, &truth, &predicted);
                first.get_or_insert(class);
            }
        }
        if first.is_none() && truth.pushes != predicted.pushes {
            // A push that changed nothing must not make the next drift look like one.
            let predictions = self
                .history
                .range_mut(at..)
                .map(|tick| &mut tick.predicted)
                .chain(&mut self.current);
            predictions.for_each(|character| character.motion.pushes = truth.pushes);
        }
        first
    }

    /// Settles every open mismatch with one replay from the server's newest state. `false` if it
    /// does not fit the budget and must wait: a part of a replay would leave a past that never was.
    fn correct(&mut self, is_urgent: bool, stage: &Stage<'_>) -> bool {
        let Some((ack, server)) = self.truth.filter(|_| self.stats.settled < self.stats.mismatches)
        else {
            return true;
        };
        let replayable = self
            .index_of(ack)
            .map(|at| (at, (self.history.len() - 1 - at) as u64))
            .filter(|(_, ticks)| *ticks <= REPLAY_TICKS_MAX);
        if replayable.is_some_and(|(_, ticks)| ticks > self.budget && !is_urgent) {
            return false;
        }

        let start = (stage.stopwatch)();
        self.blend(|this| {
            this.current = Some(server);
            let Some((base, ticks)) = replayable else { return };
            (this.history[base].predicted, this.history[base].is_corrected) = (server, true);
            (base + 1..this.history.len()).for_each(|at| this.step(at, stage));
            this.budget = this.budget.saturating_sub(ticks);
            this.stats.replayed_ticks += ticks;
        });
        self.stats.settled = self.stats.mismatches;
        self.stats.corrections += 1;
        self.health.report.corrections += 1;
        self.health.report.resim_ms +=
            (stage.stopwatch)().saturating_sub(start).as_secs_f64() * 1000.0;
        true
    }

    /// Changes the prediction without moving what is shown.
    fn blend(&mut self, change: impl FnOnce(&mut Self)) {
        let shown = self.position();
        change(self);
        let error = shown
            .zip(self.current)
            .map(|(shown, current)| [0, 1, 2].map(|axis| shown[axis] - current.metres()[axis]));
        self.error = error
            .filter(|error| error.iter().all(|part| part.abs() <= SMOOTH_MAX))
            .unwrap_or_default();
    }

    fn step(&mut self, at: usize, stage: &Stage<'_>) {
        let (Some(character), tick) = (&mut self.current, &mut self.history[at]) else { return };
        let before = character.position;
        self.mover.step(character, &tick.input, stage.ground, stage.board);
        tick.predicted = *character;
        match self.misprediction {
            Some(Misprediction::Position) => {
                character.position[0] += 20;
                tick.predicted = *character;
            }
            Some(Misprediction::Rotation) => tick.predicted.motion.yaw += 1500,
            Some(Misprediction::Skew) => tick.predicted.position = before,
            Some(Misprediction::NegatedRotation) | None => {}
        }
    }
}
