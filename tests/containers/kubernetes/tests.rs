//! What happens to pods in a cluster costs the players nothing.

use super::*;

/// A pod that a busy node starves for a while must not be declared dead, which would move rooms.
const PATIENT: &str = "--set settings.lease.ttl_ms=30000,settings.heartbeat.stall_ms=15000";

fn epochs(edge: &Edge) -> Vec<u64> {
    (0..ROOMS).map(|room| edge.room(&format!("bots-{room}"))["epoch"].as_u64().unwrap()).collect()
}

/// Waits for a pod's container to end with a code, and gives the pod's description.
#[track_caller]
fn describe_death(pod: &str, code: u8) -> String {
    let ended = eventually("the container's end to be noted", || {
        sleep_ms(250);
        let status = container_status(pod);
        ["state", "lastState"]
            .iter()
            .find_map(|state| status[state]["terminated"]["exitCode"].as_u64())
    });
    assert_eq!(ended, u64::from(code));
    run(&format!("kubectl describe pod {pod}"))
}

#[test]
#[ignore = "needs Kubernetes"]
fn pods_that_are_deleted_crash_hang_or_are_scaled_away_lose_nothing() {
    let (release, edge, swarm) = Release::install("faults", PATIENT);

    Harm::Drain.inflict(&edge, &swarm, "bots-0");
    edge.await_ready(INSTANCES);

    let report = describe_death(&Harm::Panic.inflict(&edge, &swarm, "bots-1"), 70);
    for part in [r#""worker":"sim""#, r#""cause":"panic""#, r#""stack":"#] {
        assert!(report.contains(part), "no {part} in {report}");
    }
    edge.await_ready(INSTANCES);

    let report = describe_death(&Harm::Hang.inflict(&edge, &swarm, "bots-2"), 74);
    assert!(report.contains("the sim worker is stalled"), "{report}");
    edge.await_ready(INSTANCES);

    release.upgrade("instance.replicas=1");
    edge.await_ready(1);
    finish_unharmed(swarm);
}

#[test]
#[ignore = "needs Kubernetes"]
fn a_new_game_and_its_rollback_move_each_room_once_and_restart_no_edge() {
    let (release, edge, swarm) = Release::install("game", PATIENT);
    let edges = release.pods("edge");
    let roll_out = |version: u8, order: &dyn Fn()| {
        let (old, before) = (release.pods("instance"), swarm.summary().rewelcomes);
        order();
        release.await_pods("instance", INSTANCES, &old);
        edge.await_ready(INSTANCES);
        // Welcomes count the moves. Epochs do not: a claim whose answer is lost takes one too.
        let once_each = before + (ROOMS * PLAYERS) as u64;
        until("every room to move", || swarm.summary().rewelcomes >= once_each);
        await_progress(&swarm);
        assert_eq!(swarm.summary().rewelcomes, once_each);
        assert_eq!(edge.join("bots-0", "ada").act("version", json!({}))["result"], version);
    };

    roll_out(2, &|| release.upgrade("instance.image=localhost/hills:2"));
    roll_out(1, &|| drop(run("helm rollback game --wait --timeout=120s")));
    // Here only `instance.deployment` tells the new instances from the old.
    roll_out(1, &|| release.upgrade("instance.settings.room.max_players=32"));

    assert_eq!(release.pods("edge"), edges);
    finish_unharmed(swarm);
}

#[test]
#[ignore = "needs Kubernetes"]
fn a_canary_runs_beside_the_stable_pods_and_gives_its_rooms_back_when_it_is_blocked() {
    let (release, edge, swarm) = Release::install("trial", PATIENT);
    let stable_pods = release.pods("instance");
    let version_of = |instance: &Value| instance["gameVersion"].as_str().unwrap().to_owned();
    let stable = version_of(&edge.instances()[0]);
    let await_rooms_on = |version: &str| {
        let is_on = |room| edge.room(&format!("bots-{room}"))["gameVersion"] == version;
        until("every room to run that version", || (0..ROOMS).all(is_on));
    };

    release.upgrade("canary.enabled=true,canary.image=localhost/hills:2,canary.replicas=1");
    let canary = eventually("the canary to register", || {
        edge.instances().iter().map(version_of).find(|version| *version != stable)
    });
    let order = |flags: &str| {
        run(&format!("kubectl exec deployment/trial-edge -- roomd version {canary} {flags}"))
    };
    order("--share 100");
    await_rooms_on(&canary);
    order("--block");
    await_rooms_on(&stable);

    assert_eq!(release.pods("instance"), stable_pods);
    finish_unharmed(swarm);
}

#[test]
#[ignore = "needs Kubernetes"]
fn new_edges_get_every_player_back_and_move_no_room() {
    let (release, edge, swarm) = Release::install("edges", PATIENT);
    let (old, before) = (release.pods("edge"), epochs(&edge));

    release.upgrade("edge.settings.edge.max_sockets=1000");

    release.await_pods("edge", old.len(), &old);
    until("everyone to be back", || swarm.summary().connected == ROOMS * PLAYERS);
    await_progress(&swarm);
    let closes = finish_whole(swarm).closes;
    assert!(closes[&1012] >= (ROOMS * PLAYERS) as u64, "{closes:?}");
    assert_eq!(epochs(&edge), before);
}

#[test]
#[ignore = "needs Kubernetes"]
fn the_api_server_accepts_the_optional_parts() {
    let site = Site::new();
    let render = |values: &str| {
        let mut helm = command(&format!("helm template options --set edge.image={IMAGE},{values}"));
        attempt(helm.arg(format!("{DEPLOY}/helm/roomd"))).unwrap()
    };
    site.write(
        "all.yaml",
        render("instance.autoscaling.enabled=true,ingress.enabled=true,ingress.host=play.test,ingress.tlsSecretName=tls"),
    );

    let made =
        attempt(command("kubectl apply --dry-run=server --filename").arg(site.path("all.yaml")))
            .unwrap();

    for kind in ["horizontalpodautoscaler", "ingress", "poddisruptionbudget"] {
        assert!(made.contains(kind), "no {kind} in {made}");
    }
    // The server does not know this kind without the Prometheus Operator.
    assert!(render("podMonitor.enabled=true").contains("kind: PodMonitor"));
}
