//! Decides which eyes survey the ground in a tick: those whose view may have changed, in turn, within a budget.

use std::collections::{BTreeMap, VecDeque};

use link::interest::Team;
use rustc_hash::{FxHashMap, FxHashSet};
use wire::EntityId;

use super::area::Area;
use super::fog::Fog;
use super::gaze::distance;
use super::occluders::{Occluders, View};
use super::roster::Roster;
use super::survey::survey;

/// An eye surveys again once it has moved this far, in metres, or has come to rest.
const STRIDE: f64 = 1.0;
/// The cells that a tick's surveys may cross, on average. One in the open with a range of 30 m crosses 9,000.
const STEPS_PER_TICK: isize = 10_000;

#[derive(Default)]
pub(super) struct Scouts {
    surveyed_from: FxHashMap<EntityId, [f64; 3]>,
    waiting: VecDeque<EntityId>,
    is_waiting: FxHashSet<EntityId>,
    /// A large survey leaves this below zero, for later ticks to make up.
    credit: isize,
}

impl Scouts {
    /// What blocks sight has changed, or what has been explored, so every eye must survey again.
    pub(super) fn start_over(&mut self) {
        self.surveyed_from.clear();
    }

    /// The eye is gone, or has other traits.
    pub(super) fn forget(&mut self, eye: EntityId) {
        self.surveyed_from.remove(&eye);
    }

    /// Gives what each team has newly explored.
    pub(super) fn handle_tick(
        &mut self,
        roster: &Roster,
        fog: &mut Fog,
        occluders: &mut Occluders,
        view: View<'_>,
    ) -> BTreeMap<Team, Area> {
        for eye in roster.eyes() {
            let member = roster.get(eye).expect("an eye is a member");
            let is_resting = member.velocity(view.scene.tick as u64) == [0.0; 3];
            let has_moved = |from: &[f64; 3]| {
                distance(*from, member.figure.eye()) > if is_resting { 0.0 } else { STRIDE }
            };
            if self.surveyed_from.get(&eye).is_none_or(has_moved) && self.is_waiting.insert(eye) {
                self.waiting.push_back(eye);
            }
        }

        let mut fresh = BTreeMap::new();
        self.credit = (self.credit + STEPS_PER_TICK).min(STEPS_PER_TICK);
        while self.credit > 0
            && let Some(eye) = self.waiting.pop_front()
        {
            self.is_waiting.remove(&eye);
            let Some(member) = roster.get(eye) else { continue };
            let Some((team, range)) = member.traits.as_eye() else { continue };
            let found = survey(occluders, view, member.figure.eye(), range);
            self.surveyed_from.insert(eye, member.figure.eye());
            self.credit -= found.steps as isize;
            fog.explore(team, &found.seen, &mut fresh);
        }
        fresh
    }
}
