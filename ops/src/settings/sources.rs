//! Reads settings from a file, the environment and flags, as `(key, value, where it came from)`.

use std::path::Path;

use serde_json::Value;

use crate::cli::SettingSources;

const ENV_PREFIX: &str = "ROOMD__";
pub(super) const HEARTBEAT_TIMEOUT_ENV: &str = "WORKER_HEARTBEAT_TIMEOUT_MS";

pub(super) struct Given {
    pub(super) key: String,
    /// The environment and flags give only text.
    pub(super) value: Value,
    pub(super) source: String,
}

/// The variable that sets a key.
pub(super) fn env_name(key: &str) -> String {
    format!("{ENV_PREFIX}{}", key.to_uppercase().replace('.', "__"))
}

/// A text file, whichever way an editor saved it.
pub(super) fn read_text(path: &Path) -> Result<String, String> {
    let bytes =
        std::fs::read(path).map_err(|error| format!("cannot read {}: {error}", path.display()))?;
    wire::text::decode(&bytes).map_err(|cause| format!("{}: {cause}", path.display()))
}

/// Later entries beat earlier ones.
pub(super) fn gather(
    sources: &SettingSources,
    env: impl Iterator<Item = (String, String)>,
) -> Result<Vec<Given>, String> {
    let mut all = sources.config.as_deref().map_or(Ok(Vec::new()), from_file)?;
    let mut env: Vec<_> = env.collect();
    // So that the heartbeat's own variable, which sorts last, wins.
    env.sort();
    for (name, value) in env {
        let key = match name.strip_prefix(ENV_PREFIX) {
            Some(key) => key.to_lowercase().replace("__", "."),
            None if name == HEARTBEAT_TIMEOUT_ENV && !value.is_empty() => {
                "heartbeat.timeout_ms".into()
            }
            None => continue,
        };
        all.push(Given { key, value: value.into(), source: name });
    }
    for pair in &sources.set {
        let (key, value) =
            pair.split_once('=').ok_or("--set takes KEY=VALUE, such as room.max_players=16")?;
        all.push(Given { key: key.trim().into(), value: value.into(), source: "--set".into() });
    }
    all.extend(sources.store.clone().map(|url| Given {
        key: "store.url".into(),
        value: url.into(),
        source: "--store".into(),
    }));
    Ok(all)
}

fn from_file(path: &Path) -> Result<Vec<Given>, String> {
    let text = read_text(path)?;
    // The parser's own report quotes the line, which may hold a secret.
    let table = toml::from_str(&text).map_err(|error| {
        let line = text[..error.span().map_or(0, |span| text.floor_char_boundary(span.start))]
            .split('\n')
            .count();
        format!("{}:{line}: {}", path.display(), error.message())
    })?;
    let mut all = Vec::new();
    flatten(String::new(), table, &path.display().to_string(), &mut all);
    Ok(all)
}

fn flatten(key: String, value: Value, source: &str, all: &mut Vec<Given>) {
    let Value::Object(table) = value else {
        return all.push(Given { key, value, source: source.into() });
    };
    for (name, value) in table {
        flatten(if key.is_empty() { name } else { format!("{key}.{name}") }, value, source, all);
    }
}
