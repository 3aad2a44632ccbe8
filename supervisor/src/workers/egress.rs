//! The egress thread: encodes what rooms say, and writes the links.

use std::convert::Infallible;
use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::Duration;

use link::ToEdge;
use net_worker::Egress;

use crate::control::{End, Heartbeat, IDLE_WAIT};
use crate::death::Cause;
use crate::instance::Instance;

/// How soon to try again when a link has not taken everything.
const RETRY_WAIT: Duration = Duration::from_millis(1);
/// Batches between two writes, so that a busy sim cannot keep this thread from its links.
const BATCHES_PER_WRITE: usize = 16;

pub(super) fn run(instance: &Arc<Instance>, mut heartbeat: Heartbeat) -> Result<Infallible, End> {
    let Instance { links, pauses, egress: inbox, .. } = &**instance;
    let (mut egress, mut is_flushed, mut last_turn) = (Egress::default(), false, instance.now());
    loop {
        let first =
            inbox.receiver.recv_timeout(if is_flushed { IDLE_WAIT } else { RETRY_WAIT }).ok();
        let mut answered = heartbeat.answer();
        for (batch, count) in first.into_iter().chain(inbox.receiver.try_iter()).zip(1..) {
            for message in batch {
                egress
                    .handle(message)
                    .map_err(|error| End::Failed(Cause::BadMessage, error.to_string()))?;
                // Overload is not silence.
                answered = answered.and_then(|before| Ok(heartbeat.answer()? || before));
            }
            // A stop takes effect only once everything that was sent before it is queued.
            if count >= BATCHES_PER_WRITE && answered.is_ok() {
                break;
            }
        }
        egress.poll_frames().drain(|link, frames| links.queue(link, frames));
        if answered? {
            links.queue_to_all(&ToEdge::Alive);
        }

        let now = instance.now();
        if now - std::mem::replace(&mut last_turn, now) > instance.config.lease_ttl / 2 + IDLE_WAIT
        {
            pauses.noticed.fetch_add(1, Ordering::SeqCst);
            instance.renew_now.notify_one();
        }
        is_flushed = pauses.renewed_after.load(Ordering::SeqCst)
            == pauses.noticed.load(Ordering::SeqCst)
            && links.flush();
    }
}
