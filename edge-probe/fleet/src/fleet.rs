//! Which instances are alive. One missed probe, a bad network, a pause or a store outage kills none.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use link::DeathReport;
use link::liveness::WorkerLiveness;
use store::{Durability, Rebalance, Roster, RosterQuery, VersionRow};
use telemetry::Log;
use telemetry::events::{InstanceDead, LinkFailed};
use telemetry::metrics::EdgeMetrics;
use wire::clock::Time;
use wire::{InstanceId, RoomId};

use crate::config::FailoverConfig;
use crate::death::{DeathReason, Verdict};
use crate::exchange::{LinkEvent, LinkState, Phase, ShardId};
use crate::member::{Finding, Member, Probe};
use crate::restarts::Restarts;

/// How long an instance that has ended is remembered, so that late messages of it are understood.
const REMEMBER_ENDED: Duration = Duration::from_secs(5);
/// A firewall can refuse connections too. So on that evidence alone, an edge condemns one instance in
/// this many, and at least one. It may condemn another once a new instance has come, or after a while.
const REFUSAL_SHARE: usize = 3;
const REFUSAL_WINDOW: Duration = Duration::from_secs(30);

/// What control's I/O must do.
#[derive(Debug, Clone, PartialEq)]
pub enum Command {
    StartProbing {
        instance: InstanceId,
        admin_url: String,
    },
    StopProbing(InstanceId),
    /// Revoke a lease, and try until it is done.
    Revoke(Box<Verdict>),
    /// Remove the registration that a drained instance has left behind.
    Deregister(InstanceId),
    /// Read the roster now, and not at its next turn.
    ReadRoster,
    /// Add these lines to their rooms' own logs.
    RecordMoves(BTreeMap<RoomId, Vec<String>>),
    /// Ask the store to have these rooms moved.
    Rebalance(Vec<Rebalance>),
    /// Ask the store to block a version for this reason, unless its rule has changed, and try until it is done.
    Block(Box<VersionRow>, String),
}

/// Every instance of one game. [`Control`](crate::Control) feeds it, and others only read it.
pub struct Fleet {
    config: FailoverConfig,
    shards: usize,
    members: BTreeMap<InstanceId, Member>,
    last_roster: LastRoster,
    restarts: Restarts,
    /// When instances were condemned for a refused connection, of those that have not been replaced.
    refusal_verdicts: Vec<Time>,
    /// When a death last made suspects of its rooms.
    last_suspicion: Option<Time>,
    commands: Vec<Command>,
    log: Log,
    metrics: Arc<EdgeMetrics>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum LastRoster {
    Never,
    Read { at: Time },
    Failed,
}

impl Fleet {
    pub(crate) fn new(
        config: FailoverConfig,
        shards: usize,
        log: Log,
        metrics: Arc<EdgeMetrics>,
    ) -> Self {
        Self {
            config,
            shards,
            members: BTreeMap::new(),
            last_roster: LastRoster::Never,
            restarts: Restarts::default(),
            refusal_verdicts: Vec::new(),
            last_suspicion: None,
            commands: Vec::new(),
            log,
            metrics,
        }
    }

    /// Every instance that is known, in the order of their ids.
    pub fn members(&self) -> impl Iterator<Item = &Member> {
        self.members.values()
    }

    pub fn member(&self, id: &InstanceId) -> Option<&Member> {
        self.members.get(id)
    }

    pub(crate) fn alive(&self) -> impl Iterator<Item = &Member> {
        self.members().filter(|member| member.is_alive())
    }

    /// Whether every shard has tried every instance, and those without a link have been probed.
    pub fn has_tried_all(&self) -> bool {
        self.alive().all(|member| {
            member.have_all_shards_tried() && (member.is_linked() || member.was_probed())
        })
    }

    /// Whether instances are running that this edge has never been able to use, and it can use no other.
    pub fn is_shut_out(&self) -> bool {
        let is_unusable = |member: &Member| {
            member.phase() == Phase::Unheard
                && member.was_seen_alive()
                && member.have_all_shards_tried()
        };
        self.alive().any(is_unusable) && !self.alive().any(Member::is_linked)
    }

    pub(crate) fn last_suspicion(&self) -> Option<Time> {
        self.last_suspicion
    }

    pub(crate) fn begin_roster(&mut self) -> RosterQuery {
        for member in self.members.values_mut() {
            member.handle_roster_asked();
        }
        // A store may take lazy writes and no saves, as when its synchronous standby is down. So a
        // missed renewal counts against its instance only while durable writes succeed.
        let is_in_doubt = self.last_roster == LastRoster::Failed
            || self.alive().any(|member| member.lease().is_overdue());
        RosterQuery {
            known: self.alive().map(|member| member.id().clone()).collect(),
            durability: if is_in_doubt { Durability::Durable } else { Durability::Lazy },
            ..RosterQuery::default()
        }
    }

    pub(crate) fn handle_store_outage(&mut self) {
        self.last_roster = LastRoster::Failed;
        for member in self.members.values_mut() {
            member.handle_store_outage();
        }
    }

    pub(crate) fn handle_roster(&mut self, roster: Roster, now: Time) {
        let elapsed = match self.last_roster {
            // A slow call is time in which the store took no writes.
            LastRoster::Read { at } => (now - at).min(2 * self.config.probe_interval),
            LastRoster::Never | LastRoster::Failed => Duration::ZERO,
        };
        self.last_roster = LastRoster::Read { at: now };

        let mut rows: BTreeMap<_, _> =
            roster.instances.into_iter().map(|row| (row.id.clone(), row)).collect();
        self.members.retain(|id, member| match member.phase() {
            Phase::Drained { .. } if rows.contains_key(id) => true,
            Phase::Drained { since } | Phase::Dead { since } => now < since + REMEMBER_ENDED,
            Phase::Unheard | Phase::Ready | Phase::Draining | Phase::Condemned => true,
        });

        let mut missing = Vec::new();
        for (id, member) in &mut self.members {
            let Some(row) = rows.remove(id) else {
                missing.push(id.clone());
                continue;
            };
            member.handle_row(row, elapsed, now);
            if matches!(member.phase(), Phase::Drained { .. }) {
                self.commands.push(Command::Deregister(id.clone()));
            }
        }
        for id in missing {
            if roster.dead.contains(&id) {
                let detail = "its registration is gone".into();
                self.condemn(&id, DeathReason::Revoked, detail, None, now);
            } else {
                self.handle_drained(&id, now);
            }
        }
        self.judge_leases(elapsed, now);
        self.judge_refusals(now);

        for (id, row) in rows {
            let admin_url = row.registration.admin_url.clone();
            self.commands.push(Command::StartProbing { instance: id.clone(), admin_url });
            let mut member = Member::new(row, self.config.lease_ttl, self.shards, now);
            self.restarts.handle_newcomer(&mut member, now);
            self.members.insert(id, member);
        }
    }

    /// Condemns each instance that is still registered, if the evidence against it is enough.
    fn judge_leases(&mut self, elapsed: Duration, now: Time) {
        // If no instance can write, a move would help no room.
        let is_any_renewed = self.alive().any(|member| member.lease().is_being_renewed());
        let mut dead = Vec::new();
        for member in self.members.values_mut().filter(|member| member.is_alive()) {
            member.compare_lease(is_any_renewed, elapsed);
            if let Some(evidence) = member.evidence_of_death(self.config.cut_off) {
                dead.push((member.id().clone(), evidence));
            }
        }
        for (id, (reason, detail)) in dead {
            self.condemn(&id, reason, detail, None, now);
        }
    }

    /// What is not condemned here is left to its lease.
    fn judge_refusals(&mut self, now: Time) {
        self.refusal_verdicts.retain(|at| now < *at + REFUSAL_WINDOW);
        let mut refusing = Vec::new();
        for member in self.members.values_mut().filter(|member| member.is_alive()) {
            if member.poll_refusal() {
                refusing.push(member.id().clone());
            }
        }
        let verdicts_max = (self.alive().count() / REFUSAL_SHARE).max(1);
        for id in refusing {
            // An edge that reaches no instance at all is more likely cut off itself.
            if self.alive().any(Member::is_linked) && self.refusal_verdicts.len() < verdicts_max {
                self.refusal_verdicts.push(now);
                let detail = "its links have ended, and nothing listens at its address".into();
                self.condemn(&id, DeathReason::Refused, detail, None, now);
            }
        }
    }

    fn handle_stall(&mut self, id: &InstanceId, worker: WorkerLiveness, now: Time) {
        let Some(member) = self.members.get_mut(id) else { return };
        member.handle_stall(&worker, now);
        let report = stall_report(worker);
        self.condemn(id, DeathReason::Stalled, report.detail.clone(), Some(report), now);
    }

    pub(crate) fn handle_crash(&mut self, id: &InstanceId) {
        if let Some(member) = self.members.get_mut(id) {
            member.handle_crash();
        }
    }

    pub(crate) fn handle_cordon(&mut self, id: &InstanceId, is_cordoned: bool) {
        if let Some(member) = self.members.get_mut(id) {
            member.handle_cordon(is_cordoned);
        }
    }

    pub(crate) fn handle_blocks(&mut self, is_blocked: impl Fn(&str) -> bool) {
        for member in self.members.values_mut() {
            member.handle_block(is_blocked(member.game_version()));
        }
    }

    pub(crate) fn handle_probe(&mut self, id: &InstanceId, probe: Probe, now: Time) {
        let Some(member) = self.members.get_mut(id) else { return };
        match member.handle_probe(probe, now) {
            None => {}
            Some(Finding::Gone) => self.commands.push(Command::ReadRoster),
            Some(Finding::Stalled(worker)) => self.handle_stall(id, worker, now),
        }
    }

    pub(crate) fn handle_link(&mut self, id: &InstanceId, shard: ShardId, link: LinkState) {
        let Some(member) = self.members.get_mut(id) else { return };
        let was_unheard = member.phase() == Phase::Unheard;
        member.handle_link(shard, link);
        if was_unheard && member.phase() == Phase::Ready {
            self.refusal_verdicts.pop();
        }
    }

    pub(crate) fn handle_link_event(&mut self, id: &InstanceId, event: LinkEvent, now: Time) {
        match event {
            LinkEvent::Draining => self.handle_draining(id),
            LinkEvent::Drained => self.handle_drained(id, now),
            LinkEvent::Dying(report) => {
                let detail = format!("its {} worker died: {}", report.worker, report.detail);
                self.condemn(id, DeathReason::Reported, detail, Some(*report), now);
            }
            LinkEvent::Stalled(worker) => self.handle_stall(id, *worker, now),
            LinkEvent::Refused => {
                let Some(member) = self.members.get_mut(id).filter(|one| one.is_alive()) else {
                    return;
                };
                member.handle_connection_refused();
                // Probing starts afresh, so that the next probe comes at once.
                let admin_url = member.row().registration.admin_url.clone();
                self.commands.push(Command::StopProbing(id.clone()));
                self.commands.push(Command::StartProbing { instance: id.clone(), admin_url });
            }
            LinkEvent::Failing { attempts, reason } => {
                let Some(member) = self.members.get_mut(id) else { return };
                if member.handle_link_failures(attempts) {
                    self.log.for_instance(id).emit(LinkFailed { reason });
                }
            }
        }
    }

    pub(crate) fn handle_draining(&mut self, id: &InstanceId) {
        if let Some(member) = self.members.get_mut(id) {
            member.handle_draining();
        }
    }

    /// The instance has given up every room by intent. Nothing that is heard of it later is a death.
    pub(crate) fn handle_drained(&mut self, id: &InstanceId, now: Time) {
        let Some(member) = self.members.get_mut(id) else { return };
        if member.is_alive() {
            member.handle_drained(now);
            self.commands.push(Command::StopProbing(id.clone()));
        }
    }

    /// Declares an instance dead, for good. A fuller report that comes later is stored too.
    pub(crate) fn condemn(
        &mut self,
        id: &InstanceId,
        reason: DeathReason,
        detail: String,
        report: Option<DeathReport>,
        now: Time,
    ) {
        let Some(member) = self.members.get_mut(id) else { return };
        if !member.is_alive() {
            if let Some(verdict) = member.amend_verdict(report) {
                self.commands.push(Command::Revoke(Box::new(verdict.clone())));
            }
            return;
        }
        let event = InstanceDead { reason: reason.as_str(), detail: detail.clone() };
        self.log.for_instance(id).emit(event);
        self.metrics.instance_deaths_total.with_label_values(&[reason.as_str()]).inc();

        let verdict = member.condemn(reason, detail, report, now);
        if verdict.suspects_rooms {
            self.last_suspicion = Some(now);
        }
        self.commands.push(Command::StopProbing(id.clone()));
        self.commands.push(Command::Revoke(Box::new(verdict.clone())));
        // What a crashed fleet left in the store is no instance whose place another could take.
        if member.was_seen_alive() {
            let dead = member.clone();
            self.restarts.handle_death(dead, self.members.values_mut(), now);
        }
    }

    pub(crate) fn handle_revoked(&mut self, id: &InstanceId, now: Time) {
        if let Some(member) = self.members.get_mut(id) {
            member.handle_revoked(now);
        }
    }

    pub(crate) fn poll_commands(&mut self) -> Vec<Command> {
        std::mem::take(&mut self.commands)
    }
}

/// A stalled instance writes no report before it is fenced, so the edge writes one for it.
fn stall_report(worker: WorkerLiveness) -> DeathReport {
    let WorkerLiveness { name, silent_ms, room_id, system, stack, .. } = worker;
    DeathReport {
        detail: format!("its {name} worker has been silent for {silent_ms} ms"),
        worker: name,
        cause: "stall".into(),
        exit_code: link::exit::FENCED,
        room_id,
        system,
        stack,
    }
}
