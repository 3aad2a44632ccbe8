//! A simulated instance: the threads around a machine, and their troubles.

use std::sync::Arc;
use std::time::Duration;

use fastrand::Rng;
use link::ToEdge;
use link::liveness::{Liveness, WorkerLiveness};
use link::worker::{Gated, Outbound, RoomOutput};
use rooms::{Config, Game, Intake, StoreReply};
use store::Store;
use supervisor::{Call, Completion, Lease};
use wire::clock::{Time, millis};

use super::network::{Arrival, Network, Way};
use super::store_line::{InFlight, StoreLine};
use super::{Sabotage, quiet_log};
use crate::machine::Machine;

/// The defaults of `heartbeat.stall_ms` and `drain.timeout_ms`.
const STALL: Duration = Duration::from_secs(2);
const DRAIN_TIMEOUT: Duration = Duration::from_secs(25);

/// Where in a save its owner can die.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum SaveStep {
    /// The action is applied, and the store has not been told.
    Cut,
    Uncommitted,
    /// The store has committed, and the instance has not heard.
    Committed,
    /// The sim has heard, and the gate is still shut.
    Answered,
    /// The commit has passed the gate, and is not on the link.
    Released,
    /// It is on the link, which the death cuts.
    Written,
}

pub(crate) struct Instance {
    pub(super) machine: Machine,
    pub(super) line: StoreLine,
    pub(super) paused_until: Time,
    /// From when until when its sim thread is stuck, while the others run.
    pub(super) stall: (Time, Time),
    /// No call to the store ends any more.
    pub(super) is_store_wedged: bool,
    pub(crate) dies_at: Option<SaveStep>,
    pub(super) draining_since: Option<Time>,
    pub(super) is_dead: bool,
    /// It has drained and deregistered.
    pub(super) has_retired: bool,
    sabotage: Option<Sabotage>,
    calls: InFlight<Call>,
    completions: InFlight<Completion>,
}

fn open_gate(message: &mut Outbound) {
    if let Outbound::Room(_, RoomOutput::Gated { save_seq, .. }) = message {
        *save_seq = 0;
    }
}

fn forget_sessions(message: &mut Outbound) {
    if let Outbound::Room(_, RoomOutput::Gated { item: Gated::Welcome { sessions, .. }, .. }) =
        message
    {
        sessions.clear();
    }
}

impl Instance {
    pub(super) fn start(
        name: &str,
        store: &Store,
        game: Arc<Game>,
        config: Config,
        sabotage: Option<Sabotage>,
    ) -> Self {
        let mut machine = Machine::with_config(name, game, quiet_log(), config);
        match sabotage {
            Some(Sabotage::Gate) => machine.tamper = open_gate,
            Some(Sabotage::Sessions) => machine.tamper = forget_sessions,
            _ => {}
        }
        Self {
            machine,
            line: StoreLine::new(store),
            paused_until: Time::ZERO,
            stall: (Time::ZERO, Time::ZERO),
            is_store_wedged: false,
            dies_at: None,
            draining_since: None,
            is_dead: false,
            has_retired: false,
            sabotage,
            calls: InFlight::default(),
            completions: InFlight::default(),
        }
    }

    fn sim_silence(&self, now: Time) -> Option<Duration> {
        let (since, until) = self.stall;
        (now < until).then(|| now - since)
    }

    /// Whether its sim thread takes messages.
    pub(super) fn is_running(&self, now: Time) -> bool {
        self.paused_until <= now && self.sim_silence(now).is_none()
    }

    /// What `/livez` says.
    pub(super) fn liveness(&self, now: Time) -> Liveness {
        let stall = self.sim_silence(now).filter(|silence| *silence >= STALL);
        let worker = |silence| WorkerLiveness {
            name: "sim".into(),
            silent_ms: millis(silence),
            stalled: true,
            room_id: None,
            system: None,
            stack: None,
        };
        let workers = stall.map(worker).into_iter().collect();
        Liveness { live: stall.is_none(), instance_id: self.machine.id.clone(), workers }
    }

    pub(super) fn step(&mut self, network: &mut Network, rng: &mut Rng, now: Time) {
        if now < self.paused_until {
            return;
        }
        self.machine.is_progressing = self.sim_silence(now).is_none_or(|silence| silence < STALL);
        if self.sim_silence(now).is_some() {
            return self.run_store(rng, now);
        }
        self.read_links(network, now);
        if self.draining_since.is_some() && !self.machine.status.draining {
            self.machine.status.draining = true;
            self.machine.host.set_intake(Intake::Closed);
            self.tell_edges(&ToEdge::Draining, network, rng, now);
        }

        let committed = self.committed_actions();
        self.machine.run_rooms(now);
        let last_step = self.dies_at.filter(|_| self.committed_actions() > committed);
        match last_step {
            Some(SaveStep::Uncommitted) => self.line.cut_until = Time::MAX,
            Some(SaveStep::Committed) => self.line.lose_next_reply(),
            _ => {}
        }
        if last_step != Some(SaveStep::Cut) {
            self.run_store(rng, now);
        }
        if last_step != Some(SaveStep::Committed) {
            self.hand_replies_to_host(now);
        }
        if matches!(last_step, None | Some(SaveStep::Released | SaveStep::Written)) {
            self.machine.run_rooms(now);
        }
        if matches!(last_step, None | Some(SaveStep::Written)) {
            self.machine.drain_frames(|link, frames| {
                if !frames.is_empty() {
                    network.send(link, Way::ToEdge, frames.into(), rng, now);
                }
            });
        }
        self.is_dead |= last_step.is_some();
        self.end_drain(network, rng, now);
    }

    fn committed_actions(&self) -> u64 {
        let counter = || self.machine.metrics.actions_total.with_label_values(&["committed"]).get();
        self.dies_at.map_or(0, |_| counter())
    }

    fn read_links(&mut self, network: &mut Network, now: Time) {
        for link in network.links_of(&self.machine.id) {
            while let Some(arrival) = network.read(link, Way::ToInstance, now) {
                let Arrival::Bytes(bytes) = arrival else {
                    network.close(link, Way::ToInstance, now);
                    self.machine.lose_link(link, now);
                    break;
                };
                self.machine.receive(link, &bytes, now);
            }
        }
    }

    fn tell_edges(&self, message: &ToEdge, network: &mut Network, rng: &mut Rng, now: Time) {
        for id in network.links_of(&self.machine.id) {
            let mut frame = Vec::new();
            link::write_control(&mut frame, message);
            network.send(id, Way::ToEdge, frame, rng, now);
        }
    }

    /// The store's thread, and the store.
    fn run_store(&mut self, rng: &mut Rng, now: Time) {
        while !self.is_store_wedged {
            if let Some(call) = self.machine.persister.poll_call(now) {
                self.calls.push(self.line.arrival(rng, now), call);
            } else if let Some(call) = self.calls.pop_arrived(now) {
                match self.machine.make_call(call, self.line.at(now), now) {
                    Completion::Written(write, Err(_))
                        if self.sabotage == Some(Sabotage::RoomOutcomes) =>
                    {
                        self.calls.push(now + Duration::from_millis(100), Call::Write(write));
                    }
                    completion => self.completions.push(self.line.arrival(rng, now), completion),
                }
            } else if let Some(completion) = self.completions.pop_arrived(now) {
                self.machine.persister.handle_completion(completion, now);
                let is_revoked = self.machine.persister.poll_lease() == Some(Lease::Revoked);
                self.is_dead |= is_revoked && self.sabotage != Some(Sabotage::Fencing);
            } else {
                return;
            }
        }
    }

    fn hand_replies_to_host(&mut self, now: Time) {
        while let Some(reply) = self.machine.persister.poll_reply() {
            let reply = match (reply, self.sabotage) {
                (StoreReply::Fenced { room, epoch }, Some(Sabotage::Fencing)) => {
                    StoreReply::Saved { room, epoch }
                }
                (reply, _) => reply,
            };
            self.machine.host.handle_store(reply, now);
        }
    }

    fn end_drain(&mut self, network: &mut Network, rng: &mut Rng, now: Time) {
        let Some(since) = self.draining_since.filter(|_| !self.is_dead) else { return };
        if self.machine.host.rooms().len() == 0 {
            self.tell_edges(&ToEdge::Drained, network, rng, now);
            self.has_retired = self.line.at(now).revoke(&self.machine.id, None).is_ok();
            self.is_dead = true;
        } else if now >= since + DRAIN_TIMEOUT {
            self.is_dead = true;
        }
    }
}
