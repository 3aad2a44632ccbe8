use link::ToEdge;

use super::bench::{Bench, SECOND, dying, id};
use crate::BalanceConfig;
use crate::capacity::Capacity;
use crate::exchange::{PlacementRequest, ShardId};
use crate::load::{InstanceLoad, Load};
use crate::placement::{Situation, Spares, place};

/// A new room, and all that decides where it goes.
struct Case {
    bench: Bench,
    load: Load,
    spares: Spares,
    request: PlacementRequest,
}

impl Case {
    /// Instances named a, b and so on, with this many rooms each.
    fn loaded(rooms: &[usize]) -> Self {
        let mut bench = Bench::with(&["a", "b", "c"][..rooms.len()]);
        for (row, rooms) in bench.roster.instances.iter_mut().zip(rooms) {
            row.status.rooms = *rooms;
        }
        let request = PlacementRequest {
            room: "r".parse().unwrap(),
            is_moving: false,
            downtime: Default::default(),
            declined_by: Vec::new(),
            is_retry_due: true,
        };
        Self { bench, load: Load::default(), spares: Spares::default(), request }
    }

    fn choice(&mut self) -> String {
        self.bench.read_roster();
        let fleet = self.bench.control.fleet();
        let capacity = &Capacity::new(BalanceConfig::default(), false);
        let versions = self.bench.control.versions();
        let situation =
            Situation { fleet, versions, load: &self.load, capacity, spares: self.spares };
        place(&situation, ShardId(0), &self.request).map_or("none".into(), |id| id.to_string())
    }
}

#[test]
fn a_room_goes_to_the_emptiest_instance_that_has_space() {
    assert_eq!(Case::loaded(&[3, 1, 2]).choice(), "b");
    assert_eq!(Case::loaded(&[10, 10]).choice(), "none");
}

#[test]
fn rooms_that_this_edge_has_just_sent_count_before_the_store_knows_of_them() {
    let mut case = Case::loaded(&[3, 1]);
    case.load.by_instance.insert(id("b"), InstanceLoad { rooms: 5, arriving: 0 });
    assert_eq!(case.choice(), "a");
}

#[test]
fn a_spare_is_kept_for_rooms_that_move_until_the_others_are_full() {
    let keeping_one =
        |rooms| Case { spares: Spares { count: 1, active_min: 1 }, ..Case::loaded(rooms) };
    assert_eq!(keeping_one(&[3, 0]).choice(), "a");
    assert_eq!(keeping_one(&[10, 0]).choice(), "b");

    let mut moving = keeping_one(&[3, 0]);
    moving.request.is_moving = true;
    assert_eq!(moving.choice(), "b");
}

#[test]
fn rooms_that_move_together_are_spread_out() {
    let mut case = Case::loaded(&[0, 5]);
    case.load.by_instance.insert(id("a"), InstanceLoad { rooms: 1, arriving: 1 });
    case.request.is_moving = true;
    assert_eq!(case.choice(), "b");
}

#[test]
fn the_release_that_was_deployed_last_wins_over_an_emptier_instance() {
    let mut case = Case::loaded(&[0, 0]);
    case.bench.start_version("new", "v2");
    case.bench.row("new").status.rooms = 5;
    assert_eq!(case.choice(), "new");
}

#[test]
fn a_rollback_counts_as_the_last_deployment_and_a_restart_after_a_death_does_not() {
    let mut case = Case::loaded(&[3, 3]);
    case.bench.start_version("bad", "v2");
    case.bench.hear("b", dying());
    case.bench.start("restart-of-b");
    assert_eq!(case.choice(), "bad");

    case.bench.start("rolled-back");
    assert_ne!(case.choice(), "bad");
}

#[test]
fn an_instance_that_has_declined_the_room_comes_last_and_only_after_the_backoff() {
    let choice = |rooms, is_retry_due| {
        let mut case = Case::loaded(rooms);
        case.request.declined_by.push(id("a"));
        case.request.is_retry_due = is_retry_due;
        case.choice()
    };
    assert_eq!(choice(&[0, 9], true), "b");
    assert_eq!(choice(&[0, 10], true), "a");
    assert_eq!(choice(&[0, 10], false), "none");
}

#[test]
fn an_instance_that_drains_has_no_link_or_has_lost_the_store_gets_no_room() {
    let mut case = Case::loaded(&[0, 0, 0]);
    case.bench.hear("a", ToEdge::Draining);
    case.bench.lose_link(0, "b");
    assert_eq!(case.choice(), "c");
    case.bench.without_store.insert(id("c"));
    case.bench.run_for(2 * SECOND);
    assert_eq!(case.choice(), "none");
}

#[test]
fn a_cordon_yields_only_to_a_room_whose_players_have_long_found_nothing_else() {
    let mut case = Case::loaded(&[0, 10]);
    case.bench.row("a").is_cordoned = true;
    case.request.is_moving = true;
    assert_eq!(case.choice(), "none");

    case.request.downtime = 5 * SECOND;
    assert_eq!(case.choice(), "a");
    case.bench.row("b").status.rooms = 9;
    assert_eq!(case.choice(), "b");
}
