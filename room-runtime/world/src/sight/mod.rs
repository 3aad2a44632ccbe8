//! Who may see what: concealed entities, line of sight and the fog.
//!
//! | File | Job |
//! |---|---|
//! | `traits.rs`, `usage.rs` | What components say about sight; which entities use them |
//! | `roster.rs` | The entities, and how they move |
//! | `block.rs`, `occluders.rs` | A line against a box; all that blocks sight |
//! | `gaze.rs`, `spotter.rs` | Whether one figure sees another; which eye looks when |
//! | `survey.rs`, `scouts.rs` | The ground that one eye sees; which eye surveys when |
//! | `area.rs`, `fog.rs` | A set of cells; what each team has explored |

mod area;
mod block;
mod fog;
mod gaze;
mod occluders;
mod roster;
mod scouts;
mod spotter;
mod survey;
#[cfg(test)]
mod tests;
pub(crate) mod traits;
mod usage;

use std::collections::BTreeSet;

use link::interest::{Audience, Keeper, Team};
use wire::{EntityId, Tile};

pub use area::{Area, Square, SquareKey};
pub use fog::Explored;
use fog::Fog;
pub use gaze::Figure;
use gaze::Gaze;
use occluders::Occluders;
pub(crate) use occluders::View;
use roster::{Member, Roster};
use scouts::Scouts;
use spotter::{Looks, Spotter};
pub use usage::Usage;

use crate::effects::Notes;
use crate::entity::Entity;
use crate::entity_table::EntityTable;

/// What one tick has changed about who sees what.
#[derive(Debug, Default)]
pub struct SightChanges {
    pub audiences: Vec<(EntityId, Audience)>,
    pub keepers: Vec<(EntityId, Keeper)>,
    /// The teams whose areas have grown, each with the tiles that it has found.
    pub explored: Vec<(Team, Vec<Tile>)>,
}

/// What one call of [`Sight::handle_tick`] works on.
pub(crate) struct SightTick<'a> {
    pub view: View<'a>,
    pub entities: &'a EntityTable,
    /// The entities that have been written or removed in this tick, in order.
    pub written: &'a [EntityId],
    pub watching: &'a BTreeSet<Team>,
    pub notes: &'a mut Notes,
}

/// Tell it of each change to the terrain and the board as that happens. From the first `handle_tick` on, it
/// needs one in every tick. Until then it costs nothing.
pub(crate) struct Sight {
    occluders: Occluders,
    roster: Roster,
    spotter: Spotter,
    scouts: Scouts,
    fog: Fog,
    /// The [`View::moves`] of the last tick, once there has been one.
    last_moves: Option<u64>,
    /// Members whose audience may have changed.
    doubtful: Vec<EntityId>,
    /// The last tick's. They stay for its length, because a sound may have been played on one.
    removed: Vec<EntityId>,
    /// Those that have come and gone since the last tick.
    strangers: Vec<EntityId>,
}

impl Sight {
    pub(crate) fn new(explored: Explored) -> Self {
        Self {
            occluders: Occluders::default(),
            roster: Roster::default(),
            spotter: Spotter::default(),
            scouts: Scouts::default(),
            fog: Fog::new(explored),
            last_moves: None,
            doubtful: Vec::new(),
            removed: Vec::new(),
            strangers: Vec::new(),
        }
    }

    pub(crate) fn fog(&self) -> &Fog {
        &self.fog
    }

    pub(crate) fn fog_mut(&mut self) -> &mut Fog {
        &mut self.fog
    }

    /// The terrain or the board has changed within `metres` of an `[x, z]`.
    pub(crate) fn handle_built(&mut self, at: [f64; 2], metres: f64) {
        self.occluders.forget(at, metres);
        self.scouts.start_over();
    }

    /// An entity is about to be removed. If no tick has seen it, it is read now, since a sound may have been played on it.
    pub(crate) fn handle_despawn(&mut self, id: EntityId, entity: &Entity, tick: u64, dt: f64) {
        if self.last_moves.is_some() && self.roster.get(id).is_none() {
            self.roster.handle_written(id, entity, tick, dt);
            self.strangers.push(id);
        }
    }

    pub(crate) fn reset_fog(&mut self, team: &Team) {
        self.fog.reset(team);
        self.scouts.start_over();
        self.doubtful.extend(self.roster.ids());
    }

    pub(crate) fn can_see(
        &mut self,
        view: View<'_>,
        looker: Figure,
        range: f64,
        target: &Figure,
    ) -> bool {
        Gaze::new(&mut self.occluders, view, looker, range).sees(target)
    }

    /// As of the last tick.
    pub(crate) fn eyes(&self) -> impl Iterator<Item = EntityId> {
        self.roster.eyes()
    }

    /// Who was sent an entity in the last tick, or until that removed it.
    pub(crate) fn audience_of(&self, id: EntityId) -> Option<(&Audience, &Keeper)> {
        self.roster.get(id).map(|member| (&member.audience, &member.traits.keeper))
    }

    pub(crate) fn handle_tick(&mut self, at: SightTick<'_>) -> SightChanges {
        let SightTick { view, entities, written, watching, notes } = at;
        let mut changes = SightChanges::default();
        let last_moves = self.last_moves.replace(view.moves);
        let afresh = match last_moves {
            Some(_) => self.read_entities(written.iter().copied(), entities, view, &mut changes),
            None => {
                self.read_entities(entities.iter().map(|(id, _)| id), entities, view, &mut changes)
            }
        };
        let looks = Looks {
            roster: &mut self.roster,
            occluders: &mut self.occluders,
            view,
            tick: view.scene.tick as u64,
            watching,
            changed: &mut self.doubtful,
        };
        self.spotter.handle_tick(looks, &afresh);

        let has_fog = view.scene.board.place().fog;
        if has_fog {
            if last_moves != Some(view.moves) {
                self.scouts.start_over();
            }
            self.explore(view, &mut changes);
            if self.fog.is_full() {
                let text = "the teams have explored 16 km², which is all that a room holds";
                notes.warn_once("place.fog".into(), text.into());
            }
        }

        let grid = view.scene.ground.grid();
        for id in self.doubtful.drain(..) {
            let Some(member) = self.roster.get_mut(id) else { continue };
            let [x, _, z] = member.figure.position();
            let under_fog = has_fog.then(|| (self.fog.explored(), grid.cell_at(x, z)));
            let audience = audience_of(member, under_fog);
            if audience != member.audience {
                member.audience = audience.clone();
                changes.audiences.push((id, audience));
            }
        }
        changes
    }

    /// Brings the roster up to date, and gives the members that must be judged afresh.
    fn read_entities(
        &mut self,
        written: impl Iterator<Item = EntityId>,
        entities: &EntityTable,
        view: View<'_>,
        changes: &mut SightChanges,
    ) -> Vec<EntityId> {
        for id in self.removed.drain(..).filter(|id| !entities.contains(*id)) {
            self.roster.handle_removed(id);
            self.scouts.forget(id);
        }
        for id in self.strangers.drain(..) {
            if entities.contains(id) {
                self.roster.handle_removed(id);
            } else {
                self.doubtful.push(id);
            }
        }
        let place = view.scene.board.place();
        let mut afresh = Vec::new();
        for id in written {
            let Some(entity) = entities.get(id) else {
                self.removed.push(id);
                continue;
            };
            let update = self.roster.handle_written(id, entity, view.scene.tick as u64, place.dt());
            if update.is_afresh {
                afresh.push(id);
                self.scouts.forget(id);
            }
            let traits = || &self.roster.get(id).expect("it has just been written").traits;
            if update.is_afresh || (place.fog && !traits().is_concealed) {
                self.doubtful.push(id);
            }
            if update.has_new_keeper {
                changes.keepers.push((id, traits().keeper.clone()));
            }
        }
        afresh
    }

    fn explore(&mut self, view: View<'_>, changes: &mut SightChanges) {
        let origin = view.scene.ground.grid().origin;
        let fresh = self.scouts.handle_tick(&self.roster, &mut self.fog, &mut self.occluders, view);
        for (team, area) in fresh {
            for (key, square) in area.squares() {
                let [first, last] = area::cells_around(key, square);
                let middle =
                    [0, 1].map(|axis| origin[axis] + (first[axis] + last[axis]) as f64 / 2.0);
                let metres = (last[0] - first[0]).max(last[1] - first[1]) as f64 / 2.0 + 1.0;
                self.roster.find_near([middle[0], 0.0, middle[1]], metres, &mut self.doubtful);
            }
            let tiles = fog::tiles_found(&area, &self.fog.explored()[&team], view.scene.board);
            changes.explored.push((team, tiles));
        }
        self.doubtful.sort_unstable();
        self.doubtful.dedup();
    }
}

/// `under_fog` has the teams' areas and the member's cell.
fn audience_of(member: &Member, under_fog: Option<(&Explored, [i64; 2])>) -> Audience {
    let own = member.traits.keeper.team.iter();
    if member.traits.is_concealed {
        return Audience::Only(
            own.chain(member.seen_by.iter().map(|(team, _)| team)).cloned().collect(),
        );
    }
    let Some((explored, cell)) = under_fog else { return Audience::Everyone };
    let finders = explored.iter().filter(|(_, area)| area.contains(cell)).map(|(team, _)| team);
    Audience::Only(own.chain(finders).cloned().collect())
}
