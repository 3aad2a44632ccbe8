//! Each limit closes only the client that breaks it, with its code.

use std::io::{Read, Write};
use std::net::TcpStream;

use tokio_tungstenite::tungstenite::Message;

use crate::harness::*;

/// Makes one player do something, and gives its close code once a bystander has shown that the room plays on.
#[track_caller]
fn close_code(up: &Up, bystander: &mut Player, offence: impl FnOnce(&mut Player)) -> u16 {
    let mut offender = up.join("r", "offender");
    offence(&mut offender);
    let (code, reason) = offender.closed();
    bystander.act("engine.place", place_at(0, 50, 0));
    assert!(!reason.is_empty() && bystander.welcome["epoch"] == 1);
    code
}

fn command_of(bytes: usize) -> Message {
    let frame = r#"{"type":"command","name":"engine.clientHealth","args":""}"#;
    Message::text(frame.replace(r#""""#, &format!(r#""{}""#, "x".repeat(bytes - frame.len()))))
}

#[test]
fn a_malformed_message_closes_with_1007() {
    let up = Up::start("--instances 1");
    let mut bystander = up.join("r", "bystander");
    let deep =
        format!(r#"{{"type":"command","name":"a","args":{}{}}}"#, "[".repeat(32), "]".repeat(32));
    for text in [
        "",
        "nonsense",
        "[]",
        "{}",
        r#"{"type":"teleport"}"#,
        r#"{"type":"input","seq":1}"#,
        r#"{"type":"input","seq":-1,"move":[0,0]}"#,
        r#"{"type":"input","seq":1,"move":[1e999,0]}"#,
        r#"{"type":"action","id":"1","name":"a"}"#,
        &deep,
        &"[".repeat(100_000),
    ] {
        assert_eq!(
            close_code(&up, &mut bystander, |player| player
                .socket
                .send(Message::text(text))
                .unwrap()),
            1007,
            "{text:.60}"
        );
    }
    assert_eq!(
        close_code(&up, &mut bystander, |player| player
            .socket
            .send(Message::binary(vec![1]))
            .unwrap()),
        1007
    );
    let not_utf8 = [0x81, 0x81, 0, 0, 0, 0, 0xff];
    assert_eq!(
        close_code(&up, &mut bystander, |player| player
            .socket
            .get_mut()
            .write_all(&not_utf8)
            .unwrap()),
        1007
    );
}

#[test]
fn a_bad_frame_closes_with_1002() {
    let up = Up::start("--instances 1");
    let mut bystander = up.join("r", "bystander");
    let (unmasked, reserved_opcode, stray_continuation) =
        ([0x81, 0x01, b'x'].as_slice(), [0x83, 0x80, 0, 0, 0, 0], [0x80, 0x80, 0, 0, 0, 0]);
    for frame in [unmasked, &reserved_opcode, &stray_continuation] {
        assert_eq!(
            close_code(&up, &mut bystander, |player| player
                .socket
                .get_mut()
                .write_all(frame)
                .unwrap()),
            1002,
            "{frame:?}"
        );
    }
}

#[test]
fn a_message_over_256_kib_closes_with_1009_however_it_is_framed() {
    let up = Up::start("--instances 1");
    let mut bystander = up.join("r", "bystander");
    bystander.socket.send(command_of(256 * 1024)).unwrap();

    assert_eq!(
        close_code(&up, &mut bystander, |player| player
            .socket
            .send(command_of(256 * 1024 + 1))
            .unwrap()),
        1009
    );
    let fragments = |player: &mut Player| {
        for opcode in [1, 0, 0, 0, 0] {
            let frame = [&[opcode, 0xfe, 0xff, 0xff, 0, 0, 0, 0][..], &[b' '; 0xffff]].concat();
            player.socket.get_mut().write_all(&frame).unwrap();
        }
    };
    assert_eq!(close_code(&up, &mut bystander, fragments), 1009);
    let heavy_input = |player: &mut Player| {
        _ = player.send_input(json!({"move": [0, 0], "data": "x".repeat(2000)}))
    };
    assert_eq!(close_code(&up, &mut bystander, heavy_input), 1009);
}

#[test]
fn too_many_messages_or_bytes_close_with_1008_and_a_burst_does_not() {
    let up = Up::start("--instances 1");
    let mut bystander = up.join("r", "bystander");
    (0..400).for_each(|_| bystander.socket.send(command_of(100)).unwrap());

    for (count, bytes) in [(20_000, 100), (200, 200_000)] {
        let flood = |player: &mut Player| {
            _ = (0..count).try_for_each(|_| player.socket.send(command_of(bytes)).ok())
        };
        assert_eq!(close_code(&up, &mut bystander, flood), 1008, "{count} of {bytes}");
    }
}

#[test]
fn fragments_that_never_make_a_message_count_against_the_rate() {
    let up = Up::start("--instances 1");
    let mut socket = raw::join(up.play.address(), "r", "ada").unwrap();
    let empty = |opcode| [opcode, 0x80, 0, 0, 0, 0];

    socket.write_all(&empty(raw::BINARY)).unwrap();
    // The edge may be gone before all of it is written.
    let _ = socket.write_all(&empty(0).repeat(2_000_000));

    until("a close", || up.admin.metric(r#"roomd_edge_closes_total{code="1008"}"#) == 1.0);
}

#[test]
fn a_bad_id_is_upgraded_and_then_closed_with_1008() {
    let up = Up::start("--instances 1");
    let long = "a".repeat(65);
    for (room, player) in [
        ("a%20b", "ada"),
        ("%ff", "ada"),
        ("", "ada"),
        (&long, "ada"),
        ("r", ""),
        ("r", &long),
        ("r", "a%0Ab"),
        ("r", "%ff"),
    ] {
        assert_eq!(up.connect(room, player).closed().0, 1008, "{room} {player}");
    }
    assert_eq!(up.join("r", "%E8%AA%9E+%F0%9F%8E%B2").welcome["playerId"], "語 🎲");
    assert_eq!(up.play.get("/v1/rooms/r/join?player=ada").status, 426);
}

#[test]
fn a_large_body_is_refused_and_a_slow_handshake_is_dropped() {
    let up = Up::start("--instances 1");
    let mut slow = TcpStream::connect(up.play.address()).unwrap();
    slow.set_read_timeout(Some(TIMEOUT)).unwrap();
    slow.write_all(b"GET /v1/rooms/r/join HTTP/1.1\r\n").unwrap();

    let body = json!({"queue": "q", "options": {"padding": "x".repeat(64 * 1024)}});
    assert_eq!(up.play.post("/v1/match?player=ada", body).json()["error"]["code"], "too_big");

    let mut answer = String::new();
    slow.read_to_string(&mut answer).unwrap();
    assert!(answer.is_empty() || answer.starts_with("HTTP/1.1 408"), "{answer}");
}

#[test]
fn a_client_that_sends_but_does_not_read_is_closed_without_a_gap_and_no_one_notices() {
    let game = "export function onAction(player, name, args, room) { for (let i = 0; i < 16; i++) room.player('deaf').emit('noise', 'x'.repeat(60000)); }";
    let up = Up::with_game(game, "");
    let (mut deaf, mut ada) = (up.join("r", "deaf"), up.join("r", "ada"));

    // Each action sends it a megabyte, until the kernel's buffers and the edge's queue are full.
    until("the close", || {
        deaf.send_input(json!({"move": [0, 0]}));
        ada.act("shout", json!(null));
        up.admin.metric(r#"roomd_edge_closes_total{code="1013"}"#) == 1.0
    });

    // Reading what is left checks the order of its commits.
    assert!(matches!(deaf.closed().0, 1013 | 1006));
    assert!(ada.last_action < 64, "the queue grew to {} MB", ada.last_action);
    ada.act("shout", json!(null));
}

#[test]
fn a_socket_that_answers_no_ping_is_closed() {
    let up = Up::start("--instances 1 --set edge.silence_ms=600");
    let mut silent = up.connect("r", "silent");
    until("the close", || up.admin.metric("roomd_edge_closes_total") == 1.0);
    assert_eq!(silent.closed().0, 1013);
}

#[test]
fn messages_arrive_whole_however_their_frames_are_joined_cut_or_fragmented() {
    let up = Up::start("--instances 1");
    let mut watcher = up.join("r", "watcher");
    let mut socket = raw::join(up.play.address(), "r", "ada").unwrap();
    let frame = |opcode, payload: &[u8]| {
        let mut frame = Vec::new();
        raw::write_frame(&mut frame, opcode, payload).unwrap();
        frame
    };
    let action = |id: u64, padding| {
        let action =
            json!({"type": "action", "id": id, "name": "engine.place", "args": place_at(1, 2, 3)});
        format!("\0{action}{}", " ".repeat(padding)).into_bytes()
    };
    let whole = |id, padding| frame(raw::BINARY, &action(id, padding));
    let fragmented = |id| {
        let mut frames = frame(raw::BINARY, &action(id, 0)[..9]);
        frames[0] = raw::BINARY;
        [frames, frame(raw::PING, b"between"), frame(0, &action(id, 0)[9..])].concat()
    };

    socket.write_all(&[whole(1, 0), frame(raw::PING, b"first"), whole(2, 500)].concat()).unwrap();
    for piece in [whole(3, 0), fragmented(4), whole(5, 0)].concat().chunks(50) {
        sleep_ms(10);
        socket.write_all(piece).unwrap();
    }
    socket.write_all(&[whole(6, 60_000), fragmented(7), whole(8, 0)].concat()).unwrap();

    watcher.read_until("the last commit", |_, message| message["id"] == 8);
    assert_eq!(watcher.tiles.len(), 8);
    let frames = std::iter::repeat_with(|| raw::read_frame(&mut socket).unwrap());
    let pongs = frames.filter(|(opcode, _)| *opcode == raw::PONG).map(|(_, payload)| payload);
    assert_eq!(pongs.take(3).collect::<Vec<_>>(), [&b"first"[..], b"between", b"between"]);
}
