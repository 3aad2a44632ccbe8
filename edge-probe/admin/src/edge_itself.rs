//! Admin routes for the edge that answers: its state, its drain and its secrets.

use std::time::Duration;

use axum::body::Body;
use axum::extract::State;
use axum::{Extension, Json};
use roomd_http::{Actor, ApiError, read_optional_json};
use wire::clock::millis;

use crate::answers::{Done, DrainOrder, Edge, StoreState};
use crate::context::{Answer, Shared};

const DRAIN_SECONDS_DEFAULT: u32 = 60;
const DRAIN_SECONDS_MAX: u32 = 86_400;

pub(crate) async fn describe(
    State(admin): Shared,
    Extension(actor): Extension<Actor>,
) -> Answer<Edge> {
    let shards = admin.edge.shards().await;
    let health = admin.edge.store_health();
    Ok(Json(Edge {
        edge_id: admin.edge.id().into(),
        engine_version: telemetry::ENGINE_VERSION.into(),
        not_ready: admin.edge.readiness().check().await.err().map(|reason| reason.text().into()),
        sockets: shards.iter().map(|shard| shard.sockets).sum(),
        sockets_waiting: shards.iter().map(|shard| shard.sockets_waiting).sum(),
        other_edges: health.other_edges,
        store: StoreState {
            outage: health.outage().map(Into::into),
            silent_ms: millis(health.silence()),
        },
        actor: actor.name,
        role: actor.role,
    }))
}

pub(crate) async fn drain(State(admin): Shared, body: Body) -> Answer<Done> {
    let DrainOrder { seconds } = read_optional_json(body).await?;
    let seconds = seconds.unwrap_or(DRAIN_SECONDS_DEFAULT);
    if seconds > DRAIN_SECONDS_MAX {
        return Err(ApiError::bad_request(format!("seconds may be at most {DRAIN_SECONDS_MAX}")));
    }
    if !admin.edge.order_drain(Duration::from_secs(seconds.into())) {
        let message = "this edge launches the instances, which would end with it; send it SIGTERM";
        return Err(ApiError::conflict(message));
    }
    Ok(Json(Done {}))
}

pub(crate) async fn reload_secrets(State(admin): Shared) -> Answer<Done> {
    let reloaded = admin.edge.reload_secrets().await;
    reloaded.map_err(|reason| ApiError::conflict(format!("the old secrets stay: {reason}")))?;
    Ok(Json(Done {}))
}
