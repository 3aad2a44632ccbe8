//! Characters in the physics. They push bodies and are not pushed back, which keeps them predictable.

use std::collections::BTreeMap;

use rapier3d::prelude::{ColliderBuilder, PhysicsWorld, RigidBodyBuilder, RigidBodyHandle};
use rules::Place;
use wire::EntityId;

use super::body::Body;
use crate::entities::Entities;
use crate::shapes::character_shape;

/// Only the characters who are about to touch a body.
#[derive(Default)]
pub(super) struct Characters(BTreeMap<EntityId, RigidBodyHandle>);

impl Characters {
    /// Adds, moves and removes characters, and says whether one that is near a body has moved.
    pub(super) fn follow(
        &mut self,
        rapier: &mut PhysicsWorld,
        bodies: &BTreeMap<EntityId, Body>,
        entities: &Entities,
        place: &Place,
        characters: impl Iterator<Item = EntityId>,
    ) -> bool {
        let mut previous = std::mem::take(&mut self.0);
        let mut has_moved = false;
        let stride = place.walk_speed * place.dt();
        for id in characters {
            let Some(character) = entities.get(id) else { continue };
            let feet = character.state.metres();
            if !bodies.values().any(|body| body.is_near_character(feet, stride)) {
                continue;
            }
            let (shape, centre) = character_shape(feet);
            let handle = match previous.remove(&id) {
                Some(handle) => handle,
                None => {
                    let builder = RigidBodyBuilder::kinematic_position_based().translation(centre);
                    let (handle, _) = rapier.insert(builder, ColliderBuilder::new(shape));
                    handle
                }
            };
            let rigid = &mut rapier.bodies[handle];
            has_moved |= rigid.translation() != centre;
            rigid.set_next_kinematic_translation(centre);
            self.0.insert(id, handle);
        }
        for handle in previous.into_values() {
            rapier.remove_body(handle);
        }
        has_moved
    }
}
