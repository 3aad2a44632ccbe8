//! Answers a request for one file as a static server does: conditions, ranges, types and encodings.

use std::ops::RangeInclusive;

use axum::http::{HeaderMap, HeaderName, Method, StatusCode, header};
use axum::response::{IntoResponse, IntoResponseParts, Response};
use bytes::Bytes;
use http_range_header::{RangeUnsatisfiableError, parse_range_header};
use roomd_http::ApiError;

/// The ending of a compressed file, and its `Content-Encoding`.
const ENCODINGS: [(&str, &str); 2] = [(".gz", "gzip"), (".br", "br")];
/// The files that a browser is told to unpack: its own formats, and the parts of Unity's and Godot's
/// builds. Any other, such as `level.json.gz`, may be fetched by a page that unpacks it itself.
const UNPACKED_ENDINGS: [&str; 10] =
    [".wasm", ".js", ".mjs", ".css", ".html", ".svg", ".data", ".mem", ".symbols.json", ".pck"];

#[derive(Clone)]
pub(super) struct File {
    /// A strong tag, with its quotes.
    pub etag: String,
    pub bytes: Bytes,
}

/// What a request's `Range` selects.
enum Selection {
    Whole,
    Part(RangeInclusive<u64>),
    Nothing,
}

/// The server drops the body of an answer to `HEAD`.
pub(super) fn answer(method: &Method, request: &HeaderMap, path: &str, file: &File) -> Response {
    let common = [
        (header::ETAG, file.etag.as_str()),
        (header::CACHE_CONTROL, "no-cache"),
        (header::ACCEPT_RANGES, "bytes"),
    ];
    (common, select_answer(method, request, path, file)).into_response()
}

/// The conditions are in the order of RFC 9110, section 13.2.2.
fn select_answer(method: &Method, request: &HeaderMap, path: &str, file: &File) -> Response {
    let is_strong_match = |tag: &str| tag == "*" || tag == file.etag;
    // A proxy that compresses an answer makes its tag weak.
    let is_weak_match = |tag: &str| is_strong_match(tag.strip_prefix("W/").unwrap_or(tag));
    if request.contains_key(header::IF_MATCH)
        && !tags(request, header::IF_MATCH).any(is_strong_match)
    {
        let status = StatusCode::PRECONDITION_FAILED;
        return ApiError::new(status, "changed", "the file has another ETag").into_response();
    }
    if tags(request, header::IF_NONE_MATCH).any(is_weak_match) {
        return StatusCode::NOT_MODIFIED.into_response();
    }
    let length = file.bytes.len();
    match select_range(method, request, file) {
        Selection::Whole => (describe(path), file.bytes.clone()).into_response(),
        Selection::Part(range) => {
            let first = *range.start() as usize;
            let last = *range.end() as usize;
            let place = [(header::CONTENT_RANGE, format!("bytes {first}-{last}/{length}"))];
            let part = file.bytes.slice(first..=last);
            (StatusCode::PARTIAL_CONTENT, describe(path), place, part).into_response()
        }
        Selection::Nothing => {
            let status = StatusCode::RANGE_NOT_SATISFIABLE;
            let place = [(header::CONTENT_RANGE, format!("bytes */{length}"))];
            let message = format!("the file has {length} bytes");
            (place, ApiError::new(status, "bad_range", message)).into_response()
        }
    }
}

/// The entity tags that a header lists. Ours hold no comma, so a split cannot hide one of them.
fn tags(request: &HeaderMap, name: HeaderName) -> impl Iterator<Item = &str> {
    let lines = request.get_all(name).into_iter().filter_map(|line| line.to_str().ok());
    lines.flat_map(|line| line.split(',')).map(str::trim)
}

/// HTTP lets a server ignore a `Range`. We do so for one that is malformed or selects several parts.
fn select_range(method: &Method, request: &HeaderMap, file: &File) -> Selection {
    // A part of this version must not be joined to parts of another. We send no dates, so none matches.
    let has_changed = request.get(header::IF_RANGE).is_some_and(|tag| *tag != file.etag);
    if method != Method::GET || has_changed {
        return Selection::Whole;
    }
    let Some(Ok(text)) = request.get(header::RANGE).map(|range| range.to_str()) else {
        return Selection::Whole;
    };
    let length = file.bytes.len() as u64;
    match parse_range_header(text).and_then(|ranges| ranges.validate(length)).as_deref() {
        Ok([range]) => Selection::Part(range.clone()),
        Err(RangeUnsatisfiableError::Unsatisfiable) => Selection::Nothing,
        Ok(_) | Err(_) => Selection::Whole,
    }
}

/// The headers that tell a browser how to read the file.
fn describe(path: &str) -> impl IntoResponseParts {
    let path = path.to_ascii_lowercase();
    let (name, encoding) = split_encoding(&path);
    let kind = mime_guess::from_path(name).first_or_octet_stream();
    let charset = if kind.type_() == "text" { "; charset=utf-8" } else { "" };
    let content_type = [
        (header::CONTENT_TYPE, format!("{kind}{charset}")),
        (header::X_CONTENT_TYPE_OPTIONS, "nosniff".into()),
    ];
    (content_type, encoding.map(|encoding| [(header::CONTENT_ENCODING, encoding)]))
}

/// The name of what the browser ends up with, and the encoding that it must undo to get there.
fn split_encoding(path: &str) -> (&str, Option<&'static str>) {
    for (ending, encoding) in ENCODINGS {
        if let Some(inner) = path.strip_suffix(ending)
            && UNPACKED_ENDINGS.iter().any(|ending| inner.ends_with(ending))
        {
            return (inner, Some(encoding));
        }
    }
    (path, None)
}
