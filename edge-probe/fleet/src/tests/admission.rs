use link::load::LoadReport;

use super::bench::{Bench, SECOND, Socket, id};
use crate::RouterCommand;

fn report(rooms: usize, demand_each: f64) -> LoadReport {
    let demand = rooms as f64 * demand_each;
    LoadReport {
        demand,
        busy: demand.min(1.0),
        played_rooms: rooms,
        measured_rooms: rooms,
        typical_demand: (rooms > 0).then_some(demand_each),
        ..LoadReport::default()
    }
}

fn measure(bench: &mut Bench, name: &str, rooms: usize, demand_each: f64) {
    bench.row(name).status.load = Some(report(rooms, demand_each));
    bench.run_for(SECOND / 4);
}

fn attached(bench: &mut Bench, sockets: &[Socket]) -> usize {
    sockets.iter().filter(|socket| bench.attached_to(**socket) != "none").count()
}

fn surge(bench: &mut Bench) -> Vec<Socket> {
    measure(bench, "a", 0, 0.0);
    (0..9).map(|room| bench.join(0, &format!("r{room}"), "ada")).collect()
}

#[test]
fn a_surge_of_light_rooms_waits_only_until_the_first_are_measured() {
    let mut bench = Bench::with(&["a"]);
    let sockets = surge(&mut bench);
    assert_eq!(attached(&mut bench, &sockets), 2);

    measure(&mut bench, "a", 2, 0.01);

    assert_eq!(attached(&mut bench, &sockets), 9);
}

#[test]
fn a_surge_of_heavy_rooms_fills_the_instance_and_the_rest_are_refused_unless_they_run_elsewhere() {
    let mut bench = Bench::with(&["a"]);
    let sockets = surge(&mut bench);
    attached(&mut bench, &sockets);
    measure(&mut bench, "a", 2, 0.2);
    assert_eq!(attached(&mut bench, &sockets), 4);
    measure(&mut bench, "a", 4, 0.2);
    let look_up = |bench: &mut Bench, room: &str, owner| {
        bench.exchange();
        bench.routers[0].handle_owner(&room.parse().unwrap(), owner, bench.now);
        bench.router_commands().iter().any(|command| matches!(command, RouterCommand::Close(..)))
    };
    assert!(!look_up(&mut bench, "r8", None), "a short overload only makes rooms wait");

    bench.run_for(SECOND);

    assert!(look_up(&mut bench, "r8", None));
    assert!(!look_up(&mut bench, "r7", Some(id("a"))));
    assert_eq!(attached(&mut bench, &sockets), 5);
}

#[test]
fn a_room_that_moves_is_placed_however_full_the_fleet_is() {
    let mut bench = Bench::with(&["a", "b"]);
    let ada = bench.join(0, "r", "ada");
    bench.welcome(ada);
    measure(&mut bench, "b", 9, 0.2);
    bench.run_for(SECOND);

    bench.hear("a", super::bench::dying());
    bench.control.handle_revoked(&id("a"), bench.now);

    assert_eq!(bench.attached_to(ada), "b");
}

#[test]
fn a_cordoned_instance_gets_no_room() {
    let mut bench = Bench::with(&["a", "b"]);
    bench.row("a").is_cordoned = true;
    bench.read_roster();
    for room in ["x", "y"] {
        let ada = bench.join(0, room, "ada");
        assert_eq!(bench.attached_to(ada), "b");
    }
}
