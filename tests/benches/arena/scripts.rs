//! What a game's own code costs: the swarm workload beside Colyseus, and large states and many objects.

use std::time::Duration;

use crate::compare::{BYTES, CPU, bisect, holds};
use crate::driver::{self, Figures, Load};
use crate::harness::{Player, Site, Up, json, sleep_ms};
use crate::meter::cpu_seconds;
use crate::servers::{Engine, Running, Server};

const ROUNDS: usize = 3;
const FEW_ROOMS: usize = 2;
const ACTIONS: usize = 600;
const OBJECTS: usize = 10_000;

/// Colyseus, or else roomd on an engine.
type Contender = Option<Engine>;

fn play(
    contender: Contender,
    rooms: usize,
    [warm_up, window]: [u64; 2],
) -> std::io::Result<Figures> {
    let running = contender.map_or_else(Running::colyseus_swarm, Running::roomd_swarm);
    let [warm_up, window] = [warm_up, window].map(Duration::from_secs);
    let figures = driver::run(&running, Load { rooms, players_per_room: 16, warm_up, window });
    eprintln!("{} with {rooms} rooms: {figures:.1?}", contender.map_or("colyseus", Engine::name));
    figures
}

/// The contenders take turns, and each keeps its median run.
fn median_runs(contenders: &[Contender], rooms: usize) -> Vec<Figures> {
    let mut runs = vec![Vec::new(); contenders.len()];
    for _ in 0..ROUNDS {
        for (own, contender) in runs.iter_mut().zip(contenders) {
            own.push(play(*contender, rooms, [10, 8]).unwrap());
        }
    }
    let median = |mut own: Vec<Figures>| {
        own.sort_by(|a, b| a.cpu.total().total_cmp(&b.cpu.total()));
        own.swap_remove(ROUNDS / 2)
    };
    runs.into_iter().map(median).collect()
}

fn print_rows(rooms: usize, runs: &[Figures]) {
    let row = |title: &str, figure: fn(&Figures) -> f64| {
        let cell = |run| format!("{:.1} ({:.2}×)", figure(run), figure(run) / figure(&runs[0]));
        let cells: Vec<_> = runs[1..].iter().map(cell).collect();
        println!("| {rooms} | {title} | {:.1} | {} |", figure(&runs[0]), cells.join(" | "));
    };
    row(CPU, |run| run.cpu.total());
    row(BYTES, |run| run.bytes / 1000.0);
    row("Frames a second", |run| run.frames);
    row("Memory (PSS), MiB", |run| run.proportional_mib);
}

/// `rooms` is the larger load. Without it, that is as many rooms as Colyseus holds.
pub(crate) fn swarm(rooms: Option<usize>) {
    Server::Colyseus.prepare();
    let search = || bisect([4.0, 32.0], |rooms| holds(&play(None, rooms, [5, 5]), 70.0)) as usize;
    let held = rooms.unwrap_or_else(search);
    let few = median_runs(&[None, Some(Engine::Node), Some(Engine::QuickJs)], FEW_ROOMS);
    let many = median_runs(&[None, Some(Engine::Node)], held);
    println!(
        "\n| Rooms | Measure | Colyseus | roomd on Node | roomd on QuickJS |\n|--:|---|--:|--:|--:|"
    );
    print_rows(FEW_ROOMS, &few);
    print_rows(held, &many);
}

fn start(engine: Engine, version: u32, source: &str) -> (Up, Player) {
    let site = Site::new().set("script.engine", engine.name()).set("balance.enabled", false);
    site.write("game/game.js", format!("export const apiVersion = {version}; {source}"));
    let up = site.set("edge.silence_ms", 600_000).into_up("game --instances 1 --spares 0");
    let player = up.join("r", "ada");
    (up, player)
}

/// What the instance has written to files, in bytes.
fn bytes_written(up: &Up) -> f64 {
    let io = std::fs::read_to_string(format!("/proc/{}/io", up.owner("r")["pid"])).unwrap();
    io.lines().find_map(|line| line.strip_prefix("write_bytes: ")).unwrap().parse().unwrap()
}

/// The processor time of every process and the bytes written, for each action; and an idle tick's time.
fn measure_state(engine: Engine, version: u32, items: usize) -> [f64; 3] {
    let game = format!(
        "export const place = {{ tickRate: 60 }};
         export function onCreate(room) {{
           room.state = {{ turn: 0, items: Array.from({{ length: {items} }}, (_, id) => ({{ id, name: `item ${{id}}`, count: 0, tags: ['a', 'b'] }})) }};
         }}
         export const onTick = () => {{}};
         export const view = (player, room) => room.state.turn;
         export const onAction = (player, name, index, room) => void (room.state.turn++, room.state.items[index].count++);"
    );
    let (up, mut ada) = start(engine, version, &game);
    let mut act =
        |count: usize| (0..count).for_each(|turn| _ = ada.act("use", json!(turn * 7919 % items)));
    act(60);
    let before = [cpu_seconds(up.pid()), bytes_written(&up)];
    act(ACTIONS);
    let cpu_micros = (cpu_seconds(up.pid()) - before[0]) * 1e6 / ACTIONS as f64;
    let bytes = (bytes_written(&up) - before[1]) / ACTIONS as f64;
    sleep_ms(1500);
    [cpu_micros, bytes / 1000.0, up.inspect("r")["tickMicros"].as_f64().unwrap()]
}

pub(crate) fn large_states() {
    println!(
        "\n| Engine | `apiVersion` | CPU an action, µs: 9 KB | 900 KB | Written, kB: 9 KB | 900 KB | Idle tick, µs: 9 KB | 900 KB |"
    );
    println!("|---|--:|--:|--:|--:|--:|--:|--:|");
    for engine in Engine::ALL {
        for version in [1, 2] {
            let [small, large] = [165, 15_500].map(|items| measure_state(engine, version, items));
            let cells = [0, 1, 2].map(|at| {
                format!("{:.0} | {:.0} ({:.1}×)", small[at], large[at], large[at] / small[at])
            });
            println!("| {} | {version} | {} |", engine.name(), cells.join(" | "));
        }
    }
}

pub(crate) fn many_behaviours() {
    println!(
        "\n| Engine | A tick of {OBJECTS} objects, ms: an empty behaviour | One that moves them |\n|---|--:|--:|"
    );
    for engine in Engine::ALL {
        let cells = ["", "const [x, y, z] = object.position; object.position = [x + dt, y, z]"].map(|body| {
            let game = format!(
                "export const behaviours = {{ busy: {{ onTick(object, room, dt) {{ {body} }} }} }};
                 export function onAction(player, name, args, room) {{
                   for (let i = 0; i < 1000; i++) room.spawn({{ behaviours: ['busy'], position: [i, 0, 0] }});
                 }}"
            );
            let (up, mut ada) = start(engine, 2, &game);
            (0..OBJECTS / 1000).for_each(|_| _ = ada.act("spawn", json!(null)));
            let mut samples = [(); 9].map(|()| {
                (0..15).for_each(|_| _ = ada.next("state"));
                up.inspect("r")["tickMicros"].as_f64().unwrap() / 1000.0
            });
            samples.sort_by(f64::total_cmp);
            format!("{:.1}", samples[4])
        });
        println!("| {} | {} |", engine.name(), cells.join(" | "));
    }
}
