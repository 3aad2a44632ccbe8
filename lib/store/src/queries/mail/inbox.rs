//! What an edge looks up before it brings calls or replies to a room.

use link::errand::Errand;
use link::mail::{Answer, Content, Delivery, Seen};
use wire::{InstanceId, RoomId};

use crate::database::{Access, Database, Pipeline, Row, params};
use crate::error::StoreError;
use crate::queries::rooms;

const SELECT_ROOM: &str = "SELECT epoch, save_seq, owner, quarantined_until FROM rooms
    WHERE app = $1 AND id = $2 AND incarnation <> ''";
const SELECT_ANSWER: &str = "SELECT status, data FROM inbox
    WHERE app = $1 AND room = $2 AND key = $3 AND (expires_at = 0 OR expires_at > $4)";
const SELECT_WAITING: &str = "SELECT seq FROM mail WHERE app = $1 AND id = $2 AND failed_at = 0";

/// What is to be done about some deliveries.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Prepared {
    NoRoom,
    /// The room has given these answers to the first of them. There is none if the first has left its
    /// outbox meanwhile.
    Answered(Vec<Answer>),
    /// The room cannot run now.
    Quarantined,
    /// Take this to the room's owner, or else to any instance.
    Errand {
        owner: Option<InstanceId>,
        errand: Errand,
    },
}

/// A call from another room makes its room, if there is none.
pub(crate) fn prepare(
    database: &Database,
    app: &str,
    room: &RoomId,
    deliveries: &[Delivery],
    now: u64,
) -> Result<Prepared, StoreError> {
    let is_from_room =
        |first: &Delivery| matches!(first.content, Content::Call { from: Some(_), .. });
    let mut prepared = look_up(database, app, room, deliveries, now)?;
    if prepared == Prepared::NoRoom && deliveries.first().is_some_and(is_from_room) {
        let incarnation = wire::random_token();
        let mut create = Pipeline::default();
        create.push(rooms::CREATE, params![app, room, &incarnation, now]);
        // The room's claim makes this durable.
        database.run(Access::Lazy, &create)?;
        prepared = look_up(database, app, room, deliveries, now)?;
    }
    if matches!(&prepared, Prepared::Answered(answers) if !answers.is_empty()) {
        // The answer's own save may not have reached a standby yet, which this commit waits for.
        database.run(Access::Durable, &Pipeline::default())?;
    }
    Ok(prepared)
}

/// Reads from one snapshot. A message's key leaves the inbox only as the message leaves the outbox, so a
/// message that waits and has no answer has not been run as of that snapshot.
fn look_up(
    database: &Database,
    app: &str,
    room: &RoomId,
    deliveries: &[Delivery],
    now: u64,
) -> Result<Prepared, StoreError> {
    let mut reads = Pipeline::default();
    let row = reads.push(SELECT_ROOM, params![app, room]);
    let mut slots = Vec::new();
    for Delivery { key, expires_at, .. } in deliveries {
        let answer = reads.push(SELECT_ANSWER, params![app, room, key, now]);
        let is_message = expires_at.is_none();
        slots.push((answer, is_message.then(|| reads.push(SELECT_WAITING, params![app, key]))));
    }
    let mut rows = database.run(Access::Read, &reads)?;

    let mut answers = Vec::new();
    let mut new = Vec::new();
    for (delivery, (answer, waiting)) in deliveries.iter().zip(slots) {
        let has_left = waiting.is_some_and(|slot| rows.row(slot).is_none());
        match rows.row(answer) {
            _ if has_left => break,
            Some(row) if new.is_empty() => answers.push(read_answer(row)?),
            None if answers.is_empty() => new.push(delivery.clone()),
            Some(_) | None => break,
        }
    }
    if new.is_empty() {
        return Ok(Prepared::Answered(answers));
    }
    let Some(mut row) = rows.row(row) else { return Ok(Prepared::NoRoom) };
    let seen = Seen { epoch: row.number()?, save_seq: row.number()? };
    let owner: Option<InstanceId> = row.text()?.parse().ok();
    if row.number()? > now && owner.is_none() {
        return Ok(Prepared::Quarantined);
    }
    Ok(Prepared::Errand { owner, errand: Errand::Deliver { seen, deliveries: new } })
}

fn read_answer(mut row: Row) -> Result<Answer, StoreError> {
    Ok(Answer { status: row.number()? as u16, data: row.text()? })
}
