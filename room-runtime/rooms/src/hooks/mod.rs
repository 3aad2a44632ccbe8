//! Runs a game's hooks by the room's rules: when each may run, staging, parking, and logging failures.
//!
//! This is the only holder of a room's [`GameLogic`], and it is the same for every engine.

mod lifecycle;
mod log;
mod parking;
mod state;

use link::save::Claim;
use rules::Refusal;
use script::{
    BatchEnd, Cause, Demand, Failure, Form, GameLogic, Hook, HookId, HookKind, PlayerInfo,
    read_output,
};
use serde_json::Value;
use wire::clock::Time;
use wire::{EntityId, PlayerId};
use world::{Checkpoint, World};

pub(crate) use lifecycle::Lifecycle;
pub(crate) use log::ScriptLogger;
pub(crate) use parking::Parking;
pub(crate) use state::{GameState, UnsavedState};

/// The last 64 results of each player are saved.
const RESULT_BYTES_MAX: usize = 16 * 1024;

/// The code that a player gets for a hook that has thrown or overrun.
pub(crate) const SCRIPT_ERROR: &str = "script_error";
/// The code that a player gets for a hook that is parked.
pub(crate) const HOOK_PARKED: &str = "hook_parked";

/// How a call of a hook ended.
#[derive(Debug)]
pub(crate) enum HookResult<T> {
    /// The game lacks the hook, or the room is at a point in its life at which the hook does not run.
    NotRun,
    Returned(Option<T>),
    /// It refused, failed or is parked. A player may be told the refusal.
    Failed(Refusal),
}

/// How a room has lost its engine.
pub(crate) struct EngineLoss {
    /// This room's script has ended it.
    pub is_guilty: bool,
    pub reason: String,
    pub parking: Parking,
}

/// A room's game.
///
/// A hook leaves its effects and notes in the world, so the room must settle after running any.
/// `room.state` is read lazily: call `sync_state` before asking what has changed.
pub(crate) struct Hooks {
    logic: GameLogic,
    lifecycle: Lifecycle,
    state: GameState,
    parking: Parking,
    logger: ScriptLogger,
    may_have_changed_views: bool,
    /// Why `onCreate` or `onLoad` did not succeed at this load.
    opening_refusal: Option<Refusal>,
    /// The hooks that have been parked, of which players have not been told.
    newly_parked: Vec<String>,
    has_ended_engine: bool,
}

impl Hooks {
    pub(crate) fn new(
        mut logic: GameLogic,
        lifecycle: Lifecycle,
        state: GameState,
        parking: Parking,
        logger: ScriptLogger,
        world: &mut World,
    ) -> Self {
        for note in logic.take_notes() {
            world.add_note(note);
        }
        if logic.exports_any(HookKind::SoundEnd) || logic.exports_any(HookKind::BehaviourSoundEnd) {
            world.scheduler().track_sound_ends();
        }
        Self {
            logic,
            lifecycle,
            state,
            parking,
            logger,
            may_have_changed_views: false,
            opening_refusal: None,
            newly_parked: Vec::new(),
            has_ended_engine: false,
        }
    }

    pub(crate) fn lifecycle(&self) -> &Lifecycle {
        &self.lifecycle
    }

    pub(crate) fn exports(&self, kind: HookKind) -> bool {
        self.logic.exports_any(kind)
    }

    pub(crate) fn exports_hook(&self, hook: HookId<'_>) -> bool {
        self.logic.exports(hook)
    }

    /// Whether the hook is parked, and its next try is not due.
    pub(crate) fn must_wait(&self, kind: HookKind, now: Time) -> bool {
        self.parking.must_wait(kind.into(), now)
    }

    /// Whether the engine has ended, and has taken with it what hooks did to `room.state` since the last sync.
    /// The room must then save nothing more.
    pub(crate) fn is_lost(&self) -> bool {
        self.logic.is_lost()
    }

    pub(crate) fn engine_loss(&self) -> Option<EngineLoss> {
        self.is_lost().then(|| EngineLoss {
            is_guilty: self.has_ended_engine,
            reason: self.logic.loss_reason(),
            parking: self.parking.clone(),
        })
    }

    /// Runs `onCreate`, or `onLoad` if the room has been created.
    pub(crate) fn open(&mut self, version: &str, claim: &Claim, world: &mut Box<World>, now: Time) {
        let from_version = self.lifecycle.version().map(str::to_owned);
        let hook = match &from_version {
            Some(from_version) => Hook::Load { from_version },
            None => Hook::Create { options: &claim.options, is_trusted: claim.is_trusted },
        };
        match self.run_staged(hook, world, now) {
            HookResult::NotRun | HookResult::Returned(_) => self.lifecycle.handle_opened(version),
            // After a failed migration the state is still the old version's, and a fix can migrate it.
            HookResult::Failed(refusal) => self.opening_refusal = Some(refusal),
        }
    }

    /// Why the room is not created, if it is not.
    pub(crate) fn creation_refusal(&self) -> Option<&Refusal> {
        self.opening_refusal.as_ref().filter(|_| self.lifecycle == Lifecycle::Uncreated)
    }

    /// From here on, only `view` and `onErase` run.
    pub(crate) fn close(&mut self) {
        self.lifecycle.handle_closed();
    }

    /// Runs a hook, and returns its result as JSON. What it wrote before a failure stays.
    pub(crate) fn run(
        &mut self,
        hook: Hook<'_>,
        world: &mut Box<World>,
        now: Time,
    ) -> HookResult<String> {
        let id = hook.id();
        if !self.may_run(id) {
            return HookResult::NotRun;
        }
        if self.parking.must_wait(id, now) {
            return HookResult::Failed(Refusal::new(HOOK_PARKED, format!("{id} is parked")));
        }
        // A view only reads. If it counted as a change, every view would call for the next.
        if id.kind() != HookKind::View {
            self.state.handle_hook();
            // A frequent hook changes a view only through `room.state`, which is compared.
            self.may_have_changed_views |= !id.kind().is_frequent();
        }
        match self.logic.run(hook, world) {
            Ok(json) => {
                self.parking.handle_success(id);
                HookResult::Returned(json)
            }
            Err(failure) => HookResult::Failed(self.handle_failure(id, failure, now)),
        }
    }

    /// Runs the first of these behaviours' `onTick` in one call, and says how many. It runs none while
    /// any is in trouble, because parking must then hear of each success.
    pub(crate) fn tick_behaviours(
        &mut self,
        behaviours: &[String],
        pairs: &[(EntityId, usize)],
        world: &mut Box<World>,
        now: Time,
    ) -> usize {
        let kind = HookKind::BehaviourTick;
        if !self.lifecycle.allows(kind) || self.parking.has_trouble(kind) {
            return 0;
        }
        self.state.handle_hook();
        let BatchEnd { ran, failure } = self.logic.tick_behaviours(behaviours, pairs, world);
        if let Some(failure) = failure {
            let (_, index) = pairs[ran - 1];
            self.handle_failure(HookId::behaviour_tick(&behaviours[index]), failure, now);
        }
        ran
    }

    fn handle_failure(&mut self, hook: HookId<'_>, failure: Failure, now: Time) -> Refusal {
        let has_parked = self.parking.handle_failure(hook, &failure.cause, now);
        let refusal = self.report(hook, failure.clone(), now);
        if has_parked {
            self.logger.log_parked(&hook.to_string(), failure);
            self.newly_parked.push(hook.to_string());
        }
        refusal
    }

    /// The hooks that have been parked since the last call.
    pub(crate) fn poll_newly_parked(&mut self) -> Vec<String> {
        std::mem::take(&mut self.newly_parked)
    }

    /// Runs a hook whose writes, to the world and to `room.state`, stand only if it succeeds.
    pub(crate) fn run_staged(
        &mut self,
        hook: Hook<'_>,
        world: &mut Box<World>,
        now: Time,
    ) -> HookResult<Value> {
        let id = hook.id();
        if !self.may_run(id) {
            return HookResult::NotRun;
        }
        self.sync_state(now);
        let checkpoint = world.stage();
        let refusal = match self.run(hook, world, now) {
            HookResult::Returned(json) => match self.check_staged(json, now) {
                Ok(result) => {
                    world.commit(checkpoint);
                    return HookResult::Returned(result);
                }
                Err(failure) => self.report(id, failure, now),
            },
            HookResult::Failed(refusal) => refusal,
            HookResult::NotRun => unreachable!("{id} may run"),
        };
        self.roll_back(world, checkpoint, now);
        HookResult::Failed(refusal)
    }

    /// Runs a hook only to learn whether it would succeed. All of its writes are taken back.
    pub(crate) fn rehearse(
        &mut self,
        hook: Hook<'_>,
        world: &mut Box<World>,
        now: Time,
    ) -> HookResult<String> {
        self.sync_state(now);
        let checkpoint = world.stage();
        let result = self.run(hook, world, now);
        self.roll_back(world, checkpoint, now);
        result
    }

    fn roll_back(&mut self, world: &mut World, checkpoint: Checkpoint, now: Time) {
        world.roll_back(checkpoint);
        if let Err(failure) = self.state.roll_back(&mut self.logic) {
            self.log_failure("state", failure, now);
        }
    }

    /// Logs a hook's failure, and returns what a player may be told of it.
    pub(crate) fn report(&mut self, hook: HookId<'_>, failure: Failure, now: Time) -> Refusal {
        if let Cause::Refused(refusal) = failure.cause {
            return *refusal;
        }
        let name = hook.to_string();
        self.log_failure(&name, failure, now);
        // The error's own text may hold hidden state.
        Refusal::new(SCRIPT_ERROR, format!("{name} failed; the room's log says why"))
    }

    fn log_failure(&mut self, source: &str, failure: Failure, now: Time) {
        self.has_ended_engine |= failure.cause == Cause::EndedEngine;
        self.logger.log_failure(source, failure, now);
    }

    /// Logs what hooks have written to the console, and the warnings about their writes.
    pub(crate) fn log_notes(&mut self, world: &mut World, now: Time) {
        for note in world.take_notes() {
            self.logger.log_note(note, now);
        }
    }

    /// Brings the game's `player` object up to date.
    pub(crate) fn set_player(&mut self, player: PlayerInfo<'_>, now: Time) {
        self.may_have_changed_views = true;
        if let Err(failure) = self.logic.set_player(player) {
            self.log_failure("seat", failure, now);
        }
    }

    pub(crate) fn remove_player(&mut self, player: &PlayerId, now: Time) {
        self.may_have_changed_views = true;
        if let Err(failure) = self.logic.remove_player(player) {
            self.log_failure("unseat", failure, now);
        }
    }

    /// Adds a spectator with these claims, or with `None` takes one out.
    pub(crate) fn set_spectator(&mut self, player: &PlayerId, claims: Option<&str>, now: Time) {
        self.may_have_changed_views = true;
        if let Err(failure) = self.logic.set_spectator(player, claims) {
            self.log_failure("spectator", failure, now);
        }
    }

    /// Takes in what hooks did to `room.state`.
    pub(crate) fn sync_state(&mut self, now: Time) {
        self.sync_or_log(Demand::Changes, now);
    }

    /// Has the next save hold `room.state` whole, so that nothing which was deleted from it is left in a patch.
    pub(crate) fn fold_state(&mut self, now: Time) {
        self.sync_state(now);
        if self.state.form() != Form::Json {
            self.sync_or_log(Demand::Whole, now);
        }
    }

    /// For a room's last save. A state of version 1 is left as plain JSON, which every release can load.
    pub(crate) fn finish_state(&mut self, now: Time) {
        self.sync_state(now);
        if self.state.form() == Form::TaggedAsJson {
            self.sync_or_log(Demand::Final, now);
        }
    }

    fn sync_or_log(&mut self, demand: Demand, now: Time) {
        match self.sync(demand, now) {
            Ok(has_changed) => self.may_have_changed_views |= has_changed,
            Err(failure) => self.log_failure("state", failure, now),
        }
    }

    fn sync(&mut self, demand: Demand, now: Time) -> Result<bool, Failure> {
        let result = self.state.sync(&mut self.logic, demand);
        for note in self.logic.take_notes() {
            self.logger.log_note(note, now);
        }
        result
    }

    /// Whether any view may have changed since the last call.
    pub(crate) fn poll_views_changed(&mut self) -> bool {
        std::mem::take(&mut self.may_have_changed_views)
    }

    pub(crate) fn has_unsaved(&self) -> bool {
        self.state.may_be_unsaved()
    }

    /// What has changed of `room.state` since the last call.
    pub(crate) fn poll_unsaved_state(&mut self) -> Option<UnsavedState<'_>> {
        self.state.poll_unsaved()
    }

    pub(crate) fn state_form(&self) -> Form {
        self.state.form()
    }

    pub(crate) fn state_bytes(&self) -> usize {
        self.state.bytes()
    }

    pub(crate) fn heap_bytes(&self) -> i64 {
        self.logic.heap_bytes()
    }

    pub(crate) fn parked_names(&self) -> Vec<String> {
        self.parking.parked_names()
    }

    /// Whether the game's code is in trouble in this room now.
    pub(crate) fn is_failing(&self, now: Time) -> bool {
        let has_failed_to_open =
            self.opening_refusal.as_ref().is_some_and(|refusal| refusal.code == SCRIPT_ERROR);
        has_failed_to_open || self.logger.keeps_failing(now) || !self.parked_names().is_empty()
    }

    fn may_run(&self, hook: HookId<'_>) -> bool {
        self.lifecycle.allows(hook.kind()) && self.logic.exports(hook)
    }

    /// A staged hook stands only if both its result and the state that it left can be saved.
    fn check_staged(&mut self, json: Option<String>, now: Time) -> Result<Option<Value>, Failure> {
        let result = match json {
            Some(json) => {
                Some(read_output("the result", &json, RESULT_BYTES_MAX).map_err(Failure::new)?)
            }
            None => None,
        };
        self.sync(Demand::Changes, now)?;
        Ok(result)
    }
}
