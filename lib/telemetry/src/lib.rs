//! Typed events, metrics, and the log sink that never blocks a worker.
//!
//! Internal to roomd: nothing here is a stable Rust API.

#![allow(clippy::disallowed_methods, reason = "this crate does I/O")]

pub mod by_version;
mod diagnostics;
pub mod events;
mod log;
pub mod metrics;
mod pretty;
#[cfg(test)]
mod reference;
mod sink;

pub use diagnostics::capture_diagnostics;
pub use events::{Event, Level};
pub use log::{Draft, Log, RoomLog};
pub use pretty::{pretty_with_date, printable};
pub use sink::{Format, Sink};

/// The version of roomd.
pub const ENGINE_VERSION: &str = env!("CARGO_PKG_VERSION");
