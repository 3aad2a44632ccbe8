//! What an operator meets on a bad day: an outage of the store, a slip in an order, a drain of an edge.

use std::io::{Read, Write};
use std::net::TcpStream;

use crate::harness::*;

#[test]
fn without_the_store_commands_show_what_the_edge_knows_and_the_wait_is_counted() {
    let up = Up::start("--instances 1 --spares 0");
    let mut ada = up.join("meadow", "ada");
    let own = up.owner_admin("meadow");
    let slow_saves = || {
        let quick = own.metric(r#"roomd_save_duration_seconds_bucket{le="1"}"#);
        own.metric("roomd_save_duration_seconds_count") - quick
    };
    let lock = up.site.lock_store();
    let id = ada.send_action("engine.place", place_at(0, 0, 0));
    until("the outage", || up.admin.get("/v1/edge").json()["store"]["outage"].is_string());

    let (code, status) = up.site.run(&format!("status --admin {}", up.admin.url));
    assert_eq!(code, Some(1));
    let shown = status.stdout();
    assert!(shown.contains("meadow") && shown.contains("the store has been away"), "{shown}");
    assert!(up.shell("inspect meadow").contains("ada"));

    drop(lock);
    ada.answer(id);
    until("the wait to be counted", || slow_saves() >= 1.0);
}

#[test]
fn a_key_that_a_body_does_not_know_is_named_in_a_warning() {
    let up = Up::start("");
    let _ada = up.join("r", "ada");

    let drain = format!("/v1/instances/{}/drain", up.owner("r")["instanceId"].as_str().unwrap());
    let drained = up.admin.post(&drain, json!({"to": "elsewhere"}));
    let matched = up.play.post("/v1/match?player=bob", json!({"queue": "duel", "team": 2}));

    for (answer, key) in [(drained, "`to`"), (matched, "`team`")] {
        assert!(answer.json()["warnings"].to_string().contains(key), "{answer:?}");
    }
}

#[test]
fn a_rooms_log_has_dates_and_can_start_at_a_time() {
    let up = Up::with_game("export const onAction = (player, name) => console.log(name);", "");
    let mut ada = up.join("r", "ada");
    ada.act("early", json!(null));
    until("the first line", || up.shell("logs r").contains("early"));
    ada.act("late", json!(null));
    let time = eventually("the second line", || {
        let lines = up.admin.get("/v1/rooms/r/logs").json();
        let mut lines = lines["logs"].as_array().unwrap().iter();
        let late = lines.find(|line| line["message"] == "late")?;
        Some(late["timestamp"].as_str().unwrap().to_owned())
    });

    let since = up.shell(&format!("logs r --since {time}"));

    assert!(
        since.starts_with(&time[..10]) && since.contains("late") && !since.contains("early"),
        "{since}"
    );
    assert!(up.shell("logs r --since 1h").contains("early"));
}

#[test]
fn a_drained_edge_turns_unready_serves_those_whose_turn_has_not_come_and_hurries_at_a_signal() {
    let site = Site::new();
    let (_instance, mut edge) = (site.instance(""), site.edge(""));
    let mut players = ["a", "b", "c", "d"].map(|name| edge.join("r", name));
    assert_eq!(edge.play.get("/readyz").status, 200);

    site.shell(&edge, "drain-edge --seconds 3600");

    until("the edge to be unready", || edge.play.get("/readyz").status == 503);
    assert_eq!(edge.admin.get("/readyz").status, 503);
    let mut served = 0;
    for (at, player) in players.iter_mut().enumerate() {
        let id = player.send_action("engine.place", place_at(at as u32, 0, 0));
        let is_answer = |one: &Value| one["id"] == id && one["type"] == "commit";
        served += usize::from(std::iter::from_fn(|| player.read().ok()).any(|one| is_answer(&one)));
    }
    assert!(served >= 3, "{served}");
    edge.signal(Signal::SIGTERM);
    assert!(
        players
            .iter_mut()
            .filter_map(|one| Some(one.closed().0).filter(|code| *code == 1012))
            .count()
            >= 3
    );
    assert_eq!(edge.wait(), Some(0));
}

#[test]
fn an_idle_connection_outlasts_the_ten_seconds_that_a_first_request_may_take() {
    let up = Up::start("--instances 1 --spares 0");
    let [mut idle, mut silent] = [(); 2].map(|()| TcpStream::connect(up.play.address()).unwrap());
    let mut ask = || {
        idle.write_all(b"HEAD /readyz HTTP/1.1\r\nHost: localhost\r\n\r\n").unwrap();
        let mut head = Vec::new();
        while !head.ends_with(b"\r\n\r\n") {
            head.push(0);
            idle.read_exact(head.last_chunk_mut::<1>().unwrap()).unwrap();
        }
        assert!(head.starts_with(b"HTTP/1.1 200"));
    };
    ask();

    silent.set_read_timeout(Some(TIMEOUT)).unwrap();
    silent.read_to_end(&mut Vec::new()).unwrap();
    sleep_ms(1000);

    ask();
}

#[test]
fn an_erasure_fails_by_the_rooms_name_if_the_game_keeps_the_id() {
    let game = "export function onJoin(player, room) { room.state.note = `made by ${player.id}`; }";
    let up = Up::with_game(game, "");
    let _players = [up.join("cave", "eve"), up.join("other", "steve")];

    let (code, erase) = up.site.run(&format!("erase eve --yes --admin {}", up.admin.url));

    assert!(code == Some(1) && erase.stdout().ends_with("erase again: cave"), "{}", erase.stdout());
}
