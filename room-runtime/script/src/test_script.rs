//! Runs one file of a game's tests. It is on QuickJS whichever engine runs the game.

use std::collections::BTreeMap;
use std::rc::Rc;
use std::time::Duration;

use bytes::Bytes;
use serde_json::json;
use world::{Note, World};

use crate::engine::Driver;
use crate::failure::{Cause, Failure};
use crate::files::Files;
use crate::hook::Hook;
use crate::limits::{EngineChoice, ScriptLimits, Unwatched};
use crate::logic::GameLogic;
use crate::runtime::Runtime;
use crate::stack::game_frames;
use crate::state::Form;

/// The processor time of one test, with that of its rooms.
const TEST_TIME: Duration = Duration::from_secs(120);
const TEST_MEMORY_BYTES: usize = 512 << 20;
const RUNNER: &str = "roomd-test-runner.js";

/// Its modules run afresh for each call, so that no test sees what another has left in a variable.
pub struct TestScript {
    files: Files,
    path: String,
    limits: ScriptLimits,
}

impl TestScript {
    /// `files` has the test at `path`, and all that it imports.
    pub fn new(mut files: BTreeMap<String, Bytes>, path: &str, limits: ScriptLimits) -> Self {
        let runner =
            format!("export * from 'roomd:test/runner.js'; import {};", json!(format!("./{path}")));
        files.insert(RUNNER.into(), runner.into());
        let limits = ScriptLimits {
            engine: EngineChoice::QuickJs,
            time: TEST_TIME,
            memory_bytes: TEST_MEMORY_BYTES,
            ..limits
        };
        Self { files: Files::of_test(files, RUNNER), path: path.into(), limits }
    }

    /// The names of its tests.
    pub fn list(&self) -> Result<Vec<String>, Failure> {
        let json = self.call("list", 0, Rc::new(|_| String::new()), &mut Box::default())?;
        let json = wire::json::well_formed(json.as_bytes());
        serde_json::from_slice(&json).map_err(|error| Failure::new(error.to_string()))
    }

    /// Runs one test, whose orders go to `driver`. Gives also what it has written to the console.
    pub fn run(&self, index: usize, driver: Driver) -> (Result<(), Failure>, Vec<String>) {
        let mut world = Box::default();
        let result = self.call("run", index, driver, &mut world).map(drop).map_err(|failure| {
            let is_late =
                failure.cause == Cause::Overran && failure.message.starts_with("out of time");
            if is_late {
                failure.overran(format!("the test ran for over {TEST_TIME:?}"))
            } else {
                failure
            }
        });
        let console = world.take_notes().into_iter().filter_map(|note| match note {
            Note::Console(_, text) => Some(text),
            Note::Warning { .. } => None,
        });
        (result, console.collect())
    }

    /// The file and the line that a stack of this script is at.
    pub fn locate(&self, stack: &str) -> String {
        let frames = game_frames(stack, &self.files);
        frames
            .first()
            .map_or("the test".into(), |frame| format!("{}:{}", frame.file(), frame.line()))
    }

    fn call(
        &self,
        name: &str,
        index: usize,
        driver: Driver,
        world: &mut Box<World>,
    ) -> Result<String, Failure> {
        let runtime = Runtime::new(self.limits, Rc::new(Unwatched)).with_driver(driver);
        let mut logic = GameLogic::start(&runtime, &self.files, "", Form::TaggedAsJson)?;
        let hook = Hook::Call { name, args: Some(&index.to_string()), from: None };
        let in_test = |failure: Failure| match failure.line {
            0 => Failure { file: self.path.clone(), ..failure },
            _ => failure,
        };
        Ok(logic.run(hook, world).map_err(in_test)?.unwrap_or_default())
    }
}
