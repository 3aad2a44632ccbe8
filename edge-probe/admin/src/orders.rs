//! What every order's body goes through before its handler: it is bounded, checked for keys that
//! the route does not know, and noted for the audit.

use axum::body::Body;
use axum::extract::Request;
use axum::middleware::Next;
use axum::response::Response;
use roomd_http::{ApiError, AuditedBody, read_body, warn_of_keys};
use serde_json::{Map, Value};

/// A longer body is left out of the audit.
const AUDITED_BYTES_MAX: usize = 1024;
/// An order's answer is a few keys.
const ANSWER_BYTES_MAX: usize = 1 << 20;
/// These keys hold a game's data, which no log may have.
const GAME_DATA_KEYS: [&str; 3] = ["state", "args", "options"];

/// What one route takes.
#[derive(Clone)]
pub(crate) struct BodyRule {
    pub keys: Vec<String>,
    pub bytes_max: usize,
}

pub(crate) async fn check(
    rule: BodyRule,
    request: Request,
    next: Next,
) -> Result<Response, ApiError> {
    let (head, body) = request.into_parts();
    let bytes = read_body(body, rule.bytes_max).await?;
    let is_short = bytes.len() <= AUDITED_BYTES_MAX;
    // The handler says what is wrong with a body that is no object.
    let given: Map<String, Value> = serde_json::from_slice(&bytes).unwrap_or_default();
    let mut response = next.run(Request::from_parts(head, bytes.into())).await;

    let (mut known, unknown): (Map<_, _>, Map<_, _>) =
        given.into_iter().partition(|(key, _)| rule.keys.contains(key));
    known.retain(|key, _| !GAME_DATA_KEYS.contains(&key.as_str()));
    if is_short && !known.is_empty() {
        response.extensions_mut().insert(AuditedBody(known.into()));
    }
    if unknown.is_empty() {
        return Ok(response);
    }
    let (mut head, body) = response.into_parts();
    let mut answer: Value = roomd_http::parse_json(&read_body(body, ANSWER_BYTES_MAX).await?)?;
    warn_of_keys(unknown.keys(), &mut answer);
    head.headers.remove(axum::http::header::CONTENT_LENGTH);
    Ok(Response::from_parts(head, Body::from(answer.to_string())))
}
