//! Keeps, for each concealed entity, the teams that have it in sight.
//!
//! Eyes take turns, so that each looks around a few times a second. Looking early makes up for that.

use std::collections::{BTreeSet, VecDeque};

use link::interest::Team;
use wire::EntityId;

use super::gaze::{Gaze, RANGE_MARGIN};
use super::occluders::{Occluders, View};
use super::roster::Roster;

/// Each eye looks around this often, in seconds. It is rounded down to whole ticks.
const ROUND: f64 = 0.14;
/// A target stays revealed for this many rounds. A page draws it late, and it must not vanish while in view there.
const HOLD_ROUNDS: u64 = 3;
/// A tick ends its looks once it has considered this many targets. Rounds then take longer.
const TARGETS_PER_TICK: usize = 20_000;

#[derive(Default)]
pub(super) struct Spotter {
    /// The eyes that have yet to look in this round.
    waiting: VecDeque<EntityId>,
    round_started_at: u64,
    /// How long the last round took, if that was longer than planned.
    slow_round_ticks: u64,
    /// The members that some other team has in sight.
    revealed: BTreeSet<EntityId>,
    nearby: Vec<EntityId>,
}

/// What one tick's looks work on.
pub(super) struct Looks<'a> {
    pub roster: &'a mut Roster,
    pub occluders: &'a mut Occluders,
    pub view: View<'a>,
    pub tick: u64,
    /// The teams that have a connected player. No others look.
    pub watching: &'a BTreeSet<Team>,
    /// It gets the members whose `seen_by` has other teams now.
    pub changed: &'a mut Vec<EntityId>,
}

impl Spotter {
    /// The members in `afresh` are judged anew at once, as targets and as eyes.
    pub(super) fn handle_tick(&mut self, mut looks: Looks<'_>, afresh: &[EntityId]) {
        let tick = looks.tick;
        let tick_rate = f64::from(looks.view.scene.board.place().tick_rate);
        let round_ticks = ((ROUND * tick_rate) as u64).max(1);
        if self.waiting.is_empty() && tick >= self.round_started_at + round_ticks {
            self.round_started_at = tick;
            self.waiting.extend(looks.roster.eyes());
        }
        let ticks_left = (self.round_started_at + round_ticks).saturating_sub(tick).max(1);
        let due = self.waiting.len().div_ceil(ticks_left as usize);
        let pace = round_ticks.max(self.slow_round_ticks);

        let mut budget = TARGETS_PER_TICK;
        self.judge_afresh(&mut looks, afresh, pace, &mut budget);
        for _ in 0..due {
            let eye = self.waiting.pop_front().expect("no more are due than wait");
            budget = budget.saturating_sub(self.look(&mut looks, eye, None, pace));
            if self.waiting.is_empty() {
                self.slow_round_ticks = tick + 1 - self.round_started_at;
            }
            if budget == 0 {
                break;
            }
        }

        self.revealed.retain(|id| {
            let Some(member) = looks.roster.get_mut(*id) else { return false };
            if member.seen_by.iter().any(|(_, until)| *until <= tick) {
                member.seen_by.retain(|(_, until)| *until > tick);
                looks.changed.push(*id);
            }
            !member.seen_by.is_empty()
        });
    }

    /// What the budget leaves out stays hidden until the round gets to it.
    fn judge_afresh(
        &mut self,
        looks: &mut Looks<'_>,
        afresh: &[EntityId],
        pace: u64,
        budget: &mut usize,
    ) {
        let mut targets = Vec::new();
        for &id in afresh {
            let member = looks.roster.get_mut(id).expect("it has just been written");
            member.seen_by.clear();
            if member.traits.is_concealed {
                targets.push(id);
            }
        }
        if afresh.is_empty() {
            return;
        }
        for eye in looks.roster.eyes().collect::<Vec<_>>() {
            if *budget == 0 {
                return;
            }
            let only = afresh.binary_search(&eye).is_err().then_some(&targets[..]);
            *budget = budget.saturating_sub(self.look(looks, eye, only, pace));
        }
    }

    /// Has one eye look at these targets, or else at all near it. Says how many it has considered.
    fn look(
        &mut self,
        looks: &mut Looks<'_>,
        eye: EntityId,
        only: Option<&[EntityId]>,
        pace: u64,
    ) -> usize {
        let tick = looks.tick;
        let Some(looker) = looks.roster.get(eye) else { return 0 };
        let Some((team, range)) = looker.traits.as_eye() else { return 0 };
        if !looks.watching.contains(team) || only.is_some_and(<[_]>::is_empty) {
            return 0;
        }
        let team = team.clone();
        let targets = only.unwrap_or_else(|| {
            self.nearby.clear();
            looks.roster.find_near(
                looker.figure.position(),
                range + RANGE_MARGIN,
                &mut self.nearby,
            );
            &self.nearby
        });
        let mut gaze = Gaze::new(looks.occluders, looks.view, looker.figure, range);
        gaze.lead(looker.velocity(tick));

        for &id in targets {
            let target = looks.roster.get_mut(id).expect("the grid lists only members");
            if !gaze.reaches_soon(&target.figure) {
                continue;
            }
            if !target.traits.is_concealed || target.traits.keeper.team.as_ref() == Some(&team) {
                continue;
            }
            let entry = target.seen_by.iter().position(|(other, _)| *other == team);
            // What one eye of a team has seen in this round, the others need not look for.
            let is_recent =
                entry.is_some_and(|at| target.seen_by[at].1 > tick + (HOLD_ROUNDS - 1) * pace);
            if is_recent || !gaze.sees_soon(&target.figure, target.velocity(tick)) {
                continue;
            }
            let until = tick + HOLD_ROUNDS * pace;
            match entry {
                Some(at) => target.seen_by[at].1 = until,
                None => {
                    target.seen_by.push((team.clone(), until));
                    self.revealed.insert(id);
                    looks.changed.push(id);
                }
            }
        }
        targets.len()
    }
}
