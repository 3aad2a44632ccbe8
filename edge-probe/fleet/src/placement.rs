//! Which instance gets a room. Every placement rule is in this file.
//!
//! - A rule that **forbids** an instance goes in [`is_eligible`].
//! - A rule that **prefers** one is a field of [`Rank`], at the place of its priority.
//!
//! A rule may read the [`Member`], which has the instance's registration and status, and the
//! [`PlacementRequest`], which describes the room. Its test goes in `tests/placement.rs`.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use wire::InstanceId;

use crate::exchange::{PlacementRequest, ShardId};
use crate::fleet::Fleet;
use crate::load::{InstanceLoad, Load};
use crate::member::Member;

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
    pub spares: Spares,
    /// The shard that holds the room's sockets.
    pub shard: ShardId,
}

/// Of the eligible instances, the one with the least rank gets the room. Fields are compared in
/// this order, and `false` is less than `true`.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Rank {
    has_declined: bool,
    /// The latest release comes first, so that a room moves once in an upgrade.
    deployed_at: Reverse<u64>,
    is_spare: bool,
    /// Rooms that move together are spread out, in case one of them caused the move.
    arriving: usize,
    rooms: usize,
}

/// The best instance for a room, if any can have it now.
pub(crate) fn place(situation: &Situation<'_>, request: &PlacementRequest) -> Option<InstanceId> {
    let spares = if request.is_moving { Vec::new() } else { spares(situation) };
    let release_dates = release_dates(situation.fleet);
    let rank = |member: &Member| Rank {
        has_declined: request.declined_by.contains(member.id()),
        deployed_at: Reverse(release_dates[&release_of(member)]),
        is_spare: spares.contains(&member.id()),
        arriving: if request.is_moving { own_load(situation, member).arriving } else { 0 },
        rooms: rooms_on(situation, member),
    };
    let eligible =
        situation.fleet.members().filter(|member| is_eligible(situation, request, member));
    let best = eligible.min_by_key(|member| rank(member))?;
    Some(best.id().clone())
}

fn is_eligible(situation: &Situation<'_>, request: &PlacementRequest, member: &Member) -> bool {
    let has_space = rooms_on(situation, member) < member.row().registration.capacity;
    let is_backing_off = request.declined_by.contains(member.id()) && !request.is_retry_due;
    member.takes_rooms() && member.is_linked_to(situation.shard) && has_space && !is_backing_off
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
    let mut members: Vec<_> =
        situation.fleet.members().filter(|member| member.takes_rooms()).collect();
    let surplus = members.len().saturating_sub(situation.spares.active_min);

    members.retain(|member| rooms_on(situation, member) == 0);
    members.sort_by_key(|member| Reverse(member.row().registration.started_at));
    members.truncate(situation.spares.count.min(surplus));
    members.into_iter().map(Member::id).collect()
}
