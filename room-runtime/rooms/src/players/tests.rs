use link::worker::LinkId;
use wire::{ConnId, Protocol};

use super::action_log::Applied;
use super::*;

#[test]
fn passers_by_are_forgotten_and_those_who_acted_keep_their_last_action() {
    let config = Config::for_tests();
    let mut players =
        Players::restore([].into(), &Meta::default(), &config, &World::default(), Time::ZERO);
    let id = |ticket: u64| format!("p{ticket}").parse::<PlayerId>().unwrap();
    let conn = Conn { link: LinkId(1), id: ConnId(1) };
    for ticket in 1..=2561 {
        let join = Join::anonymous("r".parse().unwrap(), id(ticket), Protocol::Json);
        players.known.handle_seated(&join, ticket);
        players.actions.handle_attach(conn, &join.player);
        if ticket <= 10 {
            let action = Action { id: 1, name: "act".into(), args: None, session: None };
            players.actions.handle_result(conn, action, Ok(Applied::default()));
        }
        players.actions.handle_detach(conn);
        players.forget_old_players();
    }

    let remembered = (1..=2561).filter(|ticket| players.record_of(&id(*ticket)).is_some());
    assert_eq!(remembered.count(), 256 + 10);
    assert_eq!(players.actions.last_action(&id(1)), 1);
    assert!(players.actions.answer(&id(1), 1).is_none());
}
