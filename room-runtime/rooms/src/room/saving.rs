//! When a room is saved, and what goes into the save. A room has one save in flight.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::Duration;

use link::save::{Save, Summary, Write};
use link::worker::RoomOutput;
use rules::{Board, Change};
use telemetry::events::RoomUnloaded;
use telemetry::{Draft, Event};
use wire::clock::Time;

use super::Room;
use crate::format::write;
use crate::script::Script;
use crate::world::{Agenda, World};

pub(super) struct Saver {
    format: u32,
    durable: u64,
    /// The last save that was cut. It is in flight while it is above `durable`.
    cut: u64,
    cut_at: Time,
    has_cut_last: bool,
    /// Something waits in the gate for the next save.
    is_demanded: bool,
    /// Events that wait for the next save, and those that wait for the save in flight.
    uncut_facts: Vec<Draft>,
    cut_facts: Vec<Draft>,
    unsaved_pages: BTreeSet<u64>,
    /// As last saved. Both are replaced when they change, so a pointer tells.
    agenda: Arc<Agenda>,
    state: Arc<str>,
}

impl Saver {
    pub(super) fn new(
        durable: u64,
        format: u32,
        world: &World,
        script: &Script,
        now: Time,
    ) -> Self {
        let (agenda, state, unsaved_pages) =
            (world.agenda.clone(), script.state().clone(), BTreeSet::new());
        Self {
            format,
            durable,
            cut: durable,
            cut_at: now,
            has_cut_last: false,
            is_demanded: false,
            uncut_facts: Vec::new(),
            cut_facts: Vec::new(),
            unsaved_pages,
            agenda,
            state,
        }
    }

    /// Asks for a save at once, and gives its number.
    pub(super) fn demand_save(&mut self) -> u64 {
        self.is_demanded = true;
        self.cut + 1
    }

    pub(super) fn is_durable(&self, seq: u64) -> bool {
        seq <= self.durable
    }

    pub(super) fn has_cut_last(&self) -> bool {
        self.has_cut_last
    }

    pub(super) fn note_change(&mut self, change: &Change) {
        self.unsaved_pages.extend(
            change.added.iter().chain(&change.removed).map(|placed| Board::page_of(placed.tile.id)),
        );
    }
}

/// Intervals end on a grid, so that many rooms share a transaction. It has two points in an
/// interval, so that not all rooms save in one tick.
fn has_interval_passed(interval: Duration, cut_at: Time, now: Time) -> bool {
    let point = |time: Time| (2 * time.as_nanos()).checked_div(interval.as_nanos());
    point(now).zip(point(cut_at)).is_none_or(|(now, cut)| now >= cut + 2)
}

impl Room {
    /// Logs an event that others will act on. It goes into the room's own log with the next save,
    /// and to stdout once that save is durable, so that no crash can take back what it says.
    pub(super) fn log_fact(&mut self, event: impl Event) {
        self.saver.demand_save();
        self.saver.uncut_facts.push(self.log.draft(event));
    }

    fn has_unsaved(&self) -> bool {
        let agenda = &self.world.agenda;
        self.world.entities.has_unsaved()
            || self.world.overrides.has_unsaved()
            || self.ledger.has_unsaved()
            || !self.room_log.is_empty()
            || self.script.is_state_unread()
            || !Arc::ptr_eq(&self.saver.state, self.script.state())
            || !Arc::ptr_eq(&self.saver.agenda, agenda)
            // The room's clock is part of what a timer is.
            || !agenda.timers.is_empty()
    }

    pub(super) fn poll_save(&mut self) -> Option<Save> {
        let is_due = self.saver.is_demanded
            || self.leaving.is_some()
            || (has_interval_passed(self.shared.config.save_interval, self.saver.cut_at, self.now)
                && self.has_unsaved());
        if !is_due || self.saver.cut > self.saver.durable || self.saver.has_cut_last {
            return None;
        }
        self.shared.activity.set_system("save");
        if let Some(leaving) = &self.leaving {
            self.log_fact(RoomUnloaded { reason: leaving.reason });
        }
        let writes = self.take_writes();
        self.saver.cut += 1;
        (self.saver.cut_at, self.saver.is_demanded, self.saver.has_cut_last) =
            (self.now, false, self.leaving.is_some());
        for connection in self.players.iter_mut().filter_map(|player| player.connection.as_mut()) {
            connection.saving = connection.applied;
        }

        let summary = Summary {
            players: self
                .players
                .iter()
                .filter(|player| player.connection.is_some())
                .map(|player| player.id.clone())
                .collect(),
            seated: self.players.iter().map(|player| player.id.clone()).collect(),
            locked: self.world.scalars.locked || self.meta.closed || !self.is_created(),
        };
        let (room, epoch, seq, release) =
            (self.id.clone(), self.epoch, self.saver.cut, self.saver.has_cut_last);
        self.saver.cut_facts = std::mem::take(&mut self.saver.uncut_facts);
        let mut log = self.room_log.take();
        log.extend(self.saver.cut_facts.iter().map(|fact| fact.line().to_owned()));
        Some(Save { room, epoch, seq, format: self.saver.format, writes, log, summary, release })
    }

    fn take_writes(&mut self) -> Vec<Write> {
        self.read_state();
        let (world, saver) = (&mut *self.world, &mut self.saver);
        let mut writes = vec![write::meta(&self.meta, world.scalars)];
        writes.extend(world.entities.drain_unsaved().map(|(id, entity)| write::entity(id, entity)));
        let overrides = world.overrides.drain_unsaved();
        writes.extend(overrides.map(|(chunk, cells)| write::overrides(chunk, cells)));
        for number in std::mem::take(&mut saver.unsaved_pages) {
            writes.push(write::page(number, world.board.page(number)));
        }
        if !Arc::ptr_eq(&saver.agenda, &world.agenda) {
            saver.agenda = world.agenda.clone();
            writes.push(write::agenda(&saver.agenda));
        }
        if !Arc::ptr_eq(&saver.state, self.script.state()) {
            saver.state = self.script.state().clone();
            writes.push(write::state(&saver.state));
        }
        writes.extend(self.ledger.take_writes());
        writes
    }

    /// The save in flight is durable. `true` if it was the room's last.
    pub(crate) fn handle_saved(&mut self) -> bool {
        assert!(self.saver.cut > self.saver.durable, "no save of {} is in flight", self.id);
        self.saver.durable = self.saver.cut;
        self.saver.cut_facts.drain(..).for_each(|fact| self.log.publish(fact));
        for connection in self.players.iter_mut().filter_map(|player| player.connection.as_mut()) {
            connection.answered = connection.saving;
        }
        self.send(RoomOutput::Durable(self.saver.durable));
        self.saver.has_cut_last
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn rooms_fall_into_step_and_none_waits_longer_than_the_interval() {
        let ms = Duration::from_millis;
        let next = |cut_at| (0..).find(|now| has_interval_passed(ms(500), ms(cut_at), ms(*now)));
        assert_eq!([0, 10, 249, 250, 510].map(next), [500, 500, 500, 750, 1000].map(Some));
    }
}
