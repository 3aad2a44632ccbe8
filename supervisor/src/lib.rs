//! An instance: its worker threads, the watchdog over them, and every way in which it ends.
//!
//! No worker is ever restarted after a failure. The process says why and exits, because one that
//! looks healthy but cannot play is worse than a dead one.
//!
//! Internal to roomd: nothing here is a stable Rust API.

#![allow(clippy::disallowed_methods, reason = "this crate does I/O")]

mod admin;
mod control;
mod crew;
mod death;
mod instance;
mod lifecycle;
mod persister;
mod readiness;
mod stack;
mod symbols;
mod watchdog;
mod workers;

pub use instance::{Config, GameLoader};
pub use lifecycle::run;
pub use persister::{Batch, Call, Caller, Completion, Lease, Outcomes, Persister, Write};
pub use watchdog::Deadlines;

/// The processor time of the calling thread, for scripts' budgets.
pub fn thread_cpu_time() -> std::time::Duration {
    nix::time::ClockId::CLOCK_THREAD_CPUTIME_ID.now().map(Into::into).unwrap_or_default()
}

/// For every thread that runs scripts, which may use 1 MiB of it.
pub const SCRIPT_STACK_BYTES: usize = 8 * 1024 * 1024;
