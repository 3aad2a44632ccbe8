//! People's own games: their hooks, their mistakes, their files, and the examples.

mod boundary;
mod components;
mod facts;
mod faults;
mod folders;
mod games;
mod globals;
mod hooks;
mod movement;
mod pages;
mod privacy;
mod quick_match;
mod reload;
mod sight;
mod state;
mod testing;
mod text;
mod tiles;

use crate::harness::*;

/// An `onAction` that runs its arguments as code, so that a test can call the API line by line.
const REMOTE_CONTROL: &str = "export const onAction = (player, name, code, room) => eval(code);";

fn up_with(source: &str, words: &str) -> Up {
    up_with_version(1, source, words)
}

fn up_with_version(version: u32, source: &str, words: &str) -> Up {
    // Budgets are in processor time, of which a very busy machine gives little in the watchdog's 2 s.
    let words = format!("--set heartbeat.stall_ms=50000 {words}");
    Up::with_game_of_version(version, &format!("{source}\n{REMOTE_CONTROL}"), &words)
}

impl Player {
    /// The value of `code` in a game with the remote control.
    #[track_caller]
    fn eval(&mut self, code: &str) -> Value {
        self.act("eval", json!(code))["result"].take()
    }

    /// The message of what `code` throws. It is caught, so nothing is rolled back.
    #[track_caller]
    fn error_of(&mut self, code: &str) -> String {
        let error = self.eval(&format!("try {{ {code}; null }} catch (error) {{ error.message }}"));
        error.as_str().unwrap_or_else(|| panic!("`{code}` did not throw")).into()
    }

    #[track_caller]
    fn await_true(&mut self, code: &str) {
        until(code, || self.eval(code) == true);
    }

    /// Waits, unless it holds already.
    #[track_caller]
    fn await_that(&mut self, what: &str, holds: impl Fn(&Self) -> bool) {
        if !holds(self) {
            self.read_until(what, |player, _| holds(player));
        }
    }
}

/// Waits until the room has loaded the four chunks that meet at the origin.
fn await_ground(player: &mut Player) {
    player.await_true("[-1, 1].every((x) => [-1, 1].every((z) => room.groundAt(x, z) !== null))");
}

/// Waits for a line in a room's own log whose message holds `text`.
#[track_caller]
fn logged(up: &Edge, room: &str, event: &str, text: &str) -> Value {
    eventually(&format!("{event} with `{text}` in {room}"), || {
        let mut lines = up.room_log(room, event).into_iter();
        lines.find(|line| line["message"].as_str().unwrap().contains(text))
    })
}

fn ask_for_match(play: &Http, player: &str, wish: Value) -> String {
    let answer = play.post(&format!("/v1/match?player={player}"), wish);
    assert_eq!(answer.status, 200, "{answer:?}");
    answer.json()["roomId"].as_str().unwrap().into()
}
