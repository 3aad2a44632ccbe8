//! What one room costs: its tick, its memory, its board and its scripts.
//!
//! `cargo bench --bench rooms`

#![allow(clippy::disallowed_methods, reason = "it runs real processes, on real time")]
#![allow(
    clippy::field_scoped_visibility_modifiers,
    clippy::multiple_inherent_impl,
    clippy::partial_pub_fields,
    reason = "tests reach into their fixtures"
)]

#[path = "../harness/mod.rs"]
mod harness;
#[allow(dead_code, reason = "the simulation uses the rest")]
#[path = "../simulation/machine.rs"]
mod machine;
#[path = "../simulation/solo.rs"]
mod solo;

use std::time::{Duration, Instant};

use harness::*;
use machine::game;
use solo::Solo;
use store::{Store, StoreUrl};

const HILLS: &str = "
    export const place = { terrain: { kind: 'heightfield' }, editBoard: 'anyone' };
    export const heightAt = ({ x, z }) => Math.sin(x / 9) + Math.cos(z / 11);";

fn row(what: &str, figure: String, goal: &str) {
    println!("| {what} | {figure} | {goal} |");
}

fn micros(time: Duration) -> f64 {
    time.as_secs_f64() * 1e6
}

fn median(mut times: Vec<Duration>) -> Duration {
    times.sort();
    times[times.len() / 2]
}

/// One tick of the sim, with its share of saves and the encoding for every player.
fn timed_tick(solo: &mut Solo) -> Duration {
    let mut cost = Duration::ZERO;
    solo.tick_with(|machine, now| {
        let start = Instant::now();
        machine.run_rooms(now);
        cost = start.elapsed();
    });
    cost
}

fn tick_cost() {
    // Bodies lie among the walkers and around them. Those in a walker's way get pushed, and that counts.
    let mut solo = Solo::new(game(&format!("{HILLS}
        export function onAction(player, name, args, room) {{
            for (let i = 0; i < 64; i++) {{
                const [x, z] = [(i % 8) * 4 - 14, Math.floor(i / 8) * 4 - 14];
                room.spawn({{ physics: {{ collider: {{ shape: 'box' }} }}, position: [x, room.groundAt(x, z) + 0.7, z] }});
            }}
        }}")));
    (0..16).for_each(|_| _ = solo.join());
    solo.clients[0].session.act("scatter", Value::Null).unwrap();
    let mut walk = |ticks: u32| -> Vec<_> {
        let step = |_| {
            let angle = solo.now.as_secs_f64();
            solo.clients
                .iter_mut()
                .for_each(|client| client.controls.movement = [angle.sin(), angle.cos()]);
            timed_tick(&mut solo)
        };
        (0..ticks).map(step).collect()
    };
    walk(3000);
    let mean = walk(9000).into_iter().sum::<Duration>() / 9000;
    row(
        "A tick of 16 walking characters and 64 resting bodies, mean",
        format!("{:.0} µs", micros(mean)),
        "100 µs",
    );
}

fn long_walk() {
    let mut solo = Solo::new(game(HILLS));
    solo.join().controls.movement = [0.8, 0.6];
    let memory = [200, 1800].map(|seconds| {
        solo.run_for(seconds);
        resident_kib(std::process::id())
    });
    let [x, _, z] = solo.position(0);
    row(
        &format!("Memory gained from 1 km to {:.0} km of walking", x.hypot(z) / 1000.0),
        format!("{} KiB", memory[1] - memory[0]),
        "flat",
    );
}

/// The median time from an action's tick to its commit, on a board of `tiles`.
fn place_one_tile(store: Store, tiles: usize) -> (Duration, Duration) {
    let mut solo = Solo::on(store, game(HILLS));
    solo.join();
    for row in 0..tiles / 1000 {
        let row: Vec<_> =
            (0..1000).map(|x| json!({"asset": "stone", "position": [x, 20, row]})).collect();
        solo.clients[0].session.act("engine.place", json!({"tiles": row})).unwrap();
        while solo.clients[0].session.pending_actions() > 0 {
            solo.tick();
        }
    }
    let store = solo.store.clone();
    let place = |_| {
        solo.clients[0]
            .session
            .act("engine.place", place_at(fastrand::u16(..1000), 21, 0))
            .unwrap();
        solo.tick();
        let mut costs = Default::default();
        solo.tick_with(|machine, now| {
            let start = Instant::now();
            machine.run_rooms(now);
            let applied = start.elapsed();
            assert!(machine.run_store(&store, now));
            costs = (applied, start.elapsed());
        });
        solo.tick();
        costs
    };
    let (applied, durable): (Vec<_>, Vec<_>) = (0..500).map(place).unzip();
    solo.store.revoke(&solo.machine.id, None).unwrap();
    (median(applied), median(durable))
}

fn large_board() {
    let site = Site::new().set("app.id", "large");
    let store =
        |app| Store::open(&StoreUrl::from_file(site.path("roomd-data/roomd.db")), app).unwrap();
    let (small, large) =
        (place_one_tile(store("small"), 1000), place_one_tile(store("large"), 999_000));
    for (what, small, large) in [("applied", small.0, large.0), ("durable", small.1, large.1)] {
        let figure = format!("{:.0} µs, {:.0} µs", micros(small), micros(large));
        row(&format!("One tile {what}, on a board of 1,000 and of 1,000,000"), figure, "within 2×");
    }

    let up = site.into_up("--instances 1 --spares 0");
    let neighbours = start_bots(&builders(&up.play.url, 4, 4));
    sleep_ms(1000);
    neighbours.restart_timings();
    let start = Instant::now();
    let mut ada = up.connect("r", "ada");
    ada.next("welcome");
    row("Restoring that board", format!("{} ms", start.elapsed().as_millis()), "");
    ada.next("state");
    assert_eq!(ada.tiles.len(), 999_500);
    row(
        "The longest gap in the instance's other rooms, until it is sent",
        format!("{:.0} ms", neighbours.summary().longest_gap_ms),
        "a tick is 33 ms",
    );
}

fn idle_rooms() {
    let up = Up::with_game(
        "export function onJoin(player, room) { room.state.last = player.id; }",
        "--spares 0 --set room.idle_ms=600000",
    );
    let pid = up.instances()[0]["pid"].as_u64().unwrap() as u32;
    let memory = [0..50, 50..250].map(|rooms| {
        rooms.for_each(|room| drop(up.join(&format!("r{room}"), "ada")));
        resident_kib(pid)
    });
    row("An idle scripted room", format!("{} KiB", (memory[1] - memory[0]) / 200), "400 KiB");
}

fn hooks() {
    let cost = |source: &str| {
        let mut solo = Solo::new(game(source));
        (0..16).for_each(|_| _ = solo.join());
        micros(median((0..5000).map(|_| timed_tick(&mut solo)).collect()))
    };
    let unused =
        "export function onJoin() {} export function onAction() {} export function onTimer() {}";
    let figure =
        [cost(""), cost(unused), cost("export function onTick() {} export function onInput() {}")]
            .map(|us| format!("{us:.1} µs"));
    row(
        "A tick of 16 inputs: no hook; hooks that do not run; `onTick` and `onInput`",
        figure.join(", "),
        "the first two equal",
    );
}

fn reload() {
    let source = |version: u32| format!("export const view = () => {version};");
    let up = Up::with_game(&source(0), "");
    let mut ada = up.join("r", "ada");
    let edit = |version| {
        sleep_ms(200 + fastrand::u64(..100));
        let start = Instant::now();
        up.site.write("game/game.js", format!("export const apiVersion = 1; {}", source(version)));
        ada.read_until("the edit", |ada, _| ada.view == version);
        start.elapsed()
    };
    let times: Vec<_> = (1..=20).map(edit).collect();
    let worst = times.iter().max().unwrap().as_millis();
    row(
        "From saving a file to a player seeing it, median and worst",
        format!("{} ms, {worst} ms", median(times).as_millis()),
        "300 ms",
    );
}

fn main() {
    println!("| Measure | Figure | Goal |\n|---|--:|--:|");
    run_parts(&[
        ("walk", &long_walk),
        ("tick", &tick_cost),
        ("hooks", &hooks),
        ("idle", &idle_rooms),
        ("reload", &reload),
        ("board", &large_board),
    ]);
}
