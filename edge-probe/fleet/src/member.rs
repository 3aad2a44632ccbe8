//! One instance, as one edge sees it.

use std::time::Duration;

use link::liveness::WorkerLiveness;
use store::{Death, InstanceRow};
use wire::InstanceId;
use wire::clock::Time;

/// Where an instance is in its life.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Phase {
    /// Registered, but this edge has never had a link to it.
    Unheard,
    Ready,
    Draining,
    /// Declared dead. Its rooms can be taken once its lease is revoked.
    Condemned,
    /// It has had no rooms since then, after a death or after a drain.
    Gone {
        since: Time,
        died: bool,
    },
}

/// This edge's link to an instance.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Link {
    Untried,
    Up,
    Down { since: Time },
}

/// How the last probe of an instance ended.
#[derive(Debug, Clone, PartialEq, Eq)]
pub(super) enum Probed {
    NotYet,
    Answered,
    Failed,
    /// Another instance answers at its address. It may have drained, so a roster that is
    /// read afterwards must confirm that it is still registered.
    Replaced {
        by: InstanceId,
        is_roster_asked: bool,
    },
}

/// What an edge knows of an instance.
#[derive(Debug)]
pub struct Member {
    pub row: InstanceRow,
    pub phase: Phase,
    /// The version that its last link agreed on.
    pub link_version: u32,
    /// As of the last probe that it answered.
    pub workers: Vec<WorkerLiveness>,
    /// When it last answered a probe, or else was first seen.
    pub last_heard: Time,
    /// Whether this edge has ever seen a sign of its life.
    pub was_seen_alive: bool,
    pub(super) link: Link,
    pub(super) probed: Probed,
    pub(super) has_ever_renewed: bool,
    /// For how long its lease has stood still while the store took this edge's writes.
    pub(super) lease_still: Duration,
    /// The last part of that time in which another instance renewed its own.
    pub(super) alone_without_store: Duration,
    /// Its lease has stood still for `lease.ttl_ms`.
    pub(super) is_cut_off: bool,
    /// The account of its death, and when it was last known to be well.
    pub(super) death: Option<(Death, Time)>,
}

impl Member {
    pub(super) fn new(row: InstanceRow, now: Time) -> Self {
        Self {
            phase: if row.status.draining { Phase::Draining } else { Phase::Unheard },
            row,
            link_version: 1,
            workers: Vec::new(),
            last_heard: now,
            was_seen_alive: false,
            link: Link::Untried,
            probed: Probed::NotYet,
            has_ever_renewed: false,
            lease_still: Duration::ZERO,
            alone_without_store: Duration::ZERO,
            is_cut_off: false,
            death: None,
        }
    }

    /// Whether it may still be running rooms.
    pub fn is_alive(&self) -> bool {
        matches!(self.phase, Phase::Unheard | Phase::Ready | Phase::Draining)
    }

    /// Whether this edge has a link to it.
    pub fn is_linked(&self) -> bool {
        self.link == Link::Up
    }

    /// Whether it can be given a room.
    pub fn takes_rooms(&self) -> bool {
        self.phase == Phase::Ready && self.is_linked() && !self.is_cut_off
    }

    /// Starts its lease afresh.
    pub(super) fn clear_lease_still(&mut self) {
        self.lease_still = Duration::ZERO;
        self.alone_without_store = Duration::ZERO;
        self.is_cut_off = false;
    }
}
