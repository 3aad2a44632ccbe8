//! Reads JSON schemas, for error messages and for the typings of the script API.

use serde_json::Value;

/// One field of an object's schema.
#[derive(Debug)]
pub struct Field<'a> {
    pub name: &'a str,
    pub schema: &'a Value,
    pub is_required: bool,
}

impl Field<'_> {
    /// The field as a member of a TypeScript interface.
    pub fn declaration(&self) -> String {
        let mark = if self.is_required { "" } else { "?" };
        format!("{}{mark}: {}", self.name, typescript_type(self.schema))
    }
}

/// Each field of an object's schema.
pub fn fields_of(schema: &Value) -> impl Iterator<Item = Field<'_>> {
    let required = schema["required"].as_array().map_or(&[][..], Vec::as_slice);
    let properties = schema["properties"].as_object().into_iter().flatten();
    properties.map(|(name, schema)| {
        let is_required = required.iter().any(|key| key == name);
        Field { name, schema, is_required }
    })
}

/// A schema as a TypeScript type.
pub fn typescript_type(schema: &Value) -> String {
    if let Some(path) = schema["$ref"].as_str() {
        return path.rsplit('/').next().unwrap_or(path).into();
    }
    if let Some(options) = schema["oneOf"].as_array().or(schema["anyOf"].as_array()) {
        let not_null = options.iter().filter(|option| option["type"] != "null");
        return join(not_null.map(typescript_type), " | ");
    }
    if let Some(values) = schema["enum"].as_array() {
        return join(values.iter().map(Value::to_string), " | ");
    }
    if !schema["const"].is_null() {
        return schema["const"].to_string();
    }
    // An optional value has a list of types, of which the second is `null`.
    match schema["type"].as_str().or(schema["type"][0].as_str()) {
        Some("array") => {
            let item = typescript_type(&schema["items"]);
            match schema["maxItems"].as_u64() {
                Some(length) => format!("[{}]", vec![item; length as usize].join(", ")),
                None => format!("{item}[]"),
            }
        }
        Some("object") if schema["additionalProperties"].is_object() => {
            format!("Record<string, {}>", typescript_type(&schema["additionalProperties"]))
        }
        Some("object") => {
            let members = fields_of(schema).map(|field| field.declaration());
            format!("{{ {} }}", join(members, "; "))
        }
        Some("integer") => "number".into(),
        Some(other) => other.into(),
        None => "unknown".into(),
    }
}

fn join(parts: impl Iterator<Item = String>, separator: &str) -> String {
    parts.collect::<Vec<_>>().join(separator)
}
