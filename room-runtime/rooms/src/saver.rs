//! When a room is saved, and under which number. A room has one save in flight.

use std::time::Duration;

use telemetry::Draft;
use wire::clock::Time;

/// Whether a room would like to be saved.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Urgency {
    /// Nothing has changed.
    None,
    /// Something has changed, and can wait for the end of the interval.
    Routine,
    /// The room is leaving.
    Immediate,
}

enum Flight {
    Idle,
    /// Save number `durable + 1` is on its way, and these facts wait for it.
    Saving {
        facts: Vec<Draft>,
    },
}

/// Numbers a room's saves, and holds the facts that wait for them.
///
/// `demand` and `add_fact` may be called at any time. Once `is_due`, the room takes its changes and
/// calls `handle_cut`. Nothing is due again until the store has answered, through `handle_saved`.
pub(crate) struct Saver {
    interval: Duration,
    durable: u64,
    flight: Flight,
    last_cut_at: Time,
    /// Something waits for the next save.
    is_demanded: bool,
    /// The last save that anything in the gate has waited for.
    last_awaited: u64,
    /// The facts that go into the next save.
    facts: Vec<Draft>,
}

/// A save that has just been cut.
pub(crate) struct Cut {
    pub seq: u64,
    /// Its facts, as lines for the room's own log.
    pub fact_lines: Vec<String>,
}

/// A save that has just become durable.
pub(crate) struct Durable {
    pub seq: u64,
    pub cut_at: Time,
    /// Its facts, which may be published.
    pub facts: Vec<Draft>,
}

impl Saver {
    pub(crate) fn new(durable: u64, interval: Duration, now: Time) -> Self {
        Self {
            interval,
            durable,
            flight: Flight::Idle,
            last_cut_at: now,
            is_demanded: false,
            last_awaited: durable,
            facts: Vec::new(),
        }
    }

    /// Asks for a save at once, and returns the number of the first save that covers this moment.
    pub(crate) fn demand(&mut self) -> u64 {
        self.is_demanded = true;
        self.last_awaited = match self.flight {
            Flight::Idle => self.durable + 1,
            Flight::Saving { .. } => self.durable + 2,
        };
        self.last_awaited
    }

    /// The last durable save, if nothing waits for a later one. Every action, seat and kick is then in it.
    pub(crate) fn settled_at(&self) -> Option<u64> {
        (self.last_awaited <= self.durable).then_some(self.durable)
    }

    /// A fact is an event that others will act on. It goes into the room's own log with the next save,
    /// and to stdout once that save is durable, so that no crash can take back what it says.
    pub(crate) fn add_fact(&mut self, fact: Draft) {
        self.is_demanded = true;
        self.facts.push(fact);
    }

    pub(crate) fn is_saving(&self) -> bool {
        matches!(self.flight, Flight::Saving { .. })
    }

    pub(crate) fn is_due(&self, urgency: Urgency, now: Time) -> bool {
        if self.is_saving() {
            return false;
        }
        match urgency {
            Urgency::None => self.is_demanded,
            Urgency::Routine => self.is_demanded || self.has_interval_passed(now),
            Urgency::Immediate => true,
        }
    }

    /// Intervals end on a grid, so that many rooms share a transaction. The grid has two points in an
    /// interval, so that not all rooms save in one tick.
    pub(crate) fn has_interval_passed(&self, now: Time) -> bool {
        if self.interval.is_zero() {
            return true;
        }
        let grid_point = |time: Time| 2 * time.as_nanos() / self.interval.as_nanos();
        grid_point(now) >= grid_point(self.last_cut_at) + 2
    }

    pub(crate) fn handle_cut(&mut self, now: Time) -> Cut {
        assert!(matches!(self.flight, Flight::Idle), "a save is in flight already");
        let facts = std::mem::take(&mut self.facts);
        let fact_lines = facts.iter().map(|fact| fact.line().to_owned()).collect();
        self.flight = Flight::Saving { facts };
        self.last_cut_at = now;
        self.is_demanded = false;
        Cut { seq: self.durable + 1, fact_lines }
    }

    pub(crate) fn handle_saved(&mut self) -> Durable {
        let Flight::Saving { facts } = std::mem::replace(&mut self.flight, Flight::Idle) else {
            panic!("no save is in flight");
        };
        self.durable += 1;
        Durable { seq: self.durable, cut_at: self.last_cut_at, facts }
    }
}

#[cfg(test)]
mod tests {
    use telemetry::events::RoomUnloaded;
    use telemetry::{Log, Sink};

    use super::*;

    fn saver_at(ms: u64) -> Saver {
        Saver::new(7, Duration::from_millis(500), Time::from_millis(ms))
    }

    #[test]
    fn rooms_fall_into_step_and_none_waits_longer_than_the_interval() {
        let next = |cut_at| {
            (0..=1000)
                .find(|now| saver_at(cut_at).is_due(Urgency::Routine, Time::from_millis(*now)))
        };
        assert_eq!([0, 10, 249, 250, 510].map(next), [500, 500, 500, 750, 1000].map(Some));
    }

    #[test]
    fn an_unchanged_room_is_saved_only_on_demand() {
        let mut saver = saver_at(0);
        assert!(!saver.is_due(Urgency::None, Time::from_secs(60)));
        saver.demand();
        assert!(saver.is_due(Urgency::None, Time::ZERO));
    }

    #[test]
    fn a_demand_during_a_save_waits_for_the_save_after_it() {
        let mut saver = saver_at(0);
        assert_eq!(saver.demand(), 8);
        assert_eq!(saver.handle_cut(Time::ZERO).seq, 8);

        assert_eq!(saver.demand(), 9);
        assert!(!saver.is_due(Urgency::Immediate, Time::ZERO));

        assert_eq!(saver.handle_saved().seq, 8);
        assert!(saver.is_due(Urgency::None, Time::ZERO));
        assert_eq!(saver.handle_cut(Time::ZERO).seq, 9);
    }

    #[test]
    fn a_fact_is_released_only_by_the_save_that_holds_it() {
        let mut saver = saver_at(0);
        saver.handle_cut(Time::ZERO);
        saver.add_fact(Log::new(Sink::memory(), "", "").draft(RoomUnloaded { reason: "idle" }));
        assert!(saver.handle_saved().facts.is_empty());

        assert_eq!(saver.handle_cut(Time::ZERO).fact_lines.len(), 1);
        assert_eq!(saver.handle_saved().facts.len(), 1);
    }

    #[test]
    #[should_panic = "a save is in flight already"]
    fn a_second_save_in_flight_is_a_bug() {
        let mut saver = saver_at(0);
        saver.handle_cut(Time::ZERO);
        saver.handle_cut(Time::ZERO);
    }
}
