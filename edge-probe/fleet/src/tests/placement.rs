use super::super::placement::{Request, place};
use super::*;

const NEW_ROOM: Request<'static> =
    Request { avoid: &[], is_moving: false, spares: 0, active: 0, routed: &|_| (0, 0) };

impl Bench {
    /// Instances named a, b and so on, with this many rooms each.
    fn loaded(rooms: &[usize]) -> Self {
        let mut bench = Self::with(&["a", "b", "c"][..rooms.len()]);
        for (row, rooms) in bench.roster.instances.iter_mut().zip(rooms) {
            row.status.rooms = *rooms;
        }
        bench
    }

    fn choose(&mut self, request: &Request<'_>) -> String {
        self.read_roster();
        place(&self.router.fleet, request).map_or("none".into(), |id| id.to_string())
    }
}

#[test]
fn a_room_goes_to_the_emptiest_instance_that_has_space() {
    assert_eq!(Bench::loaded(&[3, 1, 2]).choose(&NEW_ROOM), "b");
    assert_eq!(Bench::loaded(&[10, 10]).choose(&NEW_ROOM), "none");
}

#[test]
fn rooms_that_this_edge_has_just_sent_count_before_the_store_knows_of_them() {
    let routed = |instance: &InstanceId| (if *instance == id("b") { 5 } else { 0 }, 0);
    assert_eq!(Bench::loaded(&[3, 1]).choose(&Request { routed: &routed, ..NEW_ROOM }), "a");
}

#[test]
fn a_spare_is_kept_for_rooms_that_move_until_the_others_are_full() {
    let keeping_one = Request { spares: 1, active: 1, ..NEW_ROOM };
    assert_eq!(Bench::loaded(&[3, 0]).choose(&keeping_one), "a");
    assert_eq!(Bench::loaded(&[10, 0]).choose(&keeping_one), "b");
    assert_eq!(Bench::loaded(&[3, 0]).choose(&Request { is_moving: true, ..keeping_one }), "b");
}

#[test]
fn rooms_that_move_together_are_spread_out() {
    let routed = |instance: &InstanceId| if *instance == id("a") { (1, 1) } else { (0, 0) };
    let moving = Request { is_moving: true, routed: &routed, ..NEW_ROOM };
    assert_eq!(Bench::loaded(&[0, 5]).choose(&moving), "b");
}

#[test]
fn the_release_that_was_deployed_last_wins_over_an_emptier_instance() {
    let mut bench = Bench::loaded(&[0, 5, 0]);
    bench.row("b").status.game_version = "new".into();
    assert_eq!(bench.choose(&NEW_ROOM), "b");
}

#[test]
fn an_instance_that_has_declined_the_room_comes_last() {
    let avoiding = Request { avoid: &[id("a")], ..NEW_ROOM };
    assert_eq!(Bench::loaded(&[0, 9]).choose(&avoiding), "b");
    assert_eq!(Bench::loaded(&[0, 10]).choose(&avoiding), "a");
}

#[test]
fn an_instance_that_drains_has_no_link_or_has_lost_the_store_gets_no_room() {
    let mut bench = Bench::loaded(&[0, 0, 0]);
    bench.hear("a", ToEdge::Draining);
    bench.router.handle_link_down(&id("b"), bench.now);
    assert_eq!(bench.choose(&NEW_ROOM), "c");
    bench.without_store.insert(id("c"));
    bench.run_for(2 * SECOND);
    assert_eq!(bench.choose(&NEW_ROOM), "none");
}
