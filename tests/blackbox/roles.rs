//! Named admin tokens: what each role may do, the audit, and replacing them while an edge runs.

use crate::harness::*;

const TOKENS: &str = "grafana viewer look\nshop backend sell\npager operator mend\n";

fn start() -> Up {
    let site = Site::new().set("auth.admin_tokens_file", "tokens");
    site.write("tokens", TOKENS);
    let mut up = site.into_up("--instances 1 --spares 0");
    up.admin = up.admin.holding("mend");
    up
}

/// Each method and path of the OpenAPI document, with the names of things that exist.
fn routes(up: &Up) -> Vec<(String, String)> {
    let instance = up.instances().remove(0);
    let document = up.admin.get("/v1/openapi.json").json();
    let mut routes = Vec::new();
    for (path, methods) in document["paths"].as_object().unwrap() {
        let id =
            if path.starts_with("/v1/players") { &json!("ada") } else { &instance["instanceId"] };
        let path = path.replace("{room}", "r").replace("{id}", id.as_str().unwrap());
        let path = path.replace("{gameVersion}", instance["gameVersion"].as_str().unwrap());
        let methods = methods.as_object().unwrap().keys();
        routes.extend(methods.map(|method| (method.to_uppercase(), path.clone())));
    }
    routes
}

#[test]
fn a_viewer_reads_every_route_and_changes_nothing_on_any_and_each_refusal_is_audited() {
    let up = start();
    let mut ada = up.join("r", "ada");
    let welcome = ada.welcome.clone();
    let own = up.owner_admin("r").holding("look");
    let viewer = up.admin.holding("look");
    let body = json!({"share": 0, "state": {}, "checkpointId": 1, "fault": "poison"}).to_string();

    for (method, path) in routes(&up) {
        let answer = viewer.call(&method, &path, &body);
        assert_eq!(answer.status, if method == "GET" { 200 } else { 403 }, "{method} {path}");
        if method != "GET" {
            let audit =
                up.event_where("admin_action", |one| one["route"] == format!("{method} {path}"));
            assert_eq!([&audit["actor"], &audit["outcome"]], ["grafana", "refused"]);
        }
    }
    for path in [
        "/v1/revoked",
        "/v1/faults",
        "/v1/reload",
        "/v1/reload/rooms",
        "/v1/workers/jobs/restart",
        "/v1/rooms/r/errands",
    ] {
        assert!(matches!(own.call("POST", path, &body).status, 401 | 403), "{path}");
    }

    ada.act("engine.place", place_at(0, 0, 0));
    assert_eq!(ada.welcome, welcome);
    assert_eq!(up.checkpoints("r"), [] as [Value; 0]);
    assert!(up.events("admin_action").iter().all(|one| one["outcome"] == "refused"));
}

#[test]
fn a_backend_gives_only_the_orders_for_players_and_games_and_an_order_is_audited_with_its_body() {
    let up = start();
    let backend = up.admin.holding("sell");

    for (method, path) in routes(&up).into_iter().filter(|(method, _)| method != "GET") {
        let status = backend.call(&method, &path, r#"{"seconds": 5}"#).status;
        let expected = match (method.as_str(), path.as_str()) {
            _ if path.starts_with("/v1/players/") => 202,
            ("PUT", "/v1/rooms/r") => 200,
            // It may call, but this body is no call.
            ("POST", "/v1/rooms/r/calls" | "/v1/calls") => 400,
            _ => 403,
        };
        assert_eq!(status, expected, "{path}");
    }
    assert_eq!(up.admin.holding("guess").get("/v1/rooms").status, 401);

    let ban = up.event_where("admin_action", |one| one["route"] == "POST /v1/players/ada/ban");
    assert_eq!(
        json!([ban["actor"], ban["role"], ban["outcome"], ban["body"]]),
        json!(["shop", "backend", "done", {"seconds": 5}])
    );
    assert_eq!(up.event_where("admin_action", |one| one["httpStatus"] == 401)["actor"], "unknown");
    assert!(!["sell", "guess"].iter().any(|token| up.stdout().contains(token)));
}

#[test]
fn sighup_replaces_the_tokens_with_sockets_open_and_a_broken_file_replaces_nothing() {
    let up = start();
    let mut ada = up.join("r", "ada");
    let status_for = |token: &str| up.admin.holding(token).get("/v1/rooms/r/inspect").status;

    up.site.write("tokens", "pager opertor heal\n");
    up.signal(Signal::SIGHUP);
    assert!(up.event("secrets_reload_failed")["reason"].as_str().unwrap().contains("line 1"));
    assert_eq!([status_for("mend"), status_for("heal")], [200, 401]);

    up.site.write("tokens", "pager operator heal\n");
    up.signal(Signal::SIGHUP);
    up.event("secrets_reloaded");
    assert_eq!([status_for("mend"), status_for("heal")], [401, 200]);
    ada.act("engine.place", place_at(0, 0, 0));
}

#[test]
fn named_tokens_under_the_key_for_one_token_are_refused() {
    let site = Site::new().set("auth.admin_token_file", "tokens");
    site.write("tokens", TOKENS);

    let (code, check) = site.run("check");

    assert!(
        code == Some(2) && check.stderr().contains("`auth.admin_tokens_file`"),
        "{}",
        check.stderr()
    );
}
