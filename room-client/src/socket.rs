//! Opens a WebSocket, over TLS for a `wss://` URL.

use std::error::Error;

use tls::{Authorities, Connector};
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::net::TcpStream;
use tokio_tungstenite::tungstenite::client::IntoClientRequest;
use tokio_tungstenite::tungstenite::protocol::WebSocketConfig;
use tokio_tungstenite::{WebSocketStream, client_async_with_config};

pub(crate) trait Stream: AsyncRead + AsyncWrite + Unpin + Send {}
impl<T: AsyncRead + AsyncWrite + Unpin + Send> Stream for T {}

pub(crate) type Socket = WebSocketStream<Box<dyn Stream>>;

/// The caller bounds the wait.
pub(crate) async fn open(
    request: impl IntoClientRequest,
    config: WebSocketConfig,
) -> Result<Socket, Box<dyn Error + Send + Sync>> {
    let request = request.into_client_request()?;
    let is_secure = request.uri().scheme_str() == Some("wss");
    let host = request.uri().host().unwrap_or_default().trim_matches(['[', ']']);
    let port = request.uri().port_u16().unwrap_or(if is_secure { 443 } else { 80 });
    let plain = TcpStream::connect((host, port)).await?;
    plain.set_nodelay(true)?;
    let stream: Box<dyn Stream> = if is_secure {
        Box::new(Connector::new(Authorities::system()).connect(host, plain).await?)
    } else {
        Box::new(plain)
    };
    Ok(client_async_with_config(request, stream, Some(config)).await?.0)
}
