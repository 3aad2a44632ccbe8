//! Failures that leave every process running: one room's row, one client's network, a wrong secret.

use crate::harness::*;

#[test]
fn a_row_that_cannot_be_read_fails_its_own_room_by_name_and_no_other() {
    let up = Up::start("--instances 1 --spares 0");
    let [mut bad, mut good] = ["bad", "good"].map(|room| up.join(room, "ada"));
    bad.act("engine.place", place_at(0, 0, 0));

    up.site
        .store()
        .execute_raw(r#"UPDATE rooms SET faults = '["unknown"]' WHERE id = 'bad'"#)
        .unwrap();

    let failure = up.event("room_store_failed");
    assert_eq!((&failure["roomId"], &failure["operation"]), (&json!("bad"), &json!("orders")));
    good.act("engine.place", place_at(0, 0, 0));
    // Both rooms are now claimed by the next instance, in one transaction.
    up.signal_owner("good", Signal::SIGKILL);
    good.await_move();
    assert_eq!(up.event("room_declined")["roomId"], "bad");
    up.site.store().execute_raw("UPDATE rooms SET faults = '[]'").unwrap();
    bad.await_move();
    assert_eq!((bad.tiles.len(), good.tiles.len()), (1, 1));
    up.assert_no_events(&["store_unavailable"]);
}

#[test]
fn a_save_that_always_fails_holds_up_its_own_room_and_no_other() {
    let up = Up::start("--instances 1 --spares 0");
    let swarm = start_bots(&builders(&up.play.url, 3, 2));
    let mut ada = up.join("bad", "ada");
    let refusal = "CREATE TRIGGER damage BEFORE INSERT ON saves WHEN NEW.room = 'bad'
                   BEGIN SELECT RAISE(ABORT, 'a damaged page'); END";
    up.site.store().execute_raw(refusal).unwrap();

    ada.send_action("engine.place", place_at(0, 0, 0));

    let failure = up.event("room_store_failed");
    assert_eq!((&failure["roomId"], &failure["operation"]), (&json!("bad"), &json!("save")));
    assert!(failure["reason"].as_str().unwrap().contains("a damaged page"), "{failure}");
    await_progress(&swarm);
    up.event_where("room_loaded", |loaded| loaded["roomId"] == "bad" && loaded["epoch"] == 2);
    up.site.store().execute_raw("DROP TRIGGER damage").unwrap();
    assert_eq!((ada.await_move()["lastAction"].as_u64(), ada.tiles.len()), (Some(0), 0));
    assert_eq!(finish_whole(swarm).rewelcomes, 0);
    up.assert_no_events(&["store_unavailable", "instance_dead"]);
}

#[test]
fn large_views_that_change_each_tick_outlast_an_outage() {
    let game = "export const view = (player, room) => [room.tick, 'x'.repeat(200_000)];
                export function onTick(room) { room.state.tick = room.tick }";
    // On a busy machine, an unoptimised build must not take its own slowness for a pause.
    let patient =
        "--set heartbeat.stall_ms=50000 --set lease.ttl_ms=50000 --set script.time_ms=1000";
    let up = Up::with_game(game, &format!("--spares 0 {patient}"));
    let (mut ada, admin) = (up.join("r", "ada"), up.owner_admin("r"));
    let ticks = || admin.metric("roomd_tick_duration_seconds_count");
    let lock = up.site.lock_store();

    // 70 MB of views, which is more than a room's gate may hold.
    let end = ticks() + 350.0;
    while ticks() < end {
        ada.next("state");
    }
    drop(lock);

    ada.read_until("a recent view", |player, _| player.view[0].as_f64() > Some(350.0));
    assert_eq!(ada.welcome["epoch"], 1);
}

#[test]
fn nine_seconds_of_inputs_that_the_network_has_held_back_close_no_socket() {
    let up = Up::start("--instances 1 --spares 0");
    let relay = Relay::to(up.play.address());
    let through_relay = Http::new(&format!("http://127.0.0.1:{}", relay.port));
    let mut ada = Player::connect(&through_relay, &raw::join_path("r", "ada"), &[]);
    ada.next("state");

    relay.hold();
    for _ in 0..9 * 60 {
        ada.send_input(json!({"move": [1, 0]}));
        sleep_ms(17);
    }
    relay.release();

    ada.act("engine.place", place_at(0, 50, 0));
    ada.walk([1.0, 0.0], 30);
}

#[test]
fn a_process_with_the_wrong_secret_is_not_ready_and_the_first_of_a_fleet_is() {
    let site = Site::new().set("auth.cluster_secret", "right");
    let obstacle = |admin: &Http| {
        let answer = admin.get("/readyz");
        assert_eq!(answer.status == 200, answer.json()["ready"] == true);
        answer.json()["reason"].as_str().map(str::to_owned)
    };
    let first = site.instance("");
    assert_eq!(obstacle(&first.admin), None);
    let edge = site.edge("");

    let wrong_instance = site.instance("--set auth.cluster_secret=wrong");
    assert!(obstacle(&wrong_instance.admin).is_some());
    until("the refusal", || obstacle(&wrong_instance.admin).unwrap().contains("refused an edge"));
    let wrong_edge = site.edge("--set auth.cluster_secret=another");
    until("the refusals", || {
        obstacle(&wrong_edge.admin).is_some_and(|why| why.contains("link_failed"))
    });

    assert_eq!((obstacle(&first.admin), obstacle(&edge.admin)), (None, None));
    let second = site.instance("");
    until("a link", || obstacle(&second.admin).is_none());
}

#[test]
fn a_drain_is_no_death_even_if_another_instance_takes_its_ports_at_once() {
    let site = Site::new().set("probe.interval_ms", 20);
    let words =
        format!("supervise --listen :{} --admin-listen :{}", lasting_port(), lasting_port());
    let mut instance = Instance::start(&mut site.command(&words));
    let edge = site.edge("");
    let mut ada = edge.join("r", "ada");

    for is_edge_frozen in [false, true].repeat(3) {
        if is_edge_frozen {
            site.freeze(&[edge.pid()]);
        }
        instance.signal(Signal::SIGTERM);
        assert_eq!(instance.wait(), Some(0));
        instance = Instance::start(&mut site.command(&words));
        edge.signal(Signal::SIGCONT);
        ada.await_move();
    }

    edge.assert_no_events(&["instance_dead"]);
    assert_eq!(edge.admin.get("/v1/deaths").json()["deaths"], json!([]));
}

#[test]
fn the_report_of_a_panic_or_a_hang_names_functions_without_a_launcher() {
    let site = Site::new();
    let edge = site.edge("");
    let reported_stack = |fault: &str| {
        let instance = site.instance("");
        edge.await_ready(1);
        instance.admin.order("/v1/faults", json!({"worker": "sim", "fault": fault}));
        let death = eventually("the death", || {
            let newest = edge.admin.get("/v1/deaths").json()["deaths"][0].clone();
            (newest["instanceId"] == instance.id).then_some(newest)
        });
        death["report"]["stack"].as_str().unwrap_or_default().replace(['<', '>'], "")
    };
    // A dying process waits only briefly for names. On a starved machine it gives offsets instead.
    let is_named = |stack: &String| !stack.is_empty() && !stack.contains("roomd+0x");

    for (fault, function) in [("panic", "Heartbeat::handle"), ("hang", "hang_on_purpose")] {
        let stack = (0..5).map(|_| reported_stack(fault)).find(is_named).expect("names");
        assert!(stack.contains(function), "{stack}");
    }
}
