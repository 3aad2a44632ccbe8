//! The entities that sight is about: where each is, how it moves, and which are near a point.

use std::collections::BTreeSet;

use link::interest::{Audience, Keeper, Team};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;
use wire::{ComponentMap, EntityId};

use super::gaze::{Figure, distance};
use super::traits::Traits;
use crate::entity::Entity;

/// The side of a cell of the grid, in metres. Most ranges are about this long.
const CELL: f64 = 32.0;
/// In metres a second. An entity that has moved faster has been teleported.
const SPEED_MAX: f64 = 100.0;
/// Inputs come unevenly, so an entity counts as moving for this many ticks after a step.
const MOVING_TICKS: u64 = 3;

type Cell = [i64; 2];

fn cell_at(x: f64, z: f64) -> Cell {
    [wire::floor(x / CELL), wire::floor(z / CELL)]
}

/// One entity.
pub(super) struct Member {
    pub traits: Traits,
    pub figure: Figure,
    /// What `traits` and `figure` were read from.
    pub components: ComponentMap,
    pub cell: Cell,
    pub last_velocity: [f64; 3],
    pub moved_at: u64,
    /// The other teams that have it in sight, each with the tick at which that lapses.
    pub seen_by: SmallVec<[(Team, u64); 2]>,
    /// What the room was last told.
    pub audience: Audience,
}

impl Member {
    /// In metres a second.
    pub(super) fn velocity(&self, tick: u64) -> [f64; 3] {
        if tick <= self.moved_at + MOVING_TICKS { self.last_velocity } else { [0.0; 3] }
    }
}

/// What a write has done to a member.
#[derive(Debug, Default, Clone, Copy)]
pub(super) struct Update {
    /// It is new, has other traits or has been teleported, so what was known of who sees it no longer holds.
    pub is_afresh: bool,
    pub has_new_keeper: bool,
}

#[derive(Default)]
pub(super) struct Roster {
    members: FxHashMap<EntityId, Member>,
    cells: FxHashMap<Cell, Vec<EntityId>>,
    eyes: BTreeSet<EntityId>,
}

impl Roster {
    pub(super) fn get(&self, id: EntityId) -> Option<&Member> {
        self.members.get(&id)
    }

    pub(super) fn get_mut(&mut self, id: EntityId) -> Option<&mut Member> {
        self.members.get_mut(&id)
    }

    pub(super) fn ids(&self) -> impl Iterator<Item = EntityId> {
        self.members.keys().copied()
    }

    /// Those that see for a team, the oldest first.
    pub(super) fn eyes(&self) -> impl Iterator<Item = EntityId> {
        self.eyes.iter().copied()
    }

    /// Adds to `found` all members within `metres` of a point seen from above, and some that lie further.
    pub(super) fn find_near(&self, [x, _, z]: [f64; 3], metres: f64, found: &mut Vec<EntityId>) {
        let first = cell_at(x - metres, z - metres);
        let last = cell_at(x + metres, z + metres);
        for column in first[0]..=last[0] {
            for row in first[1]..=last[1] {
                found.extend(self.cells.get(&[column, row]).into_iter().flatten());
            }
        }
    }

    pub(super) fn handle_written(
        &mut self,
        id: EntityId,
        entity: &Entity,
        tick: u64,
        dt: f64,
    ) -> Update {
        let components = &entity.state.components;
        let position = entity.state.metres();
        let Some(member) = self.members.get_mut(&id) else { return self.add(id, entity) };

        let mut update = Update::default();
        let before = member.figure.position();
        if position != before {
            let seconds = (tick - member.moved_at).clamp(1, MOVING_TICKS) as f64 * dt;
            update.is_afresh = distance(position, before) > SPEED_MAX * dt;
            let earlier = member.velocity(tick);
            let blend =
                |axis: usize| (earlier[axis] + (position[axis] - before[axis]) / seconds) / 2.0;
            // A jump is no reason to look from above a wall.
            member.last_velocity =
                if update.is_afresh { [0.0; 3] } else { [blend(0), 0.0, blend(2)] };
            member.moved_at = tick;
            member.figure.move_to(position);
        }
        let old_cell = std::mem::replace(&mut member.cell, cell_at(position[0], position[2]));
        let cell = member.cell;
        if !member.components.is_alike(components) {
            member.components = components.clone();
            member.figure = Figure::of(entity);
            let traits = Traits::of(components);
            if traits != member.traits {
                update.is_afresh = true;
                update.has_new_keeper = traits.keeper != member.traits.keeper;
                self.eyes.remove(&id);
                self.eyes.extend(traits.as_eye().map(|_| id));
                member.traits = traits;
            }
        }
        if cell != old_cell {
            self.leave_cell(id, old_cell);
            self.cells.entry(cell).or_default().push(id);
        }
        update
    }

    pub(super) fn handle_removed(&mut self, id: EntityId) {
        if let Some(member) = self.members.remove(&id) {
            self.eyes.remove(&id);
            self.leave_cell(id, member.cell);
        }
    }

    fn add(&mut self, id: EntityId, entity: &Entity) -> Update {
        let [x, _, z] = entity.state.metres();
        let member = Member {
            traits: Traits::of(&entity.state.components),
            figure: Figure::of(entity),
            components: entity.state.components.clone(),
            cell: cell_at(x, z),
            last_velocity: [0.0; 3],
            moved_at: 0,
            seen_by: SmallVec::new(),
            audience: Audience::Everyone,
        };
        self.eyes.extend(member.traits.as_eye().map(|_| id));
        self.cells.entry(member.cell).or_default().push(id);
        let has_new_keeper = member.traits.keeper != Keeper::default();
        self.members.insert(id, member);
        Update { is_afresh: true, has_new_keeper }
    }

    fn leave_cell(&mut self, id: EntityId, cell: Cell) {
        let list = self.cells.get_mut(&cell).expect("a member's cell has a list");
        list.swap_remove(list.iter().position(|other| *other == id).expect("it lists the member"));
        if list.is_empty() {
            self.cells.remove(&cell);
        }
    }
}
