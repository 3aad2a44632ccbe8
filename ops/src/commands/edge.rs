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
use crate::settings::Settings;

const PORT: u16 = 7700;
const STDOUT_PATIENCE: Duration = Duration::from_millis(500);
const CLIENT_ENTRY: &[u8] = include_bytes!("../../../room-client/web/client.js");
static CLIENT_MODULES: Dir<'_> = include_dir!("$CARGO_MANIFEST_DIR/../room-client/web/client");

pub(super) fn edge(args: &Server) -> Result {
    let config = configure(args, &mut Settings::load(&args.settings)?, None)?;
    serve(config, async |_, _| std::future::pending().await)
}

pub(super) fn up(args: &Up) -> Result {
    let mut settings = Settings::load(&args.server.settings)?;
    let rules = settings.pool_rules(args.instances, args.spares);
    if args.instances > rules.max_instances {
        return Err(Failure::usage(format!(
            "--instances is {}, but pool.max_instances is {}",
            args.instances, rules.max_instances
        )));
    }

    if let Some(image) = &args.image {
        let launcher = Arc::new(containers::launcher(args, image, &mut settings)?);
        let config = configure(&args.server, &mut settings, Some((rules, launcher)))?;
        return serve(config, async |_, _| std::future::pending().await);
    }

    let source = GameSource::choose(&args.game, &settings)?;
    settings.default_to("app.id", source.name());
    let watch = reload::Watch::new(&source);
    source.load(settings.script_limits())?;
    let config = configure(
        &args.server,
        &mut settings.clone(),
        Some((rules, process_launcher(args, &source, &settings)?)),
    )?;
    serve(config, async |edge, log| watch.keep_reloading(edge, log, settings.script_limits()).await)
}

fn process_launcher(
    args: &Up,
    source: &GameSource,
    settings: &Settings,
) -> Result<Arc<dyn Launcher>> {
    let program = std::env::current_exe()
        .map_err(|error| Failure::failed(format!("cannot find roomd's own binary: {error}")))?;
    let args = server::instance_args(&args.server, Some(&source.argument()));
    Ok(Arc::new(ProcessLauncher { program, args, env: settings.to_env() }))
}

fn configure(
    args: &Server,
    settings: &mut Settings,
    pool: Option<(PoolConfig, Arc<dyn Launcher>)>,
) -> Result<(Config, admin::Config)> {
    let _early_exit = EarlyExit::watch();
    let no_app = || {
        Failure::usage(
            "an edge needs app.id, the name of the game that it serves: --set app.id=NAME",
        )
    };
    let app_id = settings.text("app.id").ok_or_else(no_app)?.to_owned();
    let (players, admins) = server::addresses(args, PORT)?;
    settings.default_to(
        "auth.anonymous",
        players.is_loopback() && settings.secret("auth.join_secret").is_none(),
    );
    let auth = settings.auth();
    players.require_lock(
        auth.anonymous || auth.join_secret.is_some(),
        "auth.join_secret, or auth.anonymous=true",
    )?;
    admins.require_lock(auth.admin_token.is_some(), "auth.admin_token")?;
    let tls = settings.tls()?;

    server::raise_descriptor_limit();
    let (player_listener, admin_listener, log) =
        (players.bind()?, admins.bind()?, server::start_log(args, &app_id)?);
    let admin_address = admin_listener.local_addr().map_err(Failure::failed)?;
    let admin = admin::Config {
        listener: admin_listener,
        token: auth.admin_token.clone(),
        allow_faults: args.allow_faults,
    };
    let edge = Config {
        store: server::open_store(settings, &app_id, &log)?,
        threads: settings.edge_threads(),
        failover: settings.failover_rules(),
        limits: settings.edge_limits(),
        retention: Some(settings.time("room.retention_ms")).filter(|time| !time.is_zero()),
        client_module,
        app_id,
        log,
        player_listener,
        tls,
        admin_address,
        pool,
        auth,
    };
    Ok((edge, admin))
}

fn client_module(path: &str) -> Option<&'static [u8]> {
    match path.strip_prefix("client/") {
        Some(name) => CLIENT_MODULES.get_file(name).map(File::contents),
        None => (path == "client.js").then_some(CLIENT_ENTRY),
    }
}

/// An edge with a dead task would look healthy and strand its players, so a panic ends it.
fn die_on_panic(log: Log) {
    std::panic::set_hook(Box::new(move |panic| {
        log.emit(EdgeDeath {
            detail: panic.to_string(),
            stack: std::backtrace::Backtrace::force_capture().to_string(),
        });
        log.sink().flush(STDOUT_PATIENCE);
        std::process::exit(exit::WORKER_DIED.into());
    }));
}

/// Serves until a signal comes. `beside` runs for as long as the edge is ready.
fn serve(
    (config, admin): (Config, admin::Config),
    beside: impl AsyncFnOnce(&Running, &Log),
) -> Result {
    let log = config.log.clone();
    die_on_panic(log.clone());
    let result = block_on(async {
        let mut terminate = signal(SignalKind::terminate()).map_err(Failure::failed)?;
        let mut interrupt = signal(SignalKind::interrupt()).map_err(Failure::failed)?;
        let edge = edge::start(config).map_err(Failure::failed)?;
        admin::start(admin, edge.handle()).map_err(Failure::failed)?;
        let serving = async {
            edge.become_ready().await.map_err(Failure::failed)?;
            beside(&edge, &log).await;
            Ok(())
        };
        let (reason, result) = tokio::select! {
            _ = terminate.recv() => ("SIGTERM", Ok(())),
            _ = interrupt.recv() => ("SIGINT", Ok(())),
            result = serving => ("the edge cannot serve", result),
        };
        result.and(edge.stop(reason).await.map_err(Failure::undrained))
    });
    log.sink().flush(STDOUT_PATIENCE);
    result
}
