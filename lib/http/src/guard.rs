//! Who may use `/v1/*` on an admin listener.

use std::net::IpAddr;
use std::sync::Arc;

use axum::Router;
use axum::extract::{Request, State};
use axum::http::uri::Authority;
use axum::http::{HeaderMap, StatusCode, header};
use axum::middleware::{Next, from_fn_with_state};
use axum::response::Response;
use link::Secret;

use crate::ApiError;

/// Admits a request that shows one of these secrets. If there are none, it admits local requests.
#[derive(Debug, Clone)]
pub struct Guard(pub Vec<Secret>);

/// The token of an `Authorization: Bearer` header.
pub fn bearer(headers: &HeaderMap) -> Option<&str> {
    let (scheme, token) = headers.get(header::AUTHORIZATION)?.to_str().ok()?.split_once(' ')?;
    scheme.eq_ignore_ascii_case("bearer").then_some(token.trim())
}

/// A page on another site can make its own name resolve to 127.0.0.1, but cannot change `Host`.
fn is_local(host: &str) -> bool {
    let Ok(authority) = host.parse::<Authority>() else { return false };
    let name = authority.host().trim_matches(['[', ']']);
    name.eq_ignore_ascii_case("localhost")
        || name.parse::<IpAddr>().is_ok_and(|address| address.is_loopback())
}

impl Guard {
    /// Puts the guard in front of every `/v1/` path of a router.
    pub fn protect(self, router: Router) -> Router {
        async fn admit(
            State(guard): State<Arc<Guard>>,
            request: Request,
            next: Next,
        ) -> Result<Response, ApiError> {
            if request.uri().path().starts_with("/v1/") {
                guard.check(request.headers())?;
            }
            Ok(next.run(request).await)
        }
        router.layer(from_fn_with_state(Arc::new(self), admit))
    }

    fn check(&self, headers: &HeaderMap) -> Result<(), ApiError> {
        let text = |name| headers.get(name).map(|value| value.to_str().unwrap_or_default());
        let forbidden = |message| Err(ApiError::new(StatusCode::FORBIDDEN, "forbidden", message));
        let host = text(header::HOST).unwrap_or_default();
        let is_this_site = |origin: &str| {
            origin.split_once("://").is_some_and(|(_, site)| site.eq_ignore_ascii_case(host))
        };

        if !text(header::ORIGIN).is_none_or(is_this_site) {
            return forbidden("another site's page may not use the admin API");
        }
        if self.0.is_empty() {
            if is_local(host) {
                return Ok(());
            }
            return forbidden("without auth.admin_token, the Host must be local");
        }
        let is_accepted = |token| self.0.iter().any(|secret| secret.accepts(token));
        if bearer(headers).is_some_and(is_accepted) {
            return Ok(());
        }
        let message = "send the admin token as `Authorization: Bearer`";
        Err(ApiError::new(StatusCode::UNAUTHORIZED, "unauthorized", message))
    }
}
