//! What is in a room: entities and their components, the board, rigid bodies, terrain and timers.
//!
//! [`World`] holds all of it, and every write goes through it. This crate knows neither scripts nor
//! connections. Terrain comes from a [`ChunkGenerator`], and what a game asks of its room waits as an
//! [`Effect`] until the room takes it.
//!
//! Internal to roomd: nothing here is a stable Rust API.

mod agenda;
mod alarms;
mod board;
mod chunks;
pub mod components;
mod effects;
mod entities;
mod entity;
mod entity_table;
mod listing;
mod mailer;
mod overrides;
mod past;
mod patch;
mod physics;
mod random;
mod raycast;
mod saved;
mod scheduler;
mod shapes;
mod sight;
mod spatial;
mod steps;
mod table;
mod terrain;
mod tile_states;
mod world;

pub use agenda::{Agenda, FailedTimer, Sound, Timer};
pub use alarms::Alarms;
pub use chunks::{BuiltChunk, chunk_distance, chunks_around};
pub use effects::{Effect, Note, Recipients};
pub use entities::ScriptFeed;
pub use entity::{BodyState, Entity};
pub use entity_table::EntityTable;
pub use mailer::{MailRules, Mailer};
pub use overrides::{CellOverride, Overrides};
pub use patch::{ENTITY_BYTES_MAX, Patch, SPEED_MAX, engine_components, json_depth};
pub use raycast::{Hit, Ray};
pub use saved::{Counters, Record, SavedWorld};
pub use scheduler::Scheduler;
pub use sight::traits::{Traits, read_team};
pub use sight::{Area, Explored, Figure, SightChanges, Square, SquareKey, Usage};
pub use steps::{Body, Moved, Stepper};
pub use terrain::{
    BuildOrder, ChunkCache, ChunkGenerator, JobFailure, RescueConfig, TerrainFaults,
    TerrainStreamer, spawn_area_orders,
};
pub use world::{Checkpoint, World, Written};
