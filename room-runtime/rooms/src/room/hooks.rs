//! Running the game's hooks: staging, reporting failures, and doing what the hooks asked for.

use std::sync::Arc;
use std::time::Duration;

use link::worker::{Gated, RoomOutput};
use rules::Refusal;
use serde_json::Value;
use telemetry::events::{ScriptError, ScriptLog, ScriptParked, ScriptWarning};
use wire::clock::Time;
use wire::{EntityId, ServerMessage};

use super::Room;
use crate::script::{Arg, Cause, Failure, check_output};
use crate::world::{Effect, Note};

/// The last 64 results of each player are saved.
const RESULT_BYTES_MAX: usize = 16 * 1024;
const VIEW_BYTES_MAX: usize = 256 * 1024;

/// Lets through a burst of 50, and then five a second.
pub(super) struct LineBudget {
    spent_until: Time,
}

impl LineBudget {
    const COST: Duration = Duration::from_millis(200);
    const BURST: Duration = Duration::from_secs(10);

    pub(super) fn new(now: Time) -> Self {
        Self { spent_until: now }
    }

    pub(super) fn try_spend(&mut self, now: Time) -> bool {
        let until = self.spent_until.max(now) + Self::COST;
        (until <= now + Self::BURST).then(|| self.spent_until = until).is_some()
    }
}

impl Room {
    /// False until `onCreate` has ended well. Such a room seats no one, and its next load tries again.
    pub(super) fn is_created(&self) -> bool {
        !self.meta.game_version.is_empty()
    }

    pub(super) fn run_first_hook(&mut self, options: &str) {
        let from_version = self.meta.game_version.clone();
        let result = if self.is_created() {
            self.run_staged("onLoad", &[Arg::Text(&from_version)])
        } else {
            self.run_staged("onCreate", &[Arg::Text(options)])
        };
        // After a failed migration the state is still the old version's, and a fix can migrate it.
        if !matches!(result, Some(Err(_))) {
            self.meta.game_version = self.game.version().into();
        }
        self.settle();
    }

    /// Whether the game exports a hook, and the room is at a point in its life at which it runs.
    fn runs(&self, hook: &str) -> bool {
        let is_in_play = self.is_created() && !self.meta.closed;
        (is_in_play || matches!(hook, "onCreate" | "view")) && self.script.exports_hook(hook)
    }

    /// `None` if the hook does not run.
    pub(super) fn run_hook(
        &mut self,
        hook: &str,
        args: &[Arg<'_>],
    ) -> Option<Result<Option<String>, Refusal>> {
        if !self.runs(hook) {
            return None;
        }
        let Some(result) = self.script.run(&mut self.world, hook, args) else {
            return Some(Err(Refusal::new("hook_parked", format!("{hook} is parked"))));
        };
        // What runs every tick changes a view only through `room.state`, which is compared.
        self.are_views_stale |= !(hook.ends_with("onTick") || hook == "onInput" || hook == "view");
        Some(result.map_err(|failure| self.report(hook, failure)))
    }

    /// Runs a hook whose writes stand only if it ends well, and gives its result.
    pub(super) fn run_staged(
        &mut self,
        hook: &str,
        args: &[Arg<'_>],
    ) -> Option<Result<Option<Value>, Refusal>> {
        if !self.runs(hook) {
            return None;
        }
        self.read_state();
        let checkpoint = self.world.stage();
        let result = self.run_hook(hook, args)?.and_then(|json| {
            let result =
                json.map(|json| check_output("the result", &json, RESULT_BYTES_MAX)).transpose();
            let result = result
                .map_err(Failure::new)
                .and_then(|result| self.script.read_state().map(|()| result));
            result.map_err(|failure| self.report(hook, failure))
        });
        if result.is_ok() {
            self.world.keep_staged();
        } else {
            self.world.drop_staged(checkpoint);
            self.script
                .put_state_back()
                .unwrap_or_else(|failure| drop(self.report("state", failure)));
        }
        Some(result)
    }

    pub(super) fn tell_script(&mut self, what: &str, args: &[Arg<'_>]) {
        self.are_views_stale = true;
        self.script.tell(what, args).unwrap_or_else(|failure| drop(self.report(what, failure)));
    }

    pub(super) fn read_state(&mut self) {
        let before = self.script.state().clone();
        self.script.read_state().unwrap_or_else(|failure| drop(self.report("state", failure)));
        self.are_views_stale |= !Arc::ptr_eq(&before, self.script.state());
    }

    /// Logs a failure, and gives what a player may be told of it.
    fn report(
        &mut self,
        hook: &str,
        Failure { cause, message, file, line, stack }: Failure,
    ) -> Refusal {
        if let Cause::Refused(refusal) = cause {
            return *refusal;
        }
        self.shared.metrics.script_errors_total.inc();
        if self.line_budget.try_spend(self.now) {
            self.log.emit(ScriptError {
                hook: hook.into(),
                file: file.clone(),
                line,
                error: message,
                stack,
            });
        }
        if self.script.is_parked(hook) {
            self.log.emit(ScriptParked { hook: hook.into(), file, line });
        }
        // The error's text may hold hidden state.
        Refusal::new("script_error", format!("{hook} failed; the room's log says why"))
    }

    /// Does what hooks have asked for. Each kick frees a seat, so the hooks that it runs come to an end.
    pub(super) fn settle(&mut self) {
        while !(self.world.effects.is_empty() && self.world.notes.is_empty()) {
            for note in std::mem::take(&mut self.world.notes) {
                match note {
                    Note::Warning { field, text } => self.log.emit(ScriptWarning { field, text }),
                    Note::Console(level, text) if self.line_budget.try_spend(self.now) => {
                        self.log.emit(ScriptLog { level, text })
                    }
                    Note::Console(..) => {}
                }
            }
            for effect in std::mem::take(&mut self.world.effects) {
                self.apply_effect(effect);
            }
        }
    }

    fn apply_effect(&mut self, effect: Effect) {
        match effect {
            Effect::Event { to, name, data, cosmetic } => {
                let conn_of = |id| {
                    self.players
                        .iter()
                        .find(|player| player.id == id)?
                        .connection
                        .as_ref()
                        .map(|own| own.conn)
                };
                let to = match to.map(conn_of) {
                    Some(None) => return,
                    found => found.flatten(),
                };
                let message = ServerMessage::Event { name, data };
                if cosmetic {
                    self.send(RoomOutput::Now(to, message))
                } else {
                    self.send_gated(Gated::Message(to, message))
                }
            }
            Effect::Kick { player, reason } => self.kick(&player, reason),
            Effect::Close(result) => self.close(result),
        }
    }

    pub(super) fn refresh_views(&mut self) {
        if !self.script.exports.view || self.saver.has_cut_last() {
            return;
        }
        self.read_state();
        if !std::mem::take(&mut self.are_views_stale) {
            return;
        }
        for at in 0..self.players.len() {
            let Some(id) =
                self.players[at].connection.as_ref().map(|_| self.players[at].id.clone())
            else {
                continue;
            };
            let Some(Ok(Some(json))) = self.run_hook("view", &[Arg::Text(id.as_str())]) else {
                continue;
            };
            let is_news = |own: &&mut super::Connection| own.view.as_ref() != Some(&json);
            let Some(connection) = self.players[at].connection.as_mut().filter(is_news) else {
                continue;
            };
            let (conn, data) = (connection.conn, check_output("a view", &json, VIEW_BYTES_MAX));
            connection.view = Some(json);
            match data {
                Ok(data) => self.send_gated(Gated::View(conn, data)),
                Err(problem) => drop(self.report("view", Failure::new(problem))),
            }
        }
    }

    pub(super) fn fire_timers(&mut self) {
        for name in self.world.due_timers() {
            // Timers wait for a parked hook, so that they fire once the game is mended.
            if self.script.is_parked("onTimer") {
                break;
            }
            if let Some(data) = self.world.fire_timer(&name) {
                self.run_hook("onTimer", &[Arg::Text(&name), Arg::Text(&data)]);
                self.settle();
            }
        }
        while let Some((id, sound)) = self.world.take_ended_sound() {
            let args = [Arg::Number(id as f64), Arg::Text(&sound.clip)];
            sound
                .object
                .into_iter()
                .for_each(|object| self.run_behaviours(object, "onSoundEnd", &args));
            self.run_hook("onSoundEnd", &args);
        }
    }

    pub(super) fn tick_scripts(&mut self) {
        let dt = [Arg::Number(self.world.place.dt())];
        if self.script.exports.on_tick {
            self.run_hook("onTick", &dt);
        }
        if self.script.exports.behaviours_tick {
            let rows = self
                .world
                .entities
                .rows()
                .iter()
                .filter(|(_, entity)| entity.behaviours().next().is_some());
            for id in rows.map(|(id, _)| *id).collect::<Vec<_>>() {
                self.run_behaviours(id, "onTick", &dt);
            }
        }
    }

    pub(super) fn run_on_rest(&mut self, id: EntityId) {
        self.run_behaviours(id, "onRest", &[]);
        if self.world.entities.get(id).is_some() {
            self.run_hook("onRest", &[Arg::Text(&id.to_string())]);
        }
    }

    fn run_behaviours(&mut self, id: EntityId, hook: &str, args: &[Arg<'_>]) {
        let names = self.world.entities.get(id).into_iter().flat_map(|entity| entity.behaviours());
        let (hooks, object): (Vec<_>, _) =
            (names.map(|name| format!("{name}.{hook}")).collect(), id.to_string());
        let args = [&[Arg::Text(&object)], args].concat();
        for hook in hooks {
            // An earlier behaviour may have removed the object.
            if self.world.entities.get(id).is_some() {
                self.run_hook(&hook, &args);
            }
        }
    }
}
