//! Messages from the server.

use std::borrow::Cow;
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::chunk::Chunk;
use crate::close::Close;
use crate::encoding::{Encoding, malformed, tag};
use crate::ids::{EntityId, PlayerId, RoomId, TileId};
use crate::state::{self, Entities, StateHeader};

/// Every message from the server but `state` and `chunk`, which have writers of their own.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "camelCase")]
pub enum ServerMessage {
    /// Comes on joining and after each move.
    Welcome {
        #[serde(flatten)]
        welcome: Box<Welcome>,
        /// Who asked for the welcome's `outcomes`, as far as the room knows.
        #[serde(default, skip_serializing_if = "Vec::is_empty")]
        sessions: Vec<SessionSpan>,
        /// Present if the client has asked to resume, and is to keep its board.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        resume: Option<BoardChanges>,
    },
    /// One page of the board, as of the welcome's commit. Under fog, later ones bring what has been explored.
    Board { tiles: Vec<Tile>, last: bool },
    /// Tiles that have been given a state, and tiles that no longer have one.
    TileStates { states: Vec<TileState>, removed: Vec<TileId> },
    /// A durable action.
    Commit(Commit),
    /// An action that changed nothing. Its id counts as processed.
    Rejected { id: u64, code: String, message: String },
    /// What the game shows this player alone.
    View { data: Value },
    /// An event of the game.
    Event { name: String, data: Value },
    /// A message was not processed.
    Error { code: String, message: String },
    /// Sent by a later release.
    #[serde(other)]
    Unknown,
}

/// Starts a connection's copy of the world afresh.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Welcome {
    pub room_id: RoomId,
    pub player_id: PlayerId,
    /// The player's character, in a place that has terrain.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub entity: Option<EntityId>,
    /// Changes when the room's history is cut.
    pub incarnation: String,
    pub epoch: u64,
    pub tick: u64,
    pub tick_rate: u32,
    pub game_version: String,
    /// The game's `place`, with defaults filled in.
    pub place: Arc<Value>,
    /// The board pages are as of this commit.
    pub commit: u64,
    /// This player's last processed action.
    pub last_action: u64,
    pub max_pending: u64,
    /// This player's latest answers, which it may have missed.
    pub outcomes: Vec<Outcome>,
}

/// Brings a board from any commit between `since` and the welcome's up to the welcome's.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct BoardChanges {
    pub since: u64,
    /// These are on the board. The client may have some of them already.
    pub tiles: Vec<Tile>,
    pub removed: Vec<TileId>,
}

/// How one action ended: with a `code` if it was rejected.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Outcome {
    pub id: u64,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub result: Option<Value>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub code: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub message: Option<String>,
}

/// A run of one player's action ids that one session sent.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct SessionSpan {
    /// Empty for a client that names none.
    pub session: Arc<str>,
    pub first: u64,
    pub last: u64,
}

/// An action in its place in the room's one order.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Commit {
    /// Rises without gaps.
    pub seq: u64,
    pub player_id: PlayerId,
    /// The action's id.
    pub id: u64,
    pub name: String,
    pub added: Vec<Tile>,
    pub removed: Vec<TileId>,
    /// Only the sender sees it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub result: Option<Value>,
}

/// One built piece of the board.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Tile {
    pub id: TileId,
    pub asset: Arc<str>,
    /// The centre of its base, in metres.
    pub position: [f64; 3],
    /// About the vertical axis, in degrees.
    pub rotation: f64,
}

/// A tile's way to one of its asset's states.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct TileState {
    pub tile: Tile,
    pub state: Arc<str>,
    /// Where its play collider was at `since`: the offset from rest in metres, and the rotation in degrees.
    pub from: [f64; 4],
    /// The tick at which it set out.
    pub since: u64,
}

impl ServerMessage {
    /// Encodes the message once, for readers of either encoding.
    pub fn encode(&self) -> Encoded {
        let mut binary = Vec::with_capacity(128);
        Encoding::Binary.write_plain(&mut binary, self);
        Encoded(binary)
    }
}

/// A [`ServerMessage`] in both encodings, which differ only in the tag.
#[derive(Debug, Clone)]
pub struct Encoded(Vec<u8>);

impl Encoded {
    /// The message in one encoding.
    pub fn bytes(&self, encoding: Encoding) -> &[u8] {
        match encoding {
            Encoding::Binary => &self.0,
            Encoding::Json => &self.0[1..],
        }
    }

    /// A commit with `more` added to its number. A large one is copied far sooner than it is encoded again.
    pub fn with_later_seq(&self, more: u64) -> Self {
        const HEAD: &[u8] = b"\0{\"type\":\"commit\",\"seq\":";
        let rest = self.0.strip_prefix(HEAD).expect("only a commit has a number");
        let (digits, rest) =
            rest.split_at(rest.iter().take_while(|byte| byte.is_ascii_digit()).count());
        let seq = digits.iter().fold(0, |seq, digit| 10 * seq + u64::from(digit - b'0'));
        Self([HEAD, (seq + more).to_string().as_bytes(), rest].concat())
    }
}

/// Whether a message in either encoding is an event other than a sound, which a welcome would start afresh.
pub fn is_lasting_event(message: &[u8]) -> bool {
    let json = message.strip_prefix(&[tag::JSON]).unwrap_or(message);
    let name = json.strip_prefix(br#"{"type":"event","name":""#);
    name.is_some_and(|name| !name.starts_with(b"engine.sound"))
}

/// One decoded message from the server.
#[derive(Debug)]
pub enum Received {
    /// Its changes have been applied to the entities that the decoder was given.
    State(StateHeader),
    Chunk(Chunk),
    Other(ServerMessage),
}

impl Received {
    /// Reads one message. A `state` is relative to the one before, so it updates `entities`.
    pub fn decode(
        encoding: Encoding,
        message: &[u8],
        entities: &mut Entities,
    ) -> Result<Self, Close> {
        #[derive(Deserialize)]
        struct Typed<'a> {
            #[serde(borrow)]
            r#type: Cow<'a, str>,
        }

        match encoding.split_tag(message)? {
            (tag @ (tag::STATE_V1 | tag::STATE_V2), body) => {
                state::apply_packed(tag, body, entities).map(Self::State)
            }
            (tag::HEIGHTS, body) => Chunk::unpack_heights(body).map(Self::Chunk),
            (tag::JSON, json) => {
                let typed: Typed<'_> = serde_json::from_slice(json).map_err(malformed)?;
                match &*typed.r#type {
                    "state" => state::apply_json(json, entities).map(Self::State),
                    "chunk" => Chunk::from_json(json).map(Self::Chunk),
                    _ => serde_json::from_slice(json).map(Self::Other).map_err(malformed),
                }
            }
            // A later release may add tags.
            _ => Ok(Self::Other(ServerMessage::Unknown)),
        }
    }
}
