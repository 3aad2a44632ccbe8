//! Decides by the rooms' measured costs: whose turn it is, which empty rooms give way, and what
//! the instance tells of its load.

use std::time::Duration;

use link::load::{LoadReport, RoomLoad, Vitals};
use wire::RoomId;
use wire::clock::Time;

/// However busy the others are, a room that overruns its budget gets a turn this often.
const TURN_WAIT_MAX: Duration = Duration::from_millis(250);
/// The rooms that a report names. Edges move no more than these in one round.
const HEAVIEST_MAX: usize = 16;
/// The share of a core that all rooms without players may take together.
const EMPTY_DEMAND_MAX: f64 = 0.1;
/// A sim thread that works this share of its time has none to spare for rooms without players.
const BUSY_MAX: f64 = 0.9;

/// A room whose tick is due.
pub(crate) struct DueRoom<'a> {
    pub id: &'a RoomId,
    pub is_overrunning: bool,
    pub last_tick: Time,
}

/// The rooms to tick now: all that keep to their budgets, or else the one of the others that has
/// waited longest. So a room that overruns gets only the time that its neighbours leave.
pub(crate) fn take_turns<'a>(due: impl Iterator<Item = DueRoom<'a>>, now: Time) -> Vec<RoomId> {
    let (overrunning, within_budget): (Vec<_>, Vec<_>) = due.partition(|room| room.is_overrunning);
    let mut turns: Vec<_> = within_budget.iter().map(|room| room.id.clone()).collect();
    if let Some(next) = overrunning.iter().min_by_key(|room| room.last_tick)
        && (turns.is_empty() || now >= next.last_tick + TURN_WAIT_MAX)
    {
        turns.push(next.id.clone());
    }
    turns
}

/// One running room, at the end of a window.
pub(crate) struct Sample {
    pub load: RoomLoad,
    pub attendance: Attendance,
    pub condition: Condition,
}

/// How well the game's code does in one room.
#[derive(Debug, Clone, Copy, Default)]
pub(crate) struct Condition {
    pub tick_cost: Duration,
    pub is_failing: bool,
    pub parked_hooks: usize,
}

/// Whether a room has players, and for how long that has been so.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Attendance {
    /// Its players came during this window, so its cost is not known yet.
    JustJoined,
    Played,
    /// Its players may only be connecting again.
    JustLeft,
    Empty,
}

/// The empty rooms that must give way, the costliest first.
pub(crate) fn rooms_giving_way(samples: &[Sample], busy: f64) -> Vec<RoomId> {
    let empty = samples.iter().filter(|room| room.attendance == Attendance::Empty);
    let mut empty: Vec<_> = empty.map(|room| &room.load).collect();
    empty.sort_by(|one, other| other.demand.total_cmp(&one.demand));
    let mut demand: f64 = empty.iter().map(|room| room.demand).sum();
    let is_overloaded = busy >= BUSY_MAX && total_demand(samples) >= BUSY_MAX / 2.0;

    let mut giving_way = Vec::new();
    for room in empty {
        if !is_overloaded && demand <= EMPTY_DEMAND_MAX {
            break;
        }
        demand -= room.demand;
        giving_way.push(room.room.clone());
    }
    giving_way
}

fn total_demand(samples: &[Sample]) -> f64 {
    // `sum` would give -0 for no rooms.
    samples.iter().fold(0.0, |sum, room| sum + room.load.demand)
}

/// `loading` counts the rooms that do not run yet. The figures of the process are left at 0.
pub(crate) fn report(samples: Vec<Sample>, loading: usize, busy: f64) -> LoadReport {
    let demand = total_demand(&samples);
    let vitals = vitals(&samples);
    let just_joined =
        samples.iter().filter(|room| room.attendance == Attendance::JustJoined).count();
    let played = samples.into_iter().filter(|room| room.attendance == Attendance::Played);
    let mut heaviest: Vec<_> = played.map(|room| room.load).collect();
    heaviest.sort_by(|one, other| other.demand.total_cmp(&one.demand));

    let measured_rooms = heaviest.len();
    let usual: Vec<_> = heaviest.iter().filter(|room| !room.is_hog).collect();
    let typical_demand = usual.get(usual.len() / 2).map(|room| room.demand);
    heaviest.truncate(HEAVIEST_MAX);
    LoadReport {
        busy,
        demand,
        played_rooms: measured_rooms + just_joined + loading,
        measured_rooms,
        typical_demand,
        heaviest,
        vitals,
        ..LoadReport::default()
    }
}

fn vitals(samples: &[Sample]) -> Vitals {
    let played = samples.iter().filter(|room| room.attendance == Attendance::Played);
    let mut costs: Vec<_> = played.map(|room| room.condition.tick_cost).collect();
    costs.sort();
    let micros_at = |percentile: usize| {
        let index = costs.len().saturating_sub(1) * percentile / 100;
        costs.get(index).map_or(0.0, |cost| cost.as_secs_f64() * 1e6)
    };
    Vitals {
        running_rooms: samples.len(),
        failing_rooms: samples.iter().filter(|room| room.condition.is_failing).count(),
        parked_hooks: samples.iter().map(|room| room.condition.parked_hooks).sum(),
        script_errors: 0,
        median_tick_micros: micros_at(50),
        high_tick_micros: micros_at(90),
    }
}

/// Says when an overload has lasted long enough to be logged.
#[derive(Default)]
pub(crate) struct OverloadWatch {
    since: Option<Time>,
    next_log: Time,
}

impl OverloadWatch {
    /// A failover or a burst of joins fills the thread for less than this.
    const LASTING: Duration = Duration::from_secs(1);
    const LOG_INTERVAL: Duration = Duration::from_secs(60);

    pub(crate) fn handle_report(&mut self, report: &LoadReport, now: Time) -> bool {
        if report.busy < BUSY_MAX || report.measured_rooms == 0 {
            self.since = None;
            return false;
        }
        let since = *self.since.get_or_insert(now);
        let is_due = now >= since + Self::LASTING && now >= self.next_log;
        if is_due {
            self.next_log = now + Self::LOG_INTERVAL;
        }
        is_due
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn ms(count: u64) -> Time {
        Duration::from_millis(count)
    }

    /// Each room is its name, whether it overruns, and the time of its last tick.
    fn turns(rooms: &[(&str, bool, u64)], now: u64) -> Vec<String> {
        let ids: Vec<RoomId> = rooms.iter().map(|room| room.0.parse().unwrap()).collect();
        let due = ids.iter().zip(rooms).map(|(id, &(_, is_overrunning, last_tick))| DueRoom {
            id,
            is_overrunning,
            last_tick: ms(last_tick),
        });
        take_turns(due, ms(now)).iter().map(RoomId::to_string).collect()
    }

    fn sample(name: &str, demand: f64, attendance: Attendance) -> Sample {
        let load = RoomLoad { room: name.parse().unwrap(), epoch: 1, demand, is_hog: false };
        Sample { load, attendance, condition: Condition::default() }
    }

    #[test]
    fn a_room_that_overruns_waits_for_the_others_but_not_for_ever() {
        let rooms = [("slow", true, 0), ("a", false, 90), ("b", false, 90)];
        assert_eq!(turns(&rooms, 100), ["a", "b"]);
        assert_eq!(turns(&rooms, 250), ["a", "b", "slow"]);
    }

    #[test]
    fn rooms_that_overrun_tick_one_at_a_time_and_in_turn() {
        assert_eq!(turns(&[("last", true, 80), ("next", true, 0)], 160), ["next"]);
    }

    #[test]
    fn empty_rooms_give_way_until_they_are_cheap_and_all_do_in_an_overload() {
        let samples = [
            sample("played", 0.5, Attendance::Played),
            sample("reconnecting", 0.2, Attendance::JustLeft),
            sample("cheap", 0.01, Attendance::Empty),
            sample("costly", 0.15, Attendance::Empty),
        ];
        let names = |busy| rooms_giving_way(&samples, busy).iter().map(RoomId::to_string).collect();
        let [calm, overloaded]: [Vec<_>; 2] = [0.86, 1.0].map(names);
        assert_eq!(calm, ["costly"]);
        assert_eq!(overloaded, ["costly", "cheap"]);
    }
}
