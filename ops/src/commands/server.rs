//! What an edge and an instance both do at their start. Nothing is stored until all else is in order.

use std::io::IsTerminal;
use std::net::{SocketAddr, TcpListener, ToSocketAddrs};
use std::time::{Duration, Instant};

use nix::sys::resource::{Resource, getrlimit, setrlimit};
use store::{OutageWatch, Store};
use telemetry::{Format, Log, Sink};

use crate::cli::{LogFormat, Server};
use crate::failure::{Failure, Result};
use crate::settings::Settings;

const STORE_RETRY: Duration = Duration::from_millis(250);

/// One listener's flag and address.
pub(super) struct Address(&'static str, pub(super) SocketAddr);

impl Address {
    /// `:PORT` and `PORT` are on loopback.
    fn parse(flag: &'static str, given: Option<&str>, default_port: u16) -> Result<Self> {
        let text = given.map_or(default_port.to_string(), Into::into);
        let address = match text.trim_start_matches(':').parse() {
            Ok(port) => Some(([127, 0, 0, 1], port).into()),
            Err(_) => {
                text.to_socket_addrs().ok().and_then(|found| found.min_by_key(SocketAddr::is_ipv6))
            }
        };
        address
            .map(|address| Self(flag, address))
            .ok_or_else(|| Failure::usage(format!("{flag} takes HOST:PORT, but is `{text}`")))
    }

    pub(super) fn is_loopback(&self) -> bool {
        self.1.ip().is_loopback()
    }

    /// Off loopback, the listener must have the lock that `remedy` names.
    pub(super) fn require_lock(&self, is_locked: bool, remedy: &str) -> Result {
        if self.is_loopback() || is_locked {
            return Ok(());
        }
        Err(Failure::usage(format!(
            "{} {} is not on loopback, so it needs {remedy}",
            self.0, self.1
        )))
    }

    pub(super) fn bind(&self) -> Result<TcpListener> {
        roomd_http::bind(self.1).map_err(|error| {
            Failure::failed(format!("cannot listen on {} ({}): {error}", self.1, self.0))
        })
    }
}

/// The main listener and the admin listener, whose default port is the next.
pub(super) fn addresses(args: &Server, default_port: u16) -> Result<(Address, Address)> {
    let main = Address::parse("--listen", args.listen.as_deref(), default_port)?;
    Ok((main, Address::parse("--admin-listen", args.admin_listen.as_deref(), default_port + 1)?))
}

/// The arguments with which `up` starts an instance.
pub(super) fn instance_args(args: &Server, game: Option<&str>) -> Vec<String> {
    let words =
        ["supervise", "--listen=127.0.0.1:0", "--admin-listen=127.0.0.1:0", "--log-format=json"];
    let faults = args.allow_faults.then_some("--allow-faults");
    words.into_iter().chain(faults).chain(game).map(Into::into).collect()
}

/// The usual soft limit is 1,024 sockets.
pub(super) fn raise_descriptor_limit() {
    let _ = getrlimit(Resource::RLIMIT_NOFILE)
        .and_then(|(_, hard)| setrlimit(Resource::RLIMIT_NOFILE, hard, hard));
}

pub(super) fn start_log(args: &Server, app_id: &str) -> Result<Log> {
    let is_terminal = std::io::stdout().is_terminal();
    let format = if args.log_format.map_or(is_terminal, |format| format == LogFormat::Pretty) {
        Format::Pretty { colour: is_terminal && std::env::var_os("NO_COLOR").is_none() }
    } else {
        Format::Json
    };
    let log = Log::new(Sink::stdout(format).map_err(Failure::failed)?, app_id, crate::ENGINE_HASH);
    let filter = std::env::var("RUST_LOG").ok().filter(|filter| !filter.is_empty());
    telemetry::capture_diagnostics(log.clone(), filter.as_deref().unwrap_or("warn"))
        .map_err(Failure::usage)?;
    Ok(log)
}

/// Waits for a store that is only away, but not beyond the start-up deadline.
pub(super) fn open_store(settings: &Settings, app_id: &str, log: &Log) -> Result<Store> {
    let (start, mut outage) = (Instant::now(), OutageWatch::default());
    loop {
        match Store::open(settings.text("store.url").unwrap_or_default(), app_id) {
            Err(error)
                if error.may_pass() && start.elapsed() < settings.time("heartbeat.startup_ms") =>
            {
                outage.handle_result(Some(&error), start.elapsed(), log);
                std::thread::sleep(STORE_RETRY);
            }
            opened => {
                return opened
                    .map_err(Failure::failed)
                    .inspect(|_| outage.handle_result(None, start.elapsed(), log));
            }
        }
    }
}
