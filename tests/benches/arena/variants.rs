//! What a setting costs: a second edge thread, or checkpoints and history.

use std::time::Duration;

use crate::driver::{self, Load};
use crate::harness::Site;
use crate::meter;
use crate::servers::Running;

const ROUNDS: usize = 15;
const LOAD: Load = Load {
    rooms: 20,
    players_per_room: 16,
    warm_up: Duration::from_secs(3),
    window: Duration::from_secs(5),
};

#[derive(Clone, Copy)]
enum Build<'a> {
    /// The binary that `ROOMD_RELEASED` names.
    Released(&'a str),
    WithThreads(usize),
    WithoutRecords,
    /// With history, and a checkpoint of each room at this interval, in milliseconds.
    WithRecords(u64),
}

struct Run {
    cpu_micros: f64,
    edge_cpu_micros: f64,
    /// Each shard's percentage of the CPU time of all shards.
    shard_shares: Vec<String>,
}

fn play(build: Build<'_>) -> Run {
    let site = match build {
        Build::Released(program) => {
            let mut site = Site::new();
            site.program = program.into();
            site
        }
        Build::WithThreads(threads) => Site::new().set("edge.threads", threads),
        Build::WithoutRecords => {
            Site::new().set("checkpoints.interval_ms", 0).set("history.retention_ms", 0)
        }
        Build::WithRecords(interval_ms) => Site::new().set("checkpoints.interval_ms", interval_ms),
    };
    let server = Running::roomd(site, "arena");
    let figures = driver::run(&server, LOAD).unwrap();
    let shards = meter::thread_seconds(server.pids()[0], "shard-");
    let total: f64 = shards.iter().sum();
    Run {
        cpu_micros: figures.cpu.total(),
        edge_cpu_micros: figures.front_cpu,
        shard_shares: shards.iter().map(|own| format!("{:.0}", 100.0 * own / total)).collect(),
    }
}

pub(crate) fn edge_threads() {
    let released = std::env::var("ROOMD_RELEASED").ok();
    let mut builds = vec![Build::WithThreads(1), Build::WithThreads(2)];
    builds.extend(released.as_deref().map(Build::Released));
    compare(&builds);
}

/// No checkpoint falls into a run at the default interval, so one build takes 300 times as many.
pub(crate) fn checkpoints_and_history() {
    compare(&[Build::WithoutRecords, Build::WithRecords(600_000), Build::WithRecords(2000)]);
}

fn compare(builds: &[Build<'_>]) {
    // A shared machine's speed drifts, so the builds take turns, and are compared round by round.
    let mut runs: Vec<Vec<Run>> = builds.iter().map(|_| Vec::new()).collect();
    for _ in 0..ROUNDS {
        for (build, runs) in builds.iter().zip(&mut runs) {
            runs.push(play(*build));
        }
    }

    println!(
        "\n| Build | CPU a player-tick, µs | Of that, the edge | Ratio | Quartiles | Shards, % |"
    );
    println!("|---|--:|--:|--:|--:|--:|");
    for (build, own) in builds.iter().zip(&runs) {
        let name = match build {
            Build::Released(_) => "Released".into(),
            Build::WithThreads(threads) => format!("`edge.threads={threads}`"),
            Build::WithoutRecords => "No checkpoints, no history".into(),
            Build::WithRecords(interval_ms) => format!("`checkpoints.interval_ms={interval_ms}`"),
        };
        let [_, cpu, _] = quartiles(own.iter().map(|run| run.cpu_micros));
        let [_, edge_cpu, _] = quartiles(own.iter().map(|run| run.edge_cpu_micros));
        let ratios = own.iter().zip(&runs[0]).map(|(run, first)| run.cpu_micros / first.cpu_micros);
        let [low, ratio, high] = quartiles(ratios);
        let shares = own[ROUNDS - 1].shard_shares.join(", ");
        println!(
            "| {name} | {cpu:.1} | {edge_cpu:.1} | {ratio:.2} | {low:.2}, {high:.2} | {shares} |"
        );
    }
}

fn quartiles(values: impl Iterator<Item = f64>) -> [f64; 3] {
    let mut values: Vec<f64> = values.collect();
    values.sort_by(f64::total_cmp);
    [1, 2, 3].map(|quarter| values[values.len() * quarter / 4])
}
