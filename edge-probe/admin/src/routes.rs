//! The admin listener's routes. One table gives both them and their OpenAPI description.

use std::io;
use std::net::TcpListener;
use std::sync::Arc;

use axum::Router;
use axum::routing::get;
use link::Secret;
use roomd_http::Guard;

use crate::answers::{FaultOrder, MoveOrder, WorkerFault};
use crate::context::Admin;
use crate::openapi::Api;
use crate::{health, instances, page, rooms};

/// What the admin listener is started with.
pub struct Config {
    pub listener: TcpListener,
    /// Without one, only this machine may use the API.
    pub token: Option<Secret>,
    pub allow_faults: bool,
}

/// Serves the admin listener of `edge`, on the current runtime.
pub fn start(config: Config, edge: edge::Handle) -> io::Result<()> {
    let listener = tokio::net::TcpListener::from_std(config.listener)?;
    let guard = Guard(config.token.into_iter().collect());
    let router = router(Admin { edge, allow_faults: config.allow_faults });
    tokio::spawn(roomd_http::serve(listener, guard.protect(router)));
    Ok(())
}

/// Every route under `/v1`.
pub(crate) fn api() -> Api {
    let mut api = Api::default();
    api.get("/v1/instances", "Lists the instances.", instances::list).paged();
    api.post(
        "/v1/instances/{id}/drain",
        "Moves an instance's rooms away, after which it exits.",
        instances::drain,
    );
    api.post(
        "/v1/instances/{id}/cordon",
        "Keeps further rooms off an instance.",
        instances::cordon,
    );
    api.post(
        "/v1/instances/{id}/uncordon",
        "Lets an instance take rooms again.",
        instances::uncordon,
    );
    api.post(
        "/v1/instances/{id}/faults",
        "Breaks one worker of an instance. Needs --allow-faults.",
        instances::fault,
    )
    .body::<WorkerFault>();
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
        .query("player", "Only rooms to which this player is connected.")
        .query("running", "With `1`, only rooms that have an owner.");
    api.get("/v1/rooms/{room}", "Describes one room.", rooms::one);
    api.delete("/v1/rooms/{room}", "Deletes a room's data, and closes its players.", rooms::delete);
    api.get("/v1/rooms/{room}/logs", "Reads a room's own log, the oldest line first.", rooms::logs)
        .paged();
    api.get("/v1/rooms/{room}/inspect", "Looks inside a running room.", rooms::inspect);
    api.post(
        "/v1/rooms/{room}/release",
        "Lifts a room's quarantine or suspension.",
        rooms::release,
    );
    api.post(
        "/v1/rooms/{room}/suspend",
        "Stops a room until it is released, and keeps its data.",
        rooms::suspend,
    );
    api.post("/v1/rooms/{room}/move", "Reloads a room on another instance.", rooms::relocate)
        .optional_body::<MoveOrder>();
    api.post(
        "/v1/rooms/{room}/faults",
        "Breaks one room until `clear`. Needs --allow-faults.",
        rooms::fault,
    )
    .body::<FaultOrder>();
    api
}

fn router(admin: Admin) -> Router {
    let router = api()
        .into_router()
        .merge(page::router())
        .route("/livez", get(health::livez))
        .route("/readyz", get(health::readyz))
        .route("/metrics", get(health::metrics));
    roomd_http::with_error_pages(router.with_state(Arc::new(admin)))
}
