use link::ToEdge;
use link::liveness::{Liveness, WorkerLiveness};
use store::{Durability, Roster};

use super::bench::{Bench, MS, SECOND, answer_of, id};
use crate::{Command, DeathReason, Probe};

const NONE: [&str; 0] = [];

#[test]
fn probes_that_fail_for_a_minute_kill_no_instance_that_renews_its_lease() {
    let mut bench = Bench::with(&["a", "b"]);
    bench.unreachable.insert(id("a"));
    bench.run_for(60 * SECOND);
    assert_eq!(bench.deaths(), NONE);
}

#[test]
fn an_instance_dies_once_its_probes_fail_and_its_lease_has_lapsed() {
    let mut bench = Bench::with(&["a"]);
    bench.unreachable.insert(id("a"));
    bench.without_store.insert(id("a"));
    bench.run_for(1750 * MS);
    assert_eq!(bench.deaths(), NONE);
    bench.run_for(250 * MS);
    assert_eq!(bench.deaths(), ["a lease_lapsed"]);
}

#[test]
fn an_instance_that_alone_loses_the_store_first_gets_no_rooms_and_then_loses_its_own() {
    let mut bench = Bench::with(&["a", "b"]);
    bench.without_store.insert(id("a"));
    bench.run_for(2 * SECOND);
    assert_eq!(["a", "b"].map(|name| bench.member(name).takes_rooms()), [false, true]);
    bench.run_for(2750 * MS);
    assert_eq!(bench.deaths(), NONE);
    bench.run_for(250 * MS);
    assert_eq!(bench.deaths(), ["a store_lost"]);
}

#[test]
fn an_outage_of_every_instance_kills_none_though_one_comes_back_seconds_before_the_other() {
    for does_edge_lose_it_too in [true, false] {
        let mut bench = Bench::with(&["a", "b"]);
        bench.is_store_away = does_edge_lose_it_too;
        bench.without_store.extend([id("a"), id("b")]);
        bench.run_for(60 * SECOND);

        bench.is_store_away = false;
        bench.without_store.remove(&id("a"));
        bench.run_for(4 * SECOND);
        bench.without_store.clear();
        bench.run_for(10 * SECOND);

        assert_eq!(bench.deaths(), NONE);
        assert!(bench.member("b").takes_rooms());
    }
}

#[test]
fn a_lease_that_stands_still_is_counted_only_while_the_store_takes_durable_writes() {
    let mut bench = Bench::with(&["a", "b"]);
    assert_eq!(bench.control.begin_roster(bench.now).durability, Durability::Lazy);
    bench.without_store.insert(id("a"));
    bench.run_for(SECOND);
    assert_eq!(bench.control.begin_roster(bench.now).durability, Durability::Durable);

    bench.is_store_away = true;
    bench.run_for(SECOND);
    assert_eq!(bench.control.begin_roster(bench.now).durability, Durability::Durable);
}

#[test]
fn a_missing_registration_is_a_death_only_if_an_edge_has_recorded_one() {
    let mut bench = Bench::with(&["drained", "killed"]);
    bench.roster = Roster { instances: Vec::new(), dead: vec![id("killed")], ..Roster::default() };
    bench.read_roster();
    assert_eq!(bench.deaths(), ["killed revoked"]);
    assert!(!bench.member("drained").is_alive());
}

#[test]
fn another_instance_at_an_address_is_a_death_only_if_a_later_roster_still_lists_the_old_one() {
    for (has_drained, deaths) in [(true, &NONE[..]), (false, &["old replaced"])] {
        let mut bench = Bench::with(&["old"]);
        bench.control.begin_roster(bench.now);
        let stale = bench.roster.clone();
        bench.control.handle_probe(&id("old"), answer_of("new"), bench.now);
        bench.control.handle_roster(Some(stale), bench.now);
        assert_eq!(bench.commands(), [Command::ReadRoster]);

        if has_drained {
            bench.deregister("old");
        }
        bench.read_roster();

        assert_eq!(bench.deaths(), deaths);
    }
}

#[test]
fn an_instance_that_drains_and_cannot_deregister_is_cleared_away_and_never_dies() {
    let mut bench = Bench::with(&["a", "b"]);
    bench.hear("a", ToEdge::Drained);
    bench.unreachable.insert(id("a"));
    bench.without_store.insert(id("a"));
    bench.run_for(SECOND);
    assert!(bench.commands().contains(&Command::Deregister(id("a"))));
    bench.run_for(60 * SECOND);
    assert_eq!(bench.deaths(), NONE);
}

#[test]
fn a_stall_is_a_death_whose_report_has_the_stack() {
    let mut bench = Bench::with(&["a"]);
    let sim = WorkerLiveness {
        name: "sim".into(),
        silent_ms: 2000,
        stalled: true,
        room_id: None,
        system: None,
        stack: Some("spin".into()),
    };
    let liveness = Liveness { live: false, instance_id: id("a"), workers: vec![sim] };
    bench.control.handle_probe(&id("a"), Probe::Answered(liveness), bench.now);

    let Some(Command::Revoke(death)) = bench.commands().pop() else { panic!("no revocation") };
    assert_eq!(death.reason, DeathReason::Stalled);
    assert_eq!(death.report.unwrap().stack, Some("spin".into()));
}

#[test]
fn an_edge_is_shut_out_only_by_a_live_instance_and_only_while_it_has_no_link_at_all() {
    let mut bench = Bench::with(&[]);
    bench.register("refusing");
    bench.lose_link(0, "refusing");
    assert!(!bench.control.fleet().is_shut_out());
    bench.run_for(SECOND);
    assert!(bench.control.fleet().is_shut_out());
    bench.start("willing");
    assert!(!bench.control.fleet().is_shut_out());
}

/// The instance's link ends, its address refuses the next, and a probe fails.
fn refuse(bench: &mut Bench, name: &str) {
    bench.routers[0].handle_link_down(&id(name), bench.now);
    bench.routers[0].handle_connection_refused(&id(name));
    bench.exchange();
    bench.control.handle_probe(&id(name), Probe::Failed, bench.now);
}

#[test]
fn a_refused_connection_is_a_death_only_if_the_instance_is_still_registered_afterwards() {
    let mut bench = Bench::with(&["killed", "drained", "other"]);
    refuse(&mut bench, "killed");
    refuse(&mut bench, "drained");
    bench.deregister("drained");
    assert!(bench.deaths().is_empty());

    bench.read_roster();

    assert_eq!(bench.deaths(), ["killed refused"]);
}

#[test]
fn refused_connections_condemn_a_third_of_the_fleet_until_new_instances_come() {
    let mut bench = Bench::with(&["a", "b", "c", "d"]);
    refuse(&mut bench, "a");
    refuse(&mut bench, "b");
    bench.read_roster();
    assert_eq!(bench.deaths(), ["a refused"]);

    bench.start("e");
    refuse(&mut bench, "c");
    bench.read_roster();
    assert_eq!(bench.deaths(), ["c refused"]);
}

#[test]
fn an_edge_that_every_instance_refuses_condemns_none() {
    let mut bench = Bench::with(&["a", "b"]);
    refuse(&mut bench, "a");
    refuse(&mut bench, "b");
    bench.run_for(10 * SECOND);
    assert!(bench.deaths().is_empty());
}

#[test]
fn an_instance_that_refuses_links_but_answers_probes_lives() {
    let mut bench = Bench::with(&["a", "b"]);
    bench.routers[0].handle_link_down(&id("a"), bench.now);
    bench.routers[0].handle_connection_refused(&id("a"));
    bench.exchange();
    bench.run_for(10 * SECOND);
    assert!(bench.deaths().is_empty());
}
