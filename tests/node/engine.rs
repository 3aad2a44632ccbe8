//! What is particular to Node: its process may end, and a debugger may stop it.

use std::net::TcpStream;

use tokio_tungstenite::tungstenite::{self, Message, WebSocket};

use super::*;

const GAME: &str = "export const hoard = [];
    export function onTick(room) { room.state.ticks = room.tick; if (room.state.leaks) hoard.push(new Array(2e5).fill(0.5)) }
    export const onAction = (player, name, code, room) => eval(code);";

fn up_on_node(words: &str) -> Up {
    Up::with_game_of_version(
        2,
        GAME,
        &format!("--set script.engine=node --set balance.enabled=false {words}"),
    )
}

fn eval(player: &mut Player, code: &str) -> Value {
    player.act("eval", json!(code))["result"].take()
}

/// The Node process that runs a room.
fn node_of(up: &Up, room: &str) -> u32 {
    let tasks =
        std::fs::read_dir(format!("/proc/{}/task", up.owner(room)["pid"])).unwrap().flatten();
    let read = |task: &std::fs::DirEntry, file: &str| {
        std::fs::read_to_string(task.path().join(file)).unwrap()
    };
    let sim = tasks.into_iter().find(|task| read(task, "comm").trim() == "sim").unwrap();
    read(&sim, "children").trim().parse().unwrap()
}

/// Has one room do `harm`, and checks that its neighbour loses nothing, and that the instance lives.
fn assert_contained(up: &Up, harm: impl FnOnce(&mut Player)) -> [Value; 2] {
    let mut neighbour = up.join("neighbour", "ada");
    let mut culprit = up.join("culprit", "bob");
    let owner = up.owner("culprit")["instanceId"].clone();
    eval(&mut neighbour, "room.state.gold = new Map([['ada', 5]]); 0");

    harm(&mut culprit);

    neighbour.await_move();
    assert_eq!(eval(&mut neighbour, "room.state.gold.get('ada')"), 5);
    assert_eq!(up.owner("neighbour")["instanceId"], owner);
    up.assert_no_events(&["worker_stalled", "worker_death", "instance_dead"]);
    ["neighbour", "culprit"]
        .map(|room| up.event_where("script_engine_lost", |line| line["roomId"] == room))
}

#[test]
#[ignore = "needs Node"]
fn a_script_that_cannot_be_stopped_costs_its_process_once_and_its_room_is_named() {
    let up = up_on_node("");
    let wedge =
        json!("room.state.spoilt = true; Array.prototype.lastIndexOf.call({ length: 2 ** 50 }, 1)");

    let [neighbour, culprit] = assert_contained(&up, |bob| {
        let id = bob.send_action("eval", wedge.clone());
        bob.await_move();
        // A client sends the action again, and must not end the next process with it.
        assert_eq!(bob.send_action("eval", wedge), id);
        assert_eq!(bob.answer(id)["code"], "hook_parked");
    });

    assert_eq!([&neighbour["guilty"], &culprit["guilty"]], [false, true]);
    assert_holds(culprit["reason"].to_string(), "could not be stopped");
    assert_eq!(up.event("script_error")["hook"], "onAction");
    assert_eq!(up.state("culprit")["spoilt"], Value::Null);
}

#[test]
#[ignore = "needs Node"]
fn a_script_that_fills_the_heap_or_its_buffers_costs_its_process_and_its_room_is_named() {
    for hog in ["room.state.leaks = true", "for (;;) hoard.push(new Uint8Array(1 << 22).fill(1))"] {
        let up = up_on_node("--set script.node_memory_bytes=200000000 --set script.time_ms=10000");
        let [_, culprit] = assert_contained(&up, |bob| _ = bob.send_action("eval", json!(hog)));
        assert_eq!(culprit["guilty"], true, "{hog}");
        assert_holds(culprit["reason"].to_string(), "script.node_memory_bytes");
    }
}

#[test]
#[ignore = "needs Node"]
fn a_process_that_is_killed_or_frozen_from_outside_is_replaced_and_no_room_is_blamed() {
    for signal in [Signal::SIGKILL, Signal::SIGSTOP] {
        let up = up_on_node("");
        let lost = assert_contained(&up, |_| kill(node_of(&up, "culprit"), signal));
        assert!(lost.iter().all(|line| line["guilty"] == false), "{lost:?}");
        up.assert_no_events(&["script_error", "script_parked"]);
    }
}

#[test]
#[ignore = "needs Node"]
fn no_action_is_lost_or_doubled_while_node_is_killed_again_and_again() {
    let site = Site::new().set("script.engine", "node");
    site.write("game/game.js", "export const apiVersion = 2, place = { editBoard: 'anyone' }, onTick = (room) => void (room.state.tick = room.tick);");
    let up = site.into_up("game --instances 1");
    let swarm = start_bots(&builders(&up.play.url, 3, 3));
    for _ in 0..4 {
        let before = swarm.summary().rewelcomes;
        kill(node_of(&up, "bots-0"), Signal::SIGKILL);
        until("every bot to be back", || swarm.summary().rewelcomes >= before + 9);
        await_progress(&swarm);
    }
    assert!(finish_whole(swarm).closes.is_empty());
}

#[test]
#[ignore = "needs Node"]
fn a_process_in_a_loop_ends_with_its_instance_and_has_none_of_its_secrets() {
    let site = Site::new()
        .set("script.engine", "node")
        .set("script.time_ms", 10_000)
        .set("auth.join_secret", "s".repeat(40));
    site.write("game/game.js", format!("export const apiVersion = 2; {GAME}"));
    let up = site.set("auth.anonymous", true).into_up("game --instances 1");
    let mut ada = up.join("r", "ada");
    let node = node_of(&up, "r");
    assert!(
        !std::fs::read_to_string(format!("/proc/{node}/environ")).unwrap().contains("JOIN_SECRET")
    );
    let state = || std::fs::read_to_string(format!("/proc/{node}/stat")).unwrap_or_default();

    ada.send_action("eval", json!("for (;;) {}"));
    until("the loop", || state().contains(") R "));
    up.signal_owner("r", Signal::SIGKILL);

    until("Node to end", || state().is_empty() || state().contains(") Z "));
}

/// Sends one command of the debugger's protocol.
fn tell(debugger: &mut WebSocket<TcpStream>, method: &str, params: Value) {
    debugger
        .send(Message::text(json!({"id": 1, "method": method, "params": params}).to_string()))
        .unwrap();
}

fn await_message(debugger: &mut WebSocket<TcpStream>, is_wanted: impl Fn(&Value) -> bool) -> Value {
    let messages = std::iter::repeat_with(|| debugger.read().unwrap().into_text().unwrap());
    messages.map(|text| serde_json::from_str(&text).unwrap()).find(is_wanted).unwrap()
}

#[test]
#[ignore = "needs Node"]
fn a_debugger_attaches_and_a_long_stop_at_a_breakpoint_is_no_hang() {
    let port = lasting_port();
    let site = Site::new();
    lend_packages(&site, "game");
    site.write("game/game.ts", "export const apiVersion: number = 2;\nexport function onAction() {\n  debugger;\n  return 7;\n}");
    let up = site.into_up(&format!("game --inspect={port} --set heartbeat.timeout_ms=3000"));
    let mut ada = up.join("r", "ada");
    let targets = Http::new(&format!("http://127.0.0.1:{port}"));
    let url =
        up.event("script_log")["message"].as_str().unwrap().rsplit(' ').next().unwrap().to_owned();
    let stream = TcpStream::connect(targets.address()).unwrap();
    stream.set_read_timeout(Some(TIMEOUT)).unwrap();
    let (mut debugger, _) = tungstenite::client(url, stream).unwrap();
    tell(&mut debugger, "Debugger.enable", json!({}));
    let script = await_message(&mut debugger, |message| message["params"]["url"] == "game.js");
    // Chrome's DevTools ignores the scripts of any other context.
    assert_eq!(script["params"]["executionContextAuxData"]["isDefault"], true);
    assert_holds(script["params"]["sourceMapURL"].to_string(), "data:application/json");
    await_message(&mut debugger, |message| message["id"] == 1);

    let id = ada.send_action("go", json!(null));
    let paused = await_message(&mut debugger, |message| message["method"] == "Debugger.paused");
    assert_eq!(paused["params"]["callFrames"][0]["functionName"], "onAction");
    // This is longer than a lease, a stall and the heartbeat's timeout.
    sleep_ms(7000);
    tell(&mut debugger, "Debugger.resume", json!({}));

    assert_eq!(ada.answer(id)["result"], 7);
    assert_eq!(ada.welcome["epoch"], 1);
    up.assert_no_events(&["worker_stalled", "instance_dead", "script_error", "script_engine_lost"]);
}
