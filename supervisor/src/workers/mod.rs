//! The thin loops that give the state machines their threads, their time and their I/O.

mod egress;
mod jobs;
mod network;
mod sim;
mod store;

use std::convert::Infallible;
use std::sync::Arc;

use crate::control::{End, Heartbeat};
use crate::instance::Instance;

/// A worker runs until it is stopped or fails.
pub(crate) type Work = fn(&Arc<Instance>, Heartbeat) -> Result<Infallible, End>;

/// Every worker, by the name of its thread.
pub(crate) const ALL: [(&str, Work); 5] = [
    ("sim", sim::run),
    ("network", network::run),
    ("egress", egress::run),
    ("store", store::run),
    ("jobs", jobs::run),
];
