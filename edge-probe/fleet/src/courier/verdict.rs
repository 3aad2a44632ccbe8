//! What an endpoint's answer means, and how long a lane waits after a failure.

use std::time::Duration;

use link::mail::Answer;
use store::{Destination, ROOM_RETRY_MAX_MS};
use wire::clock::backoff;

const ENDPOINT_RETRY_FIRST: Duration = Duration::from_secs(1);
const ENDPOINT_RETRY_MAX: Duration = Duration::from_secs(600);
/// A room is mostly out of reach only for the length of a failover.
const ROOM_RETRY_FIRST: Duration = Duration::from_millis(25);
/// An endpoint that says `Retry-After: 0` is not asked without a pause.
const ASK_AGAIN_MIN: Duration = Duration::from_millis(250);
const ACCEPTED: u16 = 202;

#[derive(Debug, PartialEq, Eq)]
pub(super) enum Verdict {
    /// The message has its final answer.
    Answered,
    /// The endpoint is still working. Ask again after this long, and count no failure.
    Working(Duration),
    Failed,
}

/// Only 410 and 422 refuse a message for good. Any other status may come of a bad deployment or a wrong
/// secret, which someone will mend.
pub(super) fn judge(answer: &Answer, retry_after: Option<Duration>) -> Verdict {
    match (answer.status, retry_after) {
        (ACCEPTED, Some(wait)) => Verdict::Working(wait.max(ASK_AGAIN_MIN)),
        (200..300 | Answer::GONE | Answer::REJECTED, _) => Verdict::Answered,
        _ => Verdict::Failed,
    }
}

pub(super) fn wait_after(failures: u32, destination: &Destination) -> Duration {
    match destination {
        Destination::Endpoint(_) => backoff(ENDPOINT_RETRY_FIRST, ENDPOINT_RETRY_MAX, failures),
        Destination::Rooms | Destination::Alarms => {
            backoff(ROOM_RETRY_FIRST, Duration::from_millis(ROOM_RETRY_MAX_MS), failures)
        }
    }
}

pub(super) fn describe_status(status: u16) -> String {
    let is_redirect = (300..400).contains(&status);
    let remark = if is_redirect { ", and redirects are not followed" } else { "" };
    format!("it answered {status}{remark}")
}
