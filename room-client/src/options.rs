//! Where a client connects, and as whom.

use std::pin::Pin;
use std::sync::Arc;
use std::time::Duration;

use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use wire::{Encoding, PlayerId, RoomId};

/// Gives a join token. It is asked before each connection, so the token can always be fresh.
pub type TokenSource =
    Arc<dyn Fn() -> Pin<Box<dyn Future<Output = Result<String, String>> + Send>> + Send + Sync>;

/// Who the player is.
#[derive(Clone)]
#[non_exhaustive]
pub enum Credentials {
    /// A name, where the edge lets anonymous players in.
    Name(String),
    /// Signed tokens.
    Token(TokenSource),
}

/// Where and how to connect.
#[derive(Clone)]
#[non_exhaustive]
pub struct Options {
    /// The edge's `playUrl`.
    pub url: String,
    /// The room's id.
    pub room: String,
    /// Who the player is.
    pub credentials: Credentials,
    /// Binary unless it is changed.
    pub encoding: Encoding,
    /// Added to each round trip, to try a game on a slow network.
    pub latency: Duration,
    /// Each round trip varies by up to this much more.
    pub jitter: Duration,
}

impl Options {
    /// The binary encoding, with no added delay.
    pub fn new(url: &str, room: &str, credentials: Credentials) -> Self {
        Self {
            url: url.into(),
            room: room.into(),
            credentials,
            encoding: Encoding::Binary,
            latency: Duration::ZERO,
            jitter: Duration::ZERO,
        }
    }

    /// Checks the options, and returns the URL of the room's WebSocket.
    pub(crate) fn join_url(&self) -> Result<String, BadOptions> {
        let bad_id = |error: wire::BadId| BadOptions(error.to_string());
        let room: RoomId = self.room.parse().map_err(bad_id)?;
        let base = match self.url.trim_end_matches('/').split_once("://") {
            Some(("http" | "ws", rest)) => format!("ws://{rest}"),
            Some(("https" | "wss", rest)) => format!("wss://{rest}"),
            _ => {
                return Err(BadOptions(format!(
                    "`{}` is not an http:// or https:// URL",
                    self.url
                )));
            }
        };
        Ok(match &self.credentials {
            Credentials::Token(_) => format!("{base}/v1/rooms/{room}/join?resume=1"),
            Credentials::Name(name) => {
                name.parse::<PlayerId>().map_err(bad_id)?;
                format!(
                    "{base}/v1/rooms/{room}/join?player={}&resume=1",
                    utf8_percent_encode(name, NON_ALPHANUMERIC)
                )
            }
        })
    }
}

/// The URL, the room's id or the player's name is not valid.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct BadOptions(String);
