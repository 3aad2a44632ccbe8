//! Moves characters by their players' inputs, and with no input when those stop.

use std::collections::BTreeMap;

use link::worker::Conn;
use rustc_hash::FxHashMap;
use script::{Hook, HookKind};
use telemetry::metrics::InstanceMetrics;
use wire::{EntityId, Input};
use world::Stepper;

use super::inputs::{InputQueue, Queued};
use super::known::Socket;
use super::seats::{Seat, Seats};
use crate::context::Context;
use crate::hooks::HookResult;

/// In seconds. A shorter gap is jitter. After this, a character must not hang in the air.
const INPUT_TIMEOUT: f64 = 0.25;
/// Each player gets this many inputs in a tick whatever they cost, so that a backlog shrinks.
const INPUTS_BEYOND_BUDGET: u32 = 2;

/// One connection's inputs, and the ticket of its socket.
struct Source {
    ticket: u64,
    queue: InputQueue,
}

/// `handle_input` queues, `handle_tick` applies, and `poll_acks` hands over what that tick applied.
#[derive(Default)]
pub(super) struct Movement {
    sources: FxHashMap<Conn, Source>,
    /// The number of the last input that was applied, by ticket. It outlasts an attachment, and is saved.
    last_inputs: FxHashMap<u64, u64>,
    ticks_without_input: FxHashMap<EntityId, u32>,
    /// The number of the last input that was applied, for each connection that had one.
    acks: Vec<(Conn, u64)>,
}

impl Movement {
    pub(super) fn restore(last_inputs: &BTreeMap<u64, u64>) -> Self {
        Self { last_inputs: last_inputs.clone().into_iter().collect(), ..Self::default() }
    }

    pub(super) fn handle_attach(&mut self, conn: Conn, socket: Socket) {
        self.sources.insert(conn, Source { ticket: socket.ticket, queue: InputQueue::default() });
        if !socket.is_same {
            self.last_inputs.insert(socket.ticket, 0);
        }
    }

    pub(super) fn handle_second_welcome(&mut self, conn: Conn) {
        self.sources.get_mut(&conn).expect("each connection has one").queue.allow_restart();
    }

    /// Nothing is replayed for this socket until it has had another input applied.
    pub(super) fn forget_last_input(&mut self, ticket: u64) {
        self.last_inputs.remove(&ticket);
    }

    /// If an older release saved the room, it is not known what was applied, and nothing is replayed.
    pub(super) fn handle_replay(&mut self, conn: Conn, inputs: Vec<Input>) {
        if let Some(Source { ticket, queue }) = self.sources.get_mut(&conn)
            && let Some(last_applied) = self.last_inputs.get(ticket)
        {
            queue.handle_replay(inputs, *last_applied);
        }
    }

    pub(super) fn handle_detach(&mut self, conn: Conn) {
        self.sources.remove(&conn);
    }

    /// Keeps the last inputs of the seated players' sockets alone, and gives them for the save.
    pub(super) fn handle_cut(&mut self, tickets: impl Iterator<Item = u64>) -> BTreeMap<u64, u64> {
        let entry = |ticket| Some((ticket, *self.last_inputs.get(&ticket)?));
        let kept: BTreeMap<_, _> = tickets.filter_map(entry).collect();
        self.last_inputs.retain(|ticket, _| kept.contains_key(ticket));
        kept
    }

    pub(super) fn handle_despawn(&mut self, character: EntityId) {
        self.ticks_without_input.remove(&character);
    }

    pub(super) fn handle_input(&mut self, conn: Conn, input: Input, metrics: &InstanceMetrics) {
        let Some(Source { queue, .. }) = self.sources.get_mut(&conn) else { return };
        if queue.push(input) == Queued::InPlaceOfOldest {
            metrics.inputs_dropped_total.inc();
        }
    }

    pub(super) fn handle_skipped_ticks(&mut self, ticks: u64) {
        for Source { queue, .. } in self.sources.values_mut() {
            queue.handle_skipped(ticks);
        }
    }

    pub(super) fn handle_tick(&mut self, cx: &mut Context<'_>, seats: &Seats) {
        for seat in seats.iter() {
            let had_input = self.apply_inputs(cx, seat);
            let Some(character) = seat.character() else { continue };
            let ticks = self.ticks_without_input.entry(character).or_default();
            *ticks = if had_input { 0 } else { ticks.saturating_add(1) };
            if f64::from(*ticks) * cx.world.place().dt() > INPUT_TIMEOUT {
                step(cx, character, &Input::default(), Stepper::Idle);
            }
        }
    }

    pub(super) fn poll_acks(&mut self) -> Vec<(Conn, u64)> {
        std::mem::take(&mut self.acks)
    }

    /// Says whether there was any.
    fn apply_inputs(&mut self, cx: &mut Context<'_>, seat: &Seat) -> bool {
        let Some(conn) = seat.conn() else { return false };
        let Source { ticket, queue } =
            self.sources.get_mut(&conn).expect("each connection has one");
        queue.handle_tick(cx.world.tick());
        let mut last_seq = None;
        let mut applied = 0;
        while queue.is_replaying() || queue.is_ready() {
            // Only a hook can make inputs costly.
            let has_hook = cx.hooks.exports(HookKind::Input) || cx.hooks.exports(HookKind::Move);
            let is_costly = applied >= INPUTS_BEYOND_BUDGET && has_hook;
            if is_costly && cx.budget.is_spent() {
                break;
            }
            let replayed = queue.poll_replay();
            let is_replayed = replayed.is_some();
            let input = &replayed.or_else(|| queue.poll()).expect("an input is ready");
            last_seq = Some(input.seq);
            applied += 1;
            // A client may have started its numbers afresh, so it hears of no replayed input.
            if !is_replayed {
                self.acks.pop_if(|(earlier, _)| *earlier == conn);
                self.acks.push((conn, input.seq));
            }
            if let Some(character) = seat.character() {
                step(cx, character, input, Stepper::Player);
            }
            let seen_tick = cx.world.within_rewind(input.seen_tick);
            cx.run_hook(Hook::Input { player: seat.player(), input, seen_tick });
        }
        let Some(seq) = last_seq else { return false };
        self.last_inputs.insert(*ticket, seq);
        true
    }
}

/// Gives a step to each character without a player that the game has not driven in this tick.
pub(crate) fn move_undriven(cx: &mut Context<'_>) {
    for character in cx.world.take_undriven() {
        step(cx, character, &Input::default(), Stepper::Idle);
    }
    report_rescues(cx);
}

fn step(cx: &mut Context<'_>, character: EntityId, input: &Input, stepper: Stepper) {
    if cx.hooks.exports(HookKind::Move) {
        step_by_game(cx, character, input, stepper);
    } else {
        cx.world.step_character(character, input, stepper);
    }
    report_rescues(cx);
}

/// If `move` fails, the character stays as it was. The built-in mover would let a client walk past the game's rules.
fn step_by_game(cx: &mut Context<'_>, character: EntityId, input: &Input, stepper: Stepper) {
    let Some(body) = cx.world.begin_step(character, input) else { return };
    let motion = &cx.world.entities()[character].motion_json();
    let hook = Hook::Move { body, motion, input, dt: cx.world.place().dt() };
    let HookResult::Returned(Some(json)) = cx.run_hook(hook) else { return };
    let moved = serde_json::from_str(&json).map_err(|error| error.to_string());
    if let Err(message) = moved.and_then(|moved| cx.world.finish_step(character, moved, stepper)) {
        cx.hooks.report(hook.id(), script::Failure::new(message), cx.now);
    }
}

fn report_rescues(cx: &mut Context<'_>) {
    for chunk in cx.world.take_rescues() {
        cx.terrain.handle_rescue(chunk, cx.world, cx.now);
    }
}
