//! The terrain and the board in the physics world: only the chunks, zones and moving tiles that are near a body.

use std::collections::btree_map::Entry;
use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use rapier3d::prelude::{
    ColliderBuilder, ColliderHandle, PhysicsWorld, Pose, RigidBodyBuilder, RigidBodyHandle,
    SharedShape,
};
use rules::{Board, ColliderKind, Place, Solid, ZoneKey, zone_of};
use wire::{ChunkKey, TileId};

use crate::chunks::Chunks;
use crate::shapes::{solid_pose, solid_shape, vector};
use crate::tile_states::TileStates;

/// This bounds the cost of a body in a heap of tiles.
const ZONE_COLLIDERS_MAX: usize = 8192;
/// Scenery grips well, so that dice tumble and do not slide.
const FRICTION: f32 = 0.8;

/// What bodies collide with, other than entities.
#[derive(Clone, Copy)]
pub(crate) struct Surroundings<'a> {
    pub place: &'a Place,
    pub chunks: &'a Chunks,
    pub board: &'a Board,
    pub tile_states: &'a TileStates,
    pub tick: u64,
}

/// A cube that extends `metres` from its centre along each axis.
pub(super) struct Reach {
    pub centre: [f64; 3],
    pub metres: f64,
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

struct ChunkCollider {
    shape: SharedShape,
    handle: ColliderHandle,
}

#[derive(Default)]
struct Zone {
    version: u64,
    tiles: BTreeMap<TileId, ColliderHandle>,
}

#[derive(Default)]
pub(super) struct Scenery {
    chunks: BTreeMap<ChunkKey, ChunkCollider>,
    zones: BTreeMap<ZoneKey, Zone>,
    /// The tiles that have a state, each with where it was put. They are kinematic bodies, so that they carry others.
    moving: BTreeMap<TileId, (RigidBodyHandle, Solid)>,
}

impl Scenery {
    /// Makes the colliders match what lies within the reaches.
    pub(super) fn update(
        &mut self,
        rapier: &mut PhysicsWorld,
        around: Surroundings<'_>,
        reaches: impl Iterator<Item = Reach>,
    ) -> Change {
        let mut chunks = BTreeSet::new();
        let mut zones = BTreeSet::new();
        let mut moving = BTreeMap::new();
        let grid = around.chunks.ground().grid();
        for Reach { centre, metres } in reaches {
            for (id, tile) in around.tile_states.all() {
                if tile.may_come_near(centre[0], centre[2], metres) {
                    moving.extend(tile.solid_at(around.tick as f64).map(|solid| (*id, solid)));
                }
            }
            let low = centre.map(|part| part - metres);
            let high = centre.map(|part| part + metres);
            let first = grid.chunk_at(low[0], low[2]);
            let last = grid.chunk_at(high[0], high[2]);
            for x in first[0]..=last[0] {
                chunks.extend((first[1]..=last[1]).map(|z| [x, z]));
            }
            if around.board.is_empty() {
                continue;
            }
            let [first, last] = around.board.widen(low, high).map(zone_of);
            for x in first[0]..=last[0] {
                for y in first[1]..=last[1] {
                    zones.extend((first[2]..=last[2]).map(|z| [x, y, z]));
                }
            }
        }
        let of_chunks = self.update_chunks(rapier, around.chunks, &chunks);
        let of_zones = self.update_zones(rapier, around, &zones);
        of_chunks.max(of_zones).max(self.update_moving(rapier, moving))
    }

    fn update_moving(
        &mut self,
        rapier: &mut PhysicsWorld,
        wanted: BTreeMap<TileId, Solid>,
    ) -> Change {
        let mut change = Change::None;
        let mut previous = std::mem::take(&mut self.moving);
        for (id, solid) in wanted {
            let before = previous.remove(&id);
            let handle = match before {
                Some((handle, _)) => handle,
                None => {
                    let body =
                        RigidBodyBuilder::kinematic_position_based().pose(solid_pose(&solid));
                    rapier
                        .insert(body, ColliderBuilder::new(solid_shape(&solid)).friction(FRICTION))
                        .0
                }
            };
            if before.is_none_or(|(_, before)| before != solid) {
                rapier.bodies[handle].set_next_kinematic_position(solid_pose(&solid));
                change = Change::Updated;
            }
            self.moving.insert(id, (handle, solid));
        }
        for (handle, _) in previous.into_values() {
            rapier.remove_body(handle);
            change = Change::Updated;
        }
        change
    }

    fn update_chunks(
        &mut self,
        rapier: &mut PhysicsWorld,
        chunks: &Chunks,
        wanted: &BTreeSet<ChunkKey>,
    ) -> Change {
        let mut change = Change::None;
        self.chunks.retain(|key, collider| {
            let current = if wanted.contains(key) { chunks.collider(*key) } else { None };
            match current {
                Some(shape) if Arc::ptr_eq(&shape.0, &collider.shape.0) => return true,
                Some(_) => change = Change::GroundEdited,
                None => change = change.max(Change::Updated),
            }
            rapier.remove_collider(collider.handle);
            false
        });

        let grid = chunks.ground().grid();
        for &key in wanted {
            let Some(shape) = chunks.collider(key) else { continue };
            let Entry::Vacant(entry) = self.chunks.entry(key) else { continue };
            let [x, z] = grid.centre_of(key);
            let handle = insert(rapier, shape.clone(), Pose::from_translation(vector([x, 0.0, z])));
            entry.insert(ChunkCollider { shape: shape.clone(), handle });
            change = change.max(Change::GroundLoaded);
        }
        change
    }

    fn update_zones(
        &mut self,
        rapier: &mut PhysicsWorld,
        around: Surroundings<'_>,
        wanted: &BTreeSet<ZoneKey>,
    ) -> Change {
        for &key in wanted {
            if around.board.zone_version(key).is_some() {
                self.zones.entry(key).or_default();
            }
        }
        let mut change = Change::None;
        self.zones.retain(|key, zone| {
            let version = if wanted.contains(key) { around.board.zone_version(*key) } else { None };
            // A tile that gets a state leaves its zone's colliders.
            let version = version.map(|version| version + around.tile_states.version());
            if version == Some(zone.version) {
                return true;
            }
            change = Change::Updated;
            let mut previous = std::mem::take(&mut zone.tiles);
            if let Some(version) = version {
                zone.version = version;
                for tile in around.board.zone_tiles(*key).take(ZONE_COLLIDERS_MAX) {
                    if around.tile_states.all().contains_key(&tile.id) {
                        continue;
                    }
                    let handle = previous.remove(&tile.id).or_else(|| {
                        let solid = Solid::of(tile, around.place, ColliderKind::Play)?;
                        Some(insert(rapier, solid_shape(&solid), solid_pose(&solid)))
                    });
                    zone.tiles.extend(handle.map(|handle| (tile.id, handle)));
                }
            }
            for handle in previous.into_values() {
                rapier.remove_collider(handle);
            }
            version.is_some()
        });
        change
    }
}

fn insert(rapier: &mut PhysicsWorld, shape: SharedShape, pose: Pose) -> ColliderHandle {
    rapier.insert_collider(ColliderBuilder::new(shape).position(pose).friction(FRICTION), None)
}
