//! The image by itself.

use super::*;

/// As strict as the chart and the Compose file.
fn locked_down(words: &str) -> Container {
    Container::start(&format!(
        "--read-only --cap-drop=ALL --env=ROOMD__AUTH__CLUSTER_SECRET={CLUSTER_SECRET} {words}"
    ))
}

#[test]
#[ignore = "needs Docker"]
fn the_image_is_small_and_not_root() {
    let image = inspect(IMAGE);
    assert!(image["Size"].as_u64().unwrap() <= 60_000_000, "{} bytes", image["Size"]);
    assert_eq!(image["Config"]["User"], "65532:65532");
}

#[test]
#[ignore = "needs Docker"]
fn the_default_command_runs_the_copied_game_or_sandbox_as_pid_1_and_drains_on_sigterm() {
    for (image, game) in [(IMAGE, "sandbox"), ("localhost/hills:1", "hills")] {
        let container =
            locked_down(&format!("--health-interval=200ms --tmpfs=/data:uid=65532 {image}"));
        let logs = container.logs();
        let ready = logs.event("instance_ready");
        assert_eq!((&ready["appId"], &ready["pid"]), (&json!(game), &json!(1)));
        until("health", || inspect(&container.0)["State"]["Health"]["Status"] == "healthy");

        run(&format!("docker stop --time=60 {}", container.0));

        assert_eq!(inspect(&container.0)["State"]["ExitCode"], 0);
        assert_eq!(logs.event("drain_started")["reason"], "SIGTERM");
        logs.event("drain_finished");
    }
}

#[test]
#[ignore = "needs Docker"]
fn the_node_image_runs_a_game_on_node_as_locked_down_as_the_other() {
    let container = locked_down(&format!("--tmpfs=/data:uid=65532 {IMAGE}:node"));
    container.logs().event("instance_ready");
    until("a Node process", || {
        run(&format!("docker top {}", container.0)).contains("--experimental-vm-modules")
    });
    let check = run(&format!("docker exec {} roomd check", container.0));
    assert!(check.contains("sandbox is sound"), "{check}");
}

#[test]
#[ignore = "needs Docker"]
fn pid_1_obeys_sigterm_while_it_waits_for_its_store() {
    for role in ["supervise", "edge --set=app.id=a"] {
        let store = "--store=postgres://roomd@127.0.0.1/roomd --set=heartbeat.startup_ms=600000";
        let container = locked_down(&format!("--network=none {IMAGE} {role} {store}"));
        let logs = container.logs();
        until("a word about the store", || logs.stdout().contains("store"));

        run(&format!("docker stop --time=30 {}", container.0));

        assert_eq!(inspect(&container.0)["State"]["ExitCode"], 0);
    }
}

#[test]
#[ignore = "needs Docker"]
fn the_stack_of_a_stall_names_functions() {
    // Names load in the second half of the wait, for which a busy machine needs time.
    let words =
        "supervise --allow-faults --admin-listen=0.0.0.0:7711 --set=heartbeat.stall_ms=20000";
    let container = locked_down(&format!("--tmpfs=/data:uid=65532 {IMAGE} {words}"));
    let logs = container.logs();
    logs.event("instance_ready");
    let address =
        inspect(&container.0)["NetworkSettings"]["Networks"]["bridge"]["IPAddress"].take();

    Http::new(&format!("http://{}:7711", address.as_str().unwrap()))
        .with("Authorization", &format!("Bearer {CLUSTER_SECRET}"))
        .order("/v1/faults", json!({"worker": "sim", "fault": "hang"}));

    let stack = logs.event("worker_stalled")["stack"].to_string();
    assert!(stack.contains("supervisor::"), "{stack}");
}
