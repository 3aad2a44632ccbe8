//! The sim thread: hands the host its messages and the time, and ticks its rooms.

use std::convert::Infallible;
use std::sync::Arc;
use std::time::{Duration, UNIX_EPOCH};

use link::ToEdge;
use link::load::LoadReport;
use rooms::{Host, JobFailure, Outputs};
use tokio::sync::oneshot;
use wire::clock::Time;

use crate::heartbeat::{End, Heartbeat, IDLE_WAIT};
use crate::instance::{Instance, JobsMessage, SimMessage};
use crate::threads::{process_cpu_time, thread_cpu_time};

/// After this much work, what there is goes to the other threads.
const SLICE: Duration = Duration::from_millis(2);
/// Each renewal carries the status, so it is published more often than renewals come.
const STATUS_INTERVAL: Duration = Duration::from_millis(100);
/// Once ticks are due, messages get only this much longer. So rooms that arrive hold up no others.
const MESSAGE_TIME_MAX: Duration = Duration::from_millis(8);
/// Rooms are measured over this long. A surge of new rooms waits for two such windows.
const LOAD_WINDOW: Duration = Duration::from_millis(200);
/// The figure that operators see is averaged over this long, which spans many ticks.
const BUSY_WINDOW: Duration = Duration::from_secs(1);

/// Measures the share of the time in which the thread works.
struct BusyMeter {
    length: Duration,
    start: Time,
    busy: Duration,
}

impl BusyMeter {
    fn new(length: Duration, now: Time) -> Self {
        Self { length, start: now, busy: Duration::ZERO }
    }

    /// Takes the work that has just ended. Gives the share if that ends a window.
    fn handle_work(&mut self, work: Duration, now: Time) -> Option<f64> {
        self.busy += work;
        if now < self.start + self.length {
            return None;
        }
        let share = self.busy.div_duration_f64(now - self.start);
        *self = Self::new(self.length, now);
        Some(share)
    }
}

struct Sim<'a> {
    instance: &'a Instance,
    heartbeat: Heartbeat,
    host: Host,
    /// The supervisor waits on this to learn that there are no rooms.
    emptied: Option<oneshot::Sender<()>>,
    last_hand_over: Time,
    /// When the last window ended, and the processor time of the process then.
    last_window: (Time, Duration),
    /// What the last standby engine took to start.
    standby_cost: Duration,
}

pub(super) fn run(instance: &Arc<Instance>, heartbeat: Heartbeat) -> Result<Infallible, End> {
    let game = instance.game.get();
    let config = &instance.config;
    let host = Host::new(
        game,
        config.rooms.clone(),
        config.log.clone(),
        instance.metrics.clone(),
        instance.activities.sim.clone(),
    );
    let start = instance.now();
    let last_window = (start, process_cpu_time());
    let mut sim = Sim {
        instance,
        heartbeat,
        host,
        emptied: None,
        last_hand_over: start,
        last_window,
        standby_cost: Duration::ZERO,
    };
    let mut load_meter = BusyMeter::new(LOAD_WINDOW, start);
    let mut busy_meter = BusyMeter::new(BUSY_WINDOW, start);
    let mut next_status = Time::ZERO;
    loop {
        sim.heartbeat.answer()?;
        let next_tick = sim.host.poll_deadline();
        let has_prepared = sim.prepare_standby(next_tick);
        let wait = match next_tick {
            _ if has_prepared => Duration::ZERO,
            Some(due) => due.saturating_sub(instance.now()).min(IDLE_WAIT),
            None => IDLE_WAIT,
        };
        let first = instance.sim.receiver.recv_timeout(wait).ok();
        let woke = instance.now();
        sim.host.set_wall_clock(UNIX_EPOCH.elapsed().unwrap_or_default(), woke);

        // This takes only what is there already, so that a flood cannot keep rooms from ticking.
        let waiting = instance.sim.receiver.try_iter().take(instance.sim.receiver.len());
        let stop_at = next_tick.unwrap_or(woke).max(woke) + MESSAGE_TIME_MAX;
        for message in first.into_iter().chain(waiting) {
            sim.handle(message);
            sim.end_slice_if_due()?;
            if instance.now() >= stop_at {
                break;
            }
        }
        // A room that has just been restored learns here that it may tick.
        sim.host.handle_batch_end(instance.now());
        for room in sim.host.due_rooms(instance.now()) {
            let start = instance.now();
            sim.host.tick(&room, start);
            sim.host.handle_batch_end(start);
            sim.host.note_tick_cost(&room, instance.now() - start);
            sim.end_slice_if_due()?;
        }
        sim.hand_over()?;

        let now = instance.now();
        if let Some(busy) = load_meter.handle_work(now - woke, now) {
            sim.publish_load(busy, now);
        }
        if let Some(busy) = busy_meter.handle_work(now - woke, now) {
            instance.sim_status.publish_busy(busy);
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
            SimMessage::NewGame => self.host.set_game(self.instance.game.get()),
            SimMessage::ReloadRooms => self.host.reload_rooms(),
            SimMessage::Inspect(room, reply) => _ = reply.send(self.host.inspect(&room)),
            SimMessage::Errand(room, errand, reply) => {
                self.host.handle_errand(&room, errand, Box::new(|done| _ = reply.send(done)), now);
            }
            SimMessage::Health(query, reply) => {
                let rooms =
                    if query.all { self.host.rooms().cloned().collect() } else { query.rooms };
                let health = rooms.iter().filter_map(|room| self.host.health(room));
                let _ = reply.send(health.collect());
            }
        }
    }

    /// Takes one step, if that holds nothing up. Says whether it did.
    fn prepare_standby(&mut self, next_tick: Option<Time>) -> bool {
        let start = self.instance.now();
        let has_time = next_tick.is_none_or(|due| start + 2 * self.standby_cost + SLICE <= due);
        if !has_time || !self.host.has_standby_work(start) || !self.instance.sim.receiver.is_empty()
        {
            return false;
        }
        let cpu_before = thread_cpu_time() + self.host.engine_cpu_time();
        self.host.step_standby();
        self.standby_cost = thread_cpu_time() + self.host.engine_cpu_time() - cpu_before;
        self.instance.sim_status.publish_standby(self.host.standby_engines());
        true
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
        let Outputs { egress, store, jobs, receipts, has_mail, garbage } = self.host.poll_outputs();
        for (receipt, done) in receipts {
            receipt(done);
        }
        if has_mail {
            // The egress thread writes it, with the news of the same save.
            instance.links.queue_to_all(&ToEdge::Mail);
        }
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

    fn publish_load(&mut self, busy: f64, now: Time) {
        let cpu_time = process_cpu_time() + self.host.engine_cpu_time();
        let (start, cpu_before) = std::mem::replace(&mut self.last_window, (now, cpu_time));
        let cpu = (cpu_time - cpu_before).div_duration_f64(now - start);
        let load = LoadReport { cpu, ..self.host.end_window(busy, now) };
        if self.instance.sim_status.publish_load(load) {
            self.instance.lease.request_renewal();
        }
    }

    fn publish_status(&mut self) {
        let Instance { sim_status, metrics, .. } = self.instance;
        sim_status.publish_rooms(self.host.rooms().cloned(), self.host.players());
        sim_status.publish_standby(self.host.standby_engines());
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
