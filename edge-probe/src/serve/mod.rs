//! The player listener: joins, quick-match, and the game's page.

mod auth;
mod join;
mod outbox;
mod page;
mod quick_match;
mod socket;

use std::convert::Infallible;
use std::sync::Arc;

use axum::Router;
use axum::routing::{any, get, post};

pub use auth::sign_token;
pub(crate) use outbox::Outbox;
pub(crate) use page::PageCache;

use crate::edge::Edge;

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
            any(async || admin_http::ApiError::not_found("there is no such route")),
        )
        .route("/", get(page::public_file))
        .route("/{*path}", get(page::public_file));
    let router = admin_http::with_error_pages(router.with_state(edge));
    admin_http::accept_loop(listener, HTTP_CONNECTIONS_MAX, |stream, peer| {
        admin_http::serve_connection(stream, peer, router.clone())
    })
    .await
}
