//! Engines that have loaded the game, and wait for the rooms of an instance that dies.
//!
//! Starting an engine is most of what it takes to restore a room, so it is done in idle time beforehand.
//! Edges say how many rooms this instance would get.

use std::time::Duration;

use script::{GameLogic, Runtime};
use wire::clock::Time;

use crate::game::Game;

/// The heaps of all waiting engines together.
const HEAP_BYTES_MAX: i64 = 48 * 1024 * 1024;
/// After an engine has been taken, none is started for this long, so that the failover has the processor.
const PAUSE: Duration = Duration::from_secs(1);
/// The figure that edges ask for falls at the very moment of a death, so engines are dropped only after this.
const SURPLUS_KEPT: Duration = Duration::from_secs(10);

#[derive(Default)]
pub(super) struct Standby {
    wanted: usize,
    engines: Vec<GameLogic>,
    heap_bytes_each: i64,
    paused_until: Time,
    surplus_kept_until: Time,
}

impl Standby {
    pub(super) fn len(&self) -> usize {
        self.engines.len()
    }

    /// Whether edges want this instance to be ready for any room.
    pub(super) fn is_wanted(&self) -> bool {
        self.wanted > 0
    }

    pub(super) fn handle_wanted(&mut self, rooms: usize, now: Time) {
        if rooms < self.wanted {
            self.surplus_kept_until = now + SURPLUS_KEPT;
        }
        self.wanted = rooms;
    }

    /// The engines have ended, or have loaded a game that is no longer the current one.
    pub(super) fn clear(&mut self) {
        *self = Self { wanted: self.wanted, ..Self::default() };
    }

    pub(super) fn take(&mut self, now: Time) -> Option<GameLogic> {
        self.paused_until = now + PAUSE;
        self.engines.pop()
    }

    /// Whether `step` has anything to do.
    pub(super) fn has_work(&self, now: Time) -> bool {
        let is_short = self.len() < self.target();
        let has_surplus = self.len() > self.target() && now >= self.surplus_kept_until;
        now >= self.paused_until && (is_short || has_surplus)
    }

    fn target(&self) -> usize {
        let affordable = HEAP_BYTES_MAX / self.heap_bytes_each.max(1);
        self.wanted.min(affordable as usize)
    }

    /// Starts one engine, or drops one.
    pub(super) fn step(&mut self, game: &Game, runtime: &Runtime) {
        if self.len() > self.target() {
            self.engines.pop();
            return;
        }
        let Ok(engine) = game.program().start_logic(runtime) else {
            // A room that meets the same failure reports it.
            self.wanted = self.len();
            return;
        };
        if self.heap_bytes_each == 0 {
            self.heap_bytes_each = engine.heap_bytes();
        }
        self.engines.push(engine);
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::config::Config;

    fn work_at(standby: &mut Standby, source: &str, seconds: u64) -> usize {
        let limits = Config::for_tests().script;
        let source = format!("export const apiVersion = 1; {source}");
        let game = Game::load([("game.js".into(), source.into())].into(), limits).unwrap();
        let runtime = Runtime::new(limits, std::rc::Rc::new(script::Unwatched));
        while standby.has_work(Duration::from_secs(seconds)) {
            standby.step(&game, &runtime);
        }
        standby.len()
    }

    #[test]
    fn engines_outlast_the_death_for_which_they_wait() {
        let mut standby = Standby::default();
        standby.handle_wanted(3, Time::ZERO);
        assert_eq!(work_at(&mut standby, "", 0), 3);
        standby.handle_wanted(0, Time::ZERO);
        assert_eq!(work_at(&mut standby, "", 9), 3);
        assert_eq!(work_at(&mut standby, "", 10), 0);
    }

    #[test]
    fn a_game_with_a_large_heap_gets_few_engines() {
        let mut standby = Standby::default();
        standby.handle_wanted(200, Time::ZERO);
        assert_eq!(work_at(&mut standby, "globalThis.table = new ArrayBuffer(20 << 20)", 0), 2);
    }
}
