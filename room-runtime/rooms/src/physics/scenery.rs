//! The fixed colliders of the physics world: only the chunks and zones that are near a body.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use rapier3d::prelude::{ColliderBuilder, ColliderHandle, PhysicsWorld, Pose, SharedShape};
use rules::{ZoneKey, zone_of};
use wire::{ChunkKey, TileId};

use super::shapes::{tile_shape, vector};
use crate::terrain::Terrain;
use crate::world::World;

/// Bounds the cost of a body in a heap of tiles.
const ZONE_COLLIDERS_MAX: usize = 8192;
const FRICTION: f32 = 0.8;

#[derive(Default)]
struct Zone {
    version: u64,
    tiles: BTreeMap<TileId, ColliderHandle>,
}

/// What an update did to the colliders, from the least to the most.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Change {
    None,
    /// Tiles have come or gone, or a chunk has gone.
    Updated,
    /// A chunk has come, which may have been there when a body fell asleep on it.
    GroundLoaded,
    /// A chunk has a new shape.
    GroundEdited,
}

#[derive(Default)]
pub(super) struct Scenery {
    chunks: BTreeMap<ChunkKey, (SharedShape, ColliderHandle)>,
    zones: BTreeMap<ZoneKey, Zone>,
}

fn insert(physics: &mut PhysicsWorld, shape: SharedShape, pose: Pose) -> ColliderHandle {
    physics.insert_collider(ColliderBuilder::new(shape).position(pose).friction(FRICTION), None)
}

impl Scenery {
    /// Makes the colliders match what lies within each `(centre, reach)`.
    pub(super) fn update(
        &mut self,
        physics: &mut PhysicsWorld,
        world: &World,
        terrain: &Terrain,
        bodies: impl Iterator<Item = ([f64; 3], f64)>,
    ) -> Change {
        let (mut chunks, mut zones) = (BTreeSet::new(), BTreeSet::new());
        let grid = world.ground.grid();
        for (centre, reach) in bodies {
            let (low, high) = (centre.map(|part| part - reach), centre.map(|part| part + reach));
            let (first, last) = (grid.chunk_at(low[0], low[2]), grid.chunk_at(high[0], high[2]));
            chunks.extend(
                (first[0]..=last[0]).flat_map(|x| (first[1]..=last[1]).map(move |z| [x, z])),
            );
            if !world.board.is_empty() {
                let [first, last] = world.board.widen(low, high).map(zone_of);
                for (x, y) in
                    (first[0]..=last[0]).flat_map(|x| (first[1]..=last[1]).map(move |y| (x, y)))
                {
                    zones.extend((first[2]..=last[2]).map(|z| [x, y, z]));
                }
            }
        }
        let of_chunks = self.update_chunks(physics, world, terrain, &chunks);
        let have_tiles_changed = self.update_zones(physics, world, &zones);
        if have_tiles_changed { of_chunks.max(Change::Updated) } else { of_chunks }
    }

    fn update_chunks(
        &mut self,
        physics: &mut PhysicsWorld,
        world: &World,
        terrain: &Terrain,
        wanted: &BTreeSet<ChunkKey>,
    ) -> Change {
        let mut change = Change::None;
        self.chunks.retain(|key, (shape, handle)| {
            match terrain.shape(*key).filter(|_| wanted.contains(key)) {
                Some(now) if Arc::ptr_eq(&now.0, &shape.0) => return true,
                Some(_) => change = Change::GroundEdited,
                None => change = change.max(Change::Updated),
            }
            physics.remove_collider(*handle);
            false
        });
        let grid = world.ground.grid();
        for (key, shape) in wanted.iter().filter_map(|key| Some((*key, terrain.shape(*key)?))) {
            self.chunks.entry(key).or_insert_with(|| {
                change = change.max(Change::GroundLoaded);
                let [x, z] = [0, 1].map(|axis| {
                    grid.origin[axis] + (grid.first_cell(key)[axis] + grid.side / 2) as f64
                });
                (
                    shape.clone(),
                    insert(physics, shape.clone(), Pose::from_translation(vector([x, 0.0, z]))),
                )
            });
        }
        change
    }

    fn update_zones(
        &mut self,
        physics: &mut PhysicsWorld,
        world: &World,
        wanted: &BTreeSet<ZoneKey>,
    ) -> bool {
        let version_of =
            |key: &ZoneKey| world.board.zone_version(*key).filter(|_| wanted.contains(key));
        for key in wanted.iter().filter(|key| version_of(key).is_some()) {
            self.zones.entry(*key).or_default();
        }
        let mut has_changed = false;
        self.zones.retain(|key, zone| {
            let version = version_of(key);
            if version == Some(zone.version) {
                return true;
            }
            has_changed = true;
            zone.version = version.unwrap_or_default();
            let mut old = std::mem::take(&mut zone.tiles);
            for tile in world.board.zone_tiles(*key).take(version.map_or(0, |_| ZONE_COLLIDERS_MAX))
            {
                let handle = old.remove(&tile.id).unwrap_or_else(|| {
                    let (shape, pose) = tile_shape(tile, &world.place);
                    insert(physics, shape, pose)
                });
                zone.tiles.insert(tile.id, handle);
            }
            old.into_values().for_each(|handle| drop(physics.remove_collider(handle)));
            version.is_some()
        });
        has_changed
    }
}
