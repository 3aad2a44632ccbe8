//! `/livez`, `/readyz` and `/metrics`, which need no token.

use axum::Json;
use axum::extract::State;
use axum::response::IntoResponse;
use edge::NotReady;
use serde_json::json;

use crate::answers::InstanceState;
use crate::context::Shared;
use crate::instances::describe_all;

/// A yes proves that every thread that serves players runs.
pub(crate) async fn livez(State(admin): Shared) -> impl IntoResponse {
    let is_live = admin.edge.is_live().await;
    (roomd_http::health_status(is_live), Json(json!({"live": is_live})))
}

pub(crate) async fn readyz(State(admin): Shared) -> impl IntoResponse {
    let obstacle = admin.edge.readiness().await.err().map(|reason| match reason {
        NotReady::Starting => "it is starting",
        NotReady::Draining => "it is draining",
        NotReady::Stuck => "one of its threads is stuck",
        NotReady::ShutOut => {
            "instances are running, and it has a link to none; its `link_failed` events say why"
        }
    });
    roomd_http::readiness(obstacle, json!({}))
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
    metrics.edge_rooms.set(shards.iter().map(|shard| shard.rooms as i64).sum());
    metrics.edge_sockets.set(shards.iter().map(|shard| shard.sockets as i64).sum());
    metrics.edge_sockets_waiting.set(shards.iter().map(|shard| shard.sockets_waiting as i64).sum());
    roomd_http::metrics_page(telemetry::metrics::render(admin.edge.log().registry()))
}
