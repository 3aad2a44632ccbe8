//! An instance's side of its links: reading and validating them, the ack gate, and writing them.
//!
//! [`Egress`] and [`LinkReader`] decide; [`serve_links`] and [`Links`] do the I/O.
//!
//! A tick passes through four modules. `mirror` encodes each changed entity once, `interest` says
//! who sees it, `replica` works out what one client lacks, and `viewer` sends that.
//!
//! Internal to roomd: nothing here is a stable Rust API.

mod board;
mod buffers;
mod delta;
mod egress;
mod gate;
mod ingress;
mod interest;
mod links;
mod mirror;
mod network;
mod replica;
mod room;
mod secrets;
mod viewer;

pub use buffers::LinkBuffers;
pub use egress::{BadMessage, Egress};
pub use ingress::{LinkReader, Read};
pub use links::{Links, Unsent};
pub use network::{NetworkConfig, NetworkError, TickSchedule, serve_links};
