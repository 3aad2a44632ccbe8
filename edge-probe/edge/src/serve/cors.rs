//! What lets a page on another site use quick-match and the lobby.

use axum::http::{HeaderName, StatusCode, header};
use axum::response::IntoResponse;

/// No cookie is involved, so any page may read the answer. `auth.origins` decides who gets one.
pub(super) const CORS: [(HeaderName, &str); 3] = [
    (header::ACCESS_CONTROL_ALLOW_ORIGIN, "*"),
    (header::ACCESS_CONTROL_ALLOW_METHODS, "GET, POST"),
    (header::ACCESS_CONTROL_ALLOW_HEADERS, "authorization, content-type"),
];

pub(super) async fn preflight() -> impl IntoResponse {
    (StatusCode::NO_CONTENT, CORS)
}
