//! How an instance names its links, and the attachments on them.

use wire::ConnId;

/// Names one link within an instance. A number is never used twice.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct LinkId(pub u64);

/// Names one attachment within an instance.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Conn {
    pub link: LinkId,
    pub id: ConnId,
}
