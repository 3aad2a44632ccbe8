//! Brings an edit of the game to every instance, under `roomd up`.
//!
//! A room that leaves for a reload may land on any instance. So all of them load the edit first,
//! and only then do the rooms move.

use std::collections::BTreeSet;
use std::time::Duration;

use fleet::Phase;
use futures_util::future::join_all;
use hyper::Method;
use tokio::time::{sleep, timeout};
use wire::InstanceId;

use crate::handle::Handle;

/// An instance reads and checks the whole game before it answers.
const CALL_TIMEOUT: Duration = Duration::from_secs(10);
/// An instance that is still starting holds up a reload for no longer than this.
const BOOT_TIMEOUT: Duration = Duration::from_secs(10);
const BOOT_POLL: Duration = Duration::from_millis(5);

/// What an instance has said to an edit.
struct Answer {
    admin_url: String,
    refusal: Option<String>,
}

/// Gives the first refusal.
pub(crate) async fn reload_all(edge: &Handle) -> Result<(), String> {
    let fleet = edge.fleet().await;
    let members = fleet.members.iter().map(|member| member.id());
    // An instance that is starting may have read the files before the edit.
    let ids: BTreeSet<&InstanceId> = members.chain(&fleet.booting).collect();
    let answers = join_all(ids.into_iter().map(|id| load_edit(edge, id))).await;
    let answers: Vec<Answer> = answers.into_iter().flatten().collect();

    join_all(answers.iter().map(|answer| move_rooms(edge, &answer.admin_url))).await;
    match answers.into_iter().find_map(|answer| answer.refusal) {
        Some(refusal) => Err(refusal),
        None => Ok(()),
    }
}

/// Gives `None` for an instance that is not ready, such as one that drains.
async fn load_edit(edge: &Handle, id: &InstanceId) -> Option<Answer> {
    let booted = async {
        while edge.fleet().await.booting.contains(id) {
            sleep(BOOT_POLL).await;
        }
    };
    let _ = timeout(BOOT_TIMEOUT, booted).await;
    let fleet = edge.fleet().await;
    let member = fleet.member(id).filter(|member| member.phase() == Phase::Ready)?;

    let admin_url = member.row().registration.admin_url.clone();
    let url = format!("{admin_url}/v1/reload?keepRooms=true");
    let reply = edge.instance_client().call(Method::POST, &url, None, CALL_TIMEOUT).await;
    // An instance that does not answer is about to be replaced by one that reads the new files.
    let refusal = reply.ok().and_then(|reply| reply.error_message());
    Some(Answer { admin_url, refusal })
}

async fn move_rooms(edge: &Handle, admin_url: &str) {
    let url = format!("{admin_url}/v1/reload/rooms");
    let _ = edge.instance_client().call(Method::POST, &url, None, CALL_TIMEOUT).await;
}
