use link::save::{MoveOrder, MoveReason};

use super::*;

fn order_of(store: &Store, name: &str) -> Option<MoveOrder> {
    let renewal = store.renew(&instance("a"), &Status::default(), true, Durability::Lazy, NOW);
    let pin = renewal.unwrap().unwrap().pins.into_iter().find(|pin| pin.room == room(name));
    pin.unwrap().orders.unwrap().move_asked
}

/// An instance with these rooms dies without a word. Gives the room that is then quarantined.
fn die_with(store: &Store, name: &str, rooms: &[&str]) -> Option<String> {
    store.add_instance(name);
    for one in rooms {
        store.take(name, one);
    }
    let death = Death { suspects_rooms: true, ..death(name, NOW, None) };
    let quarantine = store.revoke(&instance(name), Some(&death)).unwrap();
    // A second edge reports the same death.
    assert_eq!(store.revoke(&instance(name), Some(&death)).unwrap(), None);
    quarantine.map(|quarantine| quarantine.room.to_string())
}

#[test]
fn a_rebalance_moves_a_room_only_at_its_epoch_and_overrules_no_operator() {
    let store = bench();
    for name in ["measured", "moved-since", "ordered"] {
        store.take("a", name);
    }
    store.ask_move(&room("ordered"), None).unwrap();
    let to_b = |(name, epoch)| Rebalance {
        room: room(name),
        epoch,
        to: instance("b"),
        reason: MoveReason::Rebalance,
    };

    store.ask_rebalance(&[("measured", 1), ("moved-since", 0), ("ordered", 1)].map(to_b)).unwrap();

    let rebalance = MoveOrder { to: Some(instance("b")), reason: MoveReason::Rebalance };
    assert_eq!(order_of(&store, "measured"), Some(rebalance));
    assert_eq!(order_of(&store, "moved-since"), None);
    assert_eq!(order_of(&store, "ordered"), Some(MoveOrder::default()));
}

#[test]
fn the_one_room_that_was_at_every_wordless_death_is_quarantined_and_the_others_are_cleared() {
    let store = bench();
    assert_eq!(die_with(&store, "i1", &["bad", "p", "q"]), None);
    assert_eq!(die_with(&store, "i2", &["bad", "p", "q"]), None);
    assert_eq!(die_with(&store, "i3", &["bad", "p"]), None);
    assert_eq!(die_with(&store, "i4", &["bad", "q"]).unwrap(), "bad");
    assert_eq!(die_with(&store, "i5", &["p"]), None);
}

#[test]
fn a_suspension_outlasts_strikes_and_retention() {
    let store = bench();
    store.take("a", "r");
    assert!(store.suspend(&room("r")).unwrap());
    assert_eq!(order_of(&store, "r"), Some(MoveOrder::default()));

    store.revoke(&instance("a"), Some(&death("a", NOW, Some("r")))).unwrap();

    assert_eq!(store.expire_rooms(NOW + 1, 10).unwrap(), []);
    assert!(store.row("r").is_suspended());
    assert!(matches!(store.try_take("b", "r"), ClaimOutcome::Quarantined(_)));
}

#[test]
fn of_the_edges_that_run_the_one_with_the_lowest_id_leads() {
    let store = bench();
    let query = RosterQuery::default();
    let check_in = |edge, now| {
        let roster = store.check_in(edge, &query, now).unwrap();
        (roster.other_edges, roster.is_follower)
    };
    assert_eq!(
        [check_in("2", NOW), check_in("1", NOW), check_in("2", NOW)],
        [(0, false), (1, false), (1, true)]
    );
    assert_eq!(check_in("2", NOW + 5000), (0, false));
}
