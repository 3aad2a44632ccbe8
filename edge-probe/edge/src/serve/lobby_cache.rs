//! Reads the lobby once for all who ask at about the same time.

use std::sync::Arc;
use std::time::Duration;

use roomd_http::ApiError;
use store::{ListedRoom, unix_millis};
use tokio::sync::Mutex;
use tokio::time::{Instant, sleep_until, timeout};

use crate::store_client::StoreClient;

/// However many ask, the store is read at most this often.
const READ_INTERVAL: Duration = Duration::from_millis(100);
/// It outlasts one call to the store, so that the store's own error arrives first.
const ANSWER_TIMEOUT: Duration = Duration::from_secs(12);

type Rooms = Result<Arc<[ListedRoom]>, ApiError>;

/// Holds the last read, and when that began.
#[derive(Default)]
pub(crate) struct Lobby(Mutex<Option<(Instant, Rooms)>>);

impl Lobby {
    /// The answer is from a read that began after this call, so it has all that was saved before.
    pub(super) async fn rooms(&self, store: &StoreClient) -> Rooms {
        let asked_at = Instant::now();
        let late = |_| ApiError::unavailable("the store is unavailable");
        let mut last = timeout(ANSWER_TIMEOUT, self.0.lock()).await.map_err(late)?;
        match &*last {
            Some((began, rooms)) if *began >= asked_at => return rooms.clone(),
            Some((began, _)) => sleep_until(*began + READ_INTERVAL).await,
            None => {}
        }
        let began = Instant::now();
        let rooms = store.ask(|store| store.lobby(unix_millis())).await.map(Arc::from);
        *last = Some((began, rooms.clone()));
        rooms
    }
}
