//! Runs one of a game's tests: once, or also with a restore after every step.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::rc::Rc;
use std::sync::Arc;

use rooms::{Config, Game};
use script::TestScript;
use serde::Deserialize;
use serde_json::{Value, json};
use wire::json::{well_formed, without_position};

use crate::orders::{Order, Outcome};
use crate::stage::Stage;
use crate::trace::Step;

/// The events that mean that the game is broken.
pub(crate) const PROBLEMS: [&str; 3] = ["script_error", "chunk_build_failed", "room_declined"];
/// The events that a failed test shows.
const CONSOLE: [&str; 2] = ["script_log", "script_warning"];

/// What all tests of one run share.
pub struct Setup {
    pub game: Arc<Game>,
    pub config: Config,
    /// For `room.random()`.
    pub seed: u64,
    pub crashes_everywhere: bool,
}

/// How a test has ended.
pub struct Verdict {
    /// It starts with the file and the line.
    pub failure: Option<String>,
    /// What the game and the test have written to the console.
    pub console: Vec<String>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Mode {
    Plain,
    Traced,
    TracedWithRestores,
}

/// One run of one test.
struct Run {
    stage: Stage,
    mode: Mode,
    steps: Vec<Step>,
    allows_errors: bool,
    errors: Vec<String>,
    console: Vec<String>,
    /// The result of each room that has closed, by its id.
    endings: BTreeMap<String, Value>,
}

#[derive(Deserialize)]
struct Request {
    order: Order,
    stack: String,
}

impl Run {
    fn answer(&mut self, json: &str) -> Value {
        let request =
            serde_json::from_slice(&well_formed(json.as_bytes())).map_err(without_position);
        match request.and_then(|request| self.obey(request)) {
            Ok(Ok(result)) => json!({"result": result}),
            Ok(Err(refusal)) => json!({"refusal": refusal}),
            Err(error) => json!({"error": error}),
        }
    }

    fn obey(&mut self, Request { order, stack }: Request) -> Result<Outcome, String> {
        match &order {
            Order::AllowErrors {} => self.allows_errors = true,
            Order::LookAtErrors {} => return Ok(Ok(json!(self.errors))),
            Order::LookAtEnding { room } => return Ok(Ok(json!(self.endings.get(room.as_str())))),
            _ => {}
        }
        let is_traced = order.is_step() && self.mode != Mode::Plain;
        let outcome = order.carry_out(&mut self.stage);
        // A hook's error is the cause of whatever else has gone wrong.
        self.read_log()?;
        let outcome = outcome?;
        if is_traced {
            self.steps.push(Step::record(&mut self.stage, &outcome, stack));
        }
        if is_traced && self.mode == Mode::TracedWithRestores {
            let reloaded = self.stage.reload();
            self.read_log().and(reloaded)?;
        }
        Ok(outcome)
    }

    fn read_log(&mut self) -> Result<(), String> {
        let errors_before = self.errors.len();
        for line in self.stage.take_log() {
            let text = |key: &str| line[key].as_str().unwrap_or_default().to_owned();
            let event = text("event");
            if PROBLEMS.contains(&event.as_str()) {
                self.errors.push(text("message"));
            } else if CONSOLE.contains(&event.as_str()) {
                self.console.push(format!("{}: {}", text("roomId"), text("message")));
            } else if event == "room_closed" {
                self.endings.insert(text("roomId"), json!({"result": line["result"]}));
            }
        }
        match self.errors.get(errors_before) {
            Some(error) if !self.allows_errors => Err(error.clone()),
            _ => Ok(()),
        }
    }
}

fn run_once(setup: &Setup, script: &TestScript, index: usize, mode: Mode) -> (Verdict, Vec<Step>) {
    let config = Config { random_seed: Some(setup.seed), ..setup.config.clone() };
    let run = Rc::new(RefCell::new(Run {
        stage: Stage::new(setup.game.clone(), config),
        mode,
        steps: Vec::new(),
        allows_errors: false,
        errors: Vec::new(),
        console: Vec::new(),
        endings: BTreeMap::new(),
    }));
    let driven = run.clone();
    let (result, own_console) =
        script.run(index, Rc::new(move |json| driven.borrow_mut().answer(json).to_string()));
    let mut run = run.borrow_mut();
    let console = std::mem::take(&mut run.console).into_iter().chain(own_console).collect();
    (
        Verdict { failure: result.err().map(|failure| failure.to_string()), console },
        std::mem::take(&mut run.steps),
    )
}

/// Runs the test with this index in its file.
pub fn run_test(setup: &Setup, script: &TestScript, index: usize) -> Verdict {
    let mode = if setup.crashes_everywhere { Mode::Traced } else { Mode::Plain };
    let (verdict, steady) = run_once(setup, script, index, mode);
    if verdict.failure.is_some() || !setup.crashes_everywhere {
        return verdict;
    }
    let first_difference = |steps: &[Step]| {
        let mut pairs = steady.iter().zip(steps);
        pairs.find_map(|(a, b)| Some((script.locate(&b.stack), a.compare(b)?)))
    };

    let (mut verdict, restored) = run_once(setup, script, index, Mode::TracedWithRestores);
    let Some((at, [what, usual, after_restores])) = first_difference(&restored) else {
        verdict.failure = verdict.failure.map(|failure| {
            format!("{failure}\nThis happens only when the room is restored after every step.")
        });
        return verdict;
    };
    let (_, again) = run_once(setup, script, index, Mode::Traced);
    verdict.failure = Some(match first_difference(&again) {
        Some((at, [what, first, second])) => format!(
            "{at}: {what} is {first} in one run and {second} in the next, even without a crash.\n\
             Use room.random() and room.now in place of Math.random(), crypto and Date.now()."
        ),
        None => format!(
            "{at}: {what} is {after_restores} after a restore, and {usual} without one.\n\
             Something that the game needs here is not saved, such as a variable of a module; or onLoad changes it."
        ),
    });
    verdict
}
