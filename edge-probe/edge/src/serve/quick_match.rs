//! `POST /v1/match`, which reserves a seat in a room that has one.

use std::sync::Arc;
use std::time::Duration;

use axum::Json;
use axum::extract::{Request, State};
use axum::http::{HeaderName, StatusCode, header};
use axum::response::IntoResponse;
use roomd_http::{ApiError, read_json};
use serde::Deserialize;
use serde_json::{Map, Value, json};
use store::MatchRequest;
use tokio::time::{sleep, timeout};
use wire::RoomId;
use wire::close::{self, Close};

use super::auth;
use super::context::Context;
use crate::control::ControlHandle;

/// No cookie is involved, so any page may read the answer. `auth.origins` decides who gets a seat.
const CORS: [(HeaderName, &str); 3] = [
    (header::ACCESS_CONTROL_ALLOW_ORIGIN, "*"),
    (header::ACCESS_CONTROL_ALLOW_METHODS, "POST"),
    (header::ACCESS_CONTROL_ALLOW_HEADERS, "authorization, content-type"),
];

/// An edge that has just started, or has lost its one instance, has another in a moment.
const INSTANCE_TIMEOUT: Duration = Duration::from_secs(5);
const INSTANCE_POLL_INTERVAL: Duration = Duration::from_millis(20);

/// The body of a request. Its name appears in the error for a body of another shape.
#[derive(Deserialize)]
struct Wish {
    queue: String,
    options: Option<Map<String, Value>>,
    #[serde(flatten)]
    unknown: Map<String, Value>,
}

pub(super) async fn preflight() -> impl IntoResponse {
    (StatusCode::NO_CONTENT, CORS)
}

pub(super) async fn reserve(
    State(context): State<Arc<Context>>,
    request: Request,
) -> impl IntoResponse {
    (CORS, find_room(&context, request).await.map(Json))
}

async fn find_room(context: &Context, request: Request) -> Result<Value, ApiError> {
    let (request, body) = request.into_parts();
    let identity = auth::identify(&context.auth.get(), &context.app_id, &request, None)
        .map_err(unidentified)?;
    if let Err(close) = context.bans.check(&identity.player) {
        return Err(ApiError::new(StatusCode::FORBIDDEN, "banned", close.reason));
    }
    let Wish { queue, options, unknown } = read_json(body).await?;
    if queue.parse::<RoomId>().is_err() {
        return Err(ApiError::bad_request("queue is 1 to 64 of A-Z, a-z, 0-9, _ and -"));
    }
    if let Err(close) = context.admission.count_new_room(identity.client.as_deref()) {
        return Err(ApiError::new(StatusCode::TOO_MANY_REQUESTS, "rate_exceeded", close.reason));
    }
    let Ok(seats) = timeout(INSTANCE_TIMEOUT, seats_in_a_room(&context.control)).await else {
        return Err(ApiError::unavailable("no instance is ready"));
    };
    let options = Value::from(options.unwrap_or_default()).to_string();
    let request = MatchRequest { queue, player: identity.player, options, seats };
    let mut answer = json!({"roomId": context.matcher.reserve_seat(request).await?});
    roomd_http::warn_of_keys(unknown.keys(), &mut answer);
    Ok(answer)
}

/// The HTTP error that stands for the close which a join would have got.
fn unidentified(Close { code, reason }: Close) -> ApiError {
    match code {
        close::POLICY => ApiError::bad_request(reason),
        close::TOKEN_EXPIRED => ApiError::new(StatusCode::UNAUTHORIZED, "token_expired", reason),
        _ => ApiError::new(StatusCode::UNAUTHORIZED, "unauthorized", reason),
    }
}

/// Only an instance knows the game, so this waits for one.
async fn seats_in_a_room(control: &ControlHandle) -> usize {
    loop {
        let seats = control.call(|control, _| Some(control.representative()?.row().status.seats));
        match seats.await {
            Some(seats) => return seats,
            None => sleep(INSTANCE_POLL_INTERVAL).await,
        }
    }
}
