use link::save::RoomFault;

use super::*;

fn renew(store: &Store, name: &str, is_progressing: bool) -> Option<Renewal> {
    store
        .renew(&instance(name), &Status::default(), is_progressing, Durability::Durable, NOW)
        .unwrap()
}

#[test]
fn a_lease_rises_only_with_progress_and_a_revoked_one_never_returns() {
    let store = bench();
    store.take("a", "r");
    renew(&store, "a", true);
    renew(&store, "b", false);
    assert_eq!(Vec::from_iter(store.roster().unwrap().iter().map(|row| row.lease)), [1, 0]);

    store.revoke(&instance("a"), Some(&death("a", NOW, None))).unwrap();

    assert_eq!(
        (renew(&store, "a", true), store.try_take("a", "new")),
        (None, ClaimOutcome::Revoked)
    );
    assert_eq!((store.roster().unwrap().len(), store.row("r").owner), (1, None));
}

#[test]
fn a_renewal_brings_the_pins_and_the_orders() {
    let store = bench();
    store.take("a", "r");
    store.take("b", "other");
    assert!(store.ask_move(&room("r"), None).unwrap() && store.ask_drain(&instance("a")).unwrap());
    for fault in [RoomFault::Poison, RoomFault::Clear, RoomFault::SlowTicks, RoomFault::SlowTicks] {
        assert!(store.set_fault(&room("r"), fault).unwrap());
    }

    let Renewal { drain_asked, pins, .. } = renew(&store, "a", true).unwrap();

    assert!(drain_asked && store.roster().unwrap()[0].status.draining);
    let [pin] = &pins[..] else { panic!("{pins:?}") };
    let orders = pin.orders.as_ref().unwrap();
    assert_eq!((&pin.room, pin.epoch, orders.move_asked.is_some()), (&room("r"), 1, true));
    assert_eq!(orders.faults, [RoomFault::SlowTicks]);
    assert!(
        !store.ask_move(&room("none"), None).unwrap()
            && !store.ask_drain(&instance("none")).unwrap()
    );
}

#[test]
fn a_claim_that_races_a_revocation_leaves_no_pin_behind() {
    let bench = bench();
    for round in 0..30 {
        bench.add_instance(&format!("i{round}"));
    }
    race(&bench.testbed, 2, |store, number| {
        for name in (0..30).map(|round| format!("i{round}")) {
            match number {
                0 => drop(store.try_take(&name, &name)),
                _ => drop(with_retries(|| store.revoke(&instance(&name), None))),
            }
        }
    });
    assert_eq!(bench.count("rooms WHERE owner <> ''"), 0);
}

#[test]
fn the_fullest_account_of_each_of_the_latest_deaths_is_kept() {
    let store = bench();
    for blamed in [None, Some("r"), None] {
        store.revoke(&instance("a"), Some(&death("a", NOW, blamed))).unwrap();
    }
    assert_eq!(store.deaths().unwrap(), [death("a", NOW, Some("r"))]);

    for later in 1..=205 {
        let name = format!("i{later}");
        store.revoke(&instance(&name), Some(&death(&name, NOW + later, None))).unwrap();
    }
    let deaths = store.deaths().unwrap();
    assert_eq!((deaths.len(), deaths[0].at, deaths[199].at), (200, NOW + 205, NOW + 6));
}

fn blame(store: &Store, dead: &str, at: u64) -> Option<u64> {
    let quarantine =
        with_retries(|| store.revoke(&instance(dead), Some(&death(dead, at, Some("r")))));
    quarantine.map(|quarantine| quarantine.retry_ms)
}

#[test]
fn the_second_strike_begins_a_quarantine_which_doubles_up_to_ten_minutes() {
    let store = bench();
    store.take("a", "r");
    assert_eq!([blame(&store, "a", NOW), blame(&store, "a", NOW)], [None, None]);
    assert_eq!(blame(&store, "i", NOW), Some(30_000));
    assert_eq!(store.try_take("b", "r"), ClaimOutcome::Quarantined(30_000));

    let mut now = NOW + 30_000;
    for seconds in [60, 120, 240, 480, 600, 600] {
        assert_eq!(blame(&store, &format!("i{now}"), now), Some(seconds * 1000));
        now += seconds * 1000;
    }

    assert!(store.lift_quarantine(&room("r")).unwrap());
    store.take("b", "r");
    assert_eq!(blame(&store, "b", now), None);
}

#[test]
fn strikes_that_are_far_apart_are_forgiven() {
    let store = bench();
    store.take("a", "r");
    assert_eq!([blame(&store, "a", NOW), blame(&store, "b", NOW + 600_001)], [None, None]);
    assert_eq!(store.count("strikes"), 1);
}

#[test]
fn two_deaths_that_many_edges_report_at_once_begin_one_quarantine() {
    let bench = bench();
    bench.take("a", "r");
    let begun = race(&bench.testbed, 6, |store, number| blame(store, ["a", "b"][number % 2], NOW));
    assert_eq!(Vec::from_iter(begun.into_iter().flatten()), [30_000]);
}

fn check_in(store: &Store, known: &[&str]) -> Roster {
    let known = known.iter().map(|name| instance(name)).collect();
    store
        .check_in(
            "edge",
            &RosterQuery { known, durability: Durability::Durable, ..RosterQuery::default() },
            NOW,
        )
        .unwrap()
}

#[test]
fn a_roster_tells_an_instance_that_died_from_one_that_drained() {
    let store = bench();
    store.revoke(&instance("a"), Some(&death("a", NOW, None))).unwrap();
    store.revoke(&instance("b"), None).unwrap();

    let expected = Roster { instances: Vec::new(), dead: vec![instance("a")], ..Roster::default() };
    assert_eq!(check_in(&store, &["a", "b"]), expected);
}

#[test]
fn a_renewal_tells_whether_an_edge_has_checked_in_of_late() {
    let store = bench();
    let has_edges = |now| {
        let renewal = store.renew(&instance("a"), &Status::default(), true, Durability::Lazy, now);
        renewal.unwrap().unwrap().has_edges
    };
    assert!(!has_edges(NOW));

    check_in(&store, &[]);

    assert_eq!([NOW + 4999, NOW + 5000].map(has_edges), [true, false]);
    store.sweep(NOW + 600_001).unwrap();
    assert_eq!(store.count("edges"), 0);
}
