//! Calls to the instances' own admin listeners, for what only they know.

use std::collections::BTreeMap;
use std::time::Duration;

use axum::http::Method;
use edge::{FleetStatus, Handle};
use link::inspection::{HealthList, HealthQuery, RoomHealth};
use roomd_http::{ApiError, Client};
use serde::de::DeserializeOwned;
use serde_json::{Value, json};
use store::RoomRow;
use tokio::task::JoinSet;
use wire::{InstanceId, RoomId};

/// Longer than an instance's own wait for its sim, so that its error arrives first.
const CALL_TIMEOUT: Duration = Duration::from_secs(3);
/// A list of rooms is needed most while an instance hangs, so it does not wait long for one.
const HEALTH_TIMEOUT: Duration = Duration::from_millis(500);

/// The admin listener of one live instance.
pub(crate) struct InstanceApi {
    id: InstanceId,
    url: String,
    client: Client,
}

pub(crate) fn no_such_instance(id: &InstanceId) -> ApiError {
    ApiError::not_found(format!("there is no live instance {id}"))
}

/// Finds an instance by its id, or else by the name that it has given itself.
pub(crate) async fn resolve(edge: &Handle, id_or_name: &str) -> Result<InstanceId, ApiError> {
    let members = edge.fleet().await.members;
    let is_id = members.iter().any(|member| member.id().as_str() == id_or_name);
    let named = members.iter().filter(|member| member.row().registration.name == id_or_name);
    let named: Vec<_> =
        named.filter(|member| member.is_alive()).map(|member| member.id()).collect();
    match named[..] {
        // The store may know an instance that this edge has not heard of yet.
        _ if is_id || named.is_empty() => id_or_name
            .parse()
            .map_err(|_| ApiError::not_found(format!("there is no live instance {id_or_name}"))),
        [id] => Ok(id.clone()),
        _ => {
            let ids: Vec<_> = named.iter().map(|id| id.as_str()).collect();
            Err(ApiError::conflict(format!("several instances have that name: {}", ids.join(", "))))
        }
    }
}

impl InstanceApi {
    pub(crate) fn find(
        edge: &Handle,
        fleet: &FleetStatus,
        id: &InstanceId,
    ) -> Result<Self, ApiError> {
        let member = fleet.member(id).filter(|member| member.is_alive());
        let member = member.ok_or_else(|| no_such_instance(id))?;
        Ok(Self {
            id: id.clone(),
            url: member.row().registration.admin_url.clone(),
            client: edge.instance_client().clone(),
        })
    }

    /// A `POST` if there is a body, and otherwise a `GET`. The instance's refusal is passed on.
    pub(crate) async fn call<T: DeserializeOwned>(
        &self,
        path: &str,
        body: Option<&Value>,
    ) -> Result<T, ApiError> {
        let method = if body.is_some() { Method::POST } else { Method::GET };
        let url = format!("{}{path}", self.url);
        let reply = self.client.call(method, &url, body, CALL_TIMEOUT).await;
        let reply = reply.map_err(ApiError::unavailable)?;
        if let Some(message) = reply.error_message() {
            let message = format!("instance {}: {message}", self.id);
            return Err(ApiError::new(reply.status, "instance_refused", message));
        }
        serde_json::from_slice(&reply.body).map_err(ApiError::unavailable)
    }
}

/// Asks all owners of these rooms at once. A room is left out if its owner gives no answer in time.
pub(crate) async fn health_of(
    edge: &Handle,
    fleet: &FleetStatus,
    rows: &[RoomRow],
) -> BTreeMap<RoomId, RoomHealth> {
    let mut rooms_by_owner: BTreeMap<_, Vec<_>> = BTreeMap::new();
    for row in rows {
        if let Some(owner) = &row.owner {
            rooms_by_owner.entry(owner).or_default().push(row.id.clone());
        }
    }

    let queries =
        rooms_by_owner.into_iter().map(|(id, rooms)| (id, HealthQuery { rooms, all: false }));
    let answers = ask_health(edge, fleet, queries).await.into_iter();
    answers.map(|(_, health)| (health.room_id.clone(), health)).collect()
}

/// Asks every instance for all of its rooms.
pub(crate) async fn live_rooms(
    edge: &Handle,
    fleet: &FleetStatus,
) -> Vec<(InstanceId, RoomHealth)> {
    let query = HealthQuery { rooms: Vec::new(), all: true };
    ask_health(edge, fleet, fleet.members.iter().map(|member| (member.id(), query.clone()))).await
}

async fn ask_health(
    edge: &Handle,
    fleet: &FleetStatus,
    queries: impl Iterator<Item = (&InstanceId, HealthQuery)>,
) -> Vec<(InstanceId, RoomHealth)> {
    let mut calls = JoinSet::new();
    for (id, query) in queries {
        let Ok(instance) = InstanceApi::find(edge, fleet, id) else { continue };
        calls.spawn(async move {
            let query = json!(query);
            let call = instance.call::<HealthList>("/v1/room-health", Some(&query));
            let Ok(Ok(answer)) = tokio::time::timeout(HEALTH_TIMEOUT, call).await else {
                return Vec::new();
            };
            answer.rooms.into_iter().map(|health| (instance.id.clone(), health)).collect()
        });
    }
    calls.join_all().await.into_iter().flatten().collect()
}
