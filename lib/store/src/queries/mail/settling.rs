//! How an edge notes what has become of a lane's messages. All of it is safe to repeat, and to do late.

use std::collections::BTreeSet;
use std::sync::LazyLock;

use wire::RoomId;

use super::lanes::{Destination, LAST_SEQ, Lane};
use crate::database::{Access, Database, Pipeline, params};
use crate::error::StoreError;

/// Holds for the message `$4` while it waits, unless the room `$5` has run it.
const IS_UNANSWERED: &str = "id = $4 AND failed_at = 0
    AND NOT EXISTS (SELECT 1 FROM inbox WHERE app = $1 AND room = $5 AND key = $4)";

/// Puts the reply `$6`, of `$7` bytes, into the lane `$3`, if its message wants one and is unanswered.
static INSERT_REPLY: LazyLock<String> = LazyLock::new(|| {
    format!(
        "INSERT INTO mail (app, room, lane, seq, id, name, sent_at, queued_at, is_reply, wants_reply, bytes, data)
         SELECT $1, $2, $3, {LAST_SEQ} + 1, 're_' || id, name, $8, $8, 1, 0, $7, $6 FROM mail
         WHERE app = $1 AND wants_reply = 1 AND {IS_UNANSWERED} ON CONFLICT DO NOTHING"
    )
});
static MARK_FAILED: LazyLock<String> = LazyLock::new(|| {
    format!(
        "UPDATE mail SET failed_at = $2, error = $3, wants_reply = 0 WHERE app = $1 AND {IS_UNANSWERED}"
    )
});
/// After this, no delivery that is still on its way can be run, or saved.
const FENCE: &str = "UPDATE rooms SET epoch = epoch + 1, owner = '', players = '[]'
    WHERE app = $1 AND id = $2 AND incarnation <> ''";
const RELEASE: &str = "UPDATE lanes SET claim = '', due_at = $5, failures = $6, error = $7
    WHERE app = $1 AND room = $2 AND lane = $3 AND claim = $4";
const RENEW: &str =
    "UPDATE lanes SET due_at = $5 WHERE app = $1 AND room = $2 AND lane = $3 AND claim = $4";
const REMOVE: &str = "DELETE FROM lanes WHERE app = $1 AND room = $2 AND lane = $3 AND claim = $4";

/// What an edge has to say of a lane that it has claimed.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Settlement {
    pub lane: Lane,
    pub claim: String,
    /// The lane's first messages, which leave it.
    pub ended: Vec<Ended>,
    pub next: NextTurn,
}

/// A message that needs no further try.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Ended {
    pub id: String,
    /// What `onReply` gets, as JSON. A reply has none of its own.
    pub reply: Option<String>,
    /// Present if it has been given up, and is to be listed.
    pub error: Option<String>,
}

/// What becomes of the lane, if the claim still holds.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum NextTurn {
    /// The edge keeps it until then.
    Hold { until: u64 },
    /// Any edge may take it from then on.
    Release { due_at: u64, failures: u32, error: String },
    /// It is an alarm that has had its effect.
    Remove,
}

pub(crate) fn settle(
    database: &Database,
    app: &str,
    settlements: &[Settlement],
    now: u64,
) -> Result<(), StoreError> {
    let places: Vec<_> = settlements.iter().map(Places::of).collect();
    let mut fenced = BTreeSet::new();
    let mut locked = BTreeSet::new();
    let mut recounted = BTreeSet::new();
    for (Settlement { lane, ended, .. }, places) in settlements.iter().zip(&places) {
        locked.insert(lane);
        if lane.destination() != Destination::Alarms {
            recounted.insert(lane);
        }
        if ended.iter().any(|ended| ended.reply.is_some()) {
            recounted.insert(&places.replies);
        }
        if ended.iter().any(|ended| ended.error.is_some()) {
            fenced.extend(&places.target);
        }
    }
    locked.extend(&recounted);

    let mut writes = Pipeline::default();
    for room in fenced {
        writes.push(FENCE, params![app, room]);
    }
    for lane in locked {
        if recounted.contains(lane) {
            lane.push_open(&mut writes, app, now);
        }
        for settlement in settlements.iter().filter(|settlement| settlement.lane == *lane) {
            push_next_turn(&mut writes, app, settlement);
        }
    }
    for (settlement, places) in settlements.iter().zip(&places) {
        for ended in &settlement.ended {
            push_ended(&mut writes, app, places, ended, now);
        }
    }
    for lane in recounted {
        lane.push_recount(&mut writes, app);
    }
    // If a power cut takes this back, it takes back every later save too, and the messages go again.
    database.run_atomically(Access::Lazy, &writes).map(drop)
}

/// Where the end of a lane's message leaves its marks.
struct Places {
    replies: Lane,
    /// The room whose inbox may have its key.
    target: Option<RoomId>,
}

impl Places {
    fn of(Settlement { lane, .. }: &Settlement) -> Self {
        Self { replies: Lane::for_replies(lane.room()), target: lane.target() }
    }
}

fn push_next_turn<'a>(writes: &mut Pipeline<'a>, app: &'a str, settlement: &'a Settlement) {
    let Settlement { lane, claim, next, .. } = settlement;
    let (sql, more) = match next {
        NextTurn::Hold { until } => (RENEW, params![claim, *until]),
        NextTurn::Release { due_at, failures, error } => {
            (RELEASE, params![claim, *due_at, u64::from(*failures), error])
        }
        NextTurn::Remove => (REMOVE, params![claim]),
    };
    writes.push(sql, lane.params(app, more));
}

/// A call is given up only if its room, which has been fenced, has not run it. Otherwise it stays, and its
/// next try finds the answer. So a sender that is told of a failure can rely on it.
fn push_ended<'a>(
    writes: &mut Pipeline<'a>,
    app: &'a str,
    Places { replies, target }: &'a Places,
    Ended { id, reply, error }: &'a Ended,
    now: u64,
) {
    let target = target.as_ref().map_or("", RoomId::as_str);
    if error.is_none() && !target.is_empty() {
        let sql = "DELETE FROM inbox WHERE app = $1 AND room = $2 AND key = $3";
        writes.push(sql, params![app, target, id]);
    }
    if let Some(reply) = reply {
        let more = params![id, target, reply, reply.len() as u64, now];
        writes.push(&INSERT_REPLY, replies.params(app, more));
    }
    match error {
        Some(error) => writes.push(&MARK_FAILED, params![app, now, error, id, target]),
        // One that another edge has given up meanwhile has been delivered after all.
        None => writes.push("DELETE FROM mail WHERE app = $1 AND id = $2", params![app, id]),
    };
}
