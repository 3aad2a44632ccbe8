//! Rays against terrain, tiles, characters and objects.
//!
//! It reads the world itself and not rapier's, which holds only what is near a body, and would miss
//! an object until the step after its spawn.

use rapier3d::prelude::{Pose, Ray, SharedShape};
use rules::Footing;
use serde::Serialize;
use wire::{EntityId, TileId};

use super::shapes::{WALL_HEIGHT, character_shape, object_shape, pose_of, tile_shape, vector};
use crate::script::PhysicsSpec;
use crate::world::World;

const DISTANCE_MAX: f64 = 256.0;
/// Terrain is sampled this often along the ray, and tiles are looked up in lengths of `TILE_STEP`.
const TERRAIN_STEP: f64 = 0.2;
const TILE_STEP: f64 = 2.0;
const TILES_MAX: usize = 4096;

#[derive(Debug, Serialize)]
pub(crate) struct Hit {
    distance: f64,
    point: [f64; 3],
    object: Option<EntityId>,
    tile: Option<TileId>,
}

/// The first thing along a ray, other than `ignore`.
pub(crate) fn raycast(
    world: &World,
    origin: [f64; 3],
    direction: [f64; 3],
    distance: f64,
    ignore: Option<EntityId>,
) -> Result<Option<Hit>, String> {
    let length = direction.iter().map(|part| part * part).sum::<f64>().sqrt();
    if !length.is_normal() || !(0.0..=DISTANCE_MAX).contains(&distance) {
        return Err(format!("a ray needs a direction, and a distance of at most {DISTANCE_MAX}"));
    }
    if origin.iter().any(|part| part.abs() > wire::limits::WORLD_RADIUS) {
        return Err("a ray must start inside the world".into());
    }
    let direction = direction.map(|part| part / length);
    let point = |along: f64| [0, 1, 2].map(|axis| origin[axis] + direction[axis] * along);
    let ray = Ray::new(vector(origin), vector(direction));

    let mut nearest = meet_terrain(world, point, distance).map(|along| (along, None, None));
    let mut consider = |shape: &SharedShape, pose: &Pose, object, tile| {
        let limit = nearest.map_or(distance, |(along, ..)| along);
        if let Some(along) = shape.cast_ray(pose, &ray, limit as f32, true) {
            nearest = Some((along.into(), object, tile));
        }
    };
    for (id, entity) in world.entities.rows().iter().filter(|(id, _)| Some(**id) != ignore) {
        if entity.state.motion.is_some() {
            let (shape, centre) = character_shape(entity.state.metres());
            consider(&shape, &Pose::from_translation(centre), Some(*id), None);
        } else if let Some(spec) = PhysicsSpec::of(entity) {
            consider(&object_shape(&spec.collider), &pose_of(&entity.state), Some(*id), None);
        }
    }
    let mut tiles = 0;
    for start in (0..(distance / TILE_STEP).ceil() as u32).map(|step| f64::from(step) * TILE_STEP) {
        let (from, to) = (point(start), point(start + TILE_STEP));
        let corner = |pick: fn(f64, f64) -> f64| [0, 1, 2].map(|axis| pick(from[axis], to[axis]));
        world.board.visit_near(corner(f64::min), corner(f64::max), |tile| {
            let (shape, pose) = tile_shape(tile, &world.place);
            consider(&shape, &pose, None, Some(tile.id));
            tiles += 1;
            tiles < TILES_MAX
        });
    }
    Ok(nearest.map(|(distance, object, tile)| Hit {
        distance,
        point: point(distance),
        object,
        tile,
    }))
}

fn meet_terrain(world: &World, point: impl Fn(f64) -> [f64; 3], distance: f64) -> Option<f64> {
    let is_inside = |along: f64| {
        let [x, y, z] = point(along);
        match world.ground.footing(x, z) {
            Footing::Firm(height) | Footing::Hollow(height) => y < height,
            Footing::Wall => y < WALL_HEIGHT.into(),
            Footing::Unknown => false,
        }
    };
    let mut samples = (0..=(distance / TERRAIN_STEP).ceil() as u32)
        .map(|step| (f64::from(step) * TERRAIN_STEP).min(distance));
    let mut inside = samples.find(|along| is_inside(*along))?;
    let mut outside = (inside - TERRAIN_STEP).max(0.0);
    for _ in 0..8 {
        let middle = (inside + outside) / 2.0;
        *(if is_inside(middle) { &mut inside } else { &mut outside }) = middle;
    }
    Some(inside)
}
