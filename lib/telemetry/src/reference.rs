//! Holds the tables of `docs/telemetry.md` equal to the code. `UPDATE_GENERATED=1` rewrites them.

use crate::metrics::{EdgeMetrics, InstanceMetrics};

fn camel_case(field: &str) -> String {
    let capitalised = |word: &str| word[..1].to_uppercase() + &word[1..];
    field
        .split('_')
        .enumerate()
        .map(|(at, word)| if at == 0 { word.into() } else { capitalised(word) })
        .collect()
}

fn events_table() -> String {
    let rows = crate::events::CATALOG.iter().map(|(name, description, fields)| {
        let keys = fields.iter().flat_map(|(field, attribute)| match *attribute {
            "serde(skip)" => Vec::new(),
            "serde(flatten)" => {
                let schema = schemars::schema_for!(link::DeathReport).to_value();
                schema["properties"].as_object().unwrap().keys().cloned().collect()
            }
            _ => vec![camel_case(field)],
        });
        let keys: Vec<_> = keys.map(|key| format!("`{key}`")).collect();
        format!("| `{name}` | {} |{description} |\n", keys.join(", "))
    });
    "| `event` | Own keys | Meaning |\n|---|---|---|\n".to_owned() + &rows.collect::<String>()
}

fn metrics_table(catalog: &[[&str; 4]]) -> String {
    let rows = catalog.iter().map(|[name, label, kind, help]| {
        let label = if label.is_empty() { String::new() } else { format!("{{{label}}}") };
        let kind = kind.trim_start_matches("Int").trim_end_matches("Vec").to_lowercase();
        format!("| `roomd_{name}{label}` | {kind} |{help} |\n")
    });
    "| Metric | Type | Meaning |\n|---|---|---|\n".to_owned() + &rows.collect::<String>()
}

#[test]
fn the_reference_is_the_code() {
    let path = concat!(env!("CARGO_MANIFEST_DIR"), "/../../docs/telemetry.md");
    let mut page = std::fs::read_to_string(path).unwrap();
    for (mark, table) in [
        ("<!-- events -->\n", events_table()),
        ("<!-- instance metrics -->\n", metrics_table(InstanceMetrics::CATALOG)),
        ("<!-- edge metrics -->\n", metrics_table(EdgeMetrics::CATALOG)),
    ] {
        let start = page.find(mark).unwrap() + mark.len();
        page.replace_range(start..start + page[start..].find("<!-- end -->").unwrap(), &table);
    }
    if std::env::var_os("UPDATE_GENERATED").is_some() {
        std::fs::write(path, &page).unwrap();
    }
    let written = std::fs::read_to_string(path).unwrap();
    assert!(page == written, "docs/telemetry.md is stale; UPDATE_GENERATED=1 rewrites it");
}
