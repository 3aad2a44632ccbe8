//! The named tokens of an admin listener, and their roles.

use link::Secret;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// Each request is compared with every token, so that its time tells nothing.
const TOKENS_MAX: usize = 1000;

/// What a token may do. Each role may do all that the ones before it may.
#[derive(
    Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema,
)]
#[serde(rename_all = "camelCase")]
pub enum Role {
    /// Reads.
    Viewer,
    /// Also kicks, bans and erases players.
    Backend,
    /// Does everything.
    Operator,
}

impl Role {
    const ALL: [Self; 3] = [Self::Viewer, Self::Backend, Self::Operator];

    pub(crate) fn name(self) -> &'static str {
        match self {
            Self::Viewer => "viewer",
            Self::Backend => "backend",
            Self::Operator => "operator",
        }
    }
}

#[derive(Debug, Clone)]
struct NamedToken {
    name: String,
    role: Role,
    secret: Secret,
}

/// Everyone who may use an admin listener.
#[derive(Debug, Clone, Default)]
pub struct AdminTokens(Vec<NamedToken>);

impl AdminTokens {
    /// Reads lines of `name role token`, and skips comments. No error quotes a word that may be a token.
    pub fn parse(text: &str) -> Result<Self, String> {
        let mut tokens = Self::default();
        for (number, line) in (1..).zip(text.trim_start_matches('\u{feff}').lines()) {
            let words = line.split_whitespace().take_while(|word| !word.starts_with('#'));
            let words: Vec<_> = words.collect();
            if !words.is_empty() {
                tokens.add_line(&words).map_err(|problem| format!("line {number} {problem}"))?;
            }
        }
        match tokens.0.len() {
            0 => Err("has no line of `name role token`".into()),
            1..=TOKENS_MAX => Ok(tokens),
            _ => Err(format!("has more than {TOKENS_MAX} tokens")),
        }
    }

    fn add_line(&mut self, words: &[&str]) -> Result<(), String> {
        let [name, role, token] = *words else {
            return Err(format!("must be `name role token`, but has {} word(s)", words.len()));
        };
        let is_named = |known: &Role| known.name().eq_ignore_ascii_case(role);
        let role = Role::ALL.into_iter().find(is_named);
        let role = role.ok_or("must have viewer, backend or operator as its second word")?;
        if !token.bytes().all(|byte| byte.is_ascii_graphic() && !b"\"'".contains(&byte)) {
            return Err("has a token with a quote, or with a character outside ASCII".into());
        }
        if let Some((other, _)) = self.identify(token) {
            return Err(format!("has the same token as {other}"));
        }
        let secret = Secret::parse(token).expect("a word is not empty");
        self.0.push(NamedToken { name: name.into(), role, secret });
        Ok(())
    }

    /// The same tokens, and a secret that has no line of its own.
    pub fn with_operator(mut self, name: &str, secret: Option<Secret>) -> Self {
        let named = |secret| NamedToken { name: name.into(), role: Role::Operator, secret };
        self.0.extend(secret.map(named));
        self
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// The secret of the last operator. That is `auth.admin_token`, if it is set.
    pub fn of_an_operator(&self) -> Option<Secret> {
        self.0.iter().rfind(|token| token.role == Role::Operator).map(|token| token.secret.clone())
    }

    /// The name and the role of whoever has this token.
    pub(crate) fn identify(&self, offered: &str) -> Option<(&str, Role)> {
        let matches = self.0.iter().filter(|token| token.secret.accepts(offered));
        matches.map(|token| (token.name.as_str(), token.role)).min_by_key(|(_, role)| *role)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_file_as_people_save_it_reads_like_a_clean_one() {
        let text = "\u{feff}# On call\r\n\r\npager\tOperator  a#1 # until May\r\ngrafana viewer b2";
        let tokens = AdminTokens::parse(text).unwrap();
        assert_eq!(tokens.identify("a#1"), Some(("pager", Role::Operator)));
        assert_eq!(tokens.identify("b2"), Some(("grafana", Role::Viewer)));
        assert_eq!(tokens.identify("viewer"), None);
    }

    #[test]
    fn an_error_names_the_line_and_never_a_token() {
        for (text, expected) in [
            ("a viewer x\nb hunter2", "line 2 must be `name role token`, but has 2 word(s)"),
            ("a hunter2 viewer", "line 1 must have viewer, backend or operator as its second word"),
            (
                "a viewer “hunter2”",
                "line 1 has a token with a quote, or with a character outside ASCII",
            ),
            ("a viewer hunter2\nb operator hunter2", "line 2 has the same token as a"),
            ("# nobody", "has no line of `name role token`"),
        ] {
            assert_eq!(AdminTokens::parse(text).unwrap_err(), expected);
        }
    }
}
