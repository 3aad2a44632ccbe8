//! Errors as `{"error": {"code", "message"}}`, and readers of requests that fail that way.

use axum::Json;
use axum::body::Body;
use axum::http::StatusCode;
use axum::response::{IntoResponse, Response};
use schemars::JsonSchema;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use wire::{BadId, limits};

const WARNINGS_MAX: usize = 16;

/// The body of any answer other than success.
#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct Failure {
    pub error: Problem,
}

/// What went wrong.
#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct Problem {
    /// For programs.
    pub code: String,
    /// For people.
    pub message: String,
}

/// A handler's refusal, which becomes a [`Failure`].
#[derive(Debug, Clone)]
pub struct ApiError {
    status: StatusCode,
    code: String,
    message: String,
}

impl ApiError {
    /// `code` is for programs, `message` for people.
    pub fn new(status: StatusCode, code: &str, message: impl ToString) -> Self {
        Self { status, code: code.into(), message: message.to_string() }
    }

    pub fn message(&self) -> &str {
        &self.message
    }

    /// 400.
    pub fn bad_request(message: impl ToString) -> Self {
        Self::new(StatusCode::BAD_REQUEST, "bad_request", message)
    }

    /// 404.
    pub fn not_found(message: impl ToString) -> Self {
        Self::new(StatusCode::NOT_FOUND, "not_found", message)
    }

    /// 409.
    pub fn conflict(message: impl ToString) -> Self {
        Self::new(StatusCode::CONFLICT, "conflict", message)
    }

    /// 503.
    pub fn unavailable(message: impl ToString) -> Self {
        Self::new(StatusCode::SERVICE_UNAVAILABLE, "unavailable", message)
    }

    /// The 403 of a fault route.
    pub fn unless_faults_allowed(allowed: bool) -> Result<(), Self> {
        if allowed {
            return Ok(());
        }
        Err(Self::new(StatusCode::FORBIDDEN, "faults_disabled", "start roomd with --allow-faults"))
    }
}

impl IntoResponse for ApiError {
    fn into_response(self) -> Response {
        let error = Problem { code: self.code, message: self.message };
        (self.status, Json(Failure { error })).into_response()
    }
}

/// Reads an id from a path or a query.
pub fn parse_id<T: std::str::FromStr<Err = BadId>>(text: &str) -> Result<T, ApiError> {
    text.parse().map_err(ApiError::bad_request)
}

/// Reads a body that is bounded in size and in time, whatever its stated type.
pub async fn read_json<T: DeserializeOwned>(body: Body) -> Result<T, ApiError> {
    parse_json(&read_body(body, limits::REQUEST_BODY_BYTES).await?)
}

/// The same, for a body that may be left out.
pub async fn read_optional_json<T: DeserializeOwned + Default>(body: Body) -> Result<T, ApiError> {
    let bytes = read_body(body, limits::REQUEST_BODY_BYTES).await?;
    if bytes.trim_ascii().is_empty() { Ok(T::default()) } else { parse_json(&bytes) }
}

/// Reads a body that is bounded in size and in time.
pub async fn read_body(body: Body, bytes_max: usize) -> Result<axum::body::Bytes, ApiError> {
    let read = axum::body::to_bytes(body, bytes_max);
    let Ok(read) = tokio::time::timeout(limits::HANDSHAKE, read).await else {
        let message = "the body came too slowly";
        return Err(ApiError::new(StatusCode::REQUEST_TIMEOUT, "timeout", message));
    };
    let Ok(bytes) = read else {
        let message = format!("a request body may be at most {bytes_max} bytes");
        return Err(ApiError::new(StatusCode::PAYLOAD_TOO_LARGE, "too_big", message));
    };
    Ok(bytes)
}

/// An error names the key that is wrong.
pub fn parse_json<T: DeserializeOwned>(bytes: &[u8]) -> Result<T, ApiError> {
    let json = wire::json::well_formed(bytes);
    serde_path_to_error::deserialize(&mut serde_json::Deserializer::from_slice(&json))
        .map_err(ApiError::bad_request)
}

/// Adds `warnings` to an answer, if its request had keys that the route does not know. To refuse
/// those would break a newer client on an older server.
pub fn warn_of_keys<'a>(unknown: impl Iterator<Item = &'a String>, answer: &mut serde_json::Value) {
    let warn = |key| format!("the key `{key}` is not known here, and was ignored");
    let warnings: Vec<_> = unknown.take(WARNINGS_MAX).map(warn).collect();
    if !warnings.is_empty() {
        answer["warnings"] = warnings.into();
    }
}
