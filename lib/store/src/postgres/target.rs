//! Turns a `postgres://` URL's options into the driver's configuration, and loads the files they name.

use std::path::Path;

use tls::{Authorities, Verify};
use tokio_postgres::Config;
use tokio_postgres::config::SslMode;
use tokio_postgres_rustls::MakeRustlsConnect;

use super::errors::causes;
use crate::url::{Address, Options, PostgresUrl};

/// Options that change nothing for roomd. The last five are other drivers', from hosted services' URLs.
const IGNORED: [&str; 13] = [
    "client_encoding",
    "fallback_application_name",
    "gssdelegation",
    "gsslib",
    "krbsrvname",
    "load_balance_hosts",
    "sslcompression",
    "sslsni",
    "connection_limit",
    "pgbouncer",
    "pool_timeout",
    "statement_cache_size",
    "supa",
];

/// One of the servers that a URL names.
pub(super) struct Server {
    pub config: Config,
    /// `host:port`, for errors.
    pub name: String,
}

/// A database, and how to reach it.
pub(super) struct Target {
    /// There is at least one.
    pub servers: Vec<Server>,
    /// The URL asks for a server that takes no writes, which only a backup can use.
    pub wants_standby: bool,
    pub tls: MakeRustlsConnect,
    /// `host:port/database`, for errors.
    pub label: String,
}

impl Target {
    /// No error quotes the URL, because it may hold a password.
    pub(super) fn new(url: &PostgresUrl) -> Result<Self, String> {
        let mut options = url.options().clone();
        let security = take_security(&mut options)?;
        let wants_standby = match options.take("target_session_attrs").as_deref() {
            None | Some("any" | "read-write" | "primary" | "prefer-standby") => false,
            Some("read-only" | "standby") => true,
            Some(_) => return Err("target_session_attrs takes read-write or primary".into()),
        };
        let mut config = shared_config(url, options)?;
        config.ssl_mode(security.mode);

        let mut servers = Vec::new();
        for address in url.addresses() {
            servers.push(server(address, config.clone())?);
        }
        let names: Vec<_> = servers.iter().map(|server| server.name.as_str()).collect();
        let database = config.get_dbname().or(config.get_user()).unwrap_or_default();
        let label = format!("{}/{database}", names.join(","));
        let tls = MakeRustlsConnect::new(tls::client_config(security.verify));
        Ok(Self { servers, wants_standby, tls, label })
    }
}

fn server(address: &Address, mut config: Config) -> Result<Server, String> {
    let port = address.port()?;
    if let Some(ip) = address.ip()? {
        config.hostaddr(ip);
    }
    let host = address.host()?;
    config.host(host).port(port);
    Ok(Server { config, name: format!("{host}:{port}") })
}

/// Whether a connection uses TLS, and what it then checks.
struct Security {
    mode: SslMode,
    verify: Verify,
}

fn take_security(options: &mut Options) -> Result<Security, String> {
    if options.take("gssencmode").is_some_and(|mode| mode == "require") {
        return Err("roomd has no GSSAPI; use sslmode=require in place of gssencmode".into());
    }
    if options.take("sslcert").is_some() || options.take("sslkey").is_some() {
        return Err("roomd shows no client certificate; log in with a password".into());
    }
    let is_required = options.take("ssl").is_some_and(|ssl| ssl == "true");
    let default_mode = if is_required { "require" } else { "prefer" };
    let mode = options.take("sslmode").unwrap_or(default_mode.into());

    let authorities = match options.take("sslrootcert").as_deref() {
        None => None,
        Some("system") if mode == "verify-full" => None,
        Some("system") => return Err("sslrootcert=system needs sslmode=verify-full".into()),
        Some(file) => Some(Authorities::load(Path::new(file)).map_err(|error| error.to_string())?),
    };
    security(&mode, authorities)
}

/// The modes mean what they mean to `psql`, except that `allow` tries TLS first. `authorities` are
/// those of the URL's own file.
fn security(mode: &str, authorities: Option<Authorities>) -> Result<Security, String> {
    let verify = match (mode, authorities) {
        ("disable", _) | ("allow" | "prefer" | "require", None) => Verify::Nothing,
        ("allow" | "prefer" | "require" | "verify-ca", Some(own)) => Verify::Issuer(own),
        ("verify-ca", None) => return Err("sslmode=verify-ca needs sslrootcert=FILE".into()),
        ("verify-full", own) => Verify::IssuerAndName(own.unwrap_or_else(Authorities::system)),
        _ => {
            return Err(
                "sslmode takes disable, allow, prefer, require, verify-ca or verify-full".into()
            );
        }
    };
    let mode = match mode {
        "disable" => SslMode::Disable,
        "allow" | "prefer" => SslMode::Prefer,
        _ => SslMode::Require,
    };
    Ok(Security { mode, verify })
}

/// What is the same for every server. The driver reads it, and refuses an option that it does not know.
fn shared_config(url: &PostgresUrl, mut options: Options) -> Result<Config, String> {
    for name in IGNORED {
        options.take(name);
    }
    options.default_to("application_name", "roomd");
    options.rename("keepalives_count", "keepalives_retries");
    url.for_driver(&options).parse().map_err(|error| causes(&error))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::url::{Location, StoreUrl};

    fn parse(text: &str) -> Result<Target, String> {
        match StoreUrl::new(text).location().map_err(|error| error.to_string())? {
            Location::Postgres(url) => Target::new(url),
            Location::File(_) => panic!("{text} names a file"),
        }
    }

    #[test]
    fn the_label_has_no_password() {
        let target = parse("postgres://ann:hunter%402@db:6432/games?sslmode=require").unwrap();
        let config = &target.servers[0].config;
        assert_eq!(target.label, "db:6432/games");
        assert_eq!(config.get_password(), Some(&b"hunter@2"[..]));
        assert_eq!(config.get_ssl_mode(), SslMode::Require);
    }

    #[test]
    fn hosts_may_be_listed_in_each_way_that_psql_takes() {
        for (url, label) in [
            ("postgres://a:1,b/games", "a:1,b:5432/games"),
            ("postgres://[::1]:1,[::2]/games", "::1:1,::2:5432/games"),
            ("postgres:///games?host=a,b", "a:5432,b:5432/games"),
            ("postgres:///games?host=a%2Cb&port=1,2", "a:1,b:2/games"),
            ("postgres://old:7/games?host=a,b", "a:7,b:7/games"),
            ("postgres:///games?hostaddr=127.0.0.2", "127.0.0.2:5432/games"),
            ("postgres://%2Frun%2Fpostgresql/games", "/run/postgresql:5432/games"),
            ("postgres://ann@db", "db:5432/ann"),
        ] {
            assert_eq!(parse(url).unwrap().label, label);
        }
    }

    #[test]
    fn a_bad_url_is_explained_without_being_quoted() {
        for (url, cause) in [
            ("postgres://ann:x@hunter2@db/games", "%40"),
            ("postgres://ann:x/hunter2@db/games", "%2F"),
            ("postgres://db/games?password=x@hunter2", "%40"),
            ("postgres://ann:hunter2@db:port/games", "port"),
            ("postgres://ann:hunter2@/games?host=a,b,c&port=1,2", "3 hosts and 2 ports"),
            ("postgres://ann:hunter2@db/games?sslmode=yes", "verify-full"),
            ("postgres://ann:hunter2@db/games?sslmode=verify-ca", "sslrootcert"),
            ("postgres://ann:hunter2@db/games?sslrootcert=/no/ca.pem", "/no/ca.pem"),
            ("postgres://ann:hunter2@db/games?gssencmode=require", "GSSAPI"),
            ("postgres://ann:hunter2@db/games?sslcert=ann.pem", "client certificate"),
            ("postgres://ann:hunter2@db/games?colour=red", "colour"),
            ("postgres://ann:hunter2@/games", "no host"),
        ] {
            let error = parse(url).err().unwrap();
            assert!(error.contains(cause) && !error.contains("hunter2"), "{url}: {error}");
        }
    }
}
