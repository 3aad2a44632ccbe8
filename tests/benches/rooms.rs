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

/// 16 players in two teams and `objects` more entities, all on the move in a dungeon of 10,000 tiles and 80 m a side.
/// As many `far_objects` stand out of everyone's range.
fn dungeon(sight: &str, fog: bool, objects: usize, far_objects: usize) -> Solo {
    let mut solo = Solo::new(game(&format!("
        export const place = {{ terrain: {{ kind: 'heightfield' }}, editBoard: 'anyone', fog: {fog},
            assets: {{ floor: {{ size: [1, 0.25, 1] }}, wall: {{ size: [1, 1.25, 1] }} }} }};
        const traits = (team) => ({sight});
        const spot = (n) => [((n * 37) % 71) - 35.5, 0, ((n * 53) % 67) - 33.5];
        export function onAction(player, name, args, room) {{
            room.players.forEach(({{ character }}, n) => character.set({{ position: spot(300 + n), ...traits(n % 2) }}));
            for (let n = 0; n < {objects}; n++) room.spawn({{ home: spot(n), ...traits(undefined) }});
            for (let n = 0; n < {far_objects}; n++) room.spawn({{ position: [500 + n, 0, 0], ...traits(undefined) }});
        }}
        let homes;
        export function onTick(room) {{
            if (!homes?.length) homes = room.objects('home').map((object) => [object, object.get('home')]);
            const [dx, dz] = [2 * Math.sin(room.time / 700), 2 * Math.cos(room.time / 700)];
            for (const [object, [x, , z]] of homes) object.position = [x + dx, 0, z + dz];
        }}")));
    (0..16).for_each(|_| _ = solo.join());
    // Halls of 8 m have a doorway of 2 m in each wall, and a wall is two tiles high.
    let cells = || (-40..40_i32).flat_map(|x| (-40..40_i32).map(move |z| (x, z)));
    let tile = |asset, (x, z), y| json!({"asset": asset, "position": [f64::from(x) + 0.5, y, f64::from(z) + 0.5]});
    let is_wall = |a: i32, b: i32| a % 8 == 0 && !(3..5).contains(&b.rem_euclid(8));
    let walls = cells().filter(|(x, z)| is_wall(*x, *z) || is_wall(*z, *x));
    let walls = walls.flat_map(|cell| [0.0, 1.25].map(|y| tile("wall", cell, y)));
    let floors =
        [-0.25, -0.5].into_iter().flat_map(|y| cells().map(move |cell| tile("floor", cell, y)));
    let tiles: Vec<_> = walls.chain(floors).take(10_000).collect();
    for page in tiles.chunks(1000) {
        solo.clients[0].session.act("engine.place", json!({"tiles": page})).unwrap();
        solo.run_for(2);
    }
    solo.clients[0].session.act("start", Value::Null).unwrap();
    solo.run_for(1);
    assert_eq!(solo.clients[0].session.pending_actions(), 0);
    solo
}

/// Over one lap of the players' circles, in microseconds.
fn mean_dungeon_tick(solo: &mut Solo) -> f64 {
    const TICKS: u32 = 377;
    let step = |_| {
        let seconds = solo.now.as_secs_f64();
        for (client, number) in solo.clients.iter_mut().zip(0..) {
            let angle = seconds / 2.0 + f64::from(number);
            client.controls.movement = [angle.sin(), angle.cos()];
        }
        timed_tick(solo)
    };
    micros((0..TICKS).map(step).sum::<Duration>() / TICKS)
}

/// The two rooms take turns, so that a busy spell of the machine slows both. Each figure is its least mean.
fn compare_sight(what: &str, fog: bool, objects: usize, far_objects: usize, goal: &str) {
    let concealed =
        "{ concealed: true, ...(team !== undefined && { sight: { team, range: 30 } }) }";
    let mut rooms =
        [dungeon("{}", false, objects, far_objects), dungeon(concealed, fog, objects, far_objects)];
    let mut least = [f64::INFINITY; 2];
    for _ in 0..12 {
        for (solo, least) in rooms.iter_mut().zip(&mut least) {
            *least = least.min(mean_dungeon_tick(solo));
        }
    }
    let sent = rooms[1].clients[0].session.entities().len();
    row(
        &format!("A tick among {what}: without sight, with it; entities sent"),
        format!("{:.0} µs, {:.0} µs; {sent}", least[0], least[1]),
        goal,
    );
}

fn sight() {
    compare_sight("200 entities", false, 184, 0, "100 µs more");
    compare_sight("400", false, 384, 0, "");
    compare_sight("800", false, 784, 0, "");
    compare_sight("200, and 8,000 out of range", false, 184, 8000, "100 µs more");
}

fn own_move() {
    let cost = |step: &str| {
        let mut solo = Solo::new(game(&format!("{HILLS} {step}")));
        (0..16).for_each(|_| solo.join().controls.movement = [0.1, 0.0]);
        micros(median((0..3000).map(|_| timed_tick(&mut solo)).collect()))
    };
    let own = "export function move(body, input, world, dt) {
        body.motion.stamina = ((body.motion.stamina ?? 0) + dt) % 5;
        world.walk(body, [5 * input.move[0], 5 * input.move[1]], dt);
    }";
    let figure = [cost(""), cost(own)].map(|us| format!("{us:.0} µs"));
    row(
        "A tick of 16 walking characters: the built-in mover; a game's own `move`",
        figure.join(", "),
        "",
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
        ("move", &own_move),
        ("sight", &sight),
        ("fog", &|| compare_sight("200, under fog", true, 184, 0, "")),
        ("idle", &idle_rooms),
        ("reload", &reload),
        ("board", &large_board),
    ]);
}
