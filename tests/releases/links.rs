//! Every link frame of a release is still understood, and is still written as that release reads it.

use bytes::BytesMut;
use link::{DeathReport, Detach, Frame, Join, Ticket, ToEdge, ToInstance};
use wire::close::Close;
use wire::{ConnId, Protocol};

use crate::harness::{Value, json};
use crate::{Release, assert_extends};

const CONN: ConnId = ConnId(7);
/// A frame's length, and its kind.
const HEADER_BYTES: usize = 5;

fn ticket() -> Ticket {
    Ticket { incarnation: "0123456789abcdef".into(), number: 3 }
}

fn from_an_edge() -> Vec<ToInstance> {
    let join = |protocol, ticket| Join {
        may_create: true,
        is_spectator: false,
        room: "lobby".parse().unwrap(),
        player: "ada 🐺".parse().unwrap(),
        protocol,
        claims: json!({"team": 1}),
        ticket,
        opened_at_micros: Some(1_800_000_000_000_000),
        last_epoch: None,
        resumes: false,
    };
    let instance = "i-1".parse().unwrap();
    vec![
        ToInstance::hello(instance, Some("secret".into())),
        ToInstance::Attach { conn: CONN, join: join(Protocol::Json, None) },
        ToInstance::Attach { conn: CONN, join: join(Protocol::V1, Some(ticket())) },
        ToInstance::Detach { conn: CONN },
        ToInstance::Credit { conn: CONN },
        ToInstance::Ping { at_nanos: 1_000_000_000 },
    ]
}

fn from_an_instance() -> Vec<ToEdge> {
    let report = DeathReport {
        worker: "sim".into(),
        cause: "panic".into(),
        exit_code: 70,
        detail: "it panicked".into(),
        room_id: "lobby".parse().ok(),
        system: Some("scripts".into()),
        stack: Some("main".into()),
    };
    let detached = |why| ToEdge::Detached { conn: CONN, why };
    vec![
        ToEdge::Accepted { version: 1 },
        ToEdge::Alive,
        ToEdge::Beat { tick_nanos: 5, period_nanos: 33 },
        ToEdge::Refused { reason: "no".into() },
        ToEdge::Attached { conn: CONN, epoch: 2, ticket: ticket() },
        detached(Detach::Close(Close::new(4007, "kicked"))),
        detached(Detach::Elsewhere { owner: "i-2".parse().unwrap() }),
        detached(Detach::Declined { reason: "drain".into() }),
        detached(Detach::Retry),
        ToEdge::Draining,
        ToEdge::Drained,
        ToEdge::Dying { report },
    ]
}

pub(crate) fn record(release: &Release) {
    let (mut up, mut down) = (Vec::new(), Vec::new());
    from_an_edge().iter().for_each(|message| link::write_control(&mut up, message));
    link::write_data(&mut up, &[CONN], b"an input", false);
    from_an_instance().iter().for_each(|message| link::write_control(&mut down, message));
    link::write_data(&mut down, &[CONN, ConnId(1 << 40)], b"a page", true);
    release.write("link-from-edge", up);
    release.write("link-from-instance", down);
}

/// Reads each frame as `$message`, and writes it again.
macro_rules! assert_rewritten {
    ($message:ty, $file:expr) => {
        let mut unread = BytesMut::from(&std::fs::read($file).unwrap()[..]);
        while !unread.is_empty() {
            let before = unread.clone();
            let frame = link::read_frame::<$message>(&mut unread, link::FRAME_BYTES_MAX);
            let released = &before[..before.len() - unread.len()];
            let mut written = Vec::new();
            match frame.unwrap().unwrap() {
                Frame::Control(message) => {
                    link::write_control(&mut written, &message);
                    assert_eq!(written[HEADER_BYTES - 1], released[HEADER_BYTES - 1]);
                    assert_extends(&body_of(&written), &body_of(released), "frame");
                }
                Frame::Replay(_) => panic!("no release has recorded a replay"),
                Frame::Data { conns, payload, paced } => {
                    link::write_data(&mut written, &Vec::from_iter(conns), &payload, paced);
                    assert_eq!(written, released);
                }
            }
        }
    };
}

fn body_of(control_frame: &[u8]) -> Value {
    serde_json::from_slice(&control_frame[HEADER_BYTES..]).unwrap()
}

#[test]
fn released_link_frames_are_read_and_written_as_they_were() {
    for release in Release::all() {
        assert_rewritten!(ToInstance, release.path("link-from-edge"));
        assert_rewritten!(ToEdge, release.path("link-from-instance"));
    }
}
