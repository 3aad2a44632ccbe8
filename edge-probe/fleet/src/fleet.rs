//! Which instances are alive. One missed probe, a bad network, a pause or a store outage kills none.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use link::DeathReport;
use link::liveness::{Liveness, WorkerLiveness};
use store::{Death, Durability, InstanceRow, Roster, RosterQuery};
use telemetry::Log;
use telemetry::events::InstanceDead;
use telemetry::metrics::EdgeMetrics;
use wire::InstanceId;
use wire::clock::{Time, millis};

use super::member::{Link, Member, Phase, Probed};
use super::{Command, Rules};

/// How long an instance that has ended is remembered, so that late news of it is understood.
const MEMORY: Duration = Duration::from_secs(5);

/// The reason of a death that the instance itself cannot read in the store.
pub const STORE_LOST: &str = "store_lost";

/// How one probe ended.
#[derive(Debug, Clone)]
pub enum Probe {
    Answered(Liveness),
    Failed,
}

/// Every instance of one game.
pub struct Fleet {
    rules: Rules,
    members: BTreeMap<InstanceId, Member>,
    last_roster: Option<Time>,
    has_roster_failed: bool,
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
            has_roster_failed: false,
            commands: Vec::new(),
            log,
            metrics,
        }
    }

    /// Every instance that is known, by id.
    pub fn members(&self) -> &BTreeMap<InstanceId, Member> {
        &self.members
    }

    pub(super) fn alive(&self) -> impl Iterator<Item = &Member> {
        self.members.values().filter(|member| member.is_alive())
    }

    fn alive_mut(&mut self, id: &InstanceId) -> Option<&mut Member> {
        self.members.get_mut(id).filter(|member| member.is_alive())
    }

    /// The ready instance that started last, and so has the newest game.
    pub fn newest(&self) -> Option<&Member> {
        self.alive()
            .filter(|member| member.phase == Phase::Ready && member.is_linked())
            .max_by_key(|member| (member.takes_rooms(), member.row.registration.started_at))
    }

    /// Whether every instance has a link, or else has been both tried and probed.
    pub fn has_tried_all(&self) -> bool {
        self.alive().all(|member| match member.link {
            Link::Untried => false,
            Link::Up => true,
            Link::Down { .. } => member.probed != Probed::NotYet,
        })
    }

    /// Whether instances are running that this edge has never been able to use, and it can use no other.
    pub fn is_shut_out(&self) -> bool {
        let shuts_out = |member: &Member| {
            member.phase == Phase::Unheard && member.was_seen_alive && member.link != Link::Untried
        };
        self.alive().any(shuts_out) && !self.alive().any(Member::is_linked)
    }

    /// Whether an instance has had no link for so long that its rooms should not wait for one.
    pub(super) fn is_out_of_reach(&self, id: &InstanceId, now: Time) -> bool {
        let link =
            self.members.get(id).filter(|member| member.is_alive()).map(|member| member.link);
        matches!(link, Some(Link::Down { since }) if now - since >= self.rules.cut_off)
    }

    /// A read of the roster begins. Its result goes to [`Self::handle_roster`] before the next does.
    pub fn begin_roster(&mut self) -> RosterQuery {
        for member in self.members.values_mut() {
            if let Probed::Replaced { is_roster_asked, .. } = &mut member.probed {
                *is_roster_asked = true;
            }
        }
        // A store may take lazy writes and no saves, as when its synchronous standby is down. So a
        // lease that stands still counts against its instance only while durable writes succeed.
        let is_in_doubt = self.has_roster_failed
            || self.alive().any(|member| member.lease_still >= self.rules.lease_ttl / 2);
        RosterQuery {
            known: self.alive().map(|member| member.row.id.clone()).collect(),
            durability: if is_in_doubt { Durability::Durable } else { Durability::Lazy },
        }
    }

    /// Takes the roster, or `None` if the store did not take the write.
    pub fn handle_roster(&mut self, roster: Option<Roster>, now: Time) {
        self.has_roster_failed = roster.is_none();
        let Some(Roster { instances, dead }) = roster else {
            // No one could renew, so everyone gets a whole lease once the store is back.
            self.last_roster = None;
            self.members.values_mut().for_each(Member::clear_lease_still);
            return;
        };
        // A slow call is time in which the store took no writes.
        let since_last = self.last_roster.replace(now).map_or(Duration::ZERO, |last| now - last);
        let elapsed = since_last.min(2 * self.rules.probe_interval);

        let mut rows: BTreeMap<_, _> =
            instances.into_iter().map(|row| (row.id.clone(), row)).collect();
        self.members.retain(|id, member| match member.phase {
            Phase::Gone { died: false, .. } if rows.contains_key(id) => true,
            Phase::Gone { since, .. } => now < since + MEMORY,
            Phase::Unheard | Phase::Ready | Phase::Draining | Phase::Condemned => true,
        });
        let known: Vec<_> = self.members.keys().cloned().collect();
        for id in &known {
            match rows.remove(id) {
                Some(row) => self.update(row, elapsed),
                None if dead.contains(id) => {
                    self.condemn(id, "revoked", "its registration is gone".into(), None, now);
                }
                None => self.handle_drained(id, now),
            }
        }
        self.count_time_alone(elapsed);
        known.iter().for_each(|id| self.judge(id, now));

        for (id, row) in rows {
            self.commands.push(Command::Connect(id.clone()));
            self.members.insert(id, Member::new(row, now));
        }
    }

    fn update(&mut self, row: InstanceRow, elapsed: Duration) {
        let Some(member) = self.members.get_mut(&row.id) else { return };
        if row.lease == member.row.lease {
            member.lease_still += elapsed;
            member.is_cut_off = member.lease_still >= self.rules.lease_ttl;
        } else {
            member.clear_lease_still();
            member.has_ever_renewed = true;
            member.was_seen_alive = true;
        }
        if matches!(member.phase, Phase::Gone { died: false, .. }) {
            self.commands.push(Command::Deregister(row.id.clone()));
        } else if row.status.draining && member.is_alive() {
            member.phase = Phase::Draining;
        }
        member.row = row;
    }

    /// If no instance can write, a move would help no room.
    fn count_time_alone(&mut self, elapsed: Duration) {
        let can_one_write = self
            .alive()
            .any(|member| member.has_ever_renewed && member.lease_still < self.rules.lease_ttl / 2);
        for member in self.members.values_mut() {
            let is_alone = can_one_write && !member.lease_still.is_zero();
            member.alone_without_store =
                if is_alone { member.alone_without_store + elapsed } else { Duration::ZERO };
        }
    }

    /// Condemns an instance that is still registered, if the evidence is enough.
    fn judge(&mut self, id: &InstanceId, now: Time) {
        let Some(member) = self.members.get(id).filter(|member| member.is_alive()) else { return };
        let still_ms = millis(member.lease_still);
        let (reason, detail) = match &member.probed {
            Probed::Replaced { by, is_roster_asked: true } => {
                ("replaced", format!("instance {by} answers at its address"))
            }
            Probed::Failed if member.is_cut_off => (
                "lease_lapsed",
                format!("probes fail, and its lease has stood still for {still_ms} ms"),
            ),
            _ if member.alone_without_store >= self.rules.cut_off => (
                STORE_LOST,
                format!("it has not written to the store for {still_ms} ms, while others have"),
            ),
            _ => return,
        };
        self.condemn(id, reason, detail, None, now);
    }

    /// Takes the result of one probe.
    pub fn handle_probe(&mut self, id: &InstanceId, probe: Probe, now: Time) {
        let Some(member) = self.members.get_mut(id) else { return };
        if matches!(member.probed, Probed::Replaced { .. }) {
            return;
        }
        let Probe::Answered(Liveness { instance_id, workers, .. }) = probe else {
            member.probed = Probed::Failed;
            return;
        };
        if instance_id != *id {
            member.probed = Probed::Replaced { by: instance_id, is_roster_asked: false };
            return self.commands.push(Command::ReadRoster);
        }
        let stalled = workers.iter().find(|worker| worker.stalled).cloned();
        member.probed = Probed::Answered;
        member.workers = workers;
        member.last_heard = now;
        member.was_seen_alive = true;
        if let Some(WorkerLiveness { name, silent_ms, room_id, system, stack, .. }) = stalled {
            member.last_heard = now.saturating_sub(Duration::from_millis(silent_ms));
            let detail = format!("its {name} worker has been silent for {silent_ms} ms");
            let report = DeathReport {
                worker: name,
                cause: "stall".into(),
                exit_code: link::exit::FENCED,
                detail: detail.clone(),
                room_id,
                system,
                stack,
            };
            self.condemn(id, "stalled", detail, Some(report), now);
        }
    }

    /// An instance has named the version of a link that it accepts.
    pub(super) fn handle_link_version(&mut self, id: &InstanceId, version: u32) {
        self.members.entry(id.clone()).and_modify(|member| member.link_version = version);
    }

    /// A link has been accepted.
    pub(super) fn handle_link_up(&mut self, id: &InstanceId) {
        let Some(member) = self.alive_mut(id) else {
            return;
        };
        member.link = Link::Up;
        member.was_seen_alive = true;
        if member.phase == Phase::Unheard {
            member.phase = Phase::Ready;
        }
    }

    /// A link has ended, or could not be made.
    pub(super) fn handle_link_down(&mut self, id: &InstanceId, now: Time) {
        let Some(member) = self.members.get_mut(id) else { return };
        if !matches!(member.link, Link::Down { .. }) {
            member.link = Link::Down { since: now };
        }
    }

    /// The instance takes no more rooms.
    pub fn handle_draining(&mut self, id: &InstanceId) {
        if let Some(member) = self.alive_mut(id) {
            member.phase = Phase::Draining;
        }
    }

    /// The instance has given up every room by intent. Nothing that is heard of it later is a death.
    pub(super) fn handle_drained(&mut self, id: &InstanceId, now: Time) {
        if let Some(member) = self.alive_mut(id) {
            member.phase = Phase::Gone { since: now, died: false };
            self.commands.push(Command::Disconnect(id.clone()));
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
            if fullness(report.as_ref()) > fullness(death.report.as_ref()) {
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
        let last_well = match reason {
            "reported" | "exited" => now,
            STORE_LOST => now.saturating_sub(member.lease_still),
            _ => member.last_heard,
        };
        member.phase = Phase::Condemned;
        member.death = Some((death.clone(), last_well));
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

/// Orders reports by how much they tell.
fn fullness(report: Option<&DeathReport>) -> Option<usize> {
    report.map(|report| report.stack.as_ref().map_or(0, String::len))
}
