//! The edge's admin API, and the commands on top of it.

use crate::harness::*;

fn room_ids(page: &Value) -> Vec<&str> {
    page["rooms"].as_array().unwrap().iter().map(|room| room["roomId"].as_str().unwrap()).collect()
}

#[test]
fn rooms_are_listed_in_pages_and_found_by_player() {
    let up = Up::start("");
    let _players = [("a", "ada"), ("b", "ada%22"), ("c", "Ada"), ("c", "ada")]
        .map(|(room, name)| up.join(room, name));

    let first = up.admin.get("/v1/rooms?limit=2").json();
    let second = up
        .admin
        .get(&format!("/v1/rooms?limit=2&cursor={}", first["next"].as_str().unwrap()))
        .json();

    assert_eq!(
        (room_ids(&first), room_ids(&second), second.get("next")),
        (vec!["a", "b"], vec!["c"], None)
    );
    assert_eq!(
        room_ids(&serde_json::from_str(&up.shell("rooms --player ada --json")).unwrap()),
        ["a", "c"]
    );
    let room = up.room("c");
    assert!(
        room["state"] == "running" && room["players"] == 2 && room["bytes"].as_u64() > Some(0),
        "{room}"
    );
    let table = up.shell("status");
    assert!(
        table.starts_with("INSTANCE")
            && table.contains(room["instanceId"].as_str().unwrap())
            && table.contains("running"),
        "{table}"
    );
}

#[test]
fn errors_have_one_shape_and_faults_need_their_flag() {
    let site = Site::new();
    let up = Edge::start(&mut site.command("up --listen 127.0.0.1:0 --admin-listen 127.0.0.1:0"));
    let instance = up.instances().remove(0);
    let (own, faults) = (
        Http::new(instance["adminUrl"].as_str().unwrap()),
        format!("/v1/instances/{}/faults", instance["instanceId"].as_str().unwrap()),
    );
    for (listener, method, path, status) in [
        (&up.admin, "GET", "/v1/rooms/absent", 404),
        (&up.admin, "GET", "/v1/rooms/a%20b", 400),
        (&up.admin, "GET", "/v1/rooms/%ff", 400),
        (&up.admin, "GET", "/v1/rooms?limit=many", 400),
        (&up.admin, "GET", "/v1/nothing", 404),
        (&up.admin, "PUT", "/v1/rooms", 405),
        (&up.admin, "POST", "/v1/instances/absent/drain", 404),
        (&up.admin, "POST", "/v1/rooms/r/faults", 403),
        (&up.admin, "POST", &faults, 403),
        (&own, "POST", "/v1/faults", 403),
        (&own, "POST", "/v1/workers/absent/restart", 404),
        (&up.play, "GET", "/v1/rooms", 404),
    ] {
        let answer = listener.call(method, path, "");
        assert!(
            answer.status == status && answer.json()["error"]["code"].is_string(),
            "{method} {path}: {answer:?}"
        );
    }
    let (code, process) = site.run(&format!("inspect absent --admin {}", up.admin.url));
    assert_eq!((code, process.stderr().as_str()), (Some(1), "error: there is no room absent"));
}

#[test]
fn a_room_can_be_inspected_moved_drained_and_deleted_from_a_shell() {
    let up = Up::start("");
    let mut ada = up.join("r", "ada");
    ada.act("engine.place", place_at(0, 9, 0));
    ada.read_until("a round trip", |_, _| up.inspect("r")["players"][0]["roundTripMs"].is_number());
    assert!(up.shell("inspect r").contains("tickMicros"));

    let first = up.owner("r")["instanceId"].clone();
    up.shell("move r");
    ada.await_move();
    let second = up.owner("r")["instanceId"].clone();
    assert_ne!(first, second);
    up.shell(&format!("drain {}", second.as_str().unwrap()));
    let before = ada.await_move();
    until("the log to hold both moves", || {
        up.shell("logs r --json").matches("room_moved").count() == 2
    });

    up.shell("delete r");
    assert_eq!((ada.closed().0, up.admin.get("/v1/rooms/r").status), (4005, 404));
    let anew = up.join("r", "ada");
    assert!(
        anew.tiles.is_empty()
            && anew.welcome["lastAction"] == 0
            && anew.welcome["incarnation"] != before["incarnation"]
    );
    assert!(anew.welcome["epoch"].as_u64() > before["epoch"].as_u64());
}

#[test]
fn a_room_that_kills_every_instance_is_quarantined_and_the_fleet_stays_up() {
    let up = Up::start("");
    let swarm = start_bots(&builders(&up.play.url, 3, 1));
    let mut ada = up.join("killer", "ada");
    ada.act("engine.place", place_at(0, 9, 0));

    up.shell("fault killer poison");

    let (code, reason) = ada.closed();
    assert!(code == 4003 && reason.contains("retry in"), "{code} {reason}");
    let event = up.event("room_quarantined");
    assert_eq!(
        (&event["roomId"], &event["retryMs"], &up.room("killer")["state"]),
        (&json!("killer"), &json!(30_000), &json!("quarantined"))
    );
    assert_eq!(up.connect("killer", "bob").closed().0, 4003);
    let deaths = up.admin.get("/v1/deaths").json()["deaths"].clone();
    assert!(
        deaths
            .as_array()
            .unwrap()
            .iter()
            .map(|death| &death["report"]["roomId"])
            .eq([&json!("killer"); 2]),
        "{deaths}"
    );
    let status = up.shell("status");
    assert!(status.contains("fault poison, quarantined for"), "{status}");
    assert!(up.shell("deaths").contains("poison"));
    // An instance's last words come first, and its stack once it has found the names.
    until("a stack", || up.shell("deaths").contains("The latest stack"));
    await_progress(&swarm);
    assert!(finish_whole(swarm).closes.is_empty());

    up.shell("fault killer clear");
    up.shell("release killer");
    assert_eq!(up.join("killer", "ada").tiles, ada.tiles);
}

#[test]
fn bots_print_progress_and_a_summary_or_say_why_they_cannot_join() {
    let up = Up::start("--set room.max_players=3");
    let bots =
        |words: &str| up.site.run(&format!("bots --url {} --seconds 1 {words}", up.play.url));

    let (code, process) = bots("--rooms 2 --players 3 --json");
    let summary: Value = serde_json::from_str(&process.stdout()).unwrap();
    assert!(code == Some(0) && summary["connected"] == 6, "{summary}");
    assert!(
        summary["framesPerPlayerPerSec"].is_number() && summary["bytesPerPlayerPerSec"].is_number()
    );

    let (code, process) = bots("--players 4");
    assert!(
        code == Some(1) && process.stdout().starts_with("bots          3 of 4"),
        "{}",
        process.stdout()
    );
    assert!(
        process.stderr().contains("3/4 bots")
            && process.stderr().ends_with("4002: the room is full"),
        "{}",
        process.stderr()
    );
}

/// Asserts that a value has the type that a schema gives it, all that is required, and no more.
#[track_caller]
fn assert_conforms(document: &Value, schema: &Value, value: &Value) {
    let schema =
        schema["$ref"].as_str().map_or(schema, |path| document.pointer(&path[1..]).unwrap());
    let kind = match value {
        Value::Null => "null",
        Value::Bool(_) => "boolean",
        Value::Number(number) if number.is_u64() => "integer",
        Value::Number(_) => "number",
        Value::String(_) => "string",
        Value::Array(_) => "array",
        Value::Object(_) => "object",
    };
    assert!(
        schema["type"].is_null() || schema["type"].to_string().contains(kind),
        "{value} is not {schema}"
    );
    let required = schema["required"].as_array().into_iter().flatten();
    required
        .for_each(|key| assert!(value.get(key.as_str().unwrap()).is_some(), "{value} lacks {key}"));
    for (key, field) in
        value.as_object().filter(|_| schema["properties"].is_object()).into_iter().flatten()
    {
        assert_conforms(
            document,
            schema["properties"].get(key).unwrap_or_else(|| panic!("{key} is not described")),
            field,
        );
    }
    value
        .as_array()
        .into_iter()
        .flatten()
        .for_each(|item| assert_conforms(document, &schema["items"], item));
}

#[test]
fn every_route_answers_as_the_openapi_document_says() {
    let backend = Backend::start(Manner::status(500));
    let up = Site::new().with_post_office(&backend).set("mail.retry_ms", 1000).into_up("game");
    up.create("r");
    let mut ada = up.join("r", "ada");
    let message = up.call("r", "sendNext", json!(null));
    up.signal_owner("r", Signal::SIGKILL);
    ada.await_move();
    let document = up.admin.get("/v1/openapi.json").json();
    let paths = document["paths"].as_object().unwrap().iter();
    let mut routes: Vec<_> = paths
        .flat_map(|(path, methods)| {
            methods.as_object().unwrap().iter().map(move |(method, route)| (method, path, route))
        })
        .collect();
    // Whatever removes a thing, or moves the room, comes after those that need it.
    routes.sort_by_key(|(method, path, _)| {
        let needs_running_room = path.ends_with("move") || path.ends_with("calls");
        (*method == "delete", *method != "get", !needs_running_room, path.ends_with("rollout"))
    });
    assert!(routes.len() >= 14);
    let checkpoint = up.admin.post("/v1/rooms/r/checkpoints", json!({})).json();

    for (method, path, route) in routes {
        let idle = eventually("an idle instance", || {
            up.instances().into_iter().find(|one| one["state"] == "ready" && one["rooms"] == 0)
        });
        let body = match path.as_str() {
            "/v1/rooms/{room}/faults" => json!({"fault": "clear"}),
            "/v1/rooms/{room}/rewind" => checkpoint.clone(),
            "/v1/rooms/{room}/state" => json!({"state": up.state("r")}),
            "/v1/instances/{id}/faults" => json!({"worker": "jobs", "fault": "exit"}),
            "/v1/versions/{gameVersion}" => json!({"share": 0}),
            "/v1/rooms/{room}/calls" | "/v1/calls" => json!({"name": "count"}),
            _ => json!({}),
        };
        if path.starts_with("/v1/mail") {
            until("a message to be given up", || up.mail()["failed"] == 1);
        }
        let path = path.replace("mail/{id}", &format!("mail/{}", message.as_str().unwrap()));
        let path = path.replace("{room}", "r").replace("{gameVersion}", "v2");
        let path = path.replace("{id}", idle["instanceId"].as_str().unwrap());
        let answer = up.admin.call(&method.to_uppercase(), &path, &body.to_string());

        // An edge that launches its instances refuses to drain without them.
        let status =
            if path == "/v1/edge/drain" { "default".into() } else { answer.status.to_string() };
        let described = &route["responses"][status]["content"]["application/json"]["schema"];
        assert!(described.is_object(), "{method} {path}: {answer:?}");
        assert_conforms(&document, described, &answer.json());
        if path.starts_with("/v1/instances/") && !path.ends_with("cordon") {
            up.event_where("instance_exited", |exit| exit["instanceId"] == idle["instanceId"]);
        }
    }
}
