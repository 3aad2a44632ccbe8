//! `roomd edge` and `roomd up`.

use std::sync::Arc;
use std::time::Duration;

use edge::{Config, Running};
use fleet::PoolConfig;
use include_dir::{Dir, File, include_dir};
use launcher::{Launcher, ProcessLauncher};
use link::exit;
use telemetry::Log;
use telemetry::events::EdgeDeath;
use tokio::signal::unix::{SignalKind, signal};

use super::early_exit::EarlyExit;
use super::{block_on, containers, reload, server};
use crate::cli::{Server, Up};
use crate::failure::{Failure, Result};
use crate::games::GameSource;
use crate::settings::{self, Settings};

/// Players come to this port, and admins to the next.
const DEFAULT_PORT: u16 = 7700;
/// A reader of stdout that has stopped must not keep the edge from exiting.
const LOG_FLUSH_TIMEOUT: Duration = Duration::from_millis(500);
const CLIENT_ENTRY: &[u8] = include_bytes!("../../../room-client/web/client.js");
static CLIENT_MODULES: Dir<'_> = include_dir!("$CARGO_MANIFEST_DIR/../room-client/web/client");

/// What the two parts of an edge's process are started with.
struct Configs {
    edge: Config,
    admin: admin::Config,
}

pub(super) fn edge(args: &Server) -> Result {
    let settings = settings::load(&args.settings)?;
    let configs = configure(args, &settings, None)?;
    serve(configs, async |_, _| std::future::pending().await)
}

pub(super) fn up(args: &Up) -> Result {
    let mut settings = settings::load(&args.server.settings)?;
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
    let watch = reload::Watch::new(&source);
    // A broken game is reported once, here, before any instance starts.
    source.load(settings.script_limits())?;
    let launcher = process_launcher(args, &source, &settings)?;
    let configs = configure(&args.server, &settings, Some((pool, launcher)))?;
    serve(configs, async |edge, log| {
        watch.keep_reloading(edge, log, settings.script_limits()).await
    })
}

fn process_launcher(
    args: &Up,
    source: &GameSource,
    settings: &Settings,
) -> Result<Arc<dyn Launcher>> {
    let program = std::env::current_exe()
        .map_err(|error| Failure::failed(format!("cannot find roomd's own binary: {error}")))?;
    let args = server::instance_args(&args.server, Some(&source.argument()));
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
    let auth = settings.edge_auth(players.is_loopback());
    players.require_auth(
        auth.anonymous || auth.join_secret.is_some(),
        "auth.join_secret, or auth.anonymous=true",
    )?;
    admins.require_auth(auth.admin_token.is_some(), "auth.admin_token")?;
    let tls = settings.tls_acceptor()?;

    server::raise_descriptor_limit();
    let player_listener = players.bind()?;
    let admin_listener = admins.bind()?;
    let log = server::start_log(args, &app_id)?;
    let admin_address = admin_listener.local_addr().map_err(Failure::failed)?;
    let admin = admin::Config {
        listener: admin_listener,
        token: auth.admin_token.clone(),
        allow_faults: args.allow_faults,
    };
    let edge = Config {
        balance: settings.balance_config(pool.is_some()),
        store: server::open_store(settings, &app_id, &log)?,
        threads: settings.edge_threads(),
        failover: settings.failover_config(),
        limits: settings.edge_limits(),
        retention: settings.room.retention_ms.get().map(Duration::from_millis),
        client_module,
        app_id,
        log,
        player_listener,
        tls,
        admin_address,
        pool,
        auth,
    };
    Ok(Configs { edge, admin })
}

/// A file of the browser client, which is built into the binary.
fn client_module(path: &str) -> Option<&'static [u8]> {
    if path == "client.js" {
        return Some(CLIENT_ENTRY);
    }
    let name = path.strip_prefix("client/")?;
    CLIENT_MODULES.get_file(name).map(File::contents)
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
        let edge = edge::start(configs.edge).map_err(Failure::failed)?;
        admin::start(configs.admin, edge.handle()).map_err(Failure::failed)?;
        let serving = async {
            edge.become_ready().await.map_err(Failure::failed)?;
            while_ready(&edge, &log).await;
            Ok(())
        };
        let (reason, result) = tokio::select! {
            _ = terminate.recv() => ("SIGTERM", Ok(())),
            _ = interrupt.recv() => ("SIGINT", Ok(())),
            result = serving => ("the edge cannot serve", result),
        };
        let stopped = edge.stop(reason).await.map_err(Failure::undrained);
        result.and(stopped)
    });
    log.sink().flush(LOG_FLUSH_TIMEOUT);
    result
}
