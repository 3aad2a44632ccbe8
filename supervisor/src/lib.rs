//! An instance: its worker threads, the watchdog over them, and every way in which it ends.
//!
//! No worker is ever restarted after a failure. The process says why and exits, because one that
//! looks healthy but cannot play is worse than a dead one.
//!
//! `persister`, `watchdog` and `readiness` decide, and read no clock. `workers` holds each thread's
//! loop, and `instance` what the threads share. `lifecycle` ends an instance by intent, and `death`
//! ends one that has failed.
//!
//! Internal to roomd: nothing here is a stable Rust API.

#![allow(clippy::disallowed_methods, reason = "this crate does I/O")]

mod admin;
mod blame;
mod config;
mod death;
mod heartbeat;
mod instance;
mod lifecycle;
#[warn(clippy::disallowed_methods)]
mod memory;
mod persister;
#[warn(clippy::disallowed_methods)]
mod readiness;
mod scheduling;
mod stack;
mod startup;
mod status;
mod symbols;
mod threads;
#[warn(clippy::disallowed_methods)]
mod watchdog;
mod worker;
mod worker_set;
mod workers;

pub use config::{Config, GameLoader};
pub use persister::{Batch, Call, Caller, Completion, Lease, Outcomes, Persister, Write};
pub use startup::run;
pub use threads::{SCRIPT_STACK_BYTES, thread_cpu_time};
pub use watchdog::Deadlines;
