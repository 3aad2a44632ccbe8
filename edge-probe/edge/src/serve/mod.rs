//! The player listener: joins, quick-match, and the game's page.

mod auth;
mod frames;
mod join;
mod outbox;
mod page;
mod quick_match;
mod socket;
mod websocket;

use std::convert::Infallible;
use std::sync::Arc;

use axum::Router;
use axum::routing::{any, get, post};

pub use frames::{FrameReader, Incoming};
pub(crate) use outbox::Outbox;
pub(crate) use page::PageCache;

use crate::state::Edge;

/// Sockets beyond the limit that may be open just to be told so.
pub(crate) const REFUSALS_MAX: usize = 256;
/// Connections that have not become WebSockets. Each has ten seconds for its request.
const HTTP_CONNECTIONS_MAX: usize = 8192;

pub(crate) async fn serve(listener: tokio::net::TcpListener, edge: Arc<Edge>) -> Infallible {
    let router = Router::new()
        .route("/v1/rooms/{room}/join", get(join::join))
        .route("/v1/rooms//join", get(join::join))
        .route("/v1/match", post(quick_match::reserve).options(quick_match::preflight))
        .route("/v1/client.js", get(page::client_module))
        .route("/v1/client/{module}", get(page::client_module))
        .route(
            "/v1/{*rest}",
            any(async || roomd_http::ApiError::not_found("there is no such route")),
        )
        .route("/", get(page::public_file))
        .route("/{*path}", get(page::public_file));
    let tls = edge.config.tls.clone();
    let router = roomd_http::with_error_pages(router.with_state(edge));
    roomd_http::accept_loop(listener, HTTP_CONNECTIONS_MAX, |stream, peer| {
        let (tls, router) = (tls.clone(), router.clone());
        async move {
            let Some(tls) = tls else {
                return roomd_http::serve_connection(stream, peer, router).await;
            };
            // Boxed, so that a plain connection's task does not carry room for a handshake.
            let secured =
                Box::pin(tokio::time::timeout(wire::limits::HANDSHAKE, tls.accept(stream)));
            if let Ok(Ok(stream)) = secured.await {
                roomd_http::serve_connection(Box::new(stream), peer, router).await;
            }
        }
    })
    .await
}
