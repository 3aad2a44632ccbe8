//! A stretch of network on loopback that a test can make long, or turn into a black hole.

use std::io::{Read, Write};
use std::net::{Shutdown, TcpListener, TcpStream};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};
use std::sync::mpsc::{Receiver, SyncSender, sync_channel};
use std::time::{Duration, Instant};

use super::sleep_ms;

#[derive(Default)]
struct State {
    is_holding: AtomicBool,
    connections_held: AtomicUsize,
}

/// Passes TCP connections on to one address.
pub(crate) struct Relay {
    pub(crate) port: u16,
    state: Arc<State>,
}

/// Bytes on their way, and when they arrive. None at all is the end of the stream.
type Packet = (Instant, Vec<u8>);

fn take_in(mut from: TcpStream, line: &SyncSender<Packet>, delay: Duration) {
    let mut bytes = [0; 16 * 1024];
    loop {
        let count = from.read(&mut bytes).unwrap_or(0);
        if line.send((Instant::now() + delay, bytes[..count].to_vec())).is_err() || count == 0 {
            return;
        }
    }
}

fn deliver(line: &Receiver<Packet>, mut to: TcpStream, state: &State) {
    for (due, bytes) in line {
        std::thread::sleep(due.saturating_duration_since(Instant::now()));
        while state.is_holding.load(Relaxed) {
            sleep_ms(10);
        }
        if bytes.is_empty() || to.write_all(&bytes).is_err() {
            let _ = to.shutdown(Shutdown::Write);
            return;
        }
    }
}

impl Relay {
    pub(crate) fn to(address: &str) -> Self {
        Self::with_round_trip(address, Duration::ZERO)
    }

    pub(crate) fn with_round_trip(address: &str, round_trip: Duration) -> Self {
        // A long line has many packets on it at once. A short one pushes back on its sender.
        let packets = if round_trip.is_zero() { 0 } else { 4096 };
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let relay = Self { port: listener.local_addr().unwrap().port(), state: Arc::default() };
        let (address, state) = (address.to_owned(), relay.state.clone());
        std::thread::spawn(move || {
            for client in listener.incoming().flatten() {
                state.connections_held.fetch_add(state.is_holding.load(Relaxed).into(), Relaxed);
                let Ok(server) = TcpStream::connect(&address) else { continue };
                for (from, to) in [(&client, &server), (&server, &client)] {
                    let (from, to) = (from.try_clone().unwrap(), to.try_clone().unwrap());
                    let _ = to.set_nodelay(true);
                    let state = state.clone();
                    let (sender, line) = sync_channel(packets);
                    std::thread::spawn(move || take_in(from, &sender, round_trip / 2));
                    std::thread::spawn(move || deliver(&line, to, &state));
                }
            }
        });
        relay
    }

    /// From now on nothing gets through, not even a close.
    pub(crate) fn hold(&self) {
        self.state.is_holding.store(true, Relaxed);
    }

    /// Delivers all that was held.
    pub(crate) fn release(&self) {
        self.state.is_holding.store(false, Relaxed);
    }

    /// How many connections were opened into the black hole.
    pub(crate) fn connections_held(&self) -> usize {
        self.state.connections_held.load(Relaxed)
    }
}

impl Drop for Relay {
    fn drop(&mut self) {
        self.release();
    }
}
