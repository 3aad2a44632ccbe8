//! Answers one question: does this viewer see this entity?
//!
//! The sim sends its decisions as a [`link::worker::Interest`] with each tick. Nothing here knows
//! why an entity is concealed, and nothing here encodes.

use std::collections::BTreeSet;

use link::worker::{Audience, Group};
use rustc_hash::FxHashMap;
use wire::EntityId;

const MILLIMETRES_PER_METRE: f64 = 1000.0;

/// A position, in millimetres.
pub(crate) type Point = [i64; 3];

pub(crate) fn is_within(a: Point, b: Point, millimetres: f64) -> bool {
    let [x, y, z] = [0, 1, 2].map(|axis| (a[axis] - b[axis]) as f64);
    x * x + y * y + z * z <= millimetres * millimetres
}

/// One room's view distance, and the audiences of its entities.
///
/// In each tick, call `start_tick`, then the `handle_*` methods, and only then ask questions.
pub(crate) struct Visibility {
    /// In millimetres.
    view_distance: f64,
    /// The entities whose audience is not everyone, each with the groups that may see it.
    restricted: FxHashMap<EntityId, BTreeSet<Group>>,
    /// For each group, how many of the restricted entities it may see. No count is 0.
    admitted: FxHashMap<Group, usize>,
    changed_audiences: Vec<EntityId>,
    has_new_distance: bool,
}

impl Visibility {
    pub(crate) fn new(view_distance_metres: f64) -> Self {
        Self {
            view_distance: view_distance_metres * MILLIMETRES_PER_METRE,
            restricted: FxHashMap::default(),
            admitted: FxHashMap::default(),
            changed_audiences: Vec::new(),
            has_new_distance: false,
        }
    }

    pub(crate) fn start_tick(&mut self) {
        self.changed_audiences.clear();
        self.has_new_distance = false;
    }

    pub(crate) fn handle_view_distance(&mut self, metres: f64) {
        self.view_distance = metres * MILLIMETRES_PER_METRE;
        self.has_new_distance = true;
    }

    /// The entity must exist, or else [`Self::hidden_from`] would count it.
    pub(crate) fn handle_audience(&mut self, entity: EntityId, audience: Audience) {
        self.lift_restriction(entity);
        if let Audience::Only(groups) = audience {
            for group in &groups {
                *self.admitted.entry(*group).or_default() += 1;
            }
            self.restricted.insert(entity, groups);
        }
        self.changed_audiences.push(entity);
    }

    pub(crate) fn handle_removed(&mut self, entity: EntityId) {
        self.lift_restriction(entity);
    }

    /// The entities that were given an audience in this tick.
    pub(crate) fn changed_audiences(&self) -> &[EntityId] {
        &self.changed_audiences
    }

    /// Whether the view distance was set in this tick.
    pub(crate) fn has_new_distance(&self) -> bool {
        self.has_new_distance
    }

    /// Whether a group is in an entity's audience.
    pub(crate) fn admits(&self, group: Group, entity: EntityId) -> bool {
        self.restricted.get(&entity).is_none_or(|groups| groups.contains(&group))
    }

    /// How many entities have an audience without this group.
    pub(crate) fn hidden_from(&self, group: Group) -> usize {
        self.restricted.len() - self.admitted.get(&group).copied().unwrap_or(0)
    }

    /// Whether a viewer sees the entity, which is at `position`.
    pub(crate) fn sees(&self, viewpoint: &Viewpoint, entity: EntityId, position: Point) -> bool {
        // A client predicts its own character, and so cannot do without it.
        if viewpoint.character == Some(entity) {
            return true;
        }
        self.is_in_range(viewpoint, position) && self.admits(viewpoint.group, entity)
    }

    /// Whether a point is within the view distance. Without an eye, every point is.
    pub(crate) fn is_in_range(&self, viewpoint: &Viewpoint, point: Point) -> bool {
        viewpoint.eye.is_none_or(|eye| is_within(eye, point, self.view_distance))
    }

    fn lift_restriction(&mut self, entity: EntityId) {
        let Some(groups) = self.restricted.remove(&entity) else { return };
        for group in groups {
            let count = self.admitted.get_mut(&group).expect("each admission is counted");
            *count -= 1;
            if *count == 0 {
                self.admitted.remove(&group);
            }
        }
    }
}

/// Who is looking in one tick, and from where.
pub(crate) struct Viewpoint {
    pub group: Group,
    pub character: Option<EntityId>,
    /// Where the character stands.
    pub eye: Option<Point>,
}

#[cfg(test)]
mod tests {
    use super::*;

    const RED: Group = Group(1);
    const BLUE: Group = Group(2);
    const OWN: EntityId = EntityId(1);
    const OTHER: EntityId = EntityId(2);
    const ORIGIN: Point = [0; 3];

    fn viewer_in(group: Group) -> Viewpoint {
        Viewpoint { group, character: Some(OWN), eye: Some(ORIGIN) }
    }

    fn only<const N: usize>(groups: [Group; N]) -> Audience {
        Audience::Only(groups.into())
    }

    #[test]
    fn an_entity_is_seen_only_by_its_audience_and_only_within_the_view_distance() {
        let mut visibility = Visibility::new(10.0);
        visibility.handle_audience(OTHER, only([RED]));

        assert!(visibility.sees(&viewer_in(RED), OTHER, [10_000, 0, 0]));
        assert!(!visibility.sees(&viewer_in(RED), OTHER, [10_001, 0, 0]));
        assert!(!visibility.sees(&viewer_in(BLUE), OTHER, ORIGIN));
    }

    #[test]
    fn a_viewer_sees_its_own_character_though_that_is_concealed_from_all() {
        let mut visibility = Visibility::new(10.0);
        visibility.handle_audience(OWN, only([]));
        assert!(visibility.sees(&viewer_in(RED), OWN, ORIGIN));
    }

    #[test]
    fn a_viewer_without_a_character_sees_at_any_distance_but_nothing_concealed() {
        let spectator = Viewpoint { group: BLUE, character: None, eye: None };
        let mut visibility = Visibility::new(10.0);
        assert!(visibility.sees(&spectator, OTHER, [1_000_000, 0, 0]));

        visibility.handle_audience(OTHER, only([RED]));
        assert!(!visibility.sees(&spectator, OTHER, ORIGIN));
    }

    #[test]
    fn the_count_of_hidden_entities_follows_new_audiences_and_removals() {
        let mut visibility = Visibility::new(10.0);
        let hidden = |from: &Visibility| [RED, BLUE].map(|group| from.hidden_from(group));
        visibility.handle_audience(OWN, only([RED, BLUE]));
        visibility.handle_audience(OTHER, only([RED]));
        assert_eq!(hidden(&visibility), [0, 1]);

        visibility.handle_audience(OWN, only([]));
        assert_eq!(hidden(&visibility), [1, 2]);

        visibility.handle_audience(OWN, Audience::Everyone);
        visibility.handle_removed(OTHER);
        assert_eq!(hidden(&visibility), [0, 0]);
        assert!(visibility.admitted.is_empty());
    }
}
