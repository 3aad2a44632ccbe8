//! Ids and the types that cross a boundary: the players' wire, the link between an edge and an
//! instance, the messages between an instance's threads, and saves.
//!
//! Internal to roomd: nothing here is a stable Rust API.

pub mod clock;
pub mod close;
pub mod exit;
pub mod health;
mod ids;
pub mod json;
pub mod limits;
pub mod link;
pub mod liveness;
pub mod save;
mod secret;
pub mod text;
pub mod wire;
pub mod worker;

pub use ids::{BadId, ConnId, EntityId, InstanceId, PlayerId, RoomId, TileId, random_token};
pub use secret::Secret;
