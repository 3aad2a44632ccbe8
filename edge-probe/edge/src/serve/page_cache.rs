//! The files of the game's page. An edge does not have the game, so it asks an instance.

use std::collections::HashMap;
use std::time::Duration;

use axum::http::header;
use bytes::Bytes;
use roomd_http::{ApiError, Client};
use tokio::sync::Mutex;

use crate::control::ControlHandle;

/// Every other visitor waits behind a fetch, so a stuck instance is soon given up.
const FETCH_TIMEOUT: Duration = Duration::from_secs(5);
/// It is twice the largest game, because one file has many spellings in a URL.
const BYTES_MAX: usize = 256 * 1024 * 1024;
/// What an entry costs beside its path and its bytes, so that empty files count too.
const ENTRY_BYTES: usize = 1024;

pub(super) struct File {
    pub etag: String,
    pub bytes: Bytes,
}

/// Players share the files, so a thousand downloads hold one copy.
pub(crate) struct PageCache {
    /// It is locked during a fetch, so that a crowd of visitors is one request to an instance.
    version: Mutex<Version>,
    control: ControlHandle,
    client: Client,
}

/// The files of one version of the game.
#[derive(Default)]
struct Version {
    etag: String,
    files: HashMap<String, Bytes>,
    bytes: usize,
}

impl PageCache {
    pub(crate) fn new(control: ControlHandle, client: Client) -> Self {
        Self { version: Mutex::default(), control, client }
    }

    /// Forgets every file, and holds visitors back until `reload` has ended. Players hear of a new
    /// version before the roster does, and ask for its page at once.
    pub(crate) async fn clear_during<T>(&self, reload: impl Future<Output = T>) -> T {
        let mut version = self.version.lock().await;
        *version = Version::default();
        reload.await
    }

    pub(super) async fn get(&self, path: &str) -> Result<File, ApiError> {
        let mut version = self.version.lock().await;
        let newest = self.control.call(|control, _| Some(control.representative()?.row().clone()));
        let newest = newest.await;

        // While no instance is ready, the last version is the best there is.
        let is_current = newest
            .as_ref()
            .is_none_or(|row| version.etag.trim_matches('"') == row.status.game_version);
        if is_current && let Some(bytes) = version.files.get(path) {
            return Ok(File { etag: version.etag.clone(), bytes: bytes.clone() });
        }
        let Some(instance) = newest else {
            return Err(ApiError::unavailable("no instance is ready to serve the game's page"));
        };
        let file = self.fetch(&instance.registration.admin_url, path).await?;
        version.insert(path, &file);
        Ok(file)
    }

    async fn fetch(&self, admin_url: &str, path: &str) -> Result<File, ApiError> {
        let url = format!("{admin_url}/v1/public{path}");
        let Ok(reply) = self.client.get(&url, FETCH_TIMEOUT).await else {
            // The error itself would tell a stranger the instance's address.
            return Err(ApiError::unavailable("the game's page is out of reach"));
        };
        if !reply.status.is_success() {
            return Err(ApiError::not_found("the game has no such file in public/"));
        }
        let etag = reply.headers.get(header::ETAG).and_then(|etag| etag.to_str().ok());
        Ok(File { etag: etag.unwrap_or_default().to_owned(), bytes: reply.body })
    }
}

impl Version {
    fn insert(&mut self, path: &str, file: &File) {
        if self.etag != file.etag || self.bytes > BYTES_MAX {
            *self = Self { etag: file.etag.clone(), ..Self::default() };
        }
        self.bytes += file.bytes.len() + path.len() + ENTRY_BYTES;
        self.files.insert(path.into(), file.bytes.clone());
    }
}
