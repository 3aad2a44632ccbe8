//! Which entities one client has, and so what it must be sent in each tick.
//!
//! An entity that comes into sight is sent whole, one that stays in sight is sent as a change, and
//! one that leaves it is sent as removed. Viewers who see everything share one copy of the tick's changes,
//! and those who see all that their team does share most of theirs.

use link::interest::Vantage;
use wire::{EntityId, Protocol, Visible};

use crate::delta::{Delta, Scene};
use crate::interest::{Admission, Point, Viewpoint, is_within};
use crate::mirror::Changed;

/// A sweep looks at every entity, also at those at rest. To keep sweeps rare, a viewer's movement
/// causes one only after this many millimetres.
pub(crate) const SWEEP_STEP: f64 = 1000.0;

/// The egress thread's record of one client's entities.
///
/// From its first `update` on, it must get one in every tick, and each delta must reach the client.
pub(crate) struct Replica {
    character: Option<EntityId>,
    vantage: Vantage,
    holdings: Holdings,
    needs_sweep: bool,
    /// Whether the last update has left it with every entity that its team may see.
    has_all_of_team: bool,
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
            has_all_of_team: false,
            swept_from: None,
        }
    }

    pub(crate) fn set_vantage(&mut self, vantage: Vantage) {
        self.vantage = vantage;
        self.needs_sweep = true;
        self.has_all_of_team = false;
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
        let is_all_in_range =
            eye.is_none_or(|eye| visibility.is_in_range(&viewpoint, mirror.far_corner(eye)));
        if is_all_in_range && self.keeps_all(scene) {
            // Nothing is out of range, which is all that a sweep could find.
            self.swept_from = eye.or(self.swept_from);
            delta.choose_all_entries(mirror, protocol);
            return;
        }

        // Where all is in range, and stays there, a sweep could find nothing new.
        let must_sweep = if is_all_in_range {
            !self.has_all_of_team
        } else {
            self.needs_sweep || self.has_moved_to(eye)
        };
        let holdings = &mut self.holdings;
        for removed in mirror.removed() {
            holdings.set(removed.slot, removed.id, None, scene, delta);
        }
        let team = self.vantage.team.as_ref();
        let sees_beyond_team = || {
            self.vantage.sees_all
                || character.is_some_and(|id| visibility.admission(team, id) == Admission::None)
        };
        if visibility.restricts_any() && !sees_beyond_team() {
            // If the client has any other, it or the vantage has changed, and it is removed below.
            let changes = delta.of_team(scene, team, protocol);
            if self.has_all_of_team && is_all_in_range && !scene.secrets.are_kept() {
                delta.own_entries().copy_from(&changes.steady_entries);
            } else {
                for &index in &changes.steady {
                    holdings.follow(
                        &mirror.changed()[index],
                        Admission::Team,
                        scene,
                        &viewpoint,
                        delta,
                    );
                }
            }
            for &(index, admission) in &changes.others {
                holdings.follow(&mirror.changed()[index], admission, scene, &viewpoint, delta);
            }
        } else {
            for changed in mirror.changed() {
                holdings.follow(
                    changed,
                    visibility.admission(team, changed.id),
                    scene,
                    &viewpoint,
                    delta,
                );
            }
        }
        for id in visibility.changed() {
            let slot = mirror.slot_of(*id).expect("only an entity that exists gets an audience");
            holdings.reconcile(slot, scene, &viewpoint, delta);
        }
        self.has_all_of_team = is_all_in_range;
        if must_sweep || is_all_in_range {
            self.needs_sweep = false;
            self.swept_from = eye;
        }
        if must_sweep {
            for slot in 0..mirror.slot_count() {
                holdings.reconcile(slot, scene, &viewpoint, delta);
            }
        }
    }

    /// Whether the client has every entity whole, and this tick takes none from it but by distance.
    fn keeps_all(&self, scene: Scene<'_>) -> bool {
        let Scene { mirror, secrets, visibility } = scene;
        if self.needs_sweep || secrets.are_kept() || self.holdings.count != mirror.entity_count() {
            return false;
        }
        mirror.removed().is_empty() && visibility.changed().is_empty()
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
    /// For an entity that this tick has written.
    #[inline]
    fn follow(
        &mut self,
        changed: &Changed,
        admission: Admission,
        scene: Scene<'_>,
        from: &Viewpoint<'_>,
        delta: &mut Delta,
    ) {
        match (
            self.slots[changed.slot],
            wanted(scene, from, changed.id, changed.position, admission),
        ) {
            (None, None) => {}
            (Some(Visible::All), Some(Visible::All)) => {
                let entry = scene.mirror.entry(changed, self.protocol);
                if !entry.is_empty() {
                    delta.own_entries().add_encoded(changed.id, entry);
                }
            }
            (_, wanted) => self.set(changed.slot, changed.id, wanted, scene, delta),
        }
    }

    /// For an entity that this tick has not written, or whose change the client has been sent.
    fn reconcile(
        &mut self,
        slot: usize,
        scene: Scene<'_>,
        from: &Viewpoint<'_>,
        delta: &mut Delta,
    ) {
        let Some(entity) = scene.mirror.entity_in(slot) else { return };
        if self.slots[slot].is_none() && !scene.visibility.is_in_range(from, entity.state.position)
        {
            return;
        }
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
            (Some(_), None) => delta.add_removed(id),
            (None, Some(Visible::All)) => {
                let entity = scene.mirror.entity_in(slot).expect("only one that exists is wanted");
                delta.own_entries().add_change(id, None, &entity.state);
            }
            (_, Some(access)) => {
                let old = held.map(|access| scene.secrets.before(id, access));
                let new = scene.secrets.now(id, access);
                if old.as_ref() != Some(&new) {
                    delta.own_entries().add_change(id, old.as_ref(), &new);
                }
            }
        }
    }
}
