//! Messages between an instance's network, sim and egress threads.

use std::fmt;
use std::iter::Peekable;
use std::sync::Arc;

use wire::resume::BoardChanges;
use wire::{
    Chunk, ClientMessage, Commit, EntityId, EntitySnapshot, Input, Protocol, RoomId, ServerMessage,
    SessionSpan, Tile, Visible, Welcome,
};

pub use crate::conn::{Conn, LinkId};
use crate::control::{Detach, Join, Ticket};
use crate::interest::Interest;

/// From the network thread to the sim.
#[derive(Debug)]
pub enum Inbound {
    Attach(Conn, Box<Join>),
    /// Follows the `Attach` of a socket that returns: its latest inputs, applied or not.
    Replay(Conn, Vec<Input>),
    Message(Conn, ClientMessage),
    /// The socket has closed.
    Detach(Conn),
    /// The connection sent something that costs it its socket.
    Expel(Conn, Detach),
    LinkDown(LinkId),
    /// An edge would send this many rooms if another instance died.
    Standby {
        rooms: usize,
    },
}

/// To the egress thread.
#[derive(Debug)]
pub enum Outbound {
    /// A room has started here. `save_seq` is its last durable save.
    Opened { room: RoomId, epoch: u64, save_seq: u64, rules: Replication },
    /// Output of an open room.
    Room(RoomId, RoomOutput),
    /// A room is no longer here. Whatever still waits in its gate is dropped.
    Closed { room: RoomId, why: Detach },
    /// Ends an attachment at once.
    Detach(Conn, Detach),
    /// The socket has taken one paced message.
    Credit(Conn),
    /// Forgets an attachment whose socket or link is gone.
    Forget(Conn),
}

/// What a room's place says about sending its entities.
#[derive(Debug, Clone)]
pub struct Replication {
    pub tick_rate: u32,
    /// In metres.
    pub view_distance: f64,
    /// The components that not everyone is sent.
    pub private_components: Vec<(String, Visible)>,
}

/// What one room tells the egress thread.
#[derive(Debug)]
pub enum RoomOutput {
    /// A connection has a seat. It is sent nothing until its welcome has passed the gate.
    Seated { conn: Conn, protocol: Protocol, entity: Option<EntityId> },
    /// A connection gets no seat. Its close follows through the gate.
    Refused { conn: Conn },
    /// Motion, which goes out at once.
    Tick(TickOutput),
    /// Waits until the save with this number is durable.
    Gated { save_seq: u64, item: Gated },
    /// The save with this number is durable.
    Durable(u64),
    /// Skips the gate. `None` addresses everyone.
    Now(Option<Conn>, ServerMessage),
    /// Terrain for one connection.
    Chunk(Conn, Arc<Chunk>),
}

/// What changed in one tick.
#[derive(Debug, Default)]
pub struct TickOutput {
    pub tick: u64,
    pub changed: Vec<(EntityId, EntitySnapshot)>,
    pub removed: Vec<EntityId>,
    /// The last input applied, for each connection that had one in this tick.
    pub acks: Vec<(Conn, u64)>,
    pub interest: Interest,
}

/// Output that acknowledges something, and so must not outrun its save.
#[derive(Debug)]
pub enum Gated {
    Welcome {
        conn: Conn,
        ticket: Ticket,
        welcome: Box<Welcome>,
        sessions: Vec<SessionSpan>,
        /// This connection is told each number of a commit with this many added.
        private_commits: u64,
        board: WelcomeBoard,
    },
    /// Only the sender sees its result.
    Commit {
        sender: Option<Conn>,
        commit: Commit,
        /// Under fog each team gets a copy of its own. They are in order, and `None` addresses everyone.
        readers: Option<Vec<Conn>>,
    },
    /// Tiles that these connections' team has explored. They are in order. One that waits for a welcome finds them in that.
    Explored(Vec<Conn>, Vec<Tile>),
    /// To its sender alone, whose later commits are numbered one higher for it.
    PrivateCommit(Conn, Commit),
    /// `None` addresses everyone.
    Message(Option<Conn>, ServerMessage),
    /// Tells the edge that the next item answers one of the connection's actions.
    Answered {
        conn: Conn,
        rejected: bool,
    },
    /// Replaces the connection's last view, if that waits for the same save.
    View(Conn, serde_json::Value),
    Detach(Conn, Detach),
}

/// How a welcome brings its client's board up to date.
#[derive(Debug)]
pub enum WelcomeBoard {
    Whole {
        pages: BoardPages,
        tiles: usize,
    },
    /// What one team has explored.
    Part(BoardPages),
    Changes(BoardChanges),
}

/// A page of this many tiles is about 100 kB, so it holds up a link's other players only briefly.
pub const PAGE_TILES: usize = 1000;

/// The tiles of a board as of one commit, read at the pace of the player who gets them.
pub struct BoardPages(Peekable<Box<dyn Iterator<Item = Option<Tile>> + Send>>);

impl BoardPages {
    /// Wraps a snapshot of a board.
    pub fn new(tiles: impl Iterator<Item = Tile> + Send + 'static) -> Self {
        Self::with_gaps(tiles.map(Some))
    }

    /// A tile that is withheld is a `None`. It counts towards its page, so that no page takes long.
    pub fn with_gaps(tiles: impl Iterator<Item = Option<Tile>> + Send + 'static) -> Self {
        let tiles: Box<dyn Iterator<Item = Option<Tile>> + Send> = Box::new(tiles);
        Self(tiles.peekable())
    }

    /// Takes the next tiles, at most [`PAGE_TILES`] of them.
    pub fn next_page(&mut self) -> Vec<Tile> {
        self.0.by_ref().take(PAGE_TILES).flatten().collect()
    }

    /// Whether every tile has been taken.
    pub fn is_finished(&mut self) -> bool {
        self.0.peek().is_none()
    }
}

impl fmt::Debug for BoardPages {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str("BoardPages")
    }
}
