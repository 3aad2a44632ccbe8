//! Checks a component against the schema of its Rust type, in two tiers.
//!
//! A value of the wrong type is a mistake, and is refused. A value of the right type that this
//! engine does not know may have been written for another version, so it warns and falls back.

use std::sync::LazyLock;

use schemars::JsonSchema;
use schemars::generate::SchemaSettings;
use serde_json::{Map, Value};

use super::components::{Material, Particles, PhysicsSpec};

/// A field, and what to say about it.
type Warning = (String, String);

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

/// The value to store. The game's own components pass unchecked.
pub(crate) fn check_component(name: &str, value: Value) -> Result<(Value, Vec<Warning>), String> {
    let mut warnings = Vec::new();
    match SCHEMAS.iter().find(|(checked, _)| *checked == name) {
        Some((_, schema)) => Ok((check_field(name, schema, value, &mut warnings)?, warnings)),
        None => Ok((value, warnings)),
    }
}

/// A schema as a TypeScript type.
pub(super) fn describe(schema: &Value) -> String {
    if let Some(name) = schema["$ref"].as_str().and_then(|path| path.rsplit('/').next()) {
        return name.into();
    }
    let union = |parts: Vec<String>| parts.join(" | ");
    if let Some(options) = schema["oneOf"].as_array().or(schema["anyOf"].as_array()) {
        return union(
            options.iter().filter(|option| option["type"] != "null").map(describe).collect(),
        );
    }
    if let Some(values) = schema["enum"].as_array() {
        return union(values.iter().map(Value::to_string).collect());
    }
    if !schema["const"].is_null() {
        return schema["const"].to_string();
    }
    match (schema["type"].as_str().or(schema["type"][0].as_str()), schema["maxItems"].as_u64()) {
        (Some("array"), Some(length)) => {
            format!("[{}]", vec![describe(&schema["items"]); length as usize].join(", "))
        }
        (Some("array"), None) => format!("{}[]", describe(&schema["items"])),
        (Some("object"), _) if schema["additionalProperties"].is_object() => {
            format!("Record<string, {}>", describe(&schema["additionalProperties"]))
        }
        (Some("object"), _) => {
            let fields = fields_of(schema)
                .map(|(key, field, mark)| format!("{key}{mark}: {}", describe(field)));
            format!("{{ {} }}", fields.collect::<Vec<_>>().join("; "))
        }
        (Some("integer"), _) => "number".into(),
        (kind, _) => kind.unwrap_or("unknown").into(),
    }
}

/// Each field of an object's schema, with `?` if it may be left out.
pub(super) fn fields_of(schema: &Value) -> impl Iterator<Item = (&String, &Value, &'static str)> {
    let is_required = |key: &str| {
        schema["required"].as_array().is_some_and(|keys| keys.iter().any(|name| name == key))
    };
    let fields = schema["properties"].as_object().into_iter().flatten();
    fields.map(move |(key, field)| (key, field, if is_required(key) { "" } else { "?" }))
}

fn has_type(schema: &Value, value: &Value) -> bool {
    match (schema["type"].as_str(), value) {
        (Some("array"), Value::Array(items)) => {
            schema["maxItems"].as_u64().is_none_or(|length| length == items.len() as u64)
                && items.iter().all(|item| has_type(&schema["items"], item))
        }
        (Some("object"), Value::Object(_))
        | (Some("number"), Value::Number(_))
        | (Some("string"), Value::String(_)) => true,
        _ => false,
    }
}

/// Says what is doubtful about a value of the right type.
fn doubt(schema: &Value, value: &Value) -> Option<String> {
    if let Some(items) = value.as_array() {
        return items.iter().find_map(|item| doubt(&schema["items"], item));
    }
    if schema["enum"].as_array().is_some_and(|known| !known.contains(value)) {
        return Some(format!("{value} is not one of {}", describe(schema)));
    }
    let (low, high) = (schema["minimum"].as_f64()?, schema["maximum"].as_f64()?);
    (!(low..=high).contains(&value.as_f64()?))
        .then(|| format!("{value} is not from {low} to {high}"))
}

fn check_field(
    path: &str,
    schema: &Value,
    value: Value,
    warnings: &mut Vec<Warning>,
) -> Result<Value, String> {
    if !has_type(schema, &value) {
        return Err(format!("{path} must be {}, but is {value}", describe(schema)));
    }
    let Value::Object(fields) = value else {
        let Some(doubt) = doubt(schema, &value) else { return Ok(value) };
        warnings.push((path.into(), format!("{path}: {doubt}; using {}", schema["default"])));
        return Ok(schema["default"].clone());
    };

    let mut checked = Map::new();
    for (key, value) in fields {
        let path = format!("{path}.{key}");
        match schema["properties"].get(&key) {
            Some(field) => _ = checked.insert(key, check_field(&path, field, value, warnings)?),
            None => {
                warnings.push((path.clone(), format!("{path} is not a field, and is left out")))
            }
        }
    }
    for (key, field, _) in fields_of(schema).filter(|(.., mark)| mark.is_empty()) {
        checked.entry(key).or_insert_with(|| {
            warnings.push((
                format!("{path}.{key}"),
                format!("{path}.{key} is missing; using {}", field["default"]),
            ));
            field["default"].clone()
        });
    }
    Ok(checked.into())
}
