//! Admin routes for mail: what waits, and what has been given up.

use axum::Json;
use axum::extract::{Path, State};
use roomd_http::ApiError;
use store::{Destination, MailSummary, Store, unix_millis};

use crate::answers::{Backlog, Done, FailedMessage, Mail, Retried};
use crate::context::{Answer, Shared, non_empty, timestamp};
use crate::paging::Paging;

/// One request queues at most this many batches again, so that it ends even while they fail again at once.
const RETRY_BATCHES_MAX: usize = 200;

pub(crate) async fn list(State(admin): Shared, paging: Paging) -> Answer<Mail> {
    let after = checked_id(paging.cursor().unwrap_or_default())?;
    let limit = paging.wanted();
    let read = move |store: &Store| {
        Ok((store.failed_mail(&after, limit)?, store.mail_summary(unix_millis())?))
    };
    let (mut rows, summary) = admin.edge.ask_store_unless_away(read).await?;
    let next = paging.cut(&mut rows, |row| row.id.clone());
    Ok(Json(Mail {
        mail: rows.into_iter().map(describe).collect(),
        next,
        failed: summary.failed,
        backlogs: backlogs(summary, &admin.edge.endpoints()),
    }))
}

fn describe(row: store::FailedMessage) -> FailedMessage {
    let to_room = row.lane.target();
    FailedMessage {
        id: row.id,
        room_id: row.lane.room().clone(),
        endpoint: to_room.is_none().then(|| row.lane.destination().to_string()),
        to_room,
        name: row.name,
        data: serde_json::from_str(&row.data).unwrap_or_default(),
        sent_at: timestamp(row.sent_at),
        failed_at: timestamp(row.failed_at),
        error: row.error,
    }
}

fn backlogs(summary: MailSummary, endpoints: &[String]) -> Vec<Backlog> {
    let mut all = Vec::new();
    for store::Backlog { destination, messages, oldest_at, failing, error } in summary.backlogs {
        let is_unknown =
            matches!(&destination, Destination::Endpoint(name) if !endpoints.contains(name));
        all.push(Backlog {
            destination: destination.to_string(),
            waiting: messages,
            age_ms: unix_millis().saturating_sub(oldest_at),
            failing_rooms: failing,
            error: if is_unknown {
                Some("this edge has no such endpoint".into())
            } else {
                non_empty(error)
            },
        });
    }
    for name in endpoints {
        if all.iter().all(|backlog| backlog.destination != *name) {
            let destination = name.clone();
            all.push(Backlog { destination, waiting: 0, age_ms: 0, failing_rooms: 0, error: None });
        }
    }
    all.sort_by(|a, b| a.destination.cmp(&b.destination));
    all
}

pub(crate) async fn retry_all(State(admin): Shared) -> Answer<Retried> {
    let mut messages = 0;
    for _ in 0..RETRY_BATCHES_MAX {
        let retry = |store: &Store| {
            Ok((store.retry_mail(None, unix_millis())?, store.hurry_mail(unix_millis())?))
        };
        let (queued, hurried) = admin.edge.ask_store(retry).await?;
        messages += queued;
        if queued == 0 && hurried == 0 {
            break;
        }
    }
    Ok(Json(Retried { messages }))
}

pub(crate) async fn retry_one(State(admin): Shared, Path(id): Path<String>) -> Answer<Retried> {
    let only = checked_id(&id)?;
    match admin.edge.ask_store(move |store| store.retry_mail(Some(&only), unix_millis())).await? {
        0 => Err(no_such_message(&id)),
        messages => Ok(Json(Retried { messages })),
    }
}

pub(crate) async fn discard(State(admin): Shared, Path(id): Path<String>) -> Answer<Done> {
    let only = checked_id(&id)?;
    let existed = admin.edge.ask_store(move |store| store.discard_mail(&only)).await?;
    if existed { Ok(Json(Done {})) } else { Err(no_such_message(&id)) }
}

/// PostgreSQL refuses a zero, which would look like an outage.
fn checked_id(id: &str) -> Result<String, ApiError> {
    if id.contains(char::is_control) {
        return Err(ApiError::bad_request("a message's id has no control character"));
    }
    Ok(id.into())
}

fn no_such_message(id: &str) -> ApiError {
    ApiError::not_found(format!("there is no failed message {id}"))
}
