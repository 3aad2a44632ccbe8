//! What an edge and an instance both do at their start. Nothing is stored until all else is in order.

use std::io::IsTerminal;
use std::net::{Ipv4Addr, SocketAddr, TcpListener, ToSocketAddrs};
use std::time::{Duration, Instant};

use nix::sys::resource::{Resource, getrlimit, setrlimit};
use store::{OutageWatch, Store};
use telemetry::{Format, Log, Sink};

use crate::cli::{LogFormat, Server};
use crate::failure::{Failure, Result};
use crate::settings::Settings;
use crate::version::ENGINE_HASH;

/// A store that comes up with its servers is found soon, and one that is down is not flooded.
const STORE_RETRY_DELAY: Duration = Duration::from_millis(250);

/// Where one listener is to listen.
#[derive(Clone, Copy)]
pub(super) struct Address {
    /// The flag that sets it, for errors.
    flag: &'static str,
    socket: SocketAddr,
}

impl Address {
    fn parse(flag: &'static str, given: Option<&str>, default_port: u16) -> Result<Self> {
        let Some(text) = given else { return Ok(Self { flag, socket: on_loopback(default_port) }) };
        match resolve(text) {
            Some(socket) => Ok(Self { flag, socket }),
            None => Err(Failure::usage(format!("{flag} takes HOST:PORT, but is `{text}`"))),
        }
    }

    pub(super) fn is_loopback(&self) -> bool {
        self.socket.ip().is_loopback()
    }

    /// Off loopback, the listener must have the authentication that `remedy` names.
    pub(super) fn require_auth(&self, has_auth: bool, remedy: &str) -> Result {
        if self.is_loopback() || has_auth {
            return Ok(());
        }
        let Self { flag, socket } = self;
        Err(Failure::usage(format!("{flag} {socket} is not on loopback, so it needs {remedy}")))
    }

    pub(super) fn bind(&self) -> Result<TcpListener> {
        let Self { flag, socket } = self;
        roomd_http::bind(*socket).map_err(|error| {
            Failure::failed(format!("cannot listen on {socket} ({flag}): {error}"))
        })
    }
}

fn on_loopback(port: u16) -> SocketAddr {
    SocketAddr::new(Ipv4Addr::LOCALHOST.into(), port)
}

/// `:PORT` and `PORT` are on loopback. Of a name's addresses, one of IPv4 is preferred.
fn resolve(text: &str) -> Option<SocketAddr> {
    if let Ok(port) = text.trim_start_matches(':').parse() {
        return Some(on_loopback(port));
    }
    text.to_socket_addrs().ok()?.min_by_key(SocketAddr::is_ipv6)
}

/// The main listener and the admin listener, whose default port is the next.
pub(super) fn addresses(args: &Server, default_port: u16) -> Result<(Address, Address)> {
    let main = Address::parse("--listen", args.listen.as_deref(), default_port)?;
    let admin = Address::parse("--admin-listen", args.admin_listen.as_deref(), default_port + 1)?;
    Ok((main, admin))
}

/// The arguments with which `up` starts an instance.
pub(super) fn instance_args(args: &Server, game: Option<&str>) -> Vec<String> {
    let mut words = vec![
        "supervise",
        "--listen=127.0.0.1:0",
        "--admin-listen=127.0.0.1:0",
        "--log-format=json",
    ];
    if args.allow_faults {
        words.push("--allow-faults");
    }
    if let Some(game) = game {
        words.push(game);
    }
    words.into_iter().map(Into::into).collect()
}

/// The usual soft limit is only 1,024 sockets. If it cannot be raised, the process runs with it.
pub(super) fn raise_descriptor_limit() {
    if let Ok((_, hard)) = getrlimit(Resource::RLIMIT_NOFILE) {
        let _ = setrlimit(Resource::RLIMIT_NOFILE, hard, hard);
    }
}

pub(super) fn start_log(args: &Server, app_id: &str) -> Result<Log> {
    let sink = Sink::stdout(log_format(args)).map_err(Failure::failed)?;
    let log = Log::new(sink, app_id, ENGINE_HASH);
    telemetry::metrics::register_process(log.registry());
    let rust_log = std::env::var("RUST_LOG").unwrap_or_default();
    let filter = if rust_log.is_empty() { "warn" } else { &rust_log };
    telemetry::capture_diagnostics(log.clone(), filter).map_err(Failure::usage)?;
    Ok(log)
}

fn log_format(args: &Server) -> Format {
    let is_terminal = std::io::stdout().is_terminal();
    let default = if is_terminal { LogFormat::Pretty } else { LogFormat::Json };
    match args.log_format.unwrap_or(default) {
        LogFormat::Json => Format::Json,
        LogFormat::Pretty => {
            Format::Pretty { colour: is_terminal && std::env::var_os("NO_COLOR").is_none() }
        }
    }
}

/// Waits for a store that is only unavailable, but not beyond the start-up deadline.
pub(super) fn open_store(settings: &Settings, app_id: &str, log: &Log) -> Result<Store> {
    let timeout = settings.heartbeat.startup_ms.get();
    let start = Instant::now();
    let mut outage = OutageWatch::default();
    loop {
        match Store::open(&settings.store.url, app_id) {
            Ok(store) => {
                outage.handle_result(None, start.elapsed(), log);
                return Ok(store.with_checkpoints(settings.checkpoint_policy()));
            }
            Err(error) if error.is_transient() && start.elapsed() < timeout => {
                outage.handle_result(Some(&error), start.elapsed(), log);
                std::thread::sleep(STORE_RETRY_DELAY);
            }
            Err(error) => return Err(Failure::failed(error)),
        }
    }
}
