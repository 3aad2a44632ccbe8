//! `roomd edge` and `roomd up`.

use std::io::IsTerminal;
use std::sync::Arc;
use std::time::Duration;

use edge::{Auth, Config, Handle, Running};
use fleet::PoolConfig;
use launcher::{Launcher, ProcessLauncher};
use link::exit;
use telemetry::Log;
use telemetry::events::EdgeDeath;
use tokio::signal::unix::{Signal, SignalKind, signal};

use super::early_exit::EarlyExit;
use super::server::Address;
use super::{block_on, containers, reload, server};
use crate::cli::{Server, Up};
use crate::failure::{Failure, Result};
use crate::games::{GameSource, web_package};
use crate::settings::{self, Settings};

/// Players come to this port, and admins to the next.
const DEFAULT_PORT: u16 = 7700;
/// A reader of stdout that has stopped must not keep the edge from exiting.
const LOG_FLUSH_TIMEOUT: Duration = Duration::from_millis(500);

/// What the two parts of an edge's process are started with.
struct Configs {
    edge: Config,
    admin: admin::Config,
    /// The time over which a SIGTERM closes the sockets.
    drain_time: Option<Duration>,
}

pub(super) fn edge(args: &Server) -> Result {
    let settings = settings::load(&args.settings)?;
    let configs = configure(args, &settings, None)?;
    serve(configs, async |_, _| std::future::pending().await)
}

pub(super) fn up(args: &Up) -> Result {
    let mut settings = settings::load(&args.server.settings)?;
    if let Some(port) = args.inspect {
        settings.inspect_at(port);
    }
    let pool = settings.pool_config(args.instances, args.spares);
    if args.instances > pool.max_instances {
        return Err(Failure::usage(format!(
            "--instances is {}, but pool.max_instances is {}",
            args.instances, pool.max_instances
        )));
    }

    if let Some(image) = &args.image {
        let launcher = Arc::new(containers::launcher(args, image, &mut settings)?);
        let configs = configure(&args.server, &settings, Some((pool, launcher)))?;
        return serve(configs, async |_, _| std::future::pending().await);
    }

    let source = GameSource::choose(&args.game, &settings)?;
    settings.default_app_id(source.name());
    // A broken game is reported once, here, before any instance starts.
    let watch = reload::Watch::start(source, settings.script_limits())?;
    let launcher = process_launcher(args, &watch.argument(), &settings)?;
    let configs = configure(&args.server, &settings, Some((pool, launcher)))?;
    serve(configs, async |edge, log| watch.keep_reloading(edge, log).await)
}

fn process_launcher(args: &Up, game: &str, settings: &Settings) -> Result<Arc<dyn Launcher>> {
    let program = std::env::current_exe()
        .map_err(|error| Failure::failed(format!("cannot find roomd's own binary: {error}")))?;
    let args = server::instance_args(&args.server, Some(game));
    Ok(Arc::new(ProcessLauncher { program, args, env: settings::to_env(settings) }))
}

fn configure(
    args: &Server,
    settings: &Settings,
    pool: Option<(PoolConfig, Arc<dyn Launcher>)>,
) -> Result<Configs> {
    let _early_exit = EarlyExit::watch();
    let Some(app_id) = settings.app.id.get().map(str::to_owned) else {
        return Err(Failure::usage(
            "an edge needs app.id, the name of the game that it serves: --set app.id=NAME",
        ));
    };
    let (players, admins) = server::addresses(args, DEFAULT_PORT)?;
    let auth = checked_auth(settings, players, admins)?;
    let sources = args.settings.clone();
    let has_tls = auth.tls.is_some();
    let has_tokens = !auth.admin_tokens.is_empty();
    let reload_auth = move || {
        let reloaded = checked_auth(&settings::load(&sources)?, players, admins)?;
        if reloaded.tls.is_some() != has_tls || (has_tokens && reloaded.admin_tokens.is_empty()) {
            return Err(Failure::usage(
                "turning TLS on or off, or admin tokens off, needs a restart",
            ));
        }
        Ok(reloaded)
    };

    server::raise_descriptor_limit();
    let player_listener = players.bind()?;
    let admin_listener = admins.bind()?;
    let log = server::start_log(args, &app_id)?;
    let admin_address = admin_listener.local_addr().map_err(Failure::failed)?;
    let admin = admin::Config {
        listener: admin_listener,
        allow_faults: args.allow_faults,
        state_bytes_max: settings.script.state_bytes.get(),
    };
    let edge = Config {
        balance: settings.balance_config(pool.is_some()),
        store: server::open_store(settings, &app_id, &log)?,
        threads: settings.edge_threads(),
        failover: settings.failover_config(),
        limits: settings.edge_limits(),
        mail: settings.mail_settings(),
        retention: settings.room.retention_ms.get().map(Duration::from_millis),
        checkpoint_retention: settings.checkpoints.retention_ms.get(),
        history_retention: settings.history.retention_ms.get(),
        reload_auth: Arc::new(move || reload_auth().map_err(|failure| failure.to_string())),
        client_module: web_package::module,
        app_id,
        log,
        player_listener,
        admin_address,
        pool,
        auth,
    };
    let drain_time = settings.edge.drain_ms.get().map(Duration::from_millis);
    Ok(Configs { edge, admin, drain_time })
}

/// Off loopback, each listener must have some authentication.
fn checked_auth(settings: &Settings, players: Address, admins: Address) -> Result<Auth> {
    let auth = settings.edge_auth(players.is_loopback())?;
    players.require_auth(
        auth.anonymous || auth.join_secret.is_some() || auth.login.is_some(),
        "auth.join_secret, auth.jwks_url, or auth.anonymous=true",
    )?;
    admins.require_auth(!auth.admin_tokens.is_empty(), "auth.admin_token")?;
    Ok(auth)
}

/// An edge with a dead task would look healthy and strand its players, so a panic ends it.
fn die_on_panic(log: Log) {
    std::panic::set_hook(Box::new(move |panic| {
        log.emit(EdgeDeath {
            detail: panic.to_string(),
            stack: std::backtrace::Backtrace::force_capture().to_string(),
        });
        log.sink().flush(LOG_FLUSH_TIMEOUT);
        std::process::exit(exit::WORKER_DIED.into());
    }));
}

/// Serves until a signal comes. `while_ready` runs for as long as the edge is ready.
fn serve(configs: Configs, while_ready: impl AsyncFnOnce(&Running, &Log)) -> Result {
    let log = configs.edge.log.clone();
    die_on_panic(log.clone());
    let result = block_on(async {
        let mut terminate = signal(SignalKind::terminate()).map_err(Failure::failed)?;
        let mut interrupt = signal(SignalKind::interrupt()).map_err(Failure::failed)?;
        let hang_up = signal(SignalKind::hangup()).map_err(Failure::failed)?;
        let edge = edge::start(configs.edge).map_err(Failure::failed)?;
        admin::start(configs.admin, edge.handle()).map_err(Failure::failed)?;
        let serving = async {
            edge.become_ready().await.map_err(Failure::failed)?;
            while_ready(&edge, &log).await;
            Ok(())
        };
        let (reason, drain_time, result) = tokio::select! {
            _ = terminate.recv() => ("SIGTERM", configs.drain_time, Ok(())),
            _ = interrupt.recv() => ("SIGINT", None, Ok(())),
            () = reload_until_terminal_closes(hang_up, edge.handle()) => ("SIGHUP", None, Ok(())),
            drain_time = edge.drain_ordered() => ("an operator asked", drain_time, Ok(())),
            result = serving => ("the edge cannot serve", None, result),
        };
        let mut stopping = std::pin::pin!(edge.stop(reason, drain_time));
        let stopped = loop {
            tokio::select! {
                stopped = &mut stopping => break stopped,
                _ = terminate.recv() => edge.hurry(),
                _ = interrupt.recv() => edge.hurry(),
            }
        };
        result.and(stopped.map_err(Failure::undrained))
    });
    log.sink().flush(LOG_FLUSH_TIMEOUT);
    result
}

/// A SIGHUP reloads the secrets, unless it says that the edge's own terminal has closed.
async fn reload_until_terminal_closes(mut hang_up: Signal, edge: Handle) {
    let had_terminal = std::io::stdout().is_terminal();
    while hang_up.recv().await.is_some() {
        if had_terminal && !std::io::stdout().is_terminal() {
            return;
        }
        // The edge has logged a failure.
        let _ = edge.reload_secrets().await;
    }
}
