//! The sim thread: hands the host its messages and the time, and ticks its rooms.

use std::convert::Infallible;
use std::sync::Arc;
use std::time::Duration;

use rooms::{Host, JobFailure, Outputs};
use tokio::sync::oneshot;
use wire::clock::Time;

use crate::control::{End, Heartbeat, IDLE_WAIT};
use crate::instance::{Chore, Instance, SimMessage};

/// After this much work, what there is goes to the other threads.
const SLICE: Duration = Duration::from_millis(2);
const STATUS_INTERVAL: Duration = Duration::from_millis(100);
const BUSY_WINDOW: Duration = Duration::from_secs(1);

struct Sim<'a> {
    instance: &'a Instance,
    heartbeat: Heartbeat,
    host: Host,
    /// Waits to hear that there are no rooms.
    emptied: Option<oneshot::Sender<()>>,
    last_hand_over: Time,
}

pub(super) fn run(instance: &Arc<Instance>, heartbeat: Heartbeat) -> Result<Infallible, End> {
    let (game, config) = (instance.game.lock().clone(), &instance.config);
    let host = Host::new(
        game,
        config.rooms.clone(),
        config.log.clone(),
        instance.metrics.clone(),
        instance.activity.clone(),
    );
    let mut sim = Sim { instance, heartbeat, host, emptied: None, last_hand_over: instance.now() };
    let (mut window_start, mut busy, mut next_status) =
        (instance.now(), Duration::ZERO, Time::ZERO);
    loop {
        sim.heartbeat.answer()?;
        let wait = sim
            .host
            .poll_deadline()
            .map_or(IDLE_WAIT, |due| due.saturating_sub(instance.now()).min(IDLE_WAIT));
        let first = instance.sim.receiver.recv_timeout(wait).ok();
        let woke = instance.now();

        // Only what is there already, so that a flood of messages cannot keep rooms from ticking.
        for message in first.into_iter().chain(instance.sim.receiver.drain()) {
            sim.handle(message);
            sim.take_breath()?;
        }
        for room in sim.host.due_rooms(instance.now()) {
            let start = instance.now();
            sim.host.tick(&room, start);
            sim.host.handle_batch_end(start);
            sim.host.note_tick_cost(&room, instance.now() - start);
            sim.take_breath()?;
        }
        sim.hand_over()?;

        let now = instance.now();
        busy += now - woke;
        if now >= window_start + BUSY_WINDOW {
            instance.sim_status.lock().busy =
                std::mem::take(&mut busy).div_duration_f64(now - window_start);
            window_start = now;
        }
        if now >= next_status || sim.emptied.is_some() {
            next_status = now + STATUS_INTERVAL;
            sim.publish_status();
        }
    }
}

impl Sim<'_> {
    fn handle(&mut self, message: SimMessage) {
        let now = self.instance.now();
        match message {
            SimMessage::Inbound(batch) => {
                batch.into_iter().for_each(|message| self.host.handle_inbound(message, now))
            }
            SimMessage::Store(reply) => self.host.handle_store(reply, now),
            SimMessage::Job(result) => self.host.handle_job(result, now),
            SimMessage::Intake(intake, emptied) => {
                self.host.set_intake(intake);
                self.emptied = Some(emptied);
            }
            SimMessage::Reload => self.host.set_game(self.instance.game.lock().clone()),
            SimMessage::Inspect(room, reply) => _ = reply.send(self.host.inspect(&room)),
        }
    }

    /// Between rooms: an overloaded sim still answers, and its first rooms do not wait for its last.
    fn take_breath(&mut self) -> Result<(), End> {
        if self.instance.now() >= self.last_hand_over + SLICE {
            self.heartbeat.answer()?;
            self.hand_over()?;
        }
        Ok(())
    }

    fn hand_over(&mut self) -> Result<(), End> {
        let (instance, now) = (self.instance, self.instance.now());
        self.last_hand_over = now;
        self.host.handle_batch_end(now);
        let Outputs { egress, store, jobs, rubbish } = self.host.poll_outputs();
        for request in store {
            self.heartbeat.send(&instance.store.sender, request)?;
        }
        if !egress.is_empty() {
            self.heartbeat.send(&instance.egress.sender, egress)?;
        }
        for chore in jobs.into_iter().map(Chore::Build).chain(rubbish.into_iter().map(Chore::Free))
        {
            if let Err(Chore::Build(job)) =
                instance.jobs.sender.try_send(chore).map_err(flume::TrySendError::into_inner)
            {
                self.host.handle_job(
                    job.fail(JobFailure::Canceled("the job queue is full".into())),
                    now,
                );
            }
        }
        Ok(())
    }

    fn publish_status(&mut self) {
        let (mut status, metrics) = (self.instance.sim_status.lock(), &self.instance.metrics);
        status.rooms.clear();
        status.rooms.extend(self.host.rooms().cloned());
        status.players = self.host.players();
        metrics.rooms.set(status.rooms.len() as i64);
        metrics.players.set(status.players as i64);
        metrics.sim_busy_ratio.set(status.busy);
        if let Some(emptied) =
            self.emptied.take_if(|waiter| status.rooms.is_empty() || waiter.is_closed())
        {
            let _ = emptied.send(());
        }
    }
}
