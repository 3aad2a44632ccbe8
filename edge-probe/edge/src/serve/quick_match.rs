//! `POST /v1/match`, which reserves a seat in a room that has one.

use std::sync::Arc;
use std::time::Duration;

use axum::Json;
use axum::extract::{Request, State};
use axum::response::IntoResponse;
use roomd_http::{ApiError, read_json};
use serde::Deserialize;
use serde_json::{Map, Value, json};
use store::{MatchRequest, Party};
use tokio::time::{sleep, timeout};
use wire::Slug;
use wire::limits::NAME_BYTES;

use super::auth;
use super::context::Context;
use super::cors::CORS;
use crate::control::ControlHandle;

/// An edge that has just started, or has lost its one instance, has another in a moment.
const INSTANCE_TIMEOUT: Duration = Duration::from_secs(5);
const INSTANCE_POLL_INTERVAL: Duration = Duration::from_millis(20);
/// Each of a party's seats is an entry in its room's row.
const PARTY_SIZE_MAX: usize = 100;

/// The body of a request. Its name appears in the error for a body of another shape.
#[derive(Deserialize)]
struct Wish {
    queue: String,
    kind: Option<String>,
    party: Option<PartyWish>,
    options: Option<Map<String, Value>>,
    #[serde(flatten)]
    unknown: Map<String, Value>,
}

#[derive(Deserialize)]
#[serde(expecting = "an object with `code` and `size`")]
struct PartyWish {
    code: String,
    size: usize,
}

pub(super) async fn reserve(
    State(context): State<Arc<Context>>,
    request: Request,
) -> impl IntoResponse {
    (CORS, find_room(&context, request).await.map(Json))
}

async fn find_room(context: &Context, request: Request) -> Result<Value, ApiError> {
    let (request, body) = request.into_parts();
    let identity = auth::identify_caller(context, &request).await?;
    let Wish { queue, kind, party, options, unknown } = read_json(body).await?;
    if queue.parse::<Slug>().is_err() {
        return Err(ApiError::bad_request("queue is 1 to 64 of A-Z, a-z, 0-9, _ and -"));
    }
    let kind = kind.unwrap_or_default();
    let seats = timeout(INSTANCE_TIMEOUT, seats_in_a_room(&context.control, &kind)).await;
    let seats = seats.map_err(|_| ApiError::unavailable("no instance is ready"))??;
    let party = party.map(|party| check_party(party, seats)).transpose()?;
    let options = Value::from(options.unwrap_or_default()).to_string();
    let request = MatchRequest { queue, kind, player: identity.player, party, options, seats };
    let mut answer =
        json!({"roomId": context.matcher.reserve_seat(request, identity.client).await?});
    roomd_http::warn_of_keys(unknown.keys(), &mut answer);
    Ok(answer)
}

fn check_party(PartyWish { code, size }: PartyWish, seats: usize) -> Result<Party, ApiError> {
    if !(1..=NAME_BYTES).contains(&code.len()) {
        return Err(ApiError::bad_request(format!("party.code is 1 to {NAME_BYTES} bytes")));
    }
    let size_max = seats.min(PARTY_SIZE_MAX);
    if !(1..=size_max).contains(&size) {
        return Err(ApiError::bad_request(format!(
            "party.size is {size}, and must be from 1 to {size_max}"
        )));
    }
    Ok(Party { code, size })
}

/// Only an instance knows the game, so this waits for one.
async fn seats_in_a_room(control: &ControlHandle, kind: &str) -> Result<usize, ApiError> {
    loop {
        let name = kind.to_owned();
        let seats =
            control.call(move |control, _| control.representative().map(|_| control.seats(&name)));
        match seats.await {
            Some(Some(0)) => {
                return Err(ApiError::bad_request("this kind of room admits no players"));
            }
            Some(Some(seats)) => return Ok(seats),
            Some(None) => return Err(ApiError::bad_request("the game has no such kind of room")),
            None => sleep(INSTANCE_POLL_INTERVAL).await,
        }
    }
}
