//! Tests of the image on real engines. `.ci/suites/40-containers.sh` sets those up and runs them.

#![allow(clippy::disallowed_methods, reason = "it runs real processes, on real time")]
#![allow(
    clippy::field_scoped_visibility_modifiers,
    clippy::multiple_inherent_impl,
    clippy::partial_pub_fields,
    reason = "tests reach into their fixtures"
)]

#[path = "../harness/mod.rs"]
mod harness;

mod docker;
mod kubernetes;

use std::process::Command;

use harness::*;

const IMAGE: &str = "localhost/roomd";
const DEPLOY: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/deploy");
const ADMIN_TOKEN: &str = "the-admin-token-of-these-tests-only";
const CLUSTER_SECRET: &str = "the-cluster-secret-of-these-tests";

/// `line` is split at spaces.
fn command(line: &str) -> Command {
    // Whoever runs ignored tests by hand must not have them break an engine that matters.
    let host = nix::unistd::gethostname().unwrap();
    assert!(host == "containers" || host == "kubernetes", "this runs only inside a test bed");
    let mut words = line.split_whitespace();
    let mut command = Command::new(words.next().unwrap());
    command.args(words);
    command
}

/// What a command prints, or else its complaint.
fn attempt(command: &mut Command) -> Result<String, String> {
    let output = command.output().unwrap();
    let text = |bytes| String::from_utf8_lossy(bytes).trim().to_owned();
    if output.status.success() { Ok(text(&output.stdout)) } else { Err(text(&output.stderr)) }
}

#[track_caller]
fn run(line: &str) -> String {
    attempt(&mut command(line)).unwrap_or_else(|complaint| panic!("`{line}` failed: {complaint}"))
}

/// An edge that an engine runs. `logs` is a command that follows its output.
fn distant_edge(play: &str, admin: &str, logs: &str) -> Edge {
    let edge = Edge {
        process: Process::spawn(&mut command(logs)),
        play: Http::new(&format!("http://{play}")),
        admin: Http::new(&format!("http://{admin}"))
            .with("Authorization", &format!("Bearer {ADMIN_TOKEN}")),
    };
    for listener in [&edge.play, &edge.admin] {
        until("the edge to be reachable", || listener.try_call("GET", "/readyz", "").is_ok());
    }
    edge
}

/// The name of the container or the pod that runs a room.
#[track_caller]
fn owner_name(edge: &Edge, room: &str) -> String {
    edge.owner(room)["name"].as_str().unwrap().into()
}

/// Has `harm` hit the owner of a room, by name, and waits until the room plays on elsewhere.
#[track_caller]
fn survive(edge: &Edge, swarm: &Swarm, room: &str, harm: impl FnOnce(&Value, &str)) -> Value {
    let (victim, before) = (edge.owner(room), swarm.summary());
    harm(&victim, victim["name"].as_str().unwrap());
    until("the room to move", || edge.owner(room)["instanceId"] != victim["instanceId"]);
    let moved = (before.players / before.rooms) as u64;
    until("new welcomes", || swarm.summary().rewelcomes >= before.rewelcomes + moved);
    await_progress(swarm);
    victim
}

/// Ends the bots, and asserts that they lost neither an action nor a socket.
#[track_caller]
fn finish_unharmed(swarm: Swarm) {
    await_progress(&swarm);
    let summary = finish_whole(swarm);
    assert!(summary.closes.is_empty(), "{summary:#?}");
}

#[track_caller]
fn break_sim(edge: &Edge, instance: &Value, fault: &str) {
    let path = format!("/v1/instances/{}/faults", instance["instanceId"].as_str().unwrap());
    edge.admin.order(&path, json!({"worker": "sim", "fault": fault}));
}
