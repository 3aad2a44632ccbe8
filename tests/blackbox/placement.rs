//! An operator's say in where rooms run: cordon, a move to a named instance, and suspension.

use crate::harness::*;

fn order(up: &Up, words: &str) -> (Option<i32>, String) {
    let (code, process) = up.site.run(&format!("{words} --admin {}", up.admin.url));
    (code, process.stdout() + &process.stderr())
}

fn id_of(instance: &Value) -> String {
    instance["instanceId"].as_str().unwrap().into()
}

#[test]
fn a_cordoned_instance_keeps_its_rooms_and_takes_no_more_until_it_is_uncordoned() {
    let site = Site::new();
    let (first, edge) = (site.instance(""), site.edge(""));
    let up = Up { edge, site };
    let _ada = up.join("old", "ada");
    let second = up.site.instance("");
    up.await_ready(2);

    assert_eq!(order(&up, &format!("cordon {}", first.id)).0, Some(0));

    let _new = ["a", "b", "c"].map(|room| up.join(room, "ada"));
    assert_eq!(
        ["a", "b", "c"].map(|room| id_of(&up.owner(room))),
        [(); 3].map(|()| second.id.clone())
    );
    assert_eq!(up.join("old", "bob").welcome["epoch"], 1);
    until("the cordon to show", || up.owner("old")["cordoned"] == true);
    let (code, said) = order(&up, &format!("move a --to {}", first.id));
    assert!(code == Some(1) && said.contains("it is cordoned"), "{said}");

    order(&up, &format!("uncordon {}", first.id));
    until("the cordon to go", || up.owner("old")["cordoned"] == false);
    assert_eq!(order(&up, &format!("move a --to {}", first.id)).0, Some(0));
    assert_eq!(up.event("room_moved")["to"], first.id);
    assert_eq!(up.admin.post("/v1/instances/i-none/cordon", json!({})).status, 404);
}

#[test]
fn a_room_moves_to_each_instance_that_is_named() {
    let up = Up::start("");
    let mut ada = up.join("r", "ada");
    ada.act("engine.place", place_at(1, 2, 3));
    let first = id_of(&up.owner("r"));
    let others = up.instances().iter().map(id_of).filter(|id| *id != first).collect::<Vec<_>>();

    for target in others.into_iter().chain([first]) {
        up.admin.order("/v1/rooms/r/move", json!({"to": target}));
        ada.await_move();
        assert_eq!((id_of(&up.owner("r")), ada.tiles.len()), (target, 1));
    }

    assert_eq!(up.event("room_moved")["reason"], "move");
    let status = |to: Value| up.admin.post("/v1/rooms/r/move", json!({"to": to})).status;
    assert_eq!([json!("i-none"), json!("no such name"), json!(7)].map(status), [404, 404, 400]);
    assert_eq!(up.admin.call("POST", "/v1/rooms/r/move", "").status, 202);
}

#[test]
fn a_suspended_room_runs_nowhere_and_comes_back_whole_once_it_is_released() {
    let up = Up::start("");
    let mut ada = up.join("r", "ada");
    ada.act("engine.place", place_at(1, 2, 3));

    assert_eq!(order(&up, "suspend r").0, Some(0));

    assert_eq!(ada.closed().0, 4003);
    assert_eq!(up.connect("r", "bob").closed().0, 4003);
    let row = up.room("r");
    assert_eq!([&row["state"], &row["troubles"][0]["code"]], ["suspended"; 2]);
    assert_eq!((&row["gameVersion"], &row["closed"]), (&ada.welcome["gameVersion"], &json!(false)));
    assert!(order(&up, "top").1.contains("no rooms are running"));

    order(&up, "release r");
    assert_eq!(up.join("r", "ada").tiles.len(), 1);
    assert_eq!(order(&up, "suspend none").0, Some(1));
}

#[test]
fn quick_match_offers_another_room_than_one_that_is_suspended_or_has_refused_the_player() {
    let game = "export function onJoin(player, room) {
        room.state.host ??= player.id;
        if (player.id === 'eve' && room.state.host !== 'eve') room.reject('not_you');
    }";
    let up = Up::with_game(game, "");
    let room_for = |name: &str| {
        let answer = up.play.post(&format!("/v1/match?player={name}"), json!({"queue": "q"}));
        answer.json()["roomId"].as_str().unwrap().to_owned()
    };
    let fullest = room_for("ada");
    let _seated = [up.join(&fullest, "ada"), up.join(&room_for("bob"), "bob")];

    assert_eq!(up.connect(&room_for("eve"), "eve").closed().0, 4001);
    let other = room_for("eve");
    assert_ne!(other, fullest);
    assert_eq!(room_for("cy"), fullest);

    order(&up, &format!("suspend {fullest}"));
    assert_eq!(room_for("di"), other);
}

#[test]
fn without_a_launcher_a_kill_is_known_by_its_refused_connection() {
    let site = Site::new().set("lease.ttl_ms", 600_000);
    let (first, edge) = (site.instance(""), site.edge(""));
    let mut ada = edge.join("r", "ada");
    let _second = site.instance("");
    edge.await_ready(2);

    first.signal(Signal::SIGKILL);

    assert_eq!(ada.await_move()["epoch"], 2);
    assert_eq!(edge.event("instance_dead")["reason"], "refused");
}
