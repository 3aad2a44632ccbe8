//! Collects what a room's parts have changed: for the egress thread each tick, and for each save.

use link::save::{Summary, Write};
use link::worker::TickOutput;
use world::World;

use crate::context::Context;
use crate::format::write;
use crate::players::Players;
use crate::saved::Meta;

pub(super) fn take_tick_output(world: &mut World, players: &mut Players) -> TickOutput {
    let tick = world.tick();
    let entities = world.drain_changed();
    let mut changed = Vec::with_capacity(entities.len());
    let mut removed = Vec::new();
    for (id, entity) in entities {
        match entity {
            Some(entity) => changed.push((id, entity.state.clone())),
            None => removed.push(id),
        }
    }
    // Every player is in one group, and that group sees every entity.
    let interest = Default::default();
    TickOutput { tick, changed, removed, acks: players.poll_input_acks(), interest }
}

/// Every part hands over its changes at this one moment, so an action's id is always saved with its
/// effects.
pub(super) fn take_writes(cx: &mut Context<'_>, players: &mut Players) -> Vec<Write> {
    cx.hooks.sync_state(cx.now);
    let lifecycle = cx.hooks.lifecycle();
    let meta = Meta {
        commit: players.last_commit(),
        last_ticket: players.last_ticket(),
        game_version: lifecycle.version().unwrap_or_default().into(),
        closed: lifecycle.is_closed(),
        journal: players.cut_journal(cx.world.time_ms()),
        last_inputs: players.cut_last_inputs(),
    };
    let mut writes = vec![write::meta(meta, cx.world.counters())];
    cx.world.drain_unsaved(|record| writes.push(write::world_record(record)));
    if let Some(json) = cx.hooks.poll_unsaved_state() {
        writes.push(write::state(json));
    }
    players.handle_cut(&mut writes);
    writes
}

pub(super) fn summary(cx: &Context<'_>, players: &Players) -> Summary {
    let locked = cx.world.is_locked() || !cx.hooks.lifecycle().is_open();
    let mut summary = Summary {
        locked,
        closed: cx.hooks.lifecycle().is_closed(),
        game_version: cx.room.game.version().into(),
        refused: players.refused(),
        ..Summary::default()
    };
    for seat in players.seats().iter() {
        summary.seated.push(seat.player().clone());
        if seat.conn().is_some() {
            summary.players.push(seat.player().clone());
        }
    }
    summary
}
