//! The terrain that is at hand, and what it is like underfoot.

use std::sync::Arc;

use rustc_hash::FxHashMap;
use wire::{Chunk, ChunkKey, HEIGHT_CHUNK_METRES, HeightChunk, TILE_CHUNK_CELLS, floor};

use crate::place::{Place, Terrain};

/// How a place's chunks lie in the world.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Grid {
    /// The side of a chunk, in metres and in cells. A power of two.
    pub side: i64,
    /// The world's `[x, z]` of the low corner of cell (0, 0).
    pub origin: [f64; 2],
    /// In cells, for a tilemap that has one.
    pub size: Option<[u32; 2]>,
}

impl Grid {
    /// The grid of a place.
    pub fn of(place: &Place) -> Self {
        let (side, size) = match &place.terrain {
            Some(Terrain::Tilemap { size, .. }) => (TILE_CHUNK_CELLS, *size),
            Some(Terrain::Heightfield {}) | None => (HEIGHT_CHUNK_METRES, None),
        };
        let origin = size.map_or([0.0; 2], |size| size.map(|cells| -f64::from(cells) / 2.0));
        Self { side: side as i64, origin, size }
    }

    /// The cell under a point.
    #[inline]
    pub fn cell_at(&self, x: f64, z: f64) -> [i64; 2] {
        [floor(x - self.origin[0]), floor(z - self.origin[1])]
    }

    /// The chunk that holds a cell.
    #[inline]
    pub fn chunk_of(&self, cell: [i64; 2]) -> ChunkKey {
        cell.map(|part| (part >> self.side.trailing_zeros()) as i32)
    }

    /// The chunk under a point.
    #[inline]
    pub fn chunk_at(&self, x: f64, z: f64) -> ChunkKey {
        self.chunk_of(self.cell_at(x, z))
    }

    /// A chunk's lowest cell.
    pub fn first_cell(&self, key: ChunkKey) -> [i64; 2] {
        key.map(|part| i64::from(part) * self.side)
    }

    /// The world's `[x, z]` of a chunk's middle.
    pub fn centre_of(&self, key: ChunkKey) -> [f64; 2] {
        let first = self.first_cell(key);
        [0, 1].map(|axis| self.origin[axis] + (first[axis] + self.side / 2) as f64)
    }

    /// Where a cell stands in its chunk's rows.
    pub fn index_of(&self, cell: [i64; 2]) -> usize {
        let [column, row] = cell.map(|part| part & (self.side - 1));
        (row * self.side + column) as usize
    }

    /// Whether a cell is on the map.
    pub fn contains(&self, cell: [i64; 2]) -> bool {
        let Some([width, height]) = self.size else { return true };
        (0..width.into()).contains(&cell[0]) && (0..height.into()).contains(&cell[1])
    }
}

/// The terrain at one point.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Footing {
    /// Its chunk has not arrived.
    Unknown,
    /// The ground is at this height, but has no collider, so things fall through it.
    Hollow(f64),
    /// The ground is at this height and bears weight.
    Firm(f64),
    /// A solid cell, or outside the map.
    Wall,
}

impl Footing {
    /// Of the ground, if there is any.
    pub fn height(self) -> Option<f64> {
        match self {
            Self::Firm(height) | Self::Hollow(height) => Some(height),
            Self::Unknown | Self::Wall => None,
        }
    }
}

#[derive(Debug)]
struct LoadedChunk {
    chunk: Arc<Chunk>,
    has_collider: bool,
}

/// The chunks that a room or a client holds.
#[derive(Debug)]
pub struct Ground {
    place: Arc<Place>,
    grid: Grid,
    chunks: FxHashMap<ChunkKey, LoadedChunk>,
}

impl Ground {
    /// No chunks yet.
    pub fn new(place: Arc<Place>) -> Self {
        Self { grid: Grid::of(&place), place, chunks: FxHashMap::default() }
    }

    /// How the chunks lie.
    pub fn grid(&self) -> &Grid {
        &self.grid
    }

    /// Adds or replaces a chunk.
    pub fn insert(&mut self, chunk: Arc<Chunk>, has_collider: bool) {
        self.chunks.insert(chunk.key(), LoadedChunk { chunk, has_collider });
    }

    /// Forgets a chunk.
    pub fn remove(&mut self, key: ChunkKey) {
        self.chunks.remove(&key);
    }

    /// Keeps the chunks for which `keep` is true.
    pub fn retain(&mut self, mut keep: impl FnMut(ChunkKey) -> bool) {
        self.chunks.retain(|key, _| keep(*key));
    }

    /// The keys of the chunks, in no order.
    pub fn keys(&self) -> impl Iterator<Item = ChunkKey> {
        self.chunks.keys().copied()
    }

    /// Takes every collider away, and keeps the knowledge of where the ground is.
    pub fn drop_colliders(&mut self) {
        for loaded in self.chunks.values_mut() {
            loaded.has_collider = false;
        }
    }

    /// A chunk, whatever the state of its collider.
    pub fn chunk(&self, key: ChunkKey) -> Option<&Arc<Chunk>> {
        self.chunks.get(&key).map(|loaded| &loaded.chunk)
    }

    /// The terrain at a point.
    pub fn footing(&self, x: f64, z: f64) -> Footing {
        let cell = self.grid.cell_at(x, z);
        if !self.grid.contains(cell) {
            return Footing::Wall;
        }
        let Some(loaded) = self.chunks.get(&self.grid.chunk_of(cell)) else {
            return Footing::Unknown;
        };
        let height = match &*loaded.chunk {
            Chunk::Heightfield(chunk) => {
                height_in(chunk, cell, x - cell[0] as f64, z - cell[1] as f64)
            }
            Chunk::Tilemap(chunk) if self.place.is_solid(chunk, self.grid.index_of(cell)) => {
                return Footing::Wall;
            }
            Chunk::Tilemap(_) => 0.0,
        };
        if loaded.has_collider { Footing::Firm(height) } else { Footing::Hollow(height) }
    }
}

/// Each cell is two triangles, split as the physics engine splits them.
fn height_in(chunk: &HeightChunk, cell: [i64; 2], u: f64, v: f64) -> f64 {
    let [column, row] = cell.map(|part| part.rem_euclid(HEIGHT_CHUNK_METRES as i64) as usize);
    let at = |dx: usize, dz: usize| chunk.heights[(row + dz) * HeightChunk::SIDE + column + dx];
    if u + v <= 1.0 {
        at(0, 0) + (at(1, 0) - at(0, 0)) * u + (at(0, 1) - at(0, 0)) * v
    } else {
        at(1, 1) + (at(0, 1) - at(1, 1)) * (1.0 - u) + (at(1, 0) - at(1, 1)) * (1.0 - v)
    }
}
