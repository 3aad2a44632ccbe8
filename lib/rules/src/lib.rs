//! What a room and its clients must compute alike: the ground, the mover, the board and its undo.
//!
//! There is no I/O and no clock here, and no call to a platform's `sin` or `cos`, whose last bits
//! differ. `room-client/web` holds the JavaScript twin; shared test vectors keep the two equal.
//!
//! Internal to roomd: nothing here is a stable Rust API.

mod asset;
mod board;
pub mod compare;
mod draft;
mod edit;
mod ground;
mod history;
mod mover;
mod moving_tile;
mod place;
mod range;
mod scene;
pub mod slab;
mod solid;
mod tile;

pub use asset::{Asset, ColliderKind};
pub use board::{Author, Board, Change, PlacedTile, ZoneKey, zone_of};
pub use draft::DraftBoard;
pub use edit::{Edit, Refusal};
pub use ground::{Footing, Grid, Ground};
pub use history::{History, Stack, Step};
pub use mover::{
    CHARACTER_HEIGHT, CHARACTER_RADIUS, Character, Mover, WALK_SPEED_MAX, clamp_to_unit,
};
pub use moving_tile::{MovingTile, MovingTiles};
pub use place::{BoardAccess, MOTION, Place, Terrain, TileKind};
pub use scene::Scene;
pub use solid::{Solid, sin_cos_degrees};
pub use tile::NewTile;
