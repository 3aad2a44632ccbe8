//! The settings as a flat list of `section.name` keys, derived from their structs by serialising them.

use serde_json::{Map, Value};

use super::sections::{Endpoint, Settings};

/// A key that ends in this names a file.
pub(super) const FILE_SUFFIX: &str = "_file";
/// The keys of an endpoint are `endpoints.NAME.field`.
pub(super) const ENDPOINTS: &str = "endpoints";
/// Stands for any endpoint's name in [`all`].
const ANY_NAME: &str = "NAME";

/// Every key with its value, in the order of their declaration.
pub(super) fn entries(settings: &Settings) -> Map<String, Value> {
    let Ok(Value::Object(sections)) = serde_json::to_value(settings) else {
        unreachable!("the settings are a struct");
    };
    let mut entries = Map::new();
    for (section, fields) in sections {
        let Value::Object(fields) = fields else { unreachable!("a section is a struct") };
        for (name, value) in fields {
            match value {
                Value::Object(endpoint) if section == ENDPOINTS => {
                    let key_of = |field| format!("{section}.{name}.{field}");
                    entries
                        .extend(endpoint.into_iter().map(|(field, value)| (key_of(field), value)));
                }
                value => drop(entries.insert(format!("{section}.{name}"), value)),
            }
        }
    }
    entries
}

/// Every key, in the order of their declaration.
pub(super) fn all() -> Vec<String> {
    let endpoints = [(ANY_NAME.into(), Endpoint::default())].into();
    entries(&Settings { endpoints, ..Settings::default() }).keys().cloned().collect()
}

/// The name of the endpoint that a key is of, if it is of one.
pub(super) fn endpoint_of(key: &str) -> Option<&str> {
    let (name, _) = key.strip_prefix(ENDPOINTS)?.strip_prefix('.')?.rsplit_once('.')?;
    Some(name)
}

/// A key as [`all`] has it.
pub(super) fn general_form(key: &str) -> String {
    match (endpoint_of(key), key.rsplit_once('.')) {
        (Some(_), Some((_, field))) => format!("{ENDPOINTS}.{ANY_NAME}.{field}"),
        _ => key.into(),
    }
}

/// Groups entries by section, which is the shape of the structs.
pub(super) fn nest(entries: impl IntoIterator<Item = (String, Value)>) -> Value {
    let mut sections = Value::Object(Map::new());
    for (key, value) in entries {
        *key.split('.').fold(&mut sections, |table, name| &mut table[name]) = value;
    }
    sections
}

/// The known key that someone who wrote `unknown` most likely meant.
pub(super) fn nearest<'a>(unknown: &str, known: &'a [String]) -> &'a str {
    let likeness = |key: &str| {
        // A key in the wrong section is nearer than its spelling suggests.
        let has_same_name = key.rsplit('.').next() == unknown.rsplit('.').next();
        strsim::normalized_damerau_levenshtein(unknown, key) + f64::from(has_same_name)
    };
    known.iter().max_by(|a, b| likeness(a).total_cmp(&likeness(b))).expect("there are settings")
}

#[cfg(test)]
mod tests {
    use super::super::export;
    use super::*;

    #[test]
    fn the_reference_has_every_setting_with_its_default() {
        let mut documented = Vec::new();
        for line in include_str!("../../../docs/settings.md").lines() {
            if line.starts_with("| `") {
                let cells: Vec<_> =
                    line.split('|').map(|cell| cell.trim_matches([' ', '`'])).collect();
                documented.push(format!("{}={}", cells[1], cells[2]));
            }
        }

        let mut declared = Vec::new();
        for (key, default) in entries(&Settings::default()) {
            let switch = default.as_bool().map(|is_on| is_on.to_string());
            let default = switch.or(export::as_variable(default)).unwrap_or_default();
            declared.push(format!("{key}={default}"));
        }
        assert_eq!(documented, declared);
    }

    #[test]
    fn a_misspelt_key_and_one_in_the_wrong_section_each_get_a_suggestion() {
        assert_eq!(nearest("room.max_palyers", &all()), "room.max_players");
        assert_eq!(nearest("edge.max_players", &all()), "room.max_players");
    }
}
