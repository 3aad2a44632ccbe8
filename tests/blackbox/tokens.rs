//! Only a good join token lets a player in.

use link::Secret;

use crate::harness::*;

const SECRET: &str = "the-join-secret-of-these-tests";
const FAR_OFF: u64 = 4_000_000_000;

fn signed(secret: &str, claims: Value) -> String {
    edge::sign_token(&claims, &Secret::parse(secret).unwrap()).unwrap()
}

fn join_with(edge: &Edge, room: &str, token: &str) -> Player {
    Player::connect(&edge.play, &format!("/v1/rooms/{room}/join?token={token}"), &[])
}

fn locked_up(words: &str) -> Up {
    Site::new()
        .set("auth.join_secret", SECRET)
        .into_up(&format!("--instances 1 --spares 0 {words}"))
}

#[test]
fn a_bad_token_opens_no_socket_no_seat_and_no_room() {
    let up = locked_up("");
    let with = |key: &str, value: Value| {
        let mut claims = json!({"sub": "ada", "exp": FAR_OFF});
        claims[key] = value;
        claims.as_object_mut().unwrap().retain(|_, value| !value.is_null());
        signed(SECRET, claims)
    };
    let (good, other) = (with("sub", json!("ada")), with("sub", json!("root")));
    let part = |token: &str, at| token.split('.').nth(at).unwrap().to_owned();
    let alg_none = "eyJhbGciOiJub25lIiwidHlwIjoiSldUIn0";

    for (what, token, code) in [
        ("empty", String::new(), 4001),
        ("no JWT", "a.b.c".into(), 4001),
        ("expired", with("exp", json!(1)), 4006),
        ("endless", with("exp", Value::Null), 4001),
        ("with a text for a time", with("exp", json!("never")), 4001),
        ("early", with("nbf", json!(FAR_OFF)), 4001),
        ("with a text for a start", with("nbf", json!("now")), 4001),
        ("nameless", with("sub", Value::Null), 4001),
        ("badly named", with("sub", json!("a\nb")), 1008),
        ("forged", signed("another-secret", json!({"sub": "ada", "exp": FAR_OFF})), 4001),
        ("forged and expired", signed("another-secret", json!({"sub": "ada", "exp": 1})), 4001),
        ("altered", [part(&good, 0), part(&other, 1), part(&good, 2)].join("."), 4001),
        ("unsigned", format!("{alg_none}.{}.", part(&good, 1)), 4001),
        ("stripped", format!("{}.{}.", part(&good, 0), part(&good, 1)), 4001),
        ("for another room", with("room", json!("other")), 4001),
        ("for a room that is no text", with("room", json!(["r"])), 4001),
        ("for another game", with("aud", json!("chess")), 4001),
        ("for a game that is no text", with("aud", json!(7)), 4001),
        ("huge", with("padding", json!("x".repeat(9000))), 4001),
    ] {
        assert_eq!(
            join_with(&up, "r", &token).read().map_err(|close| close.0),
            Err(code),
            "{what}"
        );
        let seat = up
            .play
            .with("Authorization", &format!("Bearer {token}"))
            .post("/v1/match", json!({"queue": "q"}));
        assert_eq!(seat.status, if code == 1008 { 400 } else { 401 }, "{what}");
    }
    assert_eq!(up.connect("r", "ada").read().unwrap_err().0, 4001);
    assert_eq!(up.play.post("/v1/match?player=ada", json!({"queue": "q"})).status, 401);
    assert_eq!(up.admin.get("/v1/rooms").json()["rooms"], json!([]));
    assert_eq!(join_with(&up, "r", &good).next("welcome")["playerId"], "ada");
}

#[test]
fn a_token_from_a_clock_that_is_a_little_ahead_or_has_fractions_is_good_at_once() {
    let up = locked_up("");
    for lead in [0.0, 0.5, 4.0] {
        let now = std::time::UNIX_EPOCH.elapsed().unwrap().as_secs_f64();
        let token = signed(SECRET, json!({"sub": "ada", "nbf": now + lead, "exp": now + 600.0}));
        assert_eq!(join_with(&up, "r", &token).next("welcome")["playerId"], "ada");
    }
}

#[test]
fn a_token_from_the_command_works_as_a_subprotocol_and_names_the_player() {
    let up = locked_up("");
    let token = up.site.run("token --player ada --room r --set app.id=sandbox").1.stdout();

    for (offer, chosen) in [
        (format!("bearer.{token}, roomd.v1.json"), "roomd.v1.json".to_owned()),
        (format!("bearer.{token}"), format!("bearer.{token}")),
    ] {
        let headers = [("Sec-WebSocket-Protocol", &*offer)];
        let mut ada = Player::connect(&up.play, "/v1/rooms/r/join?player=root", &headers);
        assert_eq!(
            (ada.next("welcome")["playerId"].clone(), ada.protocol),
            (json!("ada"), Some(chosen))
        );
    }
    assert_eq!(join_with(&up, "other", &token).closed().0, 4001);
    assert_eq!(
        up.play.post(&format!("/v1/match?token={token}"), json!({"queue": "q"})).status,
        401
    );
}

#[test]
fn a_token_that_expires_ends_no_open_socket_even_across_a_move() {
    let up = locked_up("");
    // On a slow machine the token may be too late already.
    let (mut ada, token) = eventually("a join in time", || {
        let token = signed(SECRET, json!({"sub": "ada", "exp": store::unix_millis() / 1000 + 2}));
        let mut ada = join_with(&up, "r", &token);
        ada.read().is_ok().then_some((ada, token))
    });
    sleep_ms(3100);
    assert_eq!(join_with(&up, "r", &token).closed().0, 4006);

    up.signal_owner("r", Signal::SIGKILL);

    assert_eq!(ada.await_move()["epoch"], 2);
}

#[test]
fn only_listed_origins_may_join() {
    let up = Up::start("--instances 1 --spares 0 --set auth.origins=https://game.example");
    let from = |origin| {
        Player::connect(&up.play, "/v1/rooms/r/join?player=ada", &[("Origin", origin)]).read()
    };

    for origin in ["https://game.example.other.example", "http://game.example", "null"] {
        assert_eq!(from(origin).unwrap_err().0, 4001);
        assert_eq!(
            up.play
                .with("Origin", origin)
                .post("/v1/match?player=ada", json!({"queue": "q"}))
                .status,
            401
        );
    }
    assert_eq!(from("https://game.example").unwrap()["type"], "welcome");
}

#[test]
fn one_player_may_open_only_so_many_rooms_but_join_any_that_run() {
    let up = locked_up("--set edge.new_rooms_per_minute=1");
    let [ada, bob] =
        ["ada", "bob"].map(|name| signed(SECRET, json!({"sub": name, "exp": FAR_OFF})));
    let mut players = [join_with(&up, "a", &ada), join_with(&up, "b", &bob)];
    players.iter_mut().for_each(|player| drop(player.next("welcome")));

    assert_eq!(join_with(&up, "c", &ada).read().unwrap_err().0, 1008);
    assert_eq!(up.play.post(&format!("/v1/match?token={ada}"), json!({"queue": "q"})).status, 429);
    join_with(&up, "b", &ada).next("welcome");
    assert_eq!(up.admin.get("/v1/rooms/c").status, 404);
}

#[test]
fn sockets_and_rooms_beyond_the_bounds_are_told_to_try_later() {
    let site = Site::new().set("edge.max_sockets", 3).set("pool.rooms_per_instance", 1);
    let up = site
        .set("pool.max_instances", 1)
        .set("failover.hold_ms", 4000)
        .into_up("--instances 1 --spares 0");
    let _ada = up.join("r", "ada");
    assert_eq!(up.connect("second", "bob").read().unwrap_err().0, 1013);

    let admitted = |name| {
        eventually("a free socket", || {
            let mut player = up.connect("r", name);
            player.read().is_ok().then_some(player)
        })
    };
    let (_bob, cy) = (admitted("bob"), admitted("cy"));
    assert_eq!(up.connect("r", "di").read().unwrap_err().0, 1013);
    drop(cy);
    admitted("di");
}

#[test]
fn during_a_rotation_the_old_join_secret_is_accepted_and_the_new_one_signs() {
    let site = Site::new().set("auth.join_secret_file", "secret");
    site.write("secret", format!("the-new-secret\n{SECRET}\n"));
    let (_instance, during) = (site.instance(""), site.edge(""));
    let old = signed(SECRET, json!({"sub": "old", "exp": FAR_OFF}));
    let new = site.run("token --player new").1.stdout();
    site.write("secret", "the-new-secret");
    let after = site.edge("");

    for (edge, token) in [(&during, &old), (&during, &new), (&after, &new)] {
        join_with(edge, "r", token).next("welcome");
    }
    assert_eq!(join_with(&after, "r", &old).read().unwrap_err().0, 4001);
}
