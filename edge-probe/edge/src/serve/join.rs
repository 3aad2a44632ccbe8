//! The WebSocket handshake, and handing the connection to its room's shard.
//!
//! A refused join is upgraded and then closed, because browsers hide statuses.

use std::fmt::Display;
use std::sync::Arc;
use std::time::{Duration, UNIX_EPOCH};

use axum::body::Body;
use axum::extract::{Request, State};
use axum::http::request::Parts;
use axum::http::{HeaderMap, HeaderValue, StatusCode, header};
use axum::response::Response;
use hyper::upgrade::OnUpgrade;
use hyper_util::rt::TokioIo;
use link::Join;
use percent_encoding::percent_decode_str;
use roomd_http::ApiError;
use tokio::sync::OwnedSemaphorePermit;
use tokio::task::spawn_local;
use tokio::time::timeout;
use tungstenite::handshake::server::create_response_with_body;
use wire::close::{self, Close};
use wire::{Encoding, Protocol, RoomId, limits};

use super::auth::{self, BEARER_PROTOCOL, offered_protocols};
use super::context::Context;
use crate::admission::Assignment;
use crate::connection::Connection;
use crate::websocket::{self, WebSocket};

/// While the store is slow or away, a room that this edge does not know counts as new.
const LOOK_UP_TIMEOUT: Duration = Duration::from_millis(500);

/// A player who may come in.
struct Admitted {
    /// It is boxed, so that the socket's task does not carry room for it while the player plays.
    join: Box<Join>,
    assignment: Assignment,
}

pub(super) async fn join(
    State(context): State<Arc<Context>>,
    request: Request,
) -> Result<Response, ApiError> {
    let mut response = create_response_with_body(&request, Body::empty).map_err(not_websocket)?;
    let (mut request, _) = request.into_parts();
    let Some(upgrade) = request.extensions.remove::<OnUpgrade>() else {
        return Err(not_websocket("the connection cannot be upgraded"));
    };
    let Some(permit) = context.admission.try_open_socket() else {
        websocket::count_refusal(&context.metrics, close::TRY_LATER);
        return Err(ApiError::unavailable("this edge has too many sockets"));
    };

    let offered = first_known_protocol(&request.headers);
    if let Some(protocol) = choose_protocol(&request.headers, offered) {
        response.headers_mut().insert(header::SEC_WEBSOCKET_PROTOCOL, protocol);
    }
    let protocol = offered.unwrap_or(Protocol::Json);
    let admitted = admit(&context, &request, protocol).await;

    tokio::spawn(async move {
        let Some(socket) = finish_upgrade(upgrade, protocol.encoding()).await else { return };
        match admitted {
            Ok(admitted) => hand_over(&context, socket, admitted, permit).await,
            Err(close) => {
                websocket::refuse(socket, close, &context.metrics).await;
                drop(permit);
            }
        }
    });
    Ok(response)
}

fn not_websocket(cause: impl Display) -> ApiError {
    let message = format!("a room is joined by WebSocket: {cause}");
    ApiError::new(StatusCode::UPGRADE_REQUIRED, "websocket_required", message)
}

fn first_known_protocol(headers: &HeaderMap) -> Option<Protocol> {
    let named = |name| Protocol::ALL.into_iter().find(|protocol| protocol.name() == name);
    offered_protocols(headers).find_map(named)
}

/// A browser drops a socket on which none of its offers was taken up, so a token will do.
fn choose_protocol(headers: &HeaderMap, known: Option<Protocol>) -> Option<HeaderValue> {
    let name = match known {
        Some(protocol) => protocol.name(),
        None => offered_protocols(headers).find(|name| name.starts_with(BEARER_PROTOCOL))?,
    };
    name.parse().ok()
}

async fn admit(context: &Context, request: &Parts, protocol: Protocol) -> Result<Admitted, Close> {
    let room = room_in(request.uri.path())?;
    let may_create = read_switch(request, "create")?.unwrap_or(true);
    let is_spectator = read_switch(request, "spectate")?.unwrap_or(false);
    let opened_at_micros = UNIX_EPOCH.elapsed().ok().map(|time| time.as_micros() as u64);
    let identity = auth::identify(context, request, Some(&room)).await?;
    let mut client = identity.client.filter(|_| may_create);
    if client.is_some() && exists(context, &room).await {
        client = None;
    }
    context.bans.check(&identity.player)?;
    let assignment = context.admission.admit(&room, may_create, client.as_deref())?;
    let join = Join {
        room,
        player: identity.player,
        protocol,
        claims: identity.claims,
        ticket: None,
        opened_at_micros,
        may_create,
        is_spectator,
        last_epoch: None,
        resumes: auth::query_value(request, "resume").is_some_and(|value| value == "1"),
    };
    Ok(Admitted { join: Box::new(join), assignment })
}

/// To take a misspelt value for the default would make a room, or take a seat, that no one wanted.
fn read_switch(request: &Parts, key: &str) -> Result<Option<bool>, Close> {
    match auth::query_value(request, key).as_deref() {
        None => Ok(None),
        Some("1" | "true") => Ok(Some(true)),
        Some("0" | "false") => Ok(Some(false)),
        Some(_) => Err(Close::new(close::POLICY, format!("`{key}` must be 0 or 1"))),
    }
}

async fn exists(context: &Context, room: &RoomId) -> bool {
    if context.admission.has_room(room) {
        return true;
    }
    let id = room.clone();
    let row = timeout(LOOK_UP_TIMEOUT, context.store.ask(move |store| store.room(&id))).await;
    matches!(row, Ok(Ok(Some(_))))
}

/// Reads `/v1/rooms/{room}/join` itself, so that a bad name gets a close and not an HTTP error.
fn room_in(path: &str) -> Result<RoomId, Close> {
    let segment = path.split('/').nth(3).unwrap_or_default();
    let name = percent_decode_str(segment).decode_utf8_lossy();
    name.parse().map_err(|error: wire::BadId| Close::new(close::POLICY, error.to_string()))
}

/// Takes the connection back from hyper, once the response has been written.
async fn finish_upgrade(upgrade: OnUpgrade, encoding: Encoding) -> Option<WebSocket> {
    let Ok(Ok(upgraded)) = timeout(limits::HANDSHAKE, upgrade).await else { return None };
    let parts = upgraded.downcast::<TokioIo<Connection>>().expect("hyper was given a Connection");
    Some(WebSocket::new(parts.io.into_inner(), parts.read_buf.to_vec(), encoding))
}

/// If this fails, the connection is dropped, and the client connects again.
async fn hand_over(
    context: &Context,
    socket: WebSocket,
    Admitted { join, assignment }: Admitted,
    permit: OwnedSemaphorePermit,
) {
    let shard = context.shards.get(assignment.shard());
    let handing_over = shard.run(move |shard| {
        let Ok(socket) = socket.move_to_this_thread() else { return };
        let shard = shard.clone();
        spawn_local(async move {
            websocket::play(shard, socket, join, assignment).await;
            drop(permit);
        });
    });
    handing_over.await;
}
