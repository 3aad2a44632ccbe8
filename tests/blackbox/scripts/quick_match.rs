//! `POST /v1/match` fills rooms, and never overfills one.

use std::collections::BTreeMap;

use super::*;

const FOUR_SEATS: &str = "export const place = { maxPlayers: 4 };
    export function onCreate(room, options) {
      if (options.map === 'moon') room.reject('no_such_map');
      room.state = options;
    }";

#[test]
fn racing_requests_through_two_edges_fill_each_room_exactly() {
    let up = up_with(FOUR_SEATS, "");
    let second = up.site.edge("--set app.id=game");
    let race = |number: usize| {
        let (edge, name) = ([&up.edge, &second][number % 2], format!("p{number}"));
        let room = ask_for_match(&edge.play, &name, json!({"queue": "duel"}));
        (edge.join(&room, &name), room)
    };

    let players: Vec<_> = std::thread::scope(|scope| {
        let threads: Vec<_> = (0..30).map(|number| scope.spawn(move || race(number))).collect();
        threads.into_iter().map(|thread| thread.join().unwrap()).collect()
    });

    let mut rooms = BTreeMap::<_, usize>::new();
    players.iter().for_each(|(_, room)| *rooms.entry(room).or_default() += 1);
    let mut sizes: Vec<_> = rooms.into_values().collect();
    sizes.sort_unstable();
    assert_eq!(sizes, [2, 4, 4, 4, 4, 4, 4, 4]);
}

#[test]
fn a_reserved_seat_is_kept_from_a_player_who_walks_in() {
    let up = up_with(FOUR_SEATS, "");
    let rooms =
        ["a", "b", "c", "d", "a"].map(|name| ask_for_match(&up.play, name, json!({"queue": "q"})));
    assert!(rooms.iter().all(|room| *room == rooms[0]), "{rooms:?}");

    assert_eq!(up.connect(&rooms[0], "stranger").closed().0, 4002);
    assert_eq!(up.join(&rooms[0], "d").eval("room.players"), json!(["d"]));
}

#[test]
fn a_match_keeps_to_its_queue_and_passes_over_locked_and_refused_rooms() {
    let up = up_with(FOUR_SEATS, "");
    let ask = |name, queue, map| {
        ask_for_match(&up.play, name, json!({"queue": queue, "options": {"map": map}}))
    };

    let refused = ask("eve", "q", "moon");
    assert_eq!(up.connect(&refused, "eve").closed().0, 4001);
    let first =
        eventually("another room", || Some(ask("ada", "q", "ice")).filter(|room| *room != refused));
    assert_eq!(ask("bob", "q", "sand"), first);
    assert_ne!(ask("cy", "other", "ice"), first);

    assert_eq!(up.join(&first, "ada").eval("room.lock(); room.state"), json!({"map": "ice"}));
    assert_ne!(ask("di", "q", "ice"), first);
}

#[test]
fn a_bad_request_for_a_match_is_told_why() {
    let up = up_with("", "");
    for (query, body, cause) in [
        ("?player=a", json!({}), "queue"),
        ("?player=a", json!({"queue": "no spaces"}), "queue is 1 to 64"),
        ("?player=a", json!({"queue": "q", "options": 5}), "map"),
        ("", json!({"queue": "q"}), "player"),
    ] {
        let answer = up.play.post(&format!("/v1/match{query}"), body);
        assert!(matches!(answer.status, 400 | 401), "{answer:?}");
        assert_holds(answer.body, cause);
    }
}
