//! The components that the engine or its pages understand, and the checks on writes to them.

mod check;
mod schema;
mod types;

pub(crate) use check::{check_component, checked_components};
pub use schema::{Field, fields_of, typescript_type};
pub use types::{BodyKind, Collider, Material, Particles, PhysicsSpec, Shape};
