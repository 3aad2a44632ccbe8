//! Admin routes for a studio's backend: making a room, and calling one or all.

use axum::Json;
use axum::body::Body;
use axum::extract::{Path, State};
use axum::http::{HeaderMap, StatusCode};
use edge::{Call, Handle};
use futures_util::StreamExt;
use link::mail;
use roomd_http::{ApiError, Problem, parse_id, parse_json, read_json, read_optional_json};
use serde_json::Value;
use store::RoomQuery;
use wire::RoomId;
use wire::limits::NAME_BYTES;

use crate::answers::{CallFailure, CallOrder, Called, CalledAll, RoomMade, RoomOrder};
use crate::context::{Answer, Shared};
use crate::rooms::no_such_room;

pub(crate) const IDEMPOTENCY_KEY: &str = "Idempotency-Key";
const KEY_BYTES_MAX: usize = 255;
/// A call to all rooms reaches this many at once, which an instance's admin listener has connections for.
const ROOMS_AT_ONCE: usize = 128;
const ROOMS_PER_PAGE: usize = 1000;
const FAILURES_LISTED_MAX: usize = 100;

pub(crate) async fn make_room(
    State(admin): Shared,
    Path(room): Path<String>,
    body: Body,
) -> Answer<RoomMade> {
    let room_id: RoomId = parse_id(&room)?;
    let RoomOrder { options } = read_optional_json(body).await?;
    let options = Value::from(options.unwrap_or_default()).to_string();
    match admin.edge.calls().make_room(&room_id, &options).await? {
        edge::RoomMade::New => Ok(Json(RoomMade { room_id, created: true })),
        edge::RoomMade::Before => Ok(Json(RoomMade { room_id, created: false })),
        edge::RoomMade::Taken => Err(ApiError::conflict(format!(
            "there is a room {room_id} already, which was not made with these options"
        ))),
        edge::RoomMade::Refused(answer) => Err(as_error(&answer)),
    }
}

pub(crate) async fn call_one(
    State(admin): Shared,
    Path(room): Path<String>,
    headers: HeaderMap,
    body: Body,
) -> Answer<Called> {
    let id = parse_id(&room)?;
    let call = read_call(&headers, body).await?;
    let answer = admin.edge.calls().call(&id, &call).await.map_err(|error| {
        let advice = "the call may have run, so repeat it only with the same Idempotency-Key";
        ApiError::unavailable(format!("{}; {advice}", error.message()))
    });
    match answer?.ok_or_else(|| no_such_room(&room))? {
        answer if answer.is_ok() => {
            Ok(Json(Called { result: parse_json(answer.data.as_bytes())? }))
        }
        answer => Err(as_error(&answer)),
    }
}

pub(crate) async fn call_all(
    State(admin): Shared,
    headers: HeaderMap,
    body: Body,
) -> Answer<CalledAll> {
    let call = &read_call(&headers, body).await?;
    let calls = &admin.edge.calls();
    let rooms = running_rooms(&admin.edge).await?;
    let mut all =
        CalledAll { rooms: rooms.len(), called: 0, rejected: 0, failed: 0, failures: Vec::new() };
    let call_in = |room: RoomId| async move { (calls.call(&room, call).await, room) };
    let mut answers =
        futures_util::stream::iter(rooms).map(call_in).buffer_unordered(ROOMS_AT_ONCE);
    while let Some((answer, room_id)) = answers.next().await {
        let error = match answer {
            Ok(Some(answer)) if answer.is_ok() => {
                all.called += 1;
                continue;
            }
            Ok(Some(answer)) if answer.status == mail::Answer::FAILED => problem_of(&answer),
            Ok(Some(_) | None) => {
                all.rejected += 1;
                continue;
            }
            Err(error) => Problem { code: "unavailable".into(), message: error.message().into() },
        };
        all.failed += 1;
        if all.failures.len() < FAILURES_LISTED_MAX {
            all.failures.push(CallFailure { room_id, error });
        }
    }
    Ok(Json(all))
}

async fn running_rooms(edge: &Handle) -> Result<Vec<RoomId>, ApiError> {
    let mut rooms: Vec<RoomId> = Vec::new();
    loop {
        let after = rooms.last().cloned();
        let query =
            RoomQuery { after, is_running: true, limit: ROOMS_PER_PAGE, ..RoomQuery::default() };
        let page = edge.ask_store(move |store| store.rooms(&query)).await?;
        let is_last = page.len() < ROOMS_PER_PAGE;
        rooms.extend(page.into_iter().map(|row| row.id));
        if is_last {
            return Ok(rooms);
        }
    }
}

async fn read_call(headers: &HeaderMap, body: Body) -> Result<Call, ApiError> {
    let CallOrder { name, args } = read_json(body).await?;
    if !(1..=NAME_BYTES).contains(&name.len()) || name.starts_with("engine.") {
        let rule = format!("name is 1 to {NAME_BYTES} bytes, and does not start with `engine.`");
        return Err(ApiError::bad_request(rule));
    }
    let key = headers.get(IDEMPOTENCY_KEY).map(|key| key.to_str().unwrap_or_default());
    if key.is_some_and(|key| !(1..=KEY_BYTES_MAX).contains(&key.len())) {
        let rule = format!("{IDEMPOTENCY_KEY} is 1 to {KEY_BYTES_MAX} characters of ASCII");
        return Err(ApiError::bad_request(rule));
    }
    Ok(Call::new(name, args.as_ref().map(Value::to_string), key))
}

/// An erasure may have taken a word out of a kept answer, and then all of it is the message.
fn problem_of(answer: &mail::Answer) -> Problem {
    let whole = |_| Problem { code: "rejected".into(), message: answer.data.clone() };
    serde_json::from_str(&answer.data).unwrap_or_else(whole)
}

fn as_error(answer: &mail::Answer) -> ApiError {
    let Problem { code, message } = problem_of(answer);
    let status = StatusCode::from_u16(answer.status).unwrap_or(StatusCode::BAD_GATEWAY);
    ApiError::new(status, &code, message)
}
