//! The guard: finds a version of the game that does clearly worse than the stable ones.
//!
//! Every edge judges by what it sees, and the store takes the first verdict. A block is cheap and an
//! operator can lift it, so the guard acts on little evidence, as long as the difference is large.

use std::collections::BTreeMap;
use std::time::Duration;

use store::VersionRow;
use wire::InstanceId;
use wire::clock::Time;

use crate::death::DeathReason;
use crate::fleet::Fleet;
use crate::member::Member;
use crate::versions::{Fit, Versions};

/// Errors and cost must stay worse for this long, so that the loading of rooms decides nothing.
const WORSE_FOR: Duration = Duration::from_secs(5);
/// A version fails if the share of its rooms that fail is this many times the others', and this much more.
const FAILING_TIMES: f64 = 2.0;
const FAILING_MARGIN: f64 = 0.2;
/// A version is slow if its median room costs this many times the others' costly rooms, and this much more.
/// The margin is for a nearly empty instance, whose caches are cold at every tick.
const COST_TIMES: f64 = 3.0;
const COST_MARGIN_MICROS: f64 = 200.0;
/// A version dies if each of its instances does so this many times as often as one of the others.
const DEATH_TIMES: f64 = 3.0;
/// One death is enough if a room's work caused it. A lost machine or a drill says less.
const DEATHS_OF_ANY_KIND: usize = 3;
const DEATH_WINDOW: Duration = Duration::from_secs(600);

/// How the live instances of some versions do, together.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub struct Condition {
    pub instances: usize,
    pub running_rooms: usize,
    pub failing_rooms: usize,
    pub parked_hooks: usize,
    pub script_errors: u64,
    /// These two are present once a room with players has been measured.
    pub median_tick_micros: Option<f64>,
    pub high_tick_micros: Option<f64>,
}

impl Condition {
    pub fn of<'a>(members: impl Iterator<Item = &'a Member>) -> Self {
        let mut sum = Self::default();
        let mut medians = Vec::new();
        let mut highs = Vec::new();
        for member in members.filter(|member| member.is_alive()) {
            sum.instances += 1;
            let Some(report) = member.gauge().report() else { continue };
            sum.running_rooms += report.vitals.running_rooms;
            sum.failing_rooms += report.vitals.failing_rooms;
            sum.parked_hooks += report.vitals.parked_hooks;
            sum.script_errors += report.vitals.script_errors;
            // An older instance reports no vitals.
            if report.measured_rooms > 0 && report.vitals.running_rooms > 0 {
                medians.push((report.vitals.median_tick_micros, report.measured_rooms));
                highs.push((report.vitals.high_tick_micros, report.measured_rooms));
            }
        }
        sum.median_tick_micros = crate::gauge::weighted_median(medians);
        sum.high_tick_micros = crate::gauge::weighted_median(highs);
        sum
    }

    fn failing_share(&self) -> Option<f64> {
        (self.running_rooms > 0).then(|| self.failing_rooms as f64 / self.running_rooms as f64)
    }

    /// In what way this is clearly worse than `others`, if it is.
    fn complaint(&self, others: &Self) -> Option<String> {
        let usual = others.failing_share()?;
        if self.failing_share()? >= (usual * FAILING_TIMES).max(usual + FAILING_MARGIN) {
            return Some(format!(
                "its hooks fail in {} of {} rooms, against {} of {} on the other versions",
                self.failing_rooms, self.running_rooms, others.failing_rooms, others.running_rooms
            ));
        }
        let cost = self.median_tick_micros?;
        let usual = others.median_tick_micros?;
        let is_slow = cost >= others.high_tick_micros? * COST_TIMES + COST_MARGIN_MICROS;
        is_slow.then(|| {
            format!("a tick costs {cost:.0} µs, against {usual:.0} µs on the other versions")
        })
    }
}

struct Death {
    version: String,
    at: Time,
    is_by_a_room: bool,
}

/// What is held against a version since its rule last changed.
struct Watch {
    revision: u64,
    since: Time,
    worse_since: Option<Time>,
}

/// Call `judge` after every change to the fleet, and before any room is placed.
#[derive(Default)]
pub(crate) struct Guard {
    deaths: BTreeMap<InstanceId, Death>,
    watches: BTreeMap<String, Watch>,
}

impl Guard {
    /// Gives each version that is to be blocked, with the reason.
    pub(crate) fn judge(
        &mut self,
        fleet: &Fleet,
        versions: &Versions,
        now: Time,
    ) -> Vec<(VersionRow, String)> {
        self.note_deaths(fleet, now);
        let is_watched = |row: &&VersionRow| row.rule.is_guarded && row.rule.blocked.is_none();
        let mut earlier = std::mem::take(&mut self.watches);
        let mut verdicts = Vec::new();
        for row in versions.rules().iter().filter(is_watched) {
            let fresh = Watch { revision: row.revision, since: now, worse_since: None };
            let kept = earlier.remove(&row.version).filter(|watch| watch.revision == row.revision);
            let mut watch = kept.unwrap_or(fresh);
            match self.judge_one(&row.version, &mut watch, fleet, versions, now) {
                Some(reason) => verdicts.push((row.clone(), reason)),
                None => drop(self.watches.insert(row.version.clone(), watch)),
            }
        }
        verdicts
    }

    /// A verdict may gain its report a moment later, so each is read for as long as it is known.
    fn note_deaths(&mut self, fleet: &Fleet, now: Time) {
        self.deaths.retain(|_, death| now < death.at + DEATH_WINDOW);
        for member in fleet.members().filter(|member| member.was_seen_alive()) {
            let Some(verdict) = member.verdict() else { continue };
            if verdict.reason == DeathReason::StoreLost {
                continue;
            }
            let is_named = verdict.report.as_ref().is_some_and(|report| report.room_id.is_some());
            let first_seen =
                || Death { version: member.game_version().into(), at: now, is_by_a_room: false };
            let death = self.deaths.entry(member.id().clone()).or_insert_with(first_seen);
            death.is_by_a_room = is_named || verdict.suspects_rooms;
        }
    }

    fn judge_one(
        &self,
        version: &str,
        watch: &mut Watch,
        fleet: &Fleet,
        versions: &Versions,
        now: Time,
    ) -> Option<String> {
        // A canary is unproven, so it is the measure only for another, and only if no version is stable.
        let is_within = |other: &str, worst| other != version && versions.standing(other) <= worst;
        let has_stable = fleet.alive().any(|member| is_within(member.game_version(), Fit::Unruled));
        let is_canary = versions.standing(version) == Fit::Foreign;
        let worst = if is_canary && !has_stable { Fit::Foreign } else { Fit::Unruled };
        let is_other = |other: &str| is_within(other, worst);
        let own = Condition::of(fleet.members().filter(|member| member.game_version() == version));
        let others =
            Condition::of(fleet.members().filter(|member| is_other(member.game_version())));
        // A block would leave its rooms nowhere to go.
        if others.instances == 0 {
            watch.worse_since = None;
            return None;
        }

        for (only_by_rooms, least) in [(true, 1), (false, DEATHS_OF_ANY_KIND)] {
            let counted =
                || self.deaths.values().filter(move |one| one.is_by_a_room || !only_by_rooms);
            let deaths =
                counted().filter(|one| one.version == version && one.at > watch.since).count();
            let usual = counted().filter(|one| is_other(&one.version)).count();
            let rate = deaths as f64 / own.instances.max(1) as f64;
            if deaths >= least && rate > DEATH_TIMES * usual as f64 / others.instances as f64 {
                return Some(format!(
                    "{deaths} of its instances died, against {usual} on the other versions"
                ));
            }
        }

        let Some(complaint) = own.complaint(&others) else {
            watch.worse_since = None;
            return None;
        };
        (now >= *watch.worse_since.get_or_insert(now) + WORSE_FOR).then_some(complaint)
    }
}
