//! What a second edge thread costs, and what this build costs beside a released one.

use std::time::Duration;

use crate::driver::{self, Load};
use crate::harness::Site;
use crate::meter;
use crate::servers::Running;

const ROUNDS: usize = 5;
const LOAD: Load = Load {
    rooms: 20,
    players_per_room: 16,
    warm_up: Duration::from_secs(4),
    window: Duration::from_secs(8),
};

#[derive(Clone, Copy)]
enum Build<'a> {
    /// The binary that `ROOMD_RELEASED` names.
    Released(&'a str),
    WithThreads(usize),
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

pub(crate) fn compare() {
    let released = std::env::var("ROOMD_RELEASED").ok();
    let mut builds = vec![Build::WithThreads(1), Build::WithThreads(2)];
    builds.extend(released.as_deref().map(Build::Released));

    // A shared machine's speed drifts, so the builds take turns, and each keeps its median run.
    let mut runs: Vec<Vec<Run>> = builds.iter().map(|_| Vec::new()).collect();
    for _ in 0..ROUNDS {
        for (build, runs) in builds.iter().zip(&mut runs) {
            runs.push(play(*build));
        }
    }

    println!(
        "\n| Build | CPU a player-tick, µs | Least and most | Of that, the edge | Shards, % |"
    );
    println!("|---|--:|--:|--:|--:|");
    for (build, mut runs) in builds.into_iter().zip(runs) {
        runs.sort_by(|a, b| a.cpu_micros.total_cmp(&b.cpu_micros));
        let median = &runs[ROUNDS / 2];
        let name = match build {
            Build::Released(_) => "Released".into(),
            Build::WithThreads(threads) => format!("`edge.threads={threads}`"),
        };
        println!(
            "| {name} | {:.1} | {:.1}, {:.1} | {:.1} | {} |",
            median.cpu_micros,
            runs[0].cpu_micros,
            runs[ROUNDS - 1].cpu_micros,
            median.edge_cpu_micros,
            median.shard_shares.join(", "),
        );
    }
}
