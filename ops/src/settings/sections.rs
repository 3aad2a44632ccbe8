//! Every setting. The key `room.max_players` is the field `max_players` of the section `room`.
//!
//! A field's type gives its default and its range:
//!
//! | Type | Holds |
//! |---|---|
//! | `Count<DEFAULT, MIN, MAX>` | A whole number |
//! | `Millis<DEFAULT, MIN, MAX>` | A duration. `MIN` is 1 and `MAX` is a day, unless they are given |
//! | `Optional<MIN, MAX>` | A whole number that is unset by default |
//! | `Text`, `SecretText`, `Switch`, `List` | A string, a secret, a boolean, strings; all unset by default |
//!
//! Two more hold a URL and a list of networks. `endpoints` has a section for each name that it is given.
//!
//! A field `x_file` beside a field `x` names a file that holds the value of `x`.
//! `docs/settings.md` says what each setting means, in this order, and a test holds it to that.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use store::StoreUrl;

use super::values::{
    Count, DAY_MS, Engine, List, Millis, Networks, Optional, SecretText, Switch, Text, TokenLines,
    Url, WebhookSecretText, store_url,
};

const MIB: u64 = 1 << 20;
const GIB: u64 = 1 << 30;

/// A value for every setting.
#[derive(Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Settings {
    pub app: App,
    pub store: Store,
    pub instance: Instance,
    pub heartbeat: Heartbeat,
    pub probe: Probe,
    pub lease: Lease,
    pub failover: Failover,
    pub drain: Drain,
    pub pool: Pool,
    pub balance: Balance,
    pub container: Container,
    pub edge: Edge,
    pub room: Room,
    pub checkpoints: Checkpoints,
    pub history: History,
    pub mail: Mail,
    pub endpoints: BTreeMap<String, Endpoint>,
    pub rescue: Rescue,
    pub resim: Resim,
    pub script: Script,
    pub auth: Auth,
    pub tls: Tls,
}

/// Which game this is.
#[derive(Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct App {
    pub id: Text,
    pub game_dir: Text,
}

/// Where rooms are saved.
#[derive(Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Store {
    #[serde(with = "store_url")]
    pub url: StoreUrl,
    pub url_file: Text,
}

impl Default for Store {
    fn default() -> Self {
        Self { url: StoreUrl::new("roomd-data/roomd.db"), url_file: Text::default() }
    }
}

/// What an instance says of itself.
#[derive(Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Instance {
    pub advertise: Text,
    pub name: Text,
    pub deployment: Text,
}

/// How a supervisor watches its workers.
#[derive(Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Heartbeat {
    pub interval_ms: Millis<250>,
    pub stall_ms: Millis<2000>,
    pub hang_ms: Optional<1, DAY_MS>,
    pub timeout_ms: Millis<60_000>,
    pub startup_ms: Millis<30_000>,
}

impl Heartbeat {
    /// A timeout below the stall lowers the stall, and keeps four pings within it, so that the
    /// timeout can be set alone.
    pub(super) fn fit_within_timeout(&mut self) {
        let timeout_ms = self.timeout_ms.millis();
        if timeout_ms < self.stall_ms.millis() {
            self.stall_ms.lower_to(timeout_ms);
            self.interval_ms.lower_to(timeout_ms / 4);
        }
    }
}

/// How an edge watches its instances.
#[derive(Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Probe {
    pub interval_ms: Millis<250>,
}

/// An instance's lease in the store.
#[derive(Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Lease {
    pub ttl_ms: Millis<2000>,
}

/// What a socket does while its room has no owner.
#[derive(Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Failover {
    pub hold_ms: Millis<30_000>,
}

/// How an instance gives up its rooms.
#[derive(Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Drain {
    pub timeout_ms: Millis<25_000>,
}

/// The launcher's pool of instances.
#[derive(Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Pool {
    pub max_instances: Count<16, 1, 1024>,
    pub rooms_per_instance: Count<256, 1, 100_000>,
    pub shrink_after_ms: Millis<30_000>,
}

/// How rooms are admitted, and moved for their load.
#[derive(Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Balance {
    pub enabled: Switch,
    pub max_load_pct: Count<85, 0, 100>,
}

impl Default for Balance {
    fn default() -> Self {
        Self { enabled: Switch::ON, max_load_pct: Count::default() }
    }
}

/// The limits of each container of `roomd up --image`.
#[derive(Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Container {
    pub cpu_millis: Optional<10, 1_024_000>,
    pub memory_bytes: Optional<{ 32 * MIB }, { 1024 * GIB }>,
}

/// One edge's limits.
#[derive(Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Edge {
    pub max_sockets: Count<16_384, 1, 1_000_000>,
    pub new_rooms_per_minute: Count<120, 1, 1_000_000>,
    pub silence_ms: Millis<30_000, 100>,
    pub threads: Optional<1, 64>,
    pub drain_ms: Optional<0, DAY_MS>,
    pub trusted_proxies: Networks,
}

/// A room's seats, saves and lifetime.
#[derive(Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Room {
    pub max_players: Count<64, 1, 10_000>,
    pub max_spectators: Count<256, 0, 10_000>,
    pub save_interval_ms: Millis<500>,
    pub idle_ms: Millis<30_000, 0>,
    pub rejoin_ms: Millis<30_000, 0>,
    pub retention_ms: Optional<1, { 36_500 * DAY_MS }>,
}

/// The earlier states of a room that are kept.
#[derive(Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Checkpoints {
    pub interval_ms: Millis<600_000, 0, { 365 * DAY_MS }>,
    pub keep: Count<12, 1, 1000>,
    pub retention_ms: Millis<{ 7 * DAY_MS }, 1, { 3650 * DAY_MS }>,
}

/// What is kept of each player's sessions.
#[derive(Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct History {
    pub retention_ms: Millis<{ 7 * DAY_MS }, 0, { 3650 * DAY_MS }>,
}

/// How much mail a room may have waiting, and how edges deliver it.
#[derive(Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Mail {
    pub outbox_messages: Count<1000, 1, 100_000>,
    pub outbox_bytes: Count<{ 8 * MIB }, 1, GIB>,
    pub timeout_ms: Millis<15_000, 1, 600_000>,
    pub retry_ms: Millis<{ 3 * DAY_MS }, 0, { 365 * DAY_MS }>,
    pub retention_ms: Millis<{ 30 * DAY_MS }, 1, { 3650 * DAY_MS }>,
    pub concurrency: Count<32, 1, 256>,
}

/// One place to which a game may send webhooks.
#[derive(Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Endpoint {
    pub url: Url,
    pub secret: WebhookSecretText,
    pub secret_file: Text,
    pub results: Switch,
}

/// How a room repairs ground that players fall through.
#[derive(Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Rescue {
    pub cooldown_ms: Millis<10_000>,
    pub warn_interval_ms: Millis<60_000>,
    pub self_heal_ms: Millis<600_000>,
}

/// Telemetry on clients' mispredictions.
#[derive(Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Resim {
    pub window_ms: Millis<60_000>,
    pub recording_interval_ms: Millis<600_000, 0>,
    pub report_min_interval_ms: Millis<5000, 0>,
}

/// What runs a game's scripts, and their limits.
#[derive(Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Script {
    pub engine: Engine,
    pub time_ms: Millis<100, 1, 10_000>,
    pub memory_bytes: Count<{ 32 * MIB }, MIB, { 2 * GIB }>,
    pub state_bytes: Count<MIB, 2, { 64 * MIB }>,
    pub node_memory_bytes: Count<{ 512 * MIB }, { 128 * MIB }, { 64 * GIB }>,
    pub inspect_port: Optional<1, 65_535>,
}

/// Who may join, administer, and open a link.
#[derive(Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Auth {
    pub join_secret: SecretText,
    pub join_secret_file: Text,
    pub jwks_url: Url,
    pub issuer: Text,
    pub audience: Text,
    pub admin_token: SecretText,
    pub admin_token_file: Text,
    pub admin_tokens: TokenLines,
    pub admin_tokens_file: Text,
    pub cluster_secret: SecretText,
    pub cluster_secret_file: Text,
    pub anonymous: Switch,
    pub origins: List,
}

/// The certificate of the player listener.
#[derive(Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Tls {
    pub cert_file: Text,
    pub key_file: Text,
}
