//! The types of settings. A value of one of these is within its range.
//!
//! Each is read from its own kind of TOML value or from a string, since variables and flags give
//! only strings. Its error completes a sentence that begins with the key.

use std::time::Duration;

use link::Secret;
use roomd_http::AdminTokens;
use serde::de::Error;
use serde::{Deserialize, Deserializer, Serialize, Serializer};
use serde_json::Value;

pub(super) const DAY_MS: u64 = 86_400_000;

/// A whole number from `MIN` to `MAX`.
#[derive(Serialize)]
pub(crate) struct Count<const DEFAULT: u64, const MIN: u64, const MAX: u64>(u64);

impl<const DEFAULT: u64, const MIN: u64, const MAX: u64> Count<DEFAULT, MIN, MAX> {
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
