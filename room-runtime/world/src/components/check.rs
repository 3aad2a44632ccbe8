//! Checks a component against the schema of its Rust type, in two tiers.
//!
//! A value of the wrong type is a mistake, and is refused. A value of the right type that this
//! engine does not know may have been written for another version, so it warns and falls back.

use std::sync::LazyLock;

use schemars::JsonSchema;
use schemars::generate::SchemaSettings;
use serde_json::{Map, Value};

use super::schema::{fields_of, typescript_type};
use super::types::{Material, Particles, PhysicsSpec};

/// Something doubtful in a value that was accepted.
pub(crate) struct Warning {
    /// The dotted path of the value.
    pub field: String,
    pub text: String,
}

static SCHEMAS: LazyLock<[(&str, Value); 4]> = LazyLock::new(|| {
    [
        ("physics", schema_of::<PhysicsSpec>()),
        ("material", schema_of::<Material>()),
        ("particles", schema_of::<Particles>()),
        ("behaviours", schema_of::<Vec<String>>()),
    ]
});

fn schema_of<T: JsonSchema>() -> Value {
    let settings = SchemaSettings::default().with(|settings| settings.inline_subschemas = true);
    settings.into_generator().into_root_schema_for::<T>().into()
}

pub(crate) fn checked_components() -> impl Iterator<Item = &'static str> {
    SCHEMAS.iter().map(|(name, _)| *name)
}

/// Returns the value to store. The game's own components pass unchecked.
pub(crate) fn check_component(name: &str, value: Value) -> Result<(Value, Vec<Warning>), String> {
    let mut warnings = Vec::new();
    let value = match SCHEMAS.iter().find(|(checked, _)| *checked == name) {
        Some((_, schema)) => check_value(name, schema, value, &mut warnings)?,
        None => value,
    };
    Ok((value, warnings))
}

fn check_value(
    path: &str,
    schema: &Value,
    value: Value,
    warnings: &mut Vec<Warning>,
) -> Result<Value, String> {
    if !has_type(schema, &value) {
        return Err(format!("{path} must be {}, but is {value}", typescript_type(schema)));
    }
    if let Value::Object(fields) = value {
        return check_object(path, schema, fields, warnings);
    }
    let Some(problem) = find_out_of_range(schema, &value) else { return Ok(value) };
    let text = format!("{path}: {problem}; using {}", schema["default"]);
    warnings.push(Warning { field: path.into(), text });
    Ok(schema["default"].clone())
}

fn check_object(
    path: &str,
    schema: &Value,
    fields: Map<String, Value>,
    warnings: &mut Vec<Warning>,
) -> Result<Value, String> {
    let mut checked = Map::new();
    for (key, value) in fields {
        let path = format!("{path}.{key}");
        if let Some(schema) = schema["properties"].get(&key) {
            checked.insert(key, check_value(&path, schema, value, warnings)?);
        } else {
            let text = format!("{path} is not a field, and is left out");
            warnings.push(Warning { field: path, text });
        }
    }
    for field in fields_of(schema) {
        if field.is_required && !checked.contains_key(field.name) {
            let path = format!("{path}.{}", field.name);
            let default = &field.schema["default"];
            let text = format!("{path} is missing; using {default}");
            warnings.push(Warning { field: path, text });
            checked.insert(field.name.into(), default.clone());
        }
    }
    Ok(checked.into())
}

fn has_type(schema: &Value, value: &Value) -> bool {
    match (schema["type"].as_str(), value) {
        (Some("array"), Value::Array(items)) => {
            let length = schema["maxItems"].as_u64();
            let has_length = length.is_none_or(|length| length == items.len() as u64);
            has_length && items.iter().all(|item| has_type(&schema["items"], item))
        }
        (Some("object"), Value::Object(_))
        | (Some("number"), Value::Number(_))
        | (Some("string"), Value::String(_)) => true,
        _ => false,
    }
}

/// Says how a value of the right type lies outside what its schema allows.
fn find_out_of_range(schema: &Value, value: &Value) -> Option<String> {
    if let Some(items) = value.as_array() {
        return items.iter().find_map(|item| find_out_of_range(&schema["items"], item));
    }
    if let Some(known) = schema["enum"].as_array()
        && !known.contains(value)
    {
        return Some(format!("{value} is not one of {}", typescript_type(schema)));
    }
    let low = schema["minimum"].as_f64()?;
    let high = schema["maximum"].as_f64()?;
    if (low..=high).contains(&value.as_f64()?) {
        return None;
    }
    Some(format!("{value} is not from {low} to {high}"))
}
