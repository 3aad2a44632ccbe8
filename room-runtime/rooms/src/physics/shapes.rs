//! Turns terrain, tiles and `physics` components into rapier's shapes and poses.

use rapier3d::parry::shape::HeightFieldFlags;
use rapier3d::parry::utils::Array2;
use rapier3d::prelude::{Pose, Rotation, SharedShape, Vector};
use rules::{CHARACTER_HEIGHT, CHARACTER_RADIUS, Place};
use wire::{
    Chunk, EntityState, HEIGHT_CHUNK_METRES, HeightChunk, TILE_CHUNK_CELLS, Tile, from_thousandths,
};

use crate::script::{Collider, Shape};

/// How high a tilemap's solid cells are to bodies and rays, in metres.
pub(super) const WALL_HEIGHT: f32 = 4.0;

pub(super) fn vector(metres: [f64; 3]) -> Vector {
    Vector::from_array(metres.map(|part| part as f32))
}

pub(super) fn pose_of(state: &EntityState) -> Pose {
    let parts = state.rotation.unwrap_or([0, 0, 0, 1000]).map(|part| from_thousandths(part) as f32);
    Pose::from_parts(vector(state.metres()), Rotation::from_array(parts).normalize())
}

fn cuboid(size: [f64; 3]) -> SharedShape {
    let half = vector(size) / 2.0;
    SharedShape::cuboid(half.x, half.y, half.z)
}

pub(super) fn object_shape(collider: &Collider) -> SharedShape {
    match collider.shape {
        Shape::Box => cuboid(collider.size),
        Shape::Die => cuboid([collider.size[0]; 3]),
        Shape::Ball => SharedShape::ball(collider.radius as f32),
    }
}

/// A character's shape, and its centre when its feet are at `feet`.
pub(super) fn character_shape(feet: [f64; 3]) -> (SharedShape, Vector) {
    let (radius, height) = (CHARACTER_RADIUS as f32, CHARACTER_HEIGHT as f32);
    (SharedShape::cylinder(height / 2.0, radius), vector(feet) + Vector::Y * (height / 2.0))
}

pub(super) fn tile_shape(tile: &Tile, place: &Place) -> (SharedShape, Pose) {
    let size = place.size_of(&tile.asset);
    let centre = vector(tile.position) + Vector::Y * (size[1] / 2.0) as f32;
    (
        cuboid(size),
        Pose::from_parts(
            centre,
            Rotation::from_rotation_y((tile.rotation % 360.0).to_radians() as f32),
        ),
    )
}

/// A chunk's collider, about the chunk's centre.
pub(crate) fn terrain_shape(chunk: &Chunk, place: &Place) -> SharedShape {
    match chunk {
        Chunk::Heightfield(HeightChunk { heights, .. }) => {
            let (samples, side) = (HeightChunk::SIDE, HEIGHT_CHUNK_METRES as f32);
            let heights = Array2::from_fn(samples, samples, |z, x| heights[z * samples + x] as f32);
            // Without the flag, a sliding box catches on the edges between triangles.
            SharedShape::heightfield_with_flags(
                heights,
                Vector::new(side, 1.0, side),
                HeightFieldFlags::FIX_INTERNAL_EDGES,
            )
        }
        Chunk::Tilemap(chunk) => {
            let half = TILE_CHUNK_CELLS as f32 / 2.0;
            let wall = SharedShape::cuboid(0.5, WALL_HEIGHT / 2.0, 0.5);
            let walls =
                (0..chunk.cells.len()).filter(|index| place.is_solid(chunk, *index)).map(|index| {
                    let [x, z] = [index % TILE_CHUNK_CELLS, index / TILE_CHUNK_CELLS]
                        .map(|cell| cell as f32 + 0.5 - half);
                    (Pose::translation(x, WALL_HEIGHT / 2.0, z), wall.clone())
                });
            let floor = (Pose::translation(0.0, -1.0, 0.0), SharedShape::cuboid(half, 1.0, half));
            SharedShape::compound(walls.chain([floor]).collect())
        }
    }
}

/// The face of a die that points up. Opposite faces add up to 7: +y is 1, +z is 2 and +x is 3.
pub(crate) fn top_face(state: &EntityState) -> u8 {
    let up = pose_of(state).rotation.inverse() * Vector::Y;
    let faces = [(up.y, 1), (up.z, 2), (up.x, 3), (-up.x, 4), (-up.z, 5), (-up.y, 6)];
    faces.into_iter().max_by(|a, b| a.0.total_cmp(&b.0)).map_or(1, |(_, face)| face)
}
