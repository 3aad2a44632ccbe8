//! The writing halves of an instance's links.
//!
//! They stand apart from the egress thread so that the supervisor can send the last words even
//! when that thread is the one that died. No write ever blocks.

use std::io::{ErrorKind, Write};
use std::net::{Shutdown, TcpStream};
use std::sync::Arc;
use std::time::{Duration, Instant};

use bytes::{Buf, BytesMut};
use link::ToEdge;
use link::worker::LinkId;
use parking_lot::Mutex;
use rustc_hash::FxHashMap;

/// An edge always reads, so one that is this far behind is gone. Its players attach again.
const UNSENT_BYTES_MAX: usize = 128 * 1024 * 1024;
/// A buffer that a burst has grown beyond this is given back.
pub(crate) const IDLE_BYTES_MAX: usize = 256 * 1024;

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
pub(crate) struct OpenLink(Links, LinkId);

impl OpenLink {
    pub(crate) fn id(&self) -> LinkId {
        self.1
    }
}

impl Drop for OpenLink {
    fn drop(&mut self) {
        self.0.0.lock().writers.remove(&self.1);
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
        let greeting = [ToEdge::Accepted { version }, ToEdge::Alive].each_ref().map(control_frame);
        let mut writer = Writer { socket, unsent: greeting.concat()[..].into() };
        writer.flush();
        let mut table = self.0.lock();
        table.last_id += 1;
        let id = LinkId(table.last_id);
        table.writers.insert(id, writer);
        OpenLink(self.clone(), id)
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

    /// Queues whole frames on one link. `false` if the link is gone.
    pub fn queue(&self, link: LinkId, frames: &[u8]) -> bool {
        self.0.lock().writers.get_mut(&link).map(|writer| writer.queue(frames)).is_some()
    }

    /// Queues a message on every link.
    pub fn queue_to_all(&self, message: &ToEdge) {
        let frame = control_frame(message);
        self.0.lock().writers.values_mut().for_each(|writer| writer.queue(&frame));
    }

    /// Writes what the sockets take. `true` if nothing is left.
    pub fn flush(&self) -> bool {
        let mut table = self.0.lock();
        table.writers.values_mut().for_each(Writer::flush);
        table.writers.values().all(|writer| writer.unsent.is_empty())
    }

    /// Sends a last message on every link, after which nothing more is sent. With `discard`, what
    /// is still queued must not go out, so a link that has such frames is only closed.
    pub fn say_farewell(&self, message: &ToEdge, discard: bool) {
        let Some(mut table) = self.0.try_lock_for(Duration::from_millis(50)) else { return };
        let frame = control_frame(message);
        for (_, mut writer) in table.writers.drain() {
            if !discard || writer.unsent.is_empty() {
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
            return self.abandon();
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

    /// The network thread sees the end of the stream, and tells the sim.
    fn abandon(&mut self) {
        self.unsent = BytesMut::new();
        let _ = self.socket.shutdown(Shutdown::Both);
    }
}
