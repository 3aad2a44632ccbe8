//! An area of the ground, as a set of the terrain's metre cells. It has no height: all above a cell is in it.

use std::collections::hash_map::Entry;
use std::sync::Arc;

use rules::{ColliderKind, Grid, Place, Solid};
use rustc_hash::FxHashMap;
use wire::{Chunk, Tile, TileChunk};

/// Part of the saved format: a square of this many cells a side is one record. It is also a tilemap's chunk.
const SIDE: i64 = 16;
const _: () = assert!(SIDE as usize == wire::TILE_CHUNK_CELLS);
/// A tile that only touches a cell's border is not in it.
const BORDER: f64 = 1e-3;

/// A square's place on the grid of squares.
pub type SquareKey = [i64; 2];
/// A square's cells: a row for each z, with a bit for each x.
pub type Square = [u16; SIDE as usize];

#[derive(Debug, Clone, Default, PartialEq)]
pub struct Area(FxHashMap<SquareKey, Square>);

/// A cell's square, its row there, and its bit.
#[inline]
pub(super) fn locate(cell: [i64; 2]) -> (SquareKey, usize, u16) {
    let [column, row] = cell.map(|part| part.rem_euclid(SIDE));
    (cell.map(|part| part.div_euclid(SIDE)), row as usize, 1 << column)
}

/// The lowest and the highest cell of the rectangle around a square's cells. It must have one.
pub(super) fn cells_around(key: SquareKey, square: &Square) -> [[i64; 2]; 2] {
    let columns = square.iter().fold(0, |all, row| all | row);
    let rows = square.iter().rev().fold(0_u16, |all, row| all << 1 | u16::from(*row != 0));
    let firsts = [columns, rows].map(u16::trailing_zeros);
    let lasts = [columns, rows].map(u16::ilog2);
    [firsts, lasts].map(|within| [0, 1].map(|axis| key[axis] * SIDE + i64::from(within[axis])))
}

/// The cells under a tile's position and its colliders at rest.
pub(super) fn cells_under(
    tile: &Tile,
    place: &Place,
    grid: &Grid,
) -> impl Iterator<Item = [i64; 2]> + use<> {
    let mut low = grid.cell_at(tile.position[0], tile.position[2]);
    let mut high = low;
    for kind in [ColliderKind::Build, ColliderKind::Play] {
        let Some([from, to]) = Solid::of(tile, place, kind).map(|solid| solid.bounds()) else {
            continue;
        };
        let first = grid.cell_at(from[0] + BORDER, from[2] + BORDER);
        let last = grid.cell_at(to[0] - BORDER, to[2] - BORDER);
        low = [0, 1].map(|axis| low[axis].min(first[axis]));
        high = [0, 1].map(|axis| high[axis].max(last[axis]));
    }
    (low[0]..=high[0]).flat_map(move |x| (low[1]..=high[1]).map(move |z| [x, z]))
}

impl Area {
    pub(crate) fn contains(&self, cell: [i64; 2]) -> bool {
        let (key, row, bit) = locate(cell);
        self.0.get(&key).is_some_and(|square| square[row] & bit != 0)
    }

    /// Whether any part of a tile stands in it.
    pub fn has_tile(&self, tile: &Tile, place: &Place) -> bool {
        cells_under(tile, place, &Grid::of(place)).any(|cell| self.contains(cell))
    }

    /// What may be sent of a chunk: a tilemap's cells that are in the area, or all of a heightfield if any is.
    pub fn part_of(&self, chunk: &Arc<Chunk>, grid: &Grid) -> Option<Arc<Chunk>> {
        let [x, z] = grid.first_cell(chunk.key());
        let steps = || (0..grid.side).step_by(SIDE as usize);
        let mut keys = steps().flat_map(|dx| steps().map(move |dz| locate([x + dx, z + dz]).0));
        if !keys.any(|key| self.0.contains_key(&key)) {
            return None;
        }
        let Chunk::Tilemap(whole) = &**chunk else { return Some(chunk.clone()) };
        let square = self.0.get(&locate([x, z]).0)?;
        // It gets a palette of its own, because the whole one names what has not been found.
        let mut part = TileChunk::empty(whole.key);
        for index in 0..whole.cells.len() {
            if square[index / SIDE as usize] & (1 << (index % SIDE as usize)) != 0 {
                part.set(index, whole.get(index).map(|name| &**name));
            }
        }
        Some(Arc::new(Chunk::Tilemap(part)))
    }

    pub(crate) fn square(&self, key: SquareKey) -> Option<&Square> {
        self.0.get(&key)
    }

    pub(crate) fn squares(&self) -> impl ExactSizeIterator<Item = (SquareKey, &Square)> {
        self.0.iter().map(|(key, square)| (*key, square))
    }

    /// Adds a square's cells to those that it has.
    pub fn add(&mut self, key: SquareKey, cells: Square) {
        match self.0.entry(key) {
            Entry::Vacant(entry) => drop(entry.insert(cells)),
            Entry::Occupied(mut entry) => {
                entry.get_mut().iter_mut().zip(cells).for_each(|(row, more)| *row |= more);
            }
        }
    }
}
