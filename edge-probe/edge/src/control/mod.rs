//! The control task, which alone owns the fleet, and the tasks that feed it.
//!
//! It never waits for anything but its inbox and its timer, so no shard, instance or store can hold
//! it up.

mod handle;
mod revoke;
mod supervise;
mod task;
mod watch;

pub(crate) use handle::ControlHandle;
pub(crate) use task::start;
