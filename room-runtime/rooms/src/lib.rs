//! Rooms, and everything that runs in them: the fixed step, terrain, physics, scripts and telemetry.
//!
//! [`Host`] is a plain state machine. It is handed the time and its messages, and says what to send
//! to the egress thread, the store and the job pool. There are no sockets and no SQL here.
//!
//! Internal to roomd: nothing here is a stable Rust API.

mod activity;
mod config;
mod format;
mod game;
mod host;
mod inputs;
mod ledger;
mod pacer;
mod physics;
mod precedence;
mod resim;
mod room;
mod script;
mod terrain;
mod trial;
mod world;

pub use activity::{Activity, Doing};
pub use config::{Config, RescueConfig, ResimConfig, ScriptLimits};
pub use format::{RoomData, Unreadable};
pub use game::{BadGame, Game};
pub use host::{Host, Intake, Outputs, StoreReply, StoreRequest};
pub use terrain::{Job, JobFailure, JobResult, JobRunner};
pub use trial::try_out;
