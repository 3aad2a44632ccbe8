//! A lane: the messages of one room for one endpoint or room, which go in order. An alarm is a lane
//! without messages, so one claim and one way to try again serve both.

use std::fmt;

use link::mail::Address;
use wire::RoomId;

use crate::database::{Param, Pipeline, Row, params};
use crate::error::StoreError;

/// Starts the name of a lane to a room, and is the destination of all those. No endpoint's name has it.
pub(super) const ROOMS: &str = "@";
/// The name and the destination of an alarm's lane.
pub(crate) const ALARM: &str = "!";

/// Picks one lane's row, or its messages, by the first three parameters.
pub(super) const OF_LANE: &str = "app = $1 AND room = $2 AND lane = $3";

/// Makes a lane to the destination `$4` that is due at `$5`, or else locks the one that is there.
const OPEN: &str = "
    INSERT INTO lanes (app, room, lane, destination, due_at) VALUES ($1, $2, $3, $4, $5)
    ON CONFLICT (app, room, lane) DO UPDATE SET failures = lanes.failures";
const RECOUNT: &str = "
    UPDATE lanes SET (messages, bytes, oldest_at) = (
        SELECT count(*), coalesce(sum(bytes), 0), coalesce(min(queued_at), 0) FROM mail
        WHERE app = $1 AND room = $2 AND lane = $3 AND failed_at = 0
    ) WHERE app = $1 AND room = $2 AND lane = $3";
const DELETE_IF_EMPTY: &str =
    "DELETE FROM lanes WHERE app = $1 AND room = $2 AND lane = $3 AND messages = 0";
/// The number of the last message that waits in a lane.
pub(super) const LAST_SEQ: &str = "(SELECT coalesce(max(seq), 0) FROM mail
    WHERE app = $1 AND room = $2 AND lane = $3 AND failed_at = 0)";

/// Lanes that share an edge's limit on deliveries at once, so that one endpoint cannot hold up another.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub enum Destination {
    Endpoint(String),
    /// Calls and replies.
    Rooms,
    Alarms,
}

impl Destination {
    pub(super) fn as_stored(&self) -> &str {
        match self {
            Self::Endpoint(name) => name,
            Self::Rooms => ROOMS,
            Self::Alarms => ALARM,
        }
    }

    /// It reads a lane's name too.
    pub(super) fn from_stored(text: &str) -> Self {
        match text {
            ALARM => Self::Alarms,
            _ if text.starts_with(ROOMS) => Self::Rooms,
            _ => Self::Endpoint(text.into()),
        }
    }
}

/// As metrics and the admin API name it.
impl fmt::Display for Destination {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(match self {
            Self::Endpoint(name) => name,
            Self::Rooms => "(rooms)",
            Self::Alarms => "(alarms)",
        })
    }
}

/// Names one lane. These sort in the order in which lanes are locked.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct Lane {
    room: RoomId,
    name: String,
}

impl Lane {
    pub fn new(room: RoomId, to: &Address) -> Self {
        let name = match to {
            Address::Endpoint(name) => name.clone(),
            Address::Room(target) => format!("{ROOMS}{target}"),
        };
        Self { room, name }
    }

    /// A reply is a message from a room to itself.
    pub(super) fn for_replies(room: &RoomId) -> Self {
        Self::new(room.clone(), &Address::Room(room.clone()))
    }

    /// Takes the columns `room` and `lane`.
    pub(super) fn read(row: &mut Row) -> Result<Self, StoreError> {
        Ok(Self { room: row.id()?, name: row.text()? })
    }

    /// The room that has sent its messages, or that its alarm wakes.
    pub fn room(&self) -> &RoomId {
        &self.room
    }

    pub fn destination(&self) -> Destination {
        Destination::from_stored(&self.name)
    }

    /// The room that its messages go to, unless they go to an endpoint.
    pub fn target(&self) -> Option<RoomId> {
        self.name.strip_prefix(ROOMS)?.parse().ok()
    }

    /// The parameters of [`OF_LANE`], and then `more`.
    pub(super) fn params<'a>(&'a self, app: &'a str, more: Vec<Param<'a>>) -> Vec<Param<'a>> {
        let mut all = params![app, &self.room, &self.name];
        all.extend(more);
        all
    }

    pub(super) fn stored_destination(&self) -> &str {
        if self.name.starts_with(ROOMS) { ROOMS } else { &self.name }
    }

    pub(super) fn push_open<'a>(&'a self, writes: &mut Pipeline<'a>, app: &'a str, now: u64) {
        writes.push(OPEN, self.params(app, params![self.stored_destination(), now]));
    }

    /// Brings a locked lane's counts up to date, and removes it if it has no message left.
    pub(super) fn push_recount<'a>(&'a self, writes: &mut Pipeline<'a>, app: &'a str) {
        writes.push(RECOUNT, self.params(app, Vec::new()));
        writes.push(DELETE_IF_EMPTY, self.params(app, Vec::new()));
    }
}
