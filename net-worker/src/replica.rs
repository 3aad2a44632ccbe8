//! Which entities one client has, and so what it must be sent in each tick.
//!
//! An entity that comes into sight is sent whole, one that stays in sight is sent as a change, and
//! one that leaves it is sent as removed. Viewers who see all that their group may see share one
//! copy of the tick's changes.

use link::worker::Group;
use rustc_hash::FxHashMap;
use wire::{EntityId, Entries, Protocol, StateHeader};

use crate::interest::{Point, Viewpoint, Visibility, is_within};
use crate::mirror::Mirror;

/// A sweep looks at every entity, also at those at rest. To keep sweeps rare, a viewer's movement
/// causes one only after this many millimetres.
pub(crate) const SWEEP_STEP: f64 = 1000.0;

/// A room's entities in one tick, and who may see them.
#[derive(Clone, Copy)]
pub(crate) struct Scene<'a> {
    pub mirror: &'a Mirror,
    pub visibility: &'a Visibility,
}

/// Viewers with the same key are sent the same changes. Groups from which nothing is hidden count as one.
type SharedKey = (Option<Group>, Protocol);

/// What one viewer is sent in one tick. All viewers take turns with one, so a tick allocates nothing.
///
/// Call `start_tick` once for each tick of a room. Then, for each viewer, fill it with
/// [`Replica::update`], and read it with `is_empty` and `write_message`.
#[derive(Default)]
pub(crate) struct Delta {
    own_entries: Entries,
    removed: Vec<EntityId>,
    /// The tick's changes for each key, gathered when first needed. Those that no key names are spare.
    shared_entries: Vec<Entries>,
    shared_by_key: FxHashMap<SharedKey, usize>,
    /// Which of those the viewer gets in place of its own.
    chosen: Option<usize>,
}

impl Delta {
    pub(crate) fn start_tick(&mut self) {
        self.shared_by_key.clear();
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

    fn start_viewer(&mut self, protocol: Protocol) {
        self.own_entries.start(protocol);
        self.removed.clear();
        self.chosen = None;
    }

    /// Gives the viewer every change that its group may see.
    fn choose_group_entries(&mut self, scene: Scene<'_>, group: Group, protocol: Protocol) {
        let Scene { mirror, visibility } = scene;
        let limited_to = (visibility.hidden_from(group) > 0).then_some(group);
        let next = self.shared_by_key.len();
        let index = *self.shared_by_key.entry((limited_to, protocol)).or_insert(next);
        self.chosen = Some(index);
        if index < next {
            return;
        }
        if index == self.shared_entries.len() {
            self.shared_entries.push(Entries::default());
        }
        let entries = &mut self.shared_entries[index];
        entries.start(protocol);
        for changed in mirror.changed() {
            if limited_to.is_none_or(|group| visibility.admits(group, changed.id)) {
                entries.add_encoded(changed.id, mirror.entry(changed, protocol));
            }
        }
    }
}

/// The egress thread's record of one client's entities.
///
/// From its first `update` on, it must get one in every tick, and each delta must reach the client.
pub(crate) struct Replica {
    protocol: Protocol,
    character: Option<EntityId>,
    group: Group,
    /// Whether the client has the entity, for each slot of the mirror.
    knows: Vec<bool>,
    known_count: usize,
    needs_sweep: bool,
    /// Where the character stood at the last sweep.
    swept_from: Option<Point>,
}

impl Replica {
    /// A client that has no entities yet.
    pub(crate) fn new(protocol: Protocol, character: Option<EntityId>) -> Self {
        Self {
            protocol,
            character,
            group: Group::default(),
            knows: Vec::new(),
            known_count: 0,
            needs_sweep: true,
            swept_from: None,
        }
    }

    pub(crate) fn join_group(&mut self, group: Group) {
        if group != self.group {
            self.group = group;
            self.needs_sweep = true;
        }
    }

    /// Fills `delta` with what brings the client up to date.
    pub(crate) fn update(&mut self, scene: Scene<'_>, delta: &mut Delta) {
        let Scene { mirror, visibility } = scene;
        delta.start_viewer(self.protocol);
        self.knows.resize(mirror.slot_count(), false);
        self.needs_sweep |= visibility.has_new_distance();

        let eye = self.character.and_then(|character| mirror.position(character));
        let viewpoint = Viewpoint { group: self.group, character: self.character, eye };
        if self.can_share_group_entries(scene, &viewpoint) {
            // Nothing is out of range, which is all that a sweep could find.
            self.swept_from = eye.or(self.swept_from);
            delta.choose_group_entries(scene, self.group, self.protocol);
            return;
        }

        for removed in mirror.removed() {
            if self.knows[removed.slot] {
                self.forget(removed.slot, removed.id, delta);
            }
        }
        for changed in mirror.changed() {
            let is_seen = visibility.sees(&viewpoint, changed.id, changed.position);
            if is_seen && self.knows[changed.slot] {
                delta.own_entries.add_encoded(changed.id, mirror.entry(changed, self.protocol));
            } else if is_seen || self.knows[changed.slot] {
                self.reconcile(changed.slot, scene, &viewpoint, delta);
            }
        }
        for id in visibility.changed_audiences() {
            let slot = mirror.slot_of(*id).expect("only an entity that exists gets an audience");
            self.reconcile(slot, scene, &viewpoint, delta);
        }
        if self.needs_sweep || self.has_moved_to(eye) {
            self.needs_sweep = false;
            self.swept_from = eye;
            for slot in 0..mirror.slot_count() {
                self.reconcile(slot, scene, &viewpoint, delta);
            }
        }
    }

    /// Whether the client has exactly the entities that its group may see, and keeps them all.
    fn can_share_group_entries(&self, scene: Scene<'_>, viewpoint: &Viewpoint) -> bool {
        let Scene { mirror, visibility } = scene;
        if self.needs_sweep {
            return false;
        }
        if !mirror.removed().is_empty() || !visibility.changed_audiences().is_empty() {
            return false;
        }
        // A concealed character is the one entity that a viewer may have and its group may not.
        if self.character.is_some_and(|character| !visibility.admits(self.group, character)) {
            return false;
        }
        if self.known_count != mirror.entity_count() - visibility.hidden_from(self.group) {
            return false;
        }
        viewpoint.eye.is_none_or(|eye| visibility.is_in_range(viewpoint, mirror.far_corner(eye)))
    }

    fn has_moved_to(&self, eye: Option<Point>) -> bool {
        let (Some(eye), Some(swept_from)) = (eye, self.swept_from) else { return false };
        !is_within(eye, swept_from, SWEEP_STEP)
    }

    /// Sends an entity whole if it has come into sight, and as removed if it has left it.
    fn reconcile(&mut self, slot: usize, scene: Scene<'_>, from: &Viewpoint, delta: &mut Delta) {
        let Some(entity) = scene.mirror.entity_in(slot) else { return };
        let is_seen = scene.visibility.sees(from, entity.id, entity.state.position);
        if is_seen && !self.knows[slot] {
            self.knows[slot] = true;
            self.known_count += 1;
            delta.own_entries.add_change(entity.id, None, &entity.state);
        } else if !is_seen && self.knows[slot] {
            self.forget(slot, entity.id, delta);
        }
    }

    fn forget(&mut self, slot: usize, id: EntityId, delta: &mut Delta) {
        self.knows[slot] = false;
        self.known_count -= 1;
        delta.removed.push(id);
    }
}
