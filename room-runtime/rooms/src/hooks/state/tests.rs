//! Whatever a game does to its state, what is stored loads as what the game has, and a rollback leaves no trace.

use std::rc::Rc;

use script::{EngineChoice, Hook, NodeOptions, Program, Runtime, ScriptLimits, Unwatched};

use super::*;

const SEEDS: u64 = 6;
const STEPS: usize = 60;
/// Enough for guards in version 2, and for patches in version 1.
const LARGE: usize = 40_000;

struct Game {
    program: Program,
    runtime: Runtime,
}

impl Game {
    fn new(version: u32, seed: u64, size: usize) -> Self {
        let mut limits = ScriptLimits::without_clock();
        if std::env::var("ROOMD_TEST_ENGINE").is_ok_and(|engine| engine == "node") {
            limits.engine =
                EngineChoice::Node(NodeOptions { memory_bytes: 1 << 30, inspect_port: None });
        }
        let source = format!(
            "export const apiVersion = {version}, seed = {seed}, size = {size};\n{}",
            include_str!("scrambler.test.js")
        );
        let program =
            Program::load([("game.js".into(), source.into())].into(), limits).unwrap().remove(0);
        Self { program, runtime: Runtime::new(limits, Rc::new(Unwatched)) }
    }

    fn open(&self, stored: &StoredState) -> (GameLogic, GameState) {
        let mut logic = self.program.start_logic(&self.runtime).unwrap();
        logic.open(&"r".parse().unwrap(), stored).unwrap();
        (logic, GameState::new(stored.clone(), 1 << 20))
    }
}

/// Gives the state's description afterwards.
fn act(logic: &mut GameLogic, name: &str) -> String {
    let hook = Hook::Action { player: &"ada".parse().unwrap(), name, args: None };
    logic.run(hook, &mut Box::default()).unwrap().unwrap_or_default()
}

/// Gives how many syncs left patches.
fn scramble(version: u32, seed: u64, size: usize) -> usize {
    let game = Game::new(version, seed, size);
    let mut rng = fastrand::Rng::with_seed(seed);
    let (mut logic, mut state) = game.open(&StoredState::default());
    let mut synced = act(&mut logic, "look");
    let mut patched = 0;
    for step in 0..STEPS {
        let at = format!("version {version}, seed {seed}, size {size}, step {step}");
        state.handle_hook();
        let written = act(&mut logic, if step == 0 { "fill" } else { "scramble" });
        if step > 0 && rng.u8(..4) == 0 {
            state.roll_back(&mut logic).unwrap();
        } else {
            let result = state.sync(&mut logic, Demand::Changes);
            assert_eq!(result.is_err(), written == "\"unsavable\"", "{at}: {result:?}");
            if result.is_ok() {
                synced = written;
            }
        }
        assert!(act(&mut logic, "look") == synced, "{at}: the game has another state");
        let mut loaded = game.open(&state.stored);
        assert!(act(&mut loaded.0, "look") == synced, "{at}: another state was stored");
        patched += usize::from(!state.stored.patches.is_empty());
        if step == STEPS / 2 {
            let folded = script::fold_state(&state.stored).unwrap();
            let form = if version == 1 { Form::Json } else { Form::Tagged };
            let (mut of_operator, _) = game.open(&StoredState::whole(form, &folded));
            assert!(
                act(&mut of_operator, "look") == synced,
                "{at}: an operator reads another state"
            );
            (logic, state) = loaded;
        }
    }
    patched
}

#[test]
fn a_scrambled_state_is_stored_and_rolled_back_exactly() {
    let seeds = std::env::var("ROOMD_STATE_SEEDS").map_or(SEEDS, |seeds| seeds.parse().unwrap());
    for (version, size) in [(1, LARGE), (2, 0), (2, LARGE)] {
        let patched: usize = (0..seeds).map(|seed| scramble(version, seed, size)).sum();
        assert!(
            patched > seeds as usize * STEPS / 4,
            "version {version} made only {patched} patches"
        );
    }
}

#[test]
fn an_object_of_a_large_state_stays_the_key_of_a_weak_map() {
    let game = Game::new(2, 0, LARGE);
    let (mut logic, mut state) = game.open(&StoredState::default());
    state.handle_hook();
    act(&mut logic, "fill");
    state.sync(&mut logic, Demand::Changes).unwrap();
    assert_eq!(act(&mut logic, "noted"), "\"noted\"");
}
