//! Has a room do something for an operator, wherever it runs.

use std::time::Duration;

use hyper::Method;
use link::errand::Errand;
use roomd_http::{ApiError, Client};
use serde_json::json;
use store::unix_millis;
use wire::RoomId;

use crate::control::ControlHandle;
use crate::store_client::StoreClient;

/// Longer than an instance's own wait for the save, so that its error arrives first.
const CALL_TIMEOUT: Duration = Duration::from_secs(3);

#[derive(Clone)]
pub(crate) struct Errands {
    pub control: ControlHandle,
    pub store: StoreClient,
    pub client: Client,
}

impl Errands {
    /// One try. It succeeds once the errand is saved, or if there is nothing to do.
    pub(crate) async fn run(&self, room: &RoomId, errand: &Errand) -> Result<(), ApiError> {
        let id = room.clone();
        let Some(row) = self.store.ask(move |store| store.room(&id)).await? else { return Ok(()) };
        let cannot = |cause: &str| ApiError::unavailable(format!("room {room}: {cause}"));
        if row.owner.is_none() && row.quarantined_until > unix_millis() {
            return match errand {
                // Such a room has no sockets.
                Errand::Kick { .. } => Ok(()),
                Errand::Erase { .. } => Err(cannot("it is suspended or in quarantine")),
            };
        }

        let admin_url = self.control.call(move |control, _| {
            let instance = row.owner.or_else(|| control.instance_for_errand(&row.id))?;
            Some(control.fleet().member(&instance)?.row().registration.admin_url.clone())
        });
        let admin_url = admin_url.await.ok_or_else(|| cannot("no instance can run it"))?;
        let url = format!("{admin_url}/v1/rooms/{room}/errands");
        let reply = self.client.call(Method::POST, &url, Some(&json!(errand)), CALL_TIMEOUT).await;
        let reply = reply.map_err(|error| cannot(&error.to_string()))?;
        if reply.error_message().is_some_and(|message| message == roomd_http::NO_SUCH_ROUTE) {
            return Err(cannot("its instance runs an older roomd, which cannot do this"));
        }
        reply.error_message().map_or(Ok(()), |message| Err(cannot(&message)))
    }
}
