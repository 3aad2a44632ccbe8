//! Who may use `/v1/*` on an admin listener, and the audit of what they have ordered or been refused.

use std::net::IpAddr;
use std::sync::Arc;

use axum::Router;
use axum::extract::{Request, State};
use axum::http::uri::Authority;
use axum::http::{HeaderMap, Method, StatusCode, header};
use axum::middleware::{Next, from_fn_with_state};
use axum::response::{IntoResponse, Response};
use telemetry::Log;
use telemetry::events::AdminAction;

use crate::error::ApiError;
use crate::reloadable::Reloadable;
use crate::server::Peer;
use crate::tokens::{AdminTokens, Role};

/// No route's path is longer, so a longer one is cut for the audit.
const AUDITED_PATH_BYTES_MAX: usize = 1024;

/// What a route asks of its callers.
#[derive(Debug, Clone, Copy)]
pub struct Policy {
    pub least_role: Role,
    /// Whether it is audited also when it is allowed.
    pub is_order: bool,
}

/// Who has sent a request, as an extension of it.
#[derive(Debug, Clone)]
pub struct Actor {
    pub name: String,
    pub role: Role,
}

/// An order's body, as an extension of its response, if the audit may hold it.
#[derive(Debug, Clone)]
pub struct AuditedBody(pub serde_json::Value);

/// Admits a request whose token has the role for it. If there are no tokens, it admits local requests.
pub struct Guard {
    pub tokens: Reloadable<AdminTokens>,
    pub policy: fn(&Method, &str) -> Policy,
    pub log: Log,
}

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

fn forbidden(message: impl ToString) -> ApiError {
    ApiError::new(StatusCode::FORBIDDEN, "forbidden", message)
}

impl Guard {
    /// Puts the guard in front of every `/v1/` path of a router.
    pub fn protect(self, router: Router) -> Router {
        async fn admit(State(guard): State<Arc<Guard>>, request: Request, next: Next) -> Response {
            if !request.uri().path().starts_with("/v1/") {
                return next.run(request).await;
            }
            // A caller who hangs up must leave no order half done, and none out of the audit.
            let serving = tokio::spawn(async move { guard.serve(request, next).await });
            serving.await.unwrap_or_else(|error| ApiError::unavailable(error).into_response())
        }
        router.layer(from_fn_with_state(Arc::new(self), admit))
    }

    async fn serve(&self, mut request: Request, next: Next) -> Response {
        let path = request.uri().path();
        let Policy { least_role, is_order } = (self.policy)(request.method(), path);
        let path = &path[..path.floor_char_boundary(AUDITED_PATH_BYTES_MAX)];
        let route = format!("{} {path}", request.method());
        let peer =
            request.extensions().get().map(|Peer(address)| address.to_canonical().to_string());

        let actor = self.identify(request.headers());
        let response = match &actor {
            Err(refusal) => refusal.clone().into_response(),
            Ok(Actor { name, role }) if *role < least_role => {
                let (has, needs) = (role.name(), least_role.name());
                forbidden(format!("{name} is a {has}, and this needs the role {needs}"))
                    .into_response()
            }
            Ok(actor) => {
                request.extensions_mut().insert(actor.clone());
                next.run(request).await
            }
        };

        let status = response.status();
        let is_refused = matches!(status, StatusCode::UNAUTHORIZED | StatusCode::FORBIDDEN);
        if is_order || is_refused {
            let actor = actor.ok();
            self.log.emit(AdminAction {
                role: actor.as_ref().map(|actor| actor.role.name()),
                actor: actor.map_or("unknown".into(), |actor| actor.name),
                route,
                http_status: status.as_u16(),
                outcome: match is_refused {
                    true => "refused",
                    false if status.is_success() => "done",
                    false => "failed",
                },
                peer,
                body: response.extensions().get().map(|AuditedBody(body)| body.clone()),
            });
        }
        response
    }

    fn identify(&self, headers: &HeaderMap) -> Result<Actor, ApiError> {
        let text = |name| headers.get(name).map(|value| value.to_str().unwrap_or_default());
        let host = text(header::HOST).unwrap_or_default();
        let is_this_site = |origin: &str| {
            origin.split_once("://").is_some_and(|(_, site)| site.eq_ignore_ascii_case(host))
        };
        if !text(header::ORIGIN).is_none_or(is_this_site) {
            return Err(forbidden("another site's page may not use the admin API"));
        }

        let tokens = self.tokens.get();
        if tokens.is_empty() {
            if !is_local(host) {
                return Err(forbidden("without auth.admin_token, the Host must be local"));
            }
            return Ok(Actor { name: "local".into(), role: Role::Operator });
        }
        let unauthorized =
            |message| ApiError::new(StatusCode::UNAUTHORIZED, "unauthorized", message);
        let offered = bearer(headers)
            .ok_or_else(|| unauthorized("send the admin token as `Authorization: Bearer`"))?;
        let (name, role) = tokens
            .identify(offered)
            .ok_or_else(|| unauthorized("that admin token is not known"))?;
        Ok(Actor { name: name.into(), role })
    }
}
