//! When an instance dies, hangs or freezes, its players see a hiccup and lose nothing.

use crate::harness::*;

const TROUBLE: [&str; 4] = ["instance_dead", "room_moved", "worker_stalled", "worker_death"];

#[test]
fn a_killed_instance_costs_its_players_neither_socket_nor_entity_nor_action() {
    let up = Up::start("");
    let swarm = start_bots(&builders(&up.play.url, 2, 3));
    let mut ada = up.join("bots-0", "ada");
    let tile = ada.act("engine.place", place_at(1, 2, 3))["added"][0].clone();
    let before = ada.welcome.clone();

    let victim = up.signal_owner("bots-0", Signal::SIGKILL);

    let after = ada.await_move();
    assert_eq!(
        (&after["entity"], &after["incarnation"]),
        (&before["entity"], &before["incarnation"])
    );
    assert_eq!(
        (&after["epoch"], &after["lastAction"], &after["outcomes"]),
        (&json!(2), &json!(1), &json!([{"id": 1}]))
    );
    assert_eq!(ada.tiles[tile["id"].as_str().unwrap()], tile);
    let moved = up.event_where("room_moved", |moved| moved["roomId"] == "bots-0");
    assert_eq!((&moved["from"], &moved["reason"]), (&victim["instanceId"], &json!("exited")));
    await_progress(&swarm);
    assert!(finish_whole(swarm).closes.is_empty());
    up.await_ready(3);
}

#[test]
fn a_frozen_child_is_killed_even_while_the_store_takes_no_writes() {
    let up = Up::start("");
    let mut ada = up.join("r", "ada");
    let lock = up.site.lock_store();

    let victim = up.signal_owner("r", Signal::SIGSTOP);

    assert_eq!(up.event("instance_dead")["reason"], "silent");
    assert_eq!(up.event("instance_exited")["instanceId"], victim["instanceId"]);
    drop(lock);
    assert_eq!(ada.await_move()["epoch"], 2);
}

#[test]
fn a_drain_moves_a_room_without_stepping_back() {
    let up = Up::start("--set room.save_interval_ms=600000");
    let mut ada = up.join("r", "ada");
    ada.walk([1.0, 0.0], 20);
    let (position, owner) = (ada.position(), up.owner("r"));

    up.admin.order(
        &format!("/v1/instances/{}/drain", owner["instanceId"].as_str().unwrap()),
        json!({}),
    );

    ada.await_move();
    assert_eq!(ada.position(), position);
    assert_eq!(up.event("room_moved")["reason"], "drain");
    assert_eq!(up.event("instance_exited")["exitCode"], 0);
    up.assert_no_events(&["instance_dead"]);
}

#[test]
fn a_socket_whose_room_finds_no_owner_is_closed_and_never_left_silent() {
    let site = Site::new().set("failover.hold_ms", 3000);
    let (instance, edge) = (site.instance(""), site.edge(""));
    let mut ada = edge.join("r", "ada");

    instance.signal(Signal::SIGKILL);

    assert_eq!(ada.closed().0, 1013);
    assert_eq!(edge.event("instance_dead")["reason"], "lease_lapsed");
}

#[test]
fn the_players_of_a_frozen_instance_move_on_through_every_edge_and_share_one_history() {
    let site = Site::new();
    let (mut sleeper, edges) = (site.instance(""), [site.edge(""), site.edge("")]);
    let (mut ada, mut bob) = (edges[0].join("r", "ada"), edges[1].join("r", "bob"));
    ada.act("engine.place", place_at(1, 0, 0));
    let _heir = site.instance("");

    site.freeze(&[sleeper.pid()]);
    // It waits in the sleeper's socket, and must never become part of the room's history.
    ada.send_action("engine.place", place_at(666, 0, 0));
    assert_eq!(ada.await_move()["lastAction"], 1);
    bob.await_move();
    ada.act("engine.place", place_at(2, 0, 0));
    sleeper.signal(Signal::SIGCONT);

    assert_eq!(sleeper.wait(), Some(74));
    assert_eq!(sleeper.events("worker_death").len(), 1);
    bob.act("engine.place", place_at(3, 0, 0));
    let late = edges[0].join("r", "late");
    assert_eq!(
        late.tiles.values().map(|tile| tile["position"][0].clone()).collect::<Vec<_>>(),
        [1.0, 2.0, 3.0]
    );
    assert_eq!((&late.tiles, &late.welcome["epoch"]), (&bob.tiles, &json!(2)));
}

#[test]
fn missed_probes_move_nothing() {
    let site = Site::new();
    let instance = site.instance("");
    let relay = Relay::to(instance.admin.address());
    let detour = format!("'$.adminUrl', 'http://127.0.0.1:{}'", relay.port);
    site.store()
        .execute_raw(&format!(
            "UPDATE instances SET registration = json_set(registration, {detour})"
        ))
        .unwrap();
    let edge = site.edge("");
    let mut ada = edge.join("r", "ada");
    let _other = site.instance("");
    edge.await_ready(2);

    // Each probe waits for half a lease, and the next then opens a new connection.
    relay.hold();
    until("seven probes to time out", || {
        ada.act("engine.place", place_at(0, 0, 0));
        relay.connections_held() >= 7
    });

    assert_eq!(ada.welcome["epoch"], 1);
    edge.assert_no_events(&TROUBLE);
    instance.assert_no_events(&TROUBLE);
}

#[test]
fn a_freeze_that_is_shorter_than_the_lease_moves_nothing() {
    let site = Site::new().set("lease.ttl_ms", 6000).set("probe.interval_ms", 100);
    let (instance, _other, edge) = (site.instance(""), site.instance(""), site.edge(""));
    edge.await_ready(2);
    let mut players = ["a", "b"].map(|room| edge.join(room, "ada"));

    // Longer than a probe waits, and shorter than the lease.
    site.freeze(&[instance.pid()]);
    sleep_ms(3500);
    instance.signal(Signal::SIGCONT);

    for player in &mut players {
        player.act("engine.place", place_at(0, 0, 0));
        assert_eq!(player.welcome["epoch"], 1);
    }
    edge.assert_no_events(&TROUBLE);
    instance.assert_no_events(&TROUBLE);
}

#[test]
fn after_every_process_is_killed_every_room_opens_and_no_dead_instance_is_listed() {
    let site = Site::new();
    let mut first = site.up("");
    let boards = ["a", "b", "c"].map(|room| {
        let mut ada = first.join(room, "ada");
        ada.act("engine.place", place_at(1, 2, 3));
        (room, ada)
    });
    let old = first.instances();
    first.signal(Signal::SIGSTOP);
    old.iter().for_each(|instance| kill(instance["pid"].as_u64().unwrap() as u32, Signal::SIGKILL));
    first.signal(Signal::SIGKILL);
    first.wait();

    let second = site.up("");

    let is_new = |listed: &Value| {
        listed["state"] == "ready"
            && old.iter().all(|old| old["instanceId"] != listed["instanceId"])
    };
    assert!(second.instances().iter().all(is_new));
    for (room, ada) in boards {
        assert_eq!(second.join(room, "ada").tiles, ada.tiles);
    }
    assert!(second.instances().iter().all(is_new));
}

#[test]
fn a_pause_of_the_whole_machine_kills_nothing_moves_nothing_and_causes_no_burst() {
    let mut site = Site::new();
    site.env.push(("WORKER_HEARTBEAT_TIMEOUT_MS".into(), "3000".into()));
    let up = site.into_up("");
    let mut ada = up.join("r", "ada");
    let pids: Vec<_> = up
        .instances()
        .iter()
        .map(|one| one["pid"].as_u64().unwrap() as u32)
        .chain([up.pid()])
        .collect();

    pids.iter().rev().for_each(|pid| kill(*pid, Signal::SIGSTOP));
    sleep_ms(5000);
    pids.iter().rev().for_each(|pid| kill(*pid, Signal::SIGCONT));

    ada.act("engine.place", place_at(0, 0, 0));
    assert_eq!(ada.welcome["epoch"], 1);
    assert!(up.owner_admin("r").metric("roomd_ticks_skipped_total") >= 140.0);
    up.assert_no_events(&TROUBLE);
}

#[test]
fn while_the_store_is_away_rooms_tick_and_nothing_is_acknowledged() {
    let up = Up::start("");
    let mut ada = up.join("r", "ada");
    let lock = up.site.lock_store();

    let ids = [1, 2, 3].map(|x| ada.send_action("engine.place", place_at(x, 0, 0)));
    ada.walk([1.0, 0.0], 120);

    assert!(ada.tiles.is_empty());
    up.event("store_unavailable");
    assert_eq!(up.admin.get("/readyz").status, 200);
    drop(lock);
    assert_eq!(ids.map(|id| ada.answer(id)["seq"].clone()), [1, 2, 3]);
    up.event("store_recovered");
    up.assert_no_events(&TROUBLE);
}

#[test]
fn racing_first_joins_through_two_edges_make_one_room() {
    let site = Site::new();
    let (_instances, edges) =
        ([site.instance(""), site.instance("")], [site.edge(""), site.edge("")]);
    edges.iter().for_each(|edge| drop(edge.await_ready(2)));

    let mut players: Vec<_> =
        (0..60).map(|number| edges[number % 2].connect("r", &format!("p{number}"))).collect();

    for player in &mut players {
        player.read_until("everyone", |player, _| player.entities.len() == 60);
        assert_eq!(player.welcome["epoch"], 1);
    }
    assert_eq!(edges[1].room("r")["players"], 60);
}
