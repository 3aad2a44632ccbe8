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
    /// With `false`, a room that does not exist is not made, and the client ends with 4005. It is for invitations.
    pub create: bool,
    /// Watch, with no seat, no character and no actions.
    pub spectate: bool,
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
            create: true,
            spectate: false,
            encoding: Encoding::Binary,
            latency: Duration::ZERO,
            jitter: Duration::ZERO,
        }
    }

    /// Checks the options, and returns the URL of the room's WebSocket.
    pub(crate) fn join_url(&self) -> Result<String, BadOptions> {
        let room: RoomId = self.room.parse().map_err(bad_id)?;
        let mut query = self.credentials.query()?;
        query.push("resume=1".into());
        if !self.create {
            query.push("create=0".into());
        }
        if self.spectate {
            query.push("spectate=1".into());
        }
        let base = base_url(&self.url, "ws")?;
        Ok(format!("{base}/v1/rooms/{room}/join?{}", query.join("&")))
    }
}

impl Credentials {
    /// The parameters that say who the player is. A token goes into a header instead.
    pub(crate) fn query(&self) -> Result<Vec<String>, BadOptions> {
        let Self::Name(name) = self else { return Ok(Vec::new()) };
        name.parse::<PlayerId>().map_err(bad_id)?;
        Ok(vec![format!("player={}", utf8_percent_encode(name, NON_ALPHANUMERIC))])
    }
}

fn bad_id(error: wire::BadId) -> BadOptions {
    BadOptions(error.to_string())
}

/// An edge's URL with `scheme`, or with its secure twin.
pub(crate) fn base_url(url: &str, scheme: &str) -> Result<String, BadOptions> {
    match url.trim_end_matches('/').split_once("://") {
        Some(("http" | "ws", rest)) => Ok(format!("{scheme}://{rest}")),
        Some(("https" | "wss", rest)) => Ok(format!("{scheme}s://{rest}")),
        _ => Err(BadOptions(format!("`{url}` is not an http:// or https:// URL"))),
    }
}

/// The URL, the room's id or the player's name is not valid.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct BadOptions(String);
