//! Launchers: they start and end instances on one machine, and pass their output on.
//!
//! Internal to roomd: nothing here is a stable Rust API.

#![allow(clippy::disallowed_methods, reason = "this crate does I/O")]

mod container;
mod docker;
mod launch;
mod output;
mod process;

pub use container::{ContainerLauncher, SharedPath};
pub use docker::{Engine, EngineError};
pub use launch::{Launch, Launcher, Signal};
pub use output::Output;
pub use process::ProcessLauncher;
