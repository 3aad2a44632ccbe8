//! `roomd supervise`.

use std::io;
use std::net::{IpAddr, Ipv4Addr, SocketAddr, TcpListener, UdpSocket};

use store::{Registration, StoreUrl, unix_millis};
use wire::InstanceId;

use super::early_exit::EarlyExit;
use super::server;
use crate::cli::Supervise;
use crate::failure::{Failure, Result};
use crate::games::GameSource;
use crate::settings::{self, Settings};
use crate::version::ENGINE_HASH;

/// Links come to this port, and admins to the next.
const DEFAULT_PORT: u16 = 7710;

pub(super) fn supervise(args: Supervise) -> Result {
    let early_exit = EarlyExit::watch();
    let settings = settings::load(&args.server.settings)?;
    let source = match &args.snapshot {
        Some(path) => GameSource::Snapshot(path.clone()),
        None => GameSource::choose(&args.game, &settings)?,
    };
    let app_id = settings.app.id.get().map_or(source.name(), Into::into);
    let limits = settings.script_limits();
    let game = source.load(limits)?;

    let (links, admins) = server::addresses(&args.server, DEFAULT_PORT)?;
    let cluster_secret = settings.auth.cluster_secret.get();
    let admin_tokens = settings.admin_tokens();
    links.require_auth(cluster_secret.is_some(), "auth.cluster_secret")?;
    admins.require_auth(
        cluster_secret.is_some() || !admin_tokens.is_empty(),
        "auth.admin_token or auth.cluster_secret",
    )?;
    let link_listener = links.bind()?;
    let admin_listener = admins.bind()?;

    let id = args.launched_as.clone().unwrap_or_else(InstanceId::random);
    let log = server::start_log(&args.server, &app_id)?.for_instance(&id);
    let store = server::open_store(&settings, &app_id, &log)?;
    let registration = registration(&settings, &link_listener, &admin_listener)?;
    let config = supervisor::Config {
        load_game: Box::new(move || source.load(limits).map_err(|failure| failure.to_string())),
        rooms: settings.rooms(),
        deadlines: settings.deadlines(),
        lease_ttl: settings.lease.ttl_ms.get(),
        drain_timeout: settings.drain.timeout_ms.get(),
        allow_faults: args.server.allow_faults,
        drains_with_stdin: args.launched_as.is_some(),
        id,
        registration,
        store,
        link_listener,
        admin_listener,
        log,
        cluster_secret,
        admin_tokens,
    };
    drop(early_exit);
    supervisor::run(config, game)
}

fn registration(
    settings: &Settings,
    link_listener: &TcpListener,
    admin_listener: &TcpListener,
) -> Result<Registration> {
    let link_address = advertised(settings, link_listener, Listener::Link)?;
    let admin_address = advertised(settings, admin_listener, Listener::Admin)?;
    let deployment = settings.instance.deployment.get().unwrap_or_default();
    Ok(Registration {
        name: settings.instance.name.get().map_or_else(host_name, Into::into),
        link_address,
        admin_url: format!("http://{admin_address}"),
        deployment: format!("{ENGINE_HASH} {deployment}"),
        started_at: unix_millis(),
        pid: std::process::id(),
        capacity: settings.pool.rooms_per_instance.get(),
    })
}

fn host_name() -> String {
    nix::unistd::gethostname().unwrap_or_default().to_string_lossy().into()
}

/// Which of an instance's two listeners is meant.
#[derive(Clone, Copy)]
enum Listener {
    Link,
    Admin,
}

/// Where edges reach a listener, as `host:port`. A port in `instance.advertise` is for links.
fn advertised(settings: &Settings, listener: &TcpListener, which: Listener) -> Result<String> {
    let bound = listener.local_addr().map_err(Failure::failed)?;
    let port = bound.port();
    let Some(given) = settings.instance.advertise.get() else {
        if !bound.ip().is_unspecified() {
            return Ok(bound.to_string());
        }
        let ip = address_towards_store(&settings.store.url)?;
        return Ok(SocketAddr::new(ip, port).to_string());
    };
    if let Ok(ip) = given.trim_matches(['[', ']']).parse() {
        return Ok(SocketAddr::new(ip, port).to_string());
    }
    let Some((host, _link_port)) = given.rsplit_once(':') else {
        return Ok(format!("{given}:{port}"));
    };
    match which {
        Listener::Link => Ok(given.into()),
        Listener::Admin => Ok(format!("{host}:{port}")),
    }
}

/// Edges reach the store too, so they are likely to reach the address that does.
fn address_towards_store(url: &StoreUrl) -> Result<IpAddr> {
    let routes = url.tcp_servers().into_iter().map(local_address_towards);
    let best = routes.min_by_key(|route| match route {
        Ok(ip) if !ip.is_loopback() => 0,
        // A server on this machine says nothing of the way to other machines.
        Ok(_) => 1,
        Err(_) => 2,
    });
    match best {
        Some(Ok(ip)) => Ok(ip),
        Some(Err(error)) => Err(Failure::usage(format!(
            "cannot tell this instance's address ({error}); set instance.advertise"
        ))),
        // A file, or a Unix socket, is shared only on this machine.
        None => Ok(Ipv4Addr::LOCALHOST.into()),
    }
}

/// Connecting a UDP socket makes the kernel choose a route, and sends nothing.
fn local_address_towards(server: (&str, u16)) -> io::Result<IpAddr> {
    let route_from = |unspecified: &str| -> io::Result<IpAddr> {
        let socket = UdpSocket::bind(unspecified)?;
        socket.connect(server)?;
        Ok(socket.local_addr()?.ip())
    };
    route_from("0.0.0.0:0").or_else(|_| route_from("[::]:0"))
}
