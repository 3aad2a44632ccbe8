//! Keeps sleeping bodies asleep while they, or the ground under them, are loaded.
//!
//! Rapier wakes a body at each new contact, and every contact is new after a load. Its solver then
//! starts cold, so dice would slide on slopes and towers would fall whenever a room moves.

use std::collections::HashSet;
use std::f32::consts::{PI, TAU};

use rapier3d::prelude::{PhysicsWorld, RigidBodyHandle, Vector};

/// Shapes this many metres apart still touch. Rapier's contacts act from the same distance.
const TOUCH_GAP: f32 = 0.02;
/// A body that overlaps something by more metres than this must be pushed out.
const OVERLAP_MAX: f32 = 0.05;
/// Saved poses are rounded, so a level contact may come back with a slope of up to this.
const SLOPE_SLACK: f32 = 0.01;
/// In radians. A body that lies on a line, as a plank on a ridge does, has gaps of about half a turn.
const ANGLE_SLACK: f32 = 0.02;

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
    let woken = sleepers.iter().copied().filter(|handle| !rapier.bodies[*handle].is_sleeping());
    let supported: Vec<_> =
        woken.filter(|handle| is_supported(&contacts_of(rapier, *handle))).collect();
    for handle in undisturbed(rapier, supported) {
        rapier.bodies[handle].sleep();
    }
    rapier.step();

    // An island that has just lost a contact cannot sleep. Rapier then goes on moving its bodies,
    // but leaves them marked as asleep.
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

/// Those of `resting` that no other body that is awake touches, directly or through a pile.
fn undisturbed(rapier: &PhysicsWorld, mut resting: Vec<RigidBodyHandle>) -> Vec<RigidBodyHandle> {
    let mut unreached: HashSet<_> = resting.iter().copied().collect();
    let awake = rapier.active_bodies().filter(|(_, body)| !body.is_fixed());
    let mut to_visit: Vec<_> =
        awake.map(|(handle, _)| handle).filter(|handle| !unreached.contains(handle)).collect();
    while let Some(handle) = to_visit.pop() {
        let pairs = rapier.contact_pairs_with(rapier.bodies[handle].colliders()[0]);
        for pair in pairs.filter(|pair| pair.has_any_active_contact()) {
            for collider in [pair.collider1, pair.collider2] {
                let Some(body) = rapier.colliders[collider].parent() else { continue };
                let is_newly_reached = unreached.remove(&body);
                if is_newly_reached {
                    to_visit.push(body);
                }
            }
        }
    }
    resting.retain(|handle| unreached.contains(handle));
    resting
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

/// In doubt the answer is no, because a body that wakes for nothing soon sleeps again.
fn is_supported(contacts: &[Contact]) -> bool {
    let is_buried = contacts.iter().any(|contact| contact.overlap > OVERLAP_MAX);
    let bearing = contacts.iter().filter(|contact| contact.bears_weight());
    let feet: Vec<_> = bearing.map(|contact| contact.offset).collect();
    !is_buried && is_balanced(&feet)
}

/// Whether a body's centre is above one of its feet, or between them.
fn is_balanced(feet: &[Vector]) -> bool {
    if feet.iter().any(|foot| foot.x.hypot(foot.z) <= TOUCH_GAP) {
        return true;
    }
    // Seen from above, it tips towards any gap between its feet that is wider than half a turn.
    let mut angles: Vec<_> = feet.iter().map(|foot| foot.z.atan2(foot.x)).collect();
    angles.sort_by(f32::total_cmp);
    let Some(first) = angles.first() else { return false };
    angles.push(first + TAU);
    angles.windows(2).all(|pair| pair[1] - pair[0] <= PI + ANGLE_SLACK)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_body_is_balanced_only_above_or_between_its_feet() {
        let stands_on = |feet: &[[f32; 2]]| {
            is_balanced(&Vec::from_iter(feet.iter().map(|[x, z]| Vector::new(*x, -0.5, *z))))
        };

        assert!(stands_on(&[[0.0, 0.001]]));
        assert!(stands_on(&[[-1.0, 0.001], [1.0, 0.001]]));
        assert!(stands_on(&[[-1.0, -1.0], [1.0, -1.0], [0.0, 1.0]]));

        assert!(!stands_on(&[]));
        assert!(!stands_on(&[[0.3, 0.0]]));
        assert!(!stands_on(&[[2.0, -1.5], [-1.5, 2.0]]));
        assert!(!stands_on(&[[0.1, -1.0], [0.1, 1.0], [1.0, -1.0], [1.0, 1.0]]));
    }
}
