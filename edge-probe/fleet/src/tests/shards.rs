//! What holds when an edge has several shards.

use link::{Detach, ToEdge};

use super::bench::{Bench, SECOND, dying, id};
use crate::{Phase, RouterCommand};

#[test]
fn rooms_that_open_at_once_on_different_shards_go_to_different_instances() {
    let mut bench = Bench::new(3, None, &["a", "b", "c"]);
    let sockets = [0, 1, 2].map(|shard| bench.join(shard, &format!("r{shard}"), "ada"));
    assert_eq!(sockets.map(|socket| bench.attached_to(socket)), ["a", "b", "c"]);
}

#[test]
fn a_death_that_every_shard_hears_of_is_one_verdict_and_its_rooms_are_spread_out() {
    let mut bench = Bench::new(2, None, &["a"]);
    let sockets = [0, 1].map(|shard| bench.join(shard, &format!("r{shard}"), "ada"));
    for socket in sockets {
        bench.welcome(socket);
    }
    bench.start("b");
    bench.start("c");
    bench.row("c").status.rooms = 5;
    bench.read_roster();

    bench.hear("a", dying());
    assert_eq!(bench.deaths(), ["a reported"]);
    bench.control.handle_revoked(&id("a"), bench.now);

    assert_eq!(sockets.map(|socket| bench.attached_to(socket)), ["b", "c"]);
}

#[test]
fn a_link_that_one_shard_has_lost_keeps_only_that_shards_new_rooms_away() {
    let mut bench = Bench::new(2, None, &["a", "b"]);
    bench.lose_link(0, "a");
    bench.row("b").status.rooms = 5;
    bench.run_for(60 * SECOND);

    let sockets = [0, 1].map(|shard| bench.join(shard, &format!("r{shard}"), "ada"));

    assert_eq!(sockets.map(|socket| bench.attached_to(socket)), ["b", "a"]);
    assert_eq!(bench.deaths(), [""; 0]);
}

#[test]
fn an_instance_is_ready_once_one_shard_has_a_link_and_every_shard_has_tried() {
    let mut bench = Bench::new(2, None, &[]);
    bench.register("a");
    bench.hear_on(0, "a", ToEdge::Alive);
    assert_eq!(bench.member("a").phase(), Phase::Unheard);

    bench.lose_link(1, "a");

    assert_eq!(bench.member("a").phase(), Phase::Ready);
}

#[test]
fn a_shard_reads_its_own_link_to_the_end_when_another_hears_first_of_a_drain() {
    let mut bench = Bench::new(2, None, &["a", "b"]);
    let ada = bench.join(1, "r", "ada");
    bench.welcome(ada);

    bench.hear_on(0, "a", ToEdge::Drained);
    assert_eq!(bench.attached_to(ada), "a");
    bench.turn_away(ada, Detach::Declined { reason: "drain".into() });
    bench.welcome(ada);
    bench.hear_on(1, "a", ToEdge::Drained);

    assert_eq!(bench.router_commands(), [RouterCommand::Disconnect(id("a"))]);
    let moves = bench.recorded_moves();
    assert!(moves[0].contains(r#""reason":"drain""#), "{moves:?}");
}

#[test]
fn a_shard_reads_its_own_link_to_the_end_when_another_hears_first_of_a_death() {
    let mut bench = Bench::new(2, None, &["a", "b"]);
    let ada = bench.join(1, "r", "ada");
    bench.welcome(ada);

    bench.hear_on(0, "a", dying());
    bench.control.handle_revoked(&id("a"), bench.now);
    assert_eq!(bench.attached_to(ada), "a");
    bench.hear_on(1, "a", dying());

    assert_eq!(bench.attached_to(ada), "b");
}

#[test]
fn a_link_that_outlasts_its_drained_instance_is_closed_after_a_second() {
    let mut bench = Bench::new(2, None, &["a", "b"]);
    let ada = bench.join(1, "r", "ada");
    bench.welcome(ada);
    bench.hear_on(0, "a", ToEdge::Drained);

    bench.run_for(SECOND);

    assert_eq!(bench.attached_to(ada), "b");
}
