//! Which entities one client has, and so what it must be sent in each tick.
//!
//! An entity that comes into sight is sent whole, one that stays in sight is sent as a change, and
//! one that leaves it is sent as removed. Viewers who see everything share one copy of the tick's changes.

use std::rc::Rc;

use link::interest::{Team, Vantage};
use rustc_hash::FxHashMap;
use wire::{EntityId, Entries, Protocol, StateHeader, Visible};

use crate::interest::{Admission, Point, Viewpoint, Visibility, is_within};
use crate::mirror::{Mirror, PerProtocol};
use crate::secrets::Secrets;

/// A sweep looks at every entity, also at those at rest. To keep sweeps rare, a viewer's movement
/// causes one only after this many millimetres.
pub(crate) const SWEEP_STEP: f64 = 1000.0;

/// A room's entities in one tick, and who may see them.
#[derive(Clone, Copy)]
pub(crate) struct Scene<'a> {
    pub mirror: &'a Mirror,
    pub secrets: &'a Secrets,
    pub visibility: &'a Visibility,
}

/// What one viewer is sent in one tick. All viewers take turns with one, so a tick allocates nothing.
///
/// Call `start_tick` once for each tick of a room. Then, for each viewer, fill it with
/// [`Replica::update`], and read it with `is_empty` and `write_message`.
#[derive(Default)]
pub(crate) struct Delta {
    own_entries: Entries,
    removed: Vec<EntityId>,
    /// All of the tick's changes, gathered when first needed.
    shared_entries: PerProtocol<Entries>,
    are_gathered: PerProtocol<bool>,
    /// Which of those the viewer gets in place of its own.
    chosen: Option<usize>,
    /// For each team, the admission of each entity that has changed, worked out when first needed.
    admissions: FxHashMap<Option<Team>, Rc<[Admission]>>,
}

impl Delta {
    pub(crate) fn start_tick(&mut self) {
        self.are_gathered = PerProtocol::default();
        self.admissions.clear();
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

    /// `None` if every team may see every entity.
    fn admissions(&mut self, scene: Scene<'_>, team: Option<&Team>) -> Option<Rc<[Admission]>> {
        let Scene { mirror, visibility, .. } = scene;
        let work_out =
            || mirror.changed().iter().map(|one| visibility.admission(team, one.id)).collect();
        visibility
            .restricts_any()
            .then(|| self.admissions.entry(team.cloned()).or_insert_with(work_out).clone())
    }

    fn choose_all_entries(&mut self, mirror: &Mirror, protocol: Protocol) {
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
}

/// The egress thread's record of one client's entities.
///
/// From its first `update` on, it must get one in every tick, and each delta must reach the client.
pub(crate) struct Replica {
    character: Option<EntityId>,
    vantage: Vantage,
    holdings: Holdings,
    needs_sweep: bool,
    /// Where the character stood at the last sweep.
    swept_from: Option<Point>,
}

/// What a client has.
struct Holdings {
    protocol: Protocol,
    /// For each slot of the mirror: if the client has the entity, the most private components that it has of it.
    slots: Vec<Option<Visible>>,
    count: usize,
}

impl Replica {
    /// A client that has no entities yet.
    pub(crate) fn new(protocol: Protocol, character: Option<EntityId>) -> Self {
        Self {
            character,
            vantage: Vantage::default(),
            holdings: Holdings { protocol, slots: Vec::new(), count: 0 },
            needs_sweep: true,
            swept_from: None,
        }
    }

    pub(crate) fn set_vantage(&mut self, vantage: Vantage) {
        self.vantage = vantage;
        self.needs_sweep = true;
    }

    /// Fills `delta` with what brings the client up to date.
    pub(crate) fn update(&mut self, scene: Scene<'_>, delta: &mut Delta) {
        let Scene { mirror, visibility, .. } = scene;
        let protocol = self.holdings.protocol;
        delta.start_viewer(protocol);
        self.holdings.slots.resize(mirror.slot_count(), None);

        let character = self.character;
        let eye = character.filter(|_| !self.vantage.sees_all).and_then(|id| mirror.position(id));
        let viewpoint = Viewpoint { vantage: &self.vantage, character, eye };
        if self.keeps_all(scene, &viewpoint) {
            // Nothing is out of range, which is all that a sweep could find.
            self.swept_from = eye.or(self.swept_from);
            delta.choose_all_entries(mirror, protocol);
            return;
        }

        let must_sweep = self.needs_sweep || self.has_moved_to(eye);
        let holdings = &mut self.holdings;
        for removed in mirror.removed() {
            holdings.set(removed.slot, removed.id, None, scene, delta);
        }
        let admissions = delta.admissions(scene, self.vantage.team.as_ref());
        for (index, changed) in mirror.changed().iter().enumerate() {
            let admission = admissions.as_ref().map_or(Admission::Team, |all| all[index]);
            let wanted = wanted(scene, &viewpoint, changed.id, changed.position, admission);
            match (holdings.slots[changed.slot], wanted) {
                (None, None) => {}
                (Some(Visible::All), Some(Visible::All)) => {
                    let entry = mirror.entry(changed, protocol);
                    if !entry.is_empty() {
                        delta.own_entries.add_encoded(changed.id, entry);
                    }
                }
                _ => holdings.set(changed.slot, changed.id, wanted, scene, delta),
            }
        }
        for id in visibility.changed() {
            let slot = mirror.slot_of(*id).expect("only an entity that exists gets an audience");
            holdings.reconcile(slot, scene, &viewpoint, delta);
        }
        if must_sweep {
            self.needs_sweep = false;
            self.swept_from = eye;
            for slot in 0..mirror.slot_count() {
                holdings.reconcile(slot, scene, &viewpoint, delta);
            }
        }
    }

    /// Whether the client has every entity whole, and keeps them all.
    fn keeps_all(&self, scene: Scene<'_>, viewpoint: &Viewpoint<'_>) -> bool {
        let Scene { mirror, secrets, visibility } = scene;
        if self.needs_sweep || secrets.are_kept() || self.holdings.count != mirror.entity_count() {
            return false;
        }
        if !mirror.removed().is_empty() || !visibility.changed().is_empty() {
            return false;
        }
        viewpoint.eye.is_none_or(|eye| visibility.is_in_range(viewpoint, mirror.far_corner(eye)))
    }

    fn has_moved_to(&self, eye: Option<Point>) -> bool {
        let (Some(eye), Some(swept_from)) = (eye, self.swept_from) else { return false };
        !is_within(eye, swept_from, SWEEP_STEP)
    }
}

/// What a viewer should have of an entity.
#[inline]
fn wanted(
    scene: Scene<'_>,
    from: &Viewpoint<'_>,
    id: EntityId,
    position: Point,
    admission: Admission,
) -> Option<Visible> {
    if !scene.visibility.sees(from, id, position, admission) {
        return None;
    }
    Some(if scene.secrets.are_kept() {
        scene.visibility.access(from.vantage, id)
    } else {
        Visible::All
    })
}

impl Holdings {
    /// For an entity that this tick has not written, or whose change the client has been sent.
    fn reconcile(
        &mut self,
        slot: usize,
        scene: Scene<'_>,
        from: &Viewpoint<'_>,
        delta: &mut Delta,
    ) {
        let Some(entity) = scene.mirror.entity_in(slot) else { return };
        let admission = scene.visibility.admission(from.vantage.team.as_ref(), entity.id);
        let wanted = wanted(scene, from, entity.id, entity.state.position, admission);
        if wanted != self.slots[slot] {
            self.set(slot, entity.id, wanted, scene, delta);
        }
    }

    /// Takes the client from what it had of an entity before this tick to what it should have.
    fn set(
        &mut self,
        slot: usize,
        id: EntityId,
        wanted: Option<Visible>,
        scene: Scene<'_>,
        delta: &mut Delta,
    ) {
        let held = std::mem::replace(&mut self.slots[slot], wanted);
        self.count = self.count + usize::from(wanted.is_some()) - usize::from(held.is_some());
        match (held, wanted) {
            (None, None) => {}
            (Some(_), None) => delta.removed.push(id),
            (None, Some(Visible::All)) => {
                let entity = scene.mirror.entity_in(slot).expect("only one that exists is wanted");
                delta.own_entries.add_change(id, None, &entity.state);
            }
            (_, Some(access)) => {
                let old = held.map(|access| scene.secrets.before(id, access));
                let new = scene.secrets.now(id, access);
                if old.as_ref() != Some(&new) {
                    delta.own_entries.add_change(id, old.as_ref(), &new);
                }
            }
        }
    }
}
