//! One player with several sockets or devices.

use std::io::Write;

use crate::harness::*;

#[test]
fn a_welcome_tells_which_session_asked_for_each_answer_even_after_a_crash() {
    let up = Up::start("");
    // Its action must not seem to be another session's, or the client would send it again.
    let too_long = "x".repeat(65);
    for (id, session) in [(1, "phone"), (2, "phone"), (3, "laptop"), (4, &too_long)] {
        let mut ada = up.join("r", "ada");
        let args = place_at(id, 0, 0);
        ada.send(json!({"type": "action", "id": id, "name": "engine.place", "args": args, "session": session}));
        ada.answer(id as u64);
    }
    let mut ada = up.join("r", "ada");

    up.signal_owner("r", Signal::SIGKILL);

    let spans = json!([{"session": "phone", "first": 1, "last": 2}, {"session": "laptop", "first": 3, "last": 3}]);
    assert_eq!(ada.await_move()["sessions"], spans);
}

#[test]
fn a_socket_that_was_never_welcomed_does_not_replace_a_newer_one() {
    let site = Site::new();
    let [slow, quick] = [site.edge(""), site.edge("")];
    let mut older = slow.connect("r", "ada");
    until("it to wait", || slow.admin.metric("roomd_edge_sockets_waiting") == 1.0);
    site.freeze(&[slow.pid()]);
    let _instance = site.instance("");
    let mut newer = quick.join("r", "ada");

    slow.signal(Signal::SIGCONT);

    assert_eq!(older.closed().0, 4004);
    newer.act("engine.place", place_at(0, 0, 0));
}

#[test]
fn a_socket_that_its_client_gave_up_while_the_edge_stood_still_replaces_no_one() {
    let site = Site::new();
    let (_instance, [slow, quick]) = (site.instance(""), [site.edge(""), site.edge("")]);
    let _bob = slow.join("r", "bob");
    site.freeze(&[slow.pid()]);
    let mut given_up = raw::connect(slow.play.address()).unwrap();
    given_up.write_all(raw::upgrade_request(&raw::join_path("r", "ada")).as_bytes()).unwrap();
    drop(given_up);
    let mut ada = quick.join("r", "ada");

    slow.signal(Signal::SIGCONT);

    slow.join("r", "late");
    ada.act("engine.place", place_at(0, 0, 0));
}
