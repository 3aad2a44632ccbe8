//! The egress thread: encodes what rooms say, and writes the links.

use std::convert::Infallible;
use std::time::Duration;

use link::ToEdge;
use link::worker::Outbound;
use net_worker::Egress;

use crate::death::Cause;
use crate::heartbeat::{End, Heartbeat, IDLE_WAIT};
use crate::instance::Instance;

/// A link that has not taken everything is written again this soon. Players wait meanwhile.
const RETRY_WAIT: Duration = Duration::from_millis(1);
/// Batches between two writes, so that a busy sim cannot keep this thread from its links.
const BATCHES_PER_WRITE: usize = 16;

pub(super) fn run(instance: &Instance, mut heartbeat: Heartbeat) -> Result<Infallible, End> {
    let Instance { links, lease, egress: inbox, .. } = instance;
    // After a longer turn than this, the lease may have lapsed unnoticed.
    let turn_max = instance.config.lease_ttl / 2 + IDLE_WAIT;
    let mut egress = Egress::default();
    let mut is_flushed = false;
    let mut last_turn = instance.now();
    loop {
        let wait = if is_flushed { IDLE_WAIT } else { RETRY_WAIT };
        let first = inbox.receiver.recv_timeout(wait).ok();

        // A stop takes effect only once everything that was sent before it is queued.
        let mut end = heartbeat.answer().err();
        let batches = first.into_iter().chain(inbox.receiver.try_iter());
        for (index, batch) in batches.enumerate() {
            for message in batch {
                handle(instance, &mut egress, message)?;
                // An overloaded thread is not a silent one, so it answers between messages.
                if end.is_none() {
                    end = heartbeat.answer().err();
                }
            }
            if index + 1 >= BATCHES_PER_WRITE && end.is_none() {
                break;
            }
        }
        egress.poll_frames().drain(|link, frames| links.queue(link, frames));
        if let Some(end) = end {
            return Err(end);
        }
        if heartbeat.poll_pinged() {
            links.queue_to_all(&ToEdge::Alive);
        }

        let now = instance.now();
        if now - last_turn > turn_max {
            lease.handle_pause();
        }
        last_turn = now;
        is_flushed = if lease.is_in_doubt() { false } else { links.flush() };
    }
}

fn handle(instance: &Instance, egress: &mut Egress, message: Outbound) -> Result<(), End> {
    let _in_room = match &message {
        Outbound::Room(room, _) => Some(instance.activities.egress.enter_system(room, "egress")),
        _ => None,
    };
    egress.handle(message).map_err(|error| End::Failed(Cause::BadMessage, error.to_string()))
}
