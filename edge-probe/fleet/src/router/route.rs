//! Where the sockets of one room attach, and when they try again.

use std::collections::BTreeSet;
use std::time::Duration;

use wire::clock::{Time, backoff};
use wire::{InstanceId, RoomId};

use super::peers::{Peers, Reach};
use super::sockets::SocketId;
use crate::exchange::PlacementRequest;

/// The first retries of a room come at once, and later ones wait longer and longer.
const FREE_RETRIES: u32 = 2;
const RETRY_FIRST: Duration = Duration::from_millis(10);
const RETRY_MAX: Duration = Duration::from_secs(1);
/// An instance may gain space without a change in the fleet's view, so a room asks this often.
const ASK_INTERVAL: Duration = Duration::from_millis(20);

/// A room's sockets have lost the owner that welcomed them.
pub(super) struct Loss {
    pub since: Time,
    pub reason: String,
}

/// A room has a new owner.
pub(super) struct OwnerChange {
    pub from: InstanceId,
    pub loss: Loss,
}

/// What a socket that has no attachment can do now.
pub(super) enum Step {
    Attach(InstanceId),
    AskForPlacement,
    Wait,
}

enum Target {
    /// There is none, and control may be asked for one from then on.
    Missing {
        ask_at: Time,
    },
    /// Control has been asked.
    Asked {
        was_retry_due: bool,
    },
    Chosen(InstanceId),
}

/// A room that has sockets on this shard.
pub(super) struct Route {
    sockets: BTreeSet<SocketId>,
    target: Target,
    /// The last instance that welcomed one of the sockets.
    owner: Option<InstanceId>,
    loss: Option<Loss>,
    declined_by: Vec<InstanceId>,
    retries: u32,
    retry_at: Time,
    /// Control has no capacity for it, so it is refused unless it turns out to run somewhere.
    is_refused: bool,
}

impl Route {
    pub(super) fn new() -> Self {
        Self {
            sockets: BTreeSet::new(),
            target: Target::Missing { ask_at: Time::ZERO },
            owner: None,
            loss: None,
            declined_by: Vec::new(),
            retries: 0,
            retry_at: Time::ZERO,
            is_refused: false,
        }
    }

    pub(super) fn sockets(&self) -> &BTreeSet<SocketId> {
        &self.sockets
    }

    pub(super) fn add_socket(&mut self, id: SocketId) {
        self.sockets.insert(id);
    }

    pub(super) fn remove_socket(&mut self, id: SocketId) {
        let was_there = self.sockets.remove(&id);
        assert!(was_there, "a socket is in its room's route");
    }

    pub(super) fn target(&self) -> Option<&InstanceId> {
        match &self.target {
            Target::Chosen(instance) => Some(instance),
            Target::Missing { .. } | Target::Asked { .. } => None,
        }
    }

    /// Whether its sockets have lost their owner, and wait for the next.
    pub(super) fn is_moving(&self) -> bool {
        self.loss.is_some()
    }

    pub(super) fn next_step(&self, peers: &Peers, now: Time) -> Step {
        let target = match &self.target {
            Target::Chosen(instance) => instance,
            Target::Missing { ask_at } if *ask_at <= now => return Step::AskForPlacement,
            Target::Missing { .. } | Target::Asked { .. } => return Step::Wait,
        };
        let is_retry_due = self.retry_at <= now;
        match peers.reach(target, now) {
            Reach::Gone => Step::AskForPlacement,
            // Until the lease is revoked, any other instance would only point back at this one.
            Reach::Condemned => Step::Wait,
            Reach::Unlinked => Step::Wait,
            Reach::Linked if is_retry_due => Step::Attach(target.clone()),
            // Another instance will take the room, or else tell who has it.
            Reach::Unreachable | Reach::Unknown if is_retry_due => Step::AskForPlacement,
            Reach::Linked | Reach::Unreachable | Reach::Unknown => Step::Wait,
        }
    }

    /// Gives up the target, and waits for control to name another.
    pub(super) fn ask_for_placement(&mut self, room: RoomId, now: Time) -> PlacementRequest {
        let is_retry_due = self.retry_at <= now;
        self.target = Target::Asked { was_retry_due: is_retry_due };
        PlacementRequest {
            room,
            is_moving: self.is_moving(),
            downtime: self.loss.as_ref().map_or(Duration::ZERO, |loss| now - loss.since),
            declined_by: self.declined_by.clone(),
            is_retry_due,
        }
    }

    /// Control or the store has named an instance. A target that was found meanwhile stands.
    pub(super) fn handle_candidate(&mut self, instance: InstanceId) {
        if self.target().is_none() {
            self.target = Target::Chosen(instance);
            self.retry_at = Time::ZERO;
        }
    }

    /// Control has found no instance. Says whether to ask the store who owns the room: every
    /// instance is full, but one of them may be running this very room.
    pub(super) fn handle_no_placement(&mut self, is_refused: bool, now: Time) -> bool {
        let Target::Asked { was_retry_due } = self.target else { return false };
        let was_refused = std::mem::replace(&mut self.is_refused, is_refused);
        let looks_up = was_retry_due || (is_refused && !was_refused);
        if looks_up {
            self.retry_at = now + RETRY_MAX;
        }
        self.target = Target::Missing { ask_at: self.retry_at.min(now + ASK_INTERVAL) };
        looks_up
    }

    /// Whether its sockets are to be closed, if the store knows no owner.
    pub(super) fn is_refused(&self) -> bool {
        self.is_refused && self.target().is_none() && !self.is_moving()
    }

    /// An instance or a link has come or gone, so a room without a target asks again at once.
    pub(super) fn handle_fleet_change(&mut self) {
        if let Target::Missing { ask_at } = &mut self.target {
            *ask_at = Time::ZERO;
        }
    }

    /// A socket that had been welcomed has lost its attachment. The first reason stands.
    pub(super) fn handle_loss(&mut self, reason: &str, now: Time) {
        self.loss.get_or_insert_with(|| Loss { since: now, reason: reason.into() });
    }

    /// An instance has welcomed a socket. Only the first welcome after a move gives the change.
    pub(super) fn handle_welcome(&mut self, from: &InstanceId) -> Option<OwnerChange> {
        self.retries = 0;
        self.retry_at = Time::ZERO;
        self.declined_by.clear();

        let loss = self.loss.take();
        let old_owner = self.owner.replace(from.clone())?;
        if old_owner == *from {
            return None;
        }
        Some(OwnerChange { from: old_owner, loss: loss? })
    }

    /// An instance has turned a socket away, and may have named the `next` one to try. Each socket
    /// of the room gets this answer, and only the first counts. Says whether this one did.
    pub(super) fn handle_refusal(
        &mut self,
        from: &InstanceId,
        next: Option<&InstanceId>,
        now: Time,
    ) -> bool {
        if self.target() != Some(from) || now < self.retry_at {
            return false;
        }
        self.retries += 1;
        if self.retries > FREE_RETRIES || next == Some(from) {
            let paid_retries = self.retries.saturating_sub(FREE_RETRIES);
            self.retry_at = now + backoff(RETRY_FIRST, RETRY_MAX, paid_retries);
        }
        if let Some(next) = next {
            self.target = Target::Chosen(next.clone());
        } else {
            self.target = Target::Missing { ask_at: now };
            if !self.declined_by.contains(from) {
                self.declined_by.push(from.clone());
            }
        }
        true
    }
}
