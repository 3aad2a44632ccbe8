//! Listening and serving, with a bound on connections and on the time that a request may take to arrive.

use std::convert::Infallible;
use std::io;
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr};
use std::pin::pin;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use axum::Router;
use axum::http::StatusCode;
use axum::http::header::CONTENT_TYPE;
use axum::middleware::map_response;
use axum::response::{IntoResponse, Response};
use hyper::service::{Service, service_fn};
use hyper_util::rt::{TokioIo, TokioTimer};
use hyper_util::service::TowerToHyperService;
use socket2::{Domain, Socket, Type};
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::Semaphore;
use wire::limits;

use crate::ApiError;

/// After an edge's restart all of its players connect within seconds.
const BACKLOG: i32 = 4096;
/// Far more than probes, scrapers and operators need, and few enough to leave descriptors for players.
const ADMIN_CONNECTIONS_MAX: usize = 512;
/// Also the limit on a request's head, which must hold a token.
const BUFFER_BYTES_MAX: usize = 32 * 1024;

/// A balancer that reuses a connection which has just been closed answers 502. Google Cloud's keep
/// theirs for 600 s, and most others for 60 s.
const IDLE_TIMEOUT: Duration = Duration::from_secs(620);

/// Every release says this of a route that it lacks.
pub const NO_SUCH_ROUTE: &str = "there is no such route";

/// A connection that has just been accepted.
#[derive(Debug, Clone, Copy)]
pub struct Accepted {
    peer: Peer,
    /// Half of the listener's connections are taken, so this one may not stay idle for long.
    is_crowded: bool,
}

/// The address of whoever sent a request, as an extension of it.
#[derive(Debug, Clone, Copy)]
pub struct Peer(pub IpAddr);

/// A listener that does not block. `[::]` stands for every address of both families, or of IPv4
/// alone on a kernel without IPv6.
pub fn bind(address: SocketAddr) -> io::Result<std::net::TcpListener> {
    let is_dual = address.ip() == Ipv6Addr::UNSPECIFIED;
    let socket = match Socket::new(Domain::for_address(address), Type::STREAM, None) {
        Err(_) if is_dual => return bind((Ipv4Addr::UNSPECIFIED, address.port()).into()),
        socket => socket?,
    };
    if is_dual {
        socket.set_only_v6(false)?;
    }
    socket.set_reuse_address(true)?;
    socket.set_nonblocking(true)?;
    socket.bind(&address.into())?;
    socket.listen(BACKLOG)?;
    Ok(socket.into())
}

/// Makes a router's own errors look like every other.
pub fn with_error_pages(router: Router) -> Router {
    // Only a path that cannot be read is refused with plain text.
    let bad_path = async |response: Response| {
        let is_text =
            response.headers().get(CONTENT_TYPE).is_some_and(|kind| kind != "application/json");
        if response.status() == StatusCode::BAD_REQUEST && is_text {
            return ApiError::bad_request("the path is not UTF-8").into_response();
        }
        response
    };
    let wrong_method = async || {
        ApiError::new(
            StatusCode::METHOD_NOT_ALLOWED,
            "method_not_allowed",
            "this route has no such method",
        )
    };
    router
        .fallback(async || ApiError::not_found(NO_SUCH_ROUTE))
        .method_not_allowed_fallback(wrong_method)
        .layer(map_response(bad_path))
}

/// Runs `serve` on each connection, and on at most `connections_max` at once.
pub async fn accept_loop<F: Future<Output = ()> + Send + 'static>(
    listener: TcpListener,
    connections_max: usize,
    serve: impl Fn(TcpStream, Accepted) -> F,
) -> Infallible {
    let slots = Arc::new(Semaphore::new(connections_max));
    loop {
        let slot = slots.clone().acquire_owned().await;
        let Ok((stream, address)) = listener.accept().await else {
            // The process is out of descriptors, or the peer has gone already. Neither lasts.
            tokio::time::sleep(Duration::from_millis(50)).await;
            continue;
        };
        let _ = stream.set_nodelay(true);
        let is_crowded = slots.available_permits() < connections_max / 2;
        let serving = serve(stream, Accepted { peer: Peer(address.ip()), is_crowded });
        tokio::spawn(async move {
            serving.await;
            drop(slot);
        });
    }
}

/// Serves one connection until it ends or is upgraded.
pub async fn serve_connection(
    stream: impl AsyncRead + AsyncWrite + Unpin + Send + 'static,
    Accepted { peer, is_crowded }: Accepted,
    router: Router,
) {
    let router = TowerToHyperService::new(router);
    let has_asked = Arc::new(AtomicBool::new(false));
    let note = has_asked.clone();
    let service = service_fn(move |mut request| {
        note.store(true, Ordering::Relaxed);
        request.extensions_mut().insert(peer);
        router.call(request)
    });
    let mut http = hyper::server::conn::http1::Builder::new();
    // To hyper, the wait for a request's head includes the idle time before it.
    http.timer(TokioTimer::new())
        .header_read_timeout(if is_crowded { limits::HANDSHAKE } else { IDLE_TIMEOUT })
        .max_buf_size(BUFFER_BYTES_MAX);
    let mut serving = pin!(http.serve_connection(TokioIo::new(stream), service).with_upgrades());
    let has_ended = tokio::time::timeout(limits::HANDSHAKE, &mut serving).await.is_ok();
    if !has_ended && has_asked.load(Ordering::Relaxed) {
        let _ = serving.await;
    }
}

/// Serves an admin listener.
pub async fn serve(listener: TcpListener, router: Router) -> Infallible {
    accept_loop(listener, ADMIN_CONNECTIONS_MAX, |stream, accepted| {
        serve_connection(stream, accepted, router.clone())
    })
    .await
}

/// The status of `/livez` and `/readyz`.
pub fn health_status(is_healthy: bool) -> StatusCode {
    if is_healthy { StatusCode::OK } else { StatusCode::SERVICE_UNAVAILABLE }
}

/// The answer of `/metrics`.
pub fn metrics_page(text: String) -> impl IntoResponse {
    ([(CONTENT_TYPE, "text/plain; version=0.0.4")], text)
}

/// The answer of `/readyz`: `body`, with `ready` and any `reason` against it.
pub fn readiness(obstacle: Option<&str>, mut body: serde_json::Value) -> Response {
    body["ready"] = obstacle.is_none().into();
    if let Some(reason) = obstacle {
        body["reason"] = reason.into();
    }
    (health_status(obstacle.is_none()), axum::Json(body)).into_response()
}
