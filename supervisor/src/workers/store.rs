//! The store's thread: makes the persister's calls, and passes on what comes of them.

use std::convert::Infallible;
use std::sync::Arc;
use std::time::Duration;

use store::unix_millis;
use tokio::task::JoinSet;
use tokio::time::sleep;

use crate::heartbeat::{End, Heartbeat, IDLE_WAIT};
use crate::instance::{Instance, SimMessage};
use crate::persister::{Call, Caller, Completion, Lease, Persister};
use crate::status::PauseCount;
use crate::threads::WorkerKind;

/// A reply that did not fit in the sim's inbox is sent again this soon. Players wait meanwhile.
const FULL_INBOX_WAIT: Duration = Duration::from_millis(2);

pub(super) fn run(instance: &Arc<Instance>, heartbeat: Heartbeat) -> Result<Infallible, End> {
    heartbeat.run_async(WorkerKind::Store, drive(instance))
}

async fn drive(instance: &Arc<Instance>) -> Result<Infallible, End> {
    let config = &instance.config;
    let is_registered = instance.lease.is_registered();
    let mut persister = Persister::new(
        config.lease_ttl,
        is_registered,
        config.log.clone(),
        instance.metrics.clone(),
    );
    let mut calls = JoinSet::new();
    let mut unsent = None;
    let mut pauses_before_renewal = PauseCount::default();
    loop {
        for request in instance.store.receiver.drain() {
            persister.handle_request(request, instance.now());
        }
        while let Some(call) = persister.poll_call(instance.now()) {
            if matches!(call, Call::Renew(_)) {
                pauses_before_renewal = instance.lease.pause_count();
            }
            let instance = instance.clone();
            calls.spawn_blocking(move || make_call(&instance, call));
        }

        let wait = if unsent.is_some() {
            FULL_INBOX_WAIT
        } else if let Some(deadline) = persister.poll_deadline() {
            deadline.saturating_sub(instance.now())
        } else {
            IDLE_WAIT
        };
        tokio::select! {
            request = instance.store.receiver.recv_async() => {
                persister.handle_request(request.map_err(End::error)?, instance.now());
            }
            Some(completion) = calls.join_next() => {
                persister.handle_completion(completion.map_err(End::error)?, instance.now());
            }
            () = instance.lease.renewal_requested() => persister.renew_now(),
            () = sleep(wait) => {}
        }

        instance.lease.publish_store_up(persister.is_up());
        if let Some(lease) = persister.poll_lease() {
            handle_lease(instance, lease, pauses_before_renewal);
        }
        unsent = send_replies(instance, unsent, &mut persister);
    }
}

fn make_call(instance: &Instance, call: Call) -> Completion {
    let config = &instance.config;
    let is_progressing = instance.stalled.get().is_none();
    let caller = Caller {
        id: &config.id,
        registration: &config.registration,
        status: instance.status(),
        is_progressing,
        unix_millis: unix_millis(),
    };
    call.run(&config.store, &caller)
}

fn handle_lease(instance: &Instance, lease: Lease, pauses_before_renewal: PauseCount) {
    match lease {
        Lease::Renewed { drain_asked, has_edges } => {
            instance.lease.handle_renewed(pauses_before_renewal, has_edges, instance.now());
            if drain_asked {
                instance.drain.request();
            }
        }
        Lease::Revoked => instance.handle_revocation(),
    }
}

/// Returns the reply that did not fit. A stalled sim reads nothing, and this thread must stay
/// free to learn of a revocation.
fn send_replies(
    instance: &Instance,
    unsent: Option<SimMessage>,
    persister: &mut Persister,
) -> Option<SimMessage> {
    let replies = std::iter::from_fn(|| persister.poll_reply()).map(SimMessage::Store);
    for message in unsent.into_iter().chain(replies) {
        if let Err(error) = instance.sim.sender.try_send(message) {
            return Some(error.into_inner());
        }
    }
    None
}
