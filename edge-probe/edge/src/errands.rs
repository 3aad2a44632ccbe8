//! Has a room do something, wherever it runs.

use std::time::Duration;

use hyper::Method;
use link::errand::{Errand, ErrandDone};
use link::mail::{Answer, Delivery};
use roomd_http::{ApiError, Client};
use serde_json::json;
use store::{Prepared, unix_millis};
use wire::{InstanceId, RoomId};

use crate::control::ControlHandle;
use crate::store_client::StoreClient;

/// Longer than an instance's own wait for the save, so that its error arrives first.
const CALL_TIMEOUT: Duration = Duration::from_secs(3);
const QUARANTINED: &str = "it is suspended or in quarantine";

/// Each method makes one try. It gives the room's answers once the errand is saved, or `None` if there is no room.
#[derive(Clone)]
pub(crate) struct Errands {
    pub control: ControlHandle,
    pub store: StoreClient,
    pub client: Client,
}

type Reached = Result<Option<Vec<Answer>>, ApiError>;

fn cannot(room: &RoomId, cause: &str) -> ApiError {
    ApiError::unavailable(format!("room {room}: {cause}"))
}

impl Errands {
    pub(crate) async fn run(&self, room: &RoomId, errand: &Errand) -> Reached {
        let id = room.clone();
        let Some(row) = self.store.ask(move |store| store.room(&id)).await? else {
            return Ok(None);
        };
        if row.owner.is_none() && row.quarantined_until > unix_millis() {
            // Such a room has no sockets, so a kick has nothing to do.
            let is_kick = matches!(errand, Errand::Kick { .. });
            return if is_kick { Ok(Some(Vec::new())) } else { Err(cannot(room, QUARANTINED)) };
        }
        self.send(room, row.owner, errand).await
    }

    /// Brings a room the first of these calls or replies. One that it has run before gets the same answer.
    pub(crate) async fn deliver(&self, room: &RoomId, deliveries: Vec<Delivery>) -> Reached {
        let id = room.clone();
        let prepare =
            move |store: &store::Store| store.prepare_delivery(&id, &deliveries, unix_millis());
        match self.store.ask(prepare).await? {
            Prepared::NoRoom => Ok(None),
            Prepared::Answered(answers) => Ok(Some(answers)),
            Prepared::Quarantined => Err(cannot(room, QUARANTINED)),
            Prepared::Errand { owner, errand } => self.send(room, owner, &errand).await,
        }
    }

    async fn send(&self, room: &RoomId, owner: Option<InstanceId>, errand: &Errand) -> Reached {
        let id = room.clone();
        let admin_url = self.control.call(move |control, _| {
            let instance = owner.or_else(|| control.instance_for_errand(&id))?;
            Some(control.fleet().member(&instance)?.row().registration.admin_url.clone())
        });
        let admin_url = admin_url.await.ok_or_else(|| cannot(room, "no instance can run it"))?;
        let url = format!("{admin_url}/v1/rooms/{room}/errands");
        let reply = self.client.call(Method::POST, &url, Some(&json!(errand)), CALL_TIMEOUT).await;
        let reply = reply.map_err(|error| cannot(room, &error.to_string()))?;
        match reply.error_message() {
            Some(message) if message == roomd_http::NO_SUCH_ROUTE => {
                Err(cannot(room, "its instance runs an older roomd, which cannot do this"))
            }
            Some(message) => Err(cannot(room, &message)),
            None => Ok(Some(roomd_http::parse_json::<ErrandDone>(&reply.body)?.answers)),
        }
    }
}
