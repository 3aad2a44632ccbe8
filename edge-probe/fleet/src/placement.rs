//! Which instance gets a room.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use wire::InstanceId;

use super::{Fleet, Member};

/// What placement knows beside the fleet.
pub(super) struct Request<'a> {
    /// Instances that have just turned this room away. They come last.
    pub(super) avoid: &'a [InstanceId],
    /// The room has lost its owner, so it may have a spare.
    pub(super) is_moving: bool,
    /// How many empty instances to hold back, as long as `active` others remain.
    pub(super) spares: usize,
    pub(super) active: usize,
    /// For each instance, this edge's rooms there, and how many of them are on their way.
    pub(super) routed: &'a dyn Fn(&InstanceId) -> (usize, usize),
}

fn release_of(member: &Member) -> (&str, &str) {
    (&member.row.status.game_version, &member.row.registration.deployment)
}

pub(super) fn place(fleet: &Fleet, request: &Request<'_>) -> Option<InstanceId> {
    // A release dates from its first instance, so one that restarts late does not look new.
    let mut deployed_at = BTreeMap::new();
    for member in fleet.alive() {
        let started_at = member.row.registration.started_at;
        deployed_at
            .entry(release_of(member))
            .and_modify(|first| *first = started_at.min(*first))
            .or_insert(started_at);
    }

    // Counts from the store lag, and this edge's own miss the rooms of other edges.
    let load = |member: &Member| member.row.status.rooms.max((request.routed)(&member.row.id).0);
    let ready: Vec<_> = fleet.members().values().filter(|member| member.takes_rooms()).collect();
    let mut empty: Vec<_> = ready.iter().filter(|member| load(member) == 0).collect();
    empty.sort_by_key(|member| Reverse(member.row.registration.started_at));
    empty.truncate(if request.is_moving {
        0
    } else {
        request.spares.min(ready.len().saturating_sub(request.active))
    });

    let with_space = ready.iter().filter(|member| load(member) < member.row.registration.capacity);
    let best = with_space.min_by_key(|member| {
        let id = &member.row.id;
        let is_spare = empty.iter().any(|spare| spare.row.id == *id);
        // Rooms that move together are spread out, in case one of them caused the move.
        let arriving = if request.is_moving { (request.routed)(id).1 } else { 0 };
        (
            request.avoid.contains(id),
            Reverse(deployed_at.get(&release_of(member))),
            is_spare,
            arriving,
            load(member),
        )
    });
    best.map(|member| member.row.id.clone())
}
