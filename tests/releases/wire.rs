//! A released client's bytes get the answers that they got from its own release.
//!
//! A transcript has one step a line: what was sent, and what came back. JSON stands as it is, and
//! packed messages in base64.

use std::net::TcpStream;
use std::time::{Duration, Instant};

use base64::prelude::{BASE64_STANDARD, Engine};
use tokio_tungstenite::tungstenite::{Message, WebSocket};
use wire::{ClientMessage, Encoding};

use crate::harness::*;
use crate::{Release, assert_extends};

/// While recording, what has not come after this long never will.
const STEP_TIME: Duration = Duration::from_secs(1);
const HILLS: &str = "export const apiVersion = 1;
    export const place = { terrain: { kind: 'heightfield' }, viewDistance: 8 };
    export const onJoin = (player, room) => player.id === 'scout' && room.reject('no');
    export const heightAt = ({ x, z }) => (x > 8 ? (x + z) / 4 : 0);";

/// Each transcript's game, and its encoding.
const TRANSCRIPTS: [(&str, Encoding); 4] = [
    ("game", Encoding::Json),
    ("game", Encoding::Binary),
    ("hills", Encoding::Json),
    ("hills", Encoding::Binary),
];

fn file_name(game: &str, encoding: Encoding) -> String {
    format!("wire-{game}-{}.jsonl", encoding.subprotocol())
}

fn script(game: &str) -> Vec<Value> {
    let action = |id: u64, name: &str, args: Value| json!({"type": "action", "id": id, "name": name, "args": args});
    let eval = |id, code: &str| action(id, "eval", json!(code));
    let input = json!({"type": "input", "seq": 300, "move": [0.5, -1], "yaw": 2, "data": [1]});
    if game == "hills" {
        return vec![input];
    }
    vec![
        input,
        action(1, "engine.place", place_at(1, 20, 3)),
        action(2, "engine.undo", Value::Null),
        action(3, "engine.delete", json!({"ids": ["9"]})),
        action(9, "engine.redo", Value::Null),
        eval(4, "room.spawn({ position: [1, 2, 3], rotation: [0, 1, 0, 0], label: '語' }).id"),
        eval(5, "room.objects('label')[0].set({ label: null, health: 3, position: [1, 2, 4] })"),
        eval(6, "room.objects('health')[0].remove()"),
        eval(7, "room.emit('gong', { loud: true }); room.state.shown = [1]"),
        eval(8, "room.playSound('wind', { loop: true })"),
        eval(9, "room.reject('no', 'not now')"),
        json!({"type": "command", "name": "wave"}),
        eval(10, "room.kick(player, 'bye')"),
    ]
}

/// The player's socket, and the fleet behind it.
struct Table {
    socket: WebSocket<TcpStream>,
    _up: Up,
}

/// What came back in one step. Only the order within each list is promised.
#[derive(Default)]
struct Answers {
    states: Vec<Value>,
    chunks: Vec<Value>,
    others: Vec<Value>,
}

impl Table {
    fn open(release: &Release, game: &str, encoding: Encoding) -> Self {
        let site = release.site();
        site.write("hills/game.js", HILLS);
        let up = site.into_up(&format!("{game} --instances 1 --spares 0"));
        // A first player waits only so long for the ground, so a scout has it built beforehand.
        up.connect("r", "scout").closed();
        until("the ground", || up.inspect("r")["chunks"].as_u64() >= Some(9));
        let offer = [("Sec-WebSocket-Protocol", encoding.subprotocol())];
        let socket = Player::connect(&up.play, &raw::join_path("r", "ada"), &offer).socket;
        Self { socket, _up: up }
    }

    fn send(&mut self, sent: &Value, encoding: Encoding) {
        let Some(sent) = sent.as_str() else { return };
        let message = match encoding {
            Encoding::Json => Message::text(sent),
            Encoding::Binary => Message::binary(BASE64_STANDARD.decode(sent).unwrap()),
        };
        self.socket.send(message).unwrap();
    }

    fn read_until(&mut self, is_done: impl Fn(&Answers) -> bool) -> Value {
        let (mut answers, start) = (Answers::default(), Instant::now());
        while !is_done(&answers) && start.elapsed() < TIMEOUT {
            match self.socket.read().unwrap() {
                Message::Text(text) => answers.add_json(text.as_bytes()),
                Message::Binary(bytes) => answers.add_binary(&bytes),
                Message::Close(Some(frame)) => {
                    let (code, reason) = (u16::from(frame.code), frame.reason.as_str());
                    answers.others.push(json!({"close": code, "reason": reason}));
                    // Whether a state comes between a kick and its close depends on the store's speed.
                    answers.states.clear();
                    break;
                }
                _ => {}
            }
        }
        answers.chunks.sort_by_key(Value::to_string);
        json!({"states": answers.states, "chunks": answers.chunks, "others": answers.others})
    }
}

impl Answers {
    fn len(&self) -> usize {
        self.states.len() + self.chunks.len() + self.others.len()
    }

    fn add_json(&mut self, text: &[u8]) {
        let mut message: Value = serde_json::from_slice(text).unwrap();
        // These differ from run to run.
        for key in ["tick", "incarnation"] {
            if let Some(value) = message.get_mut(key) {
                *value = json!(value.is_number());
            }
        }
        match message["type"].as_str().unwrap() {
            "state" if message["entities"] == json!([]) && message["removed"] == json!([]) => {}
            "state" => self.states.push(message),
            "chunk" => self.chunks.push(message),
            _ => self.others.push(message),
        }
    }

    fn add_binary(&mut self, bytes: &[u8]) {
        match bytes {
            [0, json @ ..] => self.add_json(json),
            [raw::STATE_V1, epoch, rest @ ..] => {
                let (ack, changes) = split_number(split_number(rest).1);
                if changes != [0] {
                    let changes = BASE64_STANDARD.encode(changes);
                    self.states.push(json!({"epoch": epoch, "ack": ack, "changes": changes}));
                }
            }
            _ => self.chunks.push(json!(BASE64_STANDARD.encode(bytes))),
        }
    }
}

/// The bytes of the LEB128 number at the front, and the rest.
fn split_number(bytes: &[u8]) -> (&[u8], &[u8]) {
    bytes.split_at(bytes.iter().position(|byte| *byte < 0x80).unwrap() + 1)
}

fn as_sent(message: &Value, encoding: Encoding) -> Value {
    let text = message.to_string();
    if encoding == Encoding::Json {
        return json!(text);
    }
    let mut bytes = Vec::new();
    ClientMessage::decode(Encoding::Json, text.as_bytes()).unwrap().encode(encoding, &mut bytes);
    json!(BASE64_STANDARD.encode(bytes))
}

pub(crate) fn record(release: &Release) {
    for (game, encoding) in TRANSCRIPTS {
        let mut table = Table::open(release, game, encoding);
        let messages = script(game).into_iter().map(|message| as_sent(&message, encoding));
        let steps = [Value::Null].into_iter().chain(messages).map(|sent| {
            table.send(&sent, encoding);
            let start = Instant::now();
            let got = table.read_until(|answers| answers.len() > 0 && start.elapsed() > STEP_TIME);
            format!("{}\n", json!({"sent": sent, "got": got}))
        });
        release.write(&file_name(game, encoding), steps.collect::<String>());
    }
}

#[test]
fn a_released_clients_bytes_get_the_answers_that_they_got() {
    for release in Release::all() {
        for (game, encoding) in TRANSCRIPTS {
            let (mut table, name) =
                (Table::open(&release, game, encoding), file_name(game, encoding));
            for (line, number) in release.text(&name).lines().zip(1..) {
                let step: Value = serde_json::from_str(line).unwrap();
                let count = |list: &str| step["got"][list].as_array().unwrap().len();

                table.send(&step["sent"], encoding);
                let got = table.read_until(|answers| {
                    answers.states.len() >= count("states")
                        && answers.chunks.len() >= count("chunks")
                        && answers.others.len() >= count("others")
                });

                assert_extends(&got, &step["got"], &format!("{name}:{number}"));
            }
        }
    }
}
