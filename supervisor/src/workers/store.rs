//! The store's thread: registers the instance, renews its lease, and drives the pump.

use std::convert::Infallible;
use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::Duration;

use room_runtime::StoreReply;
use room_store::{OutageWatch, StoreError, unix_millis};
use tokio::sync::Semaphore;
use tokio::task::spawn_blocking;
use tokio::time::{Instant, sleep, sleep_until};

use crate::control::{End, Heartbeat};
use crate::death::{Cause, Death};
use crate::instance::{Instance, SimMessage};
use crate::{Pump, PumpOutput};

const RETRY_WAIT: Duration = Duration::from_millis(100);
/// Renewals also fetch operators' orders, so they come at least this often.
const RENEWAL_INTERVAL_MAX: Duration = Duration::from_millis(250);
/// A large room must not hold up a small one.
const LOADS_AT_ONCE: usize = 2;

pub(super) fn run(instance: &Arc<Instance>, heartbeat: Heartbeat) -> Result<Infallible, End> {
    heartbeat.accompany("store", drive(instance))
}

async fn drive(instance: &Arc<Instance>) -> Result<Infallible, End> {
    let config = &instance.config;
    let mut pump = Pump::new(config.store.clone(), config.id.clone(), config.log.clone());
    let (mut outage, mut next_renewal) = (OutageWatch::default(), Instant::now());
    let renewal_interval = (config.lease_ttl / 4).min(RENEWAL_INTERVAL_MAX);
    let load_turns = Arc::new(Semaphore::new(LOADS_AT_ONCE));
    loop {
        if !outage.is_up() {
            sleep(RETRY_WAIT).await;
        } else if pump.is_idle() {
            tokio::select! {
                request = instance.store.receiver.recv_async() => pump.handle_request(request.map_err(End::error)?),
                () = sleep_until(next_renewal) => {}
                () = instance.renew_now.notified() => next_renewal = Instant::now(),
            }
        }
        // Whatever came during the last commit shares the next one.
        instance.store.receiver.drain().for_each(|request| pump.handle_request(request));
        // A renewal that is nearly due rides along, which saves waking for it.
        let renews = !outage.is_up() || Instant::now() + renewal_interval / 4 >= next_renewal;
        if renews {
            next_renewal = Instant::now() + renewal_interval;
        }

        let result;
        let (shared, loads) = (instance.clone(), load_turns.clone());
        (result, pump) =
            spawn_blocking(move || (write_round(&shared, &mut pump, &loads, renews), pump))
                .await
                .map_err(End::error)?;
        outage.handle_result(result.as_ref().err(), instance.now(), &config.log);
        instance.metrics.store_up.set(outage.is_up().into());
    }
}

fn reply(instance: &Instance, reply: StoreReply) {
    let _ = instance.sim.sender.send(SimMessage::Store(reply));
}

fn write_round(
    instance: &Arc<Instance>,
    pump: &mut Pump,
    loads: &Arc<Semaphore>,
    renews: bool,
) -> Result<(), StoreError> {
    let config = &instance.config;
    if !*instance.is_registered.borrow() {
        config.store.register(&config.id, &config.registration, &instance.status())?;
        instance.is_registered.send_replace(true);
    }
    let written = write_saves(instance, pump).and_then(|()| write_claims(instance, pump, loads));
    // Last, so that the pins that it reads include every room claimed so far.
    let renewed = if renews { renew(instance) } else { Ok(None) };
    match written.and(renewed) {
        Ok(pins) => {
            pins.into_iter().for_each(|pins| reply(instance, pins));
            pump.fold_one();
            Ok(())
        }
        Err(error) => {
            let _ = instance.sim.sender.try_send(SimMessage::Store(StoreReply::Away));
            Err(error)
        }
    }
}

fn write_saves(instance: &Instance, pump: &mut Pump) -> Result<(), StoreError> {
    let start = instance.now();
    let replies = pump.write_saves(unix_millis())?;
    if !replies.is_empty() {
        instance.metrics.save_duration_seconds.observe((instance.now() - start).as_secs_f64());
        instance.metrics.saves_total.inc_by(replies.len() as u64);
    }
    replies.into_iter().for_each(|saved| reply(instance, saved));
    Ok(())
}

fn write_claims(
    instance: &Arc<Instance>,
    pump: &mut Pump,
    loads: &Arc<Semaphore>,
) -> Result<(), StoreError> {
    for output in pump.write_claims(unix_millis())? {
        match output {
            PumpOutput::Reply(refusal) => reply(instance, refusal),
            PumpOutput::Load(load) => {
                let (instance, loads) = (instance.clone(), loads.clone());
                tokio::spawn(async move {
                    let _turn = loads.acquire().await;
                    spawn_blocking(move || {
                        reply(&instance, load.run(&instance.config.store, &instance.config.log))
                    })
                    .await
                });
            }
        }
    }
    Ok(())
}

fn renew(instance: &Instance) -> Result<Option<StoreReply>, StoreError> {
    let (config, stalled) = (&instance.config, *instance.stalled.lock());
    let pauses = instance.pauses.noticed.load(Ordering::SeqCst);
    let Some(renewal) =
        config.store.renew(&config.id, &instance.status(), stalled.is_none(), unix_millis())?
    else {
        if instance.is_retiring.load(Ordering::SeqCst) {
            return Ok(None);
        }
        let detail = match stalled {
            Some(worker) => {
                format!("an edge revoked the lease, because the {worker} worker is stalled")
            }
            None => "an edge declared this instance dead, and revoked its lease".into(),
        };
        instance.reaper.die(Death::new(stalled.unwrap_or("supervisor"), Cause::Fenced, detail));
    };
    instance.pauses.renewed_after.store(pauses, Ordering::SeqCst);
    if renewal.drain_asked {
        instance.drain_asked.notify_one();
    }
    // A stalled sim reads nothing, and this thread must stay free to learn of a revocation.
    Ok((!instance.sim.sender.is_full()).then_some(StoreReply::Pins(renewal.pins)))
}
