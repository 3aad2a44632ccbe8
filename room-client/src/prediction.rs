//! Runs the player's own inputs at once, and replays them when the server disagrees.

use std::collections::VecDeque;
use std::time::Duration;

use rules::compare::{Component, Sample};
use rules::{Board, Character, Ground, Mover, MovingTile, MovingTiles, Scene};
use serde_json::Value;
use wire::Input;
use wire::clock::Time;
use wire::health::{HealthReport, Mismatch};

use crate::health::HealthWindow;

/// The longest replay. With a longer round trip the server's state is adopted as it is.
const REPLAY_TICKS_MAX: u64 = 45;
/// The history is sized by the replay window and not by the round trip, so that a replayable
/// mismatch always finds its base.
const HISTORY_TICKS: usize = REPLAY_TICKS_MAX as usize + 16 + 1;
/// Each input earns this many ticks of replay, which bounds what constant mismatches can cost.
const BUDGET_PER_TICK: u64 = 3;
/// This saves up for three of the longest replays.
const BUDGET_MAX: u64 = 135;
/// How far either side of a mismatch the classifier looks for the server's value.
const SKEW_TICKS: usize = 3;
/// Each tick keeps this much of the visible error. A larger error than `SMOOTH_MAX` metres is a jump.
const SMOOTHING: f64 = 0.75;
const SMOOTH_MAX: f64 = 2.0;
/// In metres: about what a character walks in a long round trip.
const TILE_REACH: f64 = 4.0;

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
pub(crate) struct Surroundings<'a> {
    pub ground: &'a Ground,
    pub board: &'a Board,
    pub moving: &'a MovingTiles,
    pub stopwatch: &'a dyn Fn() -> Time,
}

impl Surroundings<'_> {
    fn scene_of(&self, input: &Input) -> Scene<'_> {
        let tick = input.step_tick.unwrap_or(0) as f64;
        Scene { ground: self.ground, board: self.board, moving: self.moving, tick }
    }
}

struct Tick {
    input: Input,
    predicted: Character,
    /// `predicted` holds the server's state, and so is no sign that the client was early or late.
    is_corrected: bool,
}

/// The character as the server had it after one input.
#[derive(Clone, Copy, PartialEq)]
struct Confirmed {
    ack: u64,
    character: Character,
}

/// The ticks to run again after a correction.
#[derive(Clone, Copy)]
struct Replay {
    /// The index in the history of the tick that the server has confirmed.
    base: usize,
    ticks: u64,
}

/// Predicts the player's own character.
///
/// Feed it each welcome, each state and each input that is sent, in their order, with `handle_*`.
/// It predicts from the first state after a welcome. `poll_health_report` may be called at any time.
#[derive(Default)]
pub(crate) struct Predictor {
    misprediction: Option<Misprediction>,
    stats: PredictionStats,
    health: HealthWindow,
    mover: Mover,
    /// Consecutive ticks. The first after a welcome is the server's own state.
    history: VecDeque<Tick>,
    current: Option<Character>,
    confirmed: Option<Confirmed>,
    /// The ticks that may be replayed.
    budget: u64,
    /// Where the character is shown, less where it is.
    error: [f64; 3],
}

impl Predictor {
    pub(crate) fn mispredict(&mut self, how: Option<Misprediction>) {
        self.misprediction = how;
    }

    pub(crate) fn stats(&self) -> PredictionStats {
        self.stats
    }

    /// The predicted character, with corrections blended in.
    pub(crate) fn position(&self) -> Option<[f64; 3]> {
        let position = self.current?.metres();
        Some([0, 1, 2].map(|axis| position[axis] + self.error[axis]))
    }

    pub(crate) fn handle_welcome(&mut self) {
        self.history.clear();
        self.history.reserve(HISTORY_TICKS);
        self.confirmed = None;
        self.budget = BUDGET_MAX;
        self.stats.settled = self.stats.mismatches;
    }

    pub(crate) fn handle_input(&mut self, input: &Input, around: &Surroundings<'_>) {
        let Some(confirmed) = self.confirmed else { return };
        if self.history.len() == HISTORY_TICKS {
            self.history.pop_front();
        }
        self.history.push_back(Tick {
            input: Input { data: None, ..*input },
            predicted: Character::default(),
            is_corrected: false,
        });
        self.step(self.history.len() - 1, around);
        self.error = self.error.map(|part| part * SMOOTHING);
        self.budget = (self.budget + BUDGET_PER_TICK).min(BUDGET_MAX);

        let has_deferred = self.stats.settled < self.stats.mismatches;
        if has_deferred && self.can_afford_correction(confirmed) {
            self.correct(confirmed, around);
        }
    }

    /// `ack` is 0 until the room has applied an input. `last_sent` is the client's newest.
    pub(crate) fn handle_state(
        &mut self,
        ack: u64,
        last_sent: u64,
        server: Character,
        around: &Surroundings<'_>,
    ) {
        let Some(previous) = self.confirmed else {
            self.start_from(Confirmed { ack: last_sent, character: server });
            return;
        };
        let confirmed = Confirmed { ack: ack.max(previous.ack), character: server };
        if confirmed == previous {
            return;
        }
        self.confirmed = Some(confirmed);

        self.stats.samples += 1;
        self.health.note_sample();
        let mismatch = match self.index_of(confirmed.ack) {
            Some(at) => self.compare(at, &server, around),
            // The prediction is forgotten, and one that cannot be checked is not to be trusted.
            None => Some(Mismatch::Drift),
        };
        let Some(class) = mismatch else { return };
        self.stats.mismatches += 1;
        self.health.note_mismatch(class);
        // A push is the game's own doing, so the player must see it at once.
        if class == Mismatch::Push || self.can_afford_correction(confirmed) {
            self.correct(confirmed, around);
        } else {
            self.stats.deferrals += 1;
            self.health.note_deferral();
        }
    }

    /// A tile has set out. If it is near, the inputs that are on their way are predicted again, which is no mismatch.
    pub(crate) fn handle_tile_state(&mut self, tile: &MovingTile, around: &Surroundings<'_>) {
        let (Some(confirmed), Some(current)) = (self.confirmed, self.current) else { return };
        let [x, _, z] = current.metres();
        if tile.may_come_near(x, z, TILE_REACH) && self.can_afford_correction(confirmed) {
            self.replay_from(confirmed, around);
        }
    }

    pub(crate) fn poll_health_report(
        &mut self,
        interval: Duration,
        now: Time,
    ) -> Option<HealthReport> {
        self.health.poll_report(interval, now)
    }

    fn start_from(&mut self, confirmed: Confirmed) {
        self.history.push_back(Tick {
            input: Input { seq: confirmed.ack, ..Input::default() },
            predicted: confirmed.character,
            is_corrected: false,
        });
        self.confirmed = Some(confirmed);
        let shown = self.position();
        self.current = Some(confirmed.character);
        self.keep_showing(shown);
    }

    fn index_of(&self, seq: u64) -> Option<usize> {
        let at = seq.checked_sub(self.history.front()?.input.seq)? as usize;
        (at < self.history.len()).then_some(at)
    }

    /// Returns the class of the first component that was predicted wrongly.
    fn compare(
        &mut self,
        at: usize,
        server: &Character,
        around: &Surroundings<'_>,
    ) -> Option<Mismatch> {
        let sign =
            if self.misprediction == Some(Misprediction::NegatedRotation) { -1.0 } else { 1.0 };
        let sample = |predicted: &Character| {
            let sample = Sample::from(predicted);
            Sample { rotation: sample.rotation.map(|part| part * sign), ..sample }
        };
        let truth = Sample::from(server);
        let predicted = sample(&self.history[at].predicted);
        let next = self.guess_next(at, server, around);
        let nearby = at.saturating_sub(SKEW_TICKS)..(at + SKEW_TICKS + 1).min(self.history.len());
        let mut first = None;
        for component in Component::ALL {
            let neighbours = self.history.range(nearby.clone());
            let neighbours = neighbours.filter(|tick| !tick.is_corrected);
            let neighbours = neighbours.map(|tick| &tick.predicted).chain(&next).map(sample);
            if let Some(class) = component.classify(&truth, &predicted, neighbours) {
                self.health.note_component(component, class, &truth, &predicted);
                first.get_or_insert(class);
            }
        }
        if first.is_none() && truth.pushes != predicted.pushes {
            // A push that changed nothing must not make the next drift look like one.
            for tick in self.history.range_mut(at..) {
                tick.predicted.motion.pushes = truth.pushes;
            }
            if let Some(current) = &mut self.current {
                current.motion.pushes = truth.pushes;
            }
        }
        first
    }

    /// On a short round trip a wrong tick may be the newest, and a client that is late would look like
    /// one that drifts. So this gives the tick that would follow it, if the input stayed the same.
    fn guess_next(
        &mut self,
        at: usize,
        server: &Character,
        around: &Surroundings<'_>,
    ) -> Option<Character> {
        let tick = &self.history[at];
        if at + 1 < self.history.len() || tick.is_corrected || tick.predicted == *server {
            return None;
        }
        let mut next = tick.predicted;
        self.mover.step(&mut next, &tick.input, around.scene_of(&tick.input));
        Some(next)
    }

    /// `None` if the confirmed tick lies too far back, so that its state can only be adopted.
    fn plan_replay(&self, confirmed: Confirmed) -> Option<Replay> {
        let base = self.index_of(confirmed.ack)?;
        let ticks = (self.history.len() - 1 - base) as u64;
        (ticks <= REPLAY_TICKS_MAX).then_some(Replay { base, ticks })
    }

    /// A replay runs whole or waits, because a part of one would leave a past that never was.
    fn can_afford_correction(&self, confirmed: Confirmed) -> bool {
        self.plan_replay(confirmed).is_none_or(|replay| replay.ticks <= self.budget)
    }

    /// Settles every open mismatch with one replay from the server's newest state.
    fn correct(&mut self, confirmed: Confirmed, around: &Surroundings<'_>) {
        let start = (around.stopwatch)();
        self.replay_from(confirmed, around);
        self.stats.settled = self.stats.mismatches;
        self.stats.corrections += 1;
        self.health.note_correction((around.stopwatch)().saturating_sub(start));
    }

    fn replay_from(&mut self, confirmed: Confirmed, around: &Surroundings<'_>) {
        let shown = self.position();
        self.current = Some(confirmed.character);
        if let Some(Replay { base, ticks }) = self.plan_replay(confirmed) {
            self.history[base].predicted = confirmed.character;
            self.history[base].is_corrected = true;
            for at in base + 1..self.history.len() {
                self.step(at, around);
            }
            self.budget = self.budget.saturating_sub(ticks);
            self.stats.replayed_ticks += ticks;
        }
        self.keep_showing(shown);
    }

    /// Sets the error so that the character stays where it was `shown`, unless that is too far off.
    fn keep_showing(&mut self, shown: Option<[f64; 3]>) {
        self.error = [0.0; 3];
        let (Some(shown), Some(current)) = (shown, self.current) else { return };
        let error = [0, 1, 2].map(|axis| shown[axis] - current.metres()[axis]);
        if error.iter().all(|part| part.abs() <= SMOOTH_MAX) {
            self.error = error;
        }
    }

    fn step(&mut self, at: usize, around: &Surroundings<'_>) {
        let character = self.current.as_mut().expect("prediction starts from a state");
        let tick = &mut self.history[at];
        let before = character.position;
        self.mover.step(character, &tick.input, around.scene_of(&tick.input));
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
