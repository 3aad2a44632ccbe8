//! The launcher: spares, cold boots, growth, shrinking and rollouts.

use std::os::unix::fs::{PermissionsExt, symlink};

use crate::harness::*;

fn ids(instances: &[Value]) -> Vec<Value> {
    instances.iter().map(|instance| instance["instanceId"].clone()).collect()
}

#[test]
fn a_spare_takes_no_new_room_and_is_first_to_take_a_lost_one() {
    let up = Up::start("--instances 2 --spares 1");
    let mut players = ["a", "b", "c", "d"].map(|room| up.join(room, "ada"));
    let mut instances = up.instances();
    instances.sort_by_key(|instance| instance["rooms"].as_u64());
    assert_eq!(
        instances.iter().map(|instance| instance["rooms"].clone()).collect::<Vec<_>>(),
        [0, 2, 2]
    );

    up.signal_owner("a", Signal::SIGKILL);

    players[0].await_move();
    until("both rooms to move", || up.events("room_moved").len() == 2);
    let heirs: Vec<_> = up.events("room_moved").iter().map(|moved| moved["to"].clone()).collect();
    assert!(heirs.contains(&instances[0]["instanceId"]) && heirs[0] != heirs[1], "{heirs:?}");
}

#[test]
fn the_edge_is_ready_only_after_every_instance_is() {
    let up = Up::start("");
    assert_eq!(up.events("instance_ready").len(), 3);
    for instance in up.instances() {
        assert_eq!(Http::new(instance["adminUrl"].as_str().unwrap()).get("/readyz").status, 200);
    }
}

#[test]
fn without_a_spare_a_room_waits_for_a_cold_boot() {
    let up = Up::start("--instances 1 --spares 0");
    let mut ada = up.join("r", "ada");
    up.signal_owner("r", Signal::SIGKILL);
    assert_eq!(ada.await_move()["epoch"], 2);
}

#[test]
fn the_pool_grows_with_its_rooms_up_to_its_limit_and_shrinks_again() {
    let site = Site::new()
        .set("pool.rooms_per_instance", 2)
        .set("pool.max_instances", 3)
        .set("pool.shrink_after_ms", 300);
    let up = site
        .set("room.idle_ms", 100)
        .set("failover.hold_ms", 8000)
        .into_up("--instances 1 --spares 0");

    let players: Vec<_> = (0..6).map(|room| up.join(&format!("r{room}"), "ada")).collect();
    assert!(up.await_ready(3).iter().all(|instance| instance["rooms"] == 2));
    assert_eq!(up.connect("one-too-many", "ada").closed().0, 1013);

    drop(players);
    up.await_ready(1);
    up.assert_no_events(&["instance_dead"]);
}

#[test]
fn a_room_on_a_full_fleet_is_found_by_an_edge_that_has_never_seen_it() {
    let site = Site::new().set("pool.rooms_per_instance", 1);
    let (_instances, first) = ([site.instance(""), site.instance("")], site.edge(""));
    let _players = ["a", "b"].map(|room| first.join(room, "ada"));

    let second = site.edge("");

    for room in ["a", "b"] {
        assert_eq!(second.join(room, "bob").welcome["epoch"], 1);
    }
}

#[test]
fn a_rollout_replaces_every_instance_and_moves_each_room_once() {
    let up = Up::start("");
    let swarm = start_bots(&builders(&up.play.url, 4, 2));
    let old = ids(&up.instances());

    assert_eq!(up.site.run(&format!("rollout --admin {}", up.admin.url)).0, Some(0));

    up.event_where("rollout", |rollout| rollout["phase"] == "finished");
    assert!(ids(&up.await_ready(3)).iter().all(|id| !old.contains(id)));
    await_progress(&swarm);
    let summary = finish_whole(swarm);
    assert_eq!(
        (up.events("room_moved").len(), summary.rewelcomes, summary.closes.len()),
        (4, 8, 0)
    );
    up.assert_no_events(&["instance_dead"]);
}

#[test]
fn a_rollout_to_a_build_that_never_gets_ready_leaves_the_old_instances_their_rooms() {
    let mut site = Site::new().set("heartbeat.startup_ms", 4000);
    // A link of its own, so that the test can put another build in its place.
    let folder = tempfile::tempdir_in(env!("CARGO_TARGET_TMPDIR")).unwrap();
    let program = folder.path().join("roomd");
    std::fs::hard_link(&site.program, &program).unwrap();
    site.program = program.clone();
    site.write("never-ready", "#!/bin/sh\nexec sleep 30\n");
    std::fs::set_permissions(site.path("never-ready"), PermissionsExt::from_mode(0o755)).unwrap();
    let up = site.into_up("");
    let (mut ada, old) = (up.join("r", "ada"), ids(&up.instances()));
    std::fs::remove_file(&program).unwrap();
    symlink(up.site.path("never-ready"), &program).unwrap();

    up.admin.order("/v1/rollout", json!({}));

    assert_eq!(up.admin.post("/v1/rollout", json!({})).status, 409);
    up.event_where("rollout", |rollout| rollout["phase"] == "abandoned");
    assert_eq!(ids(&up.await_ready(3)), old);
    ada.act("engine.place", place_at(0, 0, 0));
    assert_eq!(ada.welcome["epoch"], 1);
}

#[test]
fn a_stopped_edge_closes_its_players_with_1012_and_leaves_their_rooms_saved() {
    let site = Site::new().set("room.save_interval_ms", 600_000);
    let mut first = site.up("");
    let mut ada = first.join("r", "ada");
    ada.walk([0.0, 1.0], 10);

    first.signal(Signal::SIGTERM);

    assert_eq!(ada.closed().0, 1012);
    assert_eq!(first.wait(), Some(0));
    assert!(
        first.events("instance_exited").iter().map(|exit| &exit["exitCode"]).eq([&json!(0); 3])
    );
    assert_eq!(site.up("").join("r", "ada").position(), ada.position());
}

#[test]
fn the_children_of_a_killed_edge_drain_by_themselves() {
    let up = Up::start("");
    let _ada = up.join("r", "ada");

    up.signal(Signal::SIGKILL);

    let store = up.site.store();
    until("every instance to sign off", || store.roster().is_ok_and(|roster| roster.is_empty()));
    assert_eq!(store.deaths().unwrap(), []);
}
