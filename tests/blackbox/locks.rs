//! The admin listeners and links are closed to strangers, and secrets stay secret.

use std::io::{Read, Write};
use std::net::TcpStream;

use link::ToInstance;

use crate::harness::*;

#[test]
fn admin_routes_need_a_current_or_previous_token_and_probes_need_none() {
    let site = Site::new()
        .set("auth.admin_token", "new-token\nold-token")
        .set("auth.cluster_secret", "cluster");
    let (instance, edge) = (site.instance(""), site.edge(""));
    let mut ada = edge.join("r", "ada");

    for listener in [&edge.admin, &instance.admin] {
        for stranger in [listener.clone(), listener.holding(""), listener.holding("new-toke")] {
            for (method, path) in [
                ("GET", "/v1/rooms"),
                ("DELETE", "/v1/rooms/r"),
                ("POST", "/v1/faults"),
                ("POST", "/v1/workers/sim/restart"),
            ] {
                assert_eq!(stranger.call(method, path, "{}").status, 401, "{method} {path}");
            }
            for path in ["//v1/rooms", "/./v1/rooms", "/%761/rooms", "/V1/rooms"] {
                assert_eq!(stranger.get(path).status, 404, "{path}");
            }
        }
        assert_eq!(["/livez", "/metrics"].map(|path| listener.get(path).status), [200; 2]);
    }
    assert_eq!(edge.admin.holding("cluster").get("/v1/rooms").status, 401);
    for token in ["new-token", "old-token"] {
        // The edge answers this one by calling the instance.
        assert_eq!(edge.admin.holding(token).get("/v1/rooms/r/inspect").status, 200);
    }
    let status = |words: &str| site.run(&format!("status --admin {} {words}", edge.admin.url)).0;
    assert_eq!([status(""), status("--set auth.admin_token=wrong")], [Some(0), Some(1)]);
    assert_eq!(edge.play.get("/v1/rooms").status, 404);
    ada.act("engine.place", place_at(0, 0, 0));
}

#[test]
fn another_sites_page_cannot_use_an_admin_listener() {
    let site = Site::new();
    let (instance, edge, locked) =
        (site.instance(""), site.edge(""), site.edge("--set auth.admin_token=token"));

    for listener in [&edge.admin, &instance.admin] {
        for origin in ["http://other.example", "null", "http://127.0.0.1:1"] {
            assert_eq!(
                listener.with("Origin", origin).post("/v1/rollout", json!({})).status,
                403,
                "{origin}"
            );
        }
        for host in ["other.example", "localhost.other.example", "127.0.0.1.other.example", ""] {
            let rebound = listener.with("Host", host).with("Origin", &format!("http://{host}"));
            assert_eq!(rebound.get("/v1/rooms").status, 403, "{host}");
        }
    }
    for host in ["localhost:7701", "[::1]:7701"] {
        let own_page = edge.admin.with("Host", host).with("Origin", &format!("http://{host}"));
        assert_eq!(own_page.get("/v1/rooms").status, 200);
    }
    let remote = locked.admin.holding("token").with("Host", "admin.example");
    assert_eq!(remote.get("/v1/rooms").status, 200);
    assert_eq!(remote.with("Origin", "http://other.example").get("/v1/rooms").status, 403);
}

#[test]
fn a_stranger_cannot_open_a_link() {
    let site = Site::new().set("auth.cluster_secret", "the-secret").set("failover.hold_ms", 2000);
    let instance = site.instance("");
    let address =
        eventually("the roster", || site.store().roster().ok()?.pop()).registration.link_address;
    let answer = |bytes: &[u8]| {
        let (mut stream, mut answer) = (TcpStream::connect(&address).unwrap(), Vec::new());
        stream.set_read_timeout(Some(TIMEOUT)).unwrap();
        stream.write_all(bytes).unwrap();
        let ended = stream.read_to_end(&mut answer).map_err(|error| error.kind());
        assert_ne!(ended, Err(std::io::ErrorKind::WouldBlock), "the link stayed open");
        String::from_utf8_lossy(&answer).into_owned()
    };

    for secret in [None, Some(""), Some("the-secre")] {
        let (mut hello, instance) = (Vec::new(), instance.id.parse().unwrap());
        link::write_control(&mut hello, &ToInstance::hello(instance, secret.map(Into::into)));
        assert!(answer(&hello).contains("auth.cluster_secret does not match"));
    }
    assert_eq!(answer(b"GET / HTTP/1.1\r\n\r\n"), "");

    let stranger = site.edge("--set auth.cluster_secret=wrong");
    assert_eq!(stranger.connect("r", "ada").read().unwrap_err().0, 1013);
    assert!(
        stranger.event("link_failed")["reason"].as_str().unwrap().contains("auth.cluster_secret")
    );
    assert_eq!(instance.admin.metric("roomd_rooms"), 0.0);
    stranger.assert_no_events(&["instance_dead"]);
}

#[test]
fn halfway_through_a_rotation_of_the_cluster_secret_old_and_new_processes_work_together() {
    for (of_instance, of_edge) in [("old", "new\nold"), ("new\nold", "old"), ("new\nold", "new")] {
        let site = Site::new();
        site.write("instance", of_instance);
        site.write("edge", of_edge);
        let _instance = site.instance("--set auth.cluster_secret_file=instance");
        let edge = site.edge("--set auth.cluster_secret_file=edge");
        let _ada = edge.join("r", "ada");
        assert_eq!(edge.admin.get("/v1/rooms/r/inspect").status, 200);
    }
}

/// The address is one kept for documentation, which no machine has, so nothing is ever bound to it.
#[test]
fn a_listener_off_loopback_refuses_to_start_without_its_secret() {
    let site = Site::new().set("app.id", "sandbox");
    for (command, open, closed, secret) in [
        ("up", "--listen", "--admin-listen", "auth.join_secret"),
        ("edge", "--listen", "--admin-listen", "auth.join_secret"),
        ("edge", "--admin-listen", "--listen", "auth.admin_token"),
        ("supervise", "--listen", "--admin-listen", "auth.cluster_secret"),
        ("supervise", "--admin-listen", "--listen", "auth.admin_token"),
    ] {
        let (code, process) =
            site.run(&format!("{command} {open} 192.0.2.1:0 {closed} 127.0.0.1:0"));
        assert!(code == Some(2) && process.stderr().contains(secret), "{}", process.stderr());
    }
    assert!(!site.path("roomd-data").exists());
}

#[test]
fn no_secret_shows_in_a_log_line_a_metric_the_settings_or_a_command_line() {
    let mut site = Site::new();
    for name in ["join_secret", "admin_token", "cluster_secret"] {
        site = site.set(&format!("auth.{name}"), format!("hunter2-{name}\nhunter2-old-{name}"));
    }
    site.env.push(("RUST_LOG".into(), "trace".into()));
    let token = site.run("token --player ada").1.stdout();
    let mut up = site.into_up("--instances 1");
    up.edge.admin = up.admin.holding("hunter2-admin_token");
    let mut ada = Player::connect(&up.play, &format!("/v1/rooms/r/join?token={token}"), &[]);
    ada.next("state");
    Player::connect(&up.play, &format!("/v1/rooms/r/join?token={token}x"), &[]).closed();
    let owner = up.owner("r")["instanceId"].as_str().unwrap().to_owned();
    up.admin.order(
        &format!("/v1/instances/{owner}/faults"),
        json!({"worker": "sim", "fault": "panic"}),
    );
    ada.await_move();

    let routes = [
        "/metrics",
        "/livez",
        "/readyz",
        "/v1/instances",
        "/v1/deaths",
        "/v1/rooms/r/logs",
        "/v1/rooms/r/inspect",
    ];
    let mut shown = routes.map(|route| up.admin.get(route).body).to_vec();
    shown.push(up.owner_admin("r").get("/metrics").body);
    if cfg!(target_os = "linux") {
        shown.push(
            std::fs::read_to_string(format!("/proc/{}/cmdline", up.owner("r")["pid"])).unwrap(),
        );
    }
    for store in [
        "postgres://ann:hunter2@db/games",
        "postgres://db/games?password=hunter2",
        "postgres://db/games?%70assword=hunter2",
    ] {
        let (code, check) = up.site.run(&format!("check --print --store {store}"));
        assert_eq!(code, Some(0));
        shown.extend([check.stdout(), check.stderr()]);
    }
    // The form that psql also takes would otherwise become the name of a SQLite file.
    let mut keywords = up.site.command("check --print");
    let mut keywords = Process::spawn(keywords.args(["--store", "host=db password=hunter2"]));
    assert_eq!(keywords.wait(), Some(2));
    up.signal(Signal::SIGTERM);
    up.wait();
    shown.extend([up.stdout(), up.stderr(), keywords.stdout(), keywords.stderr()]);

    let signature = token.rsplit('.').next().unwrap();
    for line in shown.iter().flat_map(|text| text.lines()) {
        assert!(!line.contains("hunter2") && !line.contains(signature), "{line}");
    }
}
