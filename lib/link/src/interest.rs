//! Who sees which entity. The sim decides it, and the egress thread carries it out.

use std::collections::BTreeSet;
use std::sync::Arc;

use wire::{EntityId, PlayerId, Visible};

use crate::conn::Conn;

/// Players who share their sight, by the name that the game gives them.
#[derive(Debug, Clone, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Team {
    /// Of the name. It comes first, so that most comparisons need no look at the text.
    checksum: u32,
    name: Arc<str>,
}

impl Team {
    pub fn named(name: &str) -> Self {
        Self {
            checksum: name.bytes().fold(0, |sum: u32, byte| sum.rotate_left(5) ^ u32::from(byte)),
            name: name.into(),
        }
    }

    pub fn name(&self) -> &str {
        &self.name
    }
}

/// The teams that may see one entity.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub enum Audience {
    #[default]
    Everyone,
    /// Without any team, the entity is concealed from all.
    Only(BTreeSet<Team>),
}

/// Whose an entity is.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Keeper {
    pub team: Option<Team>,
    pub owner: Option<PlayerId>,
}

/// As whom a connection looks at its room.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Vantage {
    pub team: Option<Team>,
    /// A spectator has none, and so owns nothing.
    pub player: Option<PlayerId>,
    /// A game master.
    pub sees_all: bool,
}

impl Vantage {
    /// The most private components that it is sent of an entity.
    pub fn access_to(&self, keeper: &Keeper) -> Visible {
        if self.sees_all || (self.player.is_some() && self.player == keeper.owner) {
            Visible::Owner
        } else if self.team.is_some() && self.team == keeper.team {
            Visible::Team
        } else {
            Visible::All
        }
    }

    /// Whether it may be sent an entity, if that is near enough.
    pub fn may_see(&self, audience: &Audience, keeper: &Keeper) -> bool {
        let Audience::Only(teams) = audience else { return true };
        self.team.as_ref().is_some_and(|team| teams.contains(team))
            || self.access_to(keeper) == Visible::Owner
    }
}

/// What one tick changes about who sees what. Whatever it does not name stays as it is.
///
/// A connection sees an entity that [`Vantage::may_see`], if that is within the view distance of its character.
/// It always sees its own character, and a game master sees at any distance.
///
/// The changes take effect before the tick is sent. So an entity that is spawned and concealed in
/// one tick never reaches anyone outside its audience.
#[derive(Debug, Default)]
pub struct Interest {
    /// A connection starts with the default, which sees the least.
    pub vantages: Vec<(Conn, Vantage)>,
    /// An entity starts with the default audience and keeper. Both are forgotten when it is removed.
    pub audiences: Vec<(EntityId, Audience)>,
    pub keepers: Vec<(EntityId, Keeper)>,
}
