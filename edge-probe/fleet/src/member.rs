//! One instance, as one edge sees it. Every change of its phase is made here.

use std::time::Duration;

use link::DeathReport;
use link::liveness::{Liveness, WorkerLiveness};
use store::InstanceRow;
use wire::InstanceId;
use wire::clock::{Time, millis};

use crate::death::{DeathReason, Verdict};
use crate::exchange::{InstanceView, LinkState, Phase, ShardId};
use crate::gauge::Gauge;
use crate::lease::Lease;

/// How one probe ended.
#[derive(Debug, Clone)]
pub enum Probe {
    Answered(Liveness),
    Failed,
}

/// What the probes of an instance have shown so far.
#[derive(Debug, Clone, PartialEq, Eq)]
enum ProbeState {
    Untried,
    Answered,
    Failed,
    /// Another instance answers at its address. This one may have drained, so a roster that is
    /// read afterwards must confirm that it is still registered.
    Replaced {
        by: InstanceId,
        is_roster_asked: bool,
    },
}

/// Whether an instance's address has refused a connection since its last link.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Refusal {
    None,
    /// Only its link port may be shut, so a probe must fail too.
    Seen,
    /// It may have drained, so a roster that is read afterwards must confirm that it is still registered.
    ProbeFailed,
    RosterAsked,
}

/// What a probe has found that the fleet must act on.
pub(crate) enum Finding {
    /// It has ended, unless the next roster shows that it has drained.
    Gone,
    Stalled(WorkerLiveness),
}

/// What an edge knows of an instance.
#[derive(Debug, Clone)]
pub struct Member {
    row: InstanceRow,
    phase: Phase,
    lease: Lease,
    /// Each shard's link, by the shard's number. A link that is down is no evidence of death.
    links: Vec<LinkState>,
    /// The most failed attempts to link that have been logged since all links were last up.
    link_failures_logged: u32,
    probe_state: ProbeState,
    workers: Vec<WorkerLiveness>,
    refusal: Refusal,
    gauge: Gauge,
    /// When it started, in Unix time, or when the dead instance did whose place it takes.
    deployed_at: u64,
    first_seen: Time,
    is_blocked: bool,
    last_heard: Time,
    /// When a roster last showed a renewal.
    last_renewed: Time,
    has_crashed: bool,
    was_seen_alive: bool,
    verdict: Option<Verdict>,
}

impl Member {
    pub(crate) fn new(row: InstanceRow, lease_ttl: Duration, shards: usize, now: Time) -> Self {
        let mut gauge = Gauge::default();
        gauge.handle_report(row.status.load.clone());
        Self {
            phase: if row.status.draining { Phase::Draining } else { Phase::Unheard },
            deployed_at: row.registration.started_at,
            first_seen: now,
            is_blocked: false,
            row,
            lease: Lease::new(lease_ttl),
            links: vec![LinkState::Untried; shards],
            link_failures_logged: 0,
            probe_state: ProbeState::Untried,
            workers: Vec::new(),
            refusal: Refusal::None,
            gauge,
            last_heard: now,
            last_renewed: Time::ZERO,
            has_crashed: false,
            was_seen_alive: false,
            verdict: None,
        }
    }

    pub fn id(&self) -> &InstanceId {
        &self.row.id
    }

    /// Its registration and its status, as of the last roster.
    pub fn row(&self) -> &InstanceRow {
        &self.row
    }

    /// The seats in a room of one kind, unless its game lacks that. The main kind has an empty name.
    pub(crate) fn seats(&self, kind: &str) -> Option<usize> {
        let status = &self.row().status;
        if kind.is_empty() { Some(status.seats) } else { status.kinds.get(kind).copied() }
    }

    pub fn game_version(&self) -> &str {
        &self.row.status.game_version
    }

    /// A version of the game, and the rollout that started it.
    pub(crate) fn release(&self) -> (&str, &str) {
        (self.game_version(), &self.row.registration.deployment)
    }

    pub(crate) fn deployed_at(&self) -> u64 {
        self.deployed_at
    }

    /// Whether its version of the game is to get no rooms.
    pub fn is_blocked(&self) -> bool {
        self.is_blocked
    }

    /// Whether it has come since the last sign of another's life, and so may be that one's restart.
    pub(crate) fn may_replace(&self, dead: &Self) -> bool {
        let is_later = self.row.registration.started_at > dead.row.registration.started_at;
        let is_new = self.first_seen > dead.last_heard;
        let is_unused = self.deployed_at == self.row.registration.started_at;
        self.is_alive() && self.release() == dead.release() && is_later && is_new && is_unused
    }

    pub fn phase(&self) -> Phase {
        self.phase
    }

    /// Its workers, as of the last probe that it answered.
    pub fn workers(&self) -> &[WorkerLiveness] {
        &self.workers
    }

    /// Whether this edge's last probe of it got no answer.
    pub fn is_unresponsive(&self) -> bool {
        self.probe_state == ProbeState::Failed
    }

    /// Whether this edge has ever seen a sign of its life.
    pub fn was_seen_alive(&self) -> bool {
        self.was_seen_alive
    }

    /// Whether it may still be running rooms.
    pub fn is_alive(&self) -> bool {
        self.phase.is_alive()
    }

    /// The version of this edge's links to it, while there is one.
    pub fn link_version(&self) -> Option<u32> {
        self.links.iter().find_map(|link| match link {
            LinkState::Up { version } => Some(*version),
            LinkState::Untried | LinkState::Down => None,
        })
    }

    /// Whether any shard has a link to it.
    pub(crate) fn is_linked(&self) -> bool {
        self.link_version().is_some()
    }

    /// Whether it can be given a room, by a shard that has a link to it.
    pub fn takes_rooms(&self) -> bool {
        self.phase == Phase::Ready && self.is_linked() && !self.lease.has_lapsed()
    }

    /// Whether it takes rooms, and is neither cordoned nor of a blocked version.
    pub(crate) fn is_open(&self) -> bool {
        self.takes_rooms() && !self.row.is_cordoned && !self.is_blocked
    }

    pub fn gauge(&self) -> &Gauge {
        &self.gauge
    }

    pub(crate) fn is_linked_to(&self, shard: ShardId) -> bool {
        matches!(self.links[shard.0], LinkState::Up { .. })
    }

    pub(crate) fn have_all_shards_tried(&self) -> bool {
        !self.links.contains(&LinkState::Untried)
    }

    pub(crate) fn was_probed(&self) -> bool {
        self.probe_state != ProbeState::Untried
    }

    pub(crate) fn lease(&self) -> &Lease {
        &self.lease
    }

    /// The time since it last answered a probe, or else since it was first seen.
    pub(crate) fn silence(&self, now: Time) -> Duration {
        now - self.last_heard
    }

    pub(crate) fn since_renewal(&self, now: Time) -> Duration {
        now - self.last_renewed
    }

    /// Whether nothing listens at its address any more, as of before the last roster. It says so once.
    pub(crate) fn poll_refusal(&mut self) -> bool {
        let is_confirmed = self.refusal == Refusal::RosterAsked && !self.is_linked();
        if is_confirmed {
            self.refusal = Refusal::None;
        }
        is_confirmed
    }

    pub(crate) fn verdict(&self) -> Option<&Verdict> {
        self.verdict.as_ref()
    }

    pub(crate) fn view(&self, standby_rooms: usize) -> InstanceView {
        InstanceView {
            link_address: self.row.registration.link_address.clone(),
            game_version: self.game_version().into(),
            phase: self.phase,
            verdict: self.verdict.clone(),
            standby_rooms,
        }
    }

    /// The reason and the detail of its death, if its probes and its lease are evidence enough.
    pub(crate) fn evidence_of_death(&self, cut_off: Duration) -> Option<(DeathReason, String)> {
        let age_ms = millis(self.lease.age());
        if let ProbeState::Replaced { by, is_roster_asked: true } = &self.probe_state {
            return Some((DeathReason::Replaced, format!("instance {by} answers at its address")));
        }
        if self.probe_state == ProbeState::Failed && self.lease.has_lapsed() {
            let detail = format!("probes fail, and its lease has stood still for {age_ms} ms");
            return Some((DeathReason::LeaseLapsed, detail));
        }
        if self.lease.age_while_others_renew() >= cut_off {
            let detail =
                format!("it has not written to the store for {age_ms} ms, while others have");
            return Some((DeathReason::StoreLost, detail));
        }
        None
    }

    pub(crate) fn handle_connection_refused(&mut self) {
        self.refusal = Refusal::Seen;
    }

    /// Its process has ended by a fault of its own, or for its memory.
    pub(crate) fn handle_crash(&mut self) {
        self.has_crashed = true;
    }

    pub(crate) fn handle_cordon(&mut self, is_cordoned: bool) {
        self.row.is_cordoned = is_cordoned;
    }

    pub(crate) fn handle_block(&mut self, is_blocked: bool) {
        self.is_blocked = is_blocked;
    }

    /// It takes the place of an instance that was deployed then.
    pub(crate) fn inherit_date(&mut self, deployed_at: u64) {
        self.deployed_at = deployed_at;
    }

    pub(crate) fn handle_stall(&mut self, worker: &WorkerLiveness, now: Time) {
        self.last_heard = now.saturating_sub(Duration::from_millis(worker.silent_ms));
    }

    pub(crate) fn handle_roster_asked(&mut self) {
        if self.refusal == Refusal::ProbeFailed {
            self.refusal = Refusal::RosterAsked;
        }
        if let ProbeState::Replaced { is_roster_asked, .. } = &mut self.probe_state {
            *is_roster_asked = true;
        }
    }

    /// `elapsed` is the time since the last roster in which the store took writes.
    pub(crate) fn handle_row(&mut self, row: InstanceRow, elapsed: Duration, now: Time) {
        if row.lease == self.row.lease {
            self.lease.handle_no_renewal(elapsed);
        } else {
            self.lease.handle_renewal();
            self.gauge.handle_report(row.status.load.clone());
            self.last_renewed = now;
            self.was_seen_alive = true;
        }
        if row.status.draining {
            self.handle_draining();
        }
        self.row = row;
    }

    pub(crate) fn compare_lease(&mut self, is_any_renewed: bool, elapsed: Duration) {
        self.lease.compare_with_others(is_any_renewed, elapsed);
    }

    /// No one can renew during an outage, so everyone gets a whole lease once the store is back.
    pub(crate) fn handle_store_outage(&mut self) {
        self.lease.restart();
    }

    pub(crate) fn handle_probe(&mut self, probe: Probe, now: Time) -> Option<Finding> {
        if matches!(self.probe_state, ProbeState::Replaced { .. }) {
            return None;
        }
        let Probe::Answered(Liveness { instance_id, workers, .. }) = probe else {
            self.probe_state = ProbeState::Failed;
            if self.refusal != Refusal::Seen {
                return None;
            }
            self.refusal = Refusal::ProbeFailed;
            return Some(Finding::Gone);
        };
        if instance_id != self.row.id {
            self.probe_state = ProbeState::Replaced { by: instance_id, is_roster_asked: false };
            return Some(Finding::Gone);
        }
        self.probe_state = ProbeState::Answered;
        self.workers = workers;
        self.last_heard = now;
        self.was_seen_alive = true;

        let stalled = self.workers.iter().find(|worker| worker.stalled)?;
        Some(Finding::Stalled(stalled.clone()))
    }

    pub(crate) fn handle_link(&mut self, shard: ShardId, link: LinkState) {
        if !self.is_alive() {
            return;
        }
        self.links[shard.0] = link;
        if !self.is_linked() {
            return;
        }
        self.was_seen_alive = true;
        // It waits for the slowest shard, so that a ready instance is one that all rooms can use.
        if self.phase == Phase::Unheard && self.have_all_shards_tried() {
            self.phase = Phase::Ready;
        }
        if self.links.iter().all(|link| matches!(link, LinkState::Up { .. })) {
            self.refusal = Refusal::None;
            self.link_failures_logged = 0;
        }
    }

    /// Says whether the failure is to be logged, which it is not if another shard has got as far.
    pub(crate) fn handle_link_failures(&mut self, attempts: u32) -> bool {
        let is_first = attempts > self.link_failures_logged;
        if is_first {
            self.link_failures_logged = attempts;
        }
        is_first
    }

    pub(crate) fn handle_draining(&mut self) {
        if self.is_alive() {
            self.phase = Phase::Draining;
        }
    }

    pub(crate) fn handle_drained(&mut self, now: Time) {
        self.end(Phase::Drained { since: now });
    }

    pub(crate) fn condemn(
        &mut self,
        reason: DeathReason,
        detail: String,
        report: Option<DeathReport>,
        now: Time,
    ) -> &Verdict {
        self.end(Phase::Condemned);
        let detection_time = match reason {
            DeathReason::Reported | DeathReason::Exited | DeathReason::Refused => Duration::ZERO,
            DeathReason::StoreLost => self.lease.age(),
            DeathReason::Stalled
            | DeathReason::Silent
            | DeathReason::Replaced
            | DeathReason::LeaseLapsed
            | DeathReason::Revoked => self.silence(now),
        };
        // A bare kill says nothing against any room: operators and drills do that, again and again.
        let was_short_of_memory = self.gauge.report().is_some_and(|load| load.is_short_of_memory);
        let has_ended = !matches!(reason, DeathReason::StoreLost | DeathReason::Revoked);
        let suspects_rooms =
            has_ended && report.is_none() && (self.has_crashed || was_short_of_memory);
        self.verdict.insert(Verdict {
            suspects_rooms,
            instance: self.row.id.clone(),
            name: self.row.registration.name.clone(),
            game_version: self.row.status.game_version.clone(),
            reason,
            detail,
            report,
            detection_time,
        })
    }

    /// Takes a report that comes after the verdict. Gives the amended verdict if it tells more.
    pub(crate) fn amend_verdict(&mut self, report: Option<DeathReport>) -> Option<&Verdict> {
        let verdict = self.verdict.as_mut()?;
        if fullness(report.as_ref()) <= fullness(verdict.report.as_ref()) {
            return None;
        }
        verdict.report = report;
        Some(verdict)
    }

    pub(crate) fn handle_revoked(&mut self, now: Time) {
        if self.phase == Phase::Condemned {
            self.phase = Phase::Dead { since: now };
        }
    }

    fn end(&mut self, phase: Phase) {
        assert!(self.is_alive(), "instance {} has ended twice", self.row.id);
        self.phase = phase;
        self.links.fill(LinkState::Down);
    }
}

/// Orders reports by how much they tell.
fn fullness(report: Option<&DeathReport>) -> Option<usize> {
    let stack = &report?.stack;
    Some(stack.as_ref().map_or(0, String::len))
}
