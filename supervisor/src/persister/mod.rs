//! Everything that an instance asks of the store: its lease, and its rooms' claims, loads and saves.
//!
//! When a write fails, `outage` finds out whether the store is at fault. If it is, everything waits
//! for the outage's end. If not, the batch is split until the room that fails stands alone, and
//! `failures` decides when to give that room up.

mod batch;
mod call;
mod failures;
mod lanes;
mod loads;
mod machine;
mod outage;
mod queue;
mod renewals;
mod replies;
#[cfg(test)]
mod tests;

pub use batch::Batch;
pub use call::{Call, Caller, Completion, Outcomes};
pub use lanes::Write;
pub use machine::Persister;
pub use renewals::Lease;

/// The calls that may be under way at once: a renewal, the main lane's write, side writes and loads.
pub(crate) const CALLS_MAX: usize = 2 + lanes::SIDE_WRITES_MAX + loads::LOADS_MAX;
