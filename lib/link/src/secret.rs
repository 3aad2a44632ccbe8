//! A shared secret that can be rotated and is never printed.

use std::fmt;

use subtle::ConstantTimeEq;

/// The current value of a secret, and the previous one while a rotation is under way.
#[derive(Clone, PartialEq, Eq)]
pub struct Secret {
    values: Vec<String>,
}

impl Secret {
    /// Reads one value a line, the current one first. `None` if there is no value.
    pub fn parse(text: &str) -> Option<Self> {
        let lines = text.trim_start_matches('\u{feff}').lines().map(str::trim);
        let values: Vec<String> = lines.filter(|line| !line.is_empty()).map(Into::into).collect();
        if values.is_empty() { None } else { Some(Self { values }) }
    }

    /// The value to sign with or present.
    pub fn current(&self) -> &str {
        &self.values[0]
    }

    /// Every value that is still accepted, the current one first.
    pub fn accepted(&self) -> impl Iterator<Item = &str> {
        self.values.iter().map(String::as_str)
    }

    /// Compares in constant time.
    pub fn accepts(&self, offered: &str) -> bool {
        self.accepted().any(|value| value.as_bytes().ct_eq(offered.as_bytes()).into())
    }
}

impl fmt::Debug for Secret {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str("Secret(hidden)")
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_second_line_is_accepted_but_never_presented() {
        let secret = Secret::parse("\u{feff}new\r\nold\r\n").unwrap();
        assert_eq!(secret.current(), "new");
        assert!(secret.accepts("new") && secret.accepts("old"));
        assert!(!secret.accepts("") && !secret.accepts("ne"));
        assert_eq!(Secret::parse(" \n"), None);
    }
}
