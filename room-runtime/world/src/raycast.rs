//! Rays against terrain, tiles, characters and objects.
//!
//! A ray reads the world itself and not rapier's, which holds only what is near a body, and would
//! miss an object until the step after its spawn.

use rapier3d::prelude::{Pose, SharedShape};
use rules::{ColliderKind, Footing, Ground, Scene, Solid};
use serde::{Deserialize, Serialize};
use wire::limits::WORLD_RADIUS;
use wire::{EntityId, TileId};

use crate::entities::Entities;
use crate::past::Placement;
use crate::shapes::{
    WALL_HEIGHT, character_shape, object_shape, pose_at, solid_pose, solid_shape, vector,
};

/// A script's budget cannot interrupt a ray, so its length and the tiles that it tests are bounded.
const DISTANCE_MAX: f64 = 256.0;
const TILES_MAX: usize = 4096;
/// Terrain is sampled this often along the ray, which is well under the side of a cell.
const TERRAIN_STEP: f64 = 0.2;
/// Halving a step this often finds the surface to within a millimetre.
const BISECTIONS: usize = 8;
/// Tiles are looked up in lengths of this, so that a slanted ray does not search one huge box.
const TILE_STEP: f64 = 2.0;

/// A ray, as a game asks for it.
#[derive(Debug, Clone, Copy, Deserialize)]
pub struct Ray {
    pub origin: [f64; 3],
    /// Of any length but zero.
    pub direction: [f64; 3],
    pub distance: f64,
    /// An entity that the ray passes through.
    pub ignore: Option<EntityId>,
    /// The tick as of which entities are met. A page draws moving tiles ahead, so those are met as they are.
    pub at: Option<f64>,
    /// Which shape of a tile it meets.
    #[serde(default)]
    pub collider: ColliderKind,
}

/// What a ray met. It is the terrain if there is neither an object nor a tile.
#[derive(Debug, Serialize)]
pub struct Hit {
    distance: f64,
    point: [f64; 3],
    object: Option<EntityId>,
    tile: Option<TileId>,
}

/// The search for the nearest hit along one ray.
struct Search {
    origin: [f64; 3],
    /// Of length 1.
    direction: [f64; 3],
    distance: f64,
    nearest: Option<Hit>,
}

/// `earlier` gives an entity's place, if the ray is to meet it elsewhere than where it is.
pub(crate) fn cast(
    ray: &Ray,
    entities: &Entities,
    scene: Scene<'_>,
    earlier: impl Fn(EntityId) -> Option<Placement>,
) -> Result<Option<Hit>, String> {
    let length = ray.direction.iter().map(|part| part * part).sum::<f64>().sqrt();
    if !length.is_normal() || !(0.0..=DISTANCE_MAX).contains(&ray.distance) {
        return Err(format!("a ray needs a direction, and a distance of at most {DISTANCE_MAX}"));
    }
    if ray.origin.iter().any(|part| part.abs() > WORLD_RADIUS) {
        return Err("a ray must start inside the world".into());
    }
    let mut search = Search {
        origin: ray.origin,
        direction: ray.direction.map(|part| part / length),
        distance: ray.distance,
        nearest: None,
    };
    search.test_terrain(scene.ground);
    search.test_entities(entities, ray.ignore, earlier);
    search.test_tiles(scene, ray.collider);
    Ok(search.nearest)
}

impl Search {
    fn point(&self, along: f64) -> [f64; 3] {
        [0, 1, 2].map(|axis| self.origin[axis] + self.direction[axis] * along)
    }

    fn record(&mut self, distance: f64, object: Option<EntityId>, tile: Option<TileId>) {
        self.nearest = Some(Hit { distance, point: self.point(distance), object, tile });
    }

    /// The distance to a shape, if it is no farther than the nearest hit so far.
    fn distance_to(&self, shape: &SharedShape, pose: &Pose) -> Option<f64> {
        let ray = rapier3d::prelude::Ray::new(vector(self.origin), vector(self.direction));
        let limit = self.nearest.as_ref().map_or(self.distance, |hit| hit.distance);
        shape.cast_ray(pose, &ray, limit as f32, true).map(f64::from)
    }

    fn test_terrain(&mut self, ground: &Ground) {
        let is_inside = |along: f64| {
            let [x, y, z] = self.point(along);
            match ground.footing(x, z) {
                Footing::Firm(height) | Footing::Hollow(height) => y < height,
                Footing::Wall => y < WALL_HEIGHT.into(),
                Footing::Unknown => false,
            }
        };
        let steps = (self.distance / TERRAIN_STEP).ceil() as u32;
        let mut samples =
            (0..=steps).map(|step| (f64::from(step) * TERRAIN_STEP).min(self.distance));
        let Some(mut inside) = samples.find(|along| is_inside(*along)) else { return };
        let mut outside = (inside - TERRAIN_STEP).max(0.0);
        for _ in 0..BISECTIONS {
            let middle = (inside + outside) / 2.0;
            if is_inside(middle) {
                inside = middle;
            } else {
                outside = middle;
            }
        }
        self.record(inside, None, None);
    }

    fn test_entities(
        &mut self,
        entities: &Entities,
        ignore: Option<EntityId>,
        earlier: impl Fn(EntityId) -> Option<Placement>,
    ) {
        for (id, entity) in entities.all().iter() {
            let placement = || earlier(id).unwrap_or_else(|| Placement::of(entity));
            let distance = if Some(id) == ignore {
                None
            } else if entity.is_character() {
                let (shape, centre) = character_shape(placement().position);
                self.distance_to(&shape, &Pose::from_translation(centre))
            } else if let Some(spec) = entity.physics() {
                self.distance_to(&object_shape(&spec.collider), &pose_at(placement()))
            } else {
                None
            };
            if let Some(distance) = distance {
                self.record(distance, Some(id), None);
            }
        }
    }

    fn test_tiles(&mut self, scene: Scene<'_>, kind: ColliderKind) {
        let is_moving = |id| kind == ColliderKind::Play && scene.moving.contains_key(&id);
        let mut tested = 0;
        let steps = (self.distance / TILE_STEP).ceil() as u32;
        for step in 0..steps {
            let start = f64::from(step) * TILE_STEP;
            let from = self.point(start);
            let to = self.point(start + TILE_STEP);
            let low = [0, 1, 2].map(|axis| from[axis].min(to[axis]));
            let high = [0, 1, 2].map(|axis| from[axis].max(to[axis]));
            scene.board.visit_near(low, high, |tile| {
                if !is_moving(tile.id) {
                    self.test_tile(tile.id, Solid::of(tile, scene.board.place(), kind));
                }
                tested += 1;
                tested < TILES_MAX
            });
        }
        let [x, _, z] = self.point(self.distance / 2.0);
        for (id, tile) in scene.moving {
            if kind == ColliderKind::Play && tile.may_come_near(x, z, self.distance / 2.0) {
                self.test_tile(*id, tile.solid_at(scene.tick));
            }
        }
    }

    fn test_tile(&mut self, id: TileId, solid: Option<Solid>) {
        let Some(solid) = solid else { return };
        if let Some(distance) = self.distance_to(&solid_shape(&solid), &solid_pose(&solid)) {
            self.record(distance, None, Some(id));
        }
    }
}
