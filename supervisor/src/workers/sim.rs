//! The sim thread: hands the host its messages and the time, and ticks its rooms.

use std::convert::Infallible;
use std::sync::Arc;
use std::time::Duration;

use rooms::{Host, JobFailure, Outputs};
use tokio::sync::oneshot;
use wire::clock::Time;

use crate::heartbeat::{End, Heartbeat, IDLE_WAIT};
use crate::instance::{Instance, JobsMessage, SimMessage};

/// After this much work, what there is goes to the other threads.
const SLICE: Duration = Duration::from_millis(2);
/// Each renewal carries the status, so it is published more often than renewals come.
const STATUS_INTERVAL: Duration = Duration::from_millis(100);
/// The load is averaged over this long, which spans many ticks.
const BUSY_WINDOW: Duration = Duration::from_secs(1);

struct Sim<'a> {
    instance: &'a Instance,
    heartbeat: Heartbeat,
    host: Host,
    /// The supervisor waits on this to learn that there are no rooms.
    emptied: Option<oneshot::Sender<()>>,
    last_hand_over: Time,
}

pub(super) fn run(instance: &Arc<Instance>, heartbeat: Heartbeat) -> Result<Infallible, End> {
    let game = instance.game.get();
    let config = &instance.config;
    let host = Host::new(
        game,
        config.rooms.clone(),
        config.log.clone(),
        instance.metrics.clone(),
        instance.activity.clone(),
    );
    let mut sim = Sim { instance, heartbeat, host, emptied: None, last_hand_over: instance.now() };
    let mut window_start = instance.now();
    let mut busy = Duration::ZERO;
    let mut next_status = Time::ZERO;
    loop {
        sim.heartbeat.answer()?;
        let wait = match sim.host.poll_deadline() {
            Some(due) => due.saturating_sub(instance.now()).min(IDLE_WAIT),
            None => IDLE_WAIT,
        };
        let first = instance.sim.receiver.recv_timeout(wait).ok();
        let woke = instance.now();

        // This takes only what is there already, so that a flood cannot keep rooms from ticking.
        for message in first.into_iter().chain(instance.sim.receiver.drain()) {
            sim.handle(message);
            sim.end_slice_if_due()?;
        }
        for room in sim.host.due_rooms(instance.now()) {
            let start = instance.now();
            sim.host.tick(&room, start);
            sim.host.handle_batch_end(start);
            sim.host.note_tick_cost(&room, instance.now() - start);
            sim.end_slice_if_due()?;
        }
        sim.hand_over()?;

        let now = instance.now();
        busy += now - woke;
        if now >= window_start + BUSY_WINDOW {
            instance.sim_status.publish_busy(busy.div_duration_f64(now - window_start));
            busy = Duration::ZERO;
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
                for message in batch {
                    self.host.handle_inbound(message, now);
                }
            }
            SimMessage::Store(reply) => self.host.handle_store(reply, now),
            SimMessage::Job(result) => self.host.handle_job(result, now),
            SimMessage::Intake(intake, emptied) => {
                self.host.set_intake(intake);
                self.emptied = Some(emptied);
            }
            SimMessage::Reload => self.host.set_game(self.instance.game.get()),
            SimMessage::Inspect(room, reply) => _ = reply.send(self.host.inspect(&room)),
            SimMessage::Health(rooms, reply) => {
                let health = rooms.iter().filter_map(|room| self.host.health(room));
                let _ = reply.send(health.collect());
            }
        }
    }

    /// This runs between rooms, so that an overloaded sim still answers, and its first rooms do not
    /// wait for its last.
    fn end_slice_if_due(&mut self) -> Result<(), End> {
        if self.instance.now() >= self.last_hand_over + SLICE {
            self.heartbeat.answer()?;
            self.hand_over()?;
        }
        Ok(())
    }

    fn hand_over(&mut self) -> Result<(), End> {
        let instance = self.instance;
        let now = instance.now();
        self.last_hand_over = now;
        self.host.handle_batch_end(now);
        let Outputs { egress, store, jobs, garbage } = self.host.poll_outputs();
        for request in store {
            self.heartbeat.send(&instance.store.sender, request)?;
        }
        if !egress.is_empty() {
            self.heartbeat.send(&instance.egress.sender, egress)?;
        }
        for job in jobs {
            if let Err(error) = instance.jobs.sender.try_send(JobsMessage::Build(job))
                && let JobsMessage::Build(job) = error.into_inner()
            {
                let failure = JobFailure::Canceled("the job queue is full".into());
                self.host.handle_job(job.fail(failure), now);
            }
        }
        for value in garbage {
            // If the queue is full, this thread frees it after all.
            let _ = instance.jobs.sender.try_send(JobsMessage::Free(value));
        }
        Ok(())
    }

    fn publish_status(&mut self) {
        let Instance { sim_status, metrics, .. } = self.instance;
        sim_status.publish_rooms(self.host.rooms().cloned(), self.host.players());
        let load = sim_status.load();
        metrics.rooms.set(load.rooms as i64);
        metrics.players.set(load.players as i64);
        metrics.sim_busy_ratio.set(load.busy);

        let is_wait_over = |waiter: &mut oneshot::Sender<()>| load.rooms == 0 || waiter.is_closed();
        if let Some(emptied) = self.emptied.take_if(is_wait_over) {
            let _ = emptied.send(());
        }
    }
}
