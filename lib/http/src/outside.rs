//! An HTTP and HTTPS client for servers that are not roomd's: a studio's backend, and a hosted login.
//!
//! It follows no redirect, uses no proxy, and bounds both the time and the size of an answer.

use std::str::FromStr;
use std::sync::LazyLock;
use std::time::{Duration, SystemTime};

use bytes::Bytes;
use http_body_util::{BodyExt, Full, LengthLimitError, Limited};
use hyper::{HeaderMap, Request, StatusCode, Uri, header};
use hyper_rustls::{HttpsConnector, HttpsConnectorBuilder};
use hyper_util::client::legacy::Client;
use hyper_util::client::legacy::connect::HttpConnector;
use hyper_util::rt::{TokioExecutor, TokioTimer};
use tls::{Authorities, Verify};

use crate::client::root_cause;

/// Node closes an idle connection after 5 s, and most servers later.
const IDLE_TIMEOUT: Duration = Duration::from_secs(4);

/// An `http://` or `https://` URL that an operator has given. It has no `Debug`, since its query may be a secret.
#[derive(Clone, PartialEq, Eq)]
pub struct OutsideUrl(Uri);

impl FromStr for OutsideUrl {
    /// It completes a sentence that begins with the setting's name.
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        const NOT_A_URL: &str = "must be an http:// or https:// URL";
        let uri: Uri = text.parse().map_err(|_| NOT_A_URL)?;
        let (Some("http" | "https"), Some(authority)) = (uri.scheme_str(), uri.authority()) else {
            return Err(NOT_A_URL);
        };
        if authority.as_str().contains('@') {
            return Err("must not hold a user or a password");
        }
        // A port that cannot be read would count as none, and the call would go to the usual one.
        let has_port = authority.as_str() != authority.host();
        if authority.host().is_empty() || (has_port && authority.port_u16().is_none()) {
            return Err("must have a host, and a port only from 0 to 65535");
        }
        Ok(Self(uri))
    }
}

impl OutsideUrl {
    pub fn uri(&self) -> &Uri {
        &self.0
    }
}

/// An answer, of any status.
#[derive(Debug)]
pub struct OutsideReply {
    pub status: StatusCode,
    pub headers: HeaderMap,
    /// `None` if it is too long. The rest has not been read.
    pub body: Option<Bytes>,
}

impl OutsideReply {
    /// The wait that `Retry-After` asks for, in seconds or as a date.
    pub fn retry_after(&self) -> Option<Duration> {
        let text = self.headers.get(header::RETRY_AFTER)?.to_str().ok()?.trim();
        if let Ok(seconds) = text.parse() {
            return Duration::try_from_secs_f64(seconds).ok();
        }
        let date = httpdate::parse_http_date(text).ok()?;
        Some(date.duration_since(SystemTime::now()).unwrap_or_default())
    }
}

/// Keeps connections open between calls. It reads the machine's certificates only at its first.
pub struct OutsideClient(LazyLock<Client<HttpsConnector<HttpConnector>, Full<Bytes>>>);

impl Default for OutsideClient {
    fn default() -> Self {
        Self(LazyLock::new(|| {
            let mut plain = HttpConnector::new();
            plain.set_nodelay(true);
            plain.enforce_http(false);
            let config = tls::client_config(Verify::IssuerAndName(Authorities::system()));
            let builder = HttpsConnectorBuilder::new().with_tls_config(config);
            Client::builder(TokioExecutor::new())
                .pool_timer(TokioTimer::new())
                .pool_idle_timeout(IDLE_TIMEOUT)
                .build(builder.https_or_http().enable_http1().wrap_connector(plain))
        }))
    }
}

impl OutsideClient {
    /// The error says why there was no answer, and does not hold the URL.
    pub async fn send(
        &self,
        request: Request<Bytes>,
        timeout: Duration,
        bytes_max: usize,
    ) -> Result<OutsideReply, String> {
        let exchange = async {
            let response = self.0.request(request.map(Full::new)).await;
            let (head, body) = response.map_err(|error| root_cause(&error))?.into_parts();
            let body = match Limited::new(body, bytes_max).collect().await {
                Ok(body) => Some(body.to_bytes()),
                Err(error) if error.is::<LengthLimitError>() => None,
                Err(error) => return Err(root_cause(&*error)),
            };
            Ok(OutsideReply { status: head.status, headers: head.headers, body })
        };
        let late = |_| Err(format!("no answer in {} ms", timeout.as_millis()));
        tokio::time::timeout(timeout, exchange).await.unwrap_or_else(late)
    }
}
