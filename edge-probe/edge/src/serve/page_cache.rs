//! The files of the game's page. An edge does not have the game, so it asks an instance.

use std::collections::HashMap;
use std::sync::Arc;

use bytes::Bytes;
use fleet::Control;
use parking_lot::Mutex;
use roomd_http::{ApiError, Client};
use tokio::sync::{RwLock, watch};

use super::page_fetch::{Fetched, Fetcher, too_busy};
use super::static_file::File;
use crate::control::ControlHandle;

/// It is twice the largest game, so a whole game fits with the cost of its entries.
const BYTES_MAX: usize = 256 * 1024 * 1024;
/// What an entry costs beside its path and its bytes, so that empty files count too.
const ENTRY_BYTES: usize = 1024;
/// Visitors choose the paths, so the table of fetches needs a bound.
const FETCHES_MAX: usize = 1024;

/// Players share the files, so a thousand downloads hold one copy.
pub(crate) struct PageCache {
    /// A reload takes the outer lock, and replaces the table. No lock is held during a fetch.
    table: RwLock<Arc<Mutex<Table>>>,
    control: ControlHandle,
    fetcher: Arc<Fetcher>,
}

/// The version of the game whose page is served, and the instances that have it, the best first.
struct Sources {
    version: String,
    admin_urls: Vec<String>,
}

impl Sources {
    fn of(control: &Control) -> Option<Self> {
        let members = control.page_sources();
        let version = members.first()?.game_version().to_owned();
        let admin_urls = members.iter().map(|member| member.row().registration.admin_url.clone());
        Some(Self { version, admin_urls: admin_urls.collect() })
    }
}

impl PageCache {
    pub(crate) fn new(control: ControlHandle, client: Client) -> Self {
        Self { table: RwLock::default(), control, fetcher: Arc::new(Fetcher::new(client)) }
    }

    /// Forgets every file, and holds visitors back until `reload` has ended. Players hear of a new
    /// version before the roster does, and ask for its page at once.
    pub(crate) async fn clear_during<T>(&self, reload: impl Future<Output = T>) -> T {
        let mut table = self.table.write().await;
        // Fetches that are under way keep the old table, so no later visitor gets their files.
        *table = Arc::default();
        reload.await
    }

    /// `path` names the file, and `url_path` is how the visitor has spelled that.
    pub(super) async fn get(&self, path: &str, url_path: &str) -> Fetched {
        let mut fetch = {
            let shared = self.table.read().await;
            let sources = self.control.call(|control, _| Sources::of(control)).await;
            let mut table = shared.lock();
            let version = sources.as_ref().map(|sources| sources.version.as_str());
            if let Some(file) = table.find(version, path) {
                return Ok(file);
            }
            let Some(Sources { version, admin_urls }) = sources else {
                return Err(ApiError::unavailable("no instance is ready to serve the game's page"));
            };
            let key = FetchKey { version, path: path.into() };
            let (fetch, is_new) = table.join_fetch(&key)?;
            if is_new {
                self.spawn_fetch(shared.clone(), key, admin_urls, url_path.into());
            }
            fetch
        };
        let fetched = fetch.wait_for(Option::is_some).await.ok().and_then(|done| done.clone());
        fetched.unwrap_or_else(|| Err(ApiError::unavailable("the edge is stopping")))
    }

    /// A fetch is a task of its own, so that it goes on for the others if its first visitor hangs up.
    fn spawn_fetch(
        &self,
        table: Arc<Mutex<Table>>,
        key: FetchKey,
        admin_urls: Vec<String>,
        url_path: String,
    ) {
        let fetcher = self.fetcher.clone();
        tokio::spawn(async move {
            let fetched = fetcher.fetch(&admin_urls, &url_path).await;
            table.lock().handle_fetched(&key, fetched);
        });
    }
}

/// It has the version, so that a visitor who is due a new one does not wait for a file of the old.
#[derive(Clone, PartialEq, Eq, Hash)]
struct FetchKey {
    version: String,
    path: String,
}

/// The files of one version of the game, and the fetches that are under way.
#[derive(Default)]
struct Table {
    etag: String,
    files: HashMap<String, Bytes>,
    bytes: usize,
    fetches: HashMap<FetchKey, watch::Sender<Option<Fetched>>>,
}

impl Table {
    /// While no instance is ready, there is no `version`, and the last one is the best there is.
    fn find(&self, version: Option<&str>, path: &str) -> Option<File> {
        if version.is_some_and(|version| self.etag.trim_matches('"') != version) {
            return None;
        }
        let bytes = self.files.get(path)?.clone();
        Some(File { etag: self.etag.clone(), bytes })
    }

    /// A crowd shares one fetch. If this says that it is new, the caller must start it.
    fn join_fetch(
        &mut self,
        key: &FetchKey,
    ) -> Result<(watch::Receiver<Option<Fetched>>, bool), ApiError> {
        if let Some(fetch) = self.fetches.get(key) {
            return Ok((fetch.subscribe(), false));
        }
        if self.fetches.len() >= FETCHES_MAX {
            return Err(too_busy());
        }
        let (sender, receiver) = watch::channel(None);
        self.fetches.insert(key.clone(), sender);
        Ok((receiver, true))
    }

    fn handle_fetched(&mut self, key: &FetchKey, fetched: Fetched) {
        if let Ok(file) = &fetched {
            self.insert(&key.path, file);
        }
        let fetch = self.fetches.remove(key).expect("a fetch ends once");
        fetch.send_replace(Some(fetched));
    }

    fn insert(&mut self, path: &str, file: &File) {
        if self.etag != file.etag || self.bytes > BYTES_MAX {
            self.etag = file.etag.clone();
            self.files.clear();
            self.bytes = 0;
        }
        self.bytes += file.bytes.len() + path.len() + ENTRY_BYTES;
        self.files.insert(path.into(), file.bytes.clone());
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn key(version: &str, path: impl ToString) -> FetchKey {
        FetchKey { version: version.into(), path: path.to_string() }
    }

    #[test]
    fn visitors_share_a_fetch_only_of_the_same_file_and_version() {
        let mut table = Table::default();
        let mut is_new = |version, path| table.join_fetch(&key(version, path)).unwrap().1;
        assert!(is_new("v1", "/a"));
        assert!(!is_new("v1", "/a"));
        assert!(is_new("v1", "/b"));
        assert!(is_new("v2", "/a"));
    }

    #[test]
    fn a_full_table_refuses_only_new_fetches_until_one_ends() {
        let mut table = Table::default();
        for number in 0..FETCHES_MAX {
            table.join_fetch(&key("v1", number)).unwrap();
        }
        assert!(table.join_fetch(&key("v1", "/new")).is_err());
        assert!(table.join_fetch(&key("v1", 0)).is_ok());

        table.handle_fetched(&key("v1", 0), Err(too_busy()));

        assert!(table.join_fetch(&key("v1", "/new")).is_ok());
    }
}
