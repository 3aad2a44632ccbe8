//! The area that each team has explored. It only grows, unless the game resets it, and it is saved.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use rules::Board;
use wire::Tile;

use super::Team;
use super::area::{Area, Square, SquareKey, cells_around, cells_under};

/// Of all teams together. This is 16 km², and takes 4 MB.
pub(super) const SQUARES_MAX: usize = 64 * 1024;

/// By the team's name. An area is copied on write, so that a welcome can read one at its own pace.
pub type Explored = BTreeMap<Team, Arc<Area>>;

pub(crate) struct Fog {
    explored: Explored,
    square_count: usize,
    unsaved: BTreeSet<(Team, SquareKey)>,
}

impl Fog {
    pub(super) fn new(explored: Explored) -> Self {
        let square_count = explored.values().map(|area| area.squares().len()).sum();
        Self { explored, square_count, unsaved: BTreeSet::new() }
    }

    pub(crate) fn explored(&self) -> &Explored {
        &self.explored
    }

    pub(super) fn is_full(&self) -> bool {
        self.square_count >= SQUARES_MAX
    }

    /// Adds what a team has seen to its area, and the part of it that is new to `fresh`.
    pub(super) fn explore(&mut self, team: &Team, seen: &Area, fresh: &mut BTreeMap<Team, Area>) {
        for (key, cells) in seen.squares() {
            let known = self.explored.get(team).and_then(|area| area.square(key));
            let before = known.copied().unwrap_or_default();
            let new: Square = std::array::from_fn(|row| cells[row] & !before[row]);
            if new == Square::default() || (known.is_none() && self.is_full()) {
                continue;
            }
            self.square_count += usize::from(known.is_none());
            Arc::make_mut(self.explored.entry(team.clone()).or_default()).add(key, new);
            fresh.entry(team.clone()).or_default().add(key, new);
            self.unsaved.insert((team.clone(), key));
        }
    }

    pub(super) fn reset(&mut self, team: &Team) {
        let Some(area) = self.explored.remove(team) else { return };
        self.square_count -= area.squares().len();
        self.unsaved.extend(area.squares().map(|(key, _)| (team.clone(), key)));
    }

    pub(crate) fn has_unsaved(&self) -> bool {
        !self.unsaved.is_empty()
    }

    /// The squares that have changed since the last call, with `None` for those that are gone.
    pub(crate) fn drain_unsaved(
        &mut self,
    ) -> impl Iterator<Item = (Team, SquareKey, Option<&Square>)> {
        std::mem::take(&mut self.unsaved).into_iter().map(|(team, key)| {
            let square = self.explored.get(&team).and_then(|area| area.square(key));
            (team, key, square)
        })
    }
}

/// The tiles that stand in `fresh`, and in no other part of `explored`, by id.
pub(super) fn tiles_found(fresh: &Area, explored: &Area, board: &Board) -> Vec<Tile> {
    let place = board.place();
    let grid = rules::Grid::of(place);
    let mut found = BTreeMap::new();
    for (key, square) in fresh.squares() {
        let [first, last] = cells_around(key, square);
        let corner = |cell: [i64; 2]| [0, 1].map(|axis| grid.origin[axis] + cell[axis] as f64);
        board.visit_above(corner(first), corner(last.map(|part| part + 1)), |tile| {
            let mut known =
                cells_under(tile, place, &grid).filter(|cell| explored.contains(*cell)).peekable();
            if known.peek().is_some() && known.all(|cell| fresh.contains(cell)) {
                found.insert(tile.id, tile.clone());
            }
            true
        });
    }
    found.into_values().collect()
}
