//! The routes of the game's page and of the browser client.

use std::hash::BuildHasher;
use std::sync::Arc;

use axum::extract::State;
use axum::http::{HeaderMap, Method, Uri, header};
use axum::response::IntoResponse;
use bytes::Bytes;
use percent_encoding::percent_decode_str;
use roomd_http::ApiError;
use rustc_hash::FxBuildHasher;

use super::context::Context;
use super::page_fetch::no_such_file;
use super::static_file::{self, File};

pub(super) async fn client_module(
    State(context): State<Arc<Context>>,
    method: Method,
    uri: Uri,
    headers: HeaderMap,
) -> Result<impl IntoResponse, ApiError> {
    let Some(module) = uri.path().strip_prefix("/v1/").and_then(context.client_module) else {
        return Err(ApiError::not_found("the client has no such module"));
    };
    let hash = FxBuildHasher.hash_one(module);
    let file = File { etag: format!("\"{hash:x}\""), bytes: Bytes::from_static(module) };
    let for_any_page = [(header::ACCESS_CONTROL_ALLOW_ORIGIN, "*")];
    Ok((for_any_page, static_file::answer(&method, &headers, uri.path(), &file)))
}

pub(super) async fn public_file(
    State(context): State<Arc<Context>>,
    method: Method,
    uri: Uri,
    headers: HeaderMap,
) -> Result<impl IntoResponse, ApiError> {
    let mut url_path = uri.path().to_owned();
    if url_path.ends_with('/') {
        url_path.push_str("index.html");
    }
    // One file has many spellings in a URL, and all of them must share one entry of the cache.
    let path = percent_decode_str(&url_path).decode_utf8().map_err(|_| no_such_file())?;
    let file = context.pages.get(&path, &url_path).await?;
    // Of the headers that a page has come with, this is the only one that its scripts can read.
    let version = [("server-timing", format!("version;desc={}", file.etag))];
    Ok((version, static_file::answer(&method, &headers, &path, &file)))
}
