//! The chunks of terrain that a room has loaded. Characters and bodies always see the same ones.

use std::sync::Arc;

use rapier3d::prelude::SharedShape;
use rules::{Ground, Place};
use rustc_hash::FxHashMap;
use wire::{Chunk, ChunkKey};

use crate::overrides::Overrides;
use crate::shapes::terrain_shape;

/// How many chunks lie between two, along the longer axis.
pub fn chunk_distance(a: ChunkKey, b: ChunkKey) -> u32 {
    a[0].abs_diff(b[0]).max(a[1].abs_diff(b[1]))
}

/// The square of chunks around one.
pub fn chunks_around([x, z]: ChunkKey, radius: u32) -> impl Iterator<Item = ChunkKey> {
    let reach = radius as i32;
    (-reach..=reach).flat_map(move |dx| (-reach..=reach).map(move |dz| [x + dx, z + dz]))
}

/// A generated chunk and its collider.
#[derive(Debug, Clone)]
pub struct BuiltChunk {
    chunk: Arc<Chunk>,
    shape: SharedShape,
}

impl BuiltChunk {
    pub(crate) fn new(chunk: Arc<Chunk>, place: &Place) -> Self {
        Self { shape: terrain_shape(&chunk, place), chunk }
    }

    pub(crate) fn key(&self) -> ChunkKey {
        self.chunk.key()
    }

    /// Builds `chunk` with this one's collider, if their heights are equal.
    pub(crate) fn share_collider(&self, chunk: &Arc<Chunk>) -> Option<Self> {
        match (&*self.chunk, &**chunk) {
            (Chunk::Heightfield(own), Chunk::Heightfield(other))
                if own.heights == other.heights =>
            {
                Some(Self { chunk: chunk.clone(), shape: self.shape.clone() })
            }
            _ => None,
        }
    }

    /// A tilemap's collider is a few boxes, so it is rebuilt here, and overrides count at once.
    fn with_overrides(self, overrides: Option<&Overrides>, place: &Place) -> Self {
        let Some(overrides) = overrides else { return self };
        let Chunk::Tilemap(generated) = &*self.chunk else { return self };
        let mut chunk = generated.clone();
        for (index, tile) in overrides {
            chunk.set(usize::from(*index), tile.as_deref());
        }
        Self::new(Arc::new(Chunk::Tilemap(chunk)), place)
    }
}

pub(crate) struct Chunks {
    place: Arc<Place>,
    /// The chunks with their overrides, as characters walk on them.
    ground: Ground,
    /// The same chunks before overrides.
    generated: FxHashMap<ChunkKey, Arc<Chunk>>,
    /// Their colliders, for rigid bodies.
    colliders: FxHashMap<ChunkKey, SharedShape>,
    /// This rises when a chunk or a collider comes, goes or changes.
    version: u64,
}

impl Chunks {
    pub(crate) fn new(place: Arc<Place>) -> Self {
        Self {
            ground: Ground::new(place.clone()),
            place,
            generated: FxHashMap::default(),
            colliders: FxHashMap::default(),
            version: 0,
        }
    }

    pub(crate) fn ground(&self) -> &Ground {
        &self.ground
    }

    pub(crate) fn version(&self) -> u64 {
        self.version
    }

    pub(crate) fn keys(&self) -> impl ExactSizeIterator<Item = ChunkKey> {
        self.generated.keys().copied()
    }

    pub(crate) fn generated(&self, key: ChunkKey) -> Option<&Arc<Chunk>> {
        self.generated.get(&key)
    }

    pub(crate) fn collider(&self, key: ChunkKey) -> Option<&SharedShape> {
        self.colliders.get(&key)
    }

    pub(crate) fn insert(
        &mut self,
        built: BuiltChunk,
        overrides: Option<&Overrides>,
        has_collider: bool,
    ) {
        let key = built.key();
        self.generated.insert(key, built.chunk.clone());
        let built = built.with_overrides(overrides, &self.place);
        if has_collider {
            self.colliders.insert(key, built.shape);
        }
        self.ground.insert(built.chunk, has_collider);
        self.version += 1;
    }

    /// Builds a chunk again with other overrides, if it is loaded.
    pub(crate) fn replace_overrides(&mut self, key: ChunkKey, overrides: Option<&Overrides>) {
        let Some(generated) = self.generated.get(&key) else { return };
        let built = BuiltChunk::new(generated.clone(), &self.place);
        let has_collider = self.colliders.contains_key(&key);
        self.insert(built, overrides, has_collider);
    }

    pub(crate) fn remove(&mut self, key: ChunkKey) {
        self.generated.remove(&key);
        self.ground.remove(key);
        self.colliders.remove(&key);
        self.version += 1;
    }

    pub(crate) fn drop_colliders(&mut self) {
        self.ground.drop_colliders();
        self.colliders.clear();
        self.version += 1;
    }
}
