//! Rooms: their seats, actions and saves, and the fixed step that runs their game and their world.
//!
//! [`Host`] is a plain state machine. It is handed the time and its messages, and says what to send
//! to the egress thread, the store and the job pool. There are no sockets and no SQL here.
//!
//! To read it from the top: `host` holds an instance's rooms, `room` orders the work of one, and
//! `players` holds all that a room keeps for each player.
//!
//! Internal to roomd: nothing here is a stable Rust API.

mod activity;
mod after_save;
mod budget;
mod config;
mod context;
mod format;
mod game;
mod hooks;
mod host;
mod jobs;
mod load;
mod mail;
mod messages;
mod outbox;
mod pacer;
mod phase;
mod players;
mod room;
mod saved;
mod saver;
mod system;

pub use activity::{Activity, CurrentWork};
pub use config::{Config, ResimConfig};
pub use format::{RoomData, Unreadable, state_record};
pub use game::Game;
pub use host::{Host, Intake};
pub use jobs::{Job, JobResult, JobRunner};
pub use messages::{Outputs, Receipt, StoreReply, StoreRequest};
pub use script::{BadGame, EngineChoice, NodeOptions, ScriptLimits};
pub use world::{JobFailure, RescueConfig};
