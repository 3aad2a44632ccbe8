//! Holds the session to the transcripts that every client must pass. `docs/protocol.md` describes their steps.

use std::time::Duration;

use room_client::{ActionError, Controls, Encoding, Event, Session};
use serde_json::{Map, Value, json};

struct Run {
    session: Session,
    now: Duration,
    sent: Vec<Value>,
    answers: Vec<Value>,
    /// The name that the session has given itself.
    name: String,
}

/// Whether `actual` has all that `expected` has. A key that is missing counts as `null`.
fn has_all(actual: &Value, expected: &Value) -> bool {
    match (actual, expected) {
        (Value::Object(_), Value::Object(keys)) => {
            keys.iter().all(|(key, value)| has_all(&actual[key], value))
        }
        _ => is_same(actual, expected, has_all),
    }
}

/// JSON does not tell 1 from 1.0.
fn is_equal(actual: &Value, expected: &Value) -> bool {
    match (actual, expected) {
        (Value::Object(own), Value::Object(keys)) => {
            own.len() == keys.len() && keys.iter().all(|(key, value)| is_equal(&actual[key], value))
        }
        _ => is_same(actual, expected, is_equal),
    }
}

fn is_same(actual: &Value, expected: &Value, compare: fn(&Value, &Value) -> bool) -> bool {
    match (actual, expected) {
        (Value::Array(own), Value::Array(items)) => {
            own.len() == items.len() && own.iter().zip(items).all(|(a, b)| compare(a, b))
        }
        (Value::Number(a), Value::Number(b)) => a.as_f64() == b.as_f64(),
        _ => actual == expected,
    }
}

impl Run {
    fn take(&mut self, step: &Value) -> Result<(), String> {
        let (kind, given) =
            step.as_object().unwrap().iter().find(|(key, _)| *key != "why").unwrap();
        let name = given["name"].as_str().unwrap_or_default();
        let check = |actual: Value, matches: fn(&Value, &Value) -> bool| {
            if matches(&actual, given) { Ok(()) } else { Err(format!("it is {actual}")) }
        };
        match kind.as_str() {
            "receive" => {
                let message = given.to_string().replace("$session", &self.name);
                let result = self.session.handle_message(message.as_bytes(), self.now);
                if result.is_err() != (step["fails"] == true) {
                    return Err(format!("it gives {result:?}"));
                }
            }
            "act" => drop(self.session.act(name, given["args"].clone()).unwrap()),
            "command" => self.session.command(name, given["args"].clone()).unwrap(),
            "input" => {
                let movement = serde_json::from_value(given["move"].clone()).unwrap();
                self.session.input(Controls { movement, ..Controls::default() });
            }
            "disconnect" => self.session.handle_disconnect(),
            "wait" => self.now += Duration::from_millis(given.as_u64().unwrap()),
            "sends" => check(std::mem::take(&mut self.sent).into(), has_all)?,
            "answers" => check(std::mem::take(&mut self.answers).into(), is_equal)?,
            "has" => {
                let describe = |key: &String| (key.clone(), self.describe(key));
                check(given.as_object().unwrap().keys().map(describe).collect(), is_equal)?;
            }
            _ => panic!("`{kind}` is no step"),
        }
        self.poll();
        Ok(())
    }

    fn poll(&mut self) {
        while let Some(message) = self.session.poll_message(self.now) {
            let message: Value = serde_json::from_slice(&message).unwrap();
            if let Some(name) = message["session"].as_str() {
                self.name = name.into();
            }
            self.sent.push(message);
        }
        while let Some(event) = self.session.poll_event(self.now) {
            let Event::Answer { outcome, .. } = event else { continue };
            self.answers.push(match outcome {
                Ok(result) => json!({"result": result}),
                Err(ActionError::Rejected { code, .. }) => json!({"code": code}),
                Err(ActionError::Dropped) => json!({"code": "dropped"}),
                Err(other) => panic!("{other}"),
            });
        }
    }

    fn describe(&self, key: &str) -> Value {
        let session = &self.session;
        match key {
            "tiles" => session.tiles().map(|tile| json!(tile.id)).collect(),
            "tileStates" => {
                let states = session
                    .tiles()
                    .filter_map(|tile| Some((tile.id.to_string(), session.tile_state(tile.id)?)));
                states.collect()
            }
            "entities" => {
                let describe =
                    |(id, entity): (&room_client::EntityId, &room_client::EntityState)| {
                        let mut keys = Map::from_iter((*entity.components).clone());
                        keys.insert("position".into(), json!(entity.metres()));
                        (id.to_string(), keys)
                    };
                session.entities().iter().map(describe).collect()
            }
            "position" => {
                json!(session.position(session.welcome().unwrap().entity.unwrap(), self.now))
            }
            "mismatches" => session.prediction().mismatches.into(),
            _ => panic!("a client has no `{key}`"),
        }
    }
}

#[test]
fn the_session_follows_every_transcript() {
    let files = std::fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/transcripts")).unwrap();
    let paths: Vec<_> = files.map(|file| file.unwrap().path()).collect();
    assert!(!paths.is_empty());
    for path in paths {
        let transcript: Value = serde_json::from_slice(&std::fs::read(&path).unwrap()).unwrap();
        let session = Session::new(Encoding::Json, || Duration::ZERO);
        let mut run = Run {
            session,
            now: Duration::ZERO,
            sent: Vec::new(),
            answers: Vec::new(),
            name: String::new(),
        };
        for step in transcript["steps"].as_array().unwrap() {
            run.take(step)
                .unwrap_or_else(|problem| panic!("{}: at {step}, {problem}", path.display()));
        }
    }
}
