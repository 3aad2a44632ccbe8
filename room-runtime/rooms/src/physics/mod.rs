//! Rigid bodies. The entities are the truth: rapier's world is rebuilt from them, and never saved.

mod raycast;
mod scenery;
mod shapes;
mod sleep;

use std::collections::BTreeMap;

use rapier3d::prelude::{
    ColliderBuilder, PhysicsWorld, RigidBodyBuilder, RigidBodyHandle, RigidBodyType, Vector,
};
use rules::{CHARACTER_HEIGHT, CHARACTER_RADIUS, Footing};
use wire::{EntityId, to_thousandths};

pub(crate) use raycast::raycast;
use scenery::{Change, Scenery};
use shapes::{character_shape, object_shape, pose_of, vector};
pub(crate) use shapes::{terrain_shape, top_face};

use crate::script::{BodyKind, PhysicsSpec};
use crate::terrain::Terrain;
use crate::world::{Entity, World};

/// Bodies use `f32`, which is too coarse beyond this many metres. There they stand still.
const RANGE: f64 = 50_000.0;
/// Scenery this near a body is in the physics world. It is more than a body travels in a tick.
const SCENERY_MARGIN: f64 = 2.0;
/// A body that has moved less than this many millimetres has not left its place of rest.
const REST_SLACK: i64 = 50;

/// What is saved of a body beside its pose.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub(crate) struct BodyState {
    pub(crate) velocity: [f32; 3],
    pub(crate) spin: [f32; 3],
    pub(crate) asleep: bool,
    /// Where `onRest` last ran, so that a nudge or a restore does not run it again.
    pub(crate) rested_at: Option<[i64; 3]>,
}

impl BodyState {
    pub(crate) fn wake(&mut self) {
        (self.asleep, self.rested_at) = (false, None);
    }
}

struct Body {
    handle: RigidBodyHandle,
    spec: PhysicsSpec,
    /// Of a ball that holds it.
    radius: f64,
    centre: [f64; 3],
    /// The entity as the physics last left it, to tell a script's writes from its own.
    known: ([i64; 3], Option<[i64; 4]>, BodyState),
    /// It stands still while there is no firm ground under it, and still bears other bodies.
    is_held: bool,
}

/// Exists only while a room has a body.
pub(crate) struct Physics {
    rapier: PhysicsWorld,
    scenery: Scenery,
    bodies: BTreeMap<EntityId, Body>,
    /// Only the characters who are about to touch a body.
    characters: BTreeMap<EntityId, RigidBodyHandle>,
    /// The terrain's and the board's versions at the last look.
    seen: (u64, u64),
    /// A sleeping body or the ground was loaded in this tick, which rapier takes for a disturbance.
    has_loaded: bool,
}

fn known(entity: &Entity) -> ([i64; 3], Option<[i64; 4]>, BodyState) {
    (entity.state.position, entity.state.rotation, entity.body)
}

/// One tick of a room's bodies. Gives those that have come to rest.
pub(crate) fn step(
    physics: &mut Option<Box<Physics>>,
    world: &mut World,
    terrain: &Terrain,
    characters: impl Iterator<Item = EntityId>,
) -> Vec<EntityId> {
    let mut disturbed: Vec<_> = world.disturbed.drain().collect();
    disturbed.sort_unstable();
    let mut has_news = false;
    for id in disturbed {
        let found =
            world.entities.get(id).and_then(|entity| Some((entity, PhysicsSpec::of(entity)?)));
        if found.is_some() || physics.is_some() {
            has_news |= physics.get_or_insert_with(|| Physics::new(world)).reconcile(id, found);
        }
    }
    physics.take_if(|physics| physics.bodies.is_empty());
    physics
        .as_mut()
        .map_or_else(Vec::new, |physics| physics.step(world, terrain, characters, has_news))
}

impl Physics {
    fn new(world: &World) -> Box<Self> {
        let mut rapier = PhysicsWorld::new();
        rapier.gravity = vector([0.0, -world.place.gravity, 0.0]);
        rapier.integration_parameters.dt = world.place.dt() as f32;
        // With it, boxes on hills never fall asleep.
        rapier.integration_parameters.contact_clustering = false;
        // Rapier sets up its islands in its first step, and lets no body sleep through that one.
        rapier.step();
        Box::new(Self {
            rapier,
            scenery: Default::default(),
            bodies: Default::default(),
            characters: Default::default(),
            seen: Default::default(),
            has_loaded: false,
        })
    }

    /// Makes one body match its entity. `true` if it did not.
    fn reconcile(&mut self, id: EntityId, found: Option<(&Entity, PhysicsSpec)>) -> bool {
        match (self.bodies.get(&id), &found) {
            (None, None) => return false,
            (Some(body), Some((entity, spec)))
                if body.spec == *spec && body.known == known(entity) =>
            {
                return false;
            }
            _ => {}
        }
        if let Some(old) = self.bodies.remove(&id) {
            self.rapier.remove_body(old.handle);
        }
        let Some((entity, spec)) = found else { return true };

        let builder = match spec.kind {
            BodyKind::Dynamic => RigidBodyBuilder::dynamic().ccd_enabled(true),
            BodyKind::Fixed => RigidBodyBuilder::fixed(),
        };
        let builder = builder
            .pose(pose_of(&entity.state))
            .linvel(Vector::from_array(entity.body.velocity))
            .angvel(Vector::from_array(entity.body.spin))
            .angular_damping(spec.angular_damping as f32);
        let shape = object_shape(&spec.collider);
        let radius = shape.compute_local_bounding_sphere().radius.into();
        let collider = ColliderBuilder::new(shape).mass(spec.mass as f32);
        let collider = collider.friction(spec.friction as f32).restitution(spec.restitution as f32);
        let (handle, _) = self.rapier.insert(builder, collider);
        // A sleeping body goes in awake, and the next step sends it back to sleep if it has support.
        self.has_loaded |= entity.body.asleep;
        let centre = entity.state.metres();
        self.bodies.insert(
            id,
            Body { handle, spec, radius, centre, known: known(entity), is_held: false },
        );
        true
    }

    fn step(
        &mut self,
        world: &mut World,
        terrain: &Terrain,
        characters: impl Iterator<Item = EntityId>,
        has_news: bool,
    ) -> Vec<EntityId> {
        let versions = (terrain.version, world.board.version());
        let mut must_step = has_news || self.bodies.values().any(Body::is_moving);
        if must_step || std::mem::replace(&mut self.seen, versions) != versions {
            must_step |= self.hold_groundless(world);
            let free = self.bodies.values().filter(|body| body.is_free());
            let reach = |body: &Body| {
                let speed = f64::from(Vector::from_array(body.known.2.velocity).length());
                (body.centre, body.radius + SCENERY_MARGIN + (speed * world.place.dt()).min(16.0))
            };
            let change = self.scenery.update(&mut self.rapier, world, terrain, free.map(reach));
            must_step |= change != Change::None;
            match change {
                Change::GroundLoaded => self.has_loaded = true,
                // An edit is a real disturbance, so rapier may wake whatever lies there.
                Change::GroundEdited => self.has_loaded = false,
                Change::None | Change::Updated => {}
            }
        }
        // While everything sleeps and no one is near, a tick costs only these checks.
        if !(self.follow_characters(world, characters) || must_step) {
            return Vec::new();
        }
        if std::mem::take(&mut self.has_loaded) {
            let sleepers = self.bodies.values().filter(|body| body.may_stay_asleep(world));
            let sleepers: Vec<_> = sleepers.map(|body| body.handle).collect();
            sleep::step_without_waking(&mut self.rapier, &sleepers);
        } else {
            self.rapier.step();
        }
        self.write_back(world)
    }

    /// Holds the bodies that have lost their ground, and lets go of those that have it again.
    /// `true` if there was one of either.
    fn hold_groundless(&mut self, world: &World) -> bool {
        let mut has_changed = false;
        for body in self.bodies.values_mut().filter(|body| body.spec.kind == BodyKind::Dynamic) {
            let must_hold = !body.has_ground(world);
            if body.is_held == must_hold {
                continue;
            }
            body.is_held = must_hold;
            has_changed = true;
            let state = body.known.2;
            self.has_loaded |= state.asleep;
            let rigid = &mut self.rapier.bodies[body.handle];
            if must_hold {
                rigid.set_body_type(RigidBodyType::Fixed, false);
            } else {
                rigid.set_body_type(RigidBodyType::Dynamic, true);
                rigid.set_linvel(Vector::from_array(state.velocity), false);
                rigid.set_angvel(Vector::from_array(state.spin), false);
            }
        }
        has_changed
    }

    /// Characters push bodies and are not pushed back, which keeps them predictable. `true` if one
    /// that is near a body has moved.
    fn follow_characters(
        &mut self,
        world: &World,
        characters: impl Iterator<Item = EntityId>,
    ) -> bool {
        let mut gone = std::mem::take(&mut self.characters);
        let mut has_moved = false;
        let margin = world.place.walk_speed * world.place.dt();
        for (id, feet) in
            characters.filter_map(|id| Some((id, world.entities.get(id)?.state.metres())))
        {
            let is_near = |body: &Body| {
                let [x, y, z] = [0, 1, 2].map(|axis| body.centre[axis] - feet[axis]);
                let reach = body.radius
                    + CHARACTER_RADIUS
                    + margin
                    + if body.is_moving() { SCENERY_MARGIN } else { 0.0 };
                x * x + z * z < reach * reach && (-reach..CHARACTER_HEIGHT + reach).contains(&y)
            };
            if !self.bodies.values().any(is_near) {
                continue;
            }
            let (shape, centre) = character_shape(feet);
            let handle = gone.remove(&id).unwrap_or_else(|| {
                let body = RigidBodyBuilder::kinematic_position_based().translation(centre);
                self.rapier.insert(body, ColliderBuilder::new(shape)).0
            });
            let body = &mut self.rapier.bodies[handle];
            has_moved |= body.translation() != centre;
            body.set_next_kinematic_translation(centre);
            self.characters.insert(id, handle);
        }
        gone.into_values().for_each(|handle| drop(self.rapier.remove_body(handle)));
        has_moved
    }

    fn write_back(&mut self, world: &mut World) -> Vec<EntityId> {
        let mut rested = Vec::new();
        for (id, body) in self.bodies.iter_mut().filter(|(_, body)| body.is_free()) {
            let rigid = &mut self.rapier.bodies[body.handle];
            if rigid.is_sleeping() && body.known.2.asleep {
                continue;
            }
            let mut centre = rigid.translation().to_array().map(f64::from);
            if let Footing::Firm(height) = world.ground.footing(centre[0], centre[2])
                && centre[1] < height - body.radius
            {
                // A heightfield has no inside to push a body out of.
                centre[1] = height + body.radius;
                rigid.set_translation(vector(centre), true);
                rigid.set_linvel(Vector::ZERO, true);
            }
            let Some(entity) = world.entities.get_mut(*id) else { continue };
            let position = centre.map(to_thousandths);
            entity.state.position = position;
            entity.state.rotation =
                Some(rigid.rotation().to_array().map(|part| to_thousandths(part.into())));
            (entity.body.velocity, entity.body.spin) =
                (rigid.linvel().to_array(), rigid.angvel().to_array());
            entity.body.asleep = rigid.is_sleeping();
            let has_left =
                |at: [i64; 3]| (0..3).any(|axis| (at[axis] - position[axis]).abs() > REST_SLACK);
            entity.body.rested_at.take_if(|at| has_left(*at));
            if entity.body.asleep && entity.body.rested_at.is_none() {
                entity.body.rested_at = Some(position);
                rested.push(*id);
            }
            (body.centre, body.known) = (centre, known(entity));
        }
        rested
    }
}

impl Body {
    /// Whether the physics may move it.
    fn is_free(&self) -> bool {
        self.spec.kind == BodyKind::Dynamic && !self.is_held
    }

    fn is_moving(&self) -> bool {
        self.is_free() && !self.known.2.asleep
    }

    /// A heightfield has no inside, so no contact would show that new ground has buried a body.
    fn may_stay_asleep(&self, world: &World) -> bool {
        let [x, y, z] = self.centre;
        let is_buried = matches!(world.ground.footing(x, z), Footing::Firm(height) if y < height);
        self.is_free() && self.known.2.asleep && !is_buried
    }

    /// A body may lie on several chunks, and needs them all.
    fn has_ground(&self, world: &World) -> bool {
        if self.centre.iter().any(|part| part.abs() > RANGE) {
            return false;
        }
        if world.place.terrain.is_none() {
            return true;
        }
        let [x, _, z] = self.centre;
        // No body's radius is longer than a chunk's side, so these points miss no chunk.
        let offsets = [-self.radius, 0.0, self.radius];
        let mut points = offsets.into_iter().flat_map(|dx| offsets.map(|dz| [x + dx, z + dz]));
        points.all(|[x, z]| matches!(world.ground.footing(x, z), Footing::Firm(_) | Footing::Wall))
    }
}
