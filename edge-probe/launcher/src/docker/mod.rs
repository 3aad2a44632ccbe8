//! The few calls of Docker's API that the container launcher needs.
//!
//! The engine must be on this machine, because instances share its network. A generated client for
//! the whole API would add about a minute to roomd's build.

mod api;
mod engine;
mod streams;

pub use api::EngineError;
pub use engine::Engine;
pub(crate) use engine::{ContainerExit, EDGE_LABEL};
pub(crate) use streams::{Attachment, OutputReader, Stream};
