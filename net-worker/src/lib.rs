//! An instance's side of its links: reading and validating them, the ack gate, and writing them.
//!
//! [`Egress`] and [`LinkReader`] decide; [`serve_links`] and [`Links`] do the I/O.
//!
//! Internal to roomd: nothing here is a stable Rust API.

#![allow(clippy::disallowed_methods, reason = "this crate does I/O")]

mod egress;
mod gate;
mod ingress;
mod links;
mod mirror;
mod network;
mod viewer;

pub use egress::{BadMessage, Egress, LinkBuffers};
pub use ingress::{LinkReader, Read};
pub use links::Links;
pub use network::{NetworkConfig, NetworkError, serve_links};
