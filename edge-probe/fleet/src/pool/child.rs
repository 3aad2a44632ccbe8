//! One instance that the pool has started, from its boot to its kill.

use std::time::Duration;

use wire::clock::Time;

use crate::config::PoolConfig;
use crate::death::DeathReason;
use crate::exchange::Phase;
use crate::member::Member;

/// An instance that has reported its own death gets this long to finish its report and exit.
const REPORT_GRACE: Duration = Duration::from_millis(1500);

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Stage {
    Booting { since: Time },
    Serving,
    Ending { kill_at: Time },
    Killed,
}

#[derive(Debug)]
pub(super) struct Child {
    generation: u64,
    stage: Stage,
    /// It has written `instance_ready`. Its registration comes a little before that.
    is_announced: bool,
    has_served: bool,
}

impl Child {
    pub(super) fn new(generation: u64, now: Time) -> Self {
        let stage = Stage::Booting { since: now };
        Self { generation, stage, is_announced: false, has_served: false }
    }

    pub(super) fn generation(&self) -> u64 {
        self.generation
    }

    pub(super) fn is_booting(&self) -> bool {
        matches!(self.stage, Stage::Booting { .. })
    }

    pub(super) fn is_serving(&self) -> bool {
        self.stage == Stage::Serving
    }

    pub(super) fn has_served(&self) -> bool {
        self.has_served
    }

    /// Whether it is neither ending nor killed.
    pub(super) fn is_active(&self) -> bool {
        self.is_booting() || self.is_serving()
    }

    pub(super) fn handle_announcement(&mut self) {
        self.is_announced = true;
    }

    /// It stays in place of the instances of a rollout that was abandoned.
    pub(super) fn adopt_into(&mut self, generation: u64) {
        self.generation = generation;
    }

    pub(super) fn begin_drain(&mut self, config: &PoolConfig, now: Time) {
        self.end_by(now + config.drain_timeout + REPORT_GRACE);
    }

    /// Follows what the fleet knows of this instance, which is nothing until it has registered.
    pub(super) fn follow(&mut self, member: Option<&Member>, config: &PoolConfig, now: Time) {
        if let Some(verdict) = member.and_then(Member::verdict) {
            let is_reporting = verdict.reason == DeathReason::Reported;
            self.end_by(if is_reporting { now + REPORT_GRACE } else { now });
            return;
        }
        let phase = member.map(Member::phase);
        if matches!(phase, Some(Phase::Draining | Phase::Drained { .. })) {
            self.begin_drain(config, now);
        }
        if let Stage::Booting { since } = self.stage {
            if phase == Some(Phase::Ready) && self.is_announced {
                self.stage = Stage::Serving;
                self.has_served = true;
            } else if now >= since + config.startup {
                self.end_by(now);
            }
        }
    }

    /// Says, once, that its time to end by itself has run out.
    pub(super) fn poll_kill(&mut self, now: Time) -> bool {
        let is_due = matches!(self.stage, Stage::Ending { kill_at } if now >= kill_at);
        if is_due {
            self.stage = Stage::Killed;
        }
        is_due
    }

    /// The earliest deadline stands.
    fn end_by(&mut self, deadline: Time) {
        self.stage = match self.stage {
            Stage::Booting { .. } | Stage::Serving => Stage::Ending { kill_at: deadline },
            Stage::Ending { kill_at } => Stage::Ending { kill_at: kill_at.min(deadline) },
            Stage::Killed => Stage::Killed,
        };
    }
}
