//! Writes settings out: for people, with secrets hidden, and for an instance, with those it needs.

use serde_json::Value;

use super::keys::{self, FILE_SUFFIX};
use super::sections::Settings;
use super::sources::{HEARTBEAT_TIMEOUT_ENV, env_name};
use super::values::Sensitive;

/// The settings by section, with secrets hidden. What is unset is `null`.
pub(crate) fn to_json(settings: &Settings) -> Value {
    let entries = keys::entries(settings).into_iter();
    keys::nest(entries.map(|(key, value)| (key, as_printed(value))))
}

/// The environment that gives an instance these settings.
pub(crate) fn to_env(settings: &Settings) -> Vec<(String, String)> {
    let mut env = Vec::new();
    for (key, value) in keys::entries(settings) {
        // An instance gets what a file held and not its path, and has no use for what only edges check or reach.
        let is_for_edges = key == "auth.join_secret" || keys::endpoint_of(&key).is_some();
        if key.ends_with(FILE_SUFFIX) || is_for_edges {
            continue;
        }
        if let Some(text) = as_variable(value) {
            env.push((env_name(&key), text));
        }
    }
    // This variable beats the key's own, so an inherited value would beat a flag.
    env.push((HEARTBEAT_TIMEOUT_ENV.into(), settings.heartbeat.timeout_ms.millis().to_string()));
    env
}

fn as_printed(value: Value) -> Value {
    match value {
        Value::Object(_) => sensitive(value).redacted.into(),
        Value::String(text) if text.is_empty() => Value::Null,
        other => other,
    }
}

/// An empty string is kept, because it must override a variable that the instance inherits.
pub(super) fn as_variable(value: Value) -> Option<String> {
    match value {
        Value::Object(_) => Some(sensitive(value).exposed),
        Value::String(text) => Some(text),
        Value::Number(number) => Some(number.to_string()),
        // Only an edge reads a switch or a list.
        Value::Null | Value::Bool(_) | Value::Array(_) => None,
    }
}

fn sensitive(value: Value) -> Sensitive {
    serde_json::from_value(value).expect("only a sensitive value is serialised as an object")
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn with_secrets() -> Settings {
        let store = json!({"url": "postgres://ann:hunter2@db/games"});
        let auth = json!({"join_secret": "hunter3", "admin_token": "hunter4"});
        serde_json::from_value(json!({"store": store, "auth": auth})).unwrap()
    }

    #[test]
    fn printed_settings_hide_secrets_and_show_what_is_unset_as_null() {
        let printed = to_json(&with_secrets());
        assert!(!printed.to_string().contains("hunter"), "{printed}");
        assert_eq!(printed["store"]["url"], "postgres://ann:<hidden>@db/games");
        assert_eq!(printed["auth"]["admin_token"], "<hidden>");
        assert_eq!(printed["app"], json!({"id": null, "game_dir": null}));
    }

    #[test]
    fn an_instance_gets_the_password_and_the_admin_token_but_not_the_join_secret() {
        let env = std::collections::BTreeMap::from_iter(to_env(&with_secrets()));
        assert_eq!(env["ROOMD__STORE__URL"], "postgres://ann:hunter2@db/games");
        assert_eq!(env["ROOMD__AUTH__ADMIN_TOKEN"], "hunter4");
        assert!(!env.contains_key("ROOMD__AUTH__JOIN_SECRET"));
    }
}
