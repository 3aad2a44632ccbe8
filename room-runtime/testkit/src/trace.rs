//! What can be seen of a stage after each step, so that two runs of one test can be compared.

use std::collections::BTreeMap;

use rooms::state_record;
use serde_json::{Value, json};

use crate::orders::Outcome;
use crate::stage::Stage;

const SHOWN_CHARS_MAX: usize = 200;

pub(crate) struct Step {
    /// The test's stack when it gave the order.
    pub stack: String,
    /// Each thing that can be seen, by the name that its author knows it by. What a step gave comes first.
    pub seen: Vec<(String, Value)>,
}

impl Step {
    pub(crate) fn record(stage: &mut Stage, outcome: &Outcome, stack: String) -> Self {
        let answer = match outcome {
            Ok(result) => result.clone(),
            Err(refusal) => json!({"rejected": refusal.code}),
        };
        let mut seen = vec![("the result".to_owned(), answer)];
        for room in stage.shelf().rooms() {
            let state = state_record::read(stage.shelf().records(room)).unwrap_or_default();
            let state = serde_json::from_slice(&wire::json::well_formed(state.as_bytes()));
            seen.push((format!("in {room}, room.state"), state.unwrap_or_default()));
            seen.push((
                format!("in {room}, room.objects()"),
                without_poses(stage.shelf().data(room).objects()),
            ));
        }
        for actor in stage.cast().actors() {
            let mut received = actor.received.clone();
            // A welcome tells again of the sounds that are playing.
            received.events.retain(|event| event["name"] != "engine.sound");
            seen.push((actor.join.player.to_string(), json!(received)));
        }
        seen.push(("webhooks".into(), stage.post().webhooks().into()));

        let numbers = stage.post().ids().zip(1..).collect();
        seen.iter_mut().for_each(|(_, value)| number_mail(value, &numbers));
        Self { stack, seen }
    }

    /// The first thing that differs, what it is here, and what it is in `other`.
    pub(crate) fn compare(&self, other: &Self) -> Option<[String; 3]> {
        let find = |step: &Self, name: &str| {
            step.seen.iter().find(|(other, _)| other == name).map(|(_, value)| value.clone())
        };
        self.seen.iter().chain(&other.seen).find_map(|(name, _)| {
            find_difference(name.clone(), find(self, name).as_ref(), find(other, name).as_ref())
        })
    }
}

/// A restored body loses its solver's memory, and so goes on slightly differently.
fn without_poses(mut objects: Vec<Value>) -> Value {
    for object in objects.iter_mut().filter_map(Value::as_object_mut) {
        if object.contains_key("physics") {
            object.retain(|name, _| !["position", "rotation"].contains(&name.as_str()));
        }
    }
    objects.into()
}

/// A message's id is random, so it is replaced by its place among all messages.
fn number_mail(value: &mut Value, numbers: &BTreeMap<&str, usize>) {
    let numbered = |text: &str| {
        numbers.get(text).map_or_else(|| text.to_owned(), |number| format!("message {number}"))
    };
    match value {
        Value::String(text) => *text = numbered(text),
        Value::Array(items) => items.iter_mut().for_each(|item| number_mail(item, numbers)),
        Value::Object(fields) => {
            *fields = std::mem::take(fields)
                .into_iter()
                .map(|(key, field)| (numbered(&key), field))
                .collect();
            fields.values_mut().for_each(|field| number_mail(field, numbers));
        }
        Value::Null | Value::Bool(_) | Value::Number(_) => {}
    }
}

fn find_difference(path: String, a: Option<&Value>, b: Option<&Value>) -> Option<[String; 3]> {
    match (a, b) {
        _ if a == b => None,
        (Some(Value::Object(a)), Some(Value::Object(b))) => a
            .keys()
            .chain(b.keys())
            .find_map(|key| find_difference(format!("{path}.{key}"), a.get(key), b.get(key))),
        (Some(Value::Array(a)), Some(Value::Array(b))) => {
            (0..a.len().max(b.len())).find_map(|index| {
                find_difference(format!("{path}[{index}]"), a.get(index), b.get(index))
            })
        }
        _ => Some([path, shown(a), shown(b)]),
    }
}

fn shown(value: Option<&Value>) -> String {
    value
        .map_or("missing".into(), |value| value.to_string().chars().take(SHOWN_CHARS_MAX).collect())
}
