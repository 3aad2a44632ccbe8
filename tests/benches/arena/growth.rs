//! How roomd's costs grow with rooms, with the players in a room, and with durable actions.

use std::time::Duration;

use crate::driver::{self, Load};
use crate::harness::{Plan, Site, bench_stores, finish_whole, sleep_ms, start_bots};
use crate::servers::Running;

const GAME: &str = include_str!("../../../games/arena/game.js");

pub(crate) fn rooms_and_players() {
    println!(
        "\n| Rooms × players | CPU a player-tick, µs | Of that, the edge | Core, % | Memory, MiB | Down, kB/s | Frames a second | p99 gap, ms |"
    );
    println!("|---|{}", "--:|".repeat(7));
    for (rooms, players_per_room) in [(5, 16), (20, 16), (50, 16), (200, 16), (5, 64)] {
        // 200 rooms are beyond one core, and admission would refuse most of them.
        let site = Site::new().set("balance.max_load_pct", 0);
        site.write("game/game.js", GAME.replace("maxPlayers: 16", "maxPlayers: 64"));
        let [warm_up, window] = [5, 10].map(Duration::from_secs);
        let load = Load { rooms, players_per_room, warm_up, window };
        let run = driver::run(&Running::roomd(site, "game"), load).unwrap();
        println!(
            "| {rooms} × {players_per_room} | {:.1} | {:.1} | {:.0} | {:.0} | {:.1} | {:.1} | {:.0} |",
            run.cpu.total(),
            run.front_cpu,
            run.cores[0],
            run.proportional_mib,
            run.bytes / 1000.0,
            run.frames,
            run.gap_p99_ms
        );
    }
}

/// On SQLite, and on the PostgreSQL that `ROOMD_TEST_POSTGRES` names.
pub(crate) fn durable_actions() {
    const GAME: &str = "export const apiVersion = 1, place = { editBoard: 'anyone' };";
    let stores = bench_stores();
    println!("\n| Store | Actions offered a second | Committed a second | Median, ms | p99, ms |");
    println!("|---|--:|--:|--:|--:|");
    for (store, url) in stores {
        for each_second in [1.0, 10.0, 50.0, 100.0] {
            let site = Site::new().set("store.url", &url).set("app.id", wire::random_token());
            site.write("game/game.js", GAME);
            let up = site.into_up("game");
            let mut plan = Plan::new(&up.play.url, 100, 2);
            plan.actions_per_second = each_second;
            let swarm = start_bots(&plan);
            sleep_ms(2000);
            swarm.restart_timings();
            let before = swarm.summary().actions_committed;
            sleep_ms(6000);
            let run = swarm.summary();
            let committed = (run.actions_committed - before) as f64 / run.seconds;
            let (offered, median, p99) =
                (each_second * 200.0, run.action_p50_ms, run.action_p99_ms);
            println!("| {store} | {offered} | {committed:.0} | {median:.0} | {p99:.0} |");
            finish_whole(swarm);
        }
    }
}
