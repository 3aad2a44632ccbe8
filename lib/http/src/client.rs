//! A plain HTTP client for probes and admin calls. Every call has a deadline.

use std::time::Duration;

use bytes::Bytes;
use http_body_util::{BodyExt, Full, Limited};
use hyper::header::{HeaderName, HeaderValue};
use hyper::{HeaderMap, Method, Request, StatusCode, header};
use hyper_util::client::legacy::connect::HttpConnector;
use hyper_util::rt::{TokioExecutor, TokioTimer};
use link::Secret;
use serde_json::Value;

use crate::error::Failure;
use crate::reloadable::Reloadable;

/// The largest file of a game's page fits.
const REPLY_BYTES_MAX: usize = 128 * 1024 * 1024;
/// Shorter than the time after which a server closes an idle connection.
const IDLE_TIMEOUT: Duration = Duration::from_secs(5);

/// Why a call got no answer.
#[derive(Debug, thiserror::Error)]
#[error("{url}: {cause}")]
pub struct ClientError {
    url: String,
    cause: String,
}

/// An answer, of any status.
#[derive(Debug)]
pub struct Reply {
    pub status: StatusCode,
    pub headers: HeaderMap,
    pub body: Bytes,
}

impl Reply {
    /// What went wrong, unless the call succeeded.
    pub fn error_message(&self) -> Option<String> {
        if self.status.is_success() {
            return None;
        }
        match serde_json::from_slice::<Failure>(&self.body) {
            Ok(failure) => Some(failure.error.message),
            Err(_) => Some(self.status.to_string()),
        }
    }
}

/// Keeps connections open between calls.
#[derive(Clone)]
pub struct Client {
    http: hyper_util::client::legacy::Client<HttpConnector, Full<Bytes>>,
    secret: Reloadable<Option<Secret>>,
    headers: HeaderMap,
}

pub(crate) fn root_cause(error: &(dyn std::error::Error + 'static)) -> String {
    std::iter::successors(Some(error), |error| error.source()).last().unwrap_or(error).to_string()
}

impl Client {
    /// Presents `secret` as a bearer token, and its older value if the current one is refused.
    pub fn new(secret: Option<Secret>) -> Self {
        let mut connector = HttpConnector::new();
        connector.set_nodelay(true);
        let mut builder = hyper_util::client::legacy::Client::builder(TokioExecutor::new());
        Self {
            http: builder
                .pool_timer(TokioTimer::new())
                .pool_idle_timeout(IDLE_TIMEOUT)
                .build(connector),
            secret: Reloadable::new(secret),
            headers: HeaderMap::new(),
        }
    }

    /// A client that shares this one's secret, and none of its connections. It is for another thread.
    pub fn with_own_connections(&self) -> Self {
        Self { secret: self.secret.clone(), ..Self::new(None) }
    }

    /// The same client, which sends one more header with each call.
    pub fn with_header(mut self, name: HeaderName, value: HeaderValue) -> Self {
        self.headers.insert(name, value);
        self
    }

    /// This client and its clones present another secret from now on.
    pub fn set_secret(&self, secret: Option<Secret>) {
        self.secret.set(secret);
    }

    /// A `GET`.
    pub async fn get(&self, url: &str, timeout: Duration) -> Result<Reply, ClientError> {
        self.call(Method::GET, url, None, timeout).await
    }

    /// Any call.
    pub async fn call(
        &self,
        method: Method,
        url: &str,
        body: Option<&Value>,
        timeout: Duration,
    ) -> Result<Reply, ClientError> {
        let attempts = async {
            let secret = self.secret.get();
            let mut tokens = secret.iter().flat_map(Secret::accepted);
            let mut reply = self.send(method.clone(), url, body, tokens.next()).await?;
            for older in tokens {
                if reply.status != StatusCode::UNAUTHORIZED {
                    break;
                }
                reply = self.send(method.clone(), url, body, Some(older)).await?;
            }
            Ok(reply)
        };
        let result = match tokio::time::timeout(timeout, attempts).await {
            Ok(result) => result,
            Err(_) => Err(format!("no answer in {} ms", timeout.as_millis())),
        };
        result.map_err(|cause| ClientError { url: url.into(), cause })
    }

    async fn send(
        &self,
        method: Method,
        url: &str,
        body: Option<&Value>,
        token: Option<&str>,
    ) -> Result<Reply, String> {
        let mut request = Request::builder()
            .method(method)
            .uri(url)
            .header(header::CONTENT_TYPE, "application/json");
        for (name, value) in &self.headers {
            request = request.header(name, value);
        }
        if let Some(token) = token {
            request = request.header(header::AUTHORIZATION, format!("Bearer {token}"));
        }
        let request = request
            .body(body.map(Value::to_string).unwrap_or_default().into())
            .map_err(|error| root_cause(&error))?;
        let response = self.http.request(request).await.map_err(|error| root_cause(&error))?;
        let (head, body) = response.into_parts();
        let body = Limited::new(body, REPLY_BYTES_MAX)
            .collect()
            .await
            .map_err(|error| root_cause(&*error))?;
        Ok(Reply { status: head.status, headers: head.headers, body: body.to_bytes() })
    }
}
