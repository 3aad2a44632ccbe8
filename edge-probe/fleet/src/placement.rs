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

use wire::{InstanceId, RoomId};

use crate::balance::Node;
use crate::capacity::Capacity;
use crate::exchange::{Phase, PlacementRequest, ShardId};
use crate::fleet::Fleet;
use crate::load::{InstanceLoad, Load};
use crate::member::Member;
use crate::versions::{Fit, Versions};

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
#[derive(Clone, Copy)]
pub(crate) struct Situation<'a> {
    pub fleet: &'a Fleet,
    pub versions: &'a Versions,
    /// The rooms of all shards, including those that were placed a moment ago.
    pub load: &'a Load,
    pub capacity: &'a Capacity,
    pub spares: Spares,
}

/// Of the eligible instances, the one with the least rank gets the room. Fields are compared in
/// this order, and `false` is less than `true`.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Rank {
    /// It would only turn the room away.
    lacks_kind: bool,
    is_cordoned: bool,
    has_declined: bool,
    fit: Fit,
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
    let best = best(situation, request, |member| member.is_linked_to(shard))?;
    // If the best has no time yet, a new room waits for it, and does not settle for a worse one.
    let has_time = request.is_moving || capacity.instance_admits(best, load);
    has_time.then(|| best.id().clone())
}

/// An instance for a running room, of a version that suits it better than `present` does.
pub(crate) fn better_version(
    situation: &Situation<'_>,
    room: &RoomId,
    present: Fit,
    has_turn: impl Fn(&InstanceId) -> bool,
) -> Option<InstanceId> {
    let Situation { load, capacity, versions, .. } = situation;
    let is_better = |member: &Member| {
        let has_time = present == Fit::Blocked || !capacity.is_short_of_time(member, load);
        versions.fit(member.game_version(), room) < present && has_time && has_turn(member.id())
    };
    let best = best(situation, &PlacementRequest::moving(room.clone()), is_better)?;
    Some(best.id().clone())
}

/// An instance that is to load a sleeping room for a moment.
pub(crate) fn for_errand(situation: &Situation<'_>, room: &RoomId) -> Option<InstanceId> {
    let best = best(situation, &PlacementRequest::moving(room.clone()), |_| true)?;
    Some(best.id().clone())
}

fn best<'a>(
    situation: &Situation<'a>,
    request: &PlacementRequest,
    is_wanted: impl Fn(&Member) -> bool,
) -> Option<&'a Member> {
    let Situation { fleet, load, capacity, versions, .. } = situation;
    let spares = if request.is_moving { Vec::new() } else { spares(situation) };
    let release_dates = release_dates(fleet);
    let rank = |member: &Member| Rank {
        lacks_kind: member.seats(request.room.kind()).is_none(),
        is_cordoned: member.row().is_cordoned,
        has_declined: request.declined_by.contains(member.id()),
        fit: versions.fit(member.game_version(), &request.room),
        deployed_at: Reverse(release_dates[&member.release()]),
        is_strained: member.gauge().has_hog() || capacity.is_short_of_time(member, load),
        is_spare: spares.contains(&member.id()),
        arriving: if request.is_moving { own_load(situation, member).arriving } else { 0 },
        load_steps: (capacity.projected(member, load) / LOAD_STEP) as u32,
        rooms: rooms_on(situation, member),
    };
    let wanted = fleet.members().filter(|member| is_wanted(member));
    let eligible = wanted.filter(|member| is_eligible(situation, request, member));
    eligible.min_by_key(|member| rank(member))
}

fn is_eligible(situation: &Situation<'_>, request: &PlacementRequest, member: &Member) -> bool {
    let has_space = rooms_on(situation, member) < member.row().registration.capacity;
    let is_backing_off = request.declined_by.contains(member.id()) && !request.is_retry_due;
    let has_time =
        request.is_moving || !situation.capacity.is_short_of_time(member, situation.load);
    let is_shut = member.row().is_cordoned && request.downtime < CORDON_YIELDS_AFTER;
    let is_admitted = situation.versions.admits(member.game_version(), request);
    member.takes_rooms() && is_admitted && !is_shut && has_space && has_time && !is_backing_off
}

/// The groups of instances within which the balancer may move rooms. Each version that has a share is
/// one, by its name. The open instances of the latest other release are the group without a name.
pub(crate) fn balanced_groups(situation: &Situation<'_>) -> BTreeMap<String, Vec<Node>> {
    let spares = spares(situation);
    let release_dates = release_dates(situation.fleet);
    let node = |member: &Member| {
        let capacity = member.row().registration.capacity;
        Some(Node {
            id: member.id().clone(),
            load: member.gauge().report()?.clone(),
            vacancies: capacity.saturating_sub(rooms_on(situation, member)),
            is_spare: spares.contains(&member.id()),
        })
    };
    let mut groups: BTreeMap<&str, Vec<&Member>> = BTreeMap::new();
    for member in situation.fleet.members().filter(|member| member.is_open()) {
        let version = member.game_version();
        let has_share = situation.versions.standing(version) != Fit::Unruled;
        groups.entry(if has_share { version } else { "" }).or_default().push(member);
    }
    let latest_nodes = |members: Vec<&Member>| {
        let date = |member: &Member| release_dates[&member.release()];
        let latest = members.iter().map(|member| date(member)).max();
        members.into_iter().filter(|member| Some(date(member)) == latest).filter_map(node).collect()
    };
    groups.into_iter().map(|(name, members)| (name.into(), latest_nodes(members))).collect()
}

/// The ready instance that speaks for the game, with its page and its number of seats. It is of the
/// version that most rooms get, and not of a canary.
pub(crate) fn representative<'a>(fleet: &'a Fleet, versions: &Versions) -> Option<&'a Member> {
    let ready =
        fleet.members().filter(|member| member.phase() == Phase::Ready && member.is_linked());
    ready.max_by_key(|member| {
        let version = member.game_version();
        let percent = versions.rule(version).and_then(|rule| rule.percent());
        (member.takes_rooms(), Reverse(versions.standing(version)), percent, member.deployed_at())
    })
}

/// The instances that can give the representative's page. Those that answer their probes come first.
pub(crate) fn page_sources<'a>(fleet: &'a Fleet, versions: &Versions) -> Vec<&'a Member> {
    let Some(first) = representative(fleet, versions) else { return Vec::new() };
    let others = fleet.members().filter(|member| {
        member.id() != first.id()
            && member.takes_rooms()
            && member.game_version() == first.game_version()
    });
    let mut sources: Vec<_> = std::iter::once(first).chain(others).collect();
    sources.sort_by_key(|member| member.is_unresponsive());
    sources
}

fn own_load(situation: &Situation<'_>, member: &Member) -> InstanceLoad {
    situation.load.by_instance.get(member.id()).copied().unwrap_or_default()
}

/// The store's count lags, and this edge's own count misses the rooms of other edges.
fn rooms_on(situation: &Situation<'_>, member: &Member) -> usize {
    member.row().status.rooms.max(own_load(situation, member).rooms)
}

/// A release dates from its last deployment, so a rollback counts even while older instances of it run.
fn release_dates(fleet: &Fleet) -> BTreeMap<(&str, &str), u64> {
    let mut dates = BTreeMap::new();
    for member in fleet.alive() {
        let date = dates.entry(member.release()).or_default();
        *date = member.deployed_at().max(*date);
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
