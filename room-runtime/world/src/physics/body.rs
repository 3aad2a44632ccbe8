//! One rigid body: the way from its entity into rapier, and back.

use rapier3d::prelude::{
    ColliderBuilder, PhysicsWorld, RigidBodyBuilder, RigidBodyHandle, RigidBodyType, Vector,
};
use rules::{CHARACTER_HEIGHT, CHARACTER_RADIUS, Footing, Ground, Place};
use wire::{EntityId, to_thousandths};

use super::scenery::{Reach, Surroundings};
use crate::components::{BodyKind, PhysicsSpec};
use crate::entities::Entities;
use crate::entity::{BodyState, Entity};
use crate::shapes::{object_shape, pose_of, vector};

/// Bodies use `f32`, which is too coarse beyond this many metres. There they stand still.
const RANGE: f64 = 50_000.0;
/// What is this near a body is in the physics world. It is more than most bodies travel in a tick.
const MARGIN: f64 = 2.0;
/// A fast body also loads the scenery along its way, up to this many metres, which bounds the cost.
const LOOKAHEAD_MAX: f64 = 16.0;
/// A body that has moved less than this many millimetres has not left its place of rest.
const REST_SLACK: i64 = 50;

/// The parts of an entity that the physics writes.
#[derive(Clone, Copy, PartialEq)]
struct Snapshot {
    position: [i64; 3],
    rotation: Option<[i64; 4]>,
    state: BodyState,
}

impl Snapshot {
    fn of(entity: &Entity) -> Self {
        Self {
            position: entity.state.position,
            rotation: entity.state.rotation,
            state: entity.body,
        }
    }
}

pub(super) struct Body {
    handle: RigidBodyHandle,
    spec: PhysicsSpec,
    /// The radius of a ball that holds the body.
    radius: f64,
    centre: [f64; 3],
    /// The entity as the physics last left it, to tell a game's writes from its own.
    snapshot: Snapshot,
    /// A body stands still while there is no firm ground under it, and still bears other bodies.
    is_held: bool,
}

impl Body {
    pub(super) fn insert(rapier: &mut PhysicsWorld, entity: &Entity, spec: PhysicsSpec) -> Self {
        let builder = match spec.kind {
            BodyKind::Dynamic => RigidBodyBuilder::dynamic().ccd_enabled(true),
            BodyKind::Fixed => RigidBodyBuilder::fixed(),
        };
        let builder = builder
            .pose(pose_of(entity))
            .linvel(Vector::from_array(entity.body.velocity))
            .angvel(Vector::from_array(entity.body.spin))
            .angular_damping(spec.angular_damping as f32);
        let shape = object_shape(&spec.collider);
        let radius = shape.compute_local_bounding_sphere().radius.into();
        let collider = ColliderBuilder::new(shape)
            .mass(spec.mass as f32)
            .friction(spec.friction as f32)
            .restitution(spec.restitution as f32);
        let (handle, _) = rapier.insert(builder, collider);
        Self {
            handle,
            spec,
            radius,
            centre: entity.state.metres(),
            snapshot: Snapshot::of(entity),
            is_held: false,
        }
    }

    pub(super) fn handle(&self) -> RigidBodyHandle {
        self.handle
    }

    /// Whether the game has left the body as the physics last saw it.
    pub(super) fn matches(&self, entity: &Entity, spec: &PhysicsSpec) -> bool {
        self.spec == *spec && self.snapshot == Snapshot::of(entity)
    }

    /// Whether the physics may move it.
    pub(super) fn is_free(&self) -> bool {
        self.spec.kind == BodyKind::Dynamic && !self.is_held
    }

    pub(super) fn is_asleep(&self) -> bool {
        self.snapshot.state.asleep
    }

    pub(super) fn is_moving(&self) -> bool {
        self.is_free() && !self.is_asleep()
    }

    /// A heightfield has no inside, so no contact would show that new ground has buried a body.
    pub(super) fn may_stay_asleep(&self, ground: &Ground) -> bool {
        let [x, y, z] = self.centre;
        let is_buried = matches!(ground.footing(x, z), Footing::Firm(height) if y < height);
        self.is_free() && self.is_asleep() && !is_buried
    }

    /// The region whose scenery the body may touch in the next tick.
    pub(super) fn reach(&self, place: &Place) -> Reach {
        let speed = f64::from(Vector::from_array(self.snapshot.state.velocity).length());
        let lookahead = (speed * place.dt()).min(LOOKAHEAD_MAX);
        Reach { centre: self.centre, metres: self.radius + MARGIN + lookahead }
    }

    /// Whether a character who stands at `feet` may touch the body in the next tick.
    pub(super) fn is_near_character(&self, feet: [f64; 3], stride: f64) -> bool {
        let [x, y, z] = [0, 1, 2].map(|axis| self.centre[axis] - feet[axis]);
        let mut reach = self.radius + CHARACTER_RADIUS + stride;
        if self.is_moving() {
            reach += MARGIN;
        }
        x * x + z * z < reach * reach && (-reach..CHARACTER_HEIGHT + reach).contains(&y)
    }

    /// Holds a body that has lost its ground, or releases one that has it again. Says whether it did.
    pub(super) fn update_hold(
        &mut self,
        rapier: &mut PhysicsWorld,
        around: Surroundings<'_>,
    ) -> bool {
        if self.spec.kind == BodyKind::Fixed {
            return false;
        }
        let must_hold = !self.has_ground(around);
        if self.is_held == must_hold {
            return false;
        }
        self.is_held = must_hold;
        let rigid = &mut rapier.bodies[self.handle];
        if must_hold {
            rigid.set_body_type(RigidBodyType::Fixed, false);
        } else {
            rigid.set_body_type(RigidBodyType::Dynamic, true);
            rigid.set_linvel(Vector::from_array(self.snapshot.state.velocity), false);
            rigid.set_angvel(Vector::from_array(self.snapshot.state.spin), false);
        }
        true
    }

    /// Copies the result of a step to the entity, and says whether the body has just come to rest.
    pub(super) fn write_back(
        &mut self,
        rapier: &mut PhysicsWorld,
        ground: &Ground,
        id: EntityId,
        entities: &mut Entities,
    ) -> bool {
        if !self.is_free() {
            return false;
        }
        let rigid = &mut rapier.bodies[self.handle];
        if rigid.is_sleeping() && self.is_asleep() {
            return false;
        }
        let mut centre = rigid.translation().to_array().map(f64::from);
        if let Footing::Firm(height) = ground.footing(centre[0], centre[2])
            && centre[1] < height - self.radius
        {
            // A heightfield has no inside to push a body out of.
            centre[1] = height + self.radius;
            rigid.set_translation(vector(centre), true);
            rigid.set_linvel(Vector::ZERO, true);
        }

        let position = centre.map(to_thousandths);
        let rotation = Some(rigid.rotation().to_array().map(|part| to_thousandths(part.into())));
        let asleep = rigid.is_sleeping();
        let last_rest = self.snapshot.state.rested_at.filter(|at| is_same_spot(*at, position));
        let has_rested = asleep && last_rest.is_none();
        let state = BodyState {
            velocity: rigid.linvel().to_array(),
            spin: rigid.angvel().to_array(),
            asleep,
            rested_at: if has_rested { Some(position) } else { last_rest },
        };
        entities.move_body(id, position, rotation, state);
        self.centre = centre;
        self.snapshot = Snapshot { position, rotation, state };
        has_rested
    }

    /// A body may lie on several chunks, and needs them all.
    fn has_ground(&self, around: Surroundings<'_>) -> bool {
        if self.centre.iter().any(|part| part.abs() > RANGE) {
            return false;
        }
        if around.place.terrain.is_none() {
            return true;
        }
        let [x, _, z] = self.centre;
        // No body's radius is longer than a chunk's side, so these points miss no chunk.
        let offsets = [-self.radius, 0.0, self.radius];
        let mut points = offsets.into_iter().flat_map(|dx| offsets.map(|dz| [x + dx, z + dz]));
        let ground = around.chunks.ground();
        points.all(|[x, z]| matches!(ground.footing(x, z), Footing::Firm(_) | Footing::Wall))
    }
}

fn is_same_spot(a: [i64; 3], b: [i64; 3]) -> bool {
    (0..3).all(|axis| (a[axis] - b[axis]).abs() <= REST_SLACK)
}
