//! What lets a page on another site use quick-match and the lobby.

use axum::http::{HeaderMap, HeaderName, HeaderValue, StatusCode, header};
use axum::response::IntoResponse;

/// No cookie is involved, so any page may read the answer. `auth.origins` decides who gets one.
pub(super) const CORS: [(HeaderName, &str); 1] = [(header::ACCESS_CONTROL_ALLOW_ORIGIN, "*")];

/// A page's tools add headers of their own, such as `traceparent`, so all that are asked for are allowed.
pub(super) async fn preflight(request: HeaderMap) -> impl IntoResponse {
    let usual = HeaderValue::from_static("authorization, content-type");
    let names = request.get(header::ACCESS_CONTROL_REQUEST_HEADERS).cloned().unwrap_or(usual);
    let allowed = [
        (header::ACCESS_CONTROL_ALLOW_METHODS, HeaderValue::from_static("GET, POST")),
        (header::ACCESS_CONTROL_ALLOW_HEADERS, names),
        (header::VARY, header::ACCESS_CONTROL_REQUEST_HEADERS.into()),
    ];
    (StatusCode::NO_CONTENT, CORS, allowed)
}
