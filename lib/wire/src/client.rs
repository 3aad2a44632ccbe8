//! Messages from a client. Decoding enforces the limits on their shape.

use std::sync::Arc;

use serde::{Deserialize, Serialize};
use serde_json::Value;
use serde_json::value::RawValue;

use crate::close::{self, Close};
use crate::encoding::{Encoding, malformed, tag, write_json};
use crate::json::{Whole, well_formed};
use crate::limits;
use crate::varint::{Reader, write_unsigned};

/// The bits of a packed input's flags.
const JUMP: u8 = 1;
const HAS_YAW: u8 = 2;
const HAS_DATA: u8 = 4;
const HAS_SEEN_TICK: u8 = 8;
const HAS_STEP_TICK: u8 = 16;
/// In place of `HAS_DATA` when ticks come before the data, which an older instance would take for JSON.
const HAS_DATA_AFTER_TICKS: u8 = 32;
/// A packed `seenTick` counts in these parts of a tick.
const SEEN_TICK_PARTS: f64 = 64.0;

/// Anything that a client may send.
#[derive(Debug, Clone, Serialize)]
#[serde(tag = "type", rename_all = "camelCase")]
pub enum ClientMessage {
    Input(Input),
    Action(Action),
    Command(Command),
}

/// One tick of movement.
#[derive(Debug, Clone, Default, Serialize)]
pub struct Input {
    /// Rises with each input.
    pub seq: u64,
    /// Along the world's x and z axes. The mover clamps it to length 1.
    #[serde(rename = "move")]
    pub movement: [f64; 2],
    /// Where the character faces, in radians.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub yaw: Option<f64>,
    /// Whether to jump, if on the ground.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub jump: bool,
    /// Passed to the game's `move` and `onInput`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub data: Option<Box<RawValue>>,
    /// The tick at which the client says that it was drawing other entities.
    #[serde(rename = "seenTick", skip_serializing_if = "Option::is_none")]
    pub seen_tick: Option<f64>,
    /// The tick at which the client has taken moving tiles to be, when it predicted this step.
    #[serde(rename = "stepTick", skip_serializing_if = "Option::is_none")]
    pub step_tick: Option<u64>,
}

/// A durable request, applied exactly once.
#[derive(Debug, Clone, Serialize)]
pub struct Action {
    /// One more than this player's previous action.
    pub id: u64,
    pub name: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub args: Option<Box<RawValue>>,
    /// Tells this client's actions from those of the player's other devices and tabs. It is empty
    /// if the client names none, and `None` if it gives something that is no name.
    #[serde(skip_serializing_if = "is_unnamed")]
    pub session: Option<Arc<str>>,
}

fn is_unnamed(session: &Option<Arc<str>>) -> bool {
    session.as_deref().is_none_or(str::is_empty)
}

fn read_session(given: Option<Value>) -> Option<Arc<str>> {
    match given {
        None => Some(Arc::default()),
        Some(Value::String(name)) if name.len() <= limits::SESSION_BYTES => Some(name.into()),
        Some(_) => None,
    }
}

/// A request that is neither saved nor answered.
#[derive(Debug, Clone, Serialize)]
pub struct Command {
    pub name: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub args: Option<Box<RawValue>>,
}

/// The keys of every message at once: serde cannot keep raw JSON inside a tagged enum.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Fields {
    r#type: Kind,
    seq: Option<Whole>,
    r#move: Option<[f64; 2]>,
    yaw: Option<f64>,
    jump: Option<bool>,
    data: Option<Box<RawValue>>,
    id: Option<Whole>,
    name: Option<String>,
    args: Option<Box<RawValue>>,
    /// An older client may use the keys from here on for something else, so no value is refused.
    session: Option<Value>,
    seen_tick: Option<Value>,
    step_tick: Option<Value>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
enum Kind {
    Input,
    Action,
    Command,
}

impl ClientMessage {
    /// Appends the message.
    pub fn encode(&self, encoding: Encoding, out: &mut Vec<u8>) {
        match (self, encoding) {
            (Self::Input(input), Encoding::Binary) => input.pack(out),
            _ => encoding.write_plain(out, self),
        }
    }

    /// Reads one message, or says how to close its sender.
    pub fn decode(encoding: Encoding, message: &[u8]) -> Result<Self, Close> {
        let decoded = match encoding.split_tag(message)? {
            (tag::JSON, body) => Self::from_json(body)?,
            (tag::INPUT, body) => Self::Input(Input::unpack(body)?),
            (tag, _) => return Err(malformed(format_args!("unknown tag {tag}"))),
        };
        match &decoded {
            Self::Input(Input { data: Some(data), .. })
                if data.get().len() > limits::INPUT_DATA_BYTES =>
            {
                let reason = format!("input data is over {} bytes", limits::INPUT_DATA_BYTES);
                Err(Close::new(close::TOO_BIG, reason))
            }
            Self::Action(Action { name, .. }) | Self::Command(Command { name, .. })
                if name.len() > limits::NAME_BYTES =>
            {
                Err(malformed(format_args!("`name` is over {} bytes", limits::NAME_BYTES)))
            }
            _ => Ok(decoded),
        }
    }

    fn from_json(json: &[u8]) -> Result<Self, Close> {
        check_depth(json)?;
        // Serde would also read a struct from an array.
        if json.trim_ascii_start().first() != Some(&b'{') {
            return Err(malformed("expected a JSON object"));
        }
        let fields: Fields = serde_json::from_slice(&well_formed(json)).map_err(malformed)?;
        let missing = |key: &str| malformed(format_args!("`{key}` is missing"));
        Ok(match fields.r#type {
            Kind::Input => Self::Input(Input {
                seq: fields.seq.ok_or_else(|| missing("seq"))?.0,
                movement: fields.r#move.ok_or_else(|| missing("move"))?,
                yaw: fields.yaw,
                jump: fields.jump.unwrap_or(false),
                data: fields.data,
                seen_tick: fields.seen_tick.and_then(|tick| tick.as_f64()),
                step_tick: fields.step_tick.and_then(|tick| Some(tick.as_f64()? as u64)),
            }),
            Kind::Action => Self::Action(Action {
                id: fields.id.ok_or_else(|| missing("id"))?.0,
                name: fields.name.ok_or_else(|| missing("name"))?,
                args: fields.args,
                session: read_session(fields.session),
            }),
            Kind::Command => Self::Command(Command {
                name: fields.name.ok_or_else(|| missing("name"))?,
                args: fields.args,
            }),
        })
    }
}

impl Input {
    fn pack(&self, out: &mut Vec<u8>) {
        let mut flags = 0;
        if self.jump {
            flags |= JUMP;
        }
        if self.yaw.is_some() {
            flags |= HAS_YAW;
        }
        if self.seen_tick.is_some() {
            flags |= HAS_SEEN_TICK;
        }
        if self.step_tick.is_some() {
            flags |= HAS_STEP_TICK;
        }
        if self.data.is_some() {
            let has_ticks = flags & (HAS_SEEN_TICK | HAS_STEP_TICK) != 0;
            flags |= if has_ticks { HAS_DATA_AFTER_TICKS } else { HAS_DATA };
        }
        out.extend_from_slice(&[tag::INPUT, flags]);
        write_unsigned(out, self.seq);
        for number in self.movement.into_iter().chain(self.yaw) {
            out.extend_from_slice(&(number as f32).to_le_bytes());
        }
        let seen_parts = self.seen_tick.map(|tick| (tick * SEEN_TICK_PARTS).round() as u64);
        for number in seen_parts.into_iter().chain(self.step_tick) {
            write_unsigned(out, number);
        }
        if let Some(data) = &self.data {
            write_json(out, data);
        }
    }

    fn unpack(body: &[u8]) -> Result<Self, Close> {
        let mut reader = Reader::new(body);
        let flags = reader.byte()?;
        let seq = reader.unsigned()?;
        let movement = [reader.finite()?, reader.finite()?];
        let yaw = if flags & HAS_YAW != 0 { Some(reader.finite()?) } else { None };
        let mut tick_if = |flag| (flags & flag != 0).then(|| reader.unsigned()).transpose();
        let seen_tick = tick_if(HAS_SEEN_TICK)?.map(|parts| parts as f64 / SEEN_TICK_PARTS);
        let step_tick = tick_if(HAS_STEP_TICK)?;
        let data = if flags & (HAS_DATA | HAS_DATA_AFTER_TICKS) != 0 {
            check_depth(reader.rest())?;
            Some(serde_json::from_slice(&well_formed(reader.rest())).map_err(malformed)?)
        } else {
            None
        };
        Ok(Self { seq, movement, yaw, jump: flags & JUMP != 0, data, seen_tick, step_tick })
    }
}

/// Runs before the parser, which does not count the depth of what it keeps raw.
fn check_depth(json: &[u8]) -> Result<(), Close> {
    let mut depth = 0_usize;
    let mut in_string = false;
    let mut escaped = false;
    for &byte in json {
        match byte {
            _ if escaped => escaped = false,
            b'\\' if in_string => escaped = true,
            b'"' => in_string = !in_string,
            b'[' | b'{' if !in_string => depth += 1,
            b']' | b'}' if !in_string => depth = depth.saturating_sub(1),
            _ => {}
        }
        if depth > limits::JSON_DEPTH {
            return Err(malformed(format_args!("JSON is over {} deep", limits::JSON_DEPTH)));
        }
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn decode(json: &str) -> Result<ClientMessage, u16> {
        ClientMessage::decode(Encoding::Json, json.as_bytes()).map_err(|close| close.code)
    }

    #[test]
    fn both_encodings_carry_the_same_messages() {
        for json in [
            r#"{"type":"input","seq":300,"move":[0.5,-1.0],"yaw":2.25,"jump":true,"data":{"a":1}}"#,
            r#"{"type":"input","seq":0,"move":[0.0,0.0]}"#,
            r#"{"type":"input","seq":1,"move":[0.0,0.0],"data":7,"seenTick":90.25,"stepTick":99}"#,
            r#"{"type":"action","id":1,"name":"roll","args":[6]}"#,
            r#"{"type":"action","id":2,"name":"roll","session":"phone"}"#,
            r#"{"type":"command","name":"wave"}"#,
        ] {
            let mut binary = Vec::new();
            decode(json).unwrap().encode(Encoding::Binary, &mut binary);
            let back = ClientMessage::decode(Encoding::Binary, &binary).unwrap();
            assert_eq!(serde_json::to_string(&back).unwrap(), json);
        }
    }

    #[test]
    fn depth_counts_brackets_outside_strings_only() {
        let nested = |depth| {
            let args = format!("{}{}", "[".repeat(depth), "]".repeat(depth));
            decode(&format!(r#"{{"type":"command","name":"\"[[[[","args":{args}}}"#))
        };
        assert!(nested(31).is_ok());
        assert_eq!(nested(32).unwrap_err(), close::MALFORMED);
    }

    #[test]
    fn mutated_messages_never_panic_the_decoder() {
        let mut rng = fastrand::Rng::with_seed(1);
        let input = decode(r#"{"type":"input","seq":300,"move":[0.5,-1],"yaw":2,"data":[1]}"#);
        let mut refused = 0;
        for encoding in Encoding::ALL.repeat(5000) {
            let mut bytes = Vec::new();
            input.as_ref().unwrap().encode(encoding, &mut bytes);
            let at = rng.usize(..bytes.len());
            bytes[at] = rng.u8(..);
            bytes.truncate(rng.usize(..bytes.len() * 2));
            refused += usize::from(ClientMessage::decode(encoding, &bytes).is_err());
        }
        assert!((1..10_000).contains(&refused));
    }
}
