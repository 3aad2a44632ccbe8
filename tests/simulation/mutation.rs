//! Gives each parser real traffic, and then that traffic with random damage.
//!
//! With `ROOMD_CORPUS=FOLDER` it also writes the undamaged examples, for a fuzzer to start from.

use std::path::Path;

use link::{Join, ToEdge, ToInstance};
use serde_json::json;
use wire::{
    Chunk, ClientMessage, ConnId, Encoding, EntityId, EntitySnapshot, EntityState, Entries,
    HeightChunk, InstanceId, Motion, Protocol, ServerMessage, SessionSpan, StateHeader, TileChunk,
};

use crate::machine::game;
use crate::parsers::{self, SEPARATOR};
use crate::solo::Solo;

const GAME: &str = "
    export const place = { terrain: { kind: 'heightfield' }, editBoard: 'anyone', viewDistance: 8 };
    export function onCreate(room) {
      room.spawn({ position: [0, 3, 0], physics: { shape: 'ball' }, label: 'ball' });
      room.state.round = 1;
    }";

/// A room that has been played in.
fn played() -> Solo {
    let mut solo = Solo::new(game(GAME));
    let tiles = json!({"tiles": [{"asset": "stone", "position": [1, 2, 3], "rotation": 45}]});
    solo.join().session.act("engine.place", tiles).unwrap();
    solo.run_for(1);
    solo
}

fn from_clients(encoding: Encoding) -> Vec<Vec<u8>> {
    let slab = parsers::pack_slab(&slab_layout());
    let messages = [
        json!({"type": "input", "seq": 300, "move": [0.5, -1], "yaw": 2, "jump": true, "data": [1]}),
        json!({"type": "action", "id": 1, "name": "engine.place", "args": {"tiles": [{"asset": "a", "position": [1, 2, 3]}]}}),
        json!({"type": "action", "id": 2, "name": "engine.delete", "args": {"ids": ["1"]}}),
        json!({"type": "action", "id": 3, "name": "engine.paste", "args": {"slab": slab, "at": [0, 0, 0]}}),
        json!({"type": "command", "name": "wave", "args": null}),
    ];
    let encode = |message: serde_json::Value| {
        let mut bytes = Vec::new();
        let message = ClientMessage::decode(Encoding::Json, message.to_string().as_bytes());
        message.unwrap().encode(encoding, &mut bytes);
        bytes
    };
    messages.map(encode).into()
}

fn from_a_room(encoding: Encoding) -> Vec<u8> {
    let solo = played();
    let session = &solo.clients[0].session;
    let welcome = Box::new(session.welcome().unwrap().clone());
    let sessions = vec![SessionSpan { session: "phone".into(), first: 1, last: 1 }];
    let welcome = ServerMessage::Welcome { welcome, sessions, resume: None };
    let board = ServerMessage::Board { tiles: session.tiles().collect(), last: true };
    let mut messages = [welcome, board].map(|one| one.encode().bytes(encoding).to_vec()).to_vec();

    let heights = vec![0.0; HeightChunk::SIDE.pow(2)];
    let hill = Chunk::Heightfield(HeightChunk { key: [0, 0], heights });
    for chunk in [hill, Chunk::Tilemap(TileChunk::empty([1, 0]))] {
        chunk.encode(encoding, messages.push_mut(Vec::new()));
    }
    for protocol in Protocol::ALL.into_iter().filter(|protocol| protocol.encoding() == encoding) {
        let mut entries = Entries::default();
        entries.start(protocol);
        for (id, EntityState { position, motion, rotation, components }) in session.entities() {
            let components = (**components).clone().into();
            let state = EntitySnapshot {
                position: *position,
                motion: *motion,
                rotation: *rotation,
                components,
            };
            entries.add_change(*id, None, &state);
        }
        let components = serde_json::from_value(json!({"hp": 3, "heat": 0.5})).unwrap();
        let walker =
            EntitySnapshot { motion: Some(Motion::default()), components, ..Default::default() };
        for id in [8, 9] {
            entries.add_change(EntityId(id), None, &walker);
        }
        for tick in 1..3 {
            let header = StateHeader { epoch: 1, tick, ack: tick };
            entries.write_message(messages.push_mut(Vec::new()), header, &[EntityId(9)]);
        }
    }
    messages.join(&[SEPARATOR; 2][..])
}

fn wire(encoding: Encoding) -> Vec<Vec<u8>> {
    [from_clients(encoding), vec![from_a_room(encoding)]].concat()
}

fn links() -> Vec<Vec<u8>> {
    let (conn, protocol, instance) = (ConnId(7), Protocol::V2, "i".parse::<InstanceId>());
    let (room, player) = ("r".parse().unwrap(), "ada".parse().unwrap());
    let join = Join { claims: json!({"team": 1}), ..Join::anonymous(room, player, protocol) };
    let (mut up, mut down) = (Vec::new(), Vec::new());
    link::write_control(&mut up, &ToInstance::Attach { conn, join });
    from_clients(protocol.encoding())
        .iter()
        .for_each(|one| link::write_data(&mut up, &[conn], one, false));
    link::write_control(&mut up, &ToInstance::Detach { conn });
    let why = link::Detach::Elsewhere { owner: instance.unwrap() };
    link::write_control(&mut down, &ToEdge::Detached { conn, why });
    link::write_data(&mut down, &[conn, ConnId(8)], b"a page", true);
    vec![up, down]
}

/// Each kind of frame, each form of length, and a message in two parts.
fn websocket_frames() -> Vec<Vec<u8>> {
    let frame = |first: u8, payload: &[u8]| {
        let length = match payload.len() {
            length @ ..126 => vec![0x80 | length as u8],
            length => [&[0x80 | 126][..], &(length as u16).to_be_bytes()].concat(),
        };
        let mask = [1, 2, 3, 4];
        let masked = payload.iter().zip(mask.iter().cycle()).map(|(byte, mask)| byte ^ mask);
        [vec![first], length, mask.into(), masked.collect()].concat()
    };
    let stream = |opcode: u8| {
        let whole = [frame(0x80 | opcode, b"an input"), frame(0x80 | opcode, &[b'x'; 200])];
        let parts = [frame(opcode, b"two "), frame(0x89, b"ping"), frame(0x80, b"parts")];
        let end = [frame(0x8a, b""), frame(0x80 | opcode, b""), frame(0x88, &[3, 232])];
        [whole.concat(), parts.concat(), end.concat()].concat()
    };
    vec![stream(1), stream(2)]
}

fn saves() -> Vec<Vec<u8>> {
    let (solo, mut backup) = (played(), Vec::new());
    solo.store.back_up(None, &mut backup).unwrap();
    vec![postcard::to_stdvec(&solo.store.load(&solo.room).unwrap()).unwrap(), backup]
}

/// One layout, of two assets.
fn slab_layout() -> Vec<u8> {
    let header = [0xce, 0xfa, 0xce, 0xd1, 2, 0, 1, 0, 0, 0];
    [&header[..], &[7; 16], &[2, 0, 0, 0], &[1; 16], &[0, 0]].concat()
}

fn damage(rng: &mut fastrand::Rng, bytes: &mut Vec<u8>) {
    let at = rng.usize(..bytes.len());
    match rng.u8(..5) {
        0 => bytes.truncate(at + 1),
        1 => bytes.insert(at, rng.u8(..)),
        2 => drop(bytes.splice(at..at, [0xff; 9])),
        3 => drop(bytes.splice(at..at, *b"99999999999999999")),
        _ => bytes[at] = rng.u8(..),
    }
}

fn try_parser(name: &str, parse: fn(&[u8]) -> bool, examples: &[Vec<u8>]) {
    let mut rng = fastrand::Rng::with_seed(1);
    for (example, number) in examples.iter().zip(0..) {
        assert!(parse(example), "example {number} of {name} is not understood");
        if let Some(corpus) = std::env::var_os("ROOMD_CORPUS") {
            let folder = Path::new(&corpus).join(name);
            std::fs::create_dir_all(&folder).unwrap();
            std::fs::write(folder.join(format!("example-{number}")), example).unwrap();
        }
        for _ in 0..500 {
            let mut bytes = example.clone();
            (0..rng.u8(1..4)).for_each(|_| damage(&mut rng, &mut bytes));
            parse(&bytes);
        }
    }
}

#[test]
fn no_damage_to_a_message_a_frame_a_save_or_a_slab_panics_its_parser() {
    try_parser("wire_binary", parsers::wire_binary, &wire(Encoding::Binary));
    try_parser("wire_json", parsers::wire_json, &wire(Encoding::Json));
    try_parser("link_frames", parsers::link_frames, &links());
    try_parser("websocket", parsers::websocket, &websocket_frames());
    try_parser("saves", parsers::saves, &saves());
    let slab = parsers::pack_slab(&slab_layout()).as_bytes().into();
    try_parser("slabs", parsers::slabs, &[slab_layout(), slab]);
}
