//! The deadlines and sizes that the state machines are started with.

use std::time::Duration;

/// After an outage, one instance may spend 3 s more than another on a host that does not answer.
const CUT_OFF_MIN: Duration = Duration::from_secs(5);

/// The deadlines of failover.
#[derive(Debug, Clone, Copy)]
pub struct FailoverConfig {
    pub probe_interval: Duration,
    pub lease_ttl: Duration,
    /// How long a socket waits for an owner.
    pub hold: Duration,
    /// How long rooms stay on a live instance that has lost the store, or its link to their shard.
    pub cut_off: Duration,
}

impl FailoverConfig {
    /// The config that follows from these settings.
    pub fn new(probe_interval: Duration, lease_ttl: Duration, hold: Duration) -> Self {
        let cut_off = (lease_ttl * 5 / 2).max(CUT_OFF_MIN);
        Self { probe_interval, lease_ttl, hold, cut_off }
    }
}

/// How rooms are admitted, and moved for their load.
#[derive(Debug, Clone, Copy)]
pub struct BalanceConfig {
    /// Whether running rooms are moved.
    pub is_enabled: bool,
    /// The share of a sim thread, and of this machine, beyond which no room starts. `None` admits all.
    pub load_max: Option<f64>,
    /// The cores that this edge may use, with any instances that it starts.
    pub cores: usize,
    /// How many of those instances it takes to use one core. It is more than 1 if each has a CPU limit.
    pub instances_per_core: usize,
}

impl Default for BalanceConfig {
    fn default() -> Self {
        Self { is_enabled: true, load_max: Some(0.85), cores: 1, instances_per_core: 1 }
    }
}

/// The size of the pool, and its deadlines.
#[derive(Debug, Clone, Copy)]
pub struct PoolConfig {
    /// The least number of instances, spares not counted.
    pub instances: usize,
    /// Empty instances that wait for the rooms of one that dies.
    pub spares: usize,
    pub max_instances: usize,
    pub rooms_per_instance: usize,
    /// How long there must be too many instances before one is drained.
    pub shrink_after: Duration,
    /// An instance that answers no probe for this long is killed.
    pub silence: Duration,
    /// An instance that is not ready after this long is killed.
    pub startup: Duration,
    pub drain_timeout: Duration,
}
