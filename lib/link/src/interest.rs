//! Who sees which entity. The sim decides it, and the egress thread carries it out.

use std::collections::BTreeSet;

use wire::EntityId;

use crate::conn::Conn;

/// Players who may see the same entities, such as a team. The sim chooses the numbers.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Group(pub u32);

/// The groups that may see one entity.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub enum Audience {
    #[default]
    Everyone,
    /// Without any group, the entity is concealed from all.
    Only(BTreeSet<Group>),
}

/// What one tick changes about who sees what. Whatever it does not name stays as it is.
///
/// A connection sees an entity if its group is in the entity's audience and the entity is within
/// the view distance of its character. It always sees its own character.
///
/// The changes take effect before the tick is sent. So an entity that is spawned and concealed in
/// one tick never reaches anyone outside its audience.
#[derive(Debug, Default)]
pub struct Interest {
    /// In metres.
    pub view_distance: Option<f64>,
    /// A connection starts in the default group.
    pub groups: Vec<(Conn, Group)>,
    /// An entity starts with the default audience. Its audience is forgotten when it is removed.
    pub audiences: Vec<(EntityId, Audience)>,
}
