//! The frames that the egress thread has encoded, until it hands them to their links.

use link::worker::{Conn, LinkId};
use link::{Detach, ToEdge};
use rustc_hash::FxHashMap;

/// A buffer that a burst has grown beyond this gives its memory back.
pub(crate) const IDLE_BYTES_MAX: usize = 256 * 1024;

/// Whole frames that wait to be written, by link.
#[derive(Debug, Default)]
pub struct LinkBuffers(FxHashMap<LinkId, Vec<u8>>);

impl LinkBuffers {
    /// The buffer to which one link's frames are appended.
    pub(crate) fn buffer(&mut self, link: LinkId) -> &mut Vec<u8> {
        self.0.entry(link).or_default()
    }

    /// Tells the edge that an attachment has ended.
    pub(crate) fn detach(&mut self, conn: Conn, why: Detach) {
        link::write_control(self.buffer(conn.link), &ToEdge::Detached { conn: conn.id, why });
    }

    /// Hands each link's frames to `write`, which says whether the link still exists.
    pub fn drain(&mut self, mut write: impl FnMut(LinkId, &[u8]) -> bool) {
        self.0.retain(|link, frames| {
            let exists = write(*link, frames);
            frames.clear();
            frames.shrink_to(IDLE_BYTES_MAX);
            exists
        });
    }
}
