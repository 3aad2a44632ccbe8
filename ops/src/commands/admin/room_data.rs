//! The commands that read, replace or delete a room's data.

use std::path::Path;

use admin::answers::{
    Checkpoint, CheckpointTaken, Checkpoints, GameState, RewindOrder, Rewritten, Room,
    TouchedRooms, Versions,
};
use hyper::Method;
use serde_json::{Value, json};
use wire::RoomId;

use super::api::Api;
use super::grid::{self, Column};
use super::versions::touched_rooms;
use crate::cli::{Consent, DataCommand, OneRoom};
use crate::commands::consent::{Unattended, ask};
use crate::failure::{Failure, Result};
use crate::settings::read_text;

const COLUMNS: &[Column<Checkpoint>] = &[
    ("CHECKPOINT", |checkpoint| json!(checkpoint.checkpoint_id)),
    ("TAKEN", |checkpoint| json!(checkpoint.created_at)),
    ("REASON", |checkpoint| json!(checkpoint.reason)),
    ("SAVED BY", |checkpoint| json!(checkpoint.game_version)),
    ("LOADED NEXT BY", |checkpoint| json!(checkpoint.next_version)),
];

pub(super) async fn run(command: DataCommand) -> Result {
    match command {
        DataCommand::Checkpoints(OneRoom { room, admin }) => {
            let list = |all: Checkpoints| grid::table(COLUMNS, &all.checkpoints, "no checkpoints");
            Api::new(&admin)?.show_one(&format!("rooms/{room}/checkpoints"), list).await
        }
        DataCommand::Checkpoint(OneRoom { room, admin }) => {
            let api = Api::new(&admin)?;
            let answer = api.call(Method::POST, &format!("rooms/{room}/checkpoints"), None).await?;
            api.show(answer, |CheckpointTaken { checkpoint_id }| {
                format!("{room} is kept as checkpoint {checkpoint_id}")
            })
        }
        DataCommand::Rewind { room, checkpoint, before_version, consent, admin } => {
            let api = Api::new(&admin)?;
            match (room, checkpoint, before_version) {
                (Some(room), Some(checkpoint), _) => {
                    rewind_one(&api, &room, checkpoint, &consent).await
                }
                (_, _, Some(version)) => rewind_version(&api, &version, &consent).await,
                _ => unreachable!("the parser requires one or the other"),
            }
        }
        DataCommand::State { room: OneRoom { room, admin }, write: None, .. } => {
            let lay_out = |GameState { state }| format!("{state:#}");
            Api::new(&admin)?.show_one(&format!("rooms/{room}/state"), lay_out).await
        }
        DataCommand::State { room: OneRoom { room, admin }, write: Some(file), consent } => {
            write_state(&Api::new(&admin)?, &room, &file, &consent).await
        }
        DataCommand::Delete { room: OneRoom { room, admin }, consent } => {
            let api = Api::new(&admin)?;
            let path = format!("rooms/{room}");
            // A room that is too damaged to describe can still be deleted.
            let size =
                api.get(&path).await.map_or(String::new(), |Room { bytes, players, .. }| {
                    format!(" It has {bytes} bytes, and {players} player(s) are connected.")
                });
            let loss =
                format!("This deletes {room}, with its checkpoints and its log, for good.{size}");
            ask(&consent, Unattended::Proceeds, &loss)?;
            api.order(Method::DELETE, &path, None, &format!("{room} is deleted")).await
        }
    }
}

async fn rewind_one(api: &Api, room: &RoomId, id: u64, consent: &Consent) -> Result {
    let Checkpoints { checkpoints } = api.get(&format!("rooms/{room}/checkpoints")).await?;
    let Some(checkpoint) = checkpoints.iter().find(|one| one.checkpoint_id == id) else {
        return Err(Failure::failed(format!(
            "{room} has no checkpoint {id}; see `roomd checkpoints {room}`"
        )));
    };
    let loss = format!(
        "This takes back all that has happened in {room} since {}, acknowledged actions too. \
         What it has now is kept as a checkpoint.",
        checkpoint.created_at
    );
    ask(consent, Unattended::Refuses, &loss)?;
    rewind(api, room, id).await
}

async fn rewind(api: &Api, room: &RoomId, checkpoint_id: u64) -> Result {
    let body = json!(RewindOrder { checkpoint_id });
    let mut answer = api.call(Method::POST, &format!("rooms/{room}/rewind"), Some(&body)).await?;
    answer["roomId"] = json!(room);
    api.show(answer, |rewritten| format!("{room} is rewound; {}", way_back(room, &rewritten)))
}

fn way_back(room: &RoomId, rewritten: &Rewritten) -> String {
    format!("`roomd rewind {room} {}` undoes that", rewritten.replaced_checkpoint_id)
}

async fn rewind_version(api: &Api, version: &str, consent: &Consent) -> Result {
    let Versions { versions } = api.get("versions").await?;
    let own = versions.iter().find(|one| one.game_version == version);
    if own.is_some_and(|own| own.instances > 0 && !own.blocked) {
        return Err(Failure::failed(format!(
            "{version} would load the rooms again; first run `roomd version {version} --block`"
        )));
    }
    let TouchedRooms { rooms, .. } = api.read(touched_rooms(api, version).await?)?;
    let targets: Vec<_> =
        rooms.iter().filter_map(|one| Some((&one.room_id, one.checkpoint_id?))).collect();
    if targets.is_empty() {
        return Err(Failure::failed(format!("no room has a checkpoint from before {version}")));
    }

    let names: Value = targets.iter().map(|(room, _)| room.as_str()).collect();
    let mut loss = format!(
        "This takes back all that has happened in {} room(s) since {version} first loaded each, \
         acknowledged actions too: {}. What each has now is kept as a checkpoint.",
        targets.len(),
        grid::cell(&names)
    );
    if rooms.len() > targets.len() {
        let others = rooms.len() - targets.len();
        loss += &format!(" {others} more have no checkpoint from before it, and stay as they are.");
    }
    ask(consent, Unattended::Refuses, &loss)?;

    // One room that cannot be rewound must not keep the others spoilt.
    let mut problems = Vec::new();
    for (room, checkpoint) in targets {
        if let Err(failure) = rewind(api, room, checkpoint).await {
            problems.push(format!("{room} is not rewound: {failure}"));
        }
    }
    if problems.is_empty() { Ok(()) } else { Err(Failure::failed(problems.join("\n       "))) }
}

async fn write_state(api: &Api, room: &RoomId, file: &Path, consent: &Consent) -> Result {
    let text = read_text(file).map_err(Failure::usage)?;
    let state: Value = serde_json::from_str(&text)
        .map_err(|error| Failure::usage(format!("{} is not JSON: {error}", file.display())))?;
    if !state.is_object() && !state.is_array() {
        return Err(Failure::usage(format!("{} must hold an object or an array", file.display())));
    }
    let path = format!("rooms/{room}/state");
    let present: GameState = api.get(&path).await?;
    let is_wrapped =
        |state: &Value| state.as_object().is_some_and(|keys| keys.keys().eq(["state"]));
    if is_wrapped(&state) && present.state.get("state").is_none() {
        return Err(Failure::usage(format!(
            "{} looks like the output of --json; it must hold the state itself, as `roomd state {room}` prints it",
            file.display()
        )));
    }
    let loss = format!(
        "This replaces the room.state of {room}, of {} bytes, with one of {}. Whatever players have \
         changed in it since you read it is lost. What it has now is kept as a checkpoint.",
        present.state.to_string().len(),
        state.to_string().len()
    );
    ask(consent, Unattended::Refuses, &loss)?;
    let answer = api.call(Method::PUT, &path, Some(&json!(GameState { state }))).await?;
    api.show(answer, |rewritten| {
        format!("{room} has the new state; {}", way_back(room, &rewritten))
    })
}
