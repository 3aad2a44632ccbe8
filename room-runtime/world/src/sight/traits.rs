//! What an entity's components say about sight: its team, its range, its owner, and whether it is concealed.
//!
//! A game that was written before these names had a meaning may use them for its own data. So a value of
//! another form is no error, and means nothing.

use link::interest::{Keeper, Team};
use serde_json::Value;
use wire::ComponentMap;
use wire::limits::NAME_BYTES;

pub(crate) const SIGHT: &str = "sight";
pub(crate) const CONCEALED: &str = "concealed";
pub(crate) const OWNER: &str = "owner";
/// In metres. It bounds the cost of one line, and of one look around.
pub(crate) const RANGE_MAX: f64 = 128.0;

#[derive(Debug, Clone, Default, PartialEq)]
pub struct Traits {
    pub keeper: Keeper,
    /// How far it sees, if it says.
    pub range: Option<f64>,
    /// Its owner is a game master.
    pub sees_all: bool,
    pub is_concealed: bool,
}

/// A team is named by text or by a number.
pub fn read_team(value: &Value) -> Option<Team> {
    match value {
        Value::String(name) if (1..=NAME_BYTES).contains(&name.len()) => Some(Team::named(name)),
        Value::Number(number) => Some(Team::named(&number.to_string())),
        _ => None,
    }
}

impl Traits {
    pub fn of(components: &ComponentMap) -> Self {
        let sight = components.get_other(SIGHT).unwrap_or(&Value::Null);
        let owner = components.get_other("player").or_else(|| components.get_other(OWNER));
        Self {
            keeper: Keeper {
                team: read_team(&sight["team"]),
                owner: owner.and_then(Value::as_str).and_then(|id| id.parse().ok()),
            },
            range: sight["range"].as_f64().map(|metres| metres.clamp(0.0, RANGE_MAX)),
            sees_all: sight["all"] == true,
            is_concealed: components.get_other(CONCEALED) == Some(&Value::Bool(true)),
        }
    }

    /// Whether its `sight` has the form that the engine knows.
    pub fn has_sight(&self) -> bool {
        self.keeper.team.is_some() || self.sees_all
    }

    /// Its team and its range, if it sees for a team.
    pub(super) fn as_eye(&self) -> Option<(&Team, f64)> {
        self.keeper.team.as_ref().zip(self.range.filter(|metres| *metres > 0.0))
    }
}

/// Says what is doubtful about a value that is written to one of these components.
pub(crate) fn find_doubt(name: &str, value: &Value) -> Option<String> {
    if name == CONCEALED {
        return (!value.is_boolean())
            .then(|| format!("only `concealed: true` conceals, and this is {value}"));
    }
    let has_range =
        |range: &Value| range.as_f64().is_some_and(|at| (0.0..=RANGE_MAX).contains(&at));
    let is_known = |(key, value): (&String, &Value)| match key.as_str() {
        "team" => read_team(value).is_some(),
        "range" => has_range(value),
        "all" => value.is_boolean(),
        _ => false,
    };
    let is_sound = value.as_object().is_some_and(|fields| {
        fields.iter().all(is_known) && (fields.contains_key("team") || fields.contains_key("all"))
    });
    (!is_sound).then(|| {
        format!("sight must be {{team, range}}, with a range from 0 to {RANGE_MAX}, but is {value}")
    })
}
