//! `/livez`, `/readyz` and `/metrics`, which need no token.

use axum::extract::State;
use axum::response::IntoResponse;
use serde_json::json;

use crate::answers::InstanceState;
use crate::context::Shared;
use crate::instances::describe_all;

pub(crate) async fn livez(State(admin): Shared) -> impl IntoResponse {
    admin.edge.readiness().livez().await
}

pub(crate) async fn readyz(State(admin): Shared) -> impl IntoResponse {
    admin.edge.readiness().readyz().await
}

/// The gauges are set here, so that nothing is counted while no one asks.
pub(crate) async fn metrics(State(admin): Shared) -> impl IntoResponse {
    let shards = admin.edge.shards().await;
    let instances = describe_all(&admin.edge.fleet().await, &shards);
    let metrics = admin.edge.metrics();

    for state in InstanceState::KNOWN {
        let count = instances.iter().filter(|instance| instance.state == state).count();
        let name = json!(state);
        let gauge = metrics.edge_instances.with_label_values(&[name.as_str().unwrap_or_default()]);
        gauge.set(count as i64);
    }
    for (number, shard) in shards.iter().enumerate() {
        let gauge = metrics.edge_shard_sockets.with_label_values(&[number.to_string()]);
        gauge.set(shard.sockets as i64);
    }
    // A call that hangs has not failed yet, and is an outage all the same.
    metrics.edge_store_up.set(admin.edge.store_health().outage().is_none().into());
    metrics.edge_rooms.set(shards.iter().map(|shard| shard.rooms as i64).sum());
    metrics.edge_sockets.set(shards.iter().map(|shard| shard.sockets as i64).sum());
    metrics.edge_sockets_waiting.set(shards.iter().map(|shard| shard.sockets_waiting as i64).sum());
    roomd_http::metrics_page(telemetry::metrics::render(admin.edge.log().registry()))
}
