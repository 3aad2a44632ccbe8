//! Finds a room to join: in the lobby's list, or by quick-match.

use std::time::Duration;

use bytes::Bytes;
use http_body_util::{BodyExt, Full, Limited};
use hyper::{Method, Request, Uri, header};
use hyper_util::rt::TokioIo;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};
use tokio::time::timeout;

use crate::options::{BadOptions, Credentials, base_url};
use crate::socket::{self, AnyError};

/// Longer than an edge's own wait for the store.
const TIMEOUT: Duration = Duration::from_secs(15);
/// A full lobby fits several times.
const ANSWER_BYTES_MAX: usize = 8 * 1024 * 1024;

/// One player's way to find rooms on one edge.
#[derive(Clone)]
pub struct Lobby {
    base: String,
    query: String,
    credentials: Credentials,
}

/// A room that its game has listed.
#[derive(Debug, Clone, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct ListedRoom {
    /// For [`Options::new`](crate::Options::new).
    pub room_id: String,
    /// The seats that are taken.
    pub players: usize,
    /// All of its seats.
    pub max_players: usize,
    /// What the game gave to `room.list`.
    pub meta: Value,
}

/// What a player asks of quick-match.
#[derive(Debug, Clone)]
pub struct Wish(Value);

impl Wish {
    /// Any open room of a queue.
    pub fn new(queue: &str) -> Self {
        Self(json!({"queue": queue}))
    }

    /// A room of one of the game's further kinds.
    pub fn kind(self, kind: &str) -> Self {
        self.with("kind", json!(kind))
    }

    /// All who give one `code` get one room, with `size` seats for them.
    pub fn party(self, code: &str, size: usize) -> Self {
        self.with("party", json!({"code": code, "size": size}))
    }

    /// An object for `onCreate`, if this request makes the room.
    pub fn options(self, options: Value) -> Self {
        self.with("options", options)
    }

    fn with(mut self, key: &str, value: Value) -> Self {
        self.0[key] = value;
        self
    }
}

/// The edge has refused, or cannot be reached. It is safe to ask again.
#[derive(Debug, Clone, PartialEq, Eq, Deserialize, thiserror::Error)]
#[error("{code}: {message}")]
#[non_exhaustive]
pub struct LobbyError {
    /// For programs: the edge's own code, or `unavailable`.
    pub code: String,
    /// For people.
    pub message: String,
}

fn unavailable(cause: impl ToString) -> LobbyError {
    LobbyError { code: "unavailable".into(), message: cause.to_string() }
}

impl Lobby {
    /// `url` is the edge's `playUrl`.
    pub fn new(url: &str, credentials: Credentials) -> Result<Self, BadOptions> {
        Ok(Self {
            base: base_url(url, "http")?,
            query: credentials.query()?.join("&"),
            credentials,
        })
    }

    /// The rooms that are listed, the newest first.
    pub async fn rooms(&self) -> Result<Vec<ListedRoom>, LobbyError> {
        self.ask(Method::GET, "lobby", String::new(), "rooms").await
    }

    /// Reserves a seat, and gives the id of its room.
    pub async fn quick_match(&self, wish: &Wish) -> Result<String, LobbyError> {
        self.ask(Method::POST, "match", wish.0.to_string(), "roomId").await
    }

    /// Gives one key of the answer.
    async fn ask<T: DeserializeOwned>(
        &self,
        method: Method,
        route: &str,
        body: String,
        key: &str,
    ) -> Result<T, LobbyError> {
        let answer = timeout(TIMEOUT, self.send(method, route, body)).await;
        let answer = answer.map_err(unavailable)?.map_err(unavailable)?;
        T::deserialize(&answer[key]).map_err(|error| {
            LobbyError::deserialize(&answer["error"]).unwrap_or(unavailable(error))
        })
    }

    async fn send(&self, method: Method, route: &str, body: String) -> Result<Value, AnyError> {
        let uri: Uri = format!("{}/v1/{route}?{}", self.base, self.query).parse()?;
        let mut request = Request::builder()
            .method(method)
            .uri(uri.path_and_query().map_or("/", |path| path.as_str()))
            .header(header::HOST, uri.authority().map_or("", |host| host.as_str()))
            .header(header::CONTENT_TYPE, "application/json");
        if let Credentials::Token(source) = &self.credentials {
            request = request.header(header::AUTHORIZATION, format!("Bearer {}", source().await?));
        }
        let stream = TokioIo::new(socket::connect(&uri).await?);
        let (mut sender, connection) = hyper::client::conn::http1::handshake(stream).await?;
        // It ends once the sender is dropped.
        tokio::spawn(connection);
        let response = sender.send_request(request.body(Full::new(Bytes::from(body)))?).await?;
        let status = response.status();
        let body = Limited::new(response.into_body(), ANSWER_BYTES_MAX).collect().await?.to_bytes();
        serde_json::from_slice(&body).map_err(|_| format!("the edge answered {status}").into())
    }
}
