//! The game's page and the browser client. An edge does not have the game, so it asks an instance.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use axum::extract::State;
use axum::http::{HeaderMap, StatusCode, Uri, header};
use axum::response::{IntoResponse, Response};
use bytes::Bytes;
use roomd_http::ApiError;

use crate::state::Edge;

const FETCH_PATIENCE: Duration = Duration::from_secs(5);
/// Twice the largest game, because one file has many spellings in a URL.
const CACHE_BYTES_MAX: usize = 256 * 1024 * 1024;
const ENTRY_BYTES: usize = 1024;

/// The files of one version. Players share them, so a thousand downloads hold one copy.
#[derive(Default)]
pub(crate) struct PageCache {
    etag: String,
    files: HashMap<String, Bytes>,
    bytes: usize,
}

pub(super) async fn client_module(
    State(edge): State<Arc<Edge>>,
    uri: Uri,
) -> Result<impl IntoResponse, ApiError> {
    let module = uri.path().strip_prefix("/v1/").and_then(edge.config.client_module);
    let module = module.ok_or_else(|| ApiError::not_found("the client has no such module"))?;
    let headers = [
        (header::CONTENT_TYPE, "text/javascript; charset=utf-8"),
        (header::CACHE_CONTROL, "no-cache"),
        (header::ACCESS_CONTROL_ALLOW_ORIGIN, "*"),
    ];
    Ok((headers, module))
}

pub(super) async fn public_file(
    State(edge): State<Arc<Edge>>,
    uri: Uri,
    headers: HeaderMap,
) -> Result<Response, ApiError> {
    let path =
        format!("{}{}", uri.path(), if uri.path().ends_with('/') { "index.html" } else { "" });
    let (etag, file) = fetch(&edge, &path).await?;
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
    Ok((headers, file).into_response())
}

async fn fetch(edge: &Edge, path: &str) -> Result<(String, Bytes), ApiError> {
    // One fetch at a time, so that a crowd of visitors is one request to an instance.
    let mut cache = edge.page_cache.lock().await;
    let newest = edge.state.lock().router.fleet.newest().map(|member| member.row.clone());
    let is_current =
        newest.as_ref().is_none_or(|row| cache.etag.trim_matches('"') == row.status.game_version);
    if let Some(file) = cache.files.get(path).filter(|_| is_current) {
        return Ok((cache.etag.clone(), file.clone()));
    }

    let instance = newest
        .ok_or_else(|| ApiError::unavailable("no instance is ready to serve the game's page"))?;
    let url = format!("{}/v1/public{path}", instance.registration.admin_url);
    // The error would tell a stranger the instance's address.
    let reply = edge
        .client
        .get(&url, FETCH_PATIENCE)
        .await
        .map_err(|_| ApiError::unavailable("the game's page is out of reach"))?;
    if !reply.status.is_success() {
        return Err(ApiError::not_found("the game has no such file in public/"));
    }
    let etag = reply
        .headers
        .get(header::ETAG)
        .and_then(|etag| etag.to_str().ok())
        .unwrap_or_default()
        .to_owned();
    if cache.etag != etag || cache.bytes > CACHE_BYTES_MAX {
        *cache = PageCache { etag: etag.clone(), ..PageCache::default() };
    }
    cache.bytes += reply.body.len() + path.len() + ENTRY_BYTES;
    cache.files.insert(path.into(), reply.body.clone());
    Ok((etag, reply.body))
}
