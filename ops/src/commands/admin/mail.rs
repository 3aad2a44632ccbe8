//! The commands for calls and for mail.

use admin::answers::{
    Backlog, CallOrder, Called, CalledAll, FailedMessage, Mail, Retried, RoomMade, RoomOrder,
};
use hyper::Method;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};
use telemetry::printable;

use super::api::{Api, escaped};
use super::grid::{self, Column};
use crate::cli::{Admin, CallArgs, MailCommand, OneRoom};
use crate::failure::{Failure, Result};

const BACKLOG_COLUMNS: &[Column<Backlog>] = &[
    ("DESTINATION", |backlog| json!(backlog.destination)),
    ("WAITING", |backlog| json!(backlog.waiting)),
    ("OLDEST S", |backlog| json!(backlog.age_ms / 1000)),
    ("FAILING ROOMS", |backlog| json!(backlog.failing_rooms)),
    ("ERROR", |backlog| json!(backlog.error)),
];

const FAILED_COLUMNS: &[Column<FailedMessage>] = &[
    ("GIVEN UP", |message| json!(message.id)),
    ("ROOM", |message| json!(message.room_id)),
    ("TO", |message| message.endpoint.as_ref().map_or(json!(message.to_room), |name| json!(name))),
    ("NAME", |message| json!(message.name)),
    ("SENT", |message| json!(message.sent_at)),
    ("ERROR", |message| json!(message.error)),
];

pub(super) async fn run(command: MailCommand) -> Result {
    match command {
        MailCommand::Create { room: OneRoom { room, admin }, options } => {
            let body = json!(RoomOrder { options: read_json("OPTIONS", options.as_deref())? });
            let api = Api::new(&admin)?;
            let answer = api.call(Method::PUT, &format!("rooms/{room}"), Some(&body)).await?;
            api.show(answer, |RoomMade { created, .. }| match created {
                true => format!("{room} is made"),
                false => format!("{room} was made before, with the same options"),
            })
        }
        MailCommand::Call { room, call: args } => {
            let (api, answer) = call(&format!("rooms/{room}/calls"), args).await?;
            api.show(answer, |Called { result }| format!("{result:#}"))
        }
        MailCommand::CallAll(args) => call_all(args).await,
        MailCommand::Mail(admin) => list(&admin).await,
        MailCommand::RetryMail { id, admin, .. } => {
            let path = id.map_or("mail/retry".into(), |id| format!("mail/{}/retry", escaped(&id)));
            let api = Api::new(&admin)?;
            let answer = api.call(Method::POST, &path, None).await?;
            api.show(answer, |Retried { messages }| {
                format!("{messages} failed message(s) will go again")
            })
        }
        MailCommand::DiscardMail { id, admin } => {
            let path = format!("mail/{}", escaped(&id));
            Api::new(&admin)?.order(Method::DELETE, &path, None, "the message is deleted").await
        }
    }
}

fn read_json<T: DeserializeOwned>(name: &str, text: Option<&str>) -> Result<Option<T>> {
    let parsed = text.map(serde_json::from_str).transpose();
    parsed.map_err(|error| Failure::usage(format!("{name} must be JSON: {error}")))
}

async fn call(path: &str, CallArgs { name, args, key, admin }: CallArgs) -> Result<(Api, Value)> {
    let body = json!(CallOrder { name, args: read_json("ARGS", args.as_deref())? });
    let api = Api::new(&admin)?.with_idempotency_key(key.as_deref())?;
    let answer = api.call(Method::POST, path, Some(&body)).await?;
    Ok((api, answer))
}

async fn call_all(args: CallArgs) -> Result {
    let (api, answer) = call("calls", args).await?;
    let has_failures = answer["failed"] != 0;
    api.show(answer, |CalledAll { rooms, called, rejected, failed, failures }| {
        let mut text = format!(
            "of {rooms} running room(s), {called} took it, {rejected} refused and {failed} failed"
        );
        for failure in failures {
            text += &format!("\n{}: {}", failure.room_id, printable(&failure.error.message));
        }
        text
    })?;
    if has_failures { Err(Failure::failed("the call has not run in every room")) } else { Ok(()) }
}

async fn list(args: &Admin) -> Result {
    let api = Api::new(args)?;
    let mut answer = api.call(Method::GET, "mail?limit=1", None).await?;
    answer["mail"] = api.list("mail", "").await?.into();
    answer["next"] = Value::Null;
    api.show(answer, |Mail { mail, backlogs, .. }| {
        let waiting =
            grid::table(BACKLOG_COLUMNS, &backlogs, "there are no endpoints, and nothing waits");
        format!(
            "{waiting}\n\n{}",
            grid::table(FAILED_COLUMNS, &mail, "no message has been given up")
        )
    })
}
