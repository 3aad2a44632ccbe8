//! Gathers quick-match requests, so that all that arrive during one transaction share the next.

use std::sync::Arc;
use std::time::{Duration, Instant};

use axum::http::StatusCode;
use roomd_http::ApiError;
use store::{MatchRequest, NoSeat, Store, StoreError, unix_millis};
use tokio::sync::{mpsc, oneshot};
use tokio::time::timeout;
use wire::RoomId;

use crate::admission::Admission;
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

struct Waiting {
    request: MatchRequest,
    /// Whom a new room counts against.
    client: Option<String>,
    answer: oneshot::Sender<Result<RoomId, ApiError>>,
}

pub(crate) struct Matcher(mpsc::Sender<Waiting>);

impl Matcher {
    /// Starts its task on the caller's runtime.
    pub(crate) fn start(store: StoreClient, admission: Arc<Admission>) -> Self {
        let (sender, inbox) = mpsc::channel(WAITING_MAX);
        tokio::spawn(keep_matching(store, admission, inbox));
        Self(sender)
    }

    pub(super) async fn reserve_seat(
        &self,
        request: MatchRequest,
        client: Option<String>,
    ) -> Result<RoomId, ApiError> {
        let (sender, answer) = oneshot::channel();
        if self.0.try_send(Waiting { request, client, answer: sender }).is_err() {
            return Err(ApiError::unavailable("too many players are waiting for a match"));
        }
        match timeout(ANSWER_TIMEOUT, answer).await {
            Ok(Ok(room)) => room,
            Ok(Err(_)) | Err(_) => Err(ApiError::unavailable("the store is unavailable")),
        }
    }
}

async fn keep_matching(
    store: StoreClient,
    admission: Arc<Admission>,
    mut inbox: mpsc::Receiver<Waiting>,
) {
    let mut batch = Vec::new();
    while inbox.recv_many(&mut batch, BATCH_MAX).await > 0 {
        batch.retain(|waiting| !waiting.answer.is_closed());
        let requests: Vec<_> = batch.iter().map(|waiting| waiting.request.clone()).collect();
        let clients: Vec<_> = batch.iter().map(|waiting| waiting.client.clone()).collect();
        let limiter = admission.clone();
        let may_create =
            move |index: usize| limiter.count_new_room(clients[index].as_deref()).is_ok();
        let seats =
            store.ask(move |store| reserve_with_retries(store, &requests, &may_create)).await;
        for (index, Waiting { answer, .. }) in batch.drain(..).enumerate() {
            let seat = seats.as_ref().map(|seats| seats[index].clone()).map_err(ApiError::clone);
            // The player may have stopped waiting.
            let _ = answer.send(seat.and_then(|seat| seat.map_err(|why| refusal(why, &admission))));
        }
    }
}

fn refusal(why: NoSeat, admission: &Admission) -> ApiError {
    match why {
        NoSeat::MayNotCreate => ApiError::new(
            StatusCode::TOO_MANY_REQUESTS,
            "rate_exceeded",
            admission.too_many_rooms().reason,
        ),
        NoSeat::PartyFull => {
            ApiError::new(StatusCode::CONFLICT, "party_full", "the party's room has no seat left")
        }
    }
}

fn reserve_with_retries(
    store: &Store,
    requests: &[MatchRequest],
    may_create: &dyn Fn(usize) -> bool,
) -> Result<Vec<Result<RoomId, NoSeat>>, StoreError> {
    let start = Instant::now();
    loop {
        match store.reserve_seats(requests, may_create, unix_millis()) {
            Err(error) if error.is_transient() && start.elapsed() < RETRY_FOR => {
                std::thread::sleep(RETRY_DELAY)
            }
            result => return result,
        }
    }
}
