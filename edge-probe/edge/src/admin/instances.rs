//! Admin routes for instances, rollouts and deaths.

use std::time::Duration;

use axum::Json;
use axum::body::Body;
use axum::extract::{Path, State};
use hyper::Method;
use link::DeathReport;
use link::liveness::WorkerLiveness;
use roomd_http::{ApiError, parse_id, read_json};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use wire::InstanceId;

use super::paging::Paging;
use super::{Answer, Done, Shared, timestamp};
use crate::state::{self, Edge};
use fleet::{Member, Phase};

const CALL_PATIENCE: Duration = Duration::from_secs(3);

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(super) enum InstanceState {
    Starting,
    Ready,
    Draining,
    Dead,
}

impl InstanceState {
    pub(super) const ALL: [Self; 4] = [Self::Starting, Self::Ready, Self::Draining, Self::Dead];
}

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(super) struct Instance {
    instance_id: InstanceId,
    name: String,
    pub(super) state: InstanceState,
    game_version: String,
    /// As the instance sees it, so 1 in a container.
    #[serde(skip_serializing_if = "Option::is_none")]
    pid: Option<u32>,
    admin_url: String,
    /// The version of this edge's link to it, while there is one.
    #[serde(skip_serializing_if = "Option::is_none")]
    link_version: Option<u32>,
    rooms: usize,
    players: usize,
    /// The share of its time that its sim thread works, from 0 to 1.
    busy: f64,
    /// As of the last probe.
    workers: Vec<WorkerLiveness>,
}

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(super) struct Instances {
    instances: Vec<Instance>,
    /// Whether this edge takes faults.
    allow_faults: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    next: Option<String>,
}

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct Death {
    instance_id: InstanceId,
    name: String,
    /// RFC 3339.
    timestamp: String,
    /// How an edge knew.
    reason: String,
    detail: String,
    /// What the instance said, if it could.
    #[serde(skip_serializing_if = "Option::is_none")]
    report: Option<DeathReport>,
}

#[derive(Serialize, JsonSchema)]
pub(super) struct Deaths {
    deaths: Vec<Death>,
    #[serde(skip_serializing_if = "Option::is_none")]
    next: Option<String>,
}

#[derive(Serialize, Deserialize, JsonSchema)]
pub(super) struct WorkerFault {
    /// `sim`, `network`, `egress`, `store` or `jobs`.
    worker: String,
    /// `panic`, `error`, `exit`, `hang`, `bad_message`, `close_inbox` or `fail_respawn`.
    fault: String,
}

fn describe(member: &Member, state: &state::State) -> Option<Instance> {
    let (id, registration, status) = (&member.row.id, &member.row.registration, &member.row.status);
    let listed_as = match member.phase {
        // What a crashed fleet left in the store is cleared away without ever being listed.
        _ if !member.was_seen_alive => return None,
        Phase::Gone { died: false, .. } => return None,
        Phase::Unheard => InstanceState::Starting,
        Phase::Ready => InstanceState::Ready,
        Phase::Draining => InstanceState::Draining,
        Phase::Condemned | Phase::Gone { died: true, .. } => InstanceState::Dead,
    };
    // The store's counts lag a little, so what this edge knows for itself is the least.
    let own_players = state.router.sockets().filter(|(.., instance)| *instance == Some(id)).count();
    let (rooms, players) =
        (status.rooms.max(state.router.rooms_on(id)), status.players.max(own_players));
    let (rooms, players) = if member.is_alive() { (rooms, players) } else { (0, 0) };
    Some(Instance {
        instance_id: id.clone(),
        name: registration.name.clone(),
        state: listed_as,
        game_version: status.game_version.clone(),
        // In a container it is 1, which anywhere else is another process.
        pid: Some(registration.pid).filter(|pid| *pid != 1),
        admin_url: registration.admin_url.clone(),
        link_version: member.is_linked().then_some(member.link_version),
        busy: status.busy,
        workers: member.workers.clone(),
        rooms,
        players,
    })
}

pub(super) fn describe_all(state: &state::State) -> Vec<Instance> {
    let mut all: Vec<_> = state
        .router
        .fleet
        .members()
        .values()
        .filter_map(|member| describe(member, state))
        .collect();
    for id in state.pool.iter().flat_map(|pool| pool.booting()) {
        if !all.iter().any(|listed| listed.instance_id == *id) {
            let (instance_id, state) = (id.clone(), InstanceState::Starting);
            all.push(Instance {
                instance_id,
                state,
                name: Default::default(),
                game_version: Default::default(),
                pid: Default::default(),
                admin_url: Default::default(),
                link_version: None,
                rooms: Default::default(),
                players: Default::default(),
                busy: Default::default(),
                workers: Default::default(),
            });
        }
    }
    all
}

pub(super) async fn list(State(edge): Shared, paging: Paging) -> Answer<Instances> {
    let mut instances = describe_all(&edge.state.lock());
    let next = paging.page(&mut instances, |instance| instance.instance_id.to_string());
    Ok(Json(Instances { instances, allow_faults: edge.config.allow_faults, next }))
}

fn no_such_instance(id: &InstanceId) -> ApiError {
    ApiError::not_found(format!("there is no live instance {id}"))
}

/// Calls an instance's own admin listener, and passes its refusal on.
pub(super) async fn call_instance(
    edge: &Edge,
    id: &InstanceId,
    path: &str,
    body: Option<&Value>,
) -> Result<Value, ApiError> {
    let base = edge
        .state
        .lock()
        .router
        .fleet
        .members()
        .get(id)
        .filter(|member| member.is_alive())
        .map(|member| member.row.registration.admin_url.clone());
    let url = base.ok_or_else(|| no_such_instance(id))? + path;
    let method = if body.is_some() { Method::POST } else { Method::GET };
    let reply =
        edge.client.call(method, &url, body, CALL_PATIENCE).await.map_err(ApiError::unavailable)?;
    match reply.error_message() {
        Some(message) => Err(ApiError::new(
            reply.status,
            "instance_refused",
            format!("instance {id}: {message}"),
        )),
        None => serde_json::from_slice(&reply.body).map_err(ApiError::unavailable),
    }
}

pub(super) async fn drain(State(edge): Shared, Path(id): Path<String>) -> Answer<Done> {
    let id: InstanceId = parse_id(&id)?;
    let asked = id.clone();
    if !edge.ask_store(move |store| store.ask_drain(&asked)).await? {
        return Err(no_such_instance(&id));
    }
    edge.update(|state, _| state.router.fleet.handle_draining(&id));
    Ok(Json(Done {}))
}

pub(super) async fn fault(State(edge): Shared, Path(id): Path<String>, body: Body) -> Answer<Done> {
    ApiError::unless_faults_allowed(edge.config.allow_faults)?;
    let fault: WorkerFault = read_json(body).await?;
    call_instance(&edge, &parse_id(&id)?, "/v1/faults", Some(&json!(fault)))
        .await
        .map(|_| Json(Done {}))
}

pub(super) async fn rollout(State(edge): Shared) -> Answer<Done> {
    match edge.update(|state, _| state.pool.as_mut().map(|pool| pool.start_rollout(&state.router)))
    {
        Some(true) => Ok(Json(Done {})),
        Some(false) => Err(ApiError::conflict("a rollout is under way")),
        None => Err(ApiError::conflict(
            "this edge launches no instances; roll out with the engine that runs them",
        )),
    }
}

pub(super) async fn deaths(State(edge): Shared, paging: Paging) -> Answer<Deaths> {
    let stored = edge.ask_store(store::Store::deaths).await?.into_iter();
    let describe = |store::Death { instance_id, name, at, reason, detail, report }| Death {
        instance_id,
        name,
        timestamp: timestamp(at),
        reason,
        detail,
        report,
    };
    let mut deaths: Vec<_> = stored.map(describe).collect();
    let next = paging.page(&mut deaths, |death| death.instance_id.to_string());
    Ok(Json(Deaths { deaths, next }))
}
