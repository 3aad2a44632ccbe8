//! Whether memory, descriptors and metric series level off under crowds and under chaos.
//!
//! `cargo bench --bench endurance -- [sockets] [rooms] [chaos [MINUTES]]`

#![allow(clippy::disallowed_methods, reason = "it runs real processes, on real time")]
#![allow(
    clippy::field_scoped_visibility_modifiers,
    clippy::multiple_inherent_impl,
    clippy::partial_pub_fields,
    reason = "tests reach into their fixtures"
)]

#[path = "../harness/mod.rs"]
mod harness;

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
}

fn chaos(length: Duration) {
    let (up, seed) = (Up::start("--instances 3"), fastrand::u64(..));
    let mut plan = Plan::new(&up.play.url, 30, 10);
    plan.actions_per_second = 0.2;
    let (swarm, mut chaos, start) = (start_bots(&plan), Chaos::new(seed), Instant::now());

    println!("\nChaos under 300 bots, seed {seed}. Only the edge lives through it.\n");
    println!("| Minute | Faults | Actions | Longest gap, ms | Edge's memory, MiB | Descriptors |");
    println!("|--:|--:|--:|--:|--:|--:|");
    for tenths in 1..=10 {
        swarm.restart_timings();
        while start.elapsed() < length * tenths / 10 {
            chaos.strike(&up, 8000);
        }
        let (minute, usage) = (start.elapsed().as_secs_f64() / 60.0, Usage::of(&[up.pid()]));
        let Summary { actions_committed: actions, longest_gap_ms: gap, .. } = swarm.summary();
        let (faults, memory, descriptors) = (chaos.faults(), mib(usage), usage.descriptors);
        println!("| {minute:.1} | {faults} | {actions} | {gap:.0} | {memory:.1} | {descriptors} |");
    }
    await_progress(&swarm);
    let Summary { actions_committed, rewelcomes, closes, .. } = finish_whole(swarm);
    println!("\n{:?}\n{actions_committed} actions, none lost or doubled", chaos.hits);
    println!("{rewelcomes} moves of a bot; closed sockets: {closes:?}");
}

fn main() {
    let minutes = std::env::args().find_map(|word| word.parse().ok()).unwrap_or(30);
    run_parts(&[
        ("sockets", &sockets),
        ("rooms", &rooms),
        ("chaos", &|| chaos(Duration::from_secs(60 * minutes))),
    ]);
}
