//! The parsing behind a game's `URL` and `URLSearchParams`.

use serde_json::{Value, json};
use url::{Url, form_urlencoded, quirks};

/// Gives `null` for a text that is no URL.
pub(crate) fn parse(text: &str, base: Option<&str>) -> Value {
    let url = match base {
        Some(base) => Url::parse(base).and_then(|base| base.join(text)),
        None => Url::parse(text),
    };
    url.map_or(Value::Null, |url| parts_of(&url))
}

/// As in a browser, a value that does not suit the part changes nothing.
pub(crate) fn edit(href: &str, part: &str, value: &str) -> Result<Value, String> {
    let mut url = Url::parse(href).map_err(|error| error.to_string())?;
    match part {
        "protocol" => _ = quirks::set_protocol(&mut url, value),
        "username" => _ = quirks::set_username(&mut url, value),
        "password" => _ = quirks::set_password(&mut url, value),
        "host" => _ = quirks::set_host(&mut url, value),
        "hostname" => _ = quirks::set_hostname(&mut url, value),
        "port" => _ = quirks::set_port(&mut url, value),
        "pathname" => quirks::set_pathname(&mut url, value),
        "search" => quirks::set_search(&mut url, value),
        "hash" => quirks::set_hash(&mut url, value),
        _ => return Err(format!("a URL's {part} cannot be set")),
    }
    Ok(parts_of(&url))
}

fn parts_of(url: &Url) -> Value {
    json!({
        "href": quirks::href(url),
        "origin": quirks::origin(url),
        "protocol": quirks::protocol(url),
        "username": quirks::username(url),
        "password": quirks::password(url),
        "host": quirks::host(url),
        "hostname": quirks::hostname(url),
        "port": quirks::port(url),
        "pathname": quirks::pathname(url),
        "search": quirks::search(url),
        "hash": quirks::hash(url),
    })
}

pub(crate) fn parse_query(query: &str) -> Value {
    json!(form_urlencoded::parse(query.as_bytes()).collect::<Vec<_>>())
}

pub(crate) fn write_query(pairs: Vec<(String, String)>) -> Value {
    form_urlencoded::Serializer::new(String::new()).extend_pairs(pairs).finish().into()
}
