//! The sockets of one shard, and what each is attached to.

use link::{Join, Ticket};
use rustc_hash::FxHashMap;
use wire::clock::Time;
use wire::{ConnId, InstanceId};

use super::recent::RecentMessages;

/// Names one player's socket within a shard.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct SocketId(pub u64);

/// A socket's place on a link. Each has a new `conn`, so what an old owner still sends reaches no one.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Attachment {
    pub instance: InstanceId,
    pub conn: ConnId,
}

pub(super) struct Socket {
    join: Join,
    attachment: Option<Attachment>,
    /// `None` once its present attachment has been welcomed.
    waiting_since: Option<Time>,
    recent: RecentMessages,
}

impl Socket {
    pub(super) fn join(&self) -> &Join {
        &self.join
    }

    pub(super) fn attachment(&self) -> Option<&Attachment> {
        self.attachment.as_ref()
    }

    pub(super) fn recent(&self) -> &RecentMessages {
        &self.recent
    }

    pub(super) fn waiting_since(&self) -> Option<Time> {
        self.waiting_since
    }
}

/// A `conn` leads to a socket for exactly as long as it is that socket's attachment.
///
/// A method that gives no `Option` for a missing socket must be given one that is here.
#[derive(Default)]
pub(super) struct Sockets {
    sockets: FxHashMap<SocketId, Socket>,
    conns: FxHashMap<ConnId, SocketId>,
    last_id: u64,
}

impl Sockets {
    pub(super) fn get(&self, id: SocketId) -> Option<&Socket> {
        self.sockets.get(&id)
    }

    pub(super) fn by_conn(&self, conn: ConnId) -> Option<SocketId> {
        self.conns.get(&conn).copied()
    }

    pub(super) fn iter(&self) -> impl Iterator<Item = (SocketId, &Socket)> {
        self.sockets.iter().map(|(id, socket)| (*id, socket))
    }

    pub(super) fn attached_to(&self, instance: &InstanceId) -> Vec<SocketId> {
        let is_there = |socket: &Socket| {
            socket.attachment().is_some_and(|attachment| attachment.instance == *instance)
        };
        self.iter().filter(|(_, socket)| is_there(socket)).map(|(id, _)| id).collect()
    }

    pub(super) fn add(&mut self, join: Join, now: Time) -> SocketId {
        self.last_id += 1;
        let id = SocketId(self.last_id);
        self.sockets.insert(
            id,
            Socket {
                join,
                attachment: None,
                waiting_since: Some(now),
                recent: RecentMessages::default(),
            },
        );
        id
    }

    pub(super) fn remove(&mut self, id: SocketId) -> Join {
        let socket = self.sockets.remove(&id).expect("the socket is known");
        assert!(socket.attachment.is_none(), "a socket is detached before it is removed");
        socket.join
    }

    pub(super) fn attach(&mut self, id: SocketId, instance: InstanceId) -> ConnId {
        self.last_id += 1;
        let conn = ConnId(self.last_id);
        let old = self.known(id).attachment.replace(Attachment { instance, conn });
        assert!(old.is_none(), "a socket has one attachment at a time");
        self.conns.insert(conn, id);
        conn
    }

    pub(super) fn detach(&mut self, id: SocketId) -> Option<Attachment> {
        let attachment = self.known(id).attachment.take()?;
        let owner = self.conns.remove(&attachment.conn);
        assert_eq!(owner, Some(id), "an attachment leads to its socket");
        Some(attachment)
    }

    /// Keeps a player's message for a replay, and says where it goes now.
    pub(super) fn handle_message(
        &mut self,
        id: SocketId,
        message: &[u8],
        now: Time,
    ) -> Option<&Attachment> {
        let socket = self.sockets.get_mut(&id)?;
        if socket.join.ticket.is_some() {
            socket.recent.add(message, socket.waiting_since.is_some(), now);
        }
        socket.attachment()
    }

    /// The socket shows the ticket at its next attachment, and so keeps its seat.
    pub(super) fn handle_welcome(&mut self, id: SocketId, ticket: Ticket, epoch: u64) {
        let socket = self.known(id);
        socket.join.ticket = Some(ticket);
        socket.join.last_epoch = Some(epoch);
        socket.waiting_since = None;
    }

    /// A socket that is waiting already keeps its deadline.
    pub(super) fn begin_waiting(&mut self, id: SocketId, now: Time) {
        self.known(id).waiting_since.get_or_insert(now);
    }

    fn known(&mut self, id: SocketId) -> &mut Socket {
        self.sockets.get_mut(&id).expect("the socket is known")
    }
}

impl std::ops::Index<SocketId> for Sockets {
    type Output = Socket;

    fn index(&self, id: SocketId) -> &Socket {
        &self.sockets[&id]
    }
}
