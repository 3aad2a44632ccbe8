//! The WebSocket handshake. A refused join is upgraded and then closed, because browsers hide statuses.

use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::UNIX_EPOCH;

use axum::body::Body;
use axum::extract::{Request, State};
use axum::http::request::Parts;
use axum::http::{StatusCode, header};
use axum::response::Response;
use hyper::upgrade::OnUpgrade;
use link::Join;
use percent_encoding::percent_decode_str;
use roomd_http::ApiError;
use tungstenite::handshake::server::create_response_with_body;
use wire::close::{self, Close};
use wire::{Encoding, RoomId, limits};

use super::websocket::WebSocket;
use super::{REFUSALS_MAX, auth, socket};
use crate::state::Edge;

pub(super) async fn join(
    State(edge): State<Arc<Edge>>,
    request: Request,
) -> Result<Response, ApiError> {
    let not_websocket = |cause: &dyn std::fmt::Display| {
        ApiError::new(
            StatusCode::UPGRADE_REQUIRED,
            "websocket_required",
            format!("a room is joined by WebSocket: {cause}"),
        )
    };
    let mut response =
        create_response_with_body(&request, Body::empty).map_err(|error| not_websocket(&error))?;
    let (mut request, _) = request.into_parts();
    let upgrade: OnUpgrade = request
        .extensions
        .remove()
        .ok_or_else(|| not_websocket(&"the connection cannot be upgraded"))?;
    let slot = edge
        .sockets
        .clone()
        .try_acquire_owned()
        .map_err(|_| ApiError::unavailable("this edge has too many sockets"))?;

    let offered = || auth::offered_protocols(&request.headers);
    let encoding = offered()
        .find_map(|name| Encoding::ALL.into_iter().find(|encoding| encoding.subprotocol() == name));
    // A browser drops a socket on which none of its offers was taken up.
    let chosen =
        encoding.map(Encoding::subprotocol).or(offered().find(|name| name.starts_with("bearer.")));
    if let Some(value) = chosen.and_then(|name| name.parse().ok()) {
        response.headers_mut().insert(header::SEC_WEBSOCKET_PROTOCOL, value);
    }

    let encoding = encoding.unwrap_or(Encoding::Json);
    let admission = admit(&edge, &request, encoding);
    tokio::spawn(async move {
        if let Ok(Ok(upgraded)) = tokio::time::timeout(limits::HANDSHAKE, upgrade).await {
            socket::run(edge, WebSocket::new(upgraded, encoding), admission).await;
        }
        drop(slot);
    });
    Ok(response)
}

fn admit(edge: &Edge, request: &Parts, encoding: Encoding) -> Result<Box<Join>, Close> {
    let room = percent_decode_str(request.uri.path().split('/').nth(3).unwrap_or_default())
        .decode_utf8_lossy();
    let room: RoomId =
        room.parse().map_err(|error: wire::BadId| Close::new(close::POLICY, error.to_string()))?;
    let identity = auth::identify(&edge.config, request, Some(&room))?;
    if edge.is_closing.load(Ordering::Acquire) {
        return Err(crate::lifecycle::restarting());
    }
    if edge.sockets.available_permits() < REFUSALS_MAX {
        return Err(Close::new(close::TRY_LATER, "this edge has too many sockets"));
    }
    if !edge.state.lock().router.has_room(&room) {
        identity.open_room(edge)?;
    }
    Ok(Box::new(Join {
        room,
        player: identity.player,
        encoding,
        claims: identity.claims,
        ticket: None,
        opened_at_micros: UNIX_EPOCH.elapsed().ok().map(|time| time.as_micros() as u64),
    }))
}
