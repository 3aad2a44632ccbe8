//! How a shard reaches a player, whatever carries the messages.
//!
//! A transport has a task for each player. That task calls `Shard::join` with a [`Transport`],
//! passes what the player sends to `Shard::forward`, and ends with `Shard::leave`.

use std::cell::OnceCell;

use bytes::Bytes;
use fleet::LineQuality;
use wire::clock::Time;
use wire::close::Close;
use wire::{ConnId, InstanceId};

/// The way to one player. No method may block, or call back into the shard.
pub(crate) trait Transport {
    /// Takes a message. They reach the player in order and without a gap, so a transport that
    /// cannot keep up closes. A `credit` goes to `Shard::return_credit` once its message is written.
    fn send(&self, message: &Message<'_>, credit: Option<Credit>) -> Sent;

    /// Writes what has been gathered.
    fn flush(&self);

    /// Ends the connection after the messages that it has taken. The first reason stands.
    fn close(&self, close: Close);

    /// What has been measured up to `now`, in the shard's real time.
    fn quality(&self, now: Time) -> LineQuality;
}

/// What the caller of [`Transport::send`] must do next.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Sent {
    /// Call [`Transport::flush`] once the present batch of messages has been sent.
    NeedsFlush,
    Done,
}

/// The attachment whose instance waits to hear that a paced message has been written.
pub(crate) struct Credit {
    pub instance: InstanceId,
    pub conn: ConnId,
}

/// One message from an instance, on its way to any number of players.
pub(crate) struct Message<'a> {
    bytes: &'a [u8],
    /// In the shard's real time.
    arrived_at: Time,
    copy: OnceCell<Bytes>,
}

impl<'a> Message<'a> {
    pub(crate) fn new(bytes: &'a [u8], arrived_at: Time) -> Self {
        Self { bytes, arrived_at, copy: OnceCell::new() }
    }

    pub(crate) fn arrived_at(&self) -> Time {
        self.arrived_at
    }

    pub(crate) fn bytes(&self) -> &[u8] {
        self.bytes
    }

    /// A copy to keep, which all who ask share. A slice of the link's read buffer would keep that
    /// whole buffer alive for as long as one slow player.
    pub(crate) fn to_shared(&self) -> Bytes {
        self.copy.get_or_init(|| Bytes::copy_from_slice(self.bytes)).clone()
    }
}
