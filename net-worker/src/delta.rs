//! What one viewer is sent in one tick, and the parts of that which viewers share.

use std::rc::Rc;

use link::interest::Team;
use rustc_hash::{FxHashMap, FxHashSet};
use wire::{EntityId, Entries, Protocol, StateHeader};

use crate::interest::{Admission, Visibility};
use crate::mirror::{Mirror, PerProtocol};
use crate::secrets::Secrets;

/// A room's entities in one tick, and who may see them.
#[derive(Clone, Copy)]
pub(crate) struct Scene<'a> {
    pub mirror: &'a Mirror,
    pub secrets: &'a Secrets,
    pub visibility: &'a Visibility,
}

/// The changes of one tick that anyone of a team may see, by their indices in [`Mirror::changed`].
#[derive(Default)]
pub(crate) struct TeamChanges {
    /// Of entities that the whole team may see, and that it could see in the tick before too.
    pub steady: Vec<usize>,
    /// Those, encoded.
    pub steady_entries: Entries,
    pub others: Vec<(usize, Admission)>,
}

impl TeamChanges {
    fn gather(
        Scene { mirror, visibility, .. }: Scene<'_>,
        team: Option<&Team>,
        protocol: Protocol,
    ) -> Self {
        let unsteady: FxHashSet<_> = visibility.changed().iter().collect();
        let mut changes = Self::default();
        changes.steady_entries.start(protocol);
        for (index, changed) in mirror.changed().iter().enumerate() {
            let entry = mirror.entry(changed, protocol);
            match visibility.admission(team, changed.id) {
                Admission::None => {}
                Admission::Team if !entry.is_empty() && !unsteady.contains(&changed.id) => {
                    changes.steady.push(index);
                    changes.steady_entries.add_encoded(changed.id, entry);
                }
                admission => changes.others.push((index, admission)),
            }
        }
        changes
    }
}

/// All viewers take turns with one, so a tick of a room that hides nothing allocates nothing.
///
/// Call `start_tick` once for each tick of a room. Then, for each viewer, call `start_viewer`, fill it, and read
/// it with `is_empty` and `write_message`.
#[derive(Default)]
pub(crate) struct Delta {
    own_entries: Entries,
    removed: Vec<EntityId>,
    /// All of the tick's changes, gathered when first needed.
    shared_entries: PerProtocol<Entries>,
    are_gathered: PerProtocol<bool>,
    /// Which of those the viewer gets in place of its own.
    chosen: Option<usize>,
    /// These too are gathered when first needed.
    by_team: FxHashMap<(Option<Team>, Protocol), Rc<TeamChanges>>,
}

impl Delta {
    pub(crate) fn start_tick(&mut self) {
        self.are_gathered = PerProtocol::default();
        self.by_team.clear();
    }

    pub(crate) fn start_viewer(&mut self, protocol: Protocol) {
        self.own_entries.start(protocol);
        self.removed.clear();
        self.chosen = None;
    }

    pub(crate) fn own_entries(&mut self) -> &mut Entries {
        &mut self.own_entries
    }

    pub(crate) fn add_removed(&mut self, id: EntityId) {
        self.removed.push(id);
    }

    pub(crate) fn of_team(
        &mut self,
        scene: Scene<'_>,
        team: Option<&Team>,
        protocol: Protocol,
    ) -> Rc<TeamChanges> {
        let gather = || Rc::new(TeamChanges::gather(scene, team, protocol));
        self.by_team.entry((team.cloned(), protocol)).or_insert_with(gather).clone()
    }

    /// Gives the viewer every change, in place of its own entries.
    pub(crate) fn choose_all_entries(&mut self, mirror: &Mirror, protocol: Protocol) {
        let index = protocol as usize;
        self.chosen = Some(index);
        if std::mem::replace(&mut self.are_gathered[index], true) {
            return;
        }
        let entries = &mut self.shared_entries[index];
        entries.start(protocol);
        for changed in mirror.changed() {
            entries.add_encoded(changed.id, mirror.entry(changed, protocol));
        }
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.entries().is_empty() && self.removed.is_empty()
    }

    pub(crate) fn write_message(&self, out: &mut Vec<u8>, header: StateHeader) {
        self.entries().write_message(out, header, &self.removed);
    }

    fn entries(&self) -> &Entries {
        self.chosen.map_or(&self.own_entries, |index| &self.shared_entries[index])
    }
}
