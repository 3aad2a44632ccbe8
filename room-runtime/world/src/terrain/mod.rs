//! Builds a room's terrain around its players, and repairs it when they fall through.
//!
//! On the sim thread, a [`TerrainStreamer`] hands out a [`BuildOrder`] for each chunk that it wants.
//! On another thread, a [`ChunkCache`] fills the order, with the help of a [`ChunkGenerator`].

mod builds;
mod cache;
mod rescue;
mod streamer;

pub use builds::{BuildOrder, JobFailure};
pub use cache::{ChunkCache, ChunkGenerator};
pub use rescue::RescueConfig;
pub use streamer::{TerrainFaults, TerrainStreamer, spawn_area_orders};
