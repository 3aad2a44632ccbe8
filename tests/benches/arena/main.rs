//! roomd against Colyseus and a bare WebSocket server, on one workload and one core.
//!
//! `cargo bench --bench arena -- [PART...] [SERVER...]`. `docs/benchmarks.md` has the method.

#![allow(clippy::disallowed_methods, reason = "it runs real processes, on real time")]
#![allow(
    clippy::field_scoped_visibility_modifiers,
    clippy::multiple_inherent_impl,
    clippy::partial_pub_fields,
    reason = "tests reach into their fixtures"
)]

mod chart;
mod compare;
mod driver;
mod floor;
mod growth;
#[path = "../../harness/mod.rs"]
mod harness;
mod meter;
mod scripts;
mod servers;
mod variants;
mod wire;

use std::ops::RangeInclusive;

use compare::{ACK, BYTES, CPU, HELD, HELD_LENIENTLY, IDLE, MEMORY, Measure, RESIDENT, START};
use servers::Server::{self, Colyseus, Floor, Roomd};

/// roomd's figure, as a multiple of another server's if one is named.
const GOALS: [(&str, Option<Server>, RangeInclusive<f64>); 10] = [
    (CPU, Some(Floor), 0.0..=1.35),
    (CPU, Some(Colyseus), 0.0..=0.6),
    (HELD, Some(Colyseus), 2.0..=f64::INFINITY),
    (HELD_LENIENTLY, Some(Colyseus), 2.0..=f64::INFINITY),
    (BYTES, Some(Colyseus), 0.0..=0.5),
    (ACK, Some(Colyseus), 0.0..=0.6),
    (MEMORY, Some(Colyseus), 0.0..=0.35),
    (RESIDENT, Some(Colyseus), 0.0..=0.35),
    (START, Some(Colyseus), 0.0..=0.2),
    (IDLE, None, 0.0..=32.0),
];

type Part = fn(&[Server]) -> Vec<Measure>;

const PARTS: [(&str, Part); 4] = [
    ("cost", compare::cost),
    ("start", compare::start),
    ("sockets", compare::idle_sockets),
    ("held", compare::capacity),
];

fn print_table(servers: &[Server], measures: &[Measure]) {
    let names: Vec<_> = servers.iter().map(|server| server.name()).collect();
    println!("\n| Measure | {} |\n|---|{}", names.join(" | "), "--:|".repeat(servers.len()));
    for measure in measures {
        let cells: Vec<_> =
            measure.values.iter().map(|(_, value)| measure.format(*value)).collect();
        println!("| {} | {} |", measure.title, cells.join(" | "));
    }
}

fn judge(measure: &Measure, peer: Option<Server>, goal: &RangeInclusive<f64>) -> Option<String> {
    let figure = measure.value(Roomd)? / peer.map_or(Some(1.0), |peer| measure.value(peer))?;
    let unit = peer.map(|peer| format!("× {}", peer.name())).unwrap_or_default();
    let bound = match *goal.start() {
        0.0 => format!("at most {}", goal.end()),
        least => format!("at least {least}"),
    };
    let verdict = if goal.contains(&figure) { "met" } else { "missed" };
    Some(format!("| {} | {figure:.2}{unit} | {bound} | {verdict} |", measure.title))
}

fn report(servers: &[Server], measures: &[Measure]) {
    let find = |title: &str| measures.iter().find(|measure| measure.title == title);
    print_table(servers, measures);
    println!("\n| Measure | roomd | Goal | |\n|---|--:|--:|---|");
    let verdicts = GOALS.iter().filter_map(|(title, peer, goal)| judge(find(title)?, *peer, goal));
    verdicts.for_each(|verdict| println!("{verdict}"));

    let drawn: Vec<_> =
        [CPU, HELD_LENIENTLY, BYTES, ACK, MEMORY, START].into_iter().filter_map(find).collect();
    let path = concat!(env!("CARGO_TARGET_TMPDIR"), "/arena.svg");
    std::fs::write(path, chart::draw(&drawn)).unwrap();
    println!("\nThe chart is in {path}");
}

fn main() {
    if let Some(port) =
        std::env::args().find_map(|word| word.strip_prefix("--floor=")?.parse().ok())
    {
        return floor::serve(port);
    }
    let (parts, names) = (PARTS.map(|(name, _)| name), Server::ALL.map(Server::name));
    let words = harness::bench_words(
        &[
            &parts[..],
            &names,
            &["growth", "actions", "threads", "records", "swarm", "state", "behaviours"],
        ]
        .concat(),
    );
    let is_named = |name: &str| words.iter().any(|word| word == name);
    harness::raise_descriptor_limit();

    // The bots and the store need both cores.
    if is_named("actions") {
        return growth::durable_actions();
    }
    if is_named("state") {
        return scripts::large_states();
    }
    if is_named("behaviours") {
        return scripts::many_behaviours();
    }
    servers::pin_driver();
    if is_named("swarm") {
        return scripts::swarm(std::env::args().find_map(|word| word.parse().ok()));
    }
    if is_named("growth") {
        return growth::rooms_and_players();
    }
    if is_named("threads") {
        return variants::edge_threads();
    }
    if is_named("records") {
        return variants::checkpoints_and_history();
    }
    let is_chosen = |name, all: &[&str]| is_named(name) || !all.iter().copied().any(is_named);
    let mut servers = Server::ALL.to_vec();
    servers.retain(|server| is_chosen(server.name(), &names));
    servers.iter().for_each(|server| server.prepare());
    let chosen = PARTS.iter().filter(|(name, _)| is_chosen(name, &parts));
    report(&servers, &chosen.flat_map(|(_, part)| part(&servers)).collect::<Vec<_>>());
}
