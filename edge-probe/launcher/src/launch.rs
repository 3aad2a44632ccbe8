//! What every launcher is handed for one instance, and what it gives back.

use std::pin::Pin;
use std::sync::Arc;

use fleet::Exit;
use tokio::sync::mpsc;
use wire::InstanceId;

use crate::output::Output;

/// What the pool can tell an instance.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Signal {
    Drain,
    Kill,
}

/// One instance to run.
pub struct Launch {
    pub id: InstanceId,
    /// Equal among the instances of one rollout.
    pub deployment: String,
    pub signals: mpsc::Receiver<Signal>,
    pub output: Output,
}

/// A way to run instances.
pub trait Launcher: Send + Sync {
    /// Runs one instance until it has ended and been reaped.
    fn run(self: Arc<Self>, launch: Launch) -> Pin<Box<dyn Future<Output = Exit> + Send>>;
}

/// Whether a process that ended by this signal brought that on itself.
pub(crate) fn is_crash(signal: Option<i32>, was_memory_short: bool) -> bool {
    use nix::libc::{SIGABRT, SIGBUS, SIGFPE, SIGILL, SIGKILL, SIGSEGV};
    match signal {
        Some(SIGABRT | SIGBUS | SIGFPE | SIGILL | SIGSEGV) => true,
        Some(SIGKILL) => was_memory_short,
        _ => false,
    }
}
