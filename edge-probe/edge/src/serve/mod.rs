//! The player listener: joins, quick-match, the lobby, and the game's page. It runs on the control thread.

mod auth;
mod client_address;
mod context;
mod cors;
mod join;
mod lobby;
mod lobby_cache;
mod matcher;
mod page;
mod page_cache;
mod page_fetch;
mod quick_match;
mod static_file;

use std::convert::Infallible;
use std::sync::Arc;

use axum::Router;
use axum::extract::State;
use axum::routing::{any, get, post};
use roomd_http::ApiError;
use tokio::net::{TcpListener, TcpStream};
use tokio::time::timeout;

pub(crate) use context::Context;
pub(crate) use lobby_cache::Lobby;
pub(crate) use matcher::Matcher;
pub(crate) use page_cache::PageCache;

use crate::connection::Connection;

/// Connections that have not become WebSockets. Each has ten seconds for its first request.
const HTTP_CONNECTIONS_MAX: usize = 8192;

pub(crate) async fn serve(listener: TcpListener, context: Context) -> Infallible {
    type Shared = State<Arc<Context>>;
    let auth = context.auth.clone();
    let router = Router::new()
        // Many balancers can check only the port that they forward to.
        .route("/livez", get(async |State(context): Shared| context.readiness.livez().await))
        .route("/readyz", get(async |State(context): Shared| context.readiness.readyz().await))
        .route("/v1/rooms/{room}/join", get(join::join))
        .route("/v1/rooms//join", get(join::join))
        .route("/v1/match", post(quick_match::reserve).options(cors::preflight))
        .route("/v1/lobby", get(lobby::list).options(cors::preflight))
        .route("/v1/client.js", get(page::client_module))
        .route("/v1/client/{module}", get(page::client_module))
        .route("/v1/kit.js", get(page::client_module))
        .route("/v1/kit/{module}", get(page::client_module))
        .route("/v1/{*rest}", any(async || ApiError::not_found("there is no such route")))
        .route("/", get(page::public_file))
        .route("/{*path}", get(page::public_file));
    let router = roomd_http::with_error_pages(router.with_state(Arc::new(context)));
    roomd_http::accept_loop(listener, HTTP_CONNECTIONS_MAX, |stream, accepted| {
        let tls = auth.get().tls.clone();
        let router = router.clone();
        async move {
            if let Some(connection) = connect(stream, tls).await {
                roomd_http::serve_connection(connection, accepted, router).await;
            }
        }
    })
    .await
}

/// `None` if the TLS handshake fails.
async fn connect(stream: TcpStream, tls: Option<tls::Acceptor>) -> Option<Connection> {
    let Some(tls) = tls else { return Some(Connection::Plain(stream)) };
    // It is boxed, so that a plain connection's task does not carry room for a handshake.
    let handshake = Box::pin(timeout(wire::limits::HANDSHAKE, tls.accept(stream)));
    match handshake.await {
        Ok(Ok(stream)) => Some(Connection::Tls(Box::new(stream))),
        Ok(Err(_)) | Err(_) => None,
    }
}
