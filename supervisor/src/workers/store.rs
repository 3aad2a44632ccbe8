//! The store's thread: makes the persister's calls, and passes on what comes of them.

use std::convert::Infallible;
use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::Duration;

use store::unix_millis;
use tokio::task::JoinSet;
use tokio::time::sleep;

use crate::control::{End, Heartbeat, IDLE_WAIT};
use crate::instance::{Instance, SimMessage};
use crate::persister::{Call, Caller, Completion, Lease, Persister};

/// How soon to try again when the sim's inbox is full.
const FULL_INBOX_WAIT: Duration = Duration::from_millis(2);

pub(super) fn run(instance: &Arc<Instance>, heartbeat: Heartbeat) -> Result<Infallible, End> {
    heartbeat.accompany("store", drive(instance))
}

async fn drive(instance: &Arc<Instance>) -> Result<Infallible, End> {
    let config = &instance.config;
    let is_registered = instance.store_status.lock().renewed_at.is_some();
    let mut persister = Persister::new(
        config.lease_ttl,
        is_registered,
        config.log.clone(),
        instance.metrics.clone(),
    );
    let mut calls = JoinSet::new();
    let mut unsent = None;
    let mut pauses_before_renewal = 0;
    loop {
        for request in instance.store.receiver.drain() {
            persister.handle_request(request, instance.now());
        }
        while let Some(call) = persister.poll_call(instance.now()) {
            if matches!(call, Call::Renew(_)) {
                pauses_before_renewal = instance.pauses.noticed.load(Ordering::SeqCst);
            }
            let instance = instance.clone();
            calls.spawn_blocking(move || make_call(&instance, call));
        }

        let until = |deadline: Duration| deadline.saturating_sub(instance.now());
        let wait = persister.poll_deadline().map_or(IDLE_WAIT, until);
        tokio::select! {
            request = instance.store.receiver.recv_async() => {
                persister.handle_request(request.map_err(End::error)?, instance.now());
            }
            Some(completion) = calls.join_next() => {
                persister.handle_completion(completion.map_err(End::error)?, instance.now());
            }
            () = instance.renew_now.notified() => persister.renew_now(),
            () = sleep(if unsent.is_some() { FULL_INBOX_WAIT } else { wait }) => {}
        }

        instance.store_status.lock().is_up = persister.is_up();
        if let Some(lease) = persister.poll_lease() {
            handle_lease(instance, lease, pauses_before_renewal);
        }
        unsent = send_replies(instance, unsent, &mut persister);
    }
}

fn make_call(instance: &Instance, call: Call) -> Completion {
    let config = &instance.config;
    let progresses = instance.stalled.lock().is_none();
    let caller = Caller {
        id: &config.id,
        registration: &config.registration,
        status: instance.status(),
        progresses,
        unix_millis: unix_millis(),
    };
    call.run(&config.store, &caller)
}

fn handle_lease(instance: &Instance, lease: Lease, pauses_before_renewal: u64) {
    let Lease::Renewed { drain_asked, has_edges } = lease else {
        return instance.handle_revocation();
    };
    instance.pauses.renewed_after.store(pauses_before_renewal, Ordering::SeqCst);
    let mut status = instance.store_status.lock();
    status.renewed_at = Some(instance.now());
    status.has_edges = has_edges;
    if drain_asked {
        instance.drain_asked.notify_one();
    }
}

/// Gives back the reply that did not fit. A stalled sim reads nothing, and this thread must stay
/// free to learn of a revocation.
fn send_replies(
    instance: &Instance,
    unsent: Option<SimMessage>,
    persister: &mut Persister,
) -> Option<SimMessage> {
    let replies = std::iter::from_fn(|| persister.poll_reply()).map(SimMessage::Store);
    let mut messages = unsent.into_iter().chain(replies);
    messages
        .find_map(|message| instance.sim.sender.try_send(message).err())
        .map(flume::TrySendError::into_inner)
}
