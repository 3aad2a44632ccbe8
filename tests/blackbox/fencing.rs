//! An instance that has lost its rooms without knowing it does no harm.

use std::io::{Read, Write};
use std::net::TcpStream;
use std::time::Duration;

use bytes::BytesMut;
use link::{Frame, Join, ToEdge, ToInstance};
use wire::{ConnId, Protocol};

use crate::harness::*;

const CONN: ConnId = ConnId(1);

/// One player on a link of the test's own. A real edge would hang up on a dead instance, and so
/// would hide what that still sends.
struct Tap {
    stream: TcpStream,
    buffer: BytesMut,
}

impl Tap {
    fn attach(site: &Site, room: &str) -> Self {
        let row = site.store().roster().unwrap().remove(0);
        let mut stream = TcpStream::connect(row.registration.link_address).unwrap();
        let join = Join::anonymous(room.parse().unwrap(), "tap".parse().unwrap(), Protocol::Json);
        let mut frames = Vec::new();
        link::write_control(&mut frames, &ToInstance::hello(row.id, None));
        link::write_control(&mut frames, &ToInstance::Attach { conn: CONN, join });
        stream.write_all(&frames).unwrap();
        stream.set_read_timeout(Some(Duration::from_millis(20))).unwrap();
        Self { stream, buffer: BytesMut::new() }
    }

    fn send(&mut self, message: Value) {
        let mut frame = Vec::new();
        link::write_data(&mut frame, &[CONN], message.to_string().as_bytes(), false);
        self.stream.write_all(&frame).unwrap();
    }

    /// The player's messages that have arrived. It also keeps the link alive.
    fn take(&mut self) -> Vec<Value> {
        let mut frames = Vec::new();
        link::write_control(&mut frames, &ToInstance::Ping { at_nanos: 0 });
        link::write_control(&mut frames, &ToInstance::Credit { conn: CONN });
        let _ = self.stream.write_all(&frames);
        let mut bytes = Vec::new();
        let _ = self.stream.read_to_end(&mut bytes);
        self.buffer.extend_from_slice(&bytes);
        let mut messages = Vec::new();
        while let Some(frame) =
            link::read_frame::<ToEdge>(&mut self.buffer, link::FRAME_BYTES_MAX).unwrap()
        {
            if let Frame::Data { payload, .. } = frame {
                messages.push(serde_json::from_slice(&payload).unwrap());
            }
        }
        messages
    }
}

#[test]
fn a_frozen_instance_that_wakes_neither_saves_nor_sends_and_exits() {
    let site = Site::new().set("room.save_interval_ms", 600_000);
    let mut sleeper = site.instance("");
    let mut tap = Tap::attach(&site, "r");
    until("a state", || tap.take().iter().any(|message| message["type"] == "state"));

    // It freezes with an action applied, and that action's save on its way to the store.
    let lock = site.lock_store();
    tap.send(
        json!({"type": "action", "id": 1, "name": "engine.place", "args": place_at(666, 0, 0)}),
    );
    until("the action", || sleeper.admin.metric("roomd_actions_total") == 1.0);
    freeze(sleeper.pid());
    drop(lock);
    let (_heir, edge) = (site.instance(""), site.edge(""));
    let mut ada = edge.join("r", "ada");
    ada.act("engine.place", place_at(1, 0, 0));
    tap.take();

    // While it cannot ask the store, it ticks on in the belief that the room is its own.
    let lock = site.lock_store();
    sleeper.signal(Signal::SIGCONT);
    let ticks = || sleeper.admin.metric("roomd_tick_duration_seconds_count");
    let (woke_at, mut heard) = (ticks(), Vec::new());
    until("sixty ticks", || {
        heard.extend(tap.take());
        ticks() > woke_at + 60.0
    });
    drop(lock);

    assert_eq!(sleeper.wait(), Some(74));
    heard.extend(tap.take());
    // It may have been frozen in the very act of writing one state.
    assert!(
        heard.len() <= 1 && heard.iter().all(|message| message["type"] == "state"),
        "{heard:?}"
    );
    edge.admin.order("/v1/rooms/r/move", json!({}));
    assert_eq!(ada.await_move()["commit"], 1);
    assert_eq!(Vec::from_iter(ada.tiles.values().map(|tile| tile["position"][0].clone())), [1.0]);
}
