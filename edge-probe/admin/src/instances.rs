//! Admin routes for instances, rollouts and deaths.

use std::time::Duration;

use axum::Json;
use axum::body::Body;
use axum::extract::{Path, State};
use axum::http::Method;
use edge::{FleetStatus, Handle};
use fleet::{Member, Phase, RolloutError, ShardStatus};
use link::DeathReport;
use link::liveness::WorkerLiveness;
use roomd_http::{ApiError, parse_id, read_json};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use wire::InstanceId;

use crate::context::{Answer, Done, Shared, timestamp};
use crate::paging::Paging;

const CALL_TIMEOUT: Duration = Duration::from_secs(3);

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
    state: InstanceState,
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

impl Instance {
    pub(super) fn state(&self) -> InstanceState {
        self.state
    }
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

fn describe(member: &Member, shards: &[ShardStatus]) -> Option<Instance> {
    let (id, registration, status) =
        (member.id(), &member.row().registration, &member.row().status);
    let listed_as = match member.phase() {
        // What a crashed fleet left in the store is cleared away without ever being listed.
        _ if !member.was_seen_alive() => return None,
        Phase::Drained { .. } => return None,
        Phase::Unheard => InstanceState::Starting,
        Phase::Ready => InstanceState::Ready,
        Phase::Draining => InstanceState::Draining,
        Phase::Condemned | Phase::Dead { .. } => InstanceState::Dead,
    };
    // The store's counts lag a little, so what this edge knows for itself is the least.
    let own_rooms = shards.iter().filter_map(|shard| shard.rooms_by_instance.get(id)).sum();
    let own_players = shards.iter().filter_map(|shard| shard.sockets_by_instance.get(id)).sum();
    let rooms = if member.is_alive() { status.rooms.max(own_rooms) } else { 0 };
    let players = if member.is_alive() { status.players.max(own_players) } else { 0 };
    Some(Instance {
        instance_id: id.clone(),
        name: registration.name.clone(),
        state: listed_as,
        game_version: status.game_version.clone(),
        // In a container it is 1, which anywhere else is another process.
        pid: Some(registration.pid).filter(|pid| *pid != 1),
        admin_url: registration.admin_url.clone(),
        link_version: member.link_version(),
        busy: status.busy,
        workers: member.workers().to_vec(),
        rooms,
        players,
    })
}

pub(super) fn describe_all(fleet: &FleetStatus, shards: &[ShardStatus]) -> Vec<Instance> {
    let mut all: Vec<_> =
        fleet.members.iter().filter_map(|member| describe(member, shards)).collect();
    for id in &fleet.booting {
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

pub(super) async fn list(State(admin): Shared, paging: Paging) -> Answer<Instances> {
    let shards = admin.edge.shards().await;
    let mut instances = describe_all(&admin.edge.fleet().await, &shards);
    let next = paging.page(&mut instances, |instance| instance.instance_id.to_string());
    Ok(Json(Instances { instances, allow_faults: admin.allow_faults, next }))
}

fn no_such_instance(id: &InstanceId) -> ApiError {
    ApiError::not_found(format!("there is no live instance {id}"))
}

/// Calls an instance's own admin listener, and passes its refusal on.
pub(super) async fn call_instance(
    edge: &Handle,
    id: &InstanceId,
    path: &str,
    body: Option<&Value>,
) -> Result<Value, ApiError> {
    let fleet = edge.fleet().await;
    let member = fleet.members.iter().find(|member| member.id() == id && member.is_alive());
    let member = member.ok_or_else(|| no_such_instance(id))?;
    let url = format!("{}{path}", member.row().registration.admin_url);
    let method = if body.is_some() { Method::POST } else { Method::GET };
    let reply = edge
        .instance_client()
        .call(method, &url, body, CALL_TIMEOUT)
        .await
        .map_err(ApiError::unavailable)?;
    match reply.error_message() {
        Some(message) => Err(ApiError::new(
            reply.status,
            "instance_refused",
            format!("instance {id}: {message}"),
        )),
        None => serde_json::from_slice(&reply.body).map_err(ApiError::unavailable),
    }
}

pub(super) async fn drain(State(admin): Shared, Path(id): Path<String>) -> Answer<Done> {
    let id: InstanceId = parse_id(&id)?;
    let asked = id.clone();
    if !admin.edge.ask_store(move |store| store.ask_drain(&asked)).await? {
        return Err(no_such_instance(&id));
    }
    admin.edge.mark_draining(id).await;
    Ok(Json(Done {}))
}

pub(super) async fn fault(
    State(admin): Shared,
    Path(id): Path<String>,
    body: Body,
) -> Answer<Done> {
    ApiError::unless_faults_allowed(admin.allow_faults)?;
    let fault: WorkerFault = read_json(body).await?;
    call_instance(&admin.edge, &parse_id(&id)?, "/v1/faults", Some(&json!(fault)))
        .await
        .map(|_| Json(Done {}))
}

pub(super) async fn rollout(State(admin): Shared) -> Answer<Done> {
    match admin.edge.start_rollout().await {
        Ok(()) => Ok(Json(Done {})),
        Err(RolloutError::UnderWay) => Err(ApiError::conflict("a rollout is under way")),
        Err(RolloutError::NoPool) => Err(ApiError::conflict(
            "this edge launches no instances; roll out with the engine that runs them",
        )),
    }
}

pub(super) async fn deaths(State(admin): Shared, paging: Paging) -> Answer<Deaths> {
    let stored = admin.edge.ask_store(store::Store::deaths).await?.into_iter();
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
