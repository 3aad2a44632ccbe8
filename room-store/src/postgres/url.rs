//! Reads a `postgres://` URL. No error here quotes it, because it may hold a password.

use std::path::Path;

use percent_encoding::percent_decode_str;
use tls::{Authorities, Verify};
use tokio_postgres::Config;
use tokio_postgres::config::{Host, SslMode};
use tokio_postgres_rustls::MakeRustlsConnect;

use super::errors::causes;

/// A server, and how to reach it.
pub(super) struct Target {
    pub(super) config: Config,
    pub(super) tls: MakeRustlsConnect,
    /// `host:port/database`, for errors.
    pub(super) label: String,
}

impl Target {
    pub(super) fn parse(url: &str) -> Result<Self, String> {
        // With one of these in a password, its tail would be taken for the host, and be logged.
        let rest = url.split_once("://").map_or(url, |(_, rest)| rest);
        if rest.rsplit_once('@').is_some_and(|(login, _)| login.contains(['@', '/', '?'])) {
            return Err("write @, / and ? in a name or a password as %40, %2F and %3F".into());
        }

        // The driver knows neither a CA file nor the modes that verify.
        let (base, query) = url.split_once('?').unwrap_or((url, ""));
        let (mut mode, mut ca_file, mut others) = ("prefer", None, Vec::new());
        for pair in query.split('&').filter(|pair| !pair.is_empty()) {
            match pair.split_once('=') {
                Some(("sslmode", value)) => mode = value,
                Some(("sslrootcert", value)) => {
                    ca_file = Some(percent_decode_str(value).decode_utf8_lossy());
                }
                _ => others.push(pair),
            }
        }
        let mut config: Config =
            format!("{base}?{}", others.join("&")).parse().map_err(|error| causes(&error))?;
        let (mode, verify) = security(mode, ca_file.as_deref())?;
        config.ssl_mode(mode);
        if config.get_application_name().is_none() {
            config.application_name("roomd");
        }

        let host = match config.get_hosts().first().ok_or("it names no host")? {
            Host::Tcp(host) => host.clone(),
            Host::Unix(folder) => folder.display().to_string(),
        };
        let port = config.get_ports().first().unwrap_or(&5432);
        let database = config.get_dbname().or(config.get_user()).unwrap_or_default();
        let label = format!("{host}:{port}/{database}");
        Ok(Self { config, tls: MakeRustlsConnect::new(tls::client_config(verify)), label })
    }
}

/// The modes mean what they mean to `psql`.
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
        ("prefer", own) => (SslMode::Prefer, own.map_or(Verify::Nothing, Verify::Issuer)),
        ("require", None) => (SslMode::Require, Verify::Nothing),
        ("require" | "verify-ca", Some(own)) => (SslMode::Require, Verify::Issuer(own)),
        ("verify-ca", None) => return Err("sslmode=verify-ca needs sslrootcert=FILE".into()),
        _ => return Err("sslmode takes disable, prefer, require, verify-ca or verify-full".into()),
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_label_has_no_password() {
        let target =
            Target::parse("postgres://ann:hunter%402@db:6432/games?sslmode=require").unwrap();
        assert_eq!(target.label, "db:6432/games");
        assert_eq!(target.config.get_password(), Some(&b"hunter@2"[..]));
        assert_eq!(target.config.get_ssl_mode(), SslMode::Require);
    }

    #[test]
    fn a_bad_url_is_explained_without_being_quoted() {
        for (url, cause) in [
            ("postgres://ann:x@hunter2@db/games", "%40"),
            ("postgres://ann:x/hunter2@db/games", "%2F"),
            ("postgres://db/games?password=x@hunter2", "%40"),
            ("postgres://ann:hunter2@db:port/games", "port"),
            ("postgres://ann:hunter2@db/games?sslmode=yes", "verify-full"),
            ("postgres://ann:hunter2@db/games?sslmode=verify-ca", "sslrootcert"),
            ("postgres://ann:hunter2@db/games?sslrootcert=/no/ca.pem", "/no/ca.pem"),
            ("postgres://ann:hunter2@db/games?colour=red", "colour"),
            ("postgres://ann:hunter2@/games", "no host"),
        ] {
            let error = Target::parse(url).err().unwrap();
            assert!(error.contains(cause) && !error.contains("hunter2"), "{url}: {error}");
        }
    }
}
