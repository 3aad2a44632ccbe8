//! Collects what a room's parts have changed, for each save.

use std::sync::Arc;

use link::save::{Claim, FORMAT_WITH_ALARMS, Listing, Save, Summary, Write};
use telemetry::RoomLog;

use super::effects::Parts;
use crate::context::{Context, RoomInfo};
use crate::format::write;
use crate::players::Players;
use crate::saved::Meta;

/// What one save of a room must know of the earlier ones.
pub(super) struct Snapshots {
    /// The format of the room's records, but for those of `room.state`.
    format: u32,
    listing: StoredListing,
    /// The lines of the room's own log that wait for the next save.
    room_log: RoomLog,
}

impl Snapshots {
    pub(super) fn new(format: u32, claim: &Claim, room_log: RoomLog) -> Self {
        Self { format, listing: StoredListing::new(claim.format), room_log }
    }

    pub(super) fn has_unsaved_log(&self) -> bool {
        !self.room_log.is_empty()
    }

    /// Makes the next save. With `release`, it is the last, and gives the room up.
    pub(super) fn cut(&mut self, parts: Parts<'_>, release: bool) -> Save {
        let Parts { mut cx, players, mailbox, .. } = parts;
        let writes = take_writes(&mut cx, players, &mut self.format);
        let summary = summary(&cx, players);
        let is_open = cx.hooks.lifecycle().is_open();
        let meta = cx.world.listing().filter(|_| is_open);
        let listing = self.listing.take_change(meta, cx.room);
        let next_alarm = cx.world.scheduler().next_alarm().filter(|_| is_open);
        let cut = cx.saver.handle_cut(cx.now);
        let mut log = self.room_log.take();
        log.extend(cut.fact_lines);
        Save {
            room: cx.room.id.clone(),
            epoch: cx.room.epoch,
            seq: cut.seq,
            format: self.format.max(write::format_of_state(cx.hooks.state_form())),
            writes,
            log,
            summary,
            mail: mailbox.handle_cut(cut.seq, next_alarm, release),
            listing,
            release,
        }
    }
}

/// Every part hands over its changes at this one moment, so an action's id is always saved with its
/// effects. `format` is raised if a record needs a newer one.
fn take_writes(cx: &mut Context<'_>, players: &mut Players, format: &mut u32) -> Vec<Write> {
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
struct StoredListing(Option<Option<Listing>>);

impl StoredListing {
    /// What the store has is known only for a room whose format has no listing.
    fn new(format: u32) -> Self {
        Self((format < FORMAT_WITH_ALARMS).then_some(None))
    }

    /// The entry to store, if the store does not have it.
    fn take_change(&mut self, meta: Option<&Arc<str>>, room: &RoomInfo) -> Option<Option<Listing>> {
        let max_players = room.game.seats(room.shared.config.max_players) as u64;
        let wanted = Some(meta.map(|meta| Listing { max_players, meta: meta.to_string() }));
        if self.0 == wanted {
            return None;
        }
        self.0 = wanted.clone();
        wanted
    }
}

fn summary(cx: &Context<'_>, players: &Players) -> Summary {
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
