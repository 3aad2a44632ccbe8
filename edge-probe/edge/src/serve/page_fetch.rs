//! Fetches one file of the game's page from whichever instance gives it first.

use std::time::Duration;

use axum::http::{StatusCode, header};
use futures_util::StreamExt;
use futures_util::stream::FuturesUnordered;
use roomd_http::{ApiError, Client};
use tokio::sync::Semaphore;
use tokio::time::timeout;

use super::static_file::File;

/// Each fetch takes a connection to an admin listener, which must have some left for probes.
const RUNNING_MAX: usize = 16;
/// How long a fetch may wait to be one of those.
const QUEUE_TIMEOUT: Duration = Duration::from_secs(5);
/// How long one instance may take over a file.
const CALL_TIMEOUT: Duration = Duration::from_secs(5);
/// After this long the next instance is asked too. The first call goes on, as its file may be large.
const HEDGE_DELAY: Duration = Duration::from_millis(500);
/// Each instance that is asked may send a copy of the file, so their number bounds the memory.
const INSTANCES_MAX: usize = 3;

pub(super) type Fetched = Result<File, ApiError>;

pub(super) struct Fetcher {
    client: Client,
    running: Semaphore,
}

impl Fetcher {
    pub(super) fn new(client: Client) -> Self {
        Self { client, running: Semaphore::new(RUNNING_MAX) }
    }

    /// Asks the instances in order. `url_path` is percent-encoded.
    pub(super) async fn fetch(&self, admin_urls: &[String], url_path: &str) -> Fetched {
        let Ok(_permit) = timeout(QUEUE_TIMEOUT, self.running.acquire()).await else {
            return Err(too_busy());
        };
        let mut calls = FuturesUnordered::new();
        for admin_url in admin_urls.iter().take(INSTANCES_MAX) {
            calls.push(self.ask(admin_url, url_path));
            if let Ok(Some(Some(fetched))) = timeout(HEDGE_DELAY, calls.next()).await {
                return fetched;
            }
        }
        while let Some(answer) = calls.next().await {
            if let Some(fetched) = answer {
                return fetched;
            }
        }
        // A call's own error would tell a stranger the instance's address.
        Err(ApiError::unavailable("the game's page is out of reach"))
    }

    /// `None` if the instance does not say whether the file exists.
    async fn ask(&self, admin_url: &str, url_path: &str) -> Option<Fetched> {
        let url = format!("{admin_url}/v1/public{url_path}");
        let reply = self.client.get(&url, CALL_TIMEOUT).await.ok()?;
        match reply.status {
            StatusCode::OK => {
                let etag = reply.headers.get(header::ETAG)?.to_str().ok()?.to_owned();
                Some(Ok(File { etag, bytes: reply.body }))
            }
            StatusCode::NOT_FOUND => Some(Err(no_such_file())),
            _ => None,
        }
    }
}

pub(super) fn no_such_file() -> ApiError {
    ApiError::not_found("the game has no such file in public/")
}

pub(super) fn too_busy() -> ApiError {
    ApiError::unavailable("too many files of the game's page are being fetched")
}
