//! What is known of the components for sight at any moment, also before sight has been worked out.

use std::collections::{BTreeMap, BTreeSet};

use wire::{ComponentMap, EntityId, PlayerId};

use super::traits::{CONCEALED, SIGHT, Traits};
use crate::entity_table::EntityTable;

/// Tell it of each entity that is loaded, or whose components are written.
#[derive(Debug, Default)]
pub struct Usage {
    has_had_sight: bool,
    has_had_concealed: bool,
    /// The entities with `sight` that each player owns. It may also name some for which that no longer holds.
    sighted: BTreeMap<PlayerId, BTreeSet<EntityId>>,
    /// How many it has been given since it was last pruned, less how many were left then.
    growth: isize,
}

fn owner_with_sight(components: &ComponentMap) -> Option<(PlayerId, Traits)> {
    let traits = Traits::of(components);
    Some((traits.keeper.owner.clone().filter(|_| traits.has_sight())?, traits))
}

impl Usage {
    /// Whether any entity has had a `sight` since the room was loaded.
    pub fn has_had_sight(&self) -> bool {
        self.has_had_sight
    }

    /// The same for `concealed`.
    pub fn has_had_concealed(&self) -> bool {
        self.has_had_concealed
    }

    /// The traits of a player's character if that has `sight`, or else of the oldest such object of theirs.
    pub fn sight_of(
        &self,
        player: &PlayerId,
        character: Option<EntityId>,
        entities: &EntityTable,
    ) -> Option<Traits> {
        let mut candidates = character.iter().chain(self.sighted.get(player).into_iter().flatten());
        candidates.find_map(|id| {
            let (owner, traits) = owner_with_sight(&entities.get(*id)?.state.components)?;
            (owner == *player).then_some(traits)
        })
    }

    pub(crate) fn note(&mut self, id: EntityId, components: &ComponentMap) {
        if !components.contains(SIGHT) && !components.contains(CONCEALED) {
            return;
        }
        let traits = Traits::of(components);
        self.has_had_concealed |= traits.is_concealed;
        if !traits.has_sight() {
            return;
        }
        self.has_had_sight = true;
        if let Some(owner) = traits.keeper.owner {
            self.growth += isize::from(self.sighted.entry(owner).or_default().insert(id));
        }
    }

    /// Drops what no longer holds, once the list has doubled. A roll-back must not be possible.
    pub(crate) fn prune(&mut self, entities: &EntityTable) {
        if self.growth <= 0 {
            return;
        }
        self.sighted.retain(|player, ids| {
            let owner_of = |id| owner_with_sight(&entities.get(id)?.state.components);
            ids.retain(|id| owner_of(*id).is_some_and(|(owner, _)| owner == *player));
            !ids.is_empty()
        });
        self.growth = -(self.sighted.values().map(BTreeSet::len).sum::<usize>() as isize);
    }
}
