//! Moves running rooms to the version of the game that they belong on, a few at a time.
//!
//! Only the leading edge runs it. Like the balancer's, each move names the room's epoch.

use std::collections::BTreeMap;
use std::time::Duration;

use link::save::MoveReason;
use store::{Rebalance, RunningRoom};
use wire::clock::Time;
use wire::{InstanceId, RoomId};

use crate::fleet::Fleet;
use crate::placement::{self, Situation};
use crate::versions::{Fit, Versions};

const ROUND_INTERVAL: Duration = Duration::from_secs(1);
/// An instance gets this many rooms in a round. So a bad version is found before it has its whole share.
const ARRIVALS_MAX: usize = 8;
/// The rooms of a blocked version leave faster.
const ESCAPES_MAX: usize = 64;
/// A room that its version has declined comes back, and must not be sent there again and again.
const ROOM_REST: Duration = Duration::from_secs(30);

/// If `is_due`, have the next roster list the running rooms, and hand them to `plan`.
#[derive(Default)]
pub(crate) struct Migration {
    next_round: Time,
    moved_at: BTreeMap<RoomId, Time>,
}

impl Migration {
    /// Between versions without a rule, only a drain moves rooms.
    pub(crate) fn is_due(&self, fleet: &Fleet, versions: &Versions, now: Time) -> bool {
        let running = || fleet.alive().map(|member| member.game_version());
        let is_mixed = running().min() != running().max();
        let is_ruled = running().any(|version| versions.standing(version) != Fit::Unruled);
        now >= self.next_round && is_mixed && is_ruled
    }

    pub(crate) fn handle_new_rules(&mut self) {
        *self = Self::default();
    }

    pub(crate) fn plan(
        &mut self,
        situation: &Situation<'_>,
        rooms: Vec<RunningRoom>,
        now: Time,
    ) -> Vec<Rebalance> {
        self.next_round = now + ROUND_INTERVAL;
        self.moved_at.retain(|_, at| now < *at + ROOM_REST);
        let Situation { fleet, versions, .. } = *situation;
        let mut load = situation.load.clone();
        let mut arrivals: BTreeMap<InstanceId, usize> = BTreeMap::new();
        let mut moves = Vec::new();
        for RunningRoom { room, owner, epoch } in rooms {
            let Some(owner) = fleet.member(&owner).filter(|one| one.is_alive()) else { continue };
            let fit = versions.fit(owner.game_version(), &room);
            let is_escape = fit == Fit::Blocked;
            let is_resting = self.moved_at.contains_key(&room) && !is_escape;
            if is_resting || versions.best_fit(&room).is_none_or(|best| best >= fit) {
                continue;
            }
            let arrivals_max = if is_escape { ESCAPES_MAX } else { ARRIVALS_MAX };
            let has_turn =
                |id: &InstanceId| arrivals.get(id).is_none_or(|count| *count < arrivals_max);
            let situation = Situation { load: &load, ..*situation };
            let Some(to) = placement::better_version(&situation, &room, fit, has_turn) else {
                continue;
            };
            load.count_placed(&to, true);
            *arrivals.entry(to.clone()).or_default() += 1;
            self.moved_at.insert(room.clone(), now);
            moves.push(Rebalance { room, epoch, to, reason: MoveReason::Version });
        }
        moves
    }
}
