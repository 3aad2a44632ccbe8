//! Settings: flags beat the environment, which beats the file. Every problem is reported at once.

mod sources;
mod table;
mod wiring;

use std::collections::BTreeMap;
use std::path::Path;
use std::time::Duration;

use link::Secret;
use serde_json::{Value, json};

use sources::Given;
use table::{Kind, SETTINGS};

use crate::cli::SettingSources;
use crate::failure::{Failure, Result};

const HIDDEN: &str = "<hidden>";

/// A value for every key. An unset one is `null`, or empty.
#[derive(Clone)]
pub(crate) struct Settings(BTreeMap<&'static str, Value>);

fn default_of(kind: Kind) -> Value {
    match kind {
        Kind::Number(_, _, default) => json!(default),
        Kind::Text(default) => json!(default),
        Kind::List => json!([]),
        Kind::Switch | Kind::Secret => Value::Null,
    }
}

fn unknown_key(key: &str) -> String {
    // A key in the wrong section is nearer than its spelling suggests.
    let likeness = |known: &str| {
        strsim::normalized_damerau_levenshtein(key, known)
            + f64::from(known.rsplit('.').next() == key.rsplit('.').next())
    };
    let nearest =
        SETTINGS.iter().map(|(known, _)| *known).max_by(|a, b| likeness(a).total_cmp(&likeness(b)));
    format!("there is no setting `{key}`; did you mean `{}`?", nearest.unwrap_or_default())
}

fn convert(kind: Kind, value: &Value) -> std::result::Result<Value, String> {
    let text = value.as_str().map(str::trim);
    let converted = match kind {
        Kind::Number(least, most, _) => {
            let number =
                value.as_u64().or(text.and_then(|text| text.replace('_', "").parse().ok()));
            number.filter(|number| (least..=most).contains(number)).map(Value::from)
        }
        Kind::Text(_) => text.map(Value::from),
        Kind::Secret => text.filter(|text| Secret::parse(text).is_some()).map(Value::from),
        Kind::Switch => value
            .as_bool()
            .or(text.and_then(|text| text.to_lowercase().parse().ok()))
            .map(Value::from),
        Kind::List => {
            let split = |text: &str| {
                text.split(',')
                    .map(|item| item.trim_matches([' ', '"', '[', ']']))
                    .filter(|item| !item.is_empty())
                    .collect()
            };
            text.map(split).or(value
                .as_array()
                .filter(|items| items.iter().all(Value::is_string))
                .map(|items| json!(items)))
        }
    };
    converted.ok_or_else(|| match kind {
        Kind::Number(least, most, _) => {
            format!("must be a whole number from {least} to {most}, but is {value}")
        }
        Kind::Switch => format!("must be true or false, but is {value}"),
        Kind::List => format!("must be a list of strings, but is {value}"),
        Kind::Text(_) => "must be a string".into(),
        Kind::Secret => "must be a string that is not empty".into(),
    })
}

impl Settings {
    pub(crate) fn load(sources: &SettingSources) -> Result<Self> {
        let env = std::env::vars_os()
            .map(|(name, value)| (name.to_string_lossy().into(), value.to_string_lossy().into()));
        let mut settings =
            Self(SETTINGS.iter().map(|(key, kind)| (*key, default_of(*kind))).collect());
        let mut problems = Vec::new();
        for given in sources::gather(sources, env).map_err(Failure::usage)? {
            problems.extend(
                settings.apply(&given).err().map(|problem| format!("{}: {problem}", given.source)),
            );
        }
        problems.extend(settings.read_files());
        if problems.is_empty() {
            problems = settings.reconcile();
        }
        if problems.is_empty() {
            Ok(settings)
        } else {
            Err(Failure::usage(problems.join("\n       ")))
        }
    }

    fn apply(&mut self, Given { key, value, .. }: &Given) -> std::result::Result<(), String> {
        let (key, kind) =
            SETTINGS.iter().find(|(known, _)| known == key).ok_or_else(|| unknown_key(key))?;
        self.0.insert(key, convert(*kind, value).map_err(|problem| format!("{key} {problem}"))?);
        // A value that is given later beats a file that was named earlier.
        self.0.get_mut(&*format!("{key}_file")).into_iter().for_each(|file| *file = json!(""));
        Ok(())
    }

    fn read_files(&mut self) -> Vec<String> {
        let files = SETTINGS.iter().filter_map(|(key, _)| Some((*key, key.strip_suffix("_file")?)));
        let read = |(file_key, key): (&str, &'static str)| {
            let path = self.0[file_key]
                .as_str()
                .filter(|path| !path.is_empty() && self.0.contains_key(key))?;
            let text = sources::read_text(Path::new(path)).map(|text| text.trim().to_owned());
            match text.and_then(|text| {
                if text.is_empty() { Err(format!("{path} is empty")) } else { Ok(text) }
            }) {
                Ok(text) => self.0.insert(key, text.into()).and(None),
                Err(problem) => Some(format!("{file_key}: {problem}")),
            }
        };
        files.filter_map(read).collect()
    }

    /// Checks the values that depend on each other.
    fn reconcile(&mut self) -> Vec<String> {
        let timeout = self.number("heartbeat.timeout_ms");
        if timeout < self.number("heartbeat.stall_ms") {
            self.0.insert("heartbeat.stall_ms", timeout.into());
            self.0.insert(
                "heartbeat.interval_ms",
                self.number("heartbeat.interval_ms").min(timeout / 4).max(1).into(),
            );
        }
        let mut problems = Vec::new();
        for (shorter, longer) in
            [("heartbeat.interval_ms", "heartbeat.stall_ms"), ("probe.interval_ms", "lease.ttl_ms")]
        {
            if self.number(shorter) >= self.number(longer) {
                problems.push(format!(
                    "{shorter} ({}) must be less than {longer} ({})",
                    self.number(shorter),
                    self.number(longer)
                ));
            }
        }
        if self.text("store.url").is_none() {
            problems.push("store.url must not be empty".into());
        }
        let is_keywords = |url: &str| {
            !url.contains("://") && ["host=", "password="].iter().any(|key| url.contains(key))
        };
        if self.text("store.url").is_some_and(is_keywords) {
            problems.push("store.url takes a postgres:// URL, not `host=…` keywords".into());
        }
        if self.text("app.id").is_some_and(|id| id.parse::<wire::PlayerId>().is_err()) {
            problems.push("app.id must be 1 to 64 characters, without control characters".into());
        }
        problems
    }

    pub(crate) fn number(&self, key: &str) -> u64 {
        self.0[key].as_u64().unwrap_or_default()
    }

    pub(crate) fn size(&self, key: &str) -> usize {
        self.number(key) as usize
    }

    pub(crate) fn time(&self, key: &str) -> Duration {
        Duration::from_millis(self.number(key))
    }

    /// `None` if it is empty.
    pub(crate) fn text(&self, key: &str) -> Option<&str> {
        self.0[key].as_str().filter(|text| !text.is_empty())
    }

    pub(crate) fn secret(&self, key: &str) -> Option<Secret> {
        Secret::parse(self.text(key)?)
    }

    /// Fills in a default that depends on the circumstances.
    pub(crate) fn default_to(&mut self, key: &'static str, value: impl Into<Value>) {
        if self.0[key].is_null() || self.0[key] == "" {
            self.0.insert(key, value.into());
        }
    }

    /// By section, with secrets hidden.
    pub(crate) fn to_json(&self) -> Value {
        let mut sections = json!({});
        for (key, kind) in SETTINGS {
            let (section, name) = key.split_once('.').unwrap_or_default();
            sections[section][name] = match (kind, self.text(key)) {
                (Kind::Secret, Some(_)) => HIDDEN.into(),
                (Kind::Text(_), None) => Value::Null,
                (_, Some(url)) if *key == "store.url" => hide_password(url).into(),
                _ => self.0[key].clone(),
            };
        }
        sections
    }

    /// The environment that gives an instance these settings. It has no use for the join secret.
    pub(crate) fn to_env(&self) -> Vec<(String, String)> {
        let wanted =
            self.0.iter().filter(|(key, _)| !key.ends_with("_file") && **key != "auth.join_secret");
        let as_text = |value: &Value| {
            value.as_str().map(Into::into).or(value.as_u64().map(|number| number.to_string()))
        };
        let mut env: Vec<_> = wanted
            .filter_map(|(key, value)| Some((sources::env_name(key), as_text(value)?)))
            .collect();
        // An inherited value must not beat a flag.
        env.push((
            sources::HEARTBEAT_TIMEOUT_ENV.into(),
            self.number("heartbeat.timeout_ms").to_string(),
        ));
        env
    }
}

/// A password may be anywhere before the last `@`, or in the query.
fn hide_password(url: &str) -> String {
    let decode = |query| percent_encoding::percent_decode_str(query).decode_utf8_lossy();
    let Some((scheme, rest)) = url.split_once("://") else { return url.into() };
    let (login, place) =
        rest.rsplit_once('@').map_or((None, rest), |(login, place)| (Some(login), place));
    if rest.split_once('?').is_some_and(|(_, query)| decode(query).contains("password")) {
        return format!("{scheme}://{HIDDEN}");
    }
    match login.and_then(|login| login.split_once(':')) {
        Some((user, _)) => format!("{scheme}://{user}:{HIDDEN}@{place}"),
        None => url.into(),
    }
}
