//! How far a room is on its way off this instance. [`Phase::handle`] holds every transition.

use std::time::Duration;

use link::Detach;
use link::save::MoveReason;
use wire::clock::Time;

/// Why a room leaves its instance.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Departure {
    /// No one has been connected for `room.idle_ms`.
    Idle,
    /// The game has just closed the room.
    Closed,
    /// The room was closed before, and was loaded only to answer a join or a call.
    AlreadyClosed,
    /// An operator or the balancer wants it on another instance.
    Move(MoveReason),
    Drain,
    /// A worker of this instance restarts.
    Restart,
    /// The game's files have changed.
    Reload,
}

impl Departure {
    /// The `reason` of `room_unloaded`.
    pub(crate) fn reason(self) -> &'static str {
        match self {
            Self::Idle => "idle",
            Self::Closed | Self::AlreadyClosed => "closed",
            Self::Move(reason) => reason.as_str(),
            Self::Drain => "drain",
            Self::Restart => "restart",
            Self::Reload => "reload",
        }
    }

    /// What edges are told.
    pub(crate) fn detach(self) -> Detach {
        match self {
            // A join that meets a room as it closes loads it again, and may then be shown how it ended.
            Self::Idle | Self::Closed | Self::AlreadyClosed | Self::Restart | Self::Reload => {
                Detach::Retry
            }
            Self::Move(_) | Self::Drain => Detach::Declined { reason: self.reason().into() },
        }
    }
}

/// A room only moves down this list.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Phase {
    /// The room ticks, and takes messages.
    Running { empty_since: Option<Time> },
    /// The room stands still, until the save in flight lets it cut its last.
    Leaving(Departure),
    /// The last save is in flight. Once that is durable, the room is gone.
    Releasing(Departure),
}

#[derive(Debug, Clone, Copy)]
pub(crate) enum PhaseEvent {
    /// Someone has been welcomed, or mail keeps the room awake.
    Used,
    /// A tick has found no connection.
    SeenEmpty {
        now: Time,
        idle_timeout: Duration,
    },
    AskedToLeave(Departure),
    SaveCut,
}

impl Phase {
    pub(crate) const START: Self = Self::Running { empty_since: None };

    pub(crate) fn handle(&mut self, event: PhaseEvent) {
        *self = match (*self, event) {
            (Self::Running { .. }, PhaseEvent::Used) => Self::START,
            (Self::Running { empty_since }, PhaseEvent::SeenEmpty { now, idle_timeout }) => {
                let since = empty_since.unwrap_or(now);
                if now >= since + idle_timeout {
                    Self::Leaving(Departure::Idle)
                } else {
                    Self::Running { empty_since: Some(since) }
                }
            }
            (Self::Running { .. }, PhaseEvent::AskedToLeave(departure)) => Self::Leaving(departure),
            (Self::Running { .. }, PhaseEvent::SaveCut) => *self,
            (Self::Leaving(departure), PhaseEvent::SaveCut) => Self::Releasing(departure),
            (Self::Releasing(_), PhaseEvent::SaveCut) => panic!("a save was cut after the last"),
            // A room that is leaving does not turn back, and keeps its first reason.
            (
                Self::Leaving(_) | Self::Releasing(_),
                PhaseEvent::Used | PhaseEvent::SeenEmpty { .. } | PhaseEvent::AskedToLeave(_),
            ) => *self,
        };
    }

    pub(crate) fn is_running(self) -> bool {
        matches!(self, Self::Running { .. })
    }

    /// Whether a save is still to be cut. Without one, nothing more gets through the gate.
    pub(crate) fn has_saves_left(self) -> bool {
        !matches!(self, Self::Releasing(_))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn empty_at(seconds: u64) -> PhaseEvent {
        let idle_timeout = Duration::from_secs(30);
        PhaseEvent::SeenEmpty { now: Time::from_secs(seconds), idle_timeout }
    }

    fn after(events: &[PhaseEvent]) -> Phase {
        let mut phase = Phase::START;
        for event in events {
            phase.handle(*event);
        }
        phase
    }

    #[test]
    fn a_room_leaves_once_it_has_been_empty_for_the_timeout() {
        assert!(after(&[empty_at(5), empty_at(34)]).is_running());
        assert_eq!(after(&[empty_at(5), empty_at(35)]), Phase::Leaving(Departure::Idle));
    }

    #[test]
    fn a_welcome_starts_the_idle_timeout_again() {
        assert!(after(&[empty_at(5), PhaseEvent::Used, empty_at(35)]).is_running());
    }

    #[test]
    fn a_leaving_room_keeps_its_first_reason_through_its_last_save() {
        let [moved, drained] =
            [Departure::Move(MoveReason::Operator), Departure::Drain].map(PhaseEvent::AskedToLeave);
        let events = [PhaseEvent::SaveCut, moved, drained, PhaseEvent::SaveCut, drained];
        assert_eq!(after(&events), Phase::Releasing(Departure::Move(MoveReason::Operator)));
    }
}
