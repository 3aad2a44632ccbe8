//! What an instance is started with.

use std::net::TcpListener;
use std::time::Duration;

use link::Secret;
use roomd_http::AdminTokens;
use rooms::Game;
use store::{Registration, Store};
use telemetry::Log;
use wire::InstanceId;

use crate::watchdog::Deadlines;

/// Reads the game's files again.
pub type GameLoader = Box<dyn Fn() -> Result<Game, String> + Send + Sync>;

/// Everything that an instance is started with.
pub struct Config {
    pub id: InstanceId,
    pub registration: Registration,
    pub load_game: GameLoader,
    pub store: Store,
    pub link_listener: TcpListener,
    pub admin_listener: TcpListener,
    pub log: Log,
    pub rooms: rooms::Config,
    pub deadlines: Deadlines,
    pub lease_ttl: Duration,
    pub drain_timeout: Duration,
    pub cluster_secret: Option<Secret>,
    /// With `auth.admin_token` among them.
    pub admin_tokens: AdminTokens,
    pub allow_faults: bool,
    /// A launcher holds the other end of stdin, so its closing means that the edge is gone.
    pub drains_with_stdin: bool,
}
