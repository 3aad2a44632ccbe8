//! Sorts the driver's errors into those that are temporary and those that someone must fix.

use std::error::Error;

use tokio_postgres::error::{DbError, SqlState};

use crate::error::StoreError;

/// An error with all of its sources. The driver's own text is only a heading, such as
/// "error connecting to server".
pub(super) fn causes(error: &(dyn Error + 'static)) -> String {
    let chain = std::iter::successors(Some(error), |&error| error.source());
    chain.map(ToString::to_string).collect::<Vec<_>>().join(": ")
}

impl From<tokio_postgres::Error> for StoreError {
    fn from(error: tokio_postgres::Error) -> Self {
        if let Some(refusal) = error.as_db_error() {
            return from_server(refusal);
        }
        let text = causes(&error);
        let io_error = error.source().and_then(|cause| cause.downcast_ref());
        // The driver gives these no type of their own.
        let is_setup = ["invalid configuration", "authentication error", "does not support TLS"]
            .iter()
            .any(|sign| text.contains(sign));
        if let Some(remedy) = io_error.and_then(tls::explain_refusal) {
            Self::Unusable(format!("{text}; {remedy}"))
        } else if is_setup {
            Self::Unusable(text)
        } else {
            Self::Unavailable(text)
        }
    }
}

/// Leaves out the error's detail, which may quote a row.
fn from_server(refusal: &DbError) -> StoreError {
    let state = refusal.code();
    let code = state.code();
    let message = refusal.message();
    let text = format!("{message} (SQLSTATE {code})");
    // PgBouncer gives all of its refusals one code.
    let is_pooler_setup =
        ["authentication failed", "no such database"].iter().any(|sign| message.contains(sign));
    let is_corrupt = [SqlState::DATA_CORRUPTED, SqlState::INDEX_CORRUPTED].contains(state);
    match code.get(..2) {
        // These classes are a bad login, database or schema, and missing privileges or tables.
        Some("28" | "3D" | "3F" | "42") => StoreError::Unusable(text),
        Some("08") if is_pooler_setup => StoreError::Unusable(text),
        _ if *state == SqlState::DISK_FULL => StoreError::Full(text),
        _ if is_corrupt => StoreError::Unreadable(text),
        _ => StoreError::Unavailable(text),
    }
}
