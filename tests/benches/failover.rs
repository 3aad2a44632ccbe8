//! The longest gap between two state frames, as bots see it, when a room's instance is lost.
//!
//! `cargo bench --bench failover -- [ROOMS [FAULTS [INSTANCES [PLAYERS]]]]`

#![allow(clippy::disallowed_methods, reason = "it runs real processes, on real time")]
#![allow(
    clippy::field_scoped_visibility_modifiers,
    clippy::multiple_inherent_impl,
    clippy::partial_pub_fields,
    reason = "tests reach into their fixtures"
)]

#[path = "../harness/mod.rs"]
mod harness;

use harness::*;

fn inject(up: &Up, kind: &str) -> Value {
    let owner = up.owner("bots-0");
    let route = format!("/v1/instances/{}", owner["instanceId"].as_str().unwrap());
    match kind {
        "kill -9" => drop(up.signal_owner("bots-0", Signal::SIGKILL)),
        "freeze" => drop(up.signal_owner("bots-0", Signal::SIGSTOP)),
        "drain" => up.admin.order(&format!("{route}/drain"), json!({})),
        fault => {
            up.admin.order(&format!("{route}/faults"), json!({"worker": "sim", "fault": fault}))
        }
    }
    owner
}

fn main() {
    let mut numbers = std::env::args().filter_map(|word| word.parse::<usize>().ok());
    let [rooms, faults, instances, players] =
        [10, 20, 2, 16].map(|default| numbers.next().unwrap_or(default));
    let up = Up::start(&format!("--instances {instances}"));
    let mut plan = Plan::new(&up.play.url, rooms, players);
    plan.actions_per_second = 0.2;
    let swarm = start_bots(&plan);

    println!("{rooms} rooms of {players} bots, {faults} faults of each kind\n");
    println!("| Fault | Median gap, ms | Worst gap, ms | Goal, ms |\n|---|--:|--:|--:|");
    for (kind, goal) in
        [("kill -9", 250), ("panic", 250), ("drain", 250), ("hang", 3000), ("freeze", 3000)]
    {
        let measure = |_| {
            until("a full pool", || {
                up.instances().iter().filter(|one| one["state"] == "ready").count() > instances
            });
            // So that faults fall on every phase of the probes and the heartbeats.
            sleep_ms(300 + fastrand::u64(..250));
            let before = swarm.summary().rewelcomes;
            swarm.restart_timings();
            let victim = inject(&up, kind);
            until("every bot to be back", || {
                swarm.summary().rewelcomes >= before + victim["players"].as_u64().unwrap()
            });
            sleep_ms(300);
            swarm.summary().longest_gap_ms
        };
        let mut gaps: Vec<_> = (0..faults).map(measure).collect();
        gaps.sort_by(f64::total_cmp);
        println!("| {kind} | {:.0} | {:.0} | {goal} |", gaps[faults / 2], gaps[faults - 1]);
    }
    let summary = finish_whole(swarm);
    println!(
        "\n{} actions, none lost or doubled; closed sockets: {:?}",
        summary.actions_committed, summary.closes
    );
}
