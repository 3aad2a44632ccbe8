//! Answers one question: does this viewer see this entity?
//!
//! The sim sends its decisions as a [`link::interest::Interest`] with each tick. Nothing here knows
//! why an entity is concealed, and nothing here encodes.

use link::interest::{Audience, Keeper, Team, Vantage};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;
use wire::{EntityId, Visible};

const MILLIMETRES_PER_METRE: f64 = 1000.0;

/// A position, in millimetres.
pub(crate) type Point = [i64; 3];

pub(crate) fn is_within(a: Point, b: Point, millimetres: f64) -> bool {
    let [x, y, z] = [0, 1, 2].map(|axis| (a[axis] - b[axis]) as f64);
    x * x + y * y + z * z <= millimetres * millimetres
}

/// Who of one team may see an entity, beside game masters.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Admission {
    Team,
    Owner,
    None,
}

/// One room's view distance, and the audiences and keepers of its entities.
///
/// In each tick, call `start_tick`, then the `handle_*` methods, and only then ask questions.
pub(crate) struct Visibility {
    /// In millimetres.
    view_distance: f64,
    /// The entities whose audience is not everyone, each with the teams that may see it.
    restricted: FxHashMap<EntityId, SmallVec<[Team; 2]>>,
    keepers: FxHashMap<EntityId, Keeper>,
    changed: Vec<EntityId>,
}

impl Visibility {
    pub(crate) fn new(view_distance_metres: f64) -> Self {
        Self {
            view_distance: view_distance_metres * MILLIMETRES_PER_METRE,
            restricted: FxHashMap::default(),
            keepers: FxHashMap::default(),
            changed: Vec::new(),
        }
    }

    pub(crate) fn start_tick(&mut self) {
        self.changed.clear();
    }

    pub(crate) fn handle_audience(&mut self, entity: EntityId, audience: Audience) {
        match audience {
            Audience::Only(teams) => self.restricted.insert(entity, teams.into_iter().collect()),
            Audience::Everyone => self.restricted.remove(&entity),
        };
        self.changed.push(entity);
    }

    pub(crate) fn handle_keeper(&mut self, entity: EntityId, keeper: Keeper) {
        self.keepers.insert(entity, keeper);
        self.changed.push(entity);
    }

    pub(crate) fn handle_removed(&mut self, entity: EntityId) {
        self.restricted.remove(&entity);
        self.keepers.remove(&entity);
    }

    /// The entities that were given an audience or a keeper in this tick.
    pub(crate) fn changed(&self) -> &[EntityId] {
        &self.changed
    }

    /// Whether any entity has an audience other than everyone.
    pub(crate) fn restricts_any(&self) -> bool {
        !self.restricted.is_empty()
    }

    pub(crate) fn admission(&self, team: Option<&Team>, entity: EntityId) -> Admission {
        let Some(teams) = self.restricted.get(&entity) else { return Admission::Team };
        if team.is_some_and(|team| teams.contains(team)) {
            Admission::Team
        } else if self.keepers.get(&entity).is_some_and(|keeper| keeper.owner.is_some()) {
            Admission::Owner
        } else {
            Admission::None
        }
    }

    /// The most private components that a viewer is sent of an entity.
    pub(crate) fn access(&self, vantage: &Vantage, entity: EntityId) -> Visible {
        vantage.access_to(self.keepers.get(&entity).unwrap_or(&Keeper::default()))
    }

    /// Whether a viewer sees the entity, which is at `position` and has this admission for the viewer's team.
    #[inline]
    pub(crate) fn sees(
        &self,
        viewpoint: &Viewpoint<'_>,
        entity: EntityId,
        position: Point,
        admission: Admission,
    ) -> bool {
        // A client predicts its own character, and so cannot do without it.
        if viewpoint.character == Some(entity) {
            return true;
        }
        let is_admitted = match admission {
            Admission::Team => true,
            Admission::Owner => self.access(viewpoint.vantage, entity) == Visible::Owner,
            Admission::None => viewpoint.vantage.sees_all,
        };
        is_admitted && self.is_in_range(viewpoint, position)
    }

    /// Whether a point is within the view distance. Without an eye, every point is.
    pub(crate) fn is_in_range(&self, viewpoint: &Viewpoint<'_>, point: Point) -> bool {
        viewpoint.eye.is_none_or(|eye| is_within(eye, point, self.view_distance))
    }
}

/// Who is looking in one tick, and from where.
pub(crate) struct Viewpoint<'a> {
    pub vantage: &'a Vantage,
    pub character: Option<EntityId>,
    /// Where the character stands.
    pub eye: Option<Point>,
}
