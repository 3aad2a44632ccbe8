//! The exit codes of `roomd`. Outside programs rely on them.

/// The process drained.
pub const DRAINED: u8 = 0;
/// A command failed.
pub const FAILED: u8 = 1;
/// Bad usage, settings or game.
pub const USAGE: u8 = 2;
/// A worker died.
pub const WORKER_DIED: u8 = 70;
/// A worker stayed silent for `heartbeat.timeout_ms`.
pub const HEARTBEAT_TIMEOUT: u8 = 71;
/// A worker could not be started.
pub const START_FAILED: u8 = 72;
/// The drain did not finish in `drain.timeout_ms`.
pub const DRAIN_TIMEOUT: u8 = 73;
/// The instance's lease was revoked.
pub const FENCED: u8 = 74;
