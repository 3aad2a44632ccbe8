//! The edge. It owns the players' sockets, so that they outlive any instance, and keeps nothing
//! that it cannot rebuild from the store.
//!
//! The crate `fleet` holds the state machines; everything else is their I/O.
//!
//! Internal to roomd: nothing here is a stable Rust API.

#![allow(clippy::disallowed_methods, reason = "this crate does I/O")]

mod admin;
mod config;
mod lifecycle;
mod links;
mod serve;
mod state;
mod supervise;
mod token;
mod watch;

pub use config::{Auth, Config, Limits};
pub use lifecycle::{EdgeError, Running, start};
pub use serve::{FrameReader, Incoming};
pub use token::sign_token;
