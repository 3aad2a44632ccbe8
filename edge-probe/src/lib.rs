//! The edge. It owns the players' sockets, so that they outlive any instance, and keeps nothing
//! that it cannot rebuild from the store.
//!
//! `decide` holds the state machines; everything else is their I/O.
//!
//! Internal to roomd: nothing here is a stable Rust API.

mod admin;
mod config;
pub mod decide;
mod edge;
pub mod launch;
mod lifecycle;
mod link;
mod serve;
mod watch;

pub use config::{Auth, Config, Limits};
pub use lifecycle::{EdgeError, Running, start};
pub use serve::{FrameReader, Incoming, sign_token};
