//! The edge's admin listener. One table gives both its routes and their OpenAPI description.

mod instances;
mod openapi;
mod page;
mod paging;
mod rooms;

use std::sync::Arc;
use std::sync::atomic::Ordering;

use axum::extract::State;
use axum::response::IntoResponse;
use axum::routing::get;
use axum::{Json, Router};
use roomd_http::{ApiError, Guard};
use schemars::JsonSchema;
use serde::Serialize;
use serde_json::json;

use openapi::Api;

use crate::state::Edge;

type Shared = State<Arc<Edge>>;
type Answer<T> = Result<Json<T>, ApiError>;

/// An answer with nothing to say.
#[derive(Serialize, JsonSchema)]
struct Done {}

pub(crate) fn router(edge: Arc<Edge>) -> Router {
    let mut api = Api::default();
    api.get("/v1/instances", "Lists the instances.", instances::list).paged();
    api.post(
        "/v1/instances/{id}/drain",
        "Moves an instance's rooms away, after which it exits.",
        instances::drain,
    );
    api.post(
        "/v1/instances/{id}/faults",
        "Breaks one worker of an instance. Needs --allow-faults.",
        instances::fault,
    )
    .body::<instances::WorkerFault>();
    api.post("/v1/rollout", "Replaces every instance that this edge launched.", instances::rollout);
    api.get("/v1/deaths", "Lists recent deaths of instances, the newest first.", instances::deaths)
        .paged();
    api.get(
        "/v1/moves",
        "Lists the latest moves that this edge saw, the newest first.",
        rooms::moves,
    );
    api.get("/v1/rooms", "Lists the rooms.", rooms::list)
        .paged()
        .query("player", "Only rooms to which this player is connected.");
    api.get("/v1/rooms/{room}", "Describes one room.", rooms::one);
    api.delete("/v1/rooms/{room}", "Deletes a room's data, and closes its players.", rooms::delete);
    api.get("/v1/rooms/{room}/logs", "Reads a room's own log, the oldest line first.", rooms::logs)
        .paged();
    api.get("/v1/rooms/{room}/inspect", "Looks inside a running room.", rooms::inspect);
    api.post("/v1/rooms/{room}/release", "Lifts a room's quarantine.", rooms::release);
    api.post("/v1/rooms/{room}/move", "Reloads a room on another instance.", rooms::relocate);
    api.post(
        "/v1/rooms/{room}/faults",
        "Breaks one room until `clear`. Needs --allow-faults.",
        rooms::fault,
    )
    .body::<rooms::FaultOrder>();

    let guard = Guard(edge.config.auth.admin_token.iter().cloned().collect());
    let router = api
        .into_router()
        .merge(page::router())
        .route("/livez", get(livez))
        .route("/readyz", get(readyz))
        .route("/metrics", get(metrics));
    guard.protect(roomd_http::with_error_pages(router.with_state(edge)))
}

/// It runs on the thread that serves players, so an answer proves that that thread runs.
async fn livez() -> impl IntoResponse {
    Json(json!({"live": true}))
}

async fn readyz(State(edge): Shared) -> impl IntoResponse {
    let obstacle = if !edge.is_ready.load(Ordering::Acquire) {
        Some("it is starting")
    } else if edge.is_closing.load(Ordering::Acquire) {
        Some("it is draining")
    } else if edge.state.lock().router.fleet.is_shut_out() {
        Some("instances are running, and it has a link to none; its `link_failed` events say why")
    } else {
        None
    };
    roomd_http::readiness(obstacle, json!({}))
}

async fn metrics(State(edge): Shared) -> impl IntoResponse {
    let (state, metrics) = (edge.state.lock(), &edge.metrics);
    let listed = instances::describe_all(&state);
    for name in instances::InstanceState::ALL {
        let count = listed.iter().filter(|instance| instance.state == name).count();
        metrics
            .edge_instances
            .with_label_values(&[json!(name).as_str().unwrap_or_default()])
            .set(count as i64);
    }
    metrics.edge_rooms.set(state.router.room_count() as i64);
    metrics.edge_sockets.set(state.router.sockets().len() as i64);
    metrics
        .edge_sockets_waiting
        .set(state.router.sockets().filter(|(.., instance)| instance.is_none()).count() as i64);
    roomd_http::metrics_page(telemetry::metrics::render(edge.config.log.registry()))
}

/// RFC 3339.
fn timestamp(unix_millis: u64) -> String {
    format!("{:.3}", jiff::Timestamp::from_millisecond(unix_millis as i64).unwrap_or_default())
}
