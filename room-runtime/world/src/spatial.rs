//! Finds the entities around a point, at a cost that follows how many there are.

use rustc_hash::FxHashMap;
use wire::EntityId;

use crate::entity_table::EntityTable;

/// The side of a cell, in metres. Games mostly ask about a few metres.
const CELL: f64 = 4.0;

type Cell = [i64; 2];

/// A grid over x and z.
#[derive(Default)]
pub(crate) struct SpatialIndex {
    cells: FxHashMap<Cell, Vec<(EntityId, [f64; 3])>>,
    /// Each entity's cell, and its place in that cell's list.
    places: FxHashMap<EntityId, (Cell, usize)>,
}

fn cell_at(x: f64, z: f64) -> Cell {
    [wire::floor(x / CELL), wire::floor(z / CELL)]
}

impl SpatialIndex {
    /// Takes the entities that have been written since the last call, or `None` to start over.
    pub(crate) fn update(&mut self, written: Option<Vec<EntityId>>, all: &EntityTable) {
        let ids = written.unwrap_or_else(|| {
            *self = Self::default();
            all.iter().map(|(id, _)| id).collect()
        });
        for id in ids {
            self.remove(id);
            if let Some(entity) = all.get(id) {
                self.insert(id, entity.state.metres());
            }
        }
    }

    fn insert(&mut self, id: EntityId, metres: [f64; 3]) {
        let cell = cell_at(metres[0], metres[2]);
        let list = self.cells.entry(cell).or_default();
        self.places.insert(id, (cell, list.len()));
        list.push((id, metres));
    }

    fn remove(&mut self, id: EntityId) {
        let Some((cell, place)) = self.places.remove(&id) else { return };
        let list = self.cells.get_mut(&cell).expect("an entity's cell has a list");
        list.swap_remove(place);
        if let Some((moved, _)) = list.get(place) {
            self.places.insert(*moved, (cell, place));
        } else if list.is_empty() {
            self.cells.remove(&cell);
        }
    }

    /// The nearest first, and of those that are equally near the oldest. `node/mirror.js` does the same sums.
    pub(crate) fn find(&self, [x, y, z]: [f64; 3], radius: f64) -> Vec<EntityId> {
        let mut found = Vec::new();
        let mut search = |list: &Vec<(EntityId, [f64; 3])>| {
            for (id, at) in list {
                let [dx, dy, dz] = [at[0] - x, at[1] - y, at[2] - z];
                let squared = dx * dx + dy * dy + dz * dz;
                if squared <= radius * radius {
                    found.push((squared, *id));
                }
            }
        };
        let side = 2.0 * radius / CELL + 2.0;
        if side * side > self.cells.len() as f64 {
            self.cells.values().for_each(search);
        } else {
            let [left, top] = cell_at(x - radius, z - radius);
            let [right, bottom] = cell_at(x + radius, z + radius);
            for column in left..=right {
                (top..=bottom)
                    .filter_map(|row| self.cells.get(&[column, row]))
                    .for_each(&mut search);
            }
        }
        found.sort_unstable_by(|a, b| a.0.total_cmp(&b.0).then(a.1.cmp(&b.1)));
        found.into_iter().map(|(_, id)| id).collect()
    }
}
