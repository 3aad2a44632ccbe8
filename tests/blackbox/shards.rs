//! An edge with several threads spreads its rooms over them, and otherwise acts as one with a single thread.

use std::collections::BTreeSet;
use std::io::Write;

use crate::harness::*;

const ROOMS: [&str; 6] = ["a", "b", "c", "d", "e", "f"];

fn three_shards() -> Site {
    Site::new().set("edge.threads", 3)
}

fn sockets_by_shard(edge: &Edge) -> [f64; 3] {
    [0, 1, 2]
        .map(|shard| edge.admin.metric(&format!("roomd_edge_shard_sockets{{shard=\"{shard}\"}}")))
}

/// Waits until each of the rooms has moved, and gives the reason of every move, by room.
fn moves(edge: &Edge) -> Vec<(String, String)> {
    until("every move", || edge.events("room_moved").len() >= ROOMS.len());
    let text = |value: &Value| value.as_str().unwrap().to_owned();
    let events = edge.events("room_moved");
    let mut moves: Vec<_> =
        events.iter().map(|moved| (text(&moved["roomId"]), text(&moved["reason"]))).collect();
    moves.sort();
    moves
}

fn one_move_each(reason: &str) -> [(String, String); 6] {
    ROOMS.map(|room| (room.into(), reason.into()))
}

#[test]
fn rooms_are_spread_over_shards_and_instances_and_a_rooms_sockets_stay_together() {
    let up = three_shards().into_up("--instances 3 --spares 0");

    let _first = ROOMS.map(|room| up.join(room, "ada"));
    assert_eq!(sockets_by_shard(&up), [2.0, 2.0, 2.0]);
    let _more = ["bob", "cy", "di"].map(|player| up.join("b", player));
    assert_eq!(sockets_by_shard(&up), [2.0, 5.0, 2.0]);

    let rooms: Vec<_> = up.instances().iter().map(|instance| instance["rooms"].clone()).collect();
    assert_eq!(rooms, [2, 2, 2]);
    assert_eq!(up.admin.metric("roomd_edge_sockets"), 9.0);
    assert_eq!(up.admin.get("/livez").status, 200);
    let threads = std::fs::read_dir(format!("/proc/{}/task", up.pid())).unwrap().flatten();
    let names: BTreeSet<_> = threads
        .filter_map(|thread| std::fs::read_to_string(thread.path().join("comm")).ok())
        .filter(|name| name.starts_with("shard-"))
        .collect();
    assert_eq!(Vec::from_iter(names), ["shard-0\n", "shard-1\n", "shard-2\n"]);
}

#[test]
fn a_kill_is_one_death_and_one_move_for_each_room_on_whichever_shard() {
    let up = three_shards().into_up("--instances 1 --spares 1");
    let mut players = ROOMS.map(|room| [up.join(room, "ada"), up.join(room, "bob")]);
    for [ada, _] in &mut players {
        ada.act("engine.place", place_at(1, 2, 3));
    }

    up.signal_owner("a", Signal::SIGKILL);

    for player in players.as_flattened_mut() {
        assert_eq!(player.await_move()["epoch"], 2);
        until("the tile", || {
            player.next("state");
            player.tiles.len() == 1
        });
    }
    assert_eq!(moves(&up), one_move_each("exited"));
    assert_eq!(up.events("instance_dead").len(), 1);
    until("the list of moves", || {
        up.admin.get("/v1/moves").json()["moves"].as_array().unwrap().len() == ROOMS.len()
    });
}

#[test]
fn an_instances_drain_moves_the_rooms_of_every_shard_and_is_no_death() {
    let up = three_shards().into_up("--instances 1 --spares 1");
    let mut players = ROOMS.map(|room| up.join(room, "ada"));
    let owner = up.owner("a")["instanceId"].as_str().unwrap().to_owned();

    up.admin.order(&format!("/v1/instances/{owner}/drain"), json!({}));

    for player in &mut players {
        player.await_move();
    }
    assert_eq!(moves(&up), one_move_each("drain"));
    assert_eq!(up.event("instance_exited")["exitCode"], 0);
    up.assert_no_events(&["instance_dead"]);
}

#[test]
fn an_edge_that_stops_closes_the_players_of_every_shard() {
    let site = three_shards();
    let (_instance, mut edge) = (site.instance(""), site.edge(""));
    let players = ROOMS.map(|room| edge.join(room, "ada"));

    edge.signal(Signal::SIGTERM);

    assert_eq!(players.map(|mut player| player.closed().0), [1012; 6]);
    assert_eq!(edge.wait(), Some(0));
    assert_eq!(edge.events("drain_finished").len(), 1);
}

#[test]
fn the_limit_on_sockets_holds_for_the_whole_edge() {
    let up = three_shards().set("edge.max_sockets", 3).into_up("--instances 1 --spares 0");
    let [_a, _b, c] = ["a", "b", "c"].map(|room| up.join(room, "ada"));
    assert_eq!(sockets_by_shard(&up), [1.0; 3]);

    for room in ["a", "d"] {
        assert_eq!(up.connect(room, "bob").read().unwrap_err().0, 1013);
    }
    drop(c);
    until("a free socket", || up.connect("a", "bob").read().is_ok());
}

#[test]
fn the_limit_on_new_rooms_holds_for_the_whole_edge() {
    let site = three_shards()
        .set("auth.join_secret", "a secret that is long enough for HS256")
        .set("edge.new_rooms_per_minute", 2);
    let up = site.into_up("--instances 1 --spares 0");
    let token = up.site.run("token --player ada").1.stdout();
    let connect = |room| {
        Player::connect(&up.play, &format!("/v1/rooms/{room}/join?token={}", token.trim()), &[])
    };
    let mut players = ["a", "b"].map(connect);
    for player in &mut players {
        player.next("welcome");
    }

    assert_eq!(connect("c").read().unwrap_err().0, 1008);
}

#[test]
fn an_operator_reaches_a_room_on_any_shard() {
    let up = three_shards().into_up("--instances 1 --spares 0");
    let [mut a, _b, mut c] = ["a", "b", "c"].map(|room| up.join(room, "ada"));

    until("a round trip", || {
        c.next("state");
        up.inspect("c")["players"][0]["roundTripMs"].is_number()
    });
    assert_eq!(up.admin.call("DELETE", "/v1/rooms/c", "").status, 200);

    assert_eq!(c.closed().1, "the room was deleted");
    a.act("engine.place", place_at(0, 0, 0));
}

#[test]
fn a_frame_that_comes_with_the_handshake_reaches_the_shard() {
    const PING: u8 = 9;
    const PONG: u8 = 10;
    let up = three_shards().into_up("--instances 1 --spares 0");
    let mut bytes = raw::upgrade_request(&raw::join_path("r", "ada")).into_bytes();
    raw::write_frame(&mut bytes, PING, b"early").unwrap();

    let mut stream = raw::connect(up.play.address()).unwrap();
    stream.write_all(&bytes).unwrap();

    assert!(raw::read_head(&mut stream).unwrap().contains(" 101 "));
    assert_eq!(raw::read_frame(&mut stream).unwrap(), (PONG, b"early".to_vec()));
}

#[test]
fn a_link_that_every_shard_is_refused_is_logged_as_often_as_with_one() {
    let site = three_shards().set("auth.cluster_secret", "right");
    let _instance = site.instance("");

    let edge = site.edge("--set auth.cluster_secret=wrong");

    // One event comes at the first refusal, and one after the tenth attempt.
    until("the second event", || edge.events("link_failed").len() >= 2);
    sleep_ms(500);
    assert_eq!(edge.events("link_failed").len(), 2);
}
