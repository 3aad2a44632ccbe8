//! The longest gap between two state frames, as bots see it, when a room's instance is lost.
//!
//! `cargo bench --bench failover -- [faults] [boards] [rooms] [fleet] [remote] [step] [node] [ROUNDS]`

#![allow(clippy::disallowed_methods, reason = "it runs real processes, on real time")]
#![allow(
    clippy::field_scoped_visibility_modifiers,
    clippy::multiple_inherent_impl,
    clippy::partial_pub_fields,
    reason = "tests reach into their fixtures"
)]

#[path = "../harness/mod.rs"]
mod harness;
#[path = "../postgres/server.rs"]
mod server;

use std::time::{Duration, Instant};

use harness::*;
use server::Postgres;

fn rounds() -> usize {
    std::env::args().find_map(|word| word.parse().ok()).unwrap_or(20)
}

fn inject(edge: &Edge, room: &str, kind: &str) -> Value {
    let owner = edge.owner(room);
    let route = format!("/v1/instances/{}", owner["instanceId"].as_str().unwrap());
    let pid = owner["pid"].as_u64().unwrap() as u32;
    match kind {
        "kill -9" => kill(pid, Signal::SIGKILL),
        "freeze" => kill(pid, Signal::SIGSTOP),
        "drain" => edge.admin.order(&format!("{route}/drain"), json!({})),
        fault => {
            edge.admin.order(&format!("{route}/faults"), json!({"worker": "sim", "fault": fault}))
        }
    }
    owner
}

fn await_instances(edge: &Edge, count: usize) {
    until("a full fleet", || {
        edge.instances().iter().filter(|one| one["state"] == "ready").count() >= count
    });
}

/// Bots that walk, and each place a tile every 5 s.
fn start_builders(edge: &Edge, rooms: usize, players: usize) -> Swarm {
    let mut plan = Plan::new(&edge.play.url, rooms, players);
    plan.actions_per_second = 0.2;
    start_bots(&plan)
}

fn print_row(case: &str, mut figures: Vec<f64>, decimals: usize) {
    figures.sort_by(f64::total_cmp);
    let (median, worst) = (figures[figures.len() / 2], figures[figures.len() - 1]);
    println!("| {case} | {median:.decimals$} | {worst:.decimals$} |");
}

/// Breaks the owner of one room, again and again. `refill` waits until the fleet is whole.
fn measure(case: &str, edge: &Edge, swarm: &Swarm, fault: &str, mut refill: impl FnMut()) {
    let round = |_| {
        refill();
        // So that faults fall on every phase of the probes and the heartbeats.
        sleep_ms(700 + fastrand::u64(..250));
        let before = swarm.summary().rewelcomes;
        swarm.restart_timings();
        let players = inject(edge, "bots-0", fault)["players"].as_u64().unwrap();
        until("every bot to be back", || swarm.summary().rewelcomes >= before + players);
        sleep_ms(500);
        swarm.summary().longest_gap_ms
    };
    print_row(case, (0..rounds()).map(round).collect(), 0);
}

fn finish(swarm: Swarm) {
    let closes = finish_whole(swarm).closes;
    assert!(closes.is_empty(), "sockets were closed: {closes:?}");
}

fn faults() {
    let up = Up::start("");
    let swarm = start_builders(&up, 10, 16);
    for fault in ["kill -9", "panic", "drain", "hang", "freeze"] {
        measure(&format!("{fault}, 10 rooms of 16"), &up, &swarm, fault, || {
            await_instances(&up, 3)
        });
    }
    finish(swarm);
}

fn node() {
    let up = Site::new().set("script.engine", "node").into_up("--instances 1");
    let swarm = start_builders(&up, 10, 16);
    // A new spare needs a moment to start its Node and to load the game for each room.
    let refill = || {
        await_instances(&up, 2);
        sleep_ms(1500);
    };
    measure("kill -9, 10 rooms of 16 on one instance, on Node", &up, &swarm, "kill -9", refill);
    finish(swarm);
}

fn boards() {
    let up = Up::start("");
    for room in 0..10 {
        let mut builder = up.join(&format!("bots-{room}"), "builder");
        for layer in 0..10 {
            let tile = |n| json!({"asset": "stone", "position": [n % 32, 100 + layer, n / 32]});
            builder.act("engine.place", json!({"tiles": Vec::from_iter((0..1000).map(tile))}));
        }
    }
    let swarm = start_builders(&up, 10, 16);
    measure("kill -9, boards of 10,000 tiles", &up, &swarm, "kill -9", || await_instances(&up, 3));
    finish(swarm);
}

fn rooms() {
    let up = Up::start("--instances 1");
    let swarm = start_builders(&up, 200, 1);
    measure("kill -9, 200 rooms of 1 on the instance", &up, &swarm, "kill -9", || {
        await_instances(&up, 2)
    });
    finish(swarm);
}

/// A fleet with no launcher, in which a killed instance is replaced at once.
fn measure_fleet(case: &str, site: &Site, count: usize, rooms: usize, players: usize) {
    let mut instances = Vec::from_iter((0..count).map(|_| site.instance("")));
    let edge = site.edge("");
    let swarm = start_builders(&edge, rooms, players);
    measure(case, &edge, &swarm, "kill -9", || {
        instances.retain_mut(|instance| instance.is_running());
        instances.resize_with(count, || site.instance(""));
        await_instances(&edge, count);
    });
    swarm.restart_timings();
    sleep_ms(10_000);
    let Summary { action_p50_ms, action_p99_ms, .. } = swarm.summary();
    println!(
        "| The same: an action's answer, median and p99 | {action_p50_ms:.0} | {action_p99_ms:.0} |"
    );
    finish(swarm);
}

fn fleet() {
    measure_fleet("kill -9, no launcher, 10 rooms of 16", &Site::new(), 3, 10, 16);
}

fn remote() {
    let postgres = Postgres::start();
    for (round_trip_ms, rooms) in [(20, 50), (50, 100)] {
        let address = format!("127.0.0.1:{}", postgres.port);
        let relay = Relay::with_round_trip(&address, Duration::from_millis(round_trip_ms));
        let url = format!("postgres://postgres@127.0.0.1:{}/postgres", relay.port);
        let case =
            format!("kill -9, no launcher, {rooms} rooms of 2, the store {round_trip_ms} ms away");
        measure_fleet(&case, &Site::new().set("store.url", url), 2, rooms, 2);
        postgres.sql("DROP SCHEMA public CASCADE; CREATE SCHEMA public");
    }
}

/// Both players speak the protocol without asking to resume, as the first release's clients do.
fn step() {
    let up = Up::with_game("export const place = { terrain: { kind: 'heightfield' } };", "");
    let (mut walker, mut observer) = (up.join("r", "walker"), up.join("r", "observer"));
    let character = walker.welcome["entity"].as_str().unwrap().to_owned();
    let mut seq = 0;
    let round = |round: usize| {
        await_instances(&up, 2);
        let direction = if round.is_multiple_of(2) { 1.0 } else { -1.0 };
        let (start, kill_at) = (Instant::now(), 30 + fastrand::u32(..15));
        std::thread::scope(|scope| {
            let walking = scope.spawn(|| {
                for tick in 0..60 {
                    std::thread::sleep(
                        (start + Duration::from_secs(tick.into()) / 30)
                            .saturating_duration_since(Instant::now()),
                    );
                    seq += 1;
                    walker.send(json!({"type": "input", "seq": seq, "move": [direction, 0]}));
                    if tick == kill_at {
                        scope.spawn(|| inject(&up, "r", "kill -9"));
                    }
                }
                walker.await_move();
            });
            let (mut furthest, mut step_back) = (f64::MIN, 0.0_f64);
            while !walking.is_finished() {
                observer.next("state");
                let along =
                    direction * observer.entities[&character]["position"][0].as_f64().unwrap();
                // The last round's walk may end only now.
                if start.elapsed() > Duration::from_millis(500) {
                    furthest = furthest.max(along);
                    step_back = step_back.max(furthest - along);
                }
            }
            step_back
        })
    };
    print_row("A walking player's step back, in metres", (0..rounds()).map(round).collect(), 2);
}

fn main() {
    println!("| Case | Median gap of {}, ms | Worst |\n|---|--:|--:|", rounds());
    run_parts(&[
        ("faults", &faults),
        ("node", &node),
        ("boards", &boards),
        ("rooms", &rooms),
        ("fleet", &fleet),
        ("remote", &remote),
        ("step", &step),
    ]);
}
