//! Mail on PostgreSQL.

use crate::harness::*;
use crate::server::Postgres;

#[test]
#[ignore = "needs PostgreSQL"]
fn webhooks_stay_in_order_and_coins_add_up_as_instances_and_the_edge_are_killed() {
    let postgres = Postgres::start();
    assert_that_mail_outlives_kills(postgres.site());
}

#[test]
#[ignore = "needs PostgreSQL"]
fn two_edges_keep_the_order_and_one_takes_over_what_the_other_held_when_it_froze() {
    let (postgres, backend) = (Postgres::start(), Backend::start(Manner::status(200)));
    let site = postgres.site().set("app.id", "game").with_post_office(&backend);
    let _instance = site.instance("game");
    let first = site.edge("--set app.id=game");
    first.create("r");
    backend.behave(Manner::Hangs);
    first.call("r", "sendNext", json!(null));
    backend.await_requests(1);

    let second = site.edge("--set app.id=game");
    freeze(first.pid());
    backend.behave(Manner::status(200));
    second.await_empty_outboxes();
    first.signal(Signal::SIGCONT);
    for edge in [&first, &second].repeat(10) {
        edge.call("r", "sendNext", json!(null));
    }

    second.await_empty_outboxes();
    assert_eq!(backend.messages(), json!((1..=21).collect::<Vec<_>>()));
}
