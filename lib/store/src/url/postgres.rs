//! Splits a `postgres://` URL as `psql` does. No error here quotes it, because it may hold a password.

use std::collections::BTreeMap;
use std::net::IpAddr;

use percent_encoding::{NON_ALPHANUMERIC, percent_decode_str, utf8_percent_encode};

pub(super) const CA_FILE_OPTION: &str = "sslrootcert";
const DEFAULT_PORT: u16 = 5432;

pub(super) fn decode(text: &str) -> String {
    percent_decode_str(text).decode_utf8_lossy().into()
}

pub(super) fn encode(text: &str) -> String {
    utf8_percent_encode(text, NON_ALPHANUMERIC).to_string()
}

/// The parts of `postgres://LOGIN@HOSTS/DATABASE?OPTIONS`.
#[derive(Clone)]
pub(crate) struct PostgresUrl {
    /// It is percent-encoded and ends in `@`, or else it is empty.
    login: String,
    /// There is at least one.
    addresses: Vec<Address>,
    /// It is percent-encoded.
    database: String,
    /// The options that name addresses are not among these.
    options: Options,
}

impl PostgresUrl {
    /// Parses what follows the scheme.
    pub(super) fn parse(text: &str) -> Result<Self, String> {
        let login_length = text.rfind('@').map_or(0, |at| at + 1);
        let (login, rest) = text.split_at(login_length);
        // With one of these in a password, its tail would be taken for the host, and be logged.
        if login.trim_end_matches('@').contains(['@', '/', '?']) {
            return Err("write @, / and ? in a name or a password as %40, %2F and %3F".into());
        }
        let (path, query) = rest.split_once('?').unwrap_or((rest, ""));
        let (hosts, database) = path.split_once('/').unwrap_or((path, ""));
        let mut options = Options::parse(query)?;
        let addresses = take_addresses(hosts, &mut options)?;
        Ok(Self { login: login.into(), addresses, database: database.into(), options })
    }

    /// The message for a URL that cannot be used.
    pub(crate) fn refusal(cause: &str) -> String {
        format!("bad PostgreSQL URL: {cause}")
    }

    pub(crate) fn addresses(&self) -> &[Address] {
        &self.addresses
    }

    pub(crate) fn options(&self) -> &Options {
        &self.options
    }

    /// A URL with this login and database, no host, and the given options. It holds the password.
    pub(crate) fn for_driver(&self, options: &Options) -> String {
        let pairs: Vec<_> =
            options.0.iter().map(|(name, value)| format!("{name}={value}")).collect();
        format!("postgres://{}/{}?{}", self.login, self.database, pairs.join("&"))
    }
}

/// A query's options by name. Their values are kept percent-encoded.
#[derive(Clone)]
pub(crate) struct Options(BTreeMap<String, String>);

impl Options {
    fn parse(query: &str) -> Result<Self, String> {
        let mut options = BTreeMap::new();
        for pair in query.split('&').filter(|pair| !pair.is_empty()) {
            let (name, value) = pair.split_once('=').ok_or("an option has no value")?;
            options.insert(name.into(), value.into());
        }
        Ok(Self(options))
    }

    pub(super) fn encoded(&self, name: &str) -> Option<&str> {
        self.0.get(name).map(String::as_str)
    }

    /// Removes an option, and gives its decoded value.
    pub(crate) fn take(&mut self, name: &str) -> Option<String> {
        Some(decode(&self.0.remove(name)?))
    }

    /// Adds an option, unless it is there.
    pub(crate) fn default_to(&mut self, name: &str, value: &str) {
        self.0.entry(name.into()).or_insert_with(|| encode(value));
    }

    pub(crate) fn rename(&mut self, old_name: &str, new_name: &str) {
        if let Some(value) = self.0.remove(old_name) {
            self.0.insert(new_name.into(), value);
        }
    }

    fn take_list(&mut self, name: &str) -> Option<Vec<String>> {
        Some(self.take(name)?.split(',').map(Into::into).collect())
    }
}

/// One server as the URL writes it. An empty text is a part that the URL leaves out.
#[derive(Clone)]
pub(crate) struct Address {
    host: String,
    hostaddr: String,
    port: String,
}

impl Address {
    /// A name, an IP address, or the folder of a Unix socket.
    pub(crate) fn host(&self) -> Result<&str, &'static str> {
        if !self.host.is_empty() {
            Ok(&self.host)
        } else if !self.hostaddr.is_empty() {
            Ok(&self.hostaddr)
        } else {
            Err("it names no host")
        }
    }

    /// The address to use without looking the host up, if the URL gives one.
    pub(crate) fn ip(&self) -> Result<Option<IpAddr>, &'static str> {
        if self.hostaddr.is_empty() {
            return Ok(None);
        }
        self.hostaddr.parse().map(Some).map_err(|_| "a hostaddr is not an IP address")
    }

    pub(crate) fn port(&self) -> Result<u16, &'static str> {
        if self.port.is_empty() {
            return Ok(DEFAULT_PORT);
        }
        self.port.parse().map_err(|_| "a port is not a number")
    }
}

/// Lists in the query replace those before the path.
fn take_addresses(hosts: &str, options: &mut Options) -> Result<Vec<Address>, String> {
    let (hosts, ports): (Vec<_>, Vec<_>) = hosts.split(',').map(split_host_and_port).unzip();
    let hosts = options.take_list("host").unwrap_or(hosts);
    let ports = options.take_list("port").unwrap_or(ports);
    let hostaddrs = options.take_list("hostaddr").unwrap_or_default();

    let count = hosts.len().max(hostaddrs.len());
    let has_one_port_for_all = ports.len() == 1;
    if !has_one_port_for_all && ports.len() != count {
        return Err(format!("it names {count} hosts and {} ports", ports.len()));
    }
    let address = |index: usize| Address {
        host: hosts.get(index).map_or("", |host| host.trim_matches(['[', ']'])).into(),
        hostaddr: hostaddrs.get(index).cloned().unwrap_or_default(),
        port: ports[if has_one_port_for_all { 0 } else { index }].clone(),
    };
    Ok((0..count).map(address).collect())
}

fn split_host_and_port(address: &str) -> (String, String) {
    match address.rsplit_once(':') {
        // A colon inside brackets belongs to an IPv6 address.
        Some((host, port)) if !port.ends_with(']') => (decode(host), decode(port)),
        _ => (decode(address), String::new()),
    }
}
