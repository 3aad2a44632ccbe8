//! Reads a `postgres://` URL as `psql` does. No error here quotes it, because it may hold a password.

use std::collections::BTreeMap;
use std::path::Path;

use percent_encoding::percent_decode_str;
use tls::{Authorities, Verify};
use tokio_postgres::Config;
use tokio_postgres::config::SslMode;
use tokio_postgres_rustls::MakeRustlsConnect;

use super::errors::causes;

const DEFAULT_PORT: u16 = 5432;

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
    pub(super) config: Config,
    /// A name, an address, or the folder of a Unix socket.
    pub(super) host: String,
    pub(super) port: u16,
}

/// A database, and how to reach it.
pub(super) struct Target {
    /// Never empty.
    pub(super) servers: Vec<Server>,
    /// The URL asks for a server that takes no writes, which only a backup can use.
    pub(super) wants_standby: bool,
    pub(super) tls: MakeRustlsConnect,
    /// `host:port/database`, for errors.
    pub(super) label: String,
}

/// The query's options by name, still percent-encoded.
struct Options<'a>(BTreeMap<&'a str, &'a str>);

impl Options<'_> {
    fn take(&mut self, name: &str) -> Option<String> {
        self.0.remove(name).map(decode)
    }

    fn take_list(&mut self, name: &str) -> Option<Vec<String>> {
        Some(self.take(name)?.split(',').map(Into::into).collect())
    }
}

fn decode(text: &str) -> String {
    percent_decode_str(text).decode_utf8_lossy().into()
}

impl Target {
    pub(super) fn parse(url: &str) -> Result<Self, String> {
        let rest = url.split_once("://").map_or(url, |(_, rest)| rest);
        let (login, rest) = rest.split_at(rest.rfind('@').map_or(0, |at| at + 1));
        // With one of these in a password, its tail would be taken for the host, and be logged.
        if login.trim_end_matches('@').contains(['@', '/', '?']) {
            return Err("write @, / and ? in a name or a password as %40, %2F and %3F".into());
        }
        let (place, query) = rest.split_once('?').unwrap_or((rest, ""));
        let (hosts, database) = place.split_once('/').unwrap_or((place, ""));
        let pairs = query.split('&').filter(|pair| !pair.is_empty());
        let pairs = pairs.map(|pair| pair.split_once('=').ok_or("an option has no value"));
        let mut options = Options(pairs.collect::<Result<_, _>>()?);

        let addresses = take_addresses(hosts, &mut options)?;
        let (ssl_mode, verify) = take_security(&mut options)?;
        let wants_standby = match options.take("target_session_attrs").as_deref() {
            None | Some("any" | "read-write" | "primary" | "prefer-standby") => false,
            Some("read-only" | "standby") => true,
            Some(_) => return Err("target_session_attrs takes read-write or primary".into()),
        };
        let mut config = driver_config(login, database, options)?;
        config.ssl_mode(ssl_mode);

        let servers = addresses.into_iter().map(|address| address.into_server(config.clone()));
        let servers = servers.collect::<Result<Vec<_>, _>>()?;
        let names: Vec<_> = servers.iter().map(Server::name).collect();
        let database = config.get_dbname().or(config.get_user()).unwrap_or_default();
        let label = format!("{}/{database}", names.join(","));
        let tls = MakeRustlsConnect::new(tls::client_config(verify));
        Ok(Self { servers, wants_standby, tls, label })
    }
}

impl Server {
    pub(super) fn name(&self) -> String {
        format!("{}:{}", self.host, self.port)
    }
}

/// One server as the URL writes it. An empty text is a part that it leaves out.
struct Address {
    host: String,
    hostaddr: String,
    port: String,
}

impl Address {
    fn into_server(self, mut config: Config) -> Result<Server, String> {
        let port = match self.port.as_str() {
            "" => DEFAULT_PORT,
            port => port.parse().map_err(|_| "a port is not a number")?,
        };
        if !self.hostaddr.is_empty() {
            config.hostaddr(self.hostaddr.parse().map_err(|_| "a hostaddr is not an IP address")?);
        }
        let mut names = [self.host, self.hostaddr].into_iter();
        let host = names.find(|name| !name.is_empty()).ok_or("it names no host")?;
        config.host(&host).port(port);
        Ok(Server { config, host, port })
    }
}

/// Lists in the query replace those before the path.
fn take_addresses(hosts: &str, options: &mut Options<'_>) -> Result<Vec<Address>, String> {
    let split = |address: &str| match address.rsplit_once(':') {
        Some((host, port)) if !port.ends_with(']') => (decode(host), decode(port)),
        _ => (decode(address), String::new()),
    };
    let (hosts, ports): (Vec<_>, Vec<_>) = hosts.split(',').map(split).unzip();
    let hosts = options.take_list("host").unwrap_or(hosts);
    let ports = options.take_list("port").unwrap_or(ports);
    let hostaddrs = options.take_list("hostaddr").unwrap_or_default();

    let count = hosts.len().max(hostaddrs.len());
    if ports.len() != 1 && ports.len() != count {
        return Err(format!("it names {count} hosts and {} ports", ports.len()));
    }
    let address = |at: usize| Address {
        host: hosts.get(at).map_or("", |host| host.trim_matches(['[', ']'])).into(),
        hostaddr: hostaddrs.get(at).cloned().unwrap_or_default(),
        port: ports[at % ports.len()].clone(),
    };
    Ok((0..count).map(address).collect())
}

fn take_security(options: &mut Options<'_>) -> Result<(SslMode, Verify), String> {
    if options.take("gssencmode").is_some_and(|mode| mode == "require") {
        return Err("roomd has no GSSAPI; use sslmode=require in place of gssencmode".into());
    }
    if options.take("sslcert").or(options.take("sslkey")).is_some() {
        return Err("roomd shows no client certificate; log in with a password".into());
    }
    let is_required = options.take("ssl").is_some_and(|ssl| ssl == "true");
    let default_mode = if is_required { "require" } else { "prefer" };
    let mode = options.take("sslmode").unwrap_or(default_mode.into());
    security(&mode, options.take("sslrootcert").as_deref())
}

/// The modes mean what they mean to `psql`, except that `allow` tries TLS first.
fn security(mode: &str, ca_file: Option<&str>) -> Result<(SslMode, Verify), String> {
    let own =
        ca_file.filter(|file| *file != "system").map(|file| Authorities::load(Path::new(file)));
    let own = own.transpose().map_err(|error| error.to_string())?;
    Ok(match (mode, own) {
        ("verify-full", own) => {
            (SslMode::Require, Verify::IssuerAndName(own.unwrap_or_else(Authorities::system)))
        }
        (_, None) if ca_file.is_some() => {
            return Err("sslrootcert=system needs sslmode=verify-full".into());
        }
        ("disable", _) => (SslMode::Disable, Verify::Nothing),
        ("allow" | "prefer", own) => (SslMode::Prefer, own.map_or(Verify::Nothing, Verify::Issuer)),
        ("require", None) => (SslMode::Require, Verify::Nothing),
        ("require" | "verify-ca", Some(own)) => (SslMode::Require, Verify::Issuer(own)),
        ("verify-ca", None) => return Err("sslmode=verify-ca needs sslrootcert=FILE".into()),
        _ => {
            return Err(
                "sslmode takes disable, allow, prefer, require, verify-ca or verify-full".into()
            );
        }
    })
}

/// What is the same for every server. The driver reads it, and refuses an option that it does not know.
fn driver_config(login: &str, database: &str, mut options: Options<'_>) -> Result<Config, String> {
    options.0.retain(|name, _| !IGNORED.contains(name));
    options.0.entry("application_name").or_insert("roomd");
    if let Some(count) = options.0.remove("keepalives_count") {
        options.0.insert("keepalives_retries", count);
    }
    let query: Vec<_> = options.0.iter().map(|(name, value)| format!("{name}={value}")).collect();
    let url = format!("postgres://{login}/{database}?{}", query.join("&"));
    url.parse().map_err(|error| causes(&error))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_label_has_no_password() {
        let target =
            Target::parse("postgres://ann:hunter%402@db:6432/games?sslmode=require").unwrap();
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
            assert_eq!(Target::parse(url).unwrap().label, label);
        }
    }

    #[test]
    fn each_host_is_a_server_towards_which_an_instance_can_find_its_own_address() {
        let servers = crate::Store::servers_of("postgres://ann@a:1,b/games");
        assert_eq!(servers, [("a".into(), 1), ("b".into(), 5432)]);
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
            let error = Target::parse(url).err().unwrap();
            assert!(error.contains(cause) && !error.contains("hunter2"), "{url}: {error}");
        }
    }
}
