use link::load::{LoadReport, Vitals};
use link::{Detach, ToEdge};
use store::{Block, RunningRoom, Share, VersionRow, VersionRule};
use wire::RoomId;

use super::bench::{Bench, SECOND, dying, id};
use crate::Command;

const HEALTHY: Vitals = Vitals {
    running_rooms: 10,
    failing_rooms: 0,
    parked_hooks: 0,
    script_errors: 0,
    median_tick_micros: 100.0,
    high_tick_micros: 150.0,
};

/// The instance `stable` of v1, and `canary` of v2, which is guarded and has half of the rooms.
fn with_canary() -> Bench {
    let mut bench = Bench::with(&[]);
    let rule =
        VersionRule { share: Share::Canary((0..50).collect()), blocked: None, is_guarded: true };
    bench.roster.versions.push(VersionRow { version: "v2".into(), revision: 1, rule });
    for (name, version) in [("stable", "v1"), ("canary", "v2")] {
        bench.start_version(name, version);
        bench.row(name).registration.capacity = 1000;
        set_vitals(&mut bench, name, HEALTHY);
    }
    run(&mut bench, 1);
    bench
}

fn set_vitals(bench: &mut Bench, name: &str, vitals: Vitals) {
    let measured_rooms = vitals.running_rooms;
    let typical_demand = Some(0.001);
    bench.row(name).status.load =
        Some(LoadReport { measured_rooms, typical_demand, vitals, ..LoadReport::default() });
}

fn run(bench: &mut Bench, seconds: u32) -> Vec<Command> {
    for _ in 0..4 * seconds {
        bench.run_for(SECOND / 4);
        bench.control.advance(bench.now);
    }
    bench.commands()
}

fn blocks(commands: Vec<Command>) -> Vec<String> {
    let reason = |command| match command {
        Command::Block(_, reason) => Some(reason),
        _ => None,
    };
    commands.into_iter().filter_map(reason).collect()
}

/// Rooms that are in the canary's share, or else rooms that are not.
fn rooms(bench: &Bench, is_in_share: bool) -> impl Iterator<Item = RoomId> + use<> {
    let rule = bench.roster.versions[0].rule.clone();
    let all = (0..).map(|number| format!("room-{number}").parse().unwrap());
    all.filter(move |room| rule.owns(room) == is_in_share)
}

fn place(bench: &mut Bench, room: &RoomId) -> String {
    let socket = bench.join(0, room.as_str(), "ada");
    let instance = bench.attached_to(socket);
    bench.routers[0].handle_leave(socket.1);
    instance
}

#[test]
fn a_room_outside_the_share_waits_for_its_own_side_and_only_then_gets_the_canary() {
    let mut bench = with_canary();
    let [inside, outside] = [true, false].map(|is_in| rooms(&bench, is_in).next().unwrap());
    assert_eq!([&inside, &outside].map(|room| place(&mut bench, room)), ["canary", "stable"]);
    assert_eq!(bench.control.representative().unwrap().id(), &id("stable"));
    let sources: Vec<_> = bench.control.page_sources().iter().map(|member| member.id()).collect();
    assert_eq!(sources, [&id("stable")]);

    bench.hear("stable", dying());
    run(&mut bench, 4);
    assert_eq!(place(&mut bench, &outside), "none");
    run(&mut bench, 2);
    assert_eq!(place(&mut bench, &outside), "canary");
}

#[test]
fn a_moving_room_whose_own_side_is_full_gets_the_canary_after_a_wait_and_a_new_room_does_not() {
    let mut bench = with_canary();
    let mut outside = rooms(&bench, false);
    let socket = bench.join(0, outside.next().unwrap().as_str(), "bob");
    bench.welcome(socket);
    bench.row("stable").registration.capacity = 0;
    run(&mut bench, 1);

    bench.turn_away(socket, Detach::Declined { reason: "full".into() });
    run(&mut bench, 4);
    assert_eq!(bench.attached_to(socket), "none");
    run(&mut bench, 2);
    assert_eq!(bench.attached_to(socket), "canary");
    assert_eq!(place(&mut bench, &outside.next().unwrap()), "none");
}

#[test]
fn running_rooms_come_to_their_canary_a_few_at_a_time_and_leave_a_blocked_one_together() {
    let mut bench = with_canary();
    let running = |owner: &str, room| RunningRoom { room, owner: id(owner), epoch: 1 };
    let first_round = |bench: &mut Bench| {
        let moves = run(bench, 2).into_iter().find_map(|command| match command {
            Command::Rebalance(moves) => Some(moves),
            _ => None,
        });
        moves.unwrap().into_iter().map(|one| (one.room, one.to.to_string())).collect::<Vec<_>>()
    };
    let inside: Vec<_> = rooms(&bench, true).take(20).collect();
    let all = rooms(&bench, false).take(20).chain(inside.clone());
    bench.roster.rooms = all.map(|room| running("stable", room)).collect();
    let to = |name: &str, count| {
        inside[..count].iter().map(|room| (room.clone(), name.into())).collect::<Vec<_>>()
    };
    assert_eq!(first_round(&mut bench), to("canary", 8));

    bench.roster.rooms = inside.iter().map(|room| running("canary", room.clone())).collect();
    bench.roster.versions[0].rule.blocked =
        Some(Block { is_by_guard: false, reason: String::new() });
    assert_eq!(first_round(&mut bench), to("stable", 20));
}

#[test]
fn the_guard_blocks_what_stays_clearly_worse_and_nothing_else() {
    let verdict = |stable: Vitals, canary: Vitals, seconds| {
        let mut bench = with_canary();
        set_vitals(&mut bench, "stable", stable);
        set_vitals(&mut bench, "canary", canary);
        blocks(run(&mut bench, seconds)).join("; ")
    };
    let failing = |failing_rooms| Vitals { failing_rooms, ..HEALTHY };
    let costing = |median_tick_micros| Vitals { median_tick_micros, ..HEALTHY };

    let expected = "its hooks fail in 9 of 10 rooms, against 1 of 10 on the other versions";
    assert_eq!(verdict(failing(1), failing(9), 20), expected);
    let expected = "a tick costs 3000 µs, against 100 µs on the other versions";
    assert_eq!(verdict(HEALTHY, costing(3000.0), 20), expected);
    assert_eq!(verdict(HEALTHY, costing(3000.0), 4), "");
    assert_eq!(verdict(HEALTHY, costing(300.0), 20), "");
    assert_eq!(verdict(HEALTHY, failing(1), 20), "");
    assert_eq!(verdict(failing(8), failing(10), 20), "");
}

#[test]
fn a_promoted_version_is_never_blocked_in_favour_of_a_canary() {
    let mut bench = with_canary();
    let rule = VersionRule { share: Share::Promoted, blocked: None, is_guarded: true };
    bench.roster.versions.push(VersionRow { version: "v1".into(), revision: 2, rule });
    set_vitals(&mut bench, "stable", Vitals { failing_rooms: 9, ..HEALTHY });

    assert_eq!(blocks(run(&mut bench, 20)), [""; 0]);
}

#[test]
fn a_death_in_a_rooms_work_blocks_at_once_and_counts_no_more_once_the_block_is_lifted() {
    let mut bench = with_canary();
    bench.start_version("canary-2", "v2");
    bench.start_version("canary-3", "v2");
    let inside = rooms(&bench, true).next().unwrap();
    bench.hear("canary-3", dying());
    assert_eq!(blocks(run(&mut bench, 1)), [] as [String; 0]);

    let ToEdge::Dying { mut report } = dying() else { unreachable!() };
    report.room_id = Some(inside.clone());
    bench.hear("canary", ToEdge::Dying { report });
    assert_eq!(blocks(run(&mut bench, 1)).len(), 1);
    assert_eq!(place(&mut bench, &inside), "stable");

    bench.roster.versions[0].revision += 2;
    assert_eq!(blocks(run(&mut bench, 1)), [] as [String; 0]);
    assert_eq!(place(&mut bench, &inside), "canary-2");
}
