//! Every way for a worker to die ends the process, and no intended stop looks like one.

use std::process::Stdio;

use crate::harness::*;

const WORKERS: [&str; 5] = ["sim", "network", "egress", "store", "jobs"];

/// Injects one fault into each worker in turn, and gives each instance after its end.
fn kill_each_worker(site: &Site, fault: &str, cause: &str, code: i32) -> Vec<Instance> {
    let mut instances = Vec::from(WORKERS.map(|_| site.instance("")));
    for (instance, worker) in instances.iter().zip(WORKERS) {
        instance.admin.order("/v1/faults", json!({"worker": worker, "fault": fault}));
    }
    for (instance, worker) in instances.iter_mut().zip(WORKERS) {
        assert_eq!(instance.wait(), Some(code), "{fault} in {worker}");
        let [death] = &instance.events("worker_death")[..] else { panic!("not one death report") };
        assert_eq!(
            [&death["worker"], &death["cause"], &death["exitCode"]],
            [&json!(worker), &json!(cause), &json!(code)]
        );
    }
    instances
}

#[test]
fn a_panic_is_fatal() {
    kill_each_worker(&Site::new(), "panic", "panic", 70);
}

#[test]
fn an_error_is_fatal() {
    kill_each_worker(&Site::new(), "error", "error", 70);
}

#[test]
fn a_return_that_no_one_asked_for_is_fatal() {
    kill_each_worker(&Site::new(), "exit", "exit", 70);
}

#[test]
fn a_message_that_is_not_understood_is_fatal() {
    kill_each_worker(&Site::new(), "bad_message", "bad_message", 70);
}

#[test]
fn a_ping_that_cannot_be_delivered_is_fatal() {
    kill_each_worker(&Site::new(), "close_inbox", "inbox_closed", 70);
}

#[test]
fn a_worker_that_cannot_be_started_again_is_fatal() {
    kill_each_worker(&Site::new(), "fail_respawn", "start_failed", 72);
}

#[test]
fn silence_is_first_a_stall_with_a_stack_and_then_fatal() {
    let mut site = Site::new();
    site.env.push(("WORKER_HEARTBEAT_TIMEOUT_MS".into(), "8000".into()));
    for (instance, worker) in
        kill_each_worker(&site, "hang", "heartbeat_timeout", 71).iter().zip(WORKERS)
    {
        let [stall] = &instance.events("worker_stalled")[..] else { panic!("not one stall") };
        assert_eq!(stall["worker"], worker);
        assert!(stall["silentMs"].as_u64() >= Some(600) && stall["stack"] != "", "{stall}");
        // By now the symbols have had seconds to load, however busy the machine is.
        assert!(
            instance.event("worker_death")["stack"].as_str().unwrap().contains("hang_on_purpose")
        );
    }
}

#[test]
fn a_stalled_instance_is_neither_live_nor_ready() {
    let site = Site::new();
    let instance = site.instance("");
    let probe = format!("probe {}", instance.admin.url);
    assert_eq!(site.run(&probe).0, Some(0));

    instance.admin.order("/v1/faults", json!({"worker": "egress", "fault": "hang"}));

    let answer = eventually("a 503", || {
        Some(instance.admin.get("/livez")).filter(|answer| answer.status == 503)
    })
    .json();
    let stalled: Vec<_> = answer["workers"]
        .as_array()
        .unwrap()
        .iter()
        .filter(|worker| worker["stalled"] == true)
        .collect();
    assert_eq!(
        (&answer["live"], stalled.len(), &stalled[0]["name"]),
        (&json!(false), 1, &json!("egress"))
    );
    assert_eq!((instance.admin.get("/readyz").status, site.run(&probe).0), (503, Some(1)));
}

#[test]
fn a_room_plays_on_elsewhere_when_a_thread_dies_or_hangs() {
    let up = Up::start("");
    let swarm = start_bots(&builders(&up.play.url, 1, 3));
    for worker in ["sim", "network", "egress"] {
        for (fault, event) in [("error", "worker_death"), ("hang", "worker_stalled")] {
            let id = up.owner("bots-0")["instanceId"].clone();
            up.admin.order(
                &format!("/v1/instances/{}/faults", id.as_str().unwrap()),
                json!({"worker": worker, "fault": fault}),
            );

            assert_eq!(up.event_where(event, |line| line["instanceId"] == id)["worker"], worker);
            up.event_where("room_moved", |line| line["from"] == id);
            up.event_where("instance_exited", |line| line["instanceId"] == id);
            await_progress(&swarm);
        }
    }
    assert!(finish_whole(swarm).closes.is_empty());
}

#[test]
fn a_manual_restart_and_a_sigterm_trip_nothing() {
    let site = Site::new();
    let (mut instance, edge) = (site.instance(""), site.edge(""));
    let swarm = start_bots(&builders(&edge.play.url, 2, 2));
    let _heir = site.instance("");

    for worker in WORKERS {
        instance.admin.order(&format!("/v1/workers/{worker}/restart"), json!({}));
        await_progress(&swarm);
        assert_eq!(edge.owner("bots-0")["instanceId"], instance.id, "after restarting {worker}");
    }
    instance.signal(Signal::SIGTERM);

    assert_eq!(instance.wait(), Some(0));
    await_progress(&swarm);
    assert!(finish_whole(swarm).closes.is_empty());
    edge.await_ready(1);
    instance.assert_no_events(&["worker_death", "worker_stalled", "room_fenced"]);
    edge.assert_no_events(&["instance_dead"]);
}

#[test]
fn a_sigterm_saves_every_changed_room_and_takes_no_new_one() {
    let site = Site::new().set("room.save_interval_ms", 600_000).set("app.id", "sandbox");
    site.write(
        "game/game.js",
        "export const apiVersion = 1, place = { terrain: { kind: 'tilemap' }, viewDistance: 1 };",
    );
    let (mut instance, edge) = (site.instance("game"), site.edge(""));
    let mut players: Vec<_> =
        (0..100).map(|room| edge.join(&format!("old-{room}"), "ada")).collect();
    players.iter_mut().for_each(|player| _ = player.send_input(json!({"move": [1, 0]})));
    players
        .iter_mut()
        .for_each(|player| drop(player.read_until("an ack", |_, message| message["ack"] == 1)));

    let lock = site.lock_store();
    instance.signal(Signal::SIGTERM);
    instance.event("drain_started");
    let mut newcomers: Vec<_> =
        (0..10).map(|room| edge.connect(&format!("new-{room}"), "bob")).collect();
    sleep_ms(300);
    assert!(instance.is_running(), "it must not exit before its last save");
    assert_eq!(instance.admin.get("/readyz").status, 503);
    drop(lock);

    assert_eq!(instance.wait(), Some(0));
    assert_eq!(instance.events("room_loaded").len(), 100);
    let _heir = site.instance("game");
    for player in &mut players {
        let before = player.position();
        player.await_move();
        assert_eq!(player.position(), before);
    }
    newcomers.iter_mut().for_each(|player| assert_eq!(player.await_move()["epoch"], 1));
}

#[test]
fn a_drain_that_cannot_save_runs_out_and_names_the_rooms() {
    let site = Site::new().set("drain.timeout_ms", 500);
    let (mut instance, edge) = (site.instance(""), site.edge(""));
    let _ada = edge.join("unsaved", "ada");
    until("the room to be counted", || instance.admin.metric("roomd_rooms") == 1.0);
    let _lock = site.lock_store();

    instance.signal(Signal::SIGTERM);

    assert_eq!(instance.wait(), Some(73));
    assert!(instance.event("worker_death")["detail"].as_str().unwrap().ends_with("unsaved"));
}

#[test]
fn signals_that_were_inherited_as_ignored_still_drain() {
    let site = Site::new();
    for (words, ready) in [("supervise", "instance_ready"), ("up", "edge_ready")] {
        let server = site.server(words);
        let mut shell = site.command_of("sh", "-c");
        let mut process = Process::spawn(
            shell
                .arg(r#"trap '' INT TERM; exec "$0" "$@""#)
                .arg(&site.program)
                .args(server.get_args()),
        );
        process.event(ready);

        process.signal(Signal::SIGINT);

        assert_eq!(process.wait(), Some(0), "{words}");
    }
}

#[test]
fn a_stdout_that_no_one_reads_blocks_no_worker_and_no_exit() {
    let site = Site::new().set("app.id", "sandbox");
    site.write(
        "game/game.js",
        "export const apiVersion = 1; export function onTick() { console.log('x'.repeat(2000)); }",
    );
    let edge = site.edge("");
    let mut child = site.server("supervise game").stdout(Stdio::piped()).spawn().unwrap();
    let admin = Http::new(edge.await_ready(1)[0]["adminUrl"].as_str().unwrap());
    let mut players = ["a", "b", "c"].map(|room| edge.join(room, "ada"));

    // Far more than a pipe holds.
    until("lines to pile up", || admin.metric(r#"roomd_events_total{event="script_log"}"#) > 120.0);
    players.iter_mut().for_each(|player| player.walk([0.0, 0.0], 3));
    admin.order("/v1/faults", json!({"worker": "sim", "fault": "panic"}));

    assert_eq!(eventually("the exit", || child.try_wait().unwrap()).code(), Some(70));
}
