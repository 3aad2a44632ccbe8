//! `limit` and `cursor`, which every list takes.

use axum::extract::{FromRequestParts, Query};
use axum::http::request::Parts;
use roomd_http::ApiError;
use serde::Deserialize;

const LIMIT_MAX: usize = 500;

/// The query of a list.
#[derive(Deserialize)]
pub(super) struct Paging {
    limit: Option<usize>,
    /// The key under which a page gives it is accepted too.
    #[serde(alias = "next")]
    cursor: Option<String>,
    player: Option<String>,
    running: Option<String>,
    search: Option<String>,
    since: Option<String>,
}

impl<S: Sync> FromRequestParts<S> for Paging {
    type Rejection = ApiError;

    async fn from_request_parts(request: &mut Parts, _: &S) -> Result<Self, ApiError> {
        match Query::<Self>::try_from_uri(&request.uri) {
            Ok(Query(Self { limit: Some(0), .. })) => {
                Err(ApiError::bad_request("limit must be at least 1"))
            }
            Ok(Query(paging)) => Ok(paging),
            Err(rejection) => Err(ApiError::bad_request(rejection.body_text())),
        }
    }
}

impl Paging {
    pub(super) fn cursor(&self) -> Option<&str> {
        self.cursor.as_deref()
    }

    pub(super) fn player(&self) -> Option<&str> {
        self.player.as_deref()
    }

    pub(super) fn search(&self) -> &str {
        self.search.as_deref().unwrap_or_default()
    }

    pub(super) fn since(&self) -> Result<Option<jiff::Timestamp>, ApiError> {
        let since = self.since.as_deref().map(str::parse).transpose();
        since.map_err(|_| ApiError::bad_request("since is a time such as 2027-01-31T12:00:00Z"))
    }

    pub(super) fn is_running(&self) -> bool {
        matches!(self.running.as_deref(), Some("1" | "true"))
    }

    /// One more than a page, to learn whether there is a next.
    pub(super) fn wanted(&self) -> usize {
        self.limit.unwrap_or(LIMIT_MAX).min(LIMIT_MAX) + 1
    }

    /// Cuts the items that follow the cursor down to a page, and gives the next cursor.
    pub(super) fn cut<T>(
        &self,
        items: &mut Vec<T>,
        cursor_of: impl Fn(&T) -> String,
    ) -> Option<String> {
        let has_more = items.len() >= self.wanted();
        items.truncate(self.wanted() - 1);
        if has_more { items.last().map(cursor_of) } else { None }
    }

    /// Cuts a whole list down to the page that follows the cursor, and gives the next cursor.
    pub(super) fn page<T>(
        &self,
        items: &mut Vec<T>,
        cursor_of: impl Fn(&T) -> String,
    ) -> Option<String> {
        if let Some(at) = items.iter().position(|item| Some(cursor_of(item)) == self.cursor) {
            items.drain(..=at);
        }
        self.cut(items, cursor_of)
    }
}
