//! Gathers quick-match requests, so that all that arrive during one transaction share the next.

use std::time::{Duration, Instant};

use roomd_http::ApiError;
use store::{MatchRequest, Store, StoreError, unix_millis};
use tokio::sync::{mpsc, oneshot};
use tokio::time::timeout;
use wire::RoomId;

use crate::store_client::StoreClient;

/// Requests beyond this many are refused.
const WAITING_MAX: usize = 8192;
/// A batch locks its rooms' rows, so it is kept short.
const BATCH_MAX: usize = 256;
/// It outlasts one call to the store, so that the store's own error arrives first.
const ANSWER_TIMEOUT: Duration = Duration::from_secs(12);
/// A batch that meets a locked row is tried again for this long, which outlasts a frozen holder.
const RETRY_FOR: Duration = Duration::from_secs(3);
const RETRY_DELAY: Duration = Duration::from_millis(50);

type Waiting = (MatchRequest, oneshot::Sender<Result<RoomId, ApiError>>);

pub(crate) struct Matcher(mpsc::Sender<Waiting>);

impl Matcher {
    /// Starts its task on the caller's runtime.
    pub(crate) fn start(store: StoreClient) -> Self {
        let (sender, inbox) = mpsc::channel(WAITING_MAX);
        tokio::spawn(keep_matching(store, inbox));
        Self(sender)
    }

    pub(super) async fn reserve_seat(&self, request: MatchRequest) -> Result<RoomId, ApiError> {
        let (sender, answer) = oneshot::channel();
        if self.0.try_send((request, sender)).is_err() {
            return Err(ApiError::unavailable("too many players are waiting for a match"));
        }
        match timeout(ANSWER_TIMEOUT, answer).await {
            Ok(Ok(room)) => room,
            Ok(Err(_)) | Err(_) => Err(ApiError::unavailable("the store is unavailable")),
        }
    }
}

async fn keep_matching(store: StoreClient, mut inbox: mpsc::Receiver<Waiting>) {
    let mut batch = Vec::new();
    while inbox.recv_many(&mut batch, BATCH_MAX).await > 0 {
        let still_wanted = batch.drain(..).filter(|(_, answer)| !answer.is_closed());
        let (requests, answers): (Vec<_>, Vec<_>) = still_wanted.unzip();
        let rooms = store.ask(move |store| reserve_with_retries(store, &requests)).await;
        for (index, answer) in answers.into_iter().enumerate() {
            let room = rooms.as_ref().map(|rooms| rooms[index].clone()).map_err(ApiError::clone);
            // The player may have stopped waiting.
            let _ = answer.send(room);
        }
    }
}

fn reserve_with_retries(
    store: &Store,
    requests: &[MatchRequest],
) -> Result<Vec<RoomId>, StoreError> {
    let start = Instant::now();
    loop {
        match store.reserve_seats(requests, unix_millis()) {
            Err(error) if error.is_transient() && start.elapsed() < RETRY_FOR => {
                std::thread::sleep(RETRY_DELAY)
            }
            result => return result,
        }
    }
}
