//! Turns terrain, tiles and `physics` components into rapier's shapes and poses.

use rapier3d::parry::shape::HeightFieldFlags;
use rapier3d::parry::utils::Array2;
use rapier3d::prelude::{Pose, Rotation, SharedShape, Vector};
use rules::{CHARACTER_HEIGHT, CHARACTER_RADIUS, Place, Solid};
use wire::{Chunk, HEIGHT_CHUNK_METRES, HeightChunk, TILE_CHUNK_CELLS, TileChunk};

use crate::components::{Collider, Shape};
use crate::entity::Entity;
use crate::past::Placement;

/// How high a tilemap's solid cells are to bodies and rays, in metres.
pub(crate) const WALL_HEIGHT: f32 = 4.0;

pub(crate) fn vector(metres: [f64; 3]) -> Vector {
    Vector::from_array(metres.map(|part| part as f32))
}

pub(crate) fn pose_of(entity: &Entity) -> Pose {
    pose_at(Placement::of(entity))
}

pub(crate) fn pose_at(Placement { position, rotation }: Placement) -> Pose {
    let rotation = Rotation::from_array(rotation.map(|part| part as f32));
    Pose::from_parts(vector(position), rotation.normalize())
}

fn cuboid(size: [f64; 3]) -> SharedShape {
    let half = vector(size) / 2.0;
    SharedShape::cuboid(half.x, half.y, half.z)
}

pub(crate) fn object_shape(collider: &Collider) -> SharedShape {
    match collider.shape {
        Shape::Box => cuboid(collider.size),
        Shape::Die => cuboid([collider.size[0]; 3]),
        Shape::Ball => SharedShape::ball(collider.radius as f32),
    }
}

/// A character's shape, and its centre when its feet are at `feet`.
pub(crate) fn character_shape(feet: [f64; 3]) -> (SharedShape, Vector) {
    let half_height = CHARACTER_HEIGHT as f32 / 2.0;
    let shape = SharedShape::cylinder(half_height, CHARACTER_RADIUS as f32);
    (shape, vector(feet) + Vector::Y * half_height)
}

pub(crate) fn solid_shape(solid: &Solid) -> SharedShape {
    cuboid(solid.half_size().map(|half| 2.0 * half))
}

pub(crate) fn solid_pose(solid: &Solid) -> Pose {
    Pose::from_parts(vector(solid.centre()), Rotation::from_rotation_y(solid.radians() as f32))
}

/// A chunk's collider, about the chunk's centre.
pub(crate) fn terrain_shape(chunk: &Chunk, place: &Place) -> SharedShape {
    match chunk {
        Chunk::Heightfield(chunk) => heightfield_shape(chunk),
        Chunk::Tilemap(chunk) => tilemap_shape(chunk, place),
    }
}

fn heightfield_shape(chunk: &HeightChunk) -> SharedShape {
    let samples = HeightChunk::SIDE;
    let heights = Array2::from_fn(samples, samples, |z, x| chunk.heights[z * samples + x] as f32);
    let side = HEIGHT_CHUNK_METRES as f32;
    // Without the flag, a sliding box catches on the edges between triangles.
    let flags = HeightFieldFlags::FIX_INTERNAL_EDGES;
    SharedShape::heightfield_with_flags(heights, Vector::new(side, 1.0, side), flags)
}

/// A box for each solid cell, and one for the floor.
fn tilemap_shape(chunk: &TileChunk, place: &Place) -> SharedShape {
    let half_side = TILE_CHUNK_CELLS as f32 / 2.0;
    let wall = SharedShape::cuboid(0.5, WALL_HEIGHT / 2.0, 0.5);
    let mut parts = Vec::new();
    for index in 0..chunk.cells.len() {
        if place.is_solid(chunk, index) {
            let x = (index % TILE_CHUNK_CELLS) as f32 + 0.5 - half_side;
            let z = (index / TILE_CHUNK_CELLS) as f32 + 0.5 - half_side;
            parts.push((Pose::translation(x, WALL_HEIGHT / 2.0, z), wall.clone()));
        }
    }
    let floor = SharedShape::cuboid(half_side, 1.0, half_side);
    parts.push((Pose::translation(0.0, -1.0, 0.0), floor));
    SharedShape::compound(parts)
}

/// The face that points up, if the entity is a die. Opposite faces add up to 7: +y is 1, +z is 2 and
/// +x is 3.
pub(crate) fn top_face(entity: &Entity) -> Option<u8> {
    if entity.physics()?.collider.shape != Shape::Die {
        return None;
    }
    let up = pose_of(entity).rotation.inverse() * Vector::Y;
    let faces = [(up.y, 1), (up.z, 2), (up.x, 3), (-up.x, 4), (-up.z, 5), (-up.y, 6)];
    let (_, face) = faces.into_iter().max_by(|(a, _), (b, _)| a.total_cmp(b))?;
    Some(face)
}
