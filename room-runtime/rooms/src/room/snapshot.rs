//! Collects what a room's parts have changed, for each save.

use std::sync::Arc;

use link::save::{FORMAT_WITH_ALARMS, Listing, Summary, Write};

use crate::context::{Context, RoomInfo};
use crate::format::write;
use crate::players::Players;
use crate::saved::Meta;

/// Every part hands over its changes at this one moment, so an action's id is always saved with its
/// effects. `format` is raised if a record needs a newer one.
pub(super) fn take_writes(
    cx: &mut Context<'_>,
    players: &mut Players,
    format: &mut u32,
) -> Vec<Write> {
    let lifecycle = cx.hooks.lifecycle();
    let meta = Meta {
        commit: players.last_commit(),
        last_ticket: players.last_ticket(),
        game_version: lifecycle.version().unwrap_or_default().into(),
        closed: lifecycle.is_closed(),
        result: players.result().cloned(),
        journal: players.cut_journal(cx.world.time_ms()),
        last_inputs: players.cut_last_inputs(),
    };
    let mut writes = vec![write::meta(meta, cx.world.counters())];
    cx.world.drain_unsaved(|record| {
        *format = write::format_of(&record).max(*format);
        writes.push(write::world_record(record));
    });
    if let Some(unsaved) = cx.hooks.poll_unsaved_state() {
        writes.extend(write::state(unsaved));
    }
    players.handle_cut(&mut writes);
    writes
}

/// The room's entry in the lobby, as the store has it.
pub(super) struct StoredListing(Option<Option<Listing>>);

impl StoredListing {
    /// What the store has is known only for a room whose format has no listing.
    pub(super) fn new(format: u32) -> Self {
        Self((format < FORMAT_WITH_ALARMS).then_some(None))
    }

    /// The entry to store, if the store does not have it.
    pub(super) fn take_change(
        &mut self,
        meta: Option<&Arc<str>>,
        room: &RoomInfo,
    ) -> Option<Option<Listing>> {
        let max_players = room.game.seats(room.shared.config.max_players) as u64;
        let wanted = Some(meta.map(|meta| Listing { max_players, meta: meta.to_string() }));
        if self.0 == wanted {
            return None;
        }
        self.0 = wanted.clone();
        wanted
    }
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
