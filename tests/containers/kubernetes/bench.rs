//! How long players wait when a pod ends. It fails if anything is lost, and never for being slow.

use super::*;

const GOALS_MS: [(Harm, u32); 4] =
    [(Harm::Drain, 500), (Harm::Panic, 500), (Harm::Kill, 250), (Harm::Hang, 1000)];

#[test]
#[ignore = "needs Kubernetes"]
fn failover() {
    let rounds = std::env::var("FAILOVER_ROUNDS").ok().and_then(|rounds| rounds.parse().ok());
    let rounds: usize = rounds.filter(|rounds| *rounds > 0).expect("FAILOVER_ROUNDS is 1 or more");
    let (release, edge, swarm) = Release::install("bench", "");
    println!(
        "\nLongest gap between state frames; {ROOMS} rooms of {PLAYERS} bots, rounds: {rounds}"
    );
    println!("| Failure | Median ms | Worst ms | Goal ms | Load average |\n|---|---|---|---|---|");

    for (harm, goal) in GOALS_MS {
        let measure = |round: usize| {
            swarm.restart_timings();
            let pod = harm.inflict(&edge, &swarm, &format!("bots-{}", round % ROOMS));
            // A gap counts once it has ended, and the pod's other rooms may be a little behind.
            sleep_ms(500);
            let gap = swarm.summary().longest_gap_ms;
            // A fresh pod, or each crash would lengthen the wait for the next restart.
            run(&format!("kubectl delete pod {pod} --ignore-not-found --wait=false"));
            release.await_pods("instance", INSTANCES, &[format!("pod/{pod}")]);
            edge.await_ready(INSTANCES);
            gap
        };
        let mut gaps: Vec<_> = (0..rounds).map(measure).collect();
        gaps.sort_by(f64::total_cmp);
        let (median, worst) = (gaps[rounds / 2], gaps[rounds - 1]);
        let load = std::fs::read_to_string("/proc/loadavg").unwrap();
        let load = load.split(' ').next().unwrap();
        println!("| {harm:?} | {median:.0} | {worst:.0} | {goal} | {load} |");
    }
    finish_unharmed(swarm);
}
