use link::{Detach, ToEdge, ToInstance};
use wire::close::{self, Close};

use super::bench::{Bench, MS, SECOND, Socket, dying, id};
use crate::{RouterCommand, ShardStatus};

/// A socket that plays on `a`, beside an idle `b`.
fn playing() -> (Bench, Socket) {
    let mut bench = Bench::with(&["a", "b"]);
    let ada = bench.join(0, "r", "ada");
    bench.welcome(ada);
    assert_eq!(bench.attached_to(ada), "a");
    (bench, ada)
}

#[test]
fn the_sockets_of_a_room_go_to_one_instance_and_follow_it_to_the_owner() {
    let mut bench = Bench::with(&["a", "b"]);
    let sockets = ["ada", "bob"].map(|player| bench.join(0, "r", player));
    assert_eq!(sockets.map(|socket| bench.attached_to(socket)), ["a", "a"]);

    for socket in sockets {
        bench.turn_away(socket, Detach::Elsewhere { owner: id("b") });
    }

    assert_eq!(sockets.map(|socket| bench.attached_to(socket)), ["b", "b"]);
}

#[test]
fn after_a_death_a_socket_waits_for_the_revocation_and_then_shows_its_ticket_elsewhere() {
    let (mut bench, ada) = playing();
    bench.hear("a", dying());
    assert_eq!(bench.deaths(), ["a reported"]);
    assert_eq!(bench.attached_to(ada), "none");

    bench.control.handle_revoked(&id("a"), bench.now);

    let [RouterCommand::Send(to, ToInstance::Attach { join, .. })] = &bench.router_commands()[..]
    else {
        panic!("not one attach")
    };
    assert_eq!((to, join.ticket.as_ref().map(|ticket| ticket.number)), (&id("b"), Some(7)));
    bench.welcome(ada);
    assert_eq!(bench.recorded_moves().len(), 1);
}

#[test]
fn a_link_that_comes_back_moves_nothing_and_its_old_attachments_lead_nowhere() {
    let (mut bench, ada) = playing();
    let old_conn = bench.routers[0].attachment(ada.1).unwrap().conn;
    bench.lose_link(0, "a");
    bench.run_for(4 * SECOND);
    assert_eq!(bench.attached_to(ada), "none");

    bench.hear("a", ToEdge::Alive);

    assert_eq!(bench.attached_to(ada), "a");
    assert_eq!(bench.routers[0].socket_of(old_conn), None);
    bench.welcome(ada);
    assert_eq!(bench.router_commands(), []);
    assert_eq!(bench.commands(), []);
}

#[test]
fn an_owner_that_stays_out_of_reach_is_asked_through_the_store_to_let_go() {
    let (mut bench, ada) = playing();
    bench.lose_link(0, "a");
    bench.run_for(5 * SECOND);
    assert_eq!(bench.attached_to(ada), "b");

    bench.turn_away(ada, Detach::Elsewhere { owner: id("a") });

    assert!(bench.router_commands().contains(&RouterCommand::AskMove("r".parse().unwrap())));
    assert_eq!(bench.deaths(), [""; 0]);
}

#[test]
fn a_room_that_every_instance_declines_is_offered_ever_more_slowly_until_the_hold_ends() {
    let mut bench = Bench::with(&["a", "b"]);
    let ada = bench.join(0, "r", "ada");
    let (deadline, mut offers) = (bench.now + 30 * SECOND, 0);
    while bench.now < deadline {
        if bench.attached_to(ada) != "none" {
            offers += 1;
            bench.turn_away(ada, Detach::Declined { reason: "no".into() });
        }
        bench.now += 5 * MS;
    }
    assert!((30..45).contains(&offers), "{offers}");
    let closes = |command: &RouterCommand| matches!(command, RouterCommand::Close(_, close) if close.code == close::TRY_LATER);
    assert!(bench.router_commands().iter().any(closes));
}

#[test]
fn when_every_instance_is_full_the_store_is_asked_who_runs_the_room() {
    let mut bench = Bench::with(&["a"]);
    bench.row("a").status.rooms = 10;
    bench.read_roster();
    let ada = bench.join(0, "r", "ada");
    assert_eq!(bench.router_commands(), [RouterCommand::LookUp("r".parse().unwrap())]);

    bench.routers[0].handle_owner(&"r".parse().unwrap(), Some(id("a")), bench.now);

    assert_eq!(bench.attached_to(ada), "a");
}

#[test]
fn a_room_whose_owner_is_out_of_reach_asks_the_store_once_a_second() {
    let mut bench = Bench::with(&["a"]);
    bench.lose_link(0, "a");
    bench.run_for(60 * SECOND);
    bench.join(0, "r", "ada");
    let look_up = [RouterCommand::LookUp("r".parse().unwrap())];
    assert_eq!(bench.router_commands(), look_up);

    bench.routers[0].handle_owner(&"r".parse().unwrap(), Some(id("a")), bench.now);

    assert_eq!(bench.router_commands(), []);
    bench.run_for(SECOND);
    assert_eq!(bench.router_commands(), look_up);
}

#[test]
fn a_socket_that_its_room_closes_leaves_nothing_behind() {
    let (mut bench, ada) = playing();
    let kick = Close::new(close::KICKED, "out");
    bench.turn_away(ada, Detach::Close(kick.clone()));
    assert_eq!(bench.router_commands().pop(), Some(RouterCommand::Close(ada.1, kick)));
    assert_eq!(bench.routers[0].status(), ShardStatus::default());
}

#[test]
fn a_room_that_no_instance_could_take_is_placed_as_soon_as_one_is_linked() {
    let mut bench = Bench::with(&[]);
    let ada = bench.join(0, "r", "ada");
    assert_eq!(bench.attached_to(ada), "none");

    bench.start("a");

    assert_eq!(bench.attached_to(ada), "a");
}

#[test]
fn a_placement_that_comes_after_its_room_has_emptied_is_dropped() {
    let mut bench = Bench::with(&["a"]);
    let (_, ada) = bench.join(0, "r", "ada");
    let router = &mut bench.routers[0];
    router.advance(bench.now);
    let report = router.poll_report().unwrap();
    let placements = bench.control.handle_report(crate::ShardId(0), report, bench.now);

    router.handle_leave(ada);
    router.handle_placements(placements, bench.now);

    assert_eq!(router.status(), ShardStatus::default());
    assert!(router.poll_report().unwrap().load.by_instance.is_empty());
}
