//! The measures on which the servers are compared, and how each is taken.

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use crate::driver::{self, Figures, Load};
use crate::harness::{Venue, sleep_ms};
use crate::servers::Server;

const ROUNDS: usize = 3;
const STARTS: usize = 9;
const IDLE_SOCKETS: usize = 5000;
/// One server holds at least the first, and the driver's core cannot play the second.
const ROOMS_SEARCHED: [f64; 2] = [8.0, 140.0];
/// The search ends when what is held and what is not are this close.
const RESOLUTION: f64 = 1.12;

/// One figure of every server that was run.
pub(crate) struct Measure {
    pub(crate) title: &'static str,
    decimals: usize,
    pub(crate) values: Vec<(Server, Option<f64>)>,
}

impl Measure {
    fn of<T>(
        title: &'static str,
        decimals: usize,
        runs: &[(Server, T)],
        figure: impl Fn(&T) -> Option<f64>,
    ) -> Self {
        let values = runs.iter().map(|(server, run)| (*server, figure(run))).collect();
        Self { title, decimals, values }
    }

    pub(crate) fn value(&self, of: Server) -> Option<f64> {
        self.values.iter().find(|(server, _)| *server == of)?.1
    }

    pub(crate) fn format(&self, value: Option<f64>) -> String {
        value.map_or("–".into(), |value| format!("{value:.0$}", self.decimals))
    }
}

pub(crate) const CPU: &str = "CPU a player-tick, µs";
pub(crate) const BYTES: &str = "Down to a player, kB/s";
pub(crate) const ACK: &str = "Input to ack, median, ms";
pub(crate) const MEMORY: &str = "Memory (PSS), MiB";
pub(crate) const RESIDENT: &str = "Memory (sum of RSS), MiB";
pub(crate) const HELD: &str = "Rooms held, p99 gap under 50 ms";
pub(crate) const HELD_LENIENTLY: &str = "Rooms held, p99 gap under 70 ms";
pub(crate) const START: &str = "Start to first join, median, ms";
pub(crate) const IDLE: &str = "An idle socket at 5,000, KiB";

fn each<T>(servers: &[Server], measure: impl Fn(Server) -> T) -> Vec<(Server, T)> {
    servers.iter().map(|server| (*server, measure(*server))).collect()
}

fn play(server: Server, rooms: usize, seconds: [u64; 2]) -> std::io::Result<Figures> {
    let [warm_up, window] = seconds.map(Duration::from_secs);
    let figures =
        driver::run(&server.start(), Load { rooms, players_per_room: 16, warm_up, window });
    eprintln!("{} with {rooms} rooms: {figures:.1?}", server.name());
    figures
}

pub(crate) fn cost(servers: &[Server]) -> Vec<Measure> {
    // A shared machine's speed drifts, so the servers take turns, and each keeps its median run.
    let rounds = [(); ROUNDS].map(|()| each(servers, |server| play(server, 20, [10, 10]).unwrap()));
    let runs = each(servers, |server| {
        let mut own: Vec<_> = rounds.iter().flatten().filter(|run| run.0 == server).collect();
        own.sort_by(|a, b| a.1.cpu.total().total_cmp(&b.1.cpu.total()));
        own[ROUNDS / 2].1.clone()
    });
    let of = |title, decimals, figure: fn(&Figures) -> f64| {
        Measure::of(title, decimals, &runs, |run| Some(figure(run)))
    };
    vec![
        of(CPU, 1, |run| run.cpu.total()),
        of("Of that, in the kernel", 1, |run| run.cpu.kernel),
        of(BYTES, 1, |run| run.bytes / 1000.0),
        Measure::of(ACK, 1, &runs, |run| run.ack_p50_ms),
        of("Frames a second", 1, |run| run.frames),
        of("Gap between frames, p99, ms", 1, |run| run.gap_p99_ms),
        of(MEMORY, 1, |run| run.proportional_mib),
        of(RESIDENT, 1, |run| run.resident_mib),
        of("Other work on the machine, % of a core", 1, |run| run.cores[2]),
    ]
}

/// The most rooms that pass, or 0.
pub(crate) fn bisect(searched: [f64; 2], mut passes: impl FnMut(usize) -> bool) -> f64 {
    let ([mut low, mut high], mut best) = (searched, 0.0);
    while high > low * RESOLUTION && high > low + 2.0 {
        let rooms = (low * high).sqrt().round();
        if passes(rooms as usize) { (low, best) = (rooms, rooms) } else { high = rooms }
    }
    best
}

/// Whether the server has kept up with its rooms.
pub(crate) fn holds(trial: &std::io::Result<Figures>, gap_limit_ms: f64) -> bool {
    trial.as_ref().is_ok_and(|run| {
        run.frames >= 29.0 && run.gap_p99_ms < gap_limit_ms && run.closed_sockets == 0
    })
}

/// Not the floors, which would show the limit of the driver's core.
pub(crate) fn capacity(servers: &[Server]) -> Vec<Measure> {
    // Colyseus skips a patch now and then at any load, which the second limit forgives.
    let search = |server| {
        let mut trials = BTreeMap::new();
        [50.0, 70.0].map(|gap_limit_ms| {
            bisect(ROOMS_SEARCHED, |rooms| {
                let trial = trials.entry(rooms).or_insert_with(|| play(server, rooms, [3, 6]));
                holds(trial, gap_limit_ms)
            })
        })
    };
    let is_game = |server| !matches!(server, Server::Floor | Server::FloorHaproxy);
    let runs = each(servers, |server| is_game(server).then(|| search(server)));
    vec![
        Measure::of(HELD, 0, &runs, |run| run.map(|[held, _]| held)),
        Measure::of(HELD_LENIENTLY, 0, &runs, |run| run.map(|[_, lenient]| lenient)),
    ]
}

pub(crate) fn start(servers: &[Server]) -> Vec<Measure> {
    let runs = each(servers, |server| {
        let mut times = [(); STARTS].map(|()| {
            let begun = Instant::now();
            let running = server.start();
            running.wire.join(&running.address, &mut String::new(), 0).unwrap();
            begun.elapsed()
        });
        times.sort();
        times[STARTS / 2]
    });
    vec![Measure::of(START, 0, &runs, |time| Some(time.as_secs_f64() * 1e3))]
}

/// roomd's alone. The rooms that seat the sockets count too.
pub(crate) fn idle_sockets(servers: &[Server]) -> Vec<Measure> {
    let runs = each(servers, |server| {
        let venue = (server == Server::Roomd).then(Venue::open)?;
        let (before, _idlers) = (venue.usage().kib, venue.seat_idlers(IDLE_SOCKETS));
        sleep_ms(3000);
        Some((venue.usage().kib - before) as f64 / IDLE_SOCKETS as f64)
    });
    vec![Measure::of(IDLE, 1, &runs, |kib| *kib)]
}
