use link::{Detach, Join, Ticket, ToInstance};
use wire::close::{self, Close};
use wire::{ConnId, Encoding};

use super::*;

impl Bench {
    fn join(&mut self, player: &str) -> SocketId {
        let join = Join::anonymous("r".parse().unwrap(), player.parse().unwrap(), Encoding::Json);
        self.router.handle_join(join, self.now)
    }

    /// Where a socket is attached, once everything that is due has been done.
    fn attached_to(&mut self, socket: SocketId) -> String {
        self.commands();
        self.router.attachment(socket).map_or("none".into(), |(instance, _)| instance.to_string())
    }

    /// Has a socket's instance answer its attachment.
    fn answer(&mut self, socket: SocketId, answer: impl FnOnce(ConnId) -> ToEdge) {
        self.commands();
        let (instance, conn) = self.router.attachment(socket).unwrap().clone();
        self.hear(instance.as_str(), answer(conn));
    }

    fn welcome(&mut self, socket: SocketId) {
        let ticket = Ticket { incarnation: "one".into(), number: 7 };
        self.answer(socket, |conn| ToEdge::Attached { conn, epoch: 1, ticket });
    }

    fn turn_away(&mut self, socket: SocketId, why: Detach) {
        self.answer(socket, |conn| ToEdge::Detached { conn, why });
    }

    /// A socket that plays on `a`, beside an idle `b`.
    fn playing() -> (Self, SocketId) {
        let mut bench = Self::with(&["a", "b"]);
        let ada = bench.join("ada");
        bench.welcome(ada);
        assert_eq!(bench.attached_to(ada), "a");
        (bench, ada)
    }
}

#[test]
fn the_sockets_of_a_room_go_to_one_instance_and_follow_it_to_the_owner() {
    let mut bench = Bench::with(&["a", "b"]);
    let sockets = ["ada", "bob"].map(|player| bench.join(player));
    assert_eq!(sockets.map(|socket| bench.attached_to(socket)), ["a", "a"]);

    sockets
        .iter()
        .for_each(|socket| bench.turn_away(*socket, Detach::Elsewhere { owner: id("b") }));

    assert_eq!(sockets.map(|socket| bench.attached_to(socket)), ["b", "b"]);
}

#[test]
fn after_a_death_a_socket_waits_for_the_revocation_and_then_shows_its_ticket_elsewhere() {
    let (mut bench, ada) = Bench::playing();
    bench.router.fleet.condemn(&id("a"), "exited", String::new(), None, bench.now);
    assert_eq!(bench.attached_to(ada), "none");

    bench.router.fleet.handle_revoked(&id("a"), bench.now);

    let [Command::Send(to, ToInstance::Attach { join, .. })] = &bench.commands()[..] else {
        panic!("not one attach")
    };
    assert_eq!((to, join.ticket.as_ref().map(|ticket| ticket.number)), (&id("b"), Some(7)));
    bench.welcome(ada);
    assert!(matches!(bench.commands()[..], [Command::RecordMove(..)]));
}

#[test]
fn a_link_that_comes_back_moves_nothing_and_its_old_attachments_lead_nowhere() {
    let (mut bench, ada) = Bench::playing();
    let (_, old_conn) = bench.router.attachment(ada).unwrap().clone();
    bench.router.handle_link_down(&id("a"), bench.now);
    bench.run_for(4 * SECOND);
    assert_eq!(bench.attached_to(ada), "none");

    bench.hear("a", ToEdge::Alive);

    assert_eq!(bench.attached_to(ada), "a");
    assert_eq!(bench.router.socket_of(old_conn), None);
    bench.welcome(ada);
    assert_eq!(bench.commands(), []);
}

#[test]
fn an_owner_that_stays_out_of_reach_is_asked_through_the_store_to_let_go() {
    let (mut bench, ada) = Bench::playing();
    bench.router.handle_link_down(&id("a"), bench.now);
    bench.run_for(5 * SECOND);
    assert_eq!(bench.attached_to(ada), "b");

    bench.turn_away(ada, Detach::Elsewhere { owner: id("a") });

    assert!(bench.commands().contains(&Command::AskMove("r".parse().unwrap())));
    assert_eq!(bench.deaths(), [""; 0]);
}

#[test]
fn a_room_that_every_instance_declines_is_offered_ever_more_slowly_until_the_hold_ends() {
    let mut bench = Bench::with(&["a", "b"]);
    let ada = bench.join("ada");
    let (deadline, mut offers) = (bench.now + 30 * SECOND, 0);
    while bench.now < deadline {
        if bench.attached_to(ada) != "none" {
            offers += 1;
            bench.turn_away(ada, Detach::Declined { reason: "no".into() });
        }
        bench.now += 5 * MS;
    }
    assert!((30..45).contains(&offers), "{offers}");
    let closes = |command: &Command| matches!(command, Command::Close(_, close) if close.code == close::TRY_LATER);
    assert!(bench.commands().iter().any(closes));
}

#[test]
fn when_every_instance_is_full_the_store_is_asked_who_runs_the_room() {
    let mut bench = Bench::with(&["a"]);
    bench.row("a").status.rooms = 10;
    bench.read_roster();
    let ada = bench.join("ada");
    assert_eq!(bench.commands(), [Command::LookUp("r".parse().unwrap())]);

    bench.router.handle_owner(&"r".parse().unwrap(), id("a"));

    assert_eq!(bench.attached_to(ada), "a");
}

#[test]
fn a_socket_that_its_room_closes_leaves_nothing_behind() {
    let (mut bench, ada) = Bench::playing();
    let kick = Close::new(close::KICKED, "out");
    bench.turn_away(ada, Detach::Close(kick.clone()));
    assert_eq!(bench.commands().pop(), Some(Command::Close(ada, kick)));
    let router = &bench.router;
    assert_eq!([router.sockets().len(), router.room_count(), router.rooms_on(&id("a"))], [0; 3]);
}
