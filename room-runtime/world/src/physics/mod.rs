//! Rigid bodies. The entities are the truth: rapier's world is rebuilt from them, and never saved.

mod body;
mod characters;
mod scenery;
mod sleep;

use std::collections::BTreeMap;

use rapier3d::prelude::PhysicsWorld;
use rules::Place;
use wire::EntityId;

use body::Body;
use characters::Characters;
pub(crate) use scenery::Surroundings;
use scenery::{Change, Scenery};

use crate::entities::Entities;
use crate::entity::Entity;
use crate::shapes::vector;

/// A room's physics. It costs nothing while the room has no body.
#[derive(Default)]
pub(crate) struct Physics(Option<Box<Simulation>>);

impl Physics {
    /// Runs one tick, and returns the bodies that have come to rest.
    pub(crate) fn step(
        &mut self,
        entities: &mut Entities,
        around: Surroundings<'_>,
        characters: impl Iterator<Item = EntityId>,
    ) -> Vec<EntityId> {
        let mut have_bodies_changed = false;
        for id in entities.take_disturbed() {
            let entity = entities.get(id);
            if self.0.is_none() && entity.and_then(Entity::physics).is_some() {
                self.0 = Some(Box::new(Simulation::new(around.place)));
            }
            if let Some(simulation) = &mut self.0 {
                have_bodies_changed |= simulation.reconcile(id, entity);
            }
        }
        let Some(simulation) = &mut self.0 else { return Vec::new() };
        if simulation.bodies.is_empty() {
            self.0 = None;
            return Vec::new();
        }
        simulation.step(entities, around, characters, have_bodies_changed)
    }
}

#[derive(Clone, Copy, Default, PartialEq)]
struct Versions {
    terrain: u64,
    board: u64,
    tile_moves: u64,
}

struct Simulation {
    rapier: PhysicsWorld,
    scenery: Scenery,
    bodies: BTreeMap<EntityId, Body>,
    characters: Characters,
    /// The versions of the surroundings when they were last looked at with all bodies at rest.
    seen: Versions,
    /// A sleeping body or the ground was loaded in this tick, which rapier takes for a disturbance.
    has_loaded: bool,
}

impl Simulation {
    fn new(place: &Place) -> Self {
        let mut rapier = PhysicsWorld::new();
        rapier.gravity = vector([0.0, -place.gravity, 0.0]);
        rapier.integration_parameters.dt = place.dt() as f32;
        // With contact clustering, boxes on hills never fall asleep.
        rapier.integration_parameters.contact_clustering = false;
        // Rapier sets up its islands in its first step, and lets no body sleep through that one.
        rapier.step();
        Self {
            rapier,
            scenery: Scenery::default(),
            bodies: BTreeMap::new(),
            characters: Characters::default(),
            seen: Versions::default(),
            has_loaded: false,
        }
    }

    /// Makes one body match its entity, and says whether that changed anything.
    fn reconcile(&mut self, id: EntityId, entity: Option<&Entity>) -> bool {
        let spec = entity.and_then(Entity::physics);
        let (Some(entity), Some(spec)) = (entity, spec) else { return self.remove_body(id) };
        if self.bodies.get(&id).is_some_and(|body| body.matches(entity, &spec)) {
            return false;
        }
        self.remove_body(id);
        // A sleeping body goes in awake, and the next step sends it back to sleep if it has support.
        self.has_loaded |= entity.body.asleep;
        self.bodies.insert(id, Body::insert(&mut self.rapier, entity, spec));
        true
    }

    /// Says whether the entity had a body.
    fn remove_body(&mut self, id: EntityId) -> bool {
        let Some(body) = self.bodies.remove(&id) else { return false };
        self.rapier.remove_body(body.handle());
        true
    }

    fn step(
        &mut self,
        entities: &mut Entities,
        around: Surroundings<'_>,
        characters: impl Iterator<Item = EntityId>,
        have_bodies_changed: bool,
    ) -> Vec<EntityId> {
        let versions = Versions {
            terrain: around.chunks.version(),
            board: around.board.version(),
            tile_moves: around.tile_states.moves(around.tick),
        };
        let mut must_step = have_bodies_changed || self.bodies.values().any(Body::is_moving);
        if must_step {
            self.update_surroundings(around);
        } else if self.seen != versions {
            self.seen = versions;
            must_step = self.update_surroundings(around);
        }
        must_step |= self.characters.follow(
            &mut self.rapier,
            &self.bodies,
            entities,
            around.place,
            characters,
        );
        // While everything sleeps and no one is near, a tick costs only the checks above.
        if !must_step {
            return Vec::new();
        }

        if self.has_loaded {
            self.has_loaded = false;
            let ground = around.chunks.ground();
            let sleepers = self.bodies.values().filter(|body| body.may_stay_asleep(ground));
            let sleepers: Vec<_> = sleepers.map(Body::handle).collect();
            sleep::step_without_waking(&mut self.rapier, &sleepers);
        } else {
            self.rapier.step();
        }

        let mut rested = Vec::new();
        for (&id, body) in &mut self.bodies {
            let has_rested =
                body.write_back(&mut self.rapier, around.chunks.ground(), id, entities);
            if has_rested {
                rested.push(id);
            }
        }
        rested
    }

    /// Holds or releases bodies as their ground goes or comes, and updates the scenery near them.
    /// Says whether anything changed.
    fn update_surroundings(&mut self, around: Surroundings<'_>) -> bool {
        let mut has_changed = false;
        for body in self.bodies.values_mut() {
            if body.update_hold(&mut self.rapier, around) {
                has_changed = true;
                self.has_loaded |= body.is_asleep();
            }
        }

        let free = self.bodies.values().filter(|body| body.is_free());
        let reaches = free.map(|body| body.reach(around.place));
        let change = self.scenery.update(&mut self.rapier, around, reaches);
        match change {
            Change::GroundLoaded => self.has_loaded = true,
            // An edit is a real disturbance, so rapier may wake whatever lies there.
            Change::GroundEdited => self.has_loaded = false,
            Change::None | Change::Updated => {}
        }
        has_changed || change != Change::None
    }
}
