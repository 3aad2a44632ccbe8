//! Whether memory, descriptors, rows and metric series level off under crowds and under chaos.
//!
//! `cargo bench --bench endurance -- [sockets] [rooms] [rows] [chaos [MINUTES]]`

#![allow(clippy::disallowed_methods, reason = "it runs real processes, on real time")]
#![allow(
    clippy::field_scoped_visibility_modifiers,
    clippy::multiple_inherent_impl,
    clippy::partial_pub_fields,
    reason = "tests reach into their fixtures"
)]

#[path = "../harness/mod.rs"]
mod harness;

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use harness::*;

fn mib(usage: Usage) -> f64 {
    usage.kib as f64 / 1024.0
}

fn sockets() {
    let venue = Venue::open();
    println!("\n| After | Memory, MiB | Descriptors |\n|---|--:|--:|");
    let report = |step: &str| {
        let usage = venue.usage();
        println!("| {step} | {:.1} | {} |", mib(usage), usage.descriptors);
    };
    report("the start");
    let idlers = venue.seat_idlers(5000);
    report("5,000 idle sockets");
    for thousands in (10..=50).step_by(10) {
        venue.churn_players((thousands - 10) * 1000..thousands * 1000);
        until("only the idlers to stay", || venue.0.admin.metric("roomd_edge_sockets") == 5000.0);
        report(&format!("{thousands},000 joins and leaves"));
    }
    drop(idlers);
    venue.await_empty();
    report("all have left");
    venue.0.assert_no_events(&["instance_dead"]);
}

fn rooms() {
    let venue = Venue::open();
    println!("\n| Rooms that came and went | Memory, MiB | Metric series |\n|--:|--:|--:|");
    for count in (1000..=5000).step_by(1000) {
        venue.churn_rooms(count - 1000..count);
        venue.await_empty();
        println!("| {count} | {:.1} | {} |", mib(venue.usage()), venue.series().len());
    }
    venue.0.join("room-0", "bob");
    let start = Instant::now();
    venue.0.admin.order("/v1/players/bob/erase", json!({}));
    until("the erasure", || venue.0.admin.get("/v1/players/bob").json()["erasure"]["done"] == true);
    println!("\nErasing a player of one of those rooms takes {:.1?}.", start.elapsed());
}

/// The arena, with players who come and go. Hours of checkpoints and history pass in minutes.
fn rows() {
    const TABLES: [&str; 3] = ["checkpoints", "undo_records", "sessions"];
    let up = Up::start(
        "arena --set checkpoints.interval_ms=1000 --set history.retention_ms=30000 --set room.rejoin_ms=0",
    );
    let _swarm = start_bots(&Plan::new(&up.play.url, 10, 8));
    let store = rusqlite::Connection::open(up.site.path("roomd-data/roomd.db")).unwrap();
    let count = |table| {
        let sql = format!("SELECT count(*) FROM {table}");
        store.query_row(&sql, [], |row| row.get::<_, i64>(0)).unwrap().to_string()
    };
    println!("\n| Minute | Visits | {} |\n|--:|--:|--:|--:|--:|", TABLES.join(" | "));
    let (start, mut visits) = (Instant::now(), 0);
    for minute in 1..=5 {
        while start.elapsed() < Duration::from_secs(60 * minute) {
            visits += 1;
            up.join(&format!("visited-{}", visits % 10), &format!("p{visits}"));
            sleep_ms(20);
        }
        println!("| {minute} | {visits} | {} |", TABLES.map(count).join(" | "));
    }
}

/// A kill or a drain should cost no more than this.
const GAP_GOAL_MS: f64 = 250.0;

/// What the log says of a gap that has lately ended: the event that accounts for most of it, if any does.
fn explain(up: &Up, gap_ms: f64, since: &str) -> Option<String> {
    let lately =
        |name| up.events(name).into_iter().filter(|line| line["timestamp"].as_str() >= Some(since));
    let moves = lately("room_moved")
        .map(|line| (line["downtimeMs"].as_u64(), format!("room_moved, {}", line["reason"])));
    let pauses =
        lately("instance_paused").map(|line| (line["pausedMs"].as_u64(), "instance_paused".into()));
    let (logged_ms, event) = moves.chain(pauses).max()?;
    (logged_ms? as f64 + GAP_GOAL_MS >= gap_ms).then_some(event)
}

fn log_since(up: &Up, since: &str) -> String {
    let log = up.stdout();
    let lines = log.lines().filter_map(|line| serde_json::from_str::<Value>(line).ok());
    let lately = lines.filter(|line| line["timestamp"].as_str() >= Some(since));
    lately
        .map(|line| format!("{} {} {}\n", line["timestamp"], line["instanceId"], line["message"]))
        .collect()
}

fn chaos(length: Duration) {
    let (up, seed) = (Up::start("--instances 3"), fastrand::u64(..));
    let mut plan = Plan::new(&up.play.url, 30, 10);
    plan.actions_per_second = 0.2;
    let (swarm, mut chaos, start) = (start_bots(&plan), Chaos::new(seed), Instant::now());

    println!("\nChaos under 300 bots, seed {seed}. Only the edge lives through it.\n");
    println!("| Minute | Faults | Actions | Longest gap, ms | Edge's memory, MiB | Descriptors |");
    println!("|--:|--:|--:|--:|--:|--:|");
    // At first, the bots' one thread is busy with all of their terrain.
    sleep_ms(3000);
    swarm.restart_timings();
    let mut long_gaps: BTreeMap<String, Vec<f64>> = BTreeMap::new();
    let mut strike_times = vec![String::new(); 2];
    for tenths in 1..=10 {
        let mut gap = 0.0_f64;
        while start.elapsed() < length * tenths / 10 {
            strike_times.push(jiff::Timestamp::now().to_string());
            chaos.strike(&up, 8000);
            let latest = swarm.summary().longest_gap_ms;
            swarm.restart_timings();
            if latest > GAP_GOAL_MS {
                // Faults overlap, so the gap may come from one of the two before.
                let since = &strike_times[strike_times.len() - 3];
                let cause = explain(&up, latest, since).unwrap_or_else(|| {
                    eprintln!(
                        "A gap of {latest:.0} ms is not explained by:\n{}",
                        log_since(&up, since)
                    );
                    "unexplained".into()
                });
                long_gaps.entry(cause).or_default().push(latest);
            }
            gap = gap.max(latest);
        }
        let (minute, usage) = (start.elapsed().as_secs_f64() / 60.0, Usage::of(&[up.pid()]));
        let actions = swarm.summary().actions_committed;
        let (faults, memory, descriptors) = (chaos.faults(), mib(usage), usage.descriptors);
        println!("| {minute:.1} | {faults} | {actions} | {gap:.0} | {memory:.1} | {descriptors} |");
    }
    await_progress(&swarm);
    let Summary { actions_committed, rewelcomes, closes, .. } = finish_whole(swarm);
    println!("\n{:?}\n{actions_committed} actions, none lost or doubled", chaos.hits);
    println!("{rewelcomes} moves of a bot; closed sockets: {closes:?}");
    println!("\n| A gap over {GAP_GOAL_MS} ms, by the log | Times | Longest, ms |\n|---|--:|--:|");
    for (cause, gaps) in long_gaps {
        println!("| {cause} | {} | {:.0} |", gaps.len(), gaps.iter().copied().fold(0.0, f64::max));
    }
}

fn main() {
    let minutes = std::env::args().find_map(|word| word.parse().ok()).unwrap_or(30);
    run_parts(&[
        ("sockets", &sockets),
        ("rooms", &rooms),
        ("rows", &rows),
        ("chaos", &|| chaos(Duration::from_secs(60 * minutes))),
    ]);
}
