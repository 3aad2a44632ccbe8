//! Writes the vectors that hold the browser client's mover, comparison and codec equal to Rust's.
//! `room-client/web/test/vectors.test.js` checks them.

use std::sync::Arc;

use base64::prelude::{BASE64_STANDARD, Engine};
use fastrand::Rng;
use rules::compare::{Component, Sample};
use rules::{
    Author, Board, Character, Ground, Mover, MovingTile, MovingTiles, Place, PlacedTile, Scene,
};
use serde_json::{Value, json};
use wire::{
    Chunk, ClientMessage, Encoding, EntityId, EntitySnapshot, Entries, HeightChunk, Input, Motion,
    Protocol, StateHeader, Tile, TileChunk, TileId, TileState,
};

const PATH: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../../room-client/web/test/vectors.jsonl");
const TICKS_PER_LEG: usize = 6;

fn base64(write: impl FnOnce(&mut Vec<u8>)) -> String {
    let mut bytes = Vec::new();
    write(&mut bytes);
    BASE64_STANDARD.encode(bytes)
}

fn hundredths(rng: &mut Rng, most: i32) -> f64 {
    f64::from(rng.i32(-most..=most)) / 100.0
}

fn describe(character: &Character) -> Value {
    let Motion { yaw, vertical_speed, pushes } = character.motion;
    json!({
        "position": character.metres(),
        "yaw": yaw as f64 / 1000.0,
        "verticalSpeed": vertical_speed as f64 / 1000.0,
        "pushes": pushes,
    })
}

fn random_chunk(rng: &mut Rng, is_tilemap: bool, key: [i32; 2]) -> Chunk {
    if !is_tilemap {
        let heights = (0..HeightChunk::SIDE.pow(2)).map(|_| hundredths(rng, 45)).collect();
        return Chunk::Heightfield(HeightChunk { key, heights });
    }
    let mut chunk = TileChunk::empty(key);
    for index in 0..chunk.cells.len() {
        chunk.set(index, [None, Some("grass"), Some("grass"), Some("rock")][rng.usize(..4)]);
    }
    Chunk::Tilemap(chunk)
}

/// A random walk near `centre`, with the character's state after each leg.
fn walk(name: &str, place: Value, centre: [f64; 2], tiles: u64, turn: f64) -> Value {
    let rng = &mut Rng::with_seed(name.bytes().map(u64::from).sum());
    let is_tilemap = place["terrain"]["kind"] == "tilemap";
    let place = Arc::new(serde_json::from_value::<Place>(place).unwrap());
    let (mut ground, mut board) = (Ground::new(place.clone()), Board::new(place.clone()));
    let [x, z] = ground.grid().chunk_at(centre[0], centre[1]);
    // The fourth chunk around the centre never arrives.
    let chunks = [[x, z], [x - 1, z], [x - 1, z - 1]].map(|key| {
        let chunk = Arc::new(random_chunk(rng, is_tilemap, key));
        ground.insert(chunk.clone(), true);
        base64(|out| chunk.encode(Encoding::Binary, out))
    });
    for id in 1..=tiles {
        let (x, z) = (centre[0] + hundredths(rng, 700), centre[1] + hundredths(rng, 700));
        let tile = Tile {
            id: TileId(id),
            asset: ["step", "wall", "unknown"][rng.usize(..3)].into(),
            position: [x, [-0.25, 0.0, 0.5, 2.4][rng.usize(..4)], z],
            rotation: hundredths(rng, 72_000) * turn + 0.0,
        };
        board.insert(PlacedTile { tile, author: Author(0) });
    }

    // Where assets have states, each of their tiles sets out at some time during the walk.
    let mut moving = MovingTiles::new();
    for tile in board.snapshot().filter(|tile| place.asset(&tile.asset).states.is_some()) {
        let state = ["up", "aside", "gone"][rng.usize(..3)].into();
        let from = [hundredths(rng, 100), 0.0, 0.0, hundredths(rng, 4500)];
        let record = TileState { tile, state, from, since: rng.u64(..500) };
        moving.insert(record.tile.id, MovingTile::new(record, &place));
    }

    let position = [centre[0], 3.0, centre[1]].map(|metres| (metres * 1000.0) as i64);
    let (mut character, mut mover) =
        (Character { position, ..Default::default() }, Mover::default());
    let start = describe(&character);
    let mut tick = 0.0;
    let legs = (0..120).map(|leg| {
        let [x, _, z] = character.metres();
        let homeward = [centre[0] - x, centre[1] - z].map(|part| (part / 3.0).round() / 4.0);
        let input = Input {
            movement: homeward.map(|part| part + f64::from(rng.i8(-20..=20)) / 16.0),
            yaw: rng.bool().then(|| hundredths(rng, 2000)),
            jump: rng.u8(..5) == 0,
            ..Input::default()
        };
        // A game's own step walks at any velocity, and here upwards too at times.
        let velocity = (!moving.is_empty() && leg % 3 == 0).then(|| {
            let [x, z] = input.movement.map(|part| part * f64::from(leg % 4));
            [x, if input.jump { 2.5 } else { 0.0 }, z]
        });
        for _ in 0..TICKS_PER_LEG {
            tick += 1.0;
            let scene = Scene { ground: &ground, board: &board, moving: &moving, tick };
            match velocity {
                Some(velocity) => {
                    mover.begin_step(&mut character, &input, scene);
                    mover.walk(&mut character, velocity, place.dt(), scene);
                }
                None => mover.step(&mut character, &input, scene),
            }
        }
        let mut leg = vec![json!(input), describe(&character)];
        leg.extend(velocity.map(|velocity| json!(velocity)));
        leg
    });
    json!({
        "kind": "walk", "name": name, "place": place, "chunks": chunks, "start": start,
        "tiles": board.snapshot().collect::<Vec<_>>(), "ticksPerLeg": TICKS_PER_LEG,
        "states": moving.values().map(MovingTile::record).collect::<Vec<_>>(),
        "legs": legs.collect::<Vec<_>>(),
    })
}

fn walks() -> [Value; 8] {
    let assets = json!({"step": {"size": [2, 0.5, 1]}, "wall": {"size": [3, 2, 0.25]}});
    let hills = json!({"terrain": {"kind": "heightfield"}, "assets": assets});
    let mut fast = hills.clone();
    (fast["walkSpeed"], fast["tickRate"]) = (json!(19), json!(20));
    let mut lifts = hills.clone();
    lifts["assets"]["step"] = json!({"size": [4, 0.5, 4], "pivot": [1, 0.5], "states": {
        "up": {"offset": [0, 1.5, 0], "seconds": 8},
        "aside": {"offset": [3, 0.25, -1], "rotation": 70, "seconds": 12, "curve": [[0.2, 0.1], [0.5, 0.9]]},
    }});
    lifts["assets"]["wall"]["colliders"] =
        json!({"play": {"size": [1, 2, 0.25], "offset": [1, -0.5, 0.25]}});
    let kinds = json!({"rock": {"solid": true}, "grass": {}});
    let tilemap = |size| json!({"terrain": {"kind": "tilemap", "size": size, "tiles": kinds}});
    [
        walk("hills", hills.clone(), [0.5, 0.5], 0, 0.0),
        walk("tiles", hills.clone(), [32.5, 32.5], 50, 0.0),
        walk("rotated tiles", hills.clone(), [0.5, 0.5], 50, 1.0),
        walk("far negative coordinates", hills, [-639_999_999.5, -95.5], 50, 1.0),
        walk("several strides a tick", fast, [-31.5, 0.5], 50, 1.0),
        walk("moving tiles", lifts, [-15.5, -15.5], 40, 1.0),
        walk("an endless tilemap", tilemap(json!(null)), [-15.5, -15.5], 0, 0.0),
        walk("a bounded tilemap", tilemap(json!([5, 7])), [0.0, 0.0], 0, 0.0),
    ]
}

/// Characters that differ by about as much as the comparison allows.
fn comparison(rng: &mut Rng) -> Value {
    let [server, predicted, neighbour] = [(); 3].map(|()| Character {
        position: [rng.i64(-3..3), 1000, -7000],
        motion: Motion {
            yaw: 1000 + rng.i64(-9..9) - 6283 * rng.i64(0..2),
            vertical_speed: rng.i64(-3..3),
            pushes: rng.i64(0..6) / 5,
        },
    });
    let classes = Component::ALL.map(|component| {
        let neighbours = [Sample::from(&neighbour)].into_iter();
        (component.name(), component.classify(&(&server).into(), &(&predicted).into(), neighbours))
    });
    let characters = [server, predicted, neighbour].each_ref().map(describe);
    json!({"kind": "comparison", "characters": characters, "classes": classes})
}

fn request(json: &str) -> Value {
    let message = ClientMessage::decode(Encoding::Json, json.as_bytes()).unwrap();
    let bytes = base64(|out| message.encode(Encoding::Binary, out));
    json!({"kind": "request", "json": json, "bytes": bytes})
}

/// A run of changes to three entities, each with the whole entities as the JSON encoding gives them.
fn states(rng: &mut Rng, protocol: Protocol) -> Vec<Value> {
    let ids = [5_000_000_000, 5_000_000_001, 7].map(EntityId);
    let mut olds = ids.map(|_| None::<EntitySnapshot>);
    let state = |tick: u64| {
        let removed = if tick.is_multiple_of(10) { &ids[..] } else { &[] };
        let mut entries = Entries::default();
        let mut wholes = Entries::default();
        entries.start(protocol);
        let change = rng.u8(..8);
        let axis = rng.usize(..3);
        let name = ["é", "\u{feff}id"][rng.usize(..2)];
        for (id, old) in ids.into_iter().zip(&mut olds) {
            let mut new = old.clone().unwrap_or_default();
            new.position[axis] = rng.i64(-1_000_000_000_000..1_000_000_000_000);
            let motion = new.motion.get_or_insert_default();
            match change {
                0 => motion.yaw = rng.i64(-6283..6283),
                1 => {
                    motion.vertical_speed = rng.i64(-50_000..0);
                    motion.pushes += 1;
                }
                2 => new.rotation = Some([0; 4].map(|_| rng.i64(-1000..=1000))),
                3 => new.components.set(name, json!([tick])),
                4 => new.components.set(name, json!(rng.i64(-(1 << 52)..1 << 52))),
                5 => new.components.set(name, json!(rng.f64())),
                6 => new.components.set(name, json!(tick)),
                _ => new.components.set(name, Value::Null),
            }
            entries.add_change(id, old.as_ref().filter(|_| removed.is_empty()), &new);
            wholes.add_change(id, None, &new);
            *old = Some(new);
        }
        let header = StateHeader { epoch: 3, tick, ack: rng.u64(..1 << 50) };
        let bytes = base64(|out| entries.write_message(out, header, removed));
        let mut json = Vec::new();
        wholes.write_message(&mut json, header, &[]);
        let json: Value = serde_json::from_slice(&json).unwrap();
        json!({"kind": protocol.name(), "bytes": bytes, "tick": tick, "ack": header.ack, "entities": json["entities"]})
    };
    (0..30).map(state).collect()
}

#[test]
fn the_committed_vectors_are_what_rust_computes() {
    let rng = &mut Rng::with_seed(1);
    let requests = [
        r#"{"type":"input","seq":1,"move":[0,0]}"#,
        r#"{"type":"input","seq":5000000000,"move":[0.1,-1],"yaw":-2.3,"jump":true}"#,
        r#"{"type":"input","seq":128,"move":[1,0],"yaw":0,"data":{"aim":["é",1]}}"#,
        r#"{"type":"input","seq":9,"move":[1,0],"data":1,"seenTick":70000.25,"stepTick":70009}"#,
        r#"{"type":"action","id":7,"name":"roll","args":{"sides":6}}"#,
        r#"{"type":"command","name":"wave"}"#,
    ];
    let mut vectors = Vec::from(walks());
    vectors.extend((0..60).map(|_| comparison(rng)));
    vectors.extend(requests.map(request));
    vectors.extend(states(rng, Protocol::V1));
    vectors.extend(states(rng, Protocol::V2));
    let text: String = vectors.iter().map(|vector| format!("{vector}\n")).collect();

    if std::env::var_os("UPDATE_GENERATED").is_some() {
        std::fs::write(PATH, &text).unwrap();
    }
    assert!(
        std::fs::read_to_string(PATH).unwrap() == text,
        "the vectors are stale: run this test with UPDATE_GENERATED=1, then make `npm test` pass"
    );
}
