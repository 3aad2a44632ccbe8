//! A player who speaks the JSON protocol by hand, and checks the order of everything that arrives.

use std::collections::BTreeMap;
use std::net::TcpStream;
use std::time::Instant;

use tokio_tungstenite::tungstenite::{self, ClientRequestBuilder, Message, WebSocket};

use super::{Http, TIMEOUT, Value, json};

/// The arguments of an `engine.place` of one tile.
pub(crate) fn place_at(x: impl Into<f64>, y: impl Into<f64>, z: impl Into<f64>) -> Value {
    json!({"tiles": [{"asset": "stone", "position": [x.into(), y.into(), z.into()]}]})
}

pub(crate) struct Player {
    pub(crate) socket: WebSocket<TcpStream>,
    /// The subprotocol that the edge chose.
    pub(crate) protocol: Option<String>,
    pub(crate) welcome: Value,
    pub(crate) tiles: BTreeMap<String, Value>,
    pub(crate) entities: BTreeMap<String, Value>,
    pub(crate) chunks: BTreeMap<[i64; 2], Value>,
    pub(crate) view: Value,
    /// Every `event` so far.
    pub(crate) events: Vec<Value>,
    pub(crate) last_action: u64,
    last_input: u64,
    last_commit: u64,
    last_state: (u64, u64),
    /// Since the last welcome: whether the board is complete, and whether a state has come.
    progress: (bool, bool),
}

fn text(value: &Value) -> String {
    value.as_str().unwrap().into()
}

fn list(value: &Value) -> &[Value] {
    value.as_array().unwrap()
}

impl Player {
    #[track_caller]
    pub(crate) fn connect(edge: &Http, path: &str, headers: &[(&str, &str)]) -> Self {
        let stream = TcpStream::connect(edge.address()).unwrap();
        stream.set_read_timeout(Some(TIMEOUT)).unwrap();
        stream.set_nodelay(true).unwrap();
        let request =
            ClientRequestBuilder::new(format!("ws://{}{path}", edge.address()).parse().unwrap());
        let request = headers
            .iter()
            .fold(request, |request, (name, value)| request.with_header(*name, *value));
        let (socket, response) = tungstenite::client(request, stream).unwrap();
        let protocol = response
            .headers()
            .get("sec-websocket-protocol")
            .map(|name| name.to_str().unwrap().into());
        Self {
            socket,
            protocol,
            welcome: Default::default(),
            tiles: Default::default(),
            entities: Default::default(),
            chunks: Default::default(),
            view: Default::default(),
            events: Default::default(),
            last_action: Default::default(),
            last_input: Default::default(),
            last_commit: Default::default(),
            last_state: Default::default(),
            progress: Default::default(),
        }
    }

    pub(crate) fn send(&mut self, message: Value) {
        self.socket.send(Message::text(message.to_string())).unwrap();
    }

    /// The next message, or the close code. A socket that ends without one gives 1006.
    pub(crate) fn read(&mut self) -> Result<Value, (u16, String)> {
        loop {
            match self.socket.read() {
                Ok(Message::Text(text)) => {
                    return Ok(serde_json::from_str(&text)
                        .inspect(|message| self.apply(message))
                        .unwrap());
                }
                Ok(Message::Close(Some(frame))) => {
                    return Err((frame.code.into(), frame.reason.to_string()));
                }
                Ok(_) => {}
                Err(error) => return Err((1006, error.to_string())),
            }
        }
    }

    /// Reads until a message is the wanted one.
    #[track_caller]
    pub(crate) fn read_until(
        &mut self,
        what: &str,
        mut wanted: impl FnMut(&Self, &Value) -> bool,
    ) -> Value {
        let deadline = Instant::now() + TIMEOUT;
        loop {
            match self.read() {
                Ok(message) if wanted(self, &message) => return message,
                Ok(_) => assert!(Instant::now() < deadline, "timed out waiting for {what}"),
                Err(close) => panic!("closed with {close:?} while waiting for {what}"),
            }
        }
    }

    #[track_caller]
    pub(crate) fn next(&mut self, kind: &str) -> Value {
        self.read_until(kind, |_, message| message["type"] == kind)
    }

    /// The data of the first event of a name, whether it has come already or not.
    #[track_caller]
    pub(crate) fn event(&mut self, name: &str) -> Value {
        let find = |player: &Self| player.events.iter().position(|event| event["name"] == name);
        if find(self).is_none() {
            self.read_until(name, |player, _| find(player).is_some());
        }
        self.events.remove(find(self).unwrap())["data"].take()
    }

    /// Waits for the next welcome, its board and its first state.
    #[track_caller]
    pub(crate) fn await_move(&mut self) -> Value {
        let welcome = self.next("welcome");
        self.next("state");
        welcome
    }

    /// Reads until the next welcome, or else gives the close.
    pub(crate) fn read_until_move_or_close(&mut self) -> Result<(), (u16, String)> {
        while self.read()?["type"] != "welcome" {}
        Ok(())
    }

    #[track_caller]
    pub(crate) fn closed(&mut self) -> (u16, String) {
        let deadline = Instant::now() + TIMEOUT;
        loop {
            match self.read() {
                Ok(_) => assert!(Instant::now() < deadline, "timed out waiting for a close"),
                Err(close) => return close,
            }
        }
    }

    pub(crate) fn send_action(&mut self, name: &str, args: Value) -> u64 {
        self.last_action += 1;
        self.send(json!({"type": "action", "id": self.last_action, "name": name, "args": args}));
        self.last_action
    }

    #[track_caller]
    pub(crate) fn answer(&mut self, id: u64) -> Value {
        self.read_until("an answer", |player, message| {
            message["id"] == id
                && (message["type"] == "rejected"
                    || message["playerId"] == player.welcome["playerId"])
        })
    }

    /// Gives the `commit` or the `rejected`.
    #[track_caller]
    pub(crate) fn try_act(&mut self, name: &str, args: Value) -> Value {
        let id = self.send_action(name, args);
        self.answer(id)
    }

    /// Gives the `commit`.
    #[track_caller]
    pub(crate) fn act(&mut self, name: &str, args: Value) -> Value {
        let answer = self.try_act(name, args);
        assert_eq!(answer["type"], "commit", "{answer}");
        answer
    }

    pub(crate) fn send_input(&mut self, mut input: Value) -> u64 {
        self.last_input += 1;
        (input["type"], input["seq"]) = (json!("input"), json!(self.last_input));
        self.send(input);
        self.last_input
    }

    /// Walks for some ticks, and waits until the room has applied them.
    #[track_caller]
    pub(crate) fn walk(&mut self, direction: [f64; 2], ticks: usize) {
        for batch in vec![(); ticks].chunks(30) {
            let last = batch.iter().map(|()| self.send_input(json!({"move": direction}))).max();
            self.read_until("an ack", |_, message| message["ack"].as_u64() >= last);
        }
    }

    /// Of this player's character.
    pub(crate) fn position(&self) -> [f64; 3] {
        serde_json::from_value(self.entities[&text(&self.welcome["entity"])]["position"].clone())
            .unwrap()
    }

    fn apply(&mut self, message: &Value) {
        let number = |key: &str| message[key].as_u64().unwrap();
        match message["type"].as_str().unwrap() {
            "welcome" => {
                (self.tiles, self.entities, self.chunks, self.progress) = Default::default();
                (self.welcome, self.last_commit, self.last_action) =
                    (message.clone(), number("commit"), number("lastAction"));
            }
            "board" => {
                let is_explored = self.progress.1 && self.welcome["place"]["fog"] == true;
                assert!(
                    is_explored || self.progress == (false, false),
                    "a board page out of order"
                );
                self.tiles.extend(
                    list(&message["tiles"]).iter().map(|tile| (text(&tile["id"]), tile.clone())),
                );
                self.progress.0 = message["last"] == true;
            }
            "state" => {
                let at = (number("epoch"), number("tick"));
                assert!(
                    self.progress.0 && at > self.last_state,
                    "state {at:?} after {:?}",
                    self.last_state
                );
                (self.last_state, self.progress.1) = (at, true);
                list(&message["removed"])
                    .iter()
                    .for_each(|id| drop(self.entities.remove(&text(id)).unwrap()));
                for entry in list(&message["entities"]) {
                    let known = self
                        .entities
                        .entry(text(&entry["id"]))
                        .or_insert(json!({}))
                        .as_object_mut()
                        .unwrap();
                    known.extend(entry.as_object().unwrap().clone());
                    known.retain(|_, value| !value.is_null());
                }
            }
            "commit" => {
                assert!(
                    self.progress.1 && number("seq") == self.last_commit + 1,
                    "{message} after commit {}",
                    self.last_commit
                );
                self.last_commit += 1;
                list(&message["removed"])
                    .iter()
                    .for_each(|id| drop(self.tiles.remove(&text(id)).unwrap()));
                self.tiles.extend(
                    list(&message["added"]).iter().map(|tile| (text(&tile["id"]), tile.clone())),
                );
            }
            "chunk" => drop(self.chunks.insert(
                serde_json::from_value(message["chunk"].clone()).unwrap(),
                message.clone(),
            )),
            "view" => self.view = message["data"].clone(),
            "event" => self.events.push(message.clone()),
            _ => {}
        }
    }
}
