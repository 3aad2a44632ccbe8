//! The thin loops that give the state machines their threads, their time and their I/O.

mod egress;
mod jobs;
mod network;
mod sim;
mod store;

use std::sync::Arc;

use crate::heartbeat::{End, Heartbeat};
use crate::instance::Instance;
use crate::threads::WorkerKind;

/// Runs a worker on the calling thread, until it is stopped or fails.
pub(crate) fn run(kind: WorkerKind, instance: &Arc<Instance>, heartbeat: Heartbeat) -> End {
    let Err(end) = match kind {
        WorkerKind::Sim => sim::run(instance, heartbeat),
        WorkerKind::Network => network::run(instance, heartbeat),
        WorkerKind::Egress => egress::run(instance, heartbeat),
        WorkerKind::Store => store::run(instance, heartbeat),
        WorkerKind::Jobs => jobs::run(instance, heartbeat),
    };
    end
}
