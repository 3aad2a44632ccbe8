//! Where a store is. This is the only module that reads the text of a store's URL.

mod postgres;

use std::fmt;
use std::path::{Path, PathBuf};

pub(crate) use self::postgres::{Address, Options, PostgresUrl};
use self::postgres::{CA_FILE_OPTION, decode, encode};
use crate::error::StoreError;

const HIDDEN: &str = "<hidden>";

/// A SQLite file's path, a `sqlite://` URL, or a `postgres://` URL.
///
/// `Display` and `Debug` never show a password. Any text makes a `StoreUrl`, so that a bad one can
/// be printed safely too; [`Store::open`](crate::Store::open) says what is wrong with it.
#[derive(Clone)]
pub struct StoreUrl {
    text: String,
    /// The error says why the text names no store, and never quotes it.
    location: Result<Location, String>,
}

/// What a sound URL names.
#[derive(Clone)]
pub(crate) enum Location {
    File(PathBuf),
    Postgres(PostgresUrl),
}

impl StoreUrl {
    /// Parses a URL or a path. It touches neither files nor the network.
    pub fn new(text: &str) -> Self {
        let location = match text.split_once("://") {
            None if is_keywords(text) => {
                Err("a store is a file's path or a postgres:// URL, not `host=…` keywords".into())
            }
            None => Ok(Location::File(text.into())),
            Some(("sqlite", path)) => Ok(Location::File(path.into())),
            Some(("postgres" | "postgresql", rest)) => PostgresUrl::parse(rest)
                .map(Location::Postgres)
                .map_err(|cause| PostgresUrl::refusal(&cause)),
            Some((scheme, _)) => {
                Err(format!("a store is a file's path or a postgres:// URL, not {scheme}://"))
            }
        };
        Self { text: text.into(), location }
    }

    /// The SQLite file at `path`, whatever its name looks like.
    pub fn from_file(path: impl AsRef<Path>) -> Self {
        let path = path.as_ref();
        Self { text: path.to_string_lossy().into(), location: Ok(Location::File(path.into())) }
    }

    /// The text as it was given, with its password. It is for another process, never for a log.
    pub fn expose(&self) -> &str {
        &self.text
    }

    /// Whether the text is in libpq's other form, `host=… password=…`, which roomd does not take.
    pub fn is_keywords(&self) -> bool {
        self.location.is_err() && is_keywords(&self.text)
    }

    /// The SQLite file, if the URL names one.
    pub fn file(&self) -> Option<&Path> {
        match &self.location {
            Ok(Location::File(path)) => Some(path),
            Ok(Location::Postgres(_)) | Err(_) => None,
        }
    }

    /// The host and port of each server that is reached over the network.
    pub fn tcp_servers(&self) -> Vec<(&str, u16)> {
        let Some(url) = self.postgres() else { return Vec::new() };
        let mut servers = Vec::new();
        for address in url.addresses() {
            let Ok(host) = address.host() else { continue };
            let Ok(port) = address.port() else { continue };
            let is_unix_socket = host.starts_with('/');
            if !is_unix_socket {
                servers.push((host, port));
            }
        }
        servers
    }

    /// The file of certificate authorities that `sslrootcert` names, if it names a file.
    pub fn ca_file(&self) -> Option<PathBuf> {
        let name = decode(self.postgres()?.options().encoded(CA_FILE_OPTION)?);
        if name == "system" { None } else { Some(name.into()) }
    }

    /// The same URL, with `path` in the place of its [`ca_file`](Self::ca_file).
    pub fn with_ca_file(&self, path: &Path) -> Self {
        let old = self.postgres().and_then(|url| url.options().encoded(CA_FILE_OPTION));
        let Some(old) = old else { return self.clone() };
        let new = encode(&path.to_string_lossy());
        let option = |value: &str| format!("{CA_FILE_OPTION}={value}");
        Self::new(&self.text.replace(&option(old), &option(&new)))
    }

    pub(crate) fn location(&self) -> Result<&Location, StoreError> {
        self.location.as_ref().map_err(|reason| StoreError::Unusable(reason.clone()))
    }

    fn postgres(&self) -> Option<&PostgresUrl> {
        match &self.location {
            Ok(Location::Postgres(url)) => Some(url),
            Ok(Location::File(_)) | Err(_) => None,
        }
    }
}

fn is_keywords(text: &str) -> bool {
    !text.contains("://") && (text.contains("host=") || text.contains("password="))
}

/// This reads the text and not its parsed form, because a URL that does not parse has a password
/// too. That may be anywhere before the last `@`, or in the query.
impl fmt::Display for StoreUrl {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.is_keywords() {
            return formatter.write_str(HIDDEN);
        }
        let Some((scheme, rest)) = self.text.split_once("://") else {
            return formatter.write_str(&self.text);
        };
        if let Some((_, query)) = rest.split_once('?')
            && decode(query).contains("password")
        {
            return write!(formatter, "{scheme}://{HIDDEN}");
        }
        if let Some((login, after_login)) = rest.rsplit_once('@')
            && let Some((user, _)) = login.split_once(':')
        {
            return write!(formatter, "{scheme}://{user}:{HIDDEN}@{after_login}");
        }
        formatter.write_str(&self.text)
    }
}

impl fmt::Debug for StoreUrl {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "StoreUrl({self})")
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_path_names_a_file_with_or_without_its_scheme() {
        for text in ["data/roomd.db", "sqlite://data/roomd.db"] {
            assert_eq!(StoreUrl::new(text).file(), Some(Path::new("data/roomd.db")));
        }
        for text in ["postgres://db/games", "mysql://db/games", "host=db password=hunter2"] {
            assert_eq!(StoreUrl::new(text).file(), None, "{text}");
        }
    }

    #[test]
    fn neither_display_nor_debug_shows_a_password_even_in_a_bad_url() {
        for (text, shown) in [
            ("data/roomd.db", "data/roomd.db"),
            ("postgres://ann@db:1/games", "postgres://ann@db:1/games"),
            ("postgres://ann:hunter2@db/games", "postgres://ann:<hidden>@db/games"),
            ("postgres://ann:x@/?hunter2@db/games", "postgres://ann:<hidden>@db/games"),
            ("postgres://db/games?pass%77ord=hunter2", "postgres://<hidden>"),
            ("mysql://ann:hunter2@db/games", "mysql://ann:<hidden>@db/games"),
            ("host=db password=hunter2", "<hidden>"),
        ] {
            let url = StoreUrl::new(text);
            assert_eq!(url.to_string(), shown);
            assert_eq!(format!("{url:?}"), format!("StoreUrl({shown})"));
            assert_eq!(url.expose(), text);
        }
    }

    #[test]
    fn each_host_is_a_server_towards_which_an_instance_can_find_its_own_address() {
        let url = StoreUrl::new("postgres://ann@a:1,b/games");
        assert_eq!(url.tcp_servers(), [("a", 1), ("b", 5432)]);
    }

    #[test]
    fn a_file_and_a_unix_socket_are_not_reached_over_the_network() {
        for text in ["roomd.db", "postgres://%2Frun%2Fpostgresql/games"] {
            assert!(StoreUrl::new(text).tcp_servers().is_empty(), "{text}");
        }
    }

    #[test]
    fn the_ca_file_can_be_read_and_replaced() {
        let url = StoreUrl::new("postgres://db/g?sslrootcert=a%20b&sslmode=require");
        assert_eq!(url.ca_file(), Some("a b".into()));
        let moved = url.with_ca_file(Path::new("/c&d"));
        assert_eq!(moved.expose(), "postgres://db/g?sslrootcert=%2Fc%26d&sslmode=require");
        assert_eq!(StoreUrl::new("postgres://db/g?sslrootcert=system").ca_file(), None);
    }
}
