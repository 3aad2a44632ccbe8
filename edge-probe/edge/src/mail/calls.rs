//! What a backend asks of rooms: to make one, and to call one. Both outlast a failover.

use std::time::Duration;

use link::errand::Errand;
use link::mail::{Answer, Content, Delivery};
use roomd_http::ApiError;
use store::unix_millis;
use tokio::time::{Instant, sleep, timeout_at};
use wire::RoomId;
use wire::clock::backoff;

use crate::errands::Errands;

/// The caller hears of a room that cannot be reached after this long.
const TIMEOUT: Duration = Duration::from_secs(10);
const RETRY_FIRST: Duration = Duration::from_millis(5);
const RETRY_MAX: Duration = Duration::from_millis(250);
/// An `Idempotency-Key` gives the first answer for a day.
const KEY_KEPT_MS: u64 = 86_400_000;
/// A call without one gets a key that only has to outlast the edge's own tries.
const OWN_KEY_KEPT_MS: u64 = 60_000;

/// One call of a backend. It runs once in each room that it is brought to, however often.
#[derive(Clone)]
pub struct Call {
    delivery: Delivery,
    deadline: Instant,
}

impl Call {
    /// `args` is JSON.
    pub fn new(name: String, args: Option<String>, idempotency_key: Option<&str>) -> Self {
        // No message's id has a space, so a backend cannot answer for one.
        let (key, kept_ms) = match idempotency_key {
            Some(key) => (format!("key {key}"), KEY_KEPT_MS),
            None => (format!("call {}", wire::random_token()), OWN_KEY_KEPT_MS),
        };
        let content = Content::Call { name, args, from: None };
        let delivery = Delivery { key, expires_at: Some(unix_millis() + kept_ms), content };
        Self { delivery, deadline: Instant::now() + TIMEOUT }
    }
}

/// How a request to make a room has ended.
#[derive(Debug)]
pub enum RoomMade {
    New,
    /// An earlier request with the same options has made it.
    Before,
    /// There is a room of that id which someone else has made, or with other options.
    Taken,
    /// Its `onCreate` has refused or failed, so there is no room.
    Refused(Answer),
}

/// The way into rooms, for the admin API.
#[derive(Clone)]
pub struct Calls(Errands);

impl Calls {
    pub(crate) fn new(errands: Errands) -> Self {
        Self(errands)
    }

    /// Gives the room's answer once that is saved, or `None` if there is no such room.
    pub async fn call(&self, room: &RoomId, call: &Call) -> Result<Option<Answer>, ApiError> {
        let attempt = || async {
            match self.0.deliver(room, vec![call.delivery.clone()]).await? {
                Some(mut answers) => answers.pop().map(Some).ok_or_else(|| is_moving(room)),
                None => Ok(None),
            }
        };
        keep_trying(call.deadline, attempt).await
    }

    /// Makes a room with `options`, which is JSON, and runs its `onCreate`.
    pub async fn make_room(&self, room: &RoomId, options: &str) -> Result<RoomMade, ApiError> {
        let kind = room.kind().to_owned();
        let lacks_kind = self.0.control.call(move |control, _| {
            control.representative().is_some() && control.seats(&kind).is_none()
        });
        if lacks_kind.await {
            let cause = format!("the game has no kind `{}` with a `place` or a hook", room.kind());
            return Err(ApiError::bad_request(cause));
        }
        keep_trying(Instant::now() + TIMEOUT, || self.try_to_make(room, options)).await
    }

    async fn try_to_make(&self, room: &RoomId, options: &str) -> Result<RoomMade, ApiError> {
        let (id, json) = (room.clone(), options.to_owned());
        let made =
            self.0.store.ask(move |store| store.make_room(&id, &json, unix_millis())).await?;
        let answers = self.0.run(room, &Errand::Open).await?;
        let answer =
            answers.and_then(|mut answers| answers.pop()).ok_or_else(|| is_moving(room))?;
        if answer.is_ok() {
            return Ok(match (made.is_new, made.is_as_asked) {
                (true, _) => RoomMade::New,
                (false, true) => RoomMade::Before,
                (false, false) => RoomMade::Taken,
            });
        }
        // A room that was never created must not keep its id from the backend, whoever has asked for it.
        let id = room.clone();
        self.0.store.ask(move |store| store.unmake_room(&id, &made.incarnation)).await?;
        if made.is_as_asked { Ok(RoomMade::Refused(answer)) } else { Err(is_moving(room)) }
    }
}

fn is_moving(room: &RoomId) -> ApiError {
    ApiError::unavailable(format!("room {room} keeps changing hands"))
}

/// Gives the last failure at the deadline.
async fn keep_trying<T, F: Future<Output = Result<T, ApiError>>>(
    deadline: Instant,
    attempt: impl Fn() -> F,
) -> Result<T, ApiError> {
    let mut last_error = ApiError::unavailable("the room has not answered in time");
    let mut failures = 0;
    while Instant::now() < deadline {
        match timeout_at(deadline, attempt()).await {
            Ok(Ok(value)) => return Ok(value),
            Ok(Err(error)) => last_error = error,
            Err(_) => break,
        }
        failures += 1;
        sleep(backoff(RETRY_FIRST, RETRY_MAX, failures)).await;
    }
    Err(last_error)
}
