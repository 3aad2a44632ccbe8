//! The players: one thread that sends every input on time, and times every frame.

use std::io::{self, ErrorKind, Read};
use std::net::TcpStream;
use std::sync::mpsc::{self, SyncSender};
use std::time::{Duration, Instant};

use mio::{Events, Interest, Poll, Token};

use crate::harness::raw;
use crate::meter::{Cpu, Reading};
use crate::servers::Running;
use crate::wire::Wire;

pub(crate) const TICK: Duration = Duration::from_nanos(33_333_333);
/// Rooms that fill at once.
const USHERS: usize = 3;
const INPUTS_TIMED: usize = 64;

#[derive(Debug, Clone, Copy)]
pub(crate) struct Load {
    pub(crate) rooms: usize,
    pub(crate) players_per_room: usize,
    pub(crate) warm_up: Duration,
    pub(crate) window: Duration,
}

/// What one run measured.
#[derive(Debug, Clone)]
pub(crate) struct Figures {
    /// In microseconds for each player and tick.
    pub(crate) cpu: Cpu,
    pub(crate) front_cpu: f64,
    pub(crate) resident_mib: f64,
    /// The same, with pages that processes share counted once.
    pub(crate) proportional_mib: f64,
    /// For each player and second.
    pub(crate) frames: f64,
    pub(crate) bytes: f64,
    pub(crate) gap_p99_ms: f64,
    /// Not every server acknowledges.
    pub(crate) ack_p50_ms: Option<f64>,
    pub(crate) closed_sockets: usize,
    /// Percent of a core: the server's, the driver's, and that of everything else.
    pub(crate) cores: [f64; 3],
}

struct Player {
    stream: mio::net::TcpStream,
    unread: Vec<u8>,
    is_open: bool,
    seq: u64,
    acked: u64,
    sent_at: [Instant; INPUTS_TIMED],
    last_frame: Instant,
}

#[derive(Default)]
struct Tally {
    bytes: usize,
    gaps: Vec<Duration>,
    acks: Vec<Duration>,
}

impl Player {
    fn new(stream: TcpStream, now: Instant) -> io::Result<Self> {
        stream.set_nonblocking(true)?;
        Ok(Self {
            stream: mio::net::TcpStream::from_std(stream),
            unread: Vec::new(),
            is_open: true,
            seq: 0,
            acked: 0,
            sent_at: [now; INPUTS_TIMED],
            last_frame: now,
        })
    }

    fn send(&mut self, wire: Wire, index: usize) {
        self.seq += 1;
        self.sent_at[self.seq as usize % INPUTS_TIMED] = Instant::now();
        let input = wire.input(index, self.seq);
        self.is_open = raw::write_frame(&self.stream, raw::BINARY, &input).is_ok();
    }

    fn receive(&mut self, wire: Wire, scratch: &mut [u8], tally: &mut Tally) {
        while self.is_open {
            match self.stream.read(scratch) {
                Err(error) if error.kind() == ErrorKind::WouldBlock => break,
                Ok(0) | Err(_) => self.is_open = false,
                Ok(count) => {
                    self.unread.extend_from_slice(&scratch[..count]);
                    if count < scratch.len() {
                        break;
                    }
                }
            }
        }
        let (now, mut used) = (Instant::now(), 0);
        while let Some((opcode, payload, length)) = raw::parse_frame(&self.unread[used..]) {
            (used, tally.bytes) = (used + length, tally.bytes + length);
            if opcode == raw::PING {
                self.is_open &= raw::write_frame(&self.stream, raw::PONG, payload).is_ok();
            } else if opcode == raw::BINARY {
                let news = wire.read(payload);
                while self.acked < news.ack.unwrap_or(0).min(self.seq) {
                    self.acked += 1;
                    let timed = self.acked.max(self.seq.saturating_sub(INPUTS_TIMED as u64 - 1));
                    tally.acks.push(now - self.sent_at[timed as usize % INPUTS_TIMED]);
                }
                if news.has_state {
                    tally.gaps.push(now - std::mem::replace(&mut self.last_frame, now));
                }
            }
        }
        self.unread.drain(..used);
    }
}

/// Fills every room whose number is its own, while the driver serves those who are in.
fn usher(
    number: usize,
    wire: Wire,
    to: &str,
    load: Load,
    door: &SyncSender<io::Result<TcpStream>>,
) {
    for index in (number..load.rooms).step_by(USHERS) {
        // Some servers tick a room from its creation, and must not get all in one phase.
        std::thread::sleep(Duration::from_micros(index as u64 * 20_601 % 33_333));
        let (first, mut room) = (index * load.players_per_room, String::new());
        if door.send(wire.join(to, &mut room, first)).is_err() {
            return;
        }
        std::thread::scope(|scope| {
            for player in first + 1..first + load.players_per_room {
                let mut room = room.clone();
                scope.spawn(move || door.send(wire.join(to, &mut room, player)).is_ok());
            }
        });
    }
}

fn percentile_ms(samples: &mut [Duration], share: f64) -> Option<f64> {
    samples.sort_unstable();
    Some(samples[(samples.len().checked_sub(1)? as f64 * share) as usize].as_secs_f64() * 1e3)
}

/// Fails if a player cannot join.
pub(crate) fn run(server: &Running, load: Load) -> io::Result<Figures> {
    let (wire, count) = (server.wire, load.rooms * load.players_per_room);
    let (door, arrivals) = mpsc::sync_channel(count);
    for number in 0..USHERS {
        let (address, door) = (server.address.clone(), door.clone());
        std::thread::spawn(move || usher(number, wire, &address, load, &door));
    }

    let (mut poll, mut events) = (Poll::new()?, Events::with_capacity(1024));
    let (mut players, mut tally, mut scratch) = (Vec::new(), Tally::default(), vec![0; 65536]);
    let (mut turn, mut due) = (0, Instant::now());
    let (mut warm_at, mut start) = (None, None::<Reading>);
    let start = loop {
        let now = Instant::now();
        for stream in arrivals.try_iter() {
            let (mut player, token) = (Player::new(stream?, now)?, Token(players.len()));
            poll.registry().register(&mut player.stream, token, Interest::READABLE)?;
            players.push(player);
            warm_at = (players.len() == count).then_some(now + load.warm_up);
        }
        if warm_at.take_if(|warm_at| now >= *warm_at).is_some() {
            (start, tally) = (Some(Reading::take(&server.pids())), Tally::default());
        }
        if let Some(start) = start.take_if(|start| now >= start.at + load.window) {
            break start;
        }
        // Inputs are spread evenly over the tick, and a prime stride scatters each room's.
        for _ in 0..64 {
            if due > now {
                break;
            }
            let index = turn * 7919 % count;
            if let Some(player) = players.get_mut(index).filter(|player| player.is_open) {
                player.send(wire, index);
            }
            (turn, due) = ((turn + 1) % count, due + TICK / count as u32);
        }
        poll.poll(&mut events, Some(due.saturating_duration_since(Instant::now())))?;
        for event in &events {
            players[event.token().0].receive(wire, &mut scratch, &mut tally);
        }
    };

    let end = Reading::take(&server.pids());
    let seconds = (end.at - start.at).as_secs_f64();
    let player_seconds = seconds * count as f64;
    let scale = 1e6 * TICK.as_secs_f64() / player_seconds;
    let used = [0, 1, 2].map(|whose| end.cpu[whose] - start.cpu[whose]);
    Ok(Figures {
        cpu: used[0].times(scale),
        front_cpu: (end.front_cpu - start.front_cpu) * scale,
        resident_mib: end.resident_mib,
        proportional_mib: end.proportional_mib,
        frames: tally.gaps.len() as f64 / player_seconds,
        bytes: tally.bytes as f64 / player_seconds,
        gap_p99_ms: percentile_ms(&mut tally.gaps, 0.99).unwrap_or(f64::INFINITY),
        ack_p50_ms: percentile_ms(&mut tally.acks, 0.5),
        closed_sockets: players.iter().filter(|player| !player.is_open).count(),
        cores: used.map(|cpu| 100.0 * cpu.total() / seconds),
    })
}
