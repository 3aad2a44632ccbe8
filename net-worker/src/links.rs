//! The writing halves of an instance's links.
//!
//! They stand apart from the egress thread so that the supervisor can send a death report even
//! when that thread is the one that died. No write ever blocks.

#![expect(clippy::disallowed_methods, reason = "this module does I/O")]

use std::io::{ErrorKind, Write};
use std::net::{Shutdown, TcpStream};
use std::sync::Arc;
use std::time::{Duration, Instant};

use bytes::{Buf, BytesMut};
use link::ToEdge;
use link::worker::LinkId;
use parking_lot::Mutex;
use rustc_hash::FxHashMap;

use crate::buffers::IDLE_BYTES_MAX;

/// An edge always reads, so one that is this far behind is gone. Its players attach again.
const UNSENT_BYTES_MAX: usize = 128 * 1024 * 1024;
/// A dying process waits this long for the table's lock, which a stuck thread may hold.
const CLOSE_LOCK_TIMEOUT: Duration = Duration::from_millis(50);

/// What becomes of the frames that are still queued when the links are closed.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Unsent {
    /// They go out ahead of the last message, as far as the socket takes them.
    Send,
    /// They must not go out. A link that has some gets no last message either, since a part of a
    /// frame may have been written.
    Discard,
}

/// Every open link.
#[derive(Clone, Default)]
pub struct Links(Arc<Mutex<Table>>);

#[derive(Default)]
struct Table {
    last_id: u64,
    writers: FxHashMap<LinkId, Writer>,
    last_refusal: Option<Instant>,
}

struct Writer {
    socket: TcpStream,
    unsent: BytesMut,
}

/// Closes its link when dropped.
pub(crate) struct OpenLink {
    links: Links,
    id: LinkId,
}

impl OpenLink {
    pub(crate) fn id(&self) -> LinkId {
        self.id
    }
}

impl Drop for OpenLink {
    fn drop(&mut self) {
        self.links.0.lock().writers.remove(&self.id);
    }
}

pub(crate) fn control_frame(message: &ToEdge) -> Vec<u8> {
    let mut frame = Vec::new();
    link::write_control(&mut frame, message);
    frame
}

impl Links {
    /// Adds a link whose hello was good, and tells the edge so. `socket` must not block.
    pub(crate) fn open(&self, socket: TcpStream, version: u32) -> OpenLink {
        let mut writer = Writer { socket, unsent: BytesMut::new() };
        writer.queue(&control_frame(&ToEdge::Accepted { version }));
        writer.queue(&control_frame(&ToEdge::Alive));
        writer.flush();
        let mut table = self.0.lock();
        table.last_id += 1;
        let id = LinkId(table.last_id);
        table.writers.insert(id, writer);
        OpenLink { links: self.clone(), id }
    }

    /// An edge has asked for this very instance, and its hello was refused.
    pub(crate) fn note_refusal(&self) {
        self.0.lock().last_refusal = Some(Instant::now());
    }

    /// The time since an edge was last refused.
    pub fn since_refusal(&self) -> Option<Duration> {
        self.0.lock().last_refusal.map(|at| at.elapsed())
    }

    /// Whether no edge has a link.
    pub fn is_empty(&self) -> bool {
        self.0.lock().writers.is_empty()
    }

    /// Queues whole frames on one link. Returns whether the link still exists.
    pub fn queue(&self, link: LinkId, frames: &[u8]) -> bool {
        let mut table = self.0.lock();
        let Some(writer) = table.writers.get_mut(&link) else { return false };
        writer.queue(frames);
        true
    }

    /// Queues a message on every link.
    pub fn queue_to_all(&self, message: &ToEdge) {
        let frame = control_frame(message);
        for writer in self.0.lock().writers.values_mut() {
            writer.queue(&frame);
        }
    }

    /// Writes what the sockets take. Returns whether that was everything.
    pub fn flush(&self) -> bool {
        let mut table = self.0.lock();
        for writer in table.writers.values_mut() {
            writer.flush();
        }
        table.writers.values().all(|writer| writer.unsent.is_empty())
    }

    /// Sends a message on every link at once, unless a thread that is stuck holds the links.
    pub fn try_send_to_all(&self, message: &ToEdge) {
        let Some(mut table) = self.0.try_lock_for(CLOSE_LOCK_TIMEOUT) else { return };
        let frame = control_frame(message);
        for writer in table.writers.values_mut() {
            writer.queue(&frame);
            writer.flush();
        }
    }

    /// Sends a last message on every link, after which nothing more is sent.
    pub fn close_all(&self, last_message: &ToEdge, unsent: Unsent) {
        let Some(mut table) = self.0.try_lock_for(CLOSE_LOCK_TIMEOUT) else { return };
        let frame = control_frame(last_message);
        for (_, mut writer) in table.writers.drain() {
            if unsent == Unsent::Send || writer.unsent.is_empty() {
                writer.queue(&frame);
                writer.flush();
            }
            let _ = writer.socket.shutdown(Shutdown::Write);
        }
    }
}

impl Writer {
    fn queue(&mut self, frames: &[u8]) {
        if self.unsent.len() + frames.len() > UNSENT_BYTES_MAX {
            self.abandon();
            return;
        }
        self.unsent.extend_from_slice(frames);
    }

    fn flush(&mut self) {
        let was_large = self.unsent.capacity() > IDLE_BYTES_MAX;
        while !self.unsent.is_empty() {
            match self.socket.write(&self.unsent) {
                Ok(written @ 1..) => self.unsent.advance(written),
                Err(error)
                    if matches!(error.kind(), ErrorKind::WouldBlock | ErrorKind::Interrupted) =>
                {
                    return;
                }
                Ok(0) | Err(_) => self.abandon(),
            }
        }
        if was_large {
            self.unsent = BytesMut::new();
        }
    }

    /// Ends the link. The network thread then sees the end of the stream, and tells the sim.
    fn abandon(&mut self) {
        self.unsent = BytesMut::new();
        let _ = self.socket.shutdown(Shutdown::Both);
    }
}
