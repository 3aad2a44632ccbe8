//! What an edge is started with. `docs/settings.md` describes each setting.

use std::collections::BTreeMap;
use std::net::{SocketAddr, TcpListener};
use std::sync::Arc;
use std::time::Duration;

use ipnet::IpNet;
use link::Secret;
use roomd_http::{AdminTokens, OutsideUrl};
use store::Store;
use telemetry::Log;

use fleet::{BalanceConfig, FailoverConfig, MailConfig, PoolConfig};
use launcher::Launcher;

use crate::webhook_secret::WebhookSecret;

/// Everything that an edge needs.
pub struct Config {
    pub app_id: String,
    pub store: Store,
    pub log: Log,
    pub player_listener: TcpListener,
    /// Where the admin API listens. The edge only announces it.
    pub admin_address: SocketAddr,
    /// The number of shards, each of which is a thread. It is at least 1.
    pub threads: usize,
    pub failover: FailoverConfig,
    pub balance: BalanceConfig,
    /// Present if this edge starts its own instances.
    pub pool: Option<(PoolConfig, Arc<dyn Launcher>)>,
    pub auth: Auth,
    /// Reads the settings again, and gives the new `auth` or what is wrong with them.
    pub reload_auth: Arc<dyn Fn() -> Result<Auth, String> + Send + Sync>,
    pub limits: Limits,
    pub mail: MailSettings,
    /// How long a room that no one uses is kept. `None` is for ever.
    pub retention: Option<Duration>,
    pub checkpoint_retention: Duration,
    /// How long a player's ended session is kept. At zero, no history is written.
    pub history_retention: Duration,
    /// Gives a module of the browser client by its path under `/v1/`.
    pub client_module: fn(&str) -> Option<&'static [u8]>,
}

/// Who may come in, and where mail may go. A reload replaces all of it.
#[derive(Clone, Default)]
pub struct Auth {
    pub join_secret: Option<Secret>,
    pub login: Option<Login>,
    /// With `auth.admin_token` among them.
    pub admin_tokens: AdminTokens,
    pub cluster_secret: Option<Secret>,
    /// Whether a player may give a name instead of a token.
    pub anonymous: bool,
    /// The sites whose pages may join. Empty allows any.
    pub origins: Vec<String>,
    /// Those whose `X-Forwarded-For` is believed.
    pub trusted_proxies: Vec<IpNet>,
    /// By name.
    pub endpoints: BTreeMap<String, Endpoint>,
    /// If present, the player listener speaks only TLS.
    pub tls: Option<tls::Acceptor>,
}

/// A hosted login, whose tokens players may bring.
#[derive(Clone)]
pub struct Login {
    pub jwks_url: OutsideUrl,
    pub issuer: Option<String>,
    pub audience: Option<String>,
}

/// Where a game may send webhooks.
#[derive(Clone)]
pub struct Endpoint {
    pub url: OutsideUrl,
    pub secret: WebhookSecret,
    /// Whether it is told of each `room.close`.
    pub results: bool,
}

/// The settings `mail.*` that edges obey.
#[derive(Debug, Clone, Copy)]
pub struct MailSettings {
    pub courier: MailConfig,
    /// For an endpoint's answer.
    pub timeout: Duration,
    /// How long a message that has been given up is kept.
    pub retention: Duration,
}

/// Bounds on what players together may hold. They hold for the whole edge, not for each shard.
#[derive(Debug, Clone, Copy)]
pub struct Limits {
    pub sockets: usize,
    /// Rooms that one client may open in a minute.
    pub new_rooms_per_minute: u32,
    /// How long a socket may leave pings unanswered.
    pub silence: Duration,
}
