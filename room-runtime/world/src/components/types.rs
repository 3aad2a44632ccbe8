//! The types of the components. They are the one source of both the checks on a game's writes and
//! the typings that an editor completes, so their doc comments are part of the script API's reference.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// Makes an object a rigid body, and a target for rays.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
#[schemars(rename = "Physics", extend("required" = ["collider"]))]
pub struct PhysicsSpec {
    /// A `dynamic` body falls and is pushed; a `fixed` one only stops other bodies.
    pub kind: BodyKind,
    /// Its form, about its position.
    pub collider: Collider,
    /// In kilograms.
    #[schemars(range(min = 0.001, max = 100_000))]
    pub mass: f64,
    /// 0 is ice.
    #[schemars(range(min = 0, max = 10))]
    pub friction: f64,
    /// How much of its speed a bounce keeps.
    #[schemars(range(min = 0, max = 1))]
    pub restitution: f64,
    /// How fast its spin fades. Without it a ball rolls for ever.
    #[schemars(range(min = 0, max = 100))]
    pub angular_damping: f64,
}

/// Whether a body moves.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub enum BodyKind {
    Dynamic,
    Fixed,
}

/// The form of a body.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
#[schemars(extend("required" = ["shape"]))]
pub struct Collider {
    /// A `die` is a cube of side `size[0]` that has a `face`.
    pub shape: Shape,
    /// Of a box or a die, `[x, y, z]` in metres.
    #[schemars(inner(range(min = 0.05, max = 16)))]
    pub size: [f64; 3],
    /// Of a ball, in metres.
    #[schemars(range(min = 0.025, max = 8))]
    pub radius: f64,
}

/// The forms that a collider can have.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub enum Shape {
    Box,
    Ball,
    Die,
}

/// How a page should paint an object.
#[derive(Serialize, JsonSchema)]
#[serde(default)]
pub struct Material {
    /// How it takes light.
    kind: MaterialKind,
    /// A CSS colour.
    color: String,
    /// Any name that the game's page understands.
    texture: String,
    /// 0 is a mirror.
    #[schemars(range(min = 0, max = 1))]
    roughness: f64,
    /// 1 is a metal.
    #[schemars(range(min = 0, max = 1))]
    metalness: f64,
    /// 0 is invisible.
    #[schemars(range(min = 0, max = 1))]
    opacity: f64,
}

/// The ways in which a material can take light.
#[derive(Default, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[expect(dead_code, reason = "only pages read the other kinds")]
enum MaterialKind {
    #[default]
    Standard,
    Unlit,
    Toon,
}

/// Particles that a page should emit from an object.
#[derive(Serialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct Particles {
    /// Where particles start.
    emitter: Emitter,
    /// Particles a second.
    #[schemars(range(min = 0, max = 10_000))]
    rate: f64,
    /// In seconds.
    #[schemars(range(min = 0.01, max = 60))]
    lifetime: f64,
    /// At the start, in metres a second.
    #[schemars(range(min = 0, max = 200))]
    speed: f64,
    /// A CSS colour.
    color: String,
    /// Any name that the game's page understands.
    texture: String,
    /// Pairs of an age from 0 to 1 and a size in metres, such as `[[0, 1], [1, 0.4]]`.
    size_over_life: Vec<[f64; 2]>,
}

/// The region in which particles start.
#[derive(Serialize, JsonSchema)]
#[serde(default)]
#[schemars(extend("required" = ["shape"]))]
struct Emitter {
    /// Its form.
    shape: EmitterShape,
    /// Of a sphere, a cone or a disc, in metres.
    #[schemars(range(min = 0, max = 100))]
    radius: f64,
    /// Of a box, `[x, y, z]` in metres.
    #[schemars(inner(range(min = 0, max = 100)))]
    size: [f64; 3],
    /// How far a disc's particles may start from its plane, in metres.
    #[schemars(range(min = 0, max = 100))]
    jitter: f64,
    /// The upward speed that a disc adds, in metres a second.
    #[schemars(range(min = -200, max = 200))]
    lift: f64,
}

/// The forms that an emitter can have.
#[derive(Default, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[expect(dead_code, reason = "only pages read the other shapes")]
enum EmitterShape {
    #[default]
    Point,
    Sphere,
    Box,
    Cone,
    Disc,
}

impl Default for PhysicsSpec {
    fn default() -> Self {
        Self {
            kind: BodyKind::Dynamic,
            collider: Collider::default(),
            mass: 1.0,
            friction: 0.7,
            restitution: 0.25,
            angular_damping: 0.5,
        }
    }
}

impl Default for Collider {
    fn default() -> Self {
        Self { shape: Shape::Box, size: [1.0; 3], radius: 0.5 }
    }
}

impl Default for Material {
    fn default() -> Self {
        Self {
            kind: MaterialKind::default(),
            color: "#ffffff".into(),
            texture: String::new(),
            roughness: 0.8,
            metalness: 0.0,
            opacity: 1.0,
        }
    }
}

impl Default for Particles {
    fn default() -> Self {
        Self {
            emitter: Emitter::default(),
            rate: 10.0,
            lifetime: 1.0,
            speed: 1.0,
            color: "#ffffff".into(),
            texture: String::new(),
            size_over_life: vec![[0.0, 0.1], [1.0, 0.1]],
        }
    }
}

impl Default for Emitter {
    fn default() -> Self {
        Self { shape: EmitterShape::default(), radius: 0.5, size: [1.0; 3], jitter: 0.0, lift: 0.0 }
    }
}
