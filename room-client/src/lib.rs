//! A client for roomd rooms.
//!
//! [`Client`] keeps a socket to a room, connects again when it is lost, and sends again the actions
//! that were not answered. Its [`Session`] holds the client's copy of the world, predicts the
//! player's character, and reports what that costs. A session does no I/O and reads no clock, so a
//! game engine with sockets of its own can use it alone.
//!
//! ```no_run
//! use room_client::{Client, Controls, Credentials, Event, Options};
//! use serde_json::json;
//!
//! # async fn play() -> Result<(), Box<dyn std::error::Error>> {
//! let options = Options::new("http://127.0.0.1:7700", "lobby", Credentials::Name("ada".into()));
//! let mut client = Client::new(options)?;
//! let tile = json!({"asset": "stone", "position": [0, 0, 0]});
//! client.session_mut().act("engine.place", json!({"tiles": [tile]}))?;
//! loop {
//!     match client.next_event().await? {
//!         Event::InputDue => client.input(Controls { movement: [1.0, 0.0], ..Controls::default() }),
//!         Event::Answer { outcome, .. } => println!("saved: {outcome:?}"),
//!         _ => {}
//!     }
//! }
//! # }
//! ```
//!
//! A [`Lobby`] finds a room: from the list, or by quick-match.
//!
//! The default feature `bots` adds the module of that name, for load tests and drills.

#![warn(missing_docs)]

mod actions;
#[cfg(feature = "bots")]
pub mod bots;
mod client;
mod event;
mod health;
mod interpolation;
mod lobby;
mod options;
mod pacing;
mod prediction;
mod session;
mod socket;

pub use actions::{ActionError, ActionId, SendError};
pub use client::Client;
pub use event::Event;
pub use lobby::{ListedRoom, Lobby, LobbyError, Wish};
pub use options::{BadOptions, Credentials, Options, TokenSource};
pub use prediction::{Controls, Misprediction, PredictionStats};
pub use session::Session;
pub use wire::close::Close;
pub use wire::{Commit, Encoding, Entities, EntityState, StateHeader, Tile, Welcome};
pub use wire::{EntityId, TileId};
