//! No room hurts another: budgets, rebalancing, admission, and finding a room that kills instances.

use crate::harness::*;

/// A room whose name starts with `hog` takes 80 ms a tick, and each command takes 6 ms.
const GAME: &str = "export const place = { editBoard: 'anyone' };
    const spin = (ms) => { for (const end = Date.now() + ms; Date.now() < end; ); };
    export function onTick(room) {
        if (room.id.startsWith('hog')) for (let left = 3e6; left > 0; left--);
    }
    export function onCommand(player, name, args, room) {
        spin(6);
        room.state.done = [...(room.state.done ?? []), args];
    }
    export const onAction = (player, name, args, room) => room.state.done ?? [];";

fn site() -> Site {
    let site = Site::new().set("script.time_ms", 5000);
    site.write("game/game.js", format!("export const apiVersion = 1; {GAME}"));
    site
}

fn trouble_codes(edge: &Edge, room: &str) -> Vec<Value> {
    edge.room(room)["troubles"].as_array().unwrap().iter().map(|one| one["code"].clone()).collect()
}

#[test]
fn a_hog_is_named_and_parted_from_its_neighbours_in_a_fleet_with_two_edges_and_no_launcher() {
    let site = site().set("balance.max_load_pct", 0);
    let shared = site.instance("game");
    let edges = [(); 2].map(|()| site.edge("--set app.id=game"));
    let _neighbours = [edges[0].join("a", "ada"), edges[1].join("b", "bob")];
    let mut hogs = [edges[0].join("hog", "cy"), edges[1].join("hog", "di")];

    let throttled = shared.event("room_throttled");
    assert_eq!(throttled["roomId"], "hog");
    assert!(throttled["tickMicros"].as_u64() > throttled["budgetMicros"].as_u64());
    shared.event("instance_overloaded");
    until("the trouble", || trouble_codes(&edges[0], "hog") == ["throttled"]);
    let (_, top) = site.run(&format!("top --json -n 1 --admin {}", edges[0].admin.url));
    assert_eq!(serde_json::from_str::<Value>(&top.stdout()).unwrap()["rooms"][0]["roomId"], "hog");

    let other = site.instance("game");

    for (edge, hog) in edges.iter().zip(&mut hogs) {
        assert_eq!(hog.await_move()["epoch"], 2);
        let moved = edge.event("room_moved");
        assert_eq!(
            [&moved["roomId"], &moved["to"], &moved["reason"]],
            ["hog", &other.id, "rebalance"]
        );
    }
    assert_eq!(["a", "b"].map(|room| edges[0].room(room)["epoch"].clone()), [1, 1]);
}

#[test]
fn a_burst_of_commands_waits_its_turn_in_order_and_kills_no_instance() {
    let up = site().into_up("game --instances 1");
    let [mut sender, mut fellow] = ["ada", "bob"].map(|name| up.join("r", name));

    for number in 0..450 {
        sender.send(json!({"type": "command", "name": "work", "args": number}));
    }
    let own_action = sender.send_action("ask", json!(null));

    let done = fellow.act("ask", json!(null))["result"].take();
    assert!(done.as_array().unwrap().len() < 450, "another's action waited for the whole burst");
    assert_eq!(sender.answer(own_action)["result"], json!(Vec::from_iter(0..450)));
    up.assert_no_events(&["worker_stalled", "instance_dead"]);
}

#[test]
fn without_capacity_a_new_room_is_refused_and_a_running_one_takes_players() {
    let site = site().set("room.idle_ms", 600_000);
    let _instance = site.instance("game");
    let [first, second] = [(); 2].map(|()| site.edge("--set app.id=game"));
    let hog = first.join("hog", "ada");
    until("the load to show", || first.instances()[0]["demand"].as_f64() > Some(1.0));

    let (code, reason) = first.connect("late", "bob").closed();

    assert_eq!((code, &*reason), (1013, "there is no capacity for another room"));
    first.event("rooms_refused");
    drop((second.join("hog", "cy"), hog));
    until("the empty room to give way", || first.instances()[0]["demand"].as_f64() < Some(0.1));
    assert_eq!(first.room("hog")["state"], "running");
    until("a new room to be let in", || first.connect("late", "bob").read().is_ok());
}

#[test]
fn a_builder_waits_for_the_bytes_that_it_makes_others_read() {
    let up = site().into_up("game --instances 1");
    let (mut builder, mut other) = (up.join("r", "ada"), up.join("r", "bob"));
    let tile = |n| json!({"asset": "a", "position": [n % 100, 9, n / 100]});
    builder.act("engine.place", json!({"tiles": Vec::from_iter((0..5000).map(tile))}));

    for step in ["engine.undo", "engine.redo"].repeat(8) {
        builder.send_action(step, json!(null));
    }

    let first_tick = builder.next("state")["tick"].as_u64().unwrap();
    other.act("ask", json!(null));
    builder.answer(builder.last_action);
    // It has caused 4.9 MB, of which 1.5 MB and the last redo are ahead of the room's 1 MB a second.
    let ticks = builder.next("state")["tick"].as_u64().unwrap() - first_tick;
    assert!(ticks > 30, "it took {ticks} ticks");
}

#[test]
fn a_room_that_kills_without_being_named_is_found_and_its_neighbours_play_on() {
    let up = site().into_up("game");
    let mut players = ["a", "b", "c", "killer", "x", "y"].map(|room| up.join(room, "ada"));

    for deaths in 1.. {
        up.signal_owner("killer", Signal::SIGABRT);
        until("the death", || up.events("instance_dead").len() == deaths);
        if players[3].read_until_move_or_close().is_err() {
            break;
        }
        assert!(deaths < 12, "the search does not end");
        until("the pool to fill", || {
            up.instances().iter().filter(|one| one["state"] == "ready").count() >= 4
        });
    }

    assert_eq!(up.event("room_quarantined")["roomId"], "killer");
    assert_eq!(up.events("room_quarantined").len(), 1);
    for room in ["a", "b", "c", "x", "y"] {
        up.owner(room);
    }
}

#[test]
fn killing_one_rooms_owner_again_and_again_blames_no_room() {
    let up = site().into_up("game");
    let mut ada = up.join("r", "ada");
    for _ in 0..5 {
        up.signal_owner("r", Signal::SIGKILL);
        ada.await_move();
    }
    up.assert_no_events(&["room_quarantined"]);
}

#[test]
fn a_generator_that_is_stuck_in_a_built_in_is_blamed_on_the_room_that_asked() {
    // QuickJS does not look at the time within `reverse`.
    let game = "export const place = { terrain: { kind: 'heightfield' }, viewDistance: 32 };
        export const heightAt = ({ x }) => (x > 900 ? [].reverse.call({ length: 2 ** 53 - 1 }) : 0);
        export function onJoin(player, room) {
            if (room.id === 'far') player.character.set('position', [1000, 0, 0]);
        }";
    let up = Up::with_game(game, "");
    let _players = [up.join("near", "ada"), up.join("far", "bob")];

    let death = up.event("worker_death");

    assert_eq!(
        [&death["worker"], &death["roomId"], &death["system"]],
        ["jobs", "far", "terrain_job"]
    );
}

#[test]
fn a_room_that_has_spent_its_budget_before_anything_else_still_admits_players() {
    let up = site().into_up("game");
    let _ada = up.join("r", "ada");
    up.room_fault("r", "slow_ticks");
    until("the fault", || up.inspect("r")["faults"] == json!(["slow_ticks"]));
    up.join("r", "bob").act("ask", json!(null));
}
