//! The settings that rooms obey. `docs/settings.md` describes each.

use std::time::Duration;

use link::mail::Volume;
use script::ScriptLimits;
use world::RescueConfig;

/// The same for every room of an instance.
#[derive(Debug, Clone)]
pub struct Config {
    /// Rooms that the instance may hold.
    pub capacity: usize,
    pub max_players: usize,
    pub max_spectators: usize,
    /// What one room's outbox may hold.
    pub outbox: Volume,
    pub save_interval: Duration,
    pub idle: Duration,
    pub rejoin: Duration,
    pub rescue: RescueConfig,
    pub resim: ResimConfig,
    pub script: ScriptLimits,
    /// With one, `room.random()` depends only on it and on the room's id. It is for tests.
    pub random_seed: Option<u64>,
    /// Rooms never put work off for lack of time, so that what they do does not depend on the machine.
    /// Each hook still has its limit.
    pub lifts_budgets: bool,
}

/// The pace of resim telemetry.
#[derive(Debug, Clone, Copy)]
pub struct ResimConfig {
    pub window: Duration,
    pub recording_interval: Duration,
    pub report_min_interval: Duration,
}

impl Config {
    /// The defaults of the settings, with a clock for scripts that never runs out.
    pub fn for_tests() -> Self {
        let seconds = Duration::from_secs;
        Self {
            capacity: 256,
            max_players: 64,
            max_spectators: 256,
            outbox: Volume { messages: 1000, bytes: 8 << 20 },
            save_interval: Duration::from_millis(500),
            idle: seconds(30),
            rejoin: seconds(30),
            rescue: RescueConfig {
                cooldown: seconds(10),
                warn_interval: seconds(60),
                self_heal: seconds(600),
            },
            resim: ResimConfig {
                window: seconds(60),
                recording_interval: seconds(600),
                report_min_interval: seconds(5),
            },
            script: ScriptLimits::without_clock(),
            random_seed: None,
            lifts_budgets: false,
        }
    }
}
