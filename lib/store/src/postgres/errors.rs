//! Sorts the driver's errors into those that pass and those that someone must fix.

use std::error::Error;

use tokio_postgres::error::DbError;

use crate::StoreError;

/// The driver's own text is only a heading, such as "error connecting to server".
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
    let (code, message) = (refusal.code().code(), refusal.message());
    let text = format!("{message} (SQLSTATE {code})");
    // PgBouncer gives all of its refusals one code.
    let is_poolers =
        ["authentication failed", "no such database"].iter().any(|sign| message.contains(sign));
    match code.get(..2) {
        // Login, database, schema, and privileges or tables that are not ours.
        Some("28" | "3D" | "3F" | "42") => StoreError::Unusable(text),
        Some("08") if is_poolers => StoreError::Unusable(text),
        _ if code == "53100" => StoreError::Full(text),
        _ if matches!(code, "XX001" | "XX002") => StoreError::Unreadable(text),
        _ => StoreError::Unavailable(text),
    }
}
