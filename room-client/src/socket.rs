//! Opens a connection to an edge, over TLS for a `wss://` or `https://` URL.

use std::error::Error;

use hyper::Uri;
use tls::{Authorities, Connector};
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::net::TcpStream;
use tokio_tungstenite::tungstenite::client::IntoClientRequest;
use tokio_tungstenite::tungstenite::protocol::WebSocketConfig;
use tokio_tungstenite::{WebSocketStream, client_async_with_config};

pub(crate) trait Stream: AsyncRead + AsyncWrite + Unpin + Send {}
impl<T: AsyncRead + AsyncWrite + Unpin + Send> Stream for T {}

pub(crate) type Socket = WebSocketStream<Box<dyn Stream>>;
pub(crate) type AnyError = Box<dyn Error + Send + Sync>;

/// The caller bounds the wait.
pub(crate) async fn connect(uri: &Uri) -> Result<Box<dyn Stream>, AnyError> {
    let is_secure = matches!(uri.scheme_str(), Some("wss" | "https"));
    let host = uri.host().unwrap_or_default().trim_matches(['[', ']']);
    let port = uri.port_u16().unwrap_or(if is_secure { 443 } else { 80 });
    let plain = TcpStream::connect((host, port)).await?;
    plain.set_nodelay(true)?;
    if !is_secure {
        return Ok(Box::new(plain));
    }
    Ok(Box::new(Connector::new(Authorities::system()).connect(host, plain).await?))
}

/// The same, and makes it a WebSocket.
pub(crate) async fn open(
    request: impl IntoClientRequest,
    config: WebSocketConfig,
) -> Result<Socket, AnyError> {
    let request = request.into_client_request()?;
    let stream = connect(request.uri()).await?;
    Ok(client_async_with_config(request, stream, Some(config)).await?.0)
}
