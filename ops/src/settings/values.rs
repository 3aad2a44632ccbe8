//! The types of settings. A value of one of these is within its range.
//!
//! Each is read from its own kind of TOML value or from a string, since variables and flags give
//! only strings. Its error completes a sentence that begins with the key.

use std::net::IpAddr;
use std::time::Duration;

use edge::WebhookSecret;
use ipnet::IpNet;
use link::Secret;
use roomd_http::{AdminTokens, OutsideUrl};
use serde::de::Error;
use serde::{Deserialize, Deserializer, Serialize, Serializer};
use serde_json::Value;

pub(super) const DAY_MS: u64 = 86_400_000;

/// A whole number from `MIN` to `MAX`.
#[derive(Serialize)]
pub(crate) struct Count<const DEFAULT: u64, const MIN: u64, const MAX: u64>(u64);

impl<const DEFAULT: u64, const MIN: u64, const MAX: u64> Count<DEFAULT, MIN, MAX> {
    pub(super) const LEAST: Self = Self(MIN);

    pub(crate) fn get(&self) -> usize {
        self.0 as usize
    }
}

impl<const DEFAULT: u64, const MIN: u64, const MAX: u64> Default for Count<DEFAULT, MIN, MAX> {
    fn default() -> Self {
        const { assert!(MIN <= DEFAULT && DEFAULT <= MAX, "a default is out of its range") };
        Self(DEFAULT)
    }
}

impl<'de, const DEFAULT: u64, const MIN: u64, const MAX: u64> Deserialize<'de>
    for Count<DEFAULT, MIN, MAX>
{
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        whole_number(deserializer, MIN, MAX).map(Self)
    }
}

/// A duration from `MIN` to `MAX` milliseconds.
#[derive(Default, Serialize, Deserialize)]
pub(crate) struct Millis<const DEFAULT: u64, const MIN: u64 = 1, const MAX: u64 = DAY_MS>(
    Count<DEFAULT, MIN, MAX>,
);

impl<const DEFAULT: u64, const MIN: u64, const MAX: u64> Millis<DEFAULT, MIN, MAX> {
    pub(crate) fn get(&self) -> Duration {
        Duration::from_millis(self.millis())
    }

    pub(crate) fn millis(&self) -> u64 {
        let Self(Count(millis)) = self;
        *millis
    }

    /// Makes it at most `limit_ms`, as far as its range allows.
    pub(super) fn lower_to(&mut self, limit_ms: u64) {
        self.0 = Count(limit_ms.clamp(MIN, self.millis()));
    }
}

/// A whole number from `MIN` to `MAX`, which is unset unless it is given.
#[derive(Default, Serialize)]
pub(crate) struct Optional<const MIN: u64, const MAX: u64>(Option<u64>);

impl<const MIN: u64, const MAX: u64> Optional<MIN, MAX> {
    pub(crate) fn get(&self) -> Option<u64> {
        self.0
    }

    pub(super) fn set(&mut self, number: u64) {
        self.0 = Some(number.clamp(MIN, MAX));
    }
}

impl<'de, const MIN: u64, const MAX: u64> Deserialize<'de> for Optional<MIN, MAX> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Ok(Self(Some(whole_number(deserializer, MIN, MAX)?)))
    }
}

fn whole_number<'de, D: Deserializer<'de>>(
    deserializer: D,
    min: u64,
    max: u64,
) -> Result<u64, D::Error> {
    let value = Value::deserialize(deserializer)?;
    let number = match &value {
        Value::String(text) => text.trim().replace('_', "").parse().ok(),
        other => other.as_u64(),
    };
    match number {
        Some(number) if (min..=max).contains(&number) => Ok(number),
        _ => Err(Error::custom(format!(
            "must be a whole number from {min} to {max}, but is {value}"
        ))),
    }
}

/// A string without the space around it. An empty one is unset.
#[derive(Default, Serialize)]
pub(crate) struct Text(String);

impl Text {
    pub(crate) fn get(&self) -> Option<&str> {
        if self.0.is_empty() { None } else { Some(&self.0) }
    }

    /// Fills in a default that depends on the circumstances.
    pub(super) fn default_to(&mut self, text: String) {
        if self.0.is_empty() {
            self.0 = text;
        }
    }
}

impl<'de> Deserialize<'de> for Text {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        match Value::deserialize(deserializer)? {
            Value::String(text) => Ok(Self(text.trim().into())),
            _ => Err(Error::custom("must be a string")),
        }
    }
}

/// True or false, which is unset unless it is given.
#[derive(Default, Serialize)]
pub(crate) struct Switch(Option<bool>);

impl Switch {
    pub(super) const ON: Self = Self(Some(true));
    pub(super) const OFF: Self = Self(Some(false));

    pub(crate) fn get(&self) -> Option<bool> {
        self.0
    }
}

impl<'de> Deserialize<'de> for Switch {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let value = Value::deserialize(deserializer)?;
        let switch = match &value {
            Value::String(text) => text.trim().to_lowercase().parse().ok(),
            other => other.as_bool(),
        };
        if switch.is_none() {
            return Err(Error::custom(format!("must be true or false, but is {value}")));
        }
        Ok(Self(switch))
    }
}

/// Which JavaScript engine runs a game.
#[derive(Default, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Engine {
    #[default]
    QuickJs,
    Node,
}

impl<'de> Deserialize<'de> for Engine {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let value = Value::deserialize(deserializer)?;
        match value.as_str().map(|name| name.trim().to_lowercase()).as_deref() {
            Some("quickjs") => Ok(Self::QuickJs),
            Some("node") => Ok(Self::Node),
            _ => Err(Error::custom(format!("must be quickjs or node, but is {value}"))),
        }
    }
}

/// Strings. In a variable or a flag they have commas between them, and may be written as in TOML.
#[derive(Default, Serialize)]
pub(crate) struct List(Vec<String>);

impl List {
    pub(crate) fn get(&self) -> &[String] {
        &self.0
    }
}

impl<'de> Deserialize<'de> for List {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let value = Value::deserialize(deserializer)?;
        if let Value::String(text) = &value {
            let items = text.trim().split(',').map(|item| item.trim_matches([' ', '"', '[', ']']));
            return Ok(Self(items.filter(|item| !item.is_empty()).map(Into::into).collect()));
        }
        match Vec::deserialize(&value) {
            Ok(items) => Ok(Self(items)),
            Err(_) => Err(Error::custom(format!("must be a list of strings, but is {value}"))),
        }
    }
}

/// Addresses, and networks such as `10.0.0.0/8`.
#[derive(Default, Serialize)]
pub(crate) struct Networks(List);

fn read_network(text: &str) -> Option<IpNet> {
    text.parse().ok().or_else(|| text.parse::<IpAddr>().ok().map(IpNet::from))
}

impl Networks {
    pub(crate) fn get(&self) -> Vec<IpNet> {
        self.0.get().iter().filter_map(|text| read_network(text)).collect()
    }
}

impl<'de> Deserialize<'de> for Networks {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let list = List::deserialize(deserializer)?;
        match list.get().iter().find(|text| read_network(text).is_none()) {
            Some(text) => Err(Error::custom(format!(
                "must be addresses or networks such as 10.0.0.0/8, but has `{text}`"
            ))),
            None => Ok(Self(list)),
        }
    }
}

/// An `http://` or `https://` URL, which is unset unless it is given. Its query is never printed.
#[derive(Default)]
pub(crate) struct Url(Option<OutsideUrl>);

impl Url {
    pub(crate) fn get(&self) -> Option<OutsideUrl> {
        self.0.clone()
    }
}

impl Serialize for Url {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let sensitive = self.0.as_ref().map(|url| {
            let exposed = url.uri().to_string();
            let hide_query = |(start, _)| format!("{start}?<hidden>");
            Sensitive {
                redacted: exposed.split_once('?').map_or(exposed.clone(), hide_query),
                exposed,
            }
        });
        sensitive.serialize(serializer)
    }
}

impl<'de> Deserialize<'de> for Url {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let text = Text::deserialize(deserializer)?;
        text.get().map(str::parse).transpose().map(Self).map_err(Error::custom)
    }
}

/// What a value that holds a secret is serialised as. It is an object and not a string, so whoever
/// writes settings out has to choose one of its forms.
#[derive(Serialize, Deserialize)]
pub(super) struct Sensitive {
    pub exposed: String,
    pub redacted: String,
}

/// A secret, which is unset unless it is given. No error quotes it.
#[derive(Default)]
pub(crate) struct SecretText(Option<String>);

impl SecretText {
    pub(crate) fn get(&self) -> Option<Secret> {
        Secret::parse(self.0.as_ref()?)
    }
}

impl Serialize for SecretText {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match self.0.clone() {
            Some(exposed) => {
                Sensitive { exposed, redacted: "<hidden>".into() }.serialize(serializer)
            }
            None => serializer.serialize_none(),
        }
    }
}

impl<'de> Deserialize<'de> for SecretText {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        match Value::deserialize(deserializer)?.as_str().map(str::trim) {
            Some(text) if Secret::parse(text).is_some() => Ok(Self(Some(text.into()))),
            _ => Err(Error::custom("must be a string that is not empty")),
        }
    }
}

/// A secret that signs webhooks, which is unset unless it is given.
#[derive(Default, Serialize)]
#[serde(transparent)]
pub(crate) struct WebhookSecretText(SecretText);

impl WebhookSecretText {
    pub(crate) fn get(&self) -> Option<WebhookSecret> {
        WebhookSecret::new(&self.0.get()?).ok()
    }
}

impl<'de> Deserialize<'de> for WebhookSecretText {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let text = SecretText::deserialize(deserializer)?;
        text.get().as_ref().map(WebhookSecret::new).transpose().map_err(Error::custom)?;
        Ok(Self(text))
    }
}

/// Lines of `name role token`, which are unset unless they are given.
#[derive(Default, Serialize)]
#[serde(transparent)]
pub(crate) struct TokenLines(SecretText);

impl TokenLines {
    pub(crate) fn get(&self) -> AdminTokens {
        let parse = |text: &String| AdminTokens::parse(text).expect("the lines have been checked");
        self.0.0.as_ref().map(parse).unwrap_or_default()
    }
}

impl<'de> Deserialize<'de> for TokenLines {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let Value::String(text) = Value::deserialize(deserializer)? else {
            return Err(Error::custom("must be lines of `name role token`"));
        };
        AdminTokens::parse(&text).map_err(Error::custom)?;
        Ok(Self(SecretText(Some(text))))
    }
}

/// Reads and writes a [`store::StoreUrl`], which has no `Serialize` that could leak its password.
pub(super) mod store_url {
    use serde::{Deserialize, Deserializer, Serialize, Serializer};
    use store::StoreUrl;

    use super::{Sensitive, Text};

    pub(crate) fn serialize<S: Serializer>(
        url: &StoreUrl,
        serializer: S,
    ) -> Result<S::Ok, S::Error> {
        Sensitive { exposed: url.expose().into(), redacted: url.to_string() }.serialize(serializer)
    }

    pub(crate) fn deserialize<'de, D: Deserializer<'de>>(
        deserializer: D,
    ) -> Result<StoreUrl, D::Error> {
        let Text(text) = Text::deserialize(deserializer)?;
        Ok(StoreUrl::new(&text))
    }
}
