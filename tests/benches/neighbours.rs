//! What players notice of another room's load, of an overload, and of a starved machine.
//!
//! `cargo bench --bench neighbours -- [hog] [burst] [paste] [surge] [matches] [sockets] [starved [MINUTES]]`

#![allow(clippy::disallowed_methods, reason = "it runs real processes, on real time")]
#![allow(
    clippy::field_scoped_visibility_modifiers,
    clippy::multiple_inherent_impl,
    clippy::partial_pub_fields,
    reason = "tests reach into their fixtures"
)]

#[path = "../harness/mod.rs"]
mod harness;

use std::io::Read;
use std::process::Command;
use std::sync::LazyLock;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use harness::*;

/// A room with `-Nms` in its name takes that long in each tick, and each command takes 6 ms.
fn game(loops_per_ms: f64) -> String {
    format!(
        "export const place = {{ terrain: {{ kind: 'heightfield' }}, editBoard: 'anyone' }};
        const spin = (ms) => {{ for (let left = Math.round(ms * {loops_per_ms}); left > 0; left--); }};
        export function onTick(room) {{ spin(Number(/-(\\d+)ms/.exec(room.id)?.[1] ?? 0)); }}
        export function onCommand() {{ spin(6); }}"
    )
}

/// Its work is counted and not timed, so that it does not shrink when it has to share a core.
static GAME: LazyLock<String> = LazyLock::new(|| {
    let up = Up::with_game(&game(100_000.0), "");
    let _ada = up.join("trial-1ms", "ada");
    sleep_ms(3000);
    game(100_000.0 * 1000.0 / up.inspect("trial-1ms")["tickMicros"].as_f64().unwrap())
});

fn watch(swarm: &Swarm, ms: u64) -> Summary {
    swarm.restart_timings();
    sleep_ms(ms);
    swarm.summary()
}

fn hog() {
    let up = Up::with_game(&GAME, "");
    let swarm = start_bots(&Plan::new(&up.play.url, 10, 4));
    let _hog = up.join("hog-80ms", "ada");
    println!(
        "\n| Second beside a room of 80 ms | Frames a second | Longest gap, ms |\n|--:|--:|--:|"
    );
    for second in 1..=6 {
        let Summary { frames_per_player_per_sec: rate, longest_gap_ms: gap, .. } =
            watch(&swarm, 1000);
        println!("| {second} | {rate:.1} | {gap:.0} |");
    }
}

fn burst() {
    let up = Up::with_game(&GAME, "");
    let swarm = start_bots(&Plan::new(&up.play.url, 10, 4));
    let mut sender = up.join("burst", "ada");
    swarm.restart_timings();
    (0..450).for_each(|_| sender.send(json!({"type": "command", "name": "work"})));
    sleep_ms(10_000);
    println!(
        "\nBeside 450 commands of 6 ms, the longest gap is {:.0} ms",
        swarm.summary().longest_gap_ms
    );
    up.assert_no_events(&["instance_dead"]);
}

fn paste() {
    let up = Up::with_game(&GAME, "");
    let mut reader = raw::join(up.play.address(), "r", "reader").unwrap();
    let mut builder = up.join("r", "builder");
    let reading = std::thread::spawn(move || {
        let (start, mut total, mut bytes) = (Instant::now(), 0, vec![0; 20_000]);
        while start.elapsed() < Duration::from_secs(20) {
            total += reader.read(&mut bytes).unwrap();
            sleep_ms(10);
        }
        total
    });
    let tile = |n| json!({"asset": "a", "position": [n % 100, 9, n / 100]});
    for half in [0..5000, 5000..10_000] {
        builder.act("engine.place", json!({"tiles": Vec::from_iter(half.map(tile))}));
    }
    while !reading.is_finished() {
        for step in ["engine.undo", "engine.undo", "engine.redo", "engine.redo"] {
            builder.act(step, json!(null));
        }
    }
    let rate = reading.join().unwrap() as f64 / 20e6;
    let closes = up.admin.get("/metrics").body.contains(r#"closes_total{code="1013"}"#);
    println!(
        "\nBeside undo and redo of 10,000 tiles, a reader gets {rate:.2} MB/s; closed: {closes}"
    );
}

/// Starts a server through another program, such as `taskset`.
fn start_under(wrapper: &[&str], site: &Site, words: &str) -> Edge {
    let mut command = site.command_of(wrapper[0], &wrapper[1..].join(" "));
    command.arg(&site.program).args(site.server(words).get_args());
    Edge::start(&mut command)
}

fn surge() {
    println!(
        "\n| Cores of work, on one | Rooms that run | Frames a second | Instances | A refusal, ms |"
    );
    println!("|--:|--:|--:|--:|--:|");
    for rooms in [25, 50] {
        let site = Site::new();
        site.write("game/game.js", format!("export const apiVersion = 1; {}", *GAME));
        let edge = start_under(&["taskset", "-c", "0"], &site, "up game");
        let mut plan = Plan::new(&edge.play.url, rooms, 1);
        plan.room_prefix = "surge-4ms-".into();
        let swarm = RUNTIME.block_on(async { Swarm::start(&plan).unwrap() });
        sleep_ms(3000);
        let summary = watch(&swarm, 15_000);
        let start = Instant::now();
        assert_eq!(edge.connect("late-4ms", "ada").read().unwrap_err().0, 1013);
        let refusal_ms = start.elapsed().as_millis();
        let rate = summary.frames_per_player_per_sec * rooms as f64 / summary.connected as f64;
        let (cores, instances) = (rooms as f64 * 0.12, edge.instances().len());
        println!("| {cores:.0} | {} | {rate:.1} | {instances} | {refusal_ms} |", summary.connected);
        drop(swarm);
        let start = Instant::now();
        until("empty rooms to give way", || {
            edge.instances().iter().all(|one| one["demand"].as_f64() < Some(0.11))
        });
        println!(
            "| Its empty rooms have given way after {:.1} s | | | | |",
            start.elapsed().as_secs_f64()
        );
    }
}

fn matches() {
    raise_descriptor_limit();
    println!(
        "\n| Open rooms stored | Of 1,000 quick-matches, seated | All answered after, ms |\n|--:|--:|--:|"
    );
    for stored in [0, 20_000] {
        let up = Up::start("");
        let sql = format!(
            "WITH RECURSIVE n(i) AS (SELECT 0 UNION ALL SELECT i + 1 FROM n WHERE i < {stored})
             INSERT INTO rooms (app, id, incarnation, queue, created_at)
             SELECT 'sandbox', 'old-' || i, 'x', 'duel', i FROM n WHERE i > 0"
        );
        up.site.store().execute_raw(&sql).unwrap();
        let ask =
            |n| up.play.post(&format!("/v1/match?player=p{n}"), json!({"queue": "duel"})).status;
        let start = Instant::now();
        let seated = std::thread::scope(|scope| {
            let asking = Vec::from_iter((0..1000).map(|n| scope.spawn(move || ask(n))));
            asking
                .into_iter()
                .map(|thread| thread.join().unwrap())
                .filter(|status| *status == 200)
                .count()
        });
        println!("| {stored} | {seated} | {} |", start.elapsed().as_millis());
    }
}

fn sockets() {
    raise_descriptor_limit();
    let up = Site::new().set("balance.max_load_pct", 0).into_up("");
    let swarm = start_bots(&Plan::new(&up.play.url, 50, 61));
    let Summary { frames_per_player_per_sec: rate, .. } = watch(&swarm, 30_000);
    let deaths = up.events("instance_dead").len();
    println!(
        "\n3,050 walking bots, with admission off: {rate:.1} frames a second, and {deaths} deaths"
    );
}

/// Lets each process run for a fifth of every `period_ms`, until `stop`.
fn run_duty_cycle(pids: &[u32], period_ms: u64, stop: &AtomicBool) {
    while !stop.load(Ordering::Relaxed) {
        pids.iter().for_each(|pid| kill(*pid, Signal::SIGSTOP));
        sleep_ms(period_ms * 4 / 5);
        pids.iter().for_each(|pid| kill(*pid, Signal::SIGCONT));
        sleep_ms(period_ms / 5);
    }
}

/// A cgroup whose processes share a fifth of a core. It needs root.
struct Quota(std::path::PathBuf);

impl Quota {
    fn on(pids: &[u32]) -> Self {
        let name = format!("roomd-bench-{}", std::process::id());
        let is_v1 = std::fs::exists("/sys/fs/cgroup/cpu").unwrap();
        let (root, file) = if is_v1 {
            ("/sys/fs/cgroup/cpu", "cpu.cfs_quota_us")
        } else {
            ("/sys/fs/cgroup", "cpu.max")
        };
        let quota = Self(std::path::Path::new(root).join(name));
        std::fs::create_dir(&quota.0).unwrap();
        std::fs::write(quota.0.join(file), "20000").unwrap();
        for pid in pids {
            std::fs::write(quota.0.join("cgroup.procs"), pid.to_string()).unwrap();
        }
        quota
    }
}

impl Drop for Quota {
    fn drop(&mut self) {
        let members = std::fs::read_to_string(self.0.join("cgroup.procs")).unwrap();
        for pid in members.lines() {
            let _ = std::fs::write(self.0.with_file_name("cgroup.procs"), pid);
        }
        let _ = std::fs::remove_dir(&self.0);
    }
}

/// Four fleets run at once, so each is starved by the others and the spinning processes too.
fn starved() {
    let minutes = std::env::args().find_map(|word| word.parse::<u64>().ok()).unwrap_or(10);
    let cases = [
        "A duty cycle of 20% of 100 ms",
        "A duty cycle of 20% of 1 s",
        "A quota of 20% of a core",
        "Only the 8 spinning processes",
    ];
    let fleets = cases.map(|_| Up::with_game(&GAME, ""));
    let swarms = fleets.each_ref().map(|up| {
        let mut plan = builders(&up.play.url, 4, 4);
        plan.room_prefix = "starved-2ms-".into();
        plan.actions_per_second = 0.5;
        start_bots(&plan)
    });
    let instances_of =
        |up: &Up| Vec::from_iter(up.pids().into_iter().filter(|pid| *pid != up.pid()));
    let pids = fleets.each_ref().map(instances_of);
    let spinners =
        [(); 8].map(|()| Process::spawn(Command::new("sh").args(["-c", "while :; do :; done"])));
    let quota = Quota::on(&pids[2]);
    let stop = AtomicBool::new(false);
    std::thread::scope(|scope| {
        scope.spawn(|| run_duty_cycle(&pids[0], 100, &stop));
        scope.spawn(|| run_duty_cycle(&pids[1], 1000, &stop));
        sleep_ms(minutes * 60_000);
        stop.store(true, Ordering::Relaxed);
    });
    drop((quota, spinners));

    println!(
        "\n| {minutes} minutes beside 8 spinning processes, and | Stalls | Deaths | Frames a second |"
    );
    println!("|---|--:|--:|--:|");
    for ((case, up), swarm) in cases.iter().zip(&fleets).zip(swarms) {
        let [stalls, deaths] =
            ["worker_stalled", "instance_dead"].map(|name| up.events(name).len());
        println!(
            "| {case} | {stalls} | {deaths} | {:.1} |",
            finish_whole(swarm).frames_per_player_per_sec
        );
    }
}

fn main() {
    run_parts(&[
        ("hog", &hog),
        ("burst", &burst),
        ("paste", &paste),
        ("surge", &surge),
        ("matches", &matches),
        ("sockets", &sockets),
        ("starved", &starved),
    ]);
}
