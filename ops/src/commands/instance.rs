//! `roomd supervise`.

use std::net::{IpAddr, SocketAddr, TcpListener, UdpSocket};

use store::{Registration, Store, unix_millis};
use wire::InstanceId;

use super::early_exit::EarlyExit;
use super::server;
use crate::cli::Supervise;
use crate::failure::{Failure, Result};
use crate::games::GameSource;
use crate::settings::Settings;

const PORT: u16 = 7710;

pub(super) fn supervise(args: Supervise) -> Result {
    let early_exit = EarlyExit::watch();
    let settings = Settings::load(&args.server.settings)?;
    let source = GameSource::choose(&args.game, &settings)?;
    let (app_id, limits) =
        (settings.text("app.id").map_or(source.name(), Into::into), settings.script_limits());
    let game = source.load(limits)?;

    let (links, admins) = server::addresses(&args.server, PORT)?;
    let (cluster_secret, admin_token) =
        (settings.secret("auth.cluster_secret"), settings.secret("auth.admin_token"));
    links.require_lock(cluster_secret.is_some(), "auth.cluster_secret")?;
    admins.require_lock(
        cluster_secret.is_some() || admin_token.is_some(),
        "auth.admin_token or auth.cluster_secret",
    )?;
    let (link_listener, admin_listener) = (links.bind()?, admins.bind()?);

    let id = args.launched_as.clone().unwrap_or_else(InstanceId::random);
    let log = server::start_log(&args.server, &app_id)?.for_instance(&id);
    let store = server::open_store(&settings, &app_id, &log)?;
    let host_name =
        || nix::unistd::gethostname().map(|name| name.to_string_lossy().into()).unwrap_or_default();
    let registration = Registration {
        name: settings.text("instance.name").map_or_else(host_name, Into::into),
        link_address: advertised(&settings, &link_listener, true)?,
        admin_url: format!("http://{}", advertised(&settings, &admin_listener, false)?),
        deployment: format!(
            "{} {}",
            crate::ENGINE_HASH,
            settings.text("instance.deployment").unwrap_or_default()
        ),
        started_at: unix_millis(),
        pid: std::process::id(),
        capacity: settings.size("pool.rooms_per_instance"),
    };
    let config = supervisor::Config {
        load_game: Box::new(move || source.load(limits).map_err(|failure| failure.message)),
        rooms: settings.rooms(),
        deadlines: settings.deadlines(),
        lease_ttl: settings.time("lease.ttl_ms"),
        drain_timeout: settings.time("drain.timeout_ms"),
        allow_faults: args.server.allow_faults,
        drains_with_stdin: args.launched_as.is_some(),
        id,
        registration,
        store,
        link_listener,
        admin_listener,
        log,
        cluster_secret,
        admin_token,
    };
    drop(early_exit);
    supervisor::run(config, game)
}

/// Where edges reach a listener, as `host:port`. A port in `instance.advertise` is for links.
fn advertised(settings: &Settings, listener: &TcpListener, is_for_links: bool) -> Result<String> {
    let bound = listener.local_addr().map_err(Failure::failed)?;
    let with_port = |ip: IpAddr| SocketAddr::new(ip, bound.port()).to_string();
    let Some(given) = settings.text("instance.advertise") else {
        return Ok(if bound.ip().is_unspecified() {
            with_port(address_towards_store(settings)?)
        } else {
            bound.to_string()
        });
    };
    Ok(match (given.trim_matches(['[', ']']).parse(), given.rsplit_once(':')) {
        (Ok(ip), _) => with_port(ip),
        (Err(_), Some(_)) if is_for_links => given.into(),
        (Err(_), split) => format!("{}:{}", split.map_or(given, |(host, _)| host), bound.port()),
    })
}

/// Edges reach the store too, so they are likely to reach the address that does. Nothing is sent.
fn address_towards_store(settings: &Settings) -> Result<IpAddr> {
    let route_to = |server: &(String, u16)| {
        let route = |any: &str| {
            let socket = UdpSocket::bind(any)?;
            socket.connect(server)?;
            socket.local_addr()
        };
        route("0.0.0.0:0").or_else(|_| route("[::]:0")).map(|address| address.ip())
    };
    let servers = Store::servers_of(settings.text("store.url").unwrap_or_default());
    let routes = servers.iter().filter(|(host, _)| !host.starts_with('/')).map(route_to);
    // A server on this machine says nothing of the way to other machines.
    let best =
        routes.min_by_key(|route| (route.is_err(), route.as_ref().is_ok_and(IpAddr::is_loopback)));
    // A file, or a Unix socket, is shared only on this machine.
    let found = best.unwrap_or(Ok([127, 0, 0, 1].into()));
    found.map_err(|error| {
        Failure::usage(format!(
            "cannot tell this instance's address ({error}); set instance.advertise"
        ))
    })
}
