//! `POST /v1/match`.

use std::sync::Arc;
use std::time::Duration;

use axum::Json;
use axum::extract::{Request, State};
use axum::http::{HeaderName, StatusCode, header};
use axum::response::IntoResponse;
use roomd_http::{ApiError, read_json};
use serde::Deserialize;
use serde_json::{Map, Value, json};
use store::{MatchRequest, unix_millis};
use tokio::time::{sleep, timeout};
use wire::{RoomId, close};

use super::auth;
use crate::state::Edge;

/// No cookie is involved, so any page may read the answer. `auth.origins` decides who gets a seat.
const CORS: [(HeaderName, &str); 3] = [
    (header::ACCESS_CONTROL_ALLOW_ORIGIN, "*"),
    (header::ACCESS_CONTROL_ALLOW_METHODS, "POST"),
    (header::ACCESS_CONTROL_ALLOW_HEADERS, "authorization, content-type"),
];

/// An edge that has just started, or has lost its one instance, has another in a moment.
const INSTANCE_PATIENCE: Duration = Duration::from_secs(5);
const INSTANCE_POLL: Duration = Duration::from_millis(20);

#[derive(Deserialize)]
struct Wish {
    queue: String,
    options: Option<Map<String, Value>>,
}

pub(super) async fn preflight() -> impl IntoResponse {
    (StatusCode::NO_CONTENT, CORS)
}

pub(super) async fn reserve(State(edge): State<Arc<Edge>>, request: Request) -> impl IntoResponse {
    (CORS, find_room(&edge, request).await.map(|room| Json(json!({"roomId": room}))))
}

/// Only an instance knows the game.
async fn seats_in_a_room(edge: &Edge) -> usize {
    loop {
        if let Some(member) = edge.state.lock().router.fleet.newest() {
            return member.row.status.seats;
        }
        sleep(INSTANCE_POLL).await;
    }
}

async fn find_room(edge: &Edge, request: Request) -> Result<RoomId, ApiError> {
    let (request, body) = request.into_parts();
    let identity =
        auth::identify(&edge.config, &request, None).map_err(|refusal| match refusal.code {
            close::POLICY => ApiError::bad_request(refusal.reason),
            close::TOKEN_EXPIRED => {
                ApiError::new(StatusCode::UNAUTHORIZED, "token_expired", refusal.reason)
            }
            _ => ApiError::new(StatusCode::UNAUTHORIZED, "unauthorized", refusal.reason),
        })?;
    let Wish { queue, options } = read_json(body).await?;
    queue
        .parse::<RoomId>()
        .map_err(|_| ApiError::bad_request("queue is 1 to 64 of A-Z, a-z, 0-9, _ and -"))?;
    identity.open_room(edge).map_err(|refusal| {
        ApiError::new(StatusCode::TOO_MANY_REQUESTS, "rate_exceeded", refusal.reason)
    })?;

    let seats = timeout(INSTANCE_PATIENCE, seats_in_a_room(edge)).await;
    let seats = seats.map_err(|_| ApiError::unavailable("no instance is ready"))?;
    let request = MatchRequest {
        queue,
        player: identity.player,
        options: Value::from(options.unwrap_or_default()).to_string(),
        seats,
    };
    edge.ask_store(move |store| store.reserve_seat(&request, unix_millis())).await
}
