//! How fast mail goes, and what sleeping alarms cost.
//!
//! `cargo bench --bench mail -- [webhooks] [calls] [alarms]`

#![allow(clippy::disallowed_methods, reason = "it runs real processes, on real time")]
#![allow(
    clippy::field_scoped_visibility_modifiers,
    clippy::multiple_inherent_impl,
    clippy::partial_pub_fields,
    reason = "tests reach into their fixtures"
)]

#[path = "../harness/mod.rs"]
mod harness;
#[allow(dead_code, reason = "the arena uses the rest")]
#[path = "arena/meter.rs"]
mod meter;

use std::time::Instant;

use harness::*;

const SENDING_ROOMS: usize = 50;
const WARM_UP_MS: u64 = 3000;
const WINDOW_MS: u64 = 10_000;
const SLEEPING_ROOMS: usize = 100_000;
const SEEDING_THREADS: usize = 64;
const DAY_MS: u64 = 86_400_000;
const TIMED_ALARMS: usize = 50;

fn start(url: &str, game: &str, backend: &Backend, words: &str) -> Up {
    let site = Site::new().set("store.url", url).set("app.id", wire::random_token());
    site.write("game/game.js", format!("export const apiVersion = 1; {game}"));
    site.with_endpoint("backend", &backend.url).into_up(&format!("game {words}"))
}

/// Each room runs `statement` at a steady rate, and out of step with the others.
fn sending_game(statement: &str, total_per_second: usize) -> String {
    let interval_ms = 1000.0 * SENDING_ROOMS as f64 / total_per_second as f64;
    format!(
        "export function onJoin(player, room) {{ room.state.due = room.now + Math.random() * {interval_ms}; }}
        export function onTick(room) {{
            while (room.state.due <= room.now) {{ {statement}; room.state.due += {interval_ms}; }}
        }}
        export const kinds = {{ counter: {{
            place: {{ players: false }},
            onCall(name, args, room) {{ room.state.count = (room.state.count ?? 0) + 1; }},
        }} }};"
    )
}

/// Has the rooms send for one window, and gives the messages a second that were delivered in it.
fn delivery_rate(up: &Up, destination: &str) -> f64 {
    let series = format!(r#"roomd_mail_total{{destination="{destination}",outcome="delivered"}}"#);
    let _swarm = start_bots(&Plan::new(&up.play.url, SENDING_ROOMS, 1));
    sleep_ms(WARM_UP_MS);
    let (before, start) = (up.admin.metric(&series), Instant::now());
    sleep_ms(WINDOW_MS);
    (up.admin.metric(&series) - before) / start.elapsed().as_secs_f64()
}

/// The median, the 99th percentile and the largest.
fn percentiles(mut values: Vec<u64>) -> [u64; 3] {
    values.sort_unstable();
    [50, 99, 100].map(|percent| values[(values.len() - 1) * percent / 100])
}

fn webhooks() {
    let stores = bench_stores();
    println!("\n| Store | Webhooks offered a second | Delivered a second | Median, ms | p99, ms |");
    println!("|---|--:|--:|--:|--:|");
    for (store, url) in stores {
        for offered in [50, 1000, 4000] {
            let backend = Backend::start(Manner::status(200));
            let game = sending_game("room.send('backend', 'note', room.now)", offered);
            let rate = delivery_rate(&start(&url, &game, &backend, ""), "backend");
            let webhooks = backend.webhooks();
            let warm_at = webhooks[0].received_at + WARM_UP_MS;
            let warm = webhooks.iter().filter(|one| one.received_at >= warm_at);
            let delays = warm.map(|one| one.received_at - one.json()["data"].as_u64().unwrap());
            let [median, p99, _] = percentiles(delays.collect());
            println!("| {store} | {offered} | {rate:.0} | {median} | {p99} |");
        }
    }
}

fn calls() {
    let stores = bench_stores();
    println!(
        "\n| Store | Calls between rooms offered a second | Delivered a second |\n|---|--:|--:|"
    );
    for (store, url) in stores {
        for offered in [1000, 4000] {
            let backend = Backend::start(Manner::status(200));
            let game = sending_game("room.call(room.idOf('counter', room.id), 'count')", offered);
            let rate = delivery_rate(&start(&url, &game, &backend, ""), "(rooms)");
            println!("| {store} | {offered} | {rate:.0} |");
        }
    }
}

/// The edge's share of a core, in percent, once no room runs.
fn idle_percent(up: &Up) -> f64 {
    until("all rooms to sleep", || up.instances().iter().all(|one| one["rooms"] == 0));
    sleep_ms(WARM_UP_MS);
    let used = || meter::thread_seconds(up.pid(), "").iter().sum::<f64>();
    let (before, start) = (used(), Instant::now());
    sleep_ms(3 * WINDOW_MS);
    100.0 * (used() - before) / start.elapsed().as_secs_f64()
}

fn make_room_with_alarm(edge: &Edge, room: &str, ms: u64) {
    let (path, body) = (format!("/v1/rooms/{room}"), json!({"options": {"ms": ms}}).to_string());
    until("a room to be made", || edge.admin.call("PUT", &path, &body).status == 200);
}

fn alarms() {
    const GAME: &str = "
        export function onCreate(room, { ms }) { room.state.due = room.now + ms; room.setTimer('t', ms, { wall: true }); }
        export function onTimer(name, data, room) { room.send('backend', 'late', room.now - room.state.due); }";
    let stores = bench_stores();
    println!(
        "\n| Store | Idle edge with no rooms, % of a core | With {SLEEPING_ROOMS} alarms | Late by, median ms | At most |"
    );
    println!("|---|--:|--:|--:|--:|");
    for (store, url) in stores {
        let backend = Backend::start(Manner::status(200));
        let up = start(&url, GAME, &backend, "--set room.idle_ms=1");
        let empty = idle_percent(&up);
        std::thread::scope(|scope| {
            for first in 0..SEEDING_THREADS {
                let (edge, numbers) = (&up.edge, (first..SLEEPING_ROOMS).step_by(SEEDING_THREADS));
                scope.spawn(move || {
                    numbers.for_each(|n| make_room_with_alarm(edge, &format!("r{n}"), DAY_MS));
                });
            }
        });
        let full = idle_percent(&up);
        for n in 0..TIMED_ALARMS {
            make_room_with_alarm(&up, &format!("timed{n}"), 5000 + 137 * n as u64);
        }
        let webhooks = backend.await_requests(TIMED_ALARMS);
        let lateness = webhooks.iter().map(|one| one.json()["data"].as_u64().unwrap());
        let [median, _, most] = percentiles(lateness.collect());
        println!("| {store} | {empty:.2} | {full:.2} | {median} | {most} |");
    }
}

fn main() {
    raise_descriptor_limit();
    run_parts(&[("webhooks", &webhooks), ("calls", &calls), ("alarms", &alarms)]);
}
