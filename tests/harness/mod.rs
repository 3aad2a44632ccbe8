//! Starts the real binary and talks to it over real sockets. Shared by tests and benchmarks.

#![allow(dead_code, unused_imports, reason = "each test binary and benchmark uses a part")]

mod backend;
mod chaos;
mod crowd;
mod http;
mod player;
mod post_office;
mod process;
mod prometheus;
pub(crate) mod raw;
mod relay;
mod site;

use std::net::TcpListener;
use std::sync::LazyLock;
use std::sync::atomic::{AtomicU16, Ordering};
use std::time::{Duration, Instant};

pub(crate) use self::prometheus::Prometheus;
pub(crate) use backend::{Backend, KEY, Manner, secret_of};
pub(crate) use chaos::Chaos;
pub(crate) use crowd::{Usage, Venue};
pub(crate) use http::{Http, Response};
pub(crate) use nix::sys::signal::Signal;
pub(crate) use player::{Player, place_at};
pub(crate) use post_office::assert_that_mail_outlives_kills;
pub(crate) use process::{Process, freeze, has_open, kill, resident_kib};
pub(crate) use relay::Relay;
pub(crate) use room_client::bots::{Plan, Summary, Swarm};
pub(crate) use serde_json::{Value, json};
pub(crate) use site::{Edge, Instance, Site, Up};

/// No test measures speed, so this only has to be longer than a very busy machine needs.
pub(crate) const TIMEOUT: Duration = Duration::from_secs(60);

pub(crate) static RUNTIME: LazyLock<tokio::runtime::Runtime> = LazyLock::new(|| {
    tokio::runtime::Builder::new_multi_thread().worker_threads(1).enable_all().build().unwrap()
});

/// With `ROOMD_TEST_ENGINE=node`, every game runs on Node.
pub(crate) fn is_on_node() -> bool {
    std::env::var("ROOMD_TEST_ENGINE").is_ok_and(|engine| engine == "node")
}

#[track_caller]
pub(crate) fn assert_holds(text: impl AsRef<str>, part: &str) {
    assert!(text.as_ref().contains(part), "`{part}` is not in: {}", text.as_ref());
}

pub(crate) fn sleep_ms(ms: u64) {
    std::thread::sleep(Duration::from_millis(ms));
}

/// Below the ports that the system hands out, so that it stays free while its server is away.
pub(crate) fn lasting_port() -> u16 {
    static NEXT: AtomicU16 = AtomicU16::new(24_300);
    let ports = std::iter::repeat_with(|| NEXT.fetch_add(1, Ordering::Relaxed));
    ports.take(1000).find(|port| TcpListener::bind(("127.0.0.1", *port)).is_ok()).unwrap()
}

/// The usual soft limit is 1,024 sockets.
pub(crate) fn raise_descriptor_limit() {
    use nix::sys::resource::{Resource::RLIMIT_NOFILE, getrlimit, setrlimit};
    let _ = getrlimit(RLIMIT_NOFILE).and_then(|(_, hard)| setrlimit(RLIMIT_NOFILE, hard, hard));
}

/// A benchmark's arguments, but for numbers and cargo's flags. It exits at one that is not `known`.
pub(crate) fn bench_words(known: &[&str]) -> Vec<String> {
    let is_word = |word: &String| !word.starts_with('-') && word.parse::<u64>().is_err();
    let words: Vec<_> = std::env::args().skip(1).filter(is_word).collect();
    if let Some(unknown) = words.iter().find(|word| !known.contains(&word.as_str())) {
        eprintln!("error: `{unknown}` is none of {}", known.join(", "));
        std::process::exit(2);
    }
    words
}

/// Runs the parts of a benchmark that its arguments name, or else all of them.
pub(crate) fn run_parts(parts: &[(&str, &dyn Fn())]) {
    let words = bench_words(&parts.iter().map(|(name, _)| *name).collect::<Vec<_>>());
    let is_wanted = |name: &str| words.is_empty() || words.iter().any(|word| word == name);
    parts.iter().filter(|(name, _)| is_wanted(name)).for_each(|(_, part)| part());
}

/// The name and URL of SQLite, and of the PostgreSQL that `ROOMD_TEST_POSTGRES` names.
pub(crate) fn bench_stores() -> Vec<(&'static str, String)> {
    let postgres = std::env::var("ROOMD_TEST_POSTGRES").ok().map(|url| ("PostgreSQL", url));
    if postgres.is_none() {
        println!("\nPostgreSQL is left out: ROOMD_TEST_POSTGRES names no database.");
    }
    [("SQLite", "roomd.db".into())].into_iter().chain(postgres).collect()
}

/// Asks until there is an answer.
#[track_caller]
pub(crate) fn eventually<T>(what: &str, mut ask: impl FnMut() -> Option<T>) -> T {
    let deadline = Instant::now() + TIMEOUT;
    loop {
        if let Some(answer) = ask() {
            return answer;
        }
        assert!(Instant::now() < deadline, "timed out waiting for {what}");
        sleep_ms(10);
    }
}

#[track_caller]
pub(crate) fn until(what: &str, mut holds: impl FnMut() -> bool) {
    eventually(what, || holds().then_some(()));
}

/// Starts bots, and waits until all of them play.
#[track_caller]
pub(crate) fn start_bots(plan: &Plan) -> Swarm {
    let swarm = RUNTIME.block_on(async { Swarm::start(plan).unwrap() });
    until("all bots to join", || swarm.summary().connected == plan.rooms * plan.players);
    swarm
}

/// Bots that each place a few tiles a second.
pub(crate) fn builders(url: &str, rooms: usize, players: usize) -> Plan {
    let mut plan = Plan::new(url, rooms, players);
    plan.actions_per_second = 5.0;
    plan
}

/// Waits until the bots have had new actions committed, about three for each.
#[track_caller]
pub(crate) fn await_progress(swarm: &Swarm) {
    let before = swarm.summary();
    until("actions to be committed", || {
        swarm.summary().actions_committed >= before.actions_committed + 3 * before.players as u64
    });
}

/// Ends the bots, and asserts that every action was committed exactly once.
#[track_caller]
pub(crate) fn finish_whole(swarm: Swarm) -> Summary {
    let summary = RUNTIME.block_on(swarm.finish());
    assert_eq!((summary.actions_lost, summary.actions_doubled), (0, 0), "{summary:#?}");
    assert_eq!(summary.actions_committed, summary.actions_sent, "{summary:#?}");
    assert_eq!(summary.connected, summary.players, "{summary:#?}");
    summary
}
