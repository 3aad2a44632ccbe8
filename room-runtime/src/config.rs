//! The settings that rooms obey. `docs/settings.md` describes each.

use std::time::Duration;

/// The same for every room of an instance.
#[derive(Debug, Clone)]
pub struct Config {
    /// Rooms that the instance may hold.
    pub capacity: usize,
    pub max_players: usize,
    pub save_interval: Duration,
    pub idle: Duration,
    pub rejoin: Duration,
    pub rescue: RescueConfig,
    pub resim: ResimConfig,
    pub script: ScriptLimits,
}

/// The pace of the rescue ladder.
#[derive(Debug, Clone, Copy)]
pub struct RescueConfig {
    pub cooldown: Duration,
    pub warn_interval: Duration,
    pub self_heal: Duration,
}

/// The pace of resim telemetry.
#[derive(Debug, Clone, Copy)]
pub struct ResimConfig {
    pub window: Duration,
    pub recording_interval: Duration,
    pub report_min_interval: Duration,
}

/// What one room's scripts may use.
#[derive(Debug, Clone, Copy)]
pub struct ScriptLimits {
    /// For one call of a hook.
    pub time: Duration,
    pub memory_bytes: usize,
    /// For `room.state`, as JSON.
    pub state_bytes: usize,
    /// Reads the processor time of the calling thread. Budgets use it, so that a pause or a busy
    /// machine counts against no script.
    pub cpu_clock: fn() -> Duration,
}
