//! Which instance gets a room. Every placement rule is in this file.
//!
//! - A rule that **forbids** an instance goes in [`is_eligible`].
//! - A rule that **prefers** one is a field of [`Rank`], at the place of its priority.
//!
//! A rule may read the [`Member`], which has the instance's registration and status, and the
//! [`PlacementRequest`], which describes the room. Its test goes in `tests/placement.rs`.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::time::Duration;

use wire::InstanceId;

use crate::balance::Node;
use crate::capacity::Capacity;
use crate::exchange::{PlacementRequest, ShardId};
use crate::fleet::Fleet;
use crate::load::{InstanceLoad, Load};
use crate::member::Member;

/// Instances whose loads lie within one such step count as equal, so that noise does not decide.
const LOAD_STEP: f64 = 0.1;
/// A room whose players have found no other instance in this time gets a cordoned one, so that they play on.
const CORDON_YIELDS_AFTER: Duration = Duration::from_secs(5);

/// How many empty instances are held back for the rooms of one that dies.
#[derive(Debug, Clone, Copy, Default)]
pub(crate) struct Spares {
    pub count: usize,
    /// None is held back if that leaves fewer instances than this for new rooms.
    pub active_min: usize,
}

/// All that the rules may look at, beside the request.
pub(crate) struct Situation<'a> {
    pub fleet: &'a Fleet,
    /// The rooms of all shards, including those that were placed a moment ago.
    pub load: &'a Load,
    pub capacity: &'a Capacity,
    pub spares: Spares,
}

/// Of the eligible instances, the one with the least rank gets the room. Fields are compared in
/// this order, and `false` is less than `true`.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Rank {
    is_cordoned: bool,
    has_declined: bool,
    /// The latest release comes first, so that a room moves once in an upgrade.
    deployed_at: Reverse<u64>,
    /// A hog delays its ticks, or it has no time for the room.
    is_strained: bool,
    is_spare: bool,
    /// Rooms that move together are spread out, in case one of them caused the move.
    arriving: usize,
    load_steps: u32,
    rooms: usize,
}

/// The best instance for a room, if any can have it now. `shard` holds the room's sockets.
pub(crate) fn place(
    situation: &Situation<'_>,
    shard: ShardId,
    request: &PlacementRequest,
) -> Option<InstanceId> {
    let Situation { fleet, load, capacity, .. } = situation;
    // A room that moves has players already, so it is never held back for the load.
    if !request.is_moving && !capacity.machine_admits(fleet, load) {
        return None;
    }
    let spares = if request.is_moving { Vec::new() } else { spares(situation) };
    let release_dates = release_dates(situation.fleet);
    let rank = |member: &Member| Rank {
        is_cordoned: member.row().is_cordoned,
        has_declined: request.declined_by.contains(member.id()),
        deployed_at: Reverse(release_dates[&release_of(member)]),
        is_strained: member.gauge().has_hog() || capacity.is_short_of_time(member, load),
        is_spare: spares.contains(&member.id()),
        arriving: if request.is_moving { own_load(situation, member).arriving } else { 0 },
        load_steps: (capacity.projected(member, load) / LOAD_STEP) as u32,
        rooms: rooms_on(situation, member),
    };
    let linked = fleet.members().filter(|member| member.is_linked_to(shard));
    let eligible = linked.filter(|member| is_eligible(situation, request, member));
    let best = eligible.min_by_key(|member| rank(member))?;
    // If the best has no time yet, a new room waits for it, and does not settle for a worse one.
    let has_time = request.is_moving || capacity.instance_admits(best, load);
    has_time.then(|| best.id().clone())
}

fn is_eligible(situation: &Situation<'_>, request: &PlacementRequest, member: &Member) -> bool {
    let has_space = rooms_on(situation, member) < member.row().registration.capacity;
    let is_backing_off = request.declined_by.contains(member.id()) && !request.is_retry_due;
    let has_time =
        request.is_moving || !situation.capacity.is_short_of_time(member, situation.load);
    let is_shut = member.row().is_cordoned && request.downtime < CORDON_YIELDS_AFTER;
    member.takes_rooms() && !is_shut && has_space && has_time && !is_backing_off
}

/// The instances among which the balancer may move rooms: the open ones of the latest release.
pub(crate) fn balanced_nodes(situation: &Situation<'_>) -> Vec<Node> {
    let spares = spares(situation);
    let release_dates = release_dates(situation.fleet);
    let open = || situation.fleet.members().filter(|member| member.is_open());
    let latest = open().map(|member| release_dates[&release_of(member)]).max();
    let node = |member: &Member| {
        Some(Node {
            id: member.id().clone(),
            load: member.gauge().report()?.clone(),
            vacancies: member
                .row()
                .registration
                .capacity
                .saturating_sub(rooms_on(situation, member)),
            is_spare: spares.contains(&member.id()),
        })
    };
    let is_latest = |member: &&Member| Some(release_dates[&release_of(member)]) == latest;
    open().filter(is_latest).filter_map(node).collect()
}

fn own_load(situation: &Situation<'_>, member: &Member) -> InstanceLoad {
    situation.load.by_instance.get(member.id()).copied().unwrap_or_default()
}

/// The store's count lags, and this edge's own count misses the rooms of other edges.
fn rooms_on(situation: &Situation<'_>, member: &Member) -> usize {
    member.row().status.rooms.max(own_load(situation, member).rooms)
}

/// A version of the game, and the rollout that started it.
fn release_of(member: &Member) -> (&str, &str) {
    (&member.row().status.game_version, &member.row().registration.deployment)
}

/// A release dates from its first instance, so that one that restarts late does not look new.
fn release_dates(fleet: &Fleet) -> BTreeMap<(&str, &str), u64> {
    let mut dates = BTreeMap::new();
    for member in fleet.alive() {
        let started_at = member.row().registration.started_at;
        let date = dates.entry(release_of(member)).or_insert(started_at);
        *date = started_at.min(*date);
    }
    dates
}

/// The empty instances that are held back. They are those that started last.
fn spares<'a>(situation: &Situation<'a>) -> Vec<&'a InstanceId> {
    let mut members: Vec<_> = situation.fleet.members().filter(|member| member.is_open()).collect();
    let surplus = members.len().saturating_sub(situation.spares.active_min);

    members.retain(|member| rooms_on(situation, member) == 0);
    members.sort_by_key(|member| Reverse(member.row().registration.started_at));
    members.truncate(situation.spares.count.min(surplus));
    members.into_iter().map(Member::id).collect()
}
