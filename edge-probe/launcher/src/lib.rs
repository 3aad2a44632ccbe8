//! Launchers: they start and end instances on one machine, and pass their output on.
//!
//! Internal to roomd: nothing here is a stable Rust API.

#![allow(clippy::disallowed_methods, reason = "this crate does I/O")]

mod container;
mod engine;
mod launch;
mod process;

pub use container::{ContainerLauncher, SharedPath};
pub use engine::{Engine, EngineError};
pub use launch::{Launch, Launcher, Output, Signal};
pub use process::ProcessLauncher;
