//! What every handler works with.

use std::sync::Arc;

use axum::Json;
use axum::extract::State;
use roomd_http::ApiError;

/// The state of the admin listener, which is built once and then only read.
pub(crate) struct Admin {
    pub edge: edge::Handle,
    pub allow_faults: bool,
    pub state_bytes_max: usize,
}

pub(crate) type Shared = State<Arc<Admin>>;
pub(crate) type Answer<T> = Result<Json<T>, ApiError>;

/// The store has an empty text for none.
pub(crate) fn non_empty(text: String) -> Option<String> {
    Some(text).filter(|text| !text.is_empty())
}

/// Writes a time as RFC 3339.
pub(crate) fn timestamp(unix_millis: u64) -> String {
    format!("{:.3}", jiff::Timestamp::from_millisecond(unix_millis as i64).unwrap_or_default())
}
