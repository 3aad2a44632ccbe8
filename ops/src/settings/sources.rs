//! Reads assignments from a file, the environment and flags. It checks neither keys nor values.

use std::path::Path;

use serde_json::Value;

use crate::cli::SettingSources;

const ENV_PREFIX: &str = "ROOMD__";
/// A second name for `heartbeat.timeout_ms`.
pub(super) const HEARTBEAT_TIMEOUT_ENV: &str = "WORKER_HEARTBEAT_TIMEOUT_MS";

/// One value that a source gives to one key.
pub(super) struct Assignment {
    pub key: String,
    /// The environment and flags give only strings.
    pub value: Value,
    /// The file, variable or flag, for errors.
    pub source: String,
}

/// The variable that sets a key.
pub(super) fn env_name(key: &str) -> String {
    format!("{ENV_PREFIX}{}", key.to_uppercase().replace('.', "__"))
}

/// Reads a text file, whichever way an editor saved it.
pub(crate) fn read_text(path: &Path) -> Result<String, String> {
    let bytes =
        std::fs::read(path).map_err(|error| format!("cannot read {}: {error}", path.display()))?;
    wire::text::decode(&bytes).map_err(|cause| format!("{}: {cause}", path.display()))
}

/// Every assignment, in the order in which they apply.
pub(super) fn gather(sources: &SettingSources) -> Result<Vec<Assignment>, String> {
    let mut assignments = Vec::new();
    if let Some(path) = &sources.config {
        assignments.extend(from_file(path)?);
    }
    assignments.extend(from_env());
    assignments.extend(from_flags(sources)?);
    Ok(assignments)
}

fn from_file(path: &Path) -> Result<Vec<Assignment>, String> {
    let text = read_text(path)?;
    let source = path.display().to_string();
    // The parser's own report quotes the line, which may hold a secret.
    let table = toml::from_str(&text).map_err(|error| {
        let offset = error.span().map_or(0, |span| text.floor_char_boundary(span.start));
        let line = text[..offset].matches('\n').count() + 1;
        format!("{source}:{line}: {}", error.message())
    })?;
    let mut assignments = Vec::new();
    flatten(String::new(), table, &source, &mut assignments);
    Ok(assignments)
}

fn flatten(key: String, value: Value, source: &str, assignments: &mut Vec<Assignment>) {
    let Value::Object(table) = value else {
        assignments.push(Assignment { key, value, source: source.into() });
        return;
    };
    for (name, value) in table {
        let inner_key = if key.is_empty() { name } else { format!("{key}.{name}") };
        flatten(inner_key, value, source, assignments);
    }
}

fn from_env() -> Vec<Assignment> {
    let mut variables: Vec<(String, String)> = std::env::vars_os()
        .map(|(name, value)| (name.to_string_lossy().into(), value.to_string_lossy().into()))
        .collect();
    // The heartbeat's own variable sorts last, and so beats the one with the prefix.
    variables.sort();

    let mut assignments = Vec::new();
    for (name, value) in variables {
        let key = if let Some(rest) = name.strip_prefix(ENV_PREFIX) {
            rest.to_lowercase().replace("__", ".")
        } else if name == HEARTBEAT_TIMEOUT_ENV && !value.is_empty() {
            "heartbeat.timeout_ms".into()
        } else {
            continue;
        };
        assignments.push(Assignment { key, value: value.into(), source: name });
    }
    assignments
}

fn from_flags(sources: &SettingSources) -> Result<Vec<Assignment>, String> {
    let mut assignments = Vec::new();
    for pair in &sources.set {
        let (key, value) =
            pair.split_once('=').ok_or("--set takes KEY=VALUE, such as room.max_players=16")?;
        assignments.push(Assignment {
            key: key.trim().into(),
            value: value.into(),
            source: "--set".into(),
        });
    }
    if let Some(url) = &sources.store {
        assignments.push(Assignment {
            key: "store.url".into(),
            value: url.as_str().into(),
            source: "--store".into(),
        });
    }
    Ok(assignments)
}
