//! Holds `page/answers.d.ts` equal to the OpenAPI document, so that `tsc` checks the status page
//! against what the edge answers. `UPDATE_GENERATED=1` rewrites it.

use serde_json::Value;

const REGENERATE: &str = "UPDATE_GENERATED=1 cargo test --workspace --lib typings";

/// The TypeScript type of a JSON schema, for the shapes that `schemars` gives the answers.
fn type_of(schema: &Value) -> String {
    let union = |members: Vec<String>| members.join(" | ");
    if let Some(reference) = schema["$ref"].as_str() {
        return reference.rsplit('/').next().unwrap().into();
    }
    if let Some(choices) = schema["oneOf"].as_array().or(schema["anyOf"].as_array()) {
        return union(choices.iter().map(type_of).collect());
    }
    if let Some(values) = schema["enum"].as_array() {
        return union(values.iter().map(Value::to_string).collect());
    }
    if let Some(value) = schema.get("const") {
        return value.to_string();
    }
    match &schema["type"] {
        Value::Null => "unknown".into(),
        Value::Array(kinds) => union(kinds.iter().map(|kind| type_of_kind(kind, schema)).collect()),
        kind => type_of_kind(kind, schema),
    }
}

fn type_of_kind(kind: &Value, schema: &Value) -> String {
    match kind.as_str().unwrap_or_else(|| panic!("{schema} has no type")) {
        "integer" => "number".into(),
        "array" => format!("Array<{}>", type_of(&schema["items"])),
        "object" => object_type(schema),
        other => other.into(),
    }
}

fn object_type(schema: &Value) -> String {
    let Some(properties) = schema["properties"].as_object() else {
        return "Record<string, any>".into();
    };
    let mut text = "{\n".to_owned();
    for (key, property) in properties {
        let is_required = schema["required"]
            .as_array()
            .map_or(&[][..], Vec::as_slice)
            .iter()
            .any(|name| name == key);
        let mark = if is_required { "" } else { "?" };
        text += &format!("  {key}{mark}: {};\n", type_of(property));
    }
    text + "}"
}

#[test]
fn the_status_pages_typings_are_the_answers() {
    let document = crate::routes::api(0).document();
    let mut typings = format!("// Generated from the OpenAPI document by `{REGENERATE}`.\n");
    for (name, schema) in document["components"]["schemas"].as_object().unwrap() {
        typings += &format!("\nexport type {name} = {};\n", type_of(schema));
    }

    let path = concat!(env!("CARGO_MANIFEST_DIR"), "/src/page/answers.d.ts");
    if std::env::var_os("UPDATE_GENERATED").is_some() {
        std::fs::write(path, &typings).unwrap();
    }
    let written = std::fs::read_to_string(path).unwrap();
    assert!(typings == written, "answers.d.ts is stale; `{REGENERATE}` rewrites it");
}
