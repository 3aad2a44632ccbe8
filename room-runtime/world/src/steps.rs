//! Characters' steps, by the built-in mover or by the game's own `move`, and the rescue of those who fall
//! through the ground.

use rules::{Character, Footing, MOTION, Mover, Scene, WALK_SPEED_MAX};
use rustc_hash::FxHashSet;
use serde::Deserialize;
use serde_json::{Map, Value};
use wire::limits::WORLD_RADIUS;
use wire::{ChunkKey, EntityId, Input, Motion, from_thousandths, to_thousandths};

use crate::entities::Entities;

/// A character this many metres under the ground has fallen through it, and is put back.
const SINK_MAX: f64 = 0.5;
/// A script can cause any number of rescues in one tick, and one for each chunk tells as much.
const RESCUES_MAX: usize = 1024;

/// Who has given a step its input.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Stepper {
    Player,
    /// The game, with `room.drive`.
    Game,
    /// No one. The client does not know of this step, so it counts as a push.
    Idle,
}

/// A character as the game's `move` has it: x, y, z, yaw and vertical speed.
#[derive(Debug, Clone, Copy, PartialEq, Deserialize, serde::Serialize)]
pub struct Body(pub [f64; 5]);

impl From<Character> for Body {
    fn from(character: Character) -> Self {
        let [x, y, z] = character.metres();
        let Motion { yaw, vertical_speed, .. } = character.motion;
        Self([x, y, z, from_thousandths(yaw), from_thousandths(vertical_speed)])
    }
}

impl Body {
    fn to_character(self) -> Result<Character, String> {
        if !self.0.iter().all(|part| part.abs() <= WORLD_RADIUS) {
            return Err(format!("a body's numbers must be within ±{WORLD_RADIUS}"));
        }
        let [x, y, z, yaw, vertical_speed] = self.0;
        if vertical_speed.abs() > WALK_SPEED_MAX {
            return Err(format!("body.verticalSpeed must be within ±{WALK_SPEED_MAX}"));
        }
        let motion = Motion { vertical_speed: to_thousandths(vertical_speed), ..Motion::default() };
        let mut character = Character { position: [x, y, z].map(to_thousandths), motion };
        character.face(yaw);
        Ok(character)
    }
}

/// What the game's `move` has made of a character.
#[derive(Debug, Deserialize)]
pub struct Moved {
    pub body: Body,
    /// The game's own numbers, if they have changed.
    pub motion: Option<Map<String, Value>>,
}

/// The built-in step is `step`. The game's own is `begin`, any number of `walk`, and `finish`.
#[derive(Default)]
pub(crate) struct Steps {
    mover: Mover,
    /// The characters that the game has driven in this tick.
    driven: FxHashSet<EntityId>,
    rescues: Vec<ChunkKey>,
}

fn character_in(entities: &Entities, id: EntityId) -> Option<Character> {
    let state = &entities.get(id)?.state;
    Some(Character { position: state.position, motion: state.motion? })
}

impl Steps {
    pub(crate) fn step(
        &mut self,
        entities: &mut Entities,
        scene: Scene<'_>,
        id: EntityId,
        input: &Input,
        stepper: Stepper,
    ) {
        let Some(before) = character_in(entities, id) else { return };
        let mut after = before;
        self.mover.step(&mut after, input, scene);
        self.note(id, stepper);
        if after != before {
            self.place(entities, scene, id, after, stepper);
        }
    }

    /// It writes nothing.
    pub(crate) fn begin(
        &mut self,
        entities: &Entities,
        scene: Scene<'_>,
        id: EntityId,
        input: &Input,
    ) -> Option<Body> {
        let mut character = character_in(entities, id)?;
        self.mover.begin_step(&mut character, input, scene);
        Some(character.into())
    }

    /// Also says whether the body ends on a floor.
    pub(crate) fn walk(
        &mut self,
        scene: Scene<'_>,
        body: Body,
        velocity: [f64; 3],
        seconds: f64,
    ) -> Result<(Body, bool), String> {
        if !velocity.iter().all(|part| part.abs() <= WALK_SPEED_MAX)
            || !(0.0..=1.0).contains(&seconds)
        {
            return Err(format!(
                "world.walk needs a velocity within ±{WALK_SPEED_MAX}, and a dt from 0 to 1"
            ));
        }
        let mut character = body.to_character()?;
        let is_grounded = self.mover.walk(&mut character, velocity, seconds, scene);
        Ok((character.into(), is_grounded))
    }

    pub(crate) fn finish(
        &mut self,
        entities: &mut Entities,
        scene: Scene<'_>,
        id: EntityId,
        Moved { body, motion }: Moved,
        stepper: Stepper,
    ) -> Result<(), String> {
        let Some(before) = character_in(entities, id) else { return Ok(()) };
        let mut after = body.to_character()?;
        after.motion.pushes = before.motion.pushes;
        self.note(id, stepper);
        if after == before && motion.is_none() {
            return Ok(());
        }
        if let Some(numbers) = motion {
            entities.set_unchecked(id, MOTION, numbers.into())?;
        }
        self.place(entities, scene, id, after, stepper);
        Ok(())
    }

    /// The characters without a player that the game has not driven since the last call.
    pub(crate) fn take_undriven(&mut self, entities: &mut Entities) -> Vec<EntityId> {
        entities.prune_lists();
        let undriven = entities.npcs().filter(|id| !self.driven.contains(id)).collect();
        self.driven.clear();
        undriven
    }

    /// The chunks in which characters have been put back on the ground since the last call.
    pub(crate) fn take_rescues(&mut self) -> Vec<ChunkKey> {
        std::mem::take(&mut self.rescues)
    }

    fn note(&mut self, id: EntityId, stepper: Stepper) {
        if stepper == Stepper::Game {
            self.driven.insert(id);
        }
    }

    fn place(
        &mut self,
        entities: &mut Entities,
        scene: Scene<'_>,
        id: EntityId,
        mut after: Character,
        stepper: Stepper,
    ) {
        let [x, y, z] = after.metres();
        let footing = scene.ground.footing(x, z);
        // A client has the ground whose collider is missing here, so it cannot foresee the fall.
        let is_sinking = matches!(footing, Footing::Hollow(height) if y < height);
        if stepper == Stepper::Idle || is_sinking {
            after.motion.pushes += 1;
        }
        let surface = footing.height().filter(|height| y < height - SINK_MAX);
        entities.move_character(id, after, surface.map(|height| [x, height, z]));
        if surface.is_some() && self.rescues.len() < RESCUES_MAX {
            self.rescues.push(scene.ground.grid().chunk_at(x, z));
        }
    }
}
