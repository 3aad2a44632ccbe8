//! The orders that a test gives its stage. `prelude/test/api.js` in the `script` crate sends them.

use std::time::Duration;

use link::errand::Errand;
use link::mail::{Answer, Content};
use rooms::state_record;
use serde::Deserialize;
use serde_json::{Value, json};
use wire::{ClientMessage, Encoding, PlayerId, RoomId};

use crate::cast::Refusal;
use crate::stage::Stage;

/// About a century, in milliseconds.
const ADVANCE_MS_MAX: f64 = 3e12;

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) enum Order {
    Open { room: RoomId, options: Value },
    Join { room: RoomId, player: PlayerId, claims: Option<Value>, spectate: Option<bool> },
    Disconnect { room: RoomId, player: PlayerId },
    Act { room: RoomId, player: PlayerId, name: String, args: Option<Value> },
    Command { room: RoomId, player: PlayerId, name: String, args: Option<Value> },
    Hold { room: RoomId, player: PlayerId, controls: Option<serde_json::Map<String, Value>> },
    Tick { room: RoomId, count: u32 },
    Advance { ms: f64 },
    Call { room: RoomId, name: String, args: Option<Value> },
    Reply { id: String, status: u16, data: Value },
    Erase { room: RoomId, player: PlayerId },
    Crash {},
    AllowErrors {},
    LookAtPlayer { room: RoomId, player: PlayerId },
    LookAtState { room: RoomId },
    LookAtObjects { room: RoomId },
    LookAtEnding { room: RoomId },
    LookAtWebhooks {},
    LookAtClock {},
    LookAtErrors {},
}

/// What the game has answered. An order that cannot be carried out gives an error instead.
pub(crate) type Outcome = Result<Value, Refusal>;

impl Order {
    /// Whether it may run the game's code.
    pub(crate) fn is_step(&self) -> bool {
        matches!(
            self,
            Self::Open { .. }
                | Self::Join { .. }
                | Self::Disconnect { .. }
                | Self::Act { .. }
                | Self::Command { .. }
                | Self::Tick { .. }
                | Self::Advance { .. }
                | Self::Call { .. }
                | Self::Reply { .. }
                | Self::Erase { .. }
                | Self::Crash {}
        )
    }

    /// The runner answers those about the log itself.
    pub(crate) fn carry_out(self, stage: &mut Stage) -> Result<Outcome, String> {
        let mut result = Value::Null;
        match self {
            Self::Open { room, options } => {
                return Ok(outcome_of(&stage.open(&room, options.to_string())?));
            }
            Self::Join { room, player, claims, spectate } => {
                let actor = stage.cast().find_or_add(&room, &player);
                return join(stage, actor, claims, spectate);
            }
            Self::Disconnect { room, player } => {
                let actor = find(stage, &room, &player)?;
                stage.detach(actor)?;
            }
            Self::Act { room, player, name, args } => {
                let actor = find(stage, &room, &player)?;
                return act(stage, actor, name, args);
            }
            Self::Command { room, player, name, args } => {
                let actor = find(stage, &room, &player)?;
                stage.cast().actors_mut()[actor].answer = None;
                stage.send(
                    actor,
                    message(json!({"type": "command", "name": name, "args": args}))?,
                )?;
                stage.tick(&room)?;
                return Ok(stage.cast().actors_mut()[actor]
                    .answer
                    .take()
                    .unwrap_or(Ok(Value::Null)));
            }
            Self::Hold { room, player, controls } => {
                let actor = find(stage, &room, &player)?;
                stage.cast().actors_mut()[actor].held = controls.map(input_of).transpose()?;
            }
            Self::Tick { room, count } => (0..count).try_for_each(|_| stage.tick(&room))?,
            Self::Advance { ms } if !(0.0..=ADVANCE_MS_MAX).contains(&ms) => {
                return Err(format!("advance needs 0 to {ADVANCE_MS_MAX} ms, and was given {ms}"));
            }
            Self::Advance { ms } => stage.advance(Duration::from_secs_f64(ms / 1000.0))?,
            Self::Call { room, name, args } => {
                let args = args.map(|args| args.to_string());
                let answer = stage.deliver(&room, Content::Call { name, args, from: None })?;
                stage.settle()?;
                return Ok(outcome_of(&answer));
            }
            Self::Reply { id, status, data } => {
                stage.post().answer_webhook(&id, &Answer { status, data: data.to_string() })?;
                stage.settle()?;
            }
            Self::Erase { room, player } => {
                stage.run_errand(&room, Errand::Erase { player })?;
                stage.settle()?;
            }
            Self::Crash {} => stage.crash()?,
            Self::LookAtPlayer { room, player } => {
                let actor = find(stage, &room, &player)?;
                result = json!(stage.cast().actors()[actor].received);
            }
            Self::LookAtState { room } => {
                let json = state_record::read(stage.shelf().records(&room))
                    .map_err(|error| error.to_string())?;
                result = json!({"json": json, "hasTags": stage.shelf().data(&room).has_tags()});
            }
            Self::LookAtObjects { room } => result = stage.shelf().data(&room).objects().into(),
            Self::LookAtWebhooks {} => result = stage.post().webhooks().into(),
            Self::LookAtClock {} => result = stage.unix_ms().into(),
            Self::AllowErrors {} | Self::LookAtErrors {} | Self::LookAtEnding { .. } => {}
        }
        Ok(Ok(result))
    }
}

fn find(stage: &mut Stage, room: &RoomId, player: &PlayerId) -> Result<usize, String> {
    stage.cast().find(room, player).ok_or_else(|| format!("{player} has not joined {room}"))
}

/// A message goes through the same parser as a client's, and so meets the same limits.
fn message(mut json: Value) -> Result<ClientMessage, String> {
    if let Some(fields) = json.as_object_mut() {
        fields.retain(|_, value| !value.is_null());
    }
    ClientMessage::decode(Encoding::Json, json.to_string().as_bytes()).map_err(|close| close.reason)
}

fn input_of(mut controls: serde_json::Map<String, Value>) -> Result<wire::Input, String> {
    if let Some(key) = controls
        .keys()
        .find(|key| !["move", "yaw", "jump", "data", "seenTick"].contains(&key.as_str()))
    {
        return Err(format!("an input has move, yaw, jump, data and seenTick, and no `{key}`"));
    }
    controls.entry("move").or_insert_with(|| [0, 0].into());
    controls.extend([("type".into(), "input".into()), ("seq".into(), 1.into())]);
    match message(controls.into())? {
        ClientMessage::Input(input) => Ok(input),
        other => unreachable!("an input has been read as {other:?}"),
    }
}

fn outcome_of(answer: &Answer) -> Outcome {
    if answer.is_ok() {
        return Ok(serde_json::from_str(&answer.data).unwrap_or_default());
    }
    Err(serde_json::from_str(&answer.data).expect("a room's refusal has a code and a message"))
}

/// A player who joins again is on a new socket, and keeps their claims unless they are given others.
fn join(
    stage: &mut Stage,
    index: usize,
    claims: Option<Value>,
    spectate: Option<bool>,
) -> Result<Outcome, String> {
    stage.detach(index)?;
    let join = &mut stage.cast().actors_mut()[index].join;
    join.ticket = None;
    join.last_epoch = None;
    join.claims = claims.unwrap_or(join.claims.take());
    join.is_spectator = spectate.unwrap_or(join.is_spectator);
    stage.attach(index)?;
    let actor = &stage.cast().actors()[index];
    // One who was welcomed has a ticket, even if the room has closed since.
    let Some(closed) = actor.received.closed.as_ref().filter(|_| actor.join.ticket.is_none())
    else {
        return Ok(Ok(Value::Null));
    };
    // The reason of a refused join starts with the game's own code.
    Ok(Err(match closed.reason.split_once(": ") {
        Some((code, message)) => Refusal { code: code.into(), message: message.into() },
        None => Refusal { code: closed.code.to_string(), message: closed.reason.clone() },
    }))
}

fn act(
    stage: &mut Stage,
    index: usize,
    name: String,
    args: Option<Value>,
) -> Result<Outcome, String> {
    let actor = &mut stage.cast().actors_mut()[index];
    let room = actor.join.room.clone();
    let action = message(
        json!({"type": "action", "id": actor.last_action + 1, "name": name, "args": args}),
    )?;
    actor.answer = None;
    actor.last_action += 1;
    stage.send(index, action)?;
    stage.tick_until(&room, "the action's answer", |cast| {
        let actor = &cast.actors()[index];
        actor.answer.is_some() || actor.conn.is_none()
    })?;
    let answer = stage.cast().actors_mut()[index].answer.take();
    answer.ok_or_else(|| "the socket was closed before the action was answered".into())
}
