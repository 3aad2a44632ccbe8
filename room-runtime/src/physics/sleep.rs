//! Keeps sleeping bodies asleep while they, or the ground under them, are loaded.
//!
//! Rapier wakes a body at each new contact, and every contact is new after a load. Its solver then
//! starts cold, so dice would slide on slopes and towers would fall whenever a room moves.

use rapier3d::prelude::{PhysicsWorld, RigidBodyHandle, Vector};

/// Shapes this many metres apart still touch. Rapier's contacts act from the same distance.
const TOUCH_GAP: f32 = 0.02;
/// A body that overlaps something by more metres than this must be pushed out.
const OVERLAP_MAX: f32 = 0.05;
/// Saved poses are rounded, so a level contact may come back with a slope of up to this.
const SLOPE_SLACK: f32 = 0.01;

/// Where a body touches something.
struct Contact {
    /// From the body's centre.
    offset: Vector,
    /// The direction in which it pushes the body.
    normal: Vector,
    overlap: f32,
    friction: f32,
}

impl Contact {
    /// Whether it is below the body, and level enough for its friction to hold.
    fn bears_weight(&self) -> bool {
        let sideways = self.normal.x.hypot(self.normal.z);
        sideways <= self.normal.y * (self.friction + SLOPE_SLACK)
    }
}

/// Takes a step that leaves `sleepers` exactly where they lie.
///
/// The world may have changed since they fell asleep, so those without support wake up. So does
/// every body that touches one that is awake.
pub(super) fn step_without_waking(rapier: &mut PhysicsWorld, sleepers: &[RigidBodyHandle]) {
    find_contacts(rapier);
    for handle in sleepers {
        let was_woken = !rapier.bodies[*handle].is_sleeping();
        if was_woken && is_supported(&contacts_of(rapier, *handle)) {
            rapier.bodies[*handle].sleep();
        }
    }
    rapier.step();

    // Rapier goes on moving a body whose island is awake, but leaves it marked as asleep.
    let mismarked = rapier.active_bodies().filter(|(_, body)| body.is_sleeping());
    let mismarked: Vec<_> = mismarked.map(|(handle, _)| handle).collect();
    for handle in mismarked {
        rapier.wake_up(handle, true);
    }
}

/// Takes a step of no length. `detect_collisions` would leave new bodies out of rapier's islands.
fn find_contacts(rapier: &mut PhysicsWorld) {
    let dt = std::mem::replace(&mut rapier.integration_parameters.dt, 0.0);
    rapier.step();
    rapier.integration_parameters.dt = dt;
}

fn contacts_of(rapier: &PhysicsWorld, handle: RigidBodyHandle) -> Vec<Contact> {
    let body = &rapier.bodies[handle];
    let collider = body.colliders()[0];
    let mut contacts = Vec::new();
    for pair in rapier.contact_pairs_with(collider) {
        // A manifold's normal points from its first collider to its second.
        let is_first = pair.collider1 == collider;
        for manifold in pair.manifolds() {
            let normal = if is_first { -manifold.data.normal } else { manifold.data.normal };
            for point in manifold.points.iter().filter(|point| point.dist <= TOUCH_GAP) {
                let on_body = if is_first { point.local_p1 } else { point.local_p2 };
                contacts.push(Contact {
                    offset: *body.rotation() * on_body,
                    normal,
                    overlap: -point.dist,
                    friction: manifold.data.friction,
                });
            }
        }
    }
    contacts
}

fn is_supported(contacts: &[Contact]) -> bool {
    let is_buried = contacts.iter().any(|contact| contact.overlap > OVERLAP_MAX);
    let is_borne = contacts.iter().any(Contact::bears_weight);
    // A body tips over if all its contacts lie to one side of its centre.
    let is_touched_towards =
        |side: Vector| contacts.iter().any(|contact| contact.offset.dot(side) >= -TOUCH_GAP);
    let is_balanced =
        [Vector::X, Vector::NEG_X, Vector::Z, Vector::NEG_Z].into_iter().all(is_touched_towards);
    is_borne && is_balanced && !is_buried
}
