//! What leaves a room and what comes in, other than through a player's socket.

mod alarms;
mod calls;
mod operating;
mod webhooks;

use crate::harness::*;

#[track_caller]
fn start(site: Site, backend: &Backend) -> Up {
    site.with_post_office(backend).into_up("game --instances 1")
}

#[track_caller]
fn await_replies(edge: &Edge, room: &str, count: usize) -> Vec<Value> {
    eventually("replies", || {
        edge.state(room)["replies"].as_array().filter(|all| all.len() >= count).cloned()
    })
}

#[test]
fn webhooks_stay_in_order_and_coins_add_up_as_instances_and_the_edge_are_killed() {
    assert_that_mail_outlives_kills(Site::new());
}
