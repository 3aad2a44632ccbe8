//! The names that programs are written against. A release's list, one a line, may only grow.

use std::collections::BTreeSet;

use crate::harness::*;
use crate::{Release, repository};

/// The routes that the OpenAPI document does not describe, by listener.
const OTHER_ROUTES: [(&str, &[&str]); 3] = [
    ("admin", &["GET /", "GET /livez", "GET /readyz", "GET /metrics", "GET /v1/openapi.json"]),
    ("player", &["GET /", "GET /v1/client.js", "GET /v1/rooms/r/join", "POST /v1/match"]),
    ("instance", &["GET /livez", "GET /readyz", "GET /metrics", "POST /v1/workers/jobs/restart"]),
];

fn read(name: &str) -> String {
    std::fs::read_to_string(repository().join(name)).unwrap()
}

fn entries(object: &Value) -> impl Iterator<Item = (&String, &Value)> {
    object.as_object().into_iter().flatten()
}

fn commands_and_flags(site: &Site) -> Vec<String> {
    let help = |words: &str| site.run(&format!("{words} --help")).1.stdout();
    let overview = help("");
    let rows = overview.lines().skip_while(|line| *line != "Commands:").skip(1);
    let commands = rows.map_while(|row| row.split_whitespace().next());
    let mut names = Vec::new();
    for command in commands.filter(|command| *command != "help") {
        names.push(format!("command {command}"));
        let help = help(command);
        let options = help.lines().filter(|line| line.trim_start().starts_with('-'));
        let words = options.flat_map(|line| line.split([' ', ',', ']']));
        let flags = words.filter(|word| word.starts_with("--"));
        names.extend(flags.map(|flag| format!("flag {command} {flag}")));
    }
    names
}

fn settings(site: &Site) -> Vec<String> {
    let printed: Value = serde_json::from_str(&site.run("check --print").1.stdout()).unwrap();
    let keys = entries(&printed).flat_map(|(section, keys)| {
        entries(keys).map(move |(key, _)| format!("setting {section}.{key}"))
    });
    keys.collect()
}

fn routes(up: &Up) -> Vec<String> {
    let document = up.admin.get("/v1/openapi.json").json();
    let mut names = Vec::new();
    for (path, methods) in entries(&document["paths"]) {
        for (method, route) in entries(methods) {
            let name = format!("route admin {} {path}", method.to_uppercase());
            let statuses = entries(&route["responses"]).map(|(status, _)| status);
            names.extend(statuses.map(|status| format!("{name} answers {status}")));
            let parameters = route["parameters"].as_array().into_iter().flatten();
            names.extend(parameters.map(|parameter| format!("{name} takes {}", parameter["name"])));
        }
    }
    for (name, schema) in entries(&document["components"]["schemas"]) {
        names.extend(entries(&schema["properties"]).map(|(key, _)| format!("key {name}.{key}")));
    }

    let instance = Http::new(up.instances()[0]["adminUrl"].as_str().unwrap());
    for ((name, routes), listener) in OTHER_ROUTES.iter().zip([&up.admin, &up.play, &instance]) {
        for route in *routes {
            let (method, path) = route.split_once(' ').unwrap();
            let status = listener.call(method, path, "").status;
            names.push(format!("route {name} {route} answers {status}"));
        }
    }
    names
}

/// A test in `telemetry` holds the tables of this page equal to the code.
fn events_and_metrics() -> Vec<String> {
    let mut names = Vec::new();
    for row in read("docs/telemetry.md").lines().filter(|line| line.starts_with("| `")) {
        let cells: Vec<_> = row.split('|').map(|cell| cell.trim().replace('`', "")).collect();
        let (name, details) = (&cells[1], &cells[2]);
        if name.starts_with("roomd_") {
            names.push(format!("metric {name} {details}"));
        } else if name != "event" {
            names.push(format!("event {name}"));
            let keys = details.split(", ").filter(|key| !key.is_empty());
            names.extend(keys.map(|key| format!("event {name} {key}")));
        }
    }
    names
}

/// A test in `room-runtime` holds this page equal to the code.
fn script_api() -> Vec<String> {
    let (page, mut names, mut section) = (read("docs/script-api.md"), Vec::new(), "");
    for line in page.lines() {
        section = line.strip_prefix("## ").unwrap_or(section);
        if let Some(declaration) = line.strip_prefix("| `") {
            let declaration = declaration.trim_start_matches("readonly ");
            let member = declaration.split(['(', '?', ':']).next().unwrap();
            names.push(format!("script {section}.{member}"));
        }
    }
    names
}

fn chart_values() -> Vec<String> {
    let (file, mut names, mut path) =
        (read("ops/deploy/helm/roomd/values.yaml"), Vec::new(), Vec::new());
    for line in file.lines().filter(|line| !line.trim_start().starts_with('#')) {
        let Some((key, _)) = line.split_once(':') else { continue };
        path.truncate((key.len() - key.trim_start().len()) / 2);
        path.push(key.trim_start());
        names.push(format!("chart {}", path.join(".")));
    }
    names
}

pub(crate) fn list() -> Vec<String> {
    let up = Up::start("--instances 1 --spares 0");
    let lists = [
        commands_and_flags(&up.site),
        settings(&up.site),
        routes(&up),
        events_and_metrics(),
        script_api(),
        chart_values(),
    ];
    Vec::from_iter(BTreeSet::from_iter(lists.concat()))
}

#[test]
fn every_released_flag_setting_route_event_metric_and_value_is_still_there() {
    let present = list();
    for release in Release::all() {
        let released = release.text("surface.txt");
        let gone = released.lines().filter(|name| !present.iter().any(|own| own == name));
        assert_eq!(Vec::from_iter(gone), [""; 0]);
    }
}

#[test]
fn every_released_game_is_played_without_an_error() {
    for release in Release::all() {
        for game in release.path("games").read_dir().unwrap() {
            let game = game.unwrap().path();
            let up = Up::start(&format!("{} --instances 1 --spares 0", game.display()));
            let mut players = ["ada", "bo", "cy", "di"].map(|name| up.join("r", name));

            players.iter_mut().for_each(|player| player.walk([1.0, 0.0], 5));
            up.admin.order("/v1/rooms/r/move", json!({}));
            players.iter_mut().for_each(|player| drop(player.await_move()));

            up.assert_no_events(&["script_error", "script_warning", "chunk_build_failed"]);
        }
    }
}
