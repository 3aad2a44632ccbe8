//! Seats that last, leaving on purpose, spectators, and kinds of room.

use room_client::Close;

use crate::harness::*;

/// Two seats that last for ever. Each player sees their own hand, and a spectator sees none.
const DUEL: &str = "
    export const place = { maxPlayers: 2, rejoinMs: Infinity, editBoard: 'anyone' };
    export function onCreate(room) { room.state = { left: [], moves: 0 }; }
    export function onLeave(player, room) { room.state.left.push(player.id); }
    export function onSpectate(spectator, room) { if (spectator.id === 'spy') room.reject('no_spies', 'go'); }
    export function onAction(player, name, args, room) {
        if (name === 'lock') room.lock();
        if (name === 'move') room.emit('moved', ++room.state.moves);
        if (name === 'close') room.close(args);
        return { players: room.players, spectators: room.spectators, left: room.state.left };
    }
    export function view(player, room) {
        return { moves: room.state.moves, hand: player.spectator ? null : player.id };
    }";

fn watch(edge: &Edge, room: &str, player: &str) -> Player {
    Player::connect(&edge.play, &format!("{}&spectate=1", raw::join_path(room, player)), &[])
}

fn leave(player: &mut Player) -> (u16, String) {
    player.send(json!({"type": "command", "name": "engine.leave"}));
    player.closed()
}

fn look(player: &mut Player) -> Value {
    player.act("look", Value::Null)["result"].take()
}

/// The close of a socket that is never welcomed.
fn refusal(mut player: Player) -> Close {
    let (code, reason) = player.read().unwrap_err();
    Close::new(code, reason)
}

#[test]
fn a_lasting_seat_in_a_locked_room_outlives_the_usual_wait_a_crash_and_a_sleep() {
    let up = Up::with_game(DUEL, "--set room.rejoin_ms=0 --set room.idle_ms=50");
    let (mut ada, bob) = (up.join("r", "ada"), up.join("r", "bob"));
    ada.act("lock", Value::Null);

    drop(bob);
    until("bob to be away", || up.inspect("r")["players"][1]["connected"] == false);
    look(&mut ada);
    up.signal_owner("r", Signal::SIGKILL);
    ada.await_move();
    drop(ada);
    up.await_sleep("r");

    assert_eq!(refusal(up.connect("r", "eve")).code, 4002);
    let seen = look(&mut up.join("r", "bob"));
    assert_eq!((&seen["players"], &seen["left"]), (&json!(["ada", "bob"]), &json!([])));
}

#[test]
fn a_player_who_leaves_frees_the_seat_at_once_and_a_crash_does_not_give_it_back() {
    let up = Up::with_game(DUEL, "");
    let (mut ada, mut bob) = (up.join("r", "ada"), up.join("r", "bob"));
    assert_eq!(refusal(up.connect("r", "eve")).code, 4002);

    assert_eq!(leave(&mut bob), (4007, "the player has left".into()));
    up.signal_owner("r", Signal::SIGKILL);
    ada.await_move();

    let mut eve = up.join("r", "eve");
    let seen = look(&mut eve);
    assert_eq!((&seen["players"], &seen["left"]), (&json!(["ada", "eve"]), &json!(["bob"])));
    leave(&mut eve);
    assert_eq!(look(&mut up.join("r", "bob"))["players"], json!(["ada", "bob"]));
}

#[test]
fn a_room_that_is_closed_by_a_command_or_by_a_leave_ends_at_once() {
    let game = "export const onCommand = (player, name, args, room) => room.close();
        export const onLeave = (player, room) => room.close();";
    let up = Up::with_game(game, "");

    for (room, command, code) in [("a", "end", 4005), ("b", "engine.leave", 4007)] {
        let mut ada = up.join(room, "ada");
        ada.send(json!({"type": "command", "name": command}));

        assert_eq!(ada.closed().0, code);
        up.await_sleep(room);
        assert_eq!(up.room(room)["closed"], true);
    }
}

#[test]
fn a_closed_room_shows_its_result_only_to_its_players_whenever_they_come_and_takes_no_edits() {
    let up = Up::with_game(DUEL, "");
    let (mut ada, bob) = (up.join("r", "ada"), up.join("r", "bob"));
    drop(bob);
    ada.act("move", Value::Null);
    let told = (4005, r#"the room is closed: {"winner":"ada"}"#.to_owned());

    ada.send_action("close", json!({"winner": "ada"}));

    assert_eq!(ada.closed(), told);
    assert_eq!(ada.event("engine.closed"), json!({"result": {"winner": "ada"}}));
    for name in ["bob", "ada"] {
        let mut player = up.connect("r", name);
        player.next("welcome");
        player.send_action("move", Value::Null);
        player.send_action("engine.place", place_at(0, 0, 0));
        assert_eq!(player.closed(), told);
        assert!(player.tiles.is_empty(), "a closed room's board was edited");
        assert_eq!(player.event("engine.closed"), json!({"result": {"winner": "ada"}}));
        assert_eq!(player.view, json!({"moves": 1, "hand": name}));
    }
    for stranger in [up.connect("r", "eve"), watch(&up, "r", "eve")] {
        assert_eq!(refusal(stranger), Close::new(4005, "the room is closed"));
    }
    assert_eq!(up.events("room_closed").len(), 1);
}

#[test]
fn a_spectator_follows_a_full_room_through_a_crash_and_has_no_seat_and_no_actions() {
    let up = Up::with_game(DUEL, "--set room.max_spectators=1");
    let (mut ada, _bob) = (up.join("r", "ada"), up.join("r", "bob"));
    assert_eq!(refusal(watch(&up, "r", "spy")).refusal(), Some("no_spies"));
    let mut eve = watch(&up, "r", "eve");
    eve.await_move();
    assert_eq!(refusal(watch(&up, "r", "max")).code, 4002);

    assert_eq!(eve.try_act("move", Value::Null)["code"], "spectator");
    ada.act("move", Value::Null);
    assert_eq!(eve.event("moved"), 1);
    up.signal_owner("r", Signal::SIGKILL);
    ada.await_move();
    eve.await_move();

    let seen = ada.act("move", Value::Null)["result"].take();
    assert_eq!(seen, json!({"players": ["ada", "bob"], "spectators": ["eve"], "left": []}));
    eve.read_until("the second move", |eve, _| eve.view == json!({"moves": 2, "hand": null}));
    assert_eq!(leave(&mut eve).0, 4007);
    assert_eq!(look(&mut ada), json!({"players": ["ada", "bob"], "spectators": [], "left": []}));
}

#[test]
fn the_code_of_a_refused_join_reaches_players_and_spectators_and_watching_leaves_no_trace() {
    let game = "
        export const place = { terrain: { kind: 'heightfield' } };
        export function onJoin(player, room) {
            if (player.id === 'spy') room.reject('wrong_code', 'try: another');
            (room.state.joined ??= []).push(player.id);
            room.emit('joined', player.id);
        }
        export function onAction(player, name, args, room) {
            room.emit('looked');
            return room.state.joined;
        }
        export const view = () => 'secret';";
    let up = Up::with_game(game, "");
    let mut ada = up.join("r", "ada");
    assert_eq!(ada.event("joined"), "ada");

    for spy in [up.connect("r", "spy"), watch(&up, "r", "spy")] {
        assert_eq!(refusal(spy).refusal(), Some("wrong_code"));
    }
    let mut eve = watch(&up, "r", "eve");
    assert_eq!(eve.await_move()["entity"], Value::Null);
    eve.read_until("ada and the ground", |eve, _| {
        eve.entities.len() == 1 && !eve.chunks.is_empty()
    });

    assert_eq!(look(&mut ada), json!(["ada"]));
    ada.event("looked");
    eve.event("looked");
    assert_eq!((ada.events.len(), ada.entities.len()), (0, 1));
    assert_eq!((ada.view, eve.view), (json!("secret"), Value::Null));
}

#[test]
fn each_kind_of_room_runs_its_own_code_and_a_kind_that_takes_no_one_makes_no_room() {
    let game = "
        export const place = { maxPlayers: 4 };
        export const onAction = (player, name, texts, room) => texts.map((text) => room.idOf('profile', text));
        export const kinds = {
            profile: {
                place: { maxPlayers: 1, tickRate: 5 },
                onAction: (player, name, args, room) => [room.id, (room.state.visits = (room.state.visits ?? 0) + 1)],
            },
            bank: { place: { players: false } },
        };";
    let up = Up::with_game(game, "");
    let mut ada = up.join("r", "ada");
    let ids = ada.act("ids", json!(["ada", "auth0|Zoë", "auth0|Zoe"]))["result"].take();
    assert!(ids[0] == "profile.ada" && ids[1] != ids[2], "{ids}");
    let id = ids[1].as_str().unwrap();

    let mut zoe = up.join(id, "zoe");
    assert_eq!(look(&mut zoe), json!([id, 1]));
    assert_eq!(refusal(up.connect(id, "eve")).code, 4002);
    up.signal_owner(id, Signal::SIGKILL);
    assert_eq!(zoe.await_move()["tickRate"], 5);
    assert_eq!(look(&mut zoe), json!([id, 2]));

    for (room, code) in [("bank.main", 4001), ("guild.main", 4005), ("profile.a.b", 1008)] {
        for player in [up.connect(room, "eve"), watch(&up, room, "eve")] {
            assert_eq!(refusal(player).code, code, "{room}");
        }
    }
    assert_eq!(up.admin.get("/v1/rooms").json()["rooms"].as_array().unwrap().len(), 2);
}
