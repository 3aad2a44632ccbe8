//! The edge. It owns the players' sockets, so that they outlive any instance, and keeps nothing
//! that it cannot rebuild from the store.
//!
//! The crate `fleet` holds the state machines, and this crate is their I/O, on three kinds of thread:
//!
//! - The **control thread** is the caller's. It runs the control task, which owns the fleet, and it
//!   answers HTTP. Once a join has become a WebSocket, it hands the connection to the room's shard.
//! - Each **shard** is a thread with its own sockets, routes and links. A player's message meets
//!   no lock and no other thread on its way to an instance, and neither does the answer.
//! - The **mail thread** posts webhooks and carries calls, so that no backend can hold up a join or a probe.
//!
//! Internal to roomd: nothing here is a stable Rust API.

#![allow(clippy::disallowed_methods, reason = "this crate does I/O")]

mod admission;
mod ban_list;
mod config;
mod connection;
mod control;
mod erasure;
mod errands;
mod game_reload;
mod handle;
mod housekeeping;
mod lifecycle;
mod mail;
mod readiness;
mod roster;
mod secrets;
mod serve;
mod shard;
mod store_client;
mod token;
mod transport;
mod webhook_secret;
mod websocket;

pub use config::{Auth, Config, Endpoint, Limits, Login, MailSettings};
pub use handle::{FleetStatus, Handle};
pub use lifecycle::{EdgeError, Running, start};
pub use mail::{Call, Calls, RoomMade};
pub use readiness::{NotReady, Readiness};
pub use roster::StoreHealth;
pub use token::sign_token;
pub use webhook_secret::WebhookSecret;
pub use websocket::{FrameReader, Incoming};
