//! Generates one chunk and builds its collider, off the sim thread.

use std::collections::VecDeque;
use std::sync::Arc;

use parking_lot::Mutex;
use rules::Place;
use wire::{Chunk, ChunkKey};

use super::builds::{BuildOrder, JobFailure};
use crate::chunks::BuiltChunk;

/// This many chunks take a few megabytes at most.
const CACHED_CHUNKS_MAX: usize = 128;

/// The source of a game's terrain.
pub trait ChunkGenerator {
    /// The result must depend on nothing but `key`, because all rooms of the game share it.
    fn generate(&mut self, key: ChunkKey) -> Result<Chunk, JobFailure>;
}

/// A game's latest chunks, the newest first.
#[derive(Debug, Default)]
pub struct ChunkCache(Mutex<VecDeque<BuiltChunk>>);

impl ChunkCache {
    /// Fills an order from the cache, or else from the generator.
    pub fn build(
        &self,
        order: BuildOrder,
        place: &Place,
        generator: &mut dyn ChunkGenerator,
    ) -> Result<BuiltChunk, JobFailure> {
        if order.must_fail {
            return Err(JobFailure::Error("the fault fail_builds is in force".into()));
        }
        let built = if order.is_rebuild {
            BuiltChunk::new(Arc::new(generator.generate(order.key)?), place)
        } else if let Some(cached) = self.get(order.key) {
            cached
        } else {
            let chunk = Arc::new(generator.generate(order.key)?);
            self.share_newest_collider(&chunk).unwrap_or_else(|| BuiltChunk::new(chunk, place))
        };
        self.put(built.clone());
        Ok(built)
    }

    /// Fills an order if that takes no work, so that it needs no job.
    pub fn find(&self, order: BuildOrder) -> Option<BuiltChunk> {
        if order.must_fail || order.is_rebuild { None } else { self.get(order.key) }
    }

    fn get(&self, key: ChunkKey) -> Option<BuiltChunk> {
        self.0.lock().iter().find(|built| built.key() == key).cloned()
    }

    /// Level ground is the same everywhere, and so is its collider.
    fn share_newest_collider(&self, chunk: &Arc<Chunk>) -> Option<BuiltChunk> {
        self.0.lock().front()?.share_collider(chunk)
    }

    fn put(&self, built: BuiltChunk) {
        let mut chunks = self.0.lock();
        chunks.retain(|old| old.key() != built.key());
        chunks.push_front(built);
        chunks.truncate(CACHED_CHUNKS_MAX);
    }
}
