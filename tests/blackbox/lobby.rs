//! Finding a room: the lobby's list, invitations, and quick-match by kind and in parties.

use room_client::{ActionError, Client, Close, Credentials, Event, Lobby, Options, Wish};

use crate::harness::*;

const TABLES: &str = "
    export const place = { maxPlayers: 4, rejoinMs: Infinity };
    export function onAction(player, name, args, room) {
        if (name === 'list' || name === 'fail') room.list(args);
        if (name === 'fail') room.reject('no');
        if (name === 'unlist') room.unlist();
        if (name === 'close') room.close();
        return room.players;
    }
    export const kinds = {
        duel: {
            place: { maxPlayers: 2, rejoinMs: Infinity },
            onCreate(room, options) { room.list(options); },
            onAction,
        },
        bank: { place: { players: false } },
    };";

fn listed(edge: &Edge, query: &str) -> Value {
    edge.play.get(&format!("/v1/lobby{query}")).json()["rooms"].take()
}

fn ask(edge: &Edge, player: &str, wish: &Value) -> Response {
    edge.play.post(&format!("/v1/match?player={player}"), wish.clone())
}

#[track_caller]
fn matched(edge: &Edge, player: &str, wish: &Value) -> String {
    let answer = ask(edge, player, wish);
    assert_eq!(answer.status, 200, "{answer:?}");
    answer.json()["roomId"].as_str().unwrap().into()
}

#[test]
fn a_room_stays_listed_through_a_crash_and_a_sleep_until_it_is_unlisted_closed_or_deleted() {
    let up = Up::with_game(TABLES, "--set room.idle_ms=50");
    let (mut ada, bob) = (up.join("r", "ada"), up.join("r", "bob"));
    assert_eq!(ada.try_act("fail", json!("taken back"))["code"], "no");
    assert_eq!(ada.try_act("list", json!("x".repeat(1024)))["type"], "rejected");
    assert_eq!(listed(&up, ""), json!([]));

    ada.act("list", json!({"title": "Zoë's \"table\""}));
    let meta = json!({"title": "Zoë's \"table\""});
    let entry = json!({"roomId": "r", "players": 2, "maxPlayers": 4, "meta": meta});
    assert_eq!(listed(&up, ""), json!([entry]));
    up.signal_owner("r", Signal::SIGKILL);
    ada.await_move();
    ada.act("look", Value::Null);
    drop((ada, bob));
    up.await_sleep("r");
    assert_eq!(listed(&up, ""), json!([entry]));

    let mut cy = up.join("duel.d", "cy");
    let duel = json!({"roomId": "duel.d", "players": 1, "maxPlayers": 2, "meta": {}});
    assert_eq!(listed(&up, ""), json!([duel, entry]));
    assert_eq!([listed(&up, "?kind=duel"), listed(&up, "?kind=")], [json!([duel]), json!([entry])]);

    let mut ada = up.join("r", "ada");
    ada.act("unlist", Value::Null);
    assert_eq!(listed(&up, ""), json!([duel]));
    cy.act("close", Value::Null);
    assert_eq!(listed(&up, ""), json!([]));
    ada.act("list", Value::Null);
    assert_eq!(listed(&up, "")[0]["roomId"], "r");
    assert!(up.admin.call("DELETE", "/v1/rooms/r", "").status < 300);
    assert_eq!(listed(&up, ""), json!([]));
}

#[test]
fn an_invitation_opens_a_room_that_exists_even_asleep_and_never_makes_one() {
    let up = Up::with_game(TABLES, "--spares 0 --set room.idle_ms=50");
    let invited = |query: &str| {
        Player::connect(&up.play, &format!("{}&{query}", raw::join_path("r", "bob")), &[]).read()
    };

    for query in ["create=0", "create=0&spectate=1"] {
        assert_eq!(invited(query), Err((4005, "there is no such room".into())));
    }
    assert_eq!(invited("create=no").unwrap_err().0, 1008);
    assert_eq!(up.admin.get("/v1/rooms").json()["rooms"], json!([]));

    drop(up.join("r", "ada"));
    up.await_sleep("r");
    assert_eq!(invited("create=0").unwrap()["type"], "welcome");
}

#[test]
fn quick_match_keeps_the_kinds_of_one_queue_apart_and_fills_each_to_its_own_size() {
    let up = Up::with_game(TABLES, "--spares 0");
    let duel = json!({"queue": "q", "kind": "duel", "options": {"map": "pit"}});

    let table = matched(&up, "di", &json!({"queue": "q"}));
    let rooms = ["ada", "bob", "cy"].map(|player| matched(&up, player, &duel));

    assert!(!table.contains('.') && rooms.iter().all(|room| room.starts_with("duel.")));
    assert!(rooms[0] == rooms[1] && rooms[1] != rooms[2], "{rooms:?}");
    let _ada = up.join(&rooms[0], "ada");
    assert_eq!(listed(&up, "")[0]["meta"], json!({"map": "pit"}));
    for kind in ["bank", "guild", "no.kind"] {
        assert_eq!(ask(&up, "eve", &json!({"queue": "q", "kind": kind})).status, 400, "{kind}");
    }
}

#[test]
fn quick_match_offers_a_seat_again_as_soon_as_its_player_has_left() {
    let up = Up::with_game(TABLES, "--spares 0");
    let duel = json!({"queue": "q", "kind": "duel"});
    let [room, _] = ["ada", "bob"].map(|player| matched(&up, player, &duel));
    let (_ada, mut bob) = (up.join(&room, "ada"), up.join(&room, "bob"));

    bob.send(json!({"type": "command", "name": "engine.leave"}));
    bob.closed();

    assert_eq!(matched(&up, "cy", &duel), room);
    assert_eq!(up.join(&room, "cy").act("look", Value::Null)["result"], json!(["ada", "cy"]));
}

#[test]
fn a_party_gets_one_room_with_seats_for_all_which_no_stranger_can_take() {
    let up = Up::with_game(TABLES, "--spares 0");
    let alone = json!({"queue": "q"});
    let party = |size: usize| json!({"queue": "q", "party": {"code": "sesame", "size": size}});
    let half_full = matched(&up, "x", &alone);
    let _others = [up.join(&half_full, "x"), up.join(&half_full, "y")];

    let room = matched(&up, "ada", &party(4));
    assert_ne!(room, half_full);
    let mut members = vec![up.join(&room, "ada")];
    assert_eq!(matched(&up, "eve", &alone), half_full);
    assert_eq!(up.connect(&room, "eve").read().unwrap_err().0, 4002);
    for name in ["bob", "cy", "di"] {
        assert_eq!(matched(&up, name, &party(4)), room);
        members.push(up.join(&room, name));
    }

    assert_eq!(members[0].act("look", Value::Null)["result"], json!(["ada", "bob", "cy", "di"]));
    assert_eq!(matched(&up, "bob", &party(4)), room);
    let late = ask(&up, "max", &party(4));
    assert_eq!((late.status, &late.json()["error"]["code"]), (409, &json!("party_full")));
    assert_eq!([0, 5].map(|size| ask(&up, "max", &party(size)).status), [400; 2]);
}

/// Sends an action, and waits for its answer or the client's end.
async fn act(client: &mut Client) -> Result<Result<Value, ActionError>, Close> {
    client.session_mut().act("look", Value::Null).unwrap();
    loop {
        if let Event::Answer { outcome, .. } = client.next_event().await? {
            return Ok(outcome);
        }
    }
}

#[test]
fn the_rust_client_finds_a_room_watches_it_and_leaves_it() {
    let up = Up::with_game(TABLES, "--spares 0");
    let named = |name: &str| Credentials::Name(name.into());
    let invited = |room: &str, name: &str, spectate: bool| {
        let mut options = Options::new(&up.play.url, room, named(name));
        (options.create, options.spectate) = (false, spectate);
        Client::new(options).unwrap()
    };
    let play = async {
        let lobby = Lobby::new(&up.play.url, named("ada l")).unwrap();
        let unknown = lobby.quick_match(&Wish::new("q").kind("guild")).await.unwrap_err();
        assert_eq!(unknown.message, "the game has no such kind of room");
        assert_eq!(invited("typo", "ada l", false).next_event().await.unwrap_err().code, 4005);

        let wish = Wish::new("q").kind("duel").party("sesame", 2).options(json!({"map": "pit"}));
        let room = lobby.quick_match(&wish).await.unwrap();
        let (mut ada, mut eve) = (invited(&room, "ada l", false), invited(&room, "eve", true));
        assert_eq!(act(&mut ada).await, Ok(Ok(json!(["ada l"]))));
        let refused = act(&mut eve).await.unwrap().unwrap_err();
        assert!(refused.to_string().contains("spectator"), "{refused}");
        let entry = lobby.rooms().await.unwrap().remove(0);
        assert_eq!((entry.room_id, entry.players, entry.max_players), (room, 1, 2));

        ada.session_mut().act("list", json!("last words")).unwrap();
        assert_eq!((ada.leave().await, eve.leave().await), (Ok(()), Ok(())));
        let entry = lobby.rooms().await.unwrap().remove(0);
        assert_eq!((entry.players, entry.meta), (0, json!("last words")));
    };
    RUNTIME.block_on(async { tokio::time::timeout(TIMEOUT, play).await }).unwrap();
}
