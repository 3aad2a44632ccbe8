//! One row that cannot be read or written fails its own room or instance, and no other.

use link::save::RoomFault;

use super::*;

#[test]
fn a_room_whose_row_cannot_be_read_is_named_and_no_call_fails_for_it() {
    for damage in [r#"faults = '["from_a_later_release"]'"#, "reservations = 'junk'"] {
        let store = bench();
        store.take("a", "bad");
        store.take("a", "good");
        store.sql(&format!("UPDATE rooms SET {damage}, queue = 'duel' WHERE id = 'bad'"));

        let renewal = store.renew(&instance("a"), &Status::default(), true, Durability::Lazy, NOW);
        let mut pins = renewal.unwrap().unwrap().pins;
        pins.sort_by_key(|pin| pin.room.clone());
        assert_eq!(Vec::from_iter(pins.iter().map(|pin| pin.orders.is_ok())), [false, true]);
        let requests = ["bad", "good"].map(|name| ClaimRequest { room: room(name), create: false });
        let outcomes = store.claim(&instance("a"), &requests, NOW).unwrap();
        assert!(matches!(outcomes[..], [ClaimOutcome::Unreadable(_), ClaimOutcome::Claimed(_)]));
        assert_eq!(store.rooms(&RoomQuery { limit: 9, ..RoomQuery::default() }).unwrap().len(), 2);
        let request = MatchRequest {
            kind: String::new(),
            party: None,
            queue: "duel".into(),
            player: player("ada"),
            options: "{}".into(),
            seats: 2,
        };
        store.reserve_seats(&[request], &|_| true, NOW).unwrap();
    }
}

#[test]
fn clearing_the_faults_mends_a_room_that_has_an_unknown_one() {
    let store = bench();
    store.take("a", "r");
    store.sql(r#"UPDATE rooms SET faults = '["from_a_later_release"]'"#);

    store.set_fault(&room("r"), RoomFault::Clear).unwrap();

    assert_eq!(store.take("a", "r").epoch, 2);
}

#[test]
fn an_instance_or_a_death_that_cannot_be_read_hides_no_other() {
    let store = bench();
    for name in ["c", "d"] {
        store.revoke(&instance(name), Some(&death(name, NOW, None))).unwrap();
    }
    store.sql("UPDATE instances SET status = 'junk', registration = '7' WHERE id = 'a'");
    store.sql("UPDATE deaths SET death = 'junk' WHERE instance = 'c'");

    assert_eq!(store.roster().unwrap().len(), 2);
    assert_eq!(store.deaths().unwrap(), [death("d", NOW, None)]);
}

#[test]
fn a_room_whose_pin_cannot_be_broken_keeps_no_other_pinned_and_can_still_be_claimed() {
    let store = bench();
    store.take("a", "bad");
    store.take("a", "good");
    store.take("b", "free");
    store.abandon(&[(room("free"), 1)]).unwrap();
    // Only one of these two rooms may be without an owner.
    store.sql("CREATE UNIQUE INDEX stuck ON rooms (app) WHERE owner = '' AND id <> 'good'");

    store.revoke(&instance("a"), Some(&death("a", NOW, None))).unwrap();

    assert_eq!([store.row("bad").owner, store.row("good").owner], [Some(instance("a")), None]);
    assert_eq!(store.deaths().unwrap().len(), 1);
    assert_eq!(store.take("b", "bad").epoch, 2);
}

#[test]
fn a_room_is_not_loaded_from_a_server_that_lacks_its_claim() {
    let store = bench();
    let claim = store.take("a", "r");
    let claims = [(room("r"), claim)];
    let load = || store.load_claimed(&claims).unwrap().remove(0);
    assert!(load().is_ok());

    store.sql("UPDATE rooms SET epoch = 0");

    assert!(load().is_err_and(|error| error.is_transient()));
}
