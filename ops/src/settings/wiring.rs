//! Turns settings into the plain values that the other crates take, and fills in the defaults that
//! depend on the machine or the command.

use std::collections::BTreeMap;
use std::time::Duration;

use edge::{Auth, Endpoint, Limits, Login, MailSettings};
use fleet::{BalanceConfig, FailoverConfig, MailConfig, PoolConfig};
use link::mail::Volume;
use roomd_http::AdminTokens;
use rooms::{EngineChoice, NodeOptions, RescueConfig, ResimConfig, ScriptLimits};
use store::CheckpointPolicy;
use supervisor::Deadlines;

use super::sections::{Heartbeat, Settings};
use super::values::{Count, Engine, Switch};
use crate::failure::{Failure, Result};

/// An edge shares its machine with instances, so by default it leaves them any further cores.
const EDGE_THREADS_DEFAULT_MAX: usize = 4;
/// The longest step that a game may take is its load, which gets five times `script.time_ms`.
const HANG_SCRIPT_TIMES: u32 = 6;
const HANG_DEFAULT_MIN: Duration = Duration::from_millis(600);

/// This count respects the process's CPU affinity and its cgroup's quota.
fn cores() -> usize {
    std::thread::available_parallelism().map_or(1, usize::from)
}

impl Settings {
    /// Names the game, unless `app.id` does.
    pub(crate) fn default_app_id(&mut self, name: String) {
        self.app.id.default_to(name);
    }

    /// Runs the game on Node, with a port for a debugger. A stop at a breakpoint looks like load, which
    /// must not move the room away from the debugger, or refuse the next one.
    pub(crate) fn inspect_at(&mut self, port: u16) {
        self.script.engine = Engine::Node;
        self.script.inspect_port.set(port.into());
        self.balance.enabled = Switch::OFF;
        self.balance.max_load_pct = Count::LEAST;
    }

    pub(crate) fn script_limits(&self) -> ScriptLimits {
        let engine = match self.script.engine {
            Engine::QuickJs => EngineChoice::QuickJs,
            Engine::Node => EngineChoice::Node(NodeOptions {
                memory_bytes: self.script.node_memory_bytes.get(),
                inspect_port: self.script.inspect_port.get().map(|port| port as u16),
            }),
        };
        ScriptLimits {
            engine,
            time: self.script.time_ms.get(),
            memory_bytes: self.script.memory_bytes.get(),
            state_bytes: self.script.state_bytes.get(),
            cpu_clock: supervisor::thread_cpu_time,
        }
    }

    pub(crate) fn rooms(&self) -> rooms::Config {
        rooms::Config {
            capacity: self.pool.rooms_per_instance.get(),
            max_players: self.room.max_players.get(),
            max_spectators: self.room.max_spectators.get(),
            outbox: Volume {
                messages: self.mail.outbox_messages.get() as u64,
                bytes: self.mail.outbox_bytes.get() as u64,
            },
            save_interval: self.room.save_interval_ms.get(),
            idle: self.room.idle_ms.get(),
            rejoin: self.room.rejoin_ms.get(),
            rescue: RescueConfig {
                cooldown: self.rescue.cooldown_ms.get(),
                warn_interval: self.rescue.warn_interval_ms.get(),
                self_heal: self.rescue.self_heal_ms.get(),
            },
            resim: ResimConfig {
                window: self.resim.window_ms.get(),
                recording_interval: self.resim.recording_interval_ms.get(),
                report_min_interval: self.resim.report_min_interval_ms.get(),
            },
            script: self.script_limits(),
            random_seed: None,
            lifts_budgets: false,
        }
    }

    pub(crate) fn deadlines(&self) -> Deadlines {
        Deadlines {
            interval: self.heartbeat.interval_ms.get(),
            stall: self.heartbeat.stall_ms.get(),
            hang: self.hang_deadline(),
            timeout: self.heartbeat.timeout_ms.get(),
            startup: self.heartbeat.startup_ms.get(),
        }
    }

    /// Whoever has raised `heartbeat.stall_ms` expects long steps, so the default then follows it.
    fn hang_deadline(&self) -> Duration {
        let stall = self.heartbeat.stall_ms.get();
        match self.heartbeat.hang_ms.get() {
            Some(hang_ms) => Duration::from_millis(hang_ms),
            None if stall > Heartbeat::default().stall_ms.get() => stall,
            None => HANG_DEFAULT_MIN.max(self.script.time_ms.get() * HANG_SCRIPT_TIMES),
        }
    }

    /// `has_pool` says whether the edge starts its own instances.
    pub(crate) fn balance_config(&self, has_pool: bool) -> BalanceConfig {
        let max_load_pct = self.balance.max_load_pct.get();
        BalanceConfig {
            is_enabled: self.balance.enabled.get() != Some(false),
            load_max: (max_load_pct > 0).then(|| max_load_pct as f64 / 100.0),
            // An edge on its own can use no more than its shards and its control thread.
            cores: if has_pool { cores() } else { cores().min(self.edge_threads() + 1) },
            instances_per_core: self
                .container
                .cpu_millis
                .get()
                .map_or(1, |millis| 1000_usize.div_ceil(millis as usize)),
        }
    }

    pub(crate) fn failover_config(&self) -> FailoverConfig {
        FailoverConfig::new(
            self.probe.interval_ms.get(),
            self.lease.ttl_ms.get(),
            self.failover.hold_ms.get(),
        )
    }

    pub(crate) fn pool_config(&self, instances: usize, spares: usize) -> PoolConfig {
        PoolConfig {
            instances,
            spares,
            max_instances: self.pool.max_instances.get(),
            rooms_per_instance: self.pool.rooms_per_instance.get(),
            shrink_after: self.pool.shrink_after_ms.get(),
            // However short the stall deadline is, one missed probe kills no one.
            silence: self.heartbeat.stall_ms.get().max(4 * self.probe.interval_ms.get()),
            startup: self.heartbeat.startup_ms.get(),
            drain_timeout: self.drain.timeout_ms.get(),
        }
    }

    /// Players may be anonymous by default only if they are on loopback and no token can be checked.
    pub(crate) fn edge_auth(&self, is_on_loopback: bool) -> Result<Auth> {
        let join_secret = self.auth.join_secret.get();
        let login = self.auth.jwks_url.get().map(|jwks_url| Login {
            jwks_url,
            issuer: self.auth.issuer.get().map(Into::into),
            audience: self.auth.audience.get().map(Into::into),
        });
        let anonymous_by_default = is_on_loopback && join_secret.is_none() && login.is_none();
        Ok(Auth {
            join_secret,
            login,
            trusted_proxies: self.edge.trusted_proxies.get(),
            endpoints: self.edge_endpoints()?,
            admin_tokens: self.admin_tokens(),
            cluster_secret: self.auth.cluster_secret.get(),
            anonymous: self.auth.anonymous.get().unwrap_or(anonymous_by_default),
            origins: self.auth.origins.get().to_vec(),
            tls: self.tls_acceptor()?,
        })
    }

    /// Only an edge needs an endpoint whole, so an instance may be given a part, such as the URL alone.
    pub(crate) fn edge_endpoints(&self) -> Result<BTreeMap<String, Endpoint>> {
        let mut endpoints = BTreeMap::new();
        for (name, given) in &self.endpoints {
            let missing = |field| Failure::usage(format!("endpoints.{name}.{field} is missing"));
            let endpoint = Endpoint {
                url: given.url.get().ok_or_else(|| missing("url"))?,
                secret: given.secret.get().ok_or_else(|| missing("secret"))?,
                results: given.results.get() == Some(true),
            };
            endpoints.insert(name.clone(), endpoint);
        }
        Ok(endpoints)
    }

    pub(crate) fn mail_settings(&self) -> MailSettings {
        let mail = &self.mail;
        MailSettings {
            courier: MailConfig { concurrency: mail.concurrency.get(), retry: mail.retry_ms.get() },
            timeout: mail.timeout_ms.get(),
            retention: mail.retention_ms.get(),
        }
    }

    /// `auth.admin_token` is an operator, whom the audit calls `admin`.
    pub(crate) fn admin_tokens(&self) -> AdminTokens {
        self.auth.admin_tokens.get().with_operator("admin", self.auth.admin_token.get())
    }

    pub(crate) fn checkpoint_policy(&self) -> CheckpointPolicy {
        let checkpoints = &self.checkpoints;
        CheckpointPolicy {
            interval_ms: checkpoints.interval_ms.millis(),
            keep: checkpoints.keep.get(),
        }
    }

    pub(crate) fn tls_acceptor(&self) -> Result<Option<tls::Acceptor>> {
        match (self.tls.cert_file.get(), self.tls.key_file.get()) {
            (None, None) => Ok(None),
            (Some(certificate), Some(key)) => {
                tls::Acceptor::load(certificate.as_ref(), key.as_ref()).map(Some).map_err(|error| {
                    Failure::usage(format!("tls.cert_file and tls.key_file: {error}"))
                })
            }
            _ => Err(Failure::usage("TLS needs both tls.cert_file and tls.key_file")),
        }
    }

    pub(crate) fn edge_limits(&self) -> Limits {
        Limits {
            sockets: self.edge.max_sockets.get(),
            new_rooms_per_minute: self.edge.new_rooms_per_minute.get() as u32,
            silence: self.edge.silence_ms.get(),
        }
    }

    pub(crate) fn edge_threads(&self) -> usize {
        if let Some(threads) = self.edge.threads.get() {
            return threads as usize;
        }
        cores().min(EDGE_THREADS_DEFAULT_MAX)
    }
}
