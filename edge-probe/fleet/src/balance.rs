//! Rebalancing: parts a hog from its neighbours, and evens out the load, with few moves.
//!
//! It reads only what the store holds, so it needs no launcher. Only the leading edge runs it, and each
//! move names the epoch at which its room was measured, so two leaders would move no room twice.

use std::collections::BTreeMap;
use std::time::Duration;

use link::load::{LoadReport, RoomLoad};
use link::save::MoveReason;
use store::Rebalance;
use wire::clock::Time;
use wire::{InstanceId, RoomId};

/// A hog must be one for this long, so that a single long tick moves nothing.
const HOG_FOR: Duration = Duration::from_millis(750);
/// An uneven load harms no one yet, so it must last for longer.
const UNEVEN_FOR: Duration = Duration::from_secs(3);
/// After a round of moves, the reports take this long to show them.
const SETTLE: Duration = Duration::from_millis(1250);
/// A room that has been moved stays for this long, unless a hog is involved.
const ROOM_REST: Duration = Duration::from_secs(60);
const ROOM_REST_BESIDE_HOG: Duration = Duration::from_secs(5);
/// The load is uneven if the busiest instance has at least this demand, and the idlest this much less.
const BUSY_DEMAND: f64 = 0.3;
const UNEVEN_GAP: f64 = 0.2;
/// Within this gap, two instances count as even.
const EVEN_GAP: f64 = 0.05;
/// No move takes an instance beyond this demand. Above it, even a spare is used.
const DEMAND_MAX: f64 = 0.8;

/// One instance that may give rooms away, as the balancer sees it.
#[derive(Debug, Clone)]
pub(crate) struct Node {
    pub id: InstanceId,
    pub load: LoadReport,
    /// How many more rooms it may be given.
    pub vacancies: usize,
    pub is_spare: bool,
}

impl Node {
    fn hogs(&self) -> usize {
        self.load.heaviest.iter().filter(|room| room.is_hog).count()
    }

    fn has_light_rooms(&self) -> bool {
        self.load.played_rooms > self.hogs()
    }

    fn is_held_up(&self) -> bool {
        self.hogs() > 0 && self.load.played_rooms > 1
    }

    fn has_time_for(&self, room: &RoomLoad) -> bool {
        self.vacancies > 0 && self.hogs() == 0 && self.load.demand + room.demand <= DEMAND_MAX
    }
}

/// Call `plan` after each roster, and ask the store for the moves that it returns.
#[derive(Default)]
pub(crate) struct Balancer {
    /// Beyond this many instances with hogs, hogs share one.
    hog_instances_max: usize,
    held_up_since: BTreeMap<InstanceId, Time>,
    uneven_since: Option<Time>,
    settled_at: Time,
    moved_at: BTreeMap<RoomId, Time>,
}

impl Balancer {
    pub(crate) fn new(hog_instances_max: usize) -> Self {
        Self { hog_instances_max, ..Self::default() }
    }

    pub(crate) fn plan(&mut self, nodes: Vec<Node>, now: Time) -> Vec<Rebalance> {
        self.moved_at.retain(|_, at| now < *at + ROOM_REST);
        let held_up = nodes.iter().filter(|node| node.is_held_up());
        let since = |id: &InstanceId| self.held_up_since.get(id).copied().unwrap_or(now);
        self.held_up_since = held_up.map(|node| (node.id.clone(), since(&node.id))).collect();
        if now < self.settled_at {
            return Vec::new();
        }

        let mut round = Round { nodes, moves: Vec::new(), moved_at: &self.moved_at, now };
        for source in 0..round.nodes.len() {
            let since = self.held_up_since.get(&round.nodes[source].id);
            if since.is_some_and(|since| now >= *since + HOG_FOR) {
                round.part_from_hog(source, self.hog_instances_max);
            }
        }
        match round.find_uneven().filter(|_| round.moves.is_empty()) {
            None => self.uneven_since = None,
            Some(source) if now >= *self.uneven_since.get_or_insert(now) + UNEVEN_FOR => {
                round.even_out(source);
            }
            Some(_) => {}
        }

        let moves = round.moves;
        if !moves.is_empty() {
            self.settled_at = now + SETTLE;
            self.moved_at.extend(moves.iter().map(|one| (one.room.clone(), now)));
        }
        moves
    }
}

/// One round's moves, and the nodes as they will be afterwards.
struct Round<'a> {
    nodes: Vec<Node>,
    moves: Vec<Rebalance>,
    moved_at: &'a BTreeMap<RoomId, Time>,
    now: Time,
}

impl Round<'_> {
    /// Moves the hog to where it holds up no one, or else its neighbours to wherever they fit.
    fn part_from_hog(&mut self, source: usize, hog_instances_max: usize) {
        let rooms = self.rested_rooms(source, ROOM_REST_BESIDE_HOG);
        for hog in rooms.iter().filter(|room| room.is_hog) {
            if self.nodes[source].is_held_up()
                && let Some(target) = self.target_for_hog(source, hog_instances_max)
            {
                self.add_move(hog, source, target);
            }
        }
        if self.nodes[source].hogs() == 0 {
            return;
        }
        for room in rooms.iter().filter(|room| !room.is_hog) {
            if let Some(target) = self.idlest(source, |node| node.has_time_for(room)) {
                self.add_move(room, source, target);
            }
        }
    }

    fn target_for_hog(&self, source: usize, hog_instances_max: usize) -> Option<usize> {
        let free = self.idlest(source, |node| node.vacancies > 0 && node.load.played_rooms == 0);
        let with_hogs = self.nodes.iter().filter(|node| node.hogs() > 0).count();
        let leaves_hog_behind = self.nodes[source].hogs() > 1;
        if free.is_some() && with_hogs + usize::from(leaves_hog_behind) <= hog_instances_max {
            return free;
        }
        // Any other move is worth it only for the rooms that are no hogs.
        if !self.nodes[source].has_light_rooms() {
            return None;
        }
        let has_only_hogs = |node: &Node| node.hogs() > 0 && !node.has_light_rooms();
        self.idlest(source, |node| node.vacancies > 0 && has_only_hogs(node)).or(free)
    }

    /// The busiest instance, if another is so much idler that rooms should move.
    fn find_uneven(&self) -> Option<usize> {
        let demand = |index: usize| self.nodes[index].load.demand;
        let can_give = |index: &usize| {
            let node = &self.nodes[*index];
            node.hogs() == 0 && node.load.measured_rooms > 1
        };
        let sources = (0..self.nodes.len()).filter(can_give);
        let source = sources.max_by(|one, other| demand(*one).total_cmp(&demand(*other)))?;
        let target = self.target_for_evening(source)?;
        let is_uneven =
            demand(source) >= BUSY_DEMAND && demand(source) - demand(target) >= UNEVEN_GAP;
        is_uneven.then_some(source)
    }

    fn target_for_evening(&self, source: usize) -> Option<usize> {
        let may_use_spare = self.nodes[source].load.demand > DEMAND_MAX;
        self.idlest(source, |node| {
            node.vacancies > 0 && node.hogs() == 0 && (may_use_spare || !node.is_spare)
        })
    }

    /// The heaviest rooms go first, so that few move. None makes its target busier than its source.
    fn even_out(&mut self, source: usize) {
        for room in self.rested_rooms(source, ROOM_REST) {
            let Some(target) = self.target_for_evening(source) else { return };
            let gap = self.nodes[source].load.demand - self.nodes[target].load.demand;
            if gap < EVEN_GAP {
                return;
            }
            let is_worth_moving = room.demand > 0.0 && 2.0 * room.demand <= gap + EVEN_GAP;
            if is_worth_moving && self.nodes[target].has_time_for(&room) {
                self.add_move(&room, source, target);
            }
        }
    }

    /// The heaviest first.
    fn rested_rooms(&self, source: usize, rest: Duration) -> Vec<RoomLoad> {
        let has_rested = |room: &&RoomLoad| {
            self.moved_at.get(&room.room).is_none_or(|at| self.now >= *at + rest)
        };
        self.nodes[source].load.heaviest.iter().filter(has_rested).cloned().collect()
    }

    fn idlest(&self, source: usize, may_take: impl Fn(&Node) -> bool) -> Option<usize> {
        let others = self.nodes.iter().enumerate().filter(|(index, _)| *index != source);
        let able = others.filter(|(_, node)| may_take(node));
        let (index, _) =
            able.min_by(|one, other| one.1.load.demand.total_cmp(&other.1.load.demand))?;
        Some(index)
    }

    fn add_move(&mut self, room: &RoomLoad, source: usize, target: usize) {
        let source = &mut self.nodes[source].load;
        source.heaviest.retain(|other| other.room != room.room);
        source.demand -= room.demand;
        source.played_rooms = source.played_rooms.saturating_sub(1);

        let target = &mut self.nodes[target];
        target.load.heaviest.push(room.clone());
        target.load.demand += room.demand;
        target.load.played_rooms += 1;
        target.vacancies -= 1;
        let to = target.id.clone();
        let reason = MoveReason::Rebalance;
        self.moves.push(Rebalance { room: room.room.clone(), epoch: room.epoch, to, reason });
    }
}
