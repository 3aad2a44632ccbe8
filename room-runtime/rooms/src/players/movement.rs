//! Moves characters by their players' inputs, and by gravity when the inputs stop.

use link::worker::Conn;
use rules::Mover;
use rustc_hash::FxHashMap;
use script::Hook;
use telemetry::metrics::InstanceMetrics;
use wire::{EntityId, Input};
use world::Step;

use super::inputs::{InputQueue, Queued};
use super::seats::{Seat, Seats};
use crate::context::Context;

/// In seconds. A shorter gap is jitter. After this, a character must not hang in the air.
const INPUT_TIMEOUT: f64 = 0.25;

/// `handle_input` queues, `handle_tick` applies, and `poll_acks` hands over what that tick applied.
#[derive(Default)]
pub(super) struct Movement {
    queues: FxHashMap<Conn, InputQueue>,
    ticks_without_input: FxHashMap<EntityId, u32>,
    mover: Mover,
    /// The number of the last input that was applied, for each connection that had one.
    acks: Vec<(Conn, u64)>,
}

impl Movement {
    pub(super) fn handle_attach(&mut self, conn: Conn) {
        self.queues.insert(conn, InputQueue::default());
    }

    pub(super) fn handle_detach(&mut self, conn: Conn) {
        self.queues.remove(&conn);
    }

    pub(super) fn handle_despawn(&mut self, character: EntityId) {
        self.ticks_without_input.remove(&character);
    }

    pub(super) fn handle_input(&mut self, conn: Conn, input: Input, metrics: &InstanceMetrics) {
        let Some(queue) = self.queues.get_mut(&conn) else { return };
        if queue.push(input) == Queued::InPlaceOfOldest {
            metrics.inputs_dropped_total.inc();
        }
    }

    pub(super) fn handle_skipped_ticks(&mut self, ticks: u64) {
        for queue in self.queues.values_mut() {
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
                step(cx, character, Step::Idle, &mut self.mover);
            }
        }
    }

    pub(super) fn poll_acks(&mut self) -> Vec<(Conn, u64)> {
        std::mem::take(&mut self.acks)
    }

    /// Says whether there was any.
    fn apply_inputs(&mut self, cx: &mut Context<'_>, seat: &Seat) -> bool {
        let Some(conn) = seat.conn() else { return false };
        let queue = self.queues.get_mut(&conn).expect("each connection has a queue");
        queue.handle_tick(cx.world.tick());
        let mut last_seq = None;
        while let Some(input) = &queue.poll() {
            last_seq = Some(input.seq);
            if let Some(character) = seat.character() {
                step(cx, character, Step::Input(input), &mut self.mover);
            }
            cx.run_hook(Hook::Input { player: seat.player(), input });
        }
        let Some(seq) = last_seq else { return false };
        self.acks.push((conn, seq));
        true
    }
}

fn step(cx: &mut Context<'_>, character: EntityId, step: Step<'_>, mover: &mut Mover) {
    if let Some(rescued_in) = cx.world.step_character(character, step, mover) {
        cx.terrain.handle_rescue(rescued_in, cx.world, cx.now);
    }
}
