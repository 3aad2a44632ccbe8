//! Which instances are alive. One missed probe, a bad network, a pause or a store outage kills none.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use protocol::InstanceId;
use protocol::clock::{Time, millis};
use protocol::link::DeathReport;
use protocol::liveness::{Liveness, WorkerLiveness};
use room_store::{Death, InstanceRow};
use telemetry::Log;
use telemetry::events::InstanceDead;
use telemetry::metrics::EdgeMetrics;

use super::{Command, Rules};

/// How long an instance that has ended is remembered, so that late news of it is understood.
const MEMORY: Duration = Duration::from_secs(5);

/// Where an instance is in its life.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Phase {
    /// Registered, but this edge has not heard from it.
    Unheard,
    Ready,
    Draining,
    /// Declared dead. Its rooms can be taken once its lease is revoked.
    Condemned,
    /// Its registration has been gone since then, after a death or after a drain.
    Gone {
        since: Time,
        died: bool,
    },
}

/// How one probe ended.
#[derive(Debug, Clone)]
pub enum Probe {
    Answered(Liveness),
    Failed,
}

/// One instance, as one edge sees it.
#[derive(Debug)]
pub struct Member {
    pub row: InstanceRow,
    pub phase: Phase,
    pub is_linked: bool,
    /// As of the last probe that it answered.
    pub workers: Vec<WorkerLiveness>,
    /// When it last answered a probe, or else was first seen.
    pub last_heard: Time,
    /// Whether this edge has ever seen a sign of its life.
    pub was_seen_alive: bool,
    is_probe_failing: bool,
    /// For how long its lease has stood still while the store took writes.
    lease_still: Duration,
    /// The account of its death, and when it was last known to be well.
    pub(super) death: Option<(Death, Time)>,
}

impl Member {
    /// Whether it may still be running rooms.
    pub fn is_alive(&self) -> bool {
        matches!(self.phase, Phase::Unheard | Phase::Ready | Phase::Draining)
    }

    /// Whether it can be given a room.
    pub fn takes_rooms(&self) -> bool {
        self.phase == Phase::Ready && self.is_linked
    }
}

/// Every instance of one game.
pub struct Fleet {
    rules: Rules,
    members: BTreeMap<InstanceId, Member>,
    last_roster: Option<Time>,
    pub(super) commands: Vec<Command>,
    pub(super) log: Log,
    pub(super) metrics: Arc<EdgeMetrics>,
}

impl Fleet {
    pub(super) fn new(rules: Rules, log: Log, metrics: Arc<EdgeMetrics>) -> Self {
        Self {
            rules,
            members: BTreeMap::new(),
            last_roster: None,
            commands: Vec::new(),
            log,
            metrics,
        }
    }

    /// Every instance that is known, by id.
    pub fn members(&self) -> &BTreeMap<InstanceId, Member> {
        &self.members
    }

    /// The ready instance that started last, and so has the newest game.
    pub fn newest(&self) -> Option<&Member> {
        self.members
            .values()
            .filter(|member| member.takes_rooms())
            .max_by_key(|member| member.row.registration.started_at)
    }

    /// Takes the registered instances, or `None` if the store did not take the write.
    pub fn handle_roster(&mut self, roster: Option<Vec<InstanceRow>>, now: Time) {
        let Some(rows) = roster else {
            // No one could renew, so everyone gets a whole lease once the store is back.
            self.last_roster = None;
            self.members.values_mut().for_each(|member| member.lease_still = Duration::ZERO);
            return;
        };
        // A slow call is time in which the store took no writes.
        let elapsed = self
            .last_roster
            .replace(now)
            .map_or(Duration::ZERO, |last| (now - last).min(2 * self.rules.probe_interval));
        let mut rows: BTreeMap<_, _> = rows.into_iter().map(|row| (row.id.clone(), row)).collect();
        for id in self.members.keys().cloned().collect::<Vec<_>>() {
            match rows.remove(&id) {
                Some(row) => self.update(row, elapsed, now),
                None => self.handle_missing(&id, now),
            }
        }
        self.members.retain(
            |_, member| !matches!(member.phase, Phase::Gone { since, .. } if now >= since + MEMORY),
        );
        for (id, row) in rows {
            self.commands.push(Command::Connect(id.clone()));
            let phase = if row.status.draining { Phase::Draining } else { Phase::Unheard };
            let member = Member {
                row,
                phase,
                last_heard: now,
                is_linked: Default::default(),
                workers: Default::default(),
                was_seen_alive: Default::default(),
                is_probe_failing: Default::default(),
                lease_still: Default::default(),
                death: Default::default(),
            };
            self.members.insert(id, member);
        }
    }

    fn update(&mut self, row: InstanceRow, elapsed: Duration, now: Time) {
        let (id, is_draining) = (row.id.clone(), row.status.draining);
        let Some(member) = self.members.get_mut(&id) else { return };
        let has_renewed = row.lease != member.row.lease;
        member.lease_still =
            if has_renewed { Duration::ZERO } else { member.lease_still + elapsed };
        member.was_seen_alive |= has_renewed;
        member.row = row;
        if member.is_probe_failing && member.lease_still >= self.rules.lease_ttl {
            let detail = format!(
                "probes fail, and its lease has stood still for {} ms",
                millis(member.lease_still)
            );
            self.condemn(&id, "lease_lapsed", detail, None, now);
        } else if is_draining {
            self.handle_draining(&id);
        }
    }

    fn handle_missing(&mut self, id: &InstanceId, now: Time) {
        let Some(member) = self.members.get_mut(id) else { return };
        match member.phase {
            Phase::Unheard | Phase::Ready => {
                self.condemn(id, "revoked", "its registration is gone".into(), None, now)
            }
            Phase::Draining => {
                member.phase = Phase::Gone { since: now, died: false };
                self.commands.push(Command::Disconnect(id.clone()));
            }
            Phase::Condemned | Phase::Gone { .. } => {}
        }
    }

    /// Takes the result of one probe.
    pub fn handle_probe(&mut self, id: &InstanceId, probe: Probe, now: Time) {
        let Some(member) = self.members.get_mut(id) else { return };
        member.is_probe_failing = matches!(probe, Probe::Failed);
        let Probe::Answered(Liveness { instance_id, workers, .. }) = probe else { return };
        if instance_id != *id {
            return self.condemn(
                id,
                "replaced",
                format!("instance {instance_id} answers at its address"),
                None,
                now,
            );
        }
        let stalled = workers.iter().find(|worker| worker.stalled).cloned();
        (member.workers, member.last_heard, member.was_seen_alive) = (workers, now, true);
        if let Some(WorkerLiveness { name, silent_ms, room_id, system, .. }) = stalled {
            member.last_heard = now.saturating_sub(Duration::from_millis(silent_ms));
            let detail = format!("its {name} worker has been silent for {silent_ms} ms");
            let (cause, exit_code) = ("stall".into(), protocol::exit::FENCED);
            let report = DeathReport {
                worker: name,
                cause,
                exit_code,
                detail: detail.clone(),
                room_id,
                system,
                stack: None,
            };
            self.condemn(id, "stalled", detail, Some(report), now);
        }
    }

    /// A link has been accepted, or has ended.
    pub(super) fn set_linked(&mut self, id: &InstanceId, is_linked: bool) {
        let Some(member) = self.members.get_mut(id) else { return };
        member.is_linked = is_linked;
        member.was_seen_alive |= is_linked;
        if is_linked && member.phase == Phase::Unheard {
            member.phase = Phase::Ready;
        }
    }

    /// The instance takes no more rooms.
    pub fn handle_draining(&mut self, id: &InstanceId) {
        if let Some(member) = self.members.get_mut(id).filter(|member| member.is_alive()) {
            member.phase = Phase::Draining;
        }
    }

    /// Declares an instance dead, for good. A fuller report that comes later is stored too.
    pub fn condemn(
        &mut self,
        id: &InstanceId,
        reason: &'static str,
        detail: String,
        report: Option<DeathReport>,
        now: Time,
    ) {
        let Some(member) = self.members.get_mut(id) else { return };
        if let Some((death, _)) = &mut member.death {
            let has_stack =
                |report: &Option<DeathReport>| report.as_ref().map(|report| report.stack.is_some());
            if has_stack(&report) > has_stack(&death.report) {
                death.report = report;
                self.commands.push(Command::Revoke(Box::new(death.clone())));
            }
            return;
        }
        if !member.is_alive() {
            return;
        }

        self.log.for_instance(id).emit(InstanceDead { reason, detail: detail.clone() });
        self.metrics.instance_deaths_total.with_label_values(&[reason]).inc();
        let name = member.row.registration.name.clone();
        let death =
            Death { instance_id: id.clone(), name, at: 0, reason: reason.into(), detail, report };
        let last_well =
            if matches!(reason, "reported" | "exited") { now } else { member.last_heard };
        (member.phase, member.is_linked, member.death) =
            (Phase::Condemned, false, Some((death.clone(), last_well)));
        self.commands.extend([Command::Disconnect(id.clone()), Command::Revoke(Box::new(death))]);
    }

    /// The store has revoked an instance's lease.
    pub fn handle_revoked(&mut self, id: &InstanceId, now: Time) {
        if let Some(member) =
            self.members.get_mut(id).filter(|member| member.phase == Phase::Condemned)
        {
            member.phase = Phase::Gone { since: now, died: true };
        }
    }
}
