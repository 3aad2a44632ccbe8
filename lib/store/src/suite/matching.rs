use std::collections::BTreeMap;

use super::*;

pub(super) fn seat(store: &Store, queue: &str, name: &str, now: u64) -> RoomId {
    let request = MatchRequest {
        kind: String::new(),
        party: None,
        queue: queue.into(),
        player: player(name),
        options: r#"{"map":1}"#.into(),
        seats: 4,
    };
    with_retries(|| store.reserve_seats(std::slice::from_ref(&request), &|_| true, now))
        .remove(0)
        .unwrap()
}

#[test]
fn racing_requests_fill_rooms_and_overfill_none() {
    let bench = bench();
    let rooms = race(&bench.testbed, 8, |store, number| {
        Vec::from_iter((0..5).map(|turn| seat(store, "duel", &format!("p{number}-{turn}"), NOW)))
    });

    let mut sizes = BTreeMap::new();
    for room in rooms.concat() {
        *sizes.entry(room).or_insert(0) += 1;
    }
    assert_eq!(Vec::from_iter(sizes.into_values()), [4; 10]);
}

#[test]
fn a_seat_is_kept_for_one_player_in_one_queue_for_a_while() {
    let store = bench();
    let full = seat(&store, "duel", "ada", NOW);
    for name in ["bob", "cy", "di", "ada"] {
        assert_eq!(seat(&store, "duel", name, NOW), full);
    }
    assert_ne!(seat(&store, "race", "ada", NOW), full);
    assert_ne!(seat(&store, "duel", "eve", NOW), full);
    let claim = store.take("a", full.as_str());
    assert_eq!((&*claim.options, claim.orders.reserved.len()), (r#"{"map":1}"#, 4));

    assert_eq!(seat(&store, "duel", "flo", NOW + 15_000), full);
}

#[test]
fn a_room_that_is_locked_or_full_of_seated_players_is_passed_over() {
    let store = bench();
    let seated = ["p", "q", "r", "s"].map(player).to_vec();
    for (queue, summary) in [
        ("locked", Summary { locked: true, ..Summary::default() }),
        ("full", Summary { seated, ..Summary::default() }),
    ] {
        let first = seat(&store, queue, "p", NOW);
        store.take("a", first.as_str());
        store.put("a", Save { summary, ..save(first.as_str(), 1, 1, &[]) });
        assert_ne!(seat(&store, queue, "late", NOW), first);
    }
}

#[test]
fn one_batch_fills_rooms_in_several_queues_and_gives_a_player_who_asks_twice_one_seat() {
    let store = bench();
    let request = |(queue, name): (&str, &str)| MatchRequest {
        kind: String::new(),
        party: None,
        queue: queue.into(),
        player: player(name),
        options: "{}".into(),
        seats: 2,
    };
    let requests = [("x", "p"), ("y", "p"), ("x", "p"), ("x", "q"), ("x", "r")].map(request);

    let seats = store.reserve_seats(&requests, &|_| true, NOW).unwrap();
    let rooms = Vec::from_iter(seats.into_iter().map(Result::unwrap));

    assert_eq!([&rooms[2], &rooms[3]], [&rooms[0]; 2]);
    assert_eq!(store.count("rooms"), 3);
    assert_eq!(store.take("a", rooms[0].as_str()).orders.reserved, ["p", "q"].map(player));
}

fn seat_member(store: &Store, code: &str, name: &str, now: u64) -> Result<RoomId, NoSeat> {
    let request = MatchRequest {
        queue: "duel".into(),
        kind: String::new(),
        player: player(name),
        party: Some(Party { code: code.into(), size: 3 }),
        options: "{}".into(),
        seats: 4,
    };
    with_retries(|| store.reserve_seats(std::slice::from_ref(&request), &|_| true, now)).remove(0)
}

#[test]
fn racing_parties_each_get_one_room_with_seats_for_all() {
    let bench = bench();
    let rooms = race(&bench.testbed, 3, |store, member| {
        let of_party = |code| seat_member(store, code, &format!("{code}{member}"), NOW).unwrap();
        seat(store, "duel", &format!("stranger{member}"), NOW);
        ["red", "green", "blue"].map(of_party)
    });
    assert!(rooms.iter().all(|of_member| *of_member == rooms[0]), "{rooms:?}");
    for room in &rooms[0] {
        assert!(bench.take("a", room.as_str()).orders.reserved.len() <= 4);
    }
}

#[test]
fn a_partys_seats_wait_for_a_late_member_and_one_too_many_is_told_so() {
    let bench = bench();
    let first = seat_member(&bench, "red", "ada", NOW).unwrap();
    assert_eq!(seat(&bench, "duel", "stranger", NOW), first);
    assert_ne!(seat(&bench, "duel", "another", NOW), first);
    assert_eq!(seat_member(&bench, "red", "ada", NOW), Ok(first.clone()));
    assert_eq!(seat_member(&bench, "red", "bob", NOW), Ok(first.clone()));
    assert_eq!(seat_member(&bench, "red", "cy", NOW), Ok(first.clone()));
    assert_eq!(seat_member(&bench, "red", "dee", NOW), Err(NoSeat::PartyFull));
    assert_eq!(seat_member(&bench, "red", "dee", NOW + 40_000), Ok(first));
}
