//! One character or object, as plain data.

use rules::Character;
use serde::Deserialize;
use serde_json::{Value, json};
use wire::{Component, Components, EntitySnapshot, from_thousandths, to_thousandths};

use crate::components::PhysicsSpec;

/// The quaternion that does not turn, in thousandths.
const NO_ROTATION: [i64; 4] = [0, 0, 0, 1000];

/// Decodes a rotation that is kept in thousandths.
pub(crate) fn quaternion_of(rotation: Option<[i64; 4]>) -> [f64; 4] {
    rotation.unwrap_or(NO_ROTATION).map(from_thousandths)
}

/// A character or an object.
#[derive(Debug, Clone, Default)]
pub struct Entity {
    pub state: EntitySnapshot,
    /// This means something only while there is a `physics` component.
    pub body: BodyState,
    /// The size of its components as JSON.
    pub bytes: usize,
}

/// What is saved of a body beside its pose.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub struct BodyState {
    pub velocity: [f32; 3],
    pub spin: [f32; 3],
    pub asleep: bool,
    /// Where `onRest` last ran, so that a nudge or a restore does not run it again.
    pub rested_at: Option<[i64; 3]>,
}

impl Entity {
    /// Whether inputs move it: a player's, or the game's.
    pub fn is_character(&self) -> bool {
        self.state.motion.is_some()
    }

    /// Whether it is a character without a player.
    pub fn is_npc(&self) -> bool {
        self.is_character() && !self.state.components.contains("player")
    }

    /// The names in its `behaviours` component.
    pub fn behaviours(&self) -> impl Iterator<Item = &str> {
        let list = self.state.components.get_other("behaviours").and_then(Value::as_array);
        list.into_iter().flatten().filter_map(Value::as_str)
    }

    /// A component, or a part of one by a dotted key. It is `null` if there is none.
    pub fn read(&self, key: &str) -> Value {
        let (name, path) = key.split_once('.').unwrap_or((key, ""));
        let component = match name {
            "position" => json!(self.state.metres()),
            "rotation" => json!(self.rotation()),
            "velocity" => json!(self.body.velocity),
            "angularVelocity" => json!(self.body.spin),
            "yaw" => json!(self.state.motion.map(|motion| from_thousandths(motion.yaw))),
            _ => self.state.components.get(name).map(Component::to_json).unwrap_or_default(),
        };
        if path.is_empty() {
            return component;
        }
        let pointer = format!("/{}", path.replace('.', "/"));
        component.pointer(&pointer).cloned().unwrap_or_default()
    }

    /// The numbers of the game's own `move`, as a JSON object.
    pub fn motion_json(&self) -> String {
        let numbers =
            self.state.components.get_other(rules::MOTION).filter(|value| value.is_object());
        numbers.map_or_else(|| "{}".into(), Value::to_string)
    }

    /// Shares its components with `other`, if only their numbers differ.
    pub fn share_components(&mut self, other: &Entity) {
        self.state.components.share_with(&other.state.components);
    }

    /// The quaternion `[x, y, z, w]`.
    pub fn rotation(&self) -> [f64; 4] {
        quaternion_of(self.state.rotation)
    }

    /// Its `physics` component.
    pub(crate) fn physics(&self) -> Option<PhysicsSpec> {
        PhysicsSpec::deserialize(self.state.components.get_other("physics")?).ok()
    }

    /// Moves the entity other than by its inputs or its body.
    pub(crate) fn teleport(&mut self, metres: [f64; 3]) {
        self.state.position = metres.map(to_thousandths);
        if let Some(motion) = &mut self.state.motion {
            motion.vertical_speed = 0;
        }
        self.count_push();
    }

    /// Tells a character's client that the room has changed what it predicts.
    pub(crate) fn count_push(&mut self) {
        if let Some(motion) = &mut self.state.motion {
            motion.pushes += 1;
        }
    }

    /// Takes the result of a step of the mover.
    pub(crate) fn set_character(&mut self, character: Character) {
        self.state.position = character.position;
        self.state.motion = Some(character.motion);
    }

    /// Takes the result of a step of the physics.
    pub(crate) fn set_body(
        &mut self,
        position: [i64; 3],
        rotation: Option<[i64; 4]>,
        body: BodyState,
    ) {
        self.state.position = position;
        self.state.rotation = rotation;
        self.body = body;
    }

    pub(crate) fn set_rotation(&mut self, rotation: [i64; 4]) {
        self.state.rotation = Some(rotation);
    }

    pub(crate) fn set_velocity(&mut self, velocity: [f32; 3]) {
        self.body.velocity = velocity;
    }

    pub(crate) fn set_spin(&mut self, spin: [f32; 3]) {
        self.body.spin = spin;
    }

    pub(crate) fn wake(&mut self) {
        self.body.asleep = false;
        self.body.rested_at = None;
    }

    /// It leaves `bytes` alone.
    pub(crate) fn replace_component(&mut self, name: &str, value: Value) {
        self.state.components.set(name, value);
    }

    /// It leaves `bytes` alone.
    pub(crate) fn replace_number(&mut self, name: &str, number: f64) {
        let place = self.state.components.number_mut(name).expect("only a number is replaced");
        // JSON has no -0.
        *place = number + 0.0;
    }

    /// `null` removes one. It writes out every component to measure them, so a patch calls it once.
    pub(crate) fn set_components(&mut self, mut changes: Components) {
        let taken = changes.iter_mut().map(|(name, value)| (name.as_str(), value.take()));
        self.state.components.set_all(taken);
        self.bytes = serde_json::to_vec(&self.state.components).map_or(0, |json| json.len());
    }
}
