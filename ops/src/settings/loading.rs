//! Builds the settings from what their sources give, and finds every problem with them.

use std::collections::BTreeMap;
use std::path::Path;

use roomd_http::AdminTokens;
use serde_json::Value;

use super::keys::{self, FILE_SUFFIX};
use super::sections::Settings;
use super::sources::{self, Assignment};
use super::values::Engine;
use crate::cli::SettingSources;
use crate::failure::Failure;

/// An edge asks the store about each, several times a second.
const ENDPOINTS_MAX: usize = 32;

/// Reads the settings from the file, the environment and the flags.
pub(crate) fn load(sources: &SettingSources) -> Result<Settings, Failure> {
    let assignments = sources::gather(sources).map_err(Failure::usage)?;
    resolve(assignments).map_err(|problems| Failure::problems(&problems))
}

/// A later assignment beats an earlier one, but each must be sound.
fn resolve(assignments: Vec<Assignment>) -> Result<Settings, Vec<String>> {
    let mut overrides = Overrides::new();
    let mut problems = Vec::new();
    for Assignment { key, value, source } in assignments {
        if let Err(problem) = overrides.assign(key, value) {
            problems.push(format!("{source}: {problem}"));
        }
    }
    problems.extend(overrides.read_files());
    // A refused value leaves a default in its place, which further checks would blame wrongly.
    if !problems.is_empty() {
        return Err(problems);
    }

    let mut settings = overrides.into_settings();
    settings.heartbeat.fit_within_timeout();
    let problems = check_final_values(&settings);
    if problems.is_empty() { Ok(settings) } else { Err(problems) }
}

/// The values that replace defaults. Each has a known key, and is one that its field accepts.
struct Overrides {
    known_keys: Vec<String>,
    values: BTreeMap<String, Value>,
}

impl Overrides {
    fn new() -> Self {
        Self { known_keys: keys::all(), values: BTreeMap::new() }
    }

    fn assign(&mut self, key: String, value: Value) -> Result<(), String> {
        if keys::endpoint_of(&key).is_some_and(|name| name.parse::<wire::Slug>().is_err()) {
            return Err(format!(
                "in `{key}`, an endpoint's name is 1 to 64 of A-Z, a-z, 0-9, _ and -"
            ));
        }
        let general_form = keys::general_form(&key);
        if !self.known_keys.contains(&general_form) {
            let nearest = keys::nearest(&general_form, &self.known_keys);
            return Err(format!("there is no setting `{key}`; did you mean `{nearest}`?"));
        }
        check_value(&key, &value)?;
        // A value that is given later beats a file that was named earlier.
        self.values.remove(&format!("{key}{FILE_SUFFIX}"));
        self.values.insert(key, value);
        Ok(())
    }

    /// Sets each key `x` for which `x_file` names a file, and gives the problems.
    fn read_files(&mut self) -> Vec<String> {
        let mut problems = Vec::new();
        for (file_key, path) in self.values.clone() {
            let has_own_key = |key: &&str| self.known_keys.contains(&keys::general_form(key));
            let Some(key) = file_key.strip_suffix(FILE_SUFFIX).filter(has_own_key) else {
                continue;
            };
            let Value::String(path) = path else { continue };
            let path = path.trim();
            if path.is_empty() {
                continue;
            }
            match read_value(key, path) {
                Ok(value) => {
                    self.values.insert(key.into(), value);
                }
                Err(problem) => problems.push(format!("{file_key}: {problem}")),
            }
        }
        problems
    }

    fn into_settings(self) -> Settings {
        serde_json::from_value(keys::nest(self.values)).expect("each value has been checked")
    }
}

/// Serde stops at its first error, so each value is deserialised alone to find every problem.
fn check_value(key: &str, value: &Value) -> Result<(), String> {
    let alone = keys::nest([(key.to_owned(), value.clone())]);
    match serde_json::from_value::<Settings>(alone) {
        Ok(_) => Ok(()),
        Err(problem) => Err(format!("{key} {problem}")),
    }
}

fn read_value(key: &str, path: &str) -> Result<Value, String> {
    let text = sources::read_text(Path::new(path))?;
    if text.trim().is_empty() {
        return Err(format!("{path} is empty"));
    }
    // Read as one secret, each whole line would be an operator's token, even a comment.
    if key == "auth.admin_token" && AdminTokens::parse(&text).is_ok() {
        return Err(format!("{path} has named tokens; did you mean `auth.admin_tokens_file`?"));
    }
    let value = Value::String(text);
    check_value(key, &value).map_err(|problem| problem.replacen(key, path, 1))?;
    Ok(value)
}

/// Checks what depends on another setting, or matters only if no later source replaces it.
fn check_final_values(settings: &Settings) -> Vec<String> {
    let Settings { app, store, heartbeat, probe, lease, auth, .. } = settings;
    let mut problems = Vec::new();

    let interval = heartbeat.interval_ms.millis();
    let stall = heartbeat.stall_ms.millis();
    if interval >= stall {
        problems.push(format!(
            "heartbeat.interval_ms ({interval}) must be less than heartbeat.stall_ms ({stall})"
        ));
    }
    let interval = probe.interval_ms.millis();
    let ttl = lease.ttl_ms.millis();
    if interval >= ttl {
        problems
            .push(format!("probe.interval_ms ({interval}) must be less than lease.ttl_ms ({ttl})"));
    }

    if store.url.expose().is_empty() {
        problems.push("store.url must not be empty".into());
    }
    if store.url.is_keywords() {
        problems.push("store.url takes a postgres:// URL, not `host=…` keywords".into());
    }
    let admin_tokens = settings.admin_tokens();
    let has_operator = admin_tokens.of_an_operator().is_some();
    if !admin_tokens.is_empty() && !has_operator && auth.cluster_secret.get().is_none() {
        let problem = "auth.admin_tokens has no operator, so edges need auth.cluster_secret to call instances";
        problems.push(problem.into());
    }
    if auth.jwks_url.get().is_none() && auth.issuer.get().or(auth.audience.get()).is_some() {
        problems.push("auth.issuer and auth.audience are of no use without auth.jwks_url".into());
    }
    if settings.script.inspect_port.get().is_some() && settings.script.engine != Engine::Node {
        problems.push(
            "script.inspect_port needs script.engine = \"node\"; QuickJS has no debugger".into(),
        );
    }
    if settings.endpoints.len() > ENDPOINTS_MAX {
        problems.push(format!("there may be at most {ENDPOINTS_MAX} endpoints"));
    }
    // A game's id obeys the same rule as a player's.
    if app.id.get().is_some_and(|id| id.parse::<wire::PlayerId>().is_err()) {
        problems.push("app.id must be 1 to 64 characters, without control characters".into());
    }
    problems
}

#[cfg(test)]
mod tests {
    use super::*;

    fn set(pairs: &[(&str, &str)]) -> Result<Settings, Vec<String>> {
        let assignment = |&(key, value): &(&str, &str)| Assignment {
            key: key.into(),
            value: value.into(),
            source: "--set".into(),
        };
        resolve(pairs.iter().map(assignment).collect())
    }

    #[test]
    fn the_last_value_of_a_key_wins_and_its_neighbours_keep_their_defaults() {
        let settings = set(&[("room.max_players", "2"), ("room.max_players", " 1_000 ")]).unwrap();
        assert_eq!(settings.room.max_players.get(), 1000);
        assert_eq!(settings.room.save_interval_ms.millis(), 500);
    }

    #[test]
    fn every_problem_is_reported_even_in_a_value_that_is_replaced() {
        let problems = set(&[("edge.threads", "65"), ("edge.threads", "2"), ("edge.thread", "2")]);
        assert_eq!(
            problems.err().unwrap(),
            [
                r#"--set: edge.threads must be a whole number from 1 to 64, but is "65""#,
                "--set: there is no setting `edge.thread`; did you mean `edge.threads`?",
            ]
        );
    }

    #[test]
    fn a_file_beats_an_earlier_value_and_loses_to_a_later_one() {
        let file = tempfile::NamedTempFile::new().unwrap();
        std::fs::write(&file, "from-file\n").unwrap();
        let by_file = ("auth.admin_token_file", file.path().to_str().unwrap());
        let by_value = ("auth.admin_token", "from-flag");
        let token = |pairs: &[(&str, &str)]| set(pairs).unwrap().auth.admin_token.get().unwrap();
        assert_eq!(token(&[by_value, by_file]).current(), "from-file");
        assert_eq!(token(&[by_file, by_value]).current(), "from-flag");
    }

    #[test]
    fn a_short_heartbeat_timeout_lowers_the_stall_and_the_interval() {
        let heartbeat = set(&[("heartbeat.timeout_ms", "400")]).unwrap().heartbeat;
        assert_eq!(heartbeat.stall_ms.millis(), 400);
        assert_eq!(heartbeat.interval_ms.millis(), 100);
    }

    #[test]
    fn an_edge_has_the_threads_that_are_set_or_else_one_for_each_of_up_to_four_cores() {
        assert_eq!(set(&[("edge.threads", "64")]).unwrap().edge_threads(), 64);
        let cores = std::thread::available_parallelism().unwrap().get();
        assert_eq!(set(&[]).unwrap().edge_threads(), cores.min(4));
    }
}
