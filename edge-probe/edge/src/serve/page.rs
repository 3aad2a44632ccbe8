//! The routes of the game's page and of the browser client.

use std::sync::Arc;

use axum::extract::State;
use axum::http::{HeaderMap, StatusCode, Uri, header};
use axum::response::{IntoResponse, Response};
use roomd_http::ApiError;

use super::context::Context;
use super::page_cache::File;

pub(super) async fn client_module(
    State(context): State<Arc<Context>>,
    uri: Uri,
) -> Result<impl IntoResponse, ApiError> {
    let Some(module) = uri.path().strip_prefix("/v1/").and_then(context.client_module) else {
        return Err(ApiError::not_found("the client has no such module"));
    };
    let headers = [
        (header::CONTENT_TYPE, "text/javascript; charset=utf-8"),
        (header::CACHE_CONTROL, "no-cache"),
        (header::ACCESS_CONTROL_ALLOW_ORIGIN, "*"),
    ];
    Ok((headers, module))
}

pub(super) async fn public_file(
    State(context): State<Arc<Context>>,
    uri: Uri,
    headers: HeaderMap,
) -> Result<Response, ApiError> {
    let mut path = uri.path().to_owned();
    if path.ends_with('/') {
        path.push_str("index.html");
    }
    let File { etag, bytes } = context.pages.get(&path).await?;
    if headers.get(header::IF_NONE_MATCH).is_some_and(|known| *known == etag) {
        return Ok((StatusCode::NOT_MODIFIED, [(header::ETAG, etag)]).into_response());
    }
    let kind = mime_guess::from_path(&path).first_or_octet_stream();
    let charset = if kind.type_() == "text" { "; charset=utf-8" } else { "" };
    let headers = [
        (header::CONTENT_TYPE, format!("{kind}{charset}")),
        (header::X_CONTENT_TYPE_OPTIONS, "nosniff".into()),
        (header::CACHE_CONTROL, "no-cache".into()),
        (header::ETAG, etag),
    ];
    Ok((headers, bytes).into_response())
}
