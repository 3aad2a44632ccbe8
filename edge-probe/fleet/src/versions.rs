//! Which version of the game each room belongs on, by the rules that operators have set.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use store::{Block, Share, VersionRow, VersionRule};
use telemetry::by_version::EdgeSeries;
use telemetry::metrics::EdgeMetrics;
use wire::RoomId;
use wire::clock::Time;

use crate::exchange::{Phase, PlacementRequest};
use crate::member::Member;

/// A room waits this long for an instance of its own side. Then any canary may have it, so that its
/// players play on.
const SHARE_YIELDS_AFTER: Duration = Duration::from_secs(5);
/// A version's series outlast its last instance by this long, so that their last rise is scraped.
const SERIES_RETENTION: Duration = Duration::from_secs(600);

/// How well a version suits a room. Less is better.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Fit {
    /// A canary whose share has the room.
    Own,
    Promoted,
    /// A version without a share. Among several, the one that was deployed last is best.
    Unruled,
    /// A canary whose share lacks the room.
    Foreign,
    Blocked,
}

/// When a version last had an instance.
struct Presence {
    registered_at: Time,
    /// The same, for one that this edge had a link to. A new version counts as reached, while its links open.
    reached_at: Time,
}

/// Feed it each roster's rules with `handle_rules`, and then its instances with `review`.
pub struct Versions {
    rules: Vec<VersionRow>,
    /// The guard's verdicts that the store does not show yet, by version and the revision that was judged.
    pending_blocks: BTreeMap<(String, u64), String>,
    presence: BTreeMap<String, Presence>,
    reviewed_at: Time,
    metrics: Arc<EdgeMetrics>,
}

impl Versions {
    pub(crate) fn new(metrics: Arc<EdgeMetrics>) -> Self {
        EdgeSeries { metrics: &metrics, version: "" }.create();
        Self {
            rules: Vec::new(),
            pending_blocks: BTreeMap::new(),
            presence: BTreeMap::new(),
            reviewed_at: Time::ZERO,
            metrics,
        }
    }

    /// As of the last roster.
    pub fn rules(&self) -> &[VersionRow] {
        &self.rules
    }

    pub(crate) fn rule(&self, version: &str) -> Option<&VersionRule> {
        self.rules.iter().find(|row| row.version == version).map(|row| &row.rule)
    }

    pub(crate) fn is_blocked(&self, version: &str) -> bool {
        self.standing(version) == Fit::Blocked
    }

    /// How well a version suits a room that is in no canary's share.
    pub(crate) fn standing(&self, version: &str) -> Fit {
        let Some(rule) = self.rule(version) else { return Fit::Unruled };
        match rule.share {
            _ if rule.blocked.is_some() => Fit::Blocked,
            Share::Unset => Fit::Unruled,
            Share::Promoted => Fit::Promoted,
            Share::Canary(_) => Fit::Foreign,
        }
    }

    pub fn fit(&self, version: &str, room: &RoomId) -> Fit {
        if self.rule(version).is_some_and(|rule| rule.owns(room)) {
            return Fit::Own;
        }
        self.standing(version)
    }

    /// Whether a room may be placed on a version.
    pub(crate) fn admits(&self, version: &str, request: &PlacementRequest) -> bool {
        match self.fit(version, &request.room) {
            Fit::Own | Fit::Promoted | Fit::Unruled => true,
            Fit::Foreign => {
                let has_no_side =
                    self.best_fit(&request.room).is_none_or(|best| best >= Fit::Foreign);
                // Its own side may be full, or may decline it.
                let is_stranded = request.is_moving && request.downtime >= SHARE_YIELDS_AFTER;
                has_no_side || is_stranded
            }
            Fit::Blocked => false,
        }
    }

    /// Among the versions that have an instance within reach, or had one a moment ago.
    pub fn best_fit(&self, room: &RoomId) -> Option<Fit> {
        let is_recent = |seen: &Presence| self.reviewed_at < seen.reached_at + SHARE_YIELDS_AFTER;
        let present = self.presence.iter().filter(|(_, seen)| is_recent(seen));
        present.map(|(version, _)| self.fit(version, room)).min()
    }

    /// Says whether the rules have changed.
    pub(crate) fn handle_rules(&mut self, mut rules: Vec<VersionRow>) -> bool {
        let mut pending = BTreeMap::new();
        for row in &mut rules {
            let judged = (row.version.clone(), row.revision);
            if let Some(reason) = self.pending_blocks.remove(&judged) {
                row.rule.blocked = Some(Block { is_by_guard: true, reason: reason.clone() });
                pending.insert(judged, reason);
            }
        }
        self.pending_blocks = pending;
        let has_changed = rules != self.rules;
        self.rules = rules;
        has_changed
    }

    /// The block holds on this edge at once, so that the next room already goes elsewhere.
    pub(crate) fn handle_verdict(&mut self, judged: &VersionRow, reason: &str) {
        self.pending_blocks.insert((judged.version.clone(), judged.revision), reason.into());
        self.handle_rules(self.rules.clone());
    }

    pub(crate) fn review<'a>(&mut self, members: impl Iterator<Item = &'a Member>, now: Time) {
        self.reviewed_at = now;
        for member in members.filter(|one| matches!(one.phase(), Phase::Unheard | Phase::Ready)) {
            let version = member.game_version();
            let seen = self.presence.entry(version.into()).or_insert_with(|| {
                EdgeSeries { metrics: &self.metrics, version }.create();
                Presence { registered_at: now, reached_at: now }
            });
            seen.registered_at = now;
            if member.is_linked() {
                seen.reached_at = now;
            }
        }
        let is_long_gone = |seen: &Presence| now >= seen.registered_at + SERIES_RETENTION;
        for (version, _) in self.presence.extract_if(.., |_, seen| is_long_gone(seen)) {
            EdgeSeries { metrics: &self.metrics, version: &version }.remove();
        }
    }
}
