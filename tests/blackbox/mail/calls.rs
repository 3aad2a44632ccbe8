//! Calls from a backend and between rooms, and rooms that a backend makes.

use super::{await_replies, start};
use crate::harness::*;

fn start_plain(site: Site) -> (Up, Backend) {
    let backend = Backend::start(Manner::status(200));
    (start(site, &backend), backend)
}

#[test]
fn only_a_backends_options_are_trusted_and_making_a_room_can_be_repeated() {
    let (up, _backend) = start_plain(Site::new());
    let make = |room: &str, options: Value| {
        up.admin.call("PUT", &format!("/v1/rooms/{room}"), &json!({"options": options}).to_string())
    };
    let origin = |room: &str| json!([up.state(room)["options"], up.state(room)["trusted"]]);

    assert_eq!(make("r", json!({"stake": 5})).json(), json!({"roomId": "r", "created": true}));
    assert_eq!(make("r", json!({"stake": 5})).json(), json!({"roomId": "r", "created": false}));
    assert_eq!(make("r", json!({"stake": 6})).status, 409);
    assert_eq!(origin("r"), json!([{"stake": 5}, true]));
    assert_eq!(make("refused", json!({"refuse": true})).status, 422);

    let wish = json!({"queue": "q", "options": {"stake": 9, "trusted": true}});
    let matched = up.play.post("/v1/match?player=ada", wish.clone()).json();
    let room = matched["roomId"].as_str().unwrap();
    up.join(room, "ada").act("count", json!({}));
    assert_eq!(origin(room), json!([wish["options"], false]));
    assert_eq!(make(room, wish["options"].clone()).status, 409);
}

#[test]
fn a_call_wakes_its_room_and_a_repeated_key_runs_nothing_at_once_after_a_kill_or_after_a_sleep() {
    let (up, _backend) = start_plain(Site::new().set("room.idle_ms", 200));
    let count = |key: &str| {
        let admin = up.admin.with("Idempotency-Key", key);
        admin.post("/v1/rooms/r/calls", json!({"name": "count"})).json()
    };
    up.create("r");
    up.await_sleep("r");

    std::thread::scope(|scope| {
        for _ in 0..8 {
            scope.spawn(|| assert_eq!(count("first"), json!({"result": 1})));
        }
    });
    up.await_sleep("r");
    assert_eq!(count("first"), json!({"result": 1}));
    let _ada = up.join("r", "ada");
    assert_eq!(count("second"), json!({"result": 2}));
    up.signal_owner("r", Signal::SIGKILL);

    assert_eq!([count("second"), count("third")], [json!({"result": 2}), json!({"result": 3})]);
}

#[test]
fn a_key_that_has_expired_runs_again_in_a_room_that_never_slept() {
    let (up, _backend) = start_plain(Site::new());
    let _ada = up.join("r", "ada");
    assert_eq!(up.shell("call r count --key daily"), "1");

    up.site.lock_store().execute_batch("UPDATE inbox SET expires_at = 1; COMMIT").unwrap();

    assert_eq!([(); 2].map(|()| up.shell("call r count --key daily")), ["2", "2"]);
}

#[test]
fn a_call_that_cannot_be_taken_has_a_status_for_each_cause() {
    let (up, backend) = start_plain(Site::new());
    let status = |room: &str, name: &str| up.try_call(room, name, json!({})).status;
    up.create("r");

    let rejected = up.try_call("r", "sendAndReject", json!({}));
    assert_eq!(rejected.status, 422);
    assert_eq!(rejected.json()["error"], json!({"code": "no", "message": "never mind"}));
    assert_eq!([status("r", "sendAndThrow"), status("nowhere", "count")], [500, 404]);
    assert_eq!(up.admin.post("/v1/rooms/r/calls", json!({"args": 1})).status, 400);
    assert_eq!(up.try_call("r", "count", json!("x".repeat(70_000))).status, 413);
    assert_eq!([status("r", "close"), status("r", "count")], [200, 410]);

    assert_eq!((up.admin.get("/v1/rooms/nowhere").status, backend.count()), (404, 0));
}

#[test]
fn a_call_to_all_reaches_each_running_room_once_and_wakes_none() {
    let (up, _backend) = start_plain(Site::new().set("room.idle_ms", 200));
    up.create("asleep");
    up.await_sleep("asleep");
    let _players = ["a", "b"].map(|room| up.join(room, "ada"));

    for _ in 0..2 {
        let admin = up.admin.with("Idempotency-Key", "once");
        let answer = admin.post("/v1/calls", json!({"name": "count"})).json();
        assert_eq!(json!([answer["rooms"], answer["called"], answer["failed"]]), json!([2, 2, 0]));
    }

    assert_eq!(["a", "b", "asleep"].map(|room| up.state(room)["count"].take()), [1, 1, 0]);
}

#[test]
fn a_room_makes_the_room_that_it_calls_and_hears_how_each_call_ended() {
    let (up, _backend) = start_plain(Site::new());
    ["a", "closed"].into_iter().for_each(|room| up.create(room));
    up.call("closed", "close", json!({}));

    up.call("a", "pay", json!({"to": "b"}));
    for name in ["count", "sendAndReject", "sendAndThrow"] {
        up.call("a", "call", json!({"to": "b", "name": name}));
    }
    await_replies(&up, "a", 4);
    up.call("a", "call", json!({"to": "closed", "name": "count"}));

    let replies = await_replies(&up, "a", 5);
    let statuses: Vec<_> = replies.iter().map(|reply| reply["status"].clone()).collect();
    assert_eq!(statuses, [200, 200, 422, 500, 410]);
    assert_eq!(json!([replies[1]["data"], replies[2]["data"]["code"]]), json!([1, "no"]));
    assert_eq!(json!([up.state("b")["coins"], up.state("b")["from"]]), json!([101, ["a"]]));
}
