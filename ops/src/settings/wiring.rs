//! Turns settings into the plain values that the other crates take.

use edge::{Auth, Limits};
use fleet::{FailoverConfig, PoolConfig};
use rooms::{RescueConfig, ResimConfig, ScriptLimits};
use supervisor::Deadlines;

use super::Settings;
use crate::failure::{Failure, Result};

impl Settings {
    pub(crate) fn script_limits(&self) -> ScriptLimits {
        ScriptLimits {
            time: self.time("script.time_ms"),
            memory_bytes: self.size("script.memory_bytes"),
            state_bytes: self.size("script.state_bytes"),
            cpu_clock: supervisor::thread_cpu_time,
        }
    }

    pub(crate) fn rooms(&self) -> rooms::Config {
        rooms::Config {
            capacity: self.size("pool.rooms_per_instance"),
            max_players: self.size("room.max_players"),
            save_interval: self.time("room.save_interval_ms"),
            idle: self.time("room.idle_ms"),
            rejoin: self.time("room.rejoin_ms"),
            rescue: RescueConfig {
                cooldown: self.time("rescue.cooldown_ms"),
                warn_interval: self.time("rescue.warn_interval_ms"),
                self_heal: self.time("rescue.self_heal_ms"),
            },
            resim: ResimConfig {
                window: self.time("resim.window_ms"),
                recording_interval: self.time("resim.recording_interval_ms"),
                report_min_interval: self.time("resim.report_min_interval_ms"),
            },
            script: self.script_limits(),
        }
    }

    pub(crate) fn deadlines(&self) -> Deadlines {
        Deadlines {
            interval: self.time("heartbeat.interval_ms"),
            stall: self.time("heartbeat.stall_ms"),
            timeout: self.time("heartbeat.timeout_ms"),
            startup: self.time("heartbeat.startup_ms"),
        }
    }

    pub(crate) fn failover_rules(&self) -> FailoverConfig {
        FailoverConfig::new(
            self.time("probe.interval_ms"),
            self.time("lease.ttl_ms"),
            self.time("failover.hold_ms"),
        )
    }

    pub(crate) fn pool_rules(&self, instances: usize, spares: usize) -> PoolConfig {
        PoolConfig {
            instances,
            spares,
            max_instances: self.size("pool.max_instances"),
            rooms_per_instance: self.size("pool.rooms_per_instance"),
            shrink_after: self.time("pool.shrink_after_ms"),
            // However short the stall deadline is, one missed probe kills no one.
            silence: self.time("heartbeat.stall_ms").max(4 * self.time("probe.interval_ms")),
            startup: self.time("heartbeat.startup_ms"),
            drain_timeout: self.time("drain.timeout_ms"),
        }
    }

    pub(crate) fn auth(&self) -> Auth {
        Auth {
            join_secret: self.secret("auth.join_secret"),
            admin_token: self.secret("auth.admin_token"),
            cluster_secret: self.secret("auth.cluster_secret"),
            anonymous: self.0["auth.anonymous"] == true,
            origins: serde_json::from_value(self.0["auth.origins"].clone()).unwrap_or_default(),
        }
    }

    pub(crate) fn tls(&self) -> Result<Option<tls::Acceptor>> {
        match (self.text("tls.cert_file"), self.text("tls.key_file")) {
            (None, None) => Ok(None),
            (Some(certificate), Some(key)) => {
                tls::Acceptor::load(certificate.as_ref(), key.as_ref()).map(Some).map_err(|error| {
                    Failure::usage(format!("tls.cert_file and tls.key_file: {error}"))
                })
            }
            _ => Err(Failure::usage("TLS needs both tls.cert_file and tls.key_file")),
        }
    }

    /// Unless it is set, each core gets a shard, up to four.
    pub(crate) fn edge_threads(&self) -> usize {
        match self.size("edge.threads") {
            0 => std::thread::available_parallelism().map_or(1, usize::from).min(4),
            threads => threads,
        }
    }

    pub(crate) fn edge_limits(&self) -> Limits {
        Limits {
            sockets: self.size("edge.max_sockets"),
            new_rooms_per_minute: self.number("edge.new_rooms_per_minute") as u32,
            silence: self.time("edge.silence_ms"),
        }
    }
}
