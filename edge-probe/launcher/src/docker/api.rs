//! HTTP over the engine's Unix socket, with one connection for each call.

use std::time::Duration;

use http_body_util::{BodyExt, Limited};
use hyper::body::Incoming;
use hyper::{Method, Request, Response, StatusCode, header};
use hyper_util::rt::TokioIo;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::Value;
use tokio::net::UnixStream;
use tokio::time::timeout;

/// A busy engine takes seconds to create a container.
const CALL_TIMEOUT: Duration = Duration::from_secs(30);
/// The longest answer is a list of one edge's containers, at a few kilobytes each.
const ANSWER_BYTES_MAX: usize = 16 * 1024 * 1024;
/// An image's name goes into a path with its slashes and its tag.
const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'/').remove(b':').remove(b'-').remove(b'.');

/// The engine did not do what it was asked.
#[derive(Debug, thiserror::Error)]
pub enum EngineError {
    #[error("DOCKER_HOST must be a unix:// socket on this machine, but is `{0}`")]
    NotLocal(String),
    #[error("no Docker engine answers at {address} ({cause}); start one, or set DOCKER_HOST")]
    Absent { address: String, cause: String },
    #[error("the Docker engine has no image `{0}`; build it or pull it first")]
    NoImage(String),
    #[error("Docker responded with status code {}: {message}", status.as_u16())]
    Refused { status: StatusCode, message: String },
    #[error("{0}")]
    Failed(String),
}

impl EngineError {
    pub(super) fn failed(cause: impl ToString) -> Self {
        Self::Failed(cause.to_string())
    }
}

/// Makes text safe for a path or a query.
pub(super) fn escaped(text: &str) -> String {
    utf8_percent_encode(text, ESCAPED).to_string()
}

/// Where an engine listens, and which version of the API it speaks.
#[derive(Clone)]
pub(super) struct Api {
    socket: String,
    /// Such as `/v1.41`.
    prefix: String,
}

impl Api {
    /// Asks the engine for its version of the API. The calls used here are the same in all versions.
    pub(super) async fn connect(socket: &str) -> Result<Self, EngineError> {
        let mut api = Self { socket: socket.into(), prefix: String::new() };
        let answer = api.call(Method::GET, "/version", None).await?;
        let Some(version) = answer["ApiVersion"].as_str() else {
            return Err(EngineError::failed("it names no API version"));
        };
        api.prefix = format!("/v{}", escaped(version));
        Ok(api)
    }

    /// Makes a call and reads its answer, which is `null` if it has no body.
    pub(super) async fn call(
        &self,
        method: Method,
        path: &str,
        body: Option<&Value>,
    ) -> Result<Value, EngineError> {
        let body = body.map(Value::to_string).unwrap_or_default();
        let request = self.request(method, path).header(header::CONTENT_TYPE, "application/json");
        let response = self.send(request.body(body).map_err(EngineError::failed)?).await?;
        read_json(response).await
    }

    /// Starts a call whose answer goes on for as long as the caller reads it.
    pub(super) async fn stream(&self, path: &str) -> Result<Incoming, EngineError> {
        let request = self.request(Method::GET, path).body(String::new());
        let response = self.send(request.map_err(EngineError::failed)?).await?;
        Ok(response.into_body())
    }

    /// Makes a call after which the connection carries raw bytes in both directions.
    pub(super) async fn upgrade(
        &self,
        path: &str,
    ) -> Result<hyper::upgrade::Upgraded, EngineError> {
        let request = self
            .request(Method::POST, path)
            .header(header::CONNECTION, "Upgrade")
            .header(header::UPGRADE, "tcp")
            .body(String::new());
        let response = self.send(request.map_err(EngineError::failed)?).await?;
        hyper::upgrade::on(response).await.map_err(EngineError::failed)
    }

    fn request(&self, method: Method, path: &str) -> hyper::http::request::Builder {
        let uri = format!("{}{path}", self.prefix);
        Request::builder().method(method).uri(uri).header(header::HOST, "docker")
    }

    async fn send(&self, request: Request<String>) -> Result<Response<Incoming>, EngineError> {
        let exchange = async {
            let stream = UnixStream::connect(&self.socket).await.map_err(EngineError::failed)?;
            let handshake = hyper::client::conn::http1::handshake(TokioIo::new(stream));
            let (mut sender, connection) = handshake.await.map_err(EngineError::failed)?;
            tokio::spawn(connection.with_upgrades());
            sender.send_request(request).await.map_err(EngineError::failed)
        };
        let response = timeout(CALL_TIMEOUT, exchange).await.map_err(|_| too_slow())??;

        let status = response.status();
        if status.is_client_error() || status.is_server_error() {
            let answer = read_json(response).await.unwrap_or_default();
            let message = answer["message"].as_str().unwrap_or_default().into();
            return Err(EngineError::Refused { status, message });
        }
        Ok(response)
    }
}

async fn read_json(response: Response<Incoming>) -> Result<Value, EngineError> {
    let body = Limited::new(response.into_body(), ANSWER_BYTES_MAX).collect();
    let body = timeout(CALL_TIMEOUT, body).await.map_err(|_| too_slow())?;
    let bytes = body.map_err(EngineError::failed)?.to_bytes();
    if bytes.is_empty() {
        return Ok(Value::Null);
    }
    serde_json::from_slice(&bytes).map_err(EngineError::failed)
}

fn too_slow() -> EngineError {
    EngineError::failed(format!("the Docker engine gave no answer in {} s", CALL_TIMEOUT.as_secs()))
}
