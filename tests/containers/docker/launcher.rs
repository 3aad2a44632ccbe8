//! `roomd up --image`.

use super::*;

const HILLS: &str = "--image localhost/hills:1";

fn site() -> Site {
    let mut site = Site::new();
    site.env.push(("DOCKER_HOST".into(), std::env::var("DOCKER_HOST").unwrap()));
    site
}

/// The filter for the containers of the edge that started this one.
fn siblings_of(name: &str) -> String {
    format!(
        "label=roomd.edge={}",
        inspect(name)["Config"]["Labels"]["roomd.edge"].as_str().unwrap()
    )
}

#[track_caller]
fn await_containers(filter: &str, count: usize) {
    until("the right number of containers", || {
        run(&format!("docker ps --all --quiet --filter={filter}")).lines().count() == count
    });
}

#[track_caller]
fn exit_of(edge: &Edge, instance: &Value) -> Value {
    edge.event_where("instance_exited", |exit| exit["instanceId"] == instance["instanceId"])
}

fn kill_container(_: &Value, name: &str) {
    run(&format!("docker kill {name}"));
}

#[test]
#[ignore = "needs Docker"]
fn a_killed_container_is_replaced_and_a_stopped_edge_leaves_none() {
    let site = site().set("container.cpu_millis", 1500).set("auth.cluster_secret", CLUSTER_SECRET);
    let mut up = site.into_up(HILLS);
    assert_eq!(up.event("edge_ready")["appId"], "hills");
    let swarm = start_bots(&builders(&up.play.url, 2, 3));
    let name = owner_name(&up, "bots-0");
    let (container, siblings) = (inspect(&name), siblings_of(&name));
    assert_eq!(container["HostConfig"]["NanoCpus"], 1_500_000_000);
    assert!(!container["Args"].to_string().contains(CLUSTER_SECRET));

    let victim = survive(&up, &swarm, "bots-0", kill_container);

    let exit = exit_of(&up, &victim);
    assert_eq!(
        (&exit["exitCode"], &exit["detail"]),
        (&json!(137), &json!("was killed by SIGKILL"))
    );
    assert_eq!(victim["pid"], Value::Null);
    finish_unharmed(swarm);
    up.await_ready(3);
    await_containers(&siblings, 3);

    up.signal(Signal::SIGTERM);
    assert_eq!(up.wait(), Some(0));
    assert!(!up.stdout().contains(CLUSTER_SECRET));
    await_containers(&siblings, 0);
}

#[test]
#[ignore = "needs Docker"]
fn an_out_of_memory_kill_is_reported_as_one() {
    let site = site().set("container.memory_bytes", 128 << 20);
    let up = site.set("script.memory_bytes", 1 << 30).set("script.time_ms", 10_000);
    let up = up.set("heartbeat.stall_ms", 30_000).into_up(HILLS);
    let swarm = start_bots(&builders(&up.play.url, 2, 3));
    let mut ada = up.join("bots-0", "ada");

    let victim = survive(&up, &swarm, "bots-0", |_, _| {
        ada.send(json!({"type": "command", "name": "hoard", "args": {}}));
    });

    assert_eq!(exit_of(&up, &victim)["detail"], "ran out of memory, and was killed");
    finish_unharmed(swarm);
    // The death makes suspects of its rooms, so the pool has one more instance to spread them over.
    up.await_ready(4);
}

#[test]
#[ignore = "needs Docker"]
fn on_postgresql_a_crash_a_hang_and_a_rollout_lose_nothing() {
    let postgres = Container::start(
        "--publish=127.0.0.1::5432 --env=POSTGRES_USER=roomd --env=POSTGRES_PASSWORD=word localhost/postgres",
    );
    let address = run(&format!("docker port {} 5432", postgres.0));
    let url = format!("postgres://roomd:word@{address}/roomd?sslmode=disable");
    let up = site().set("store.url", url).into_up(&format!("sandbox {HILLS}"));
    assert_eq!(up.event("edge_ready")["appId"], "sandbox");
    let swarm = start_bots(&builders(&up.play.url, 2, 3));

    for (room, fault) in [("bots-0", "panic"), ("bots-1", "hang")] {
        let victim = survive(&up, &swarm, room, |victim, _| break_sim(&up, victim, fault));
        let exit = exit_of(&up, &victim);
        assert!(fault == "hang" || exit["exitCode"] == 70, "{exit}");
        up.await_ready(3);
    }

    survive(&up, &swarm, "bots-0", |_, _| up.admin.order("/v1/rollout", json!({})));
    up.event_where("rollout", |rollout| rollout["phase"] == "finished");
    finish_unharmed(swarm);
}

#[test]
#[ignore = "needs Docker"]
fn a_killed_edge_leaves_no_container_even_one_that_is_hung_or_frozen() {
    // Nothing is declared dead here, so only the edge's end can remove a container.
    let site = site().set("heartbeat.stall_ms", 600_000).set("heartbeat.timeout_ms", 600_000);
    let up = site.set("lease.ttl_ms", 600_000).set("drain.timeout_ms", 2000).into_up(HILLS);
    let instances = up.await_ready(3);
    let frozen = instances[0]["name"].as_str().unwrap();
    let siblings = siblings_of(frozen);
    break_sim(&up, &instances[1], "hang");
    run(&format!("docker pause {frozen}"));
    await_containers(&siblings, 3);

    up.signal(Signal::SIGKILL);

    await_containers(&siblings, 0);
}

#[test]
#[ignore = "needs Docker"]
fn a_wrong_engine_image_or_game_is_named() {
    let refusal = |site: Site, words: &str, code: i32, cause: &str| {
        let (exit, process) = site.run(&format!("up {words}"));
        assert!(
            exit == Some(code) && process.stderr().contains(cause),
            "{exit:?}: {}",
            process.stderr()
        );
        assert!(!site.path("roomd-data").exists());
    };
    refusal(site(), "--image localhost/nothing", 2, "has no image `localhost/nothing`");
    refusal(site(), "--image localhost/postgres", 2, "fails in the image `localhost/postgres`");
    refusal(site(), &format!("chess {HILLS}"), 2, "`chess` is not a folder");

    let mut site = Site::new();
    site.env.push(("DOCKER_HOST".into(), format!("unix://{}", site.path("no.sock").display())));
    refusal(site, HILLS, 1, "no Docker engine answers at unix://");
}
