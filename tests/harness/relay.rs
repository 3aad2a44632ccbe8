//! A stretch of network on loopback that a test can turn into a black hole.

use std::io::{Read, Write};
use std::net::{Shutdown, TcpListener, TcpStream};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};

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

fn pass_on(mut from: TcpStream, mut to: TcpStream, state: &State) {
    let mut bytes = [0; 16 * 1024];
    loop {
        let count = from.read(&mut bytes).unwrap_or(0);
        while state.is_holding.load(Relaxed) {
            sleep_ms(10);
        }
        if count == 0 || to.write_all(&bytes[..count]).is_err() {
            let _ = to.shutdown(Shutdown::Write);
            return;
        }
    }
}

impl Relay {
    pub(crate) fn to(address: &str) -> Self {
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
                    std::thread::spawn(move || pass_on(from, to, &state));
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
