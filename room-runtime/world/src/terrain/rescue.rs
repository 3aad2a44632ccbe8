//! The rescue ladder: what to do when characters keep falling through one chunk.

use std::collections::BTreeMap;
use std::time::Duration;

use telemetry::events::{ChunkRescueRemediationFailed, ChunkRescueRepeated};
use wire::ChunkKey;
use wire::clock::Time;

/// Requests that each get a full cooldown before the ladder gives up on the chunk alone.
const REQUESTS_MAX: u8 = 3;

/// The pace of the rescue ladder.
#[derive(Debug, Clone, Copy)]
pub struct RescueConfig {
    pub cooldown: Duration,
    pub warn_interval: Duration,
    pub self_heal: Duration,
}

/// How far the repair of one chunk has gone.
#[derive(Debug, Clone, Copy)]
enum Remediation {
    /// Asking for this chunk's collider, once a cooldown.
    Rebuilding { requests: u8 },
    /// The place was rebuilt and the failure reported; retries are rare and silent.
    SelfHealing,
}

#[derive(Debug)]
struct Episode {
    rescues: u64,
    remediation: Remediation,
    last_rescue: Time,
    next_step: Time,
    next_warning: Time,
}

/// What one rescue calls for.
#[derive(Debug, Default)]
pub(super) struct Remedy {
    pub rebuild_chunk: bool,
    pub rebuild_place: bool,
    pub warning: Option<ChunkRescueRepeated>,
    pub escalation: Option<ChunkRescueRemediationFailed>,
}

/// An episode is a run of rescues in one chunk. `handle_rescue` starts or continues one, and returns
/// what to do about it. `handle_tick` ends those that are over.
#[derive(Debug)]
pub(super) struct Ladder {
    config: RescueConfig,
    episodes: BTreeMap<ChunkKey, Episode>,
    next_place_rebuild: Time,
}

impl Ladder {
    pub(super) fn new(config: RescueConfig) -> Self {
        Self { config, episodes: BTreeMap::new(), next_place_rebuild: Time::ZERO }
    }

    pub(super) fn handle_rescue(&mut self, chunk: ChunkKey, now: Time) -> Remedy {
        let mut remedy = Remedy::default();
        let first = Episode {
            rescues: 0,
            remediation: Remediation::Rebuilding { requests: 0 },
            last_rescue: now,
            next_step: now,
            next_warning: now,
        };
        let episode = self.episodes.entry(chunk).or_insert(first);
        episode.rescues += 1;
        episode.last_rescue = now;
        let rescues = episode.rescues;
        if rescues == 1 {
            return remedy;
        }

        if now >= episode.next_warning {
            episode.next_warning = now + self.config.warn_interval;
            remedy.warning = Some(ChunkRescueRepeated { chunk, rescues });
        }
        if now < episode.next_step {
            return remedy;
        }
        episode.remediation = match episode.remediation {
            Remediation::Rebuilding { requests: rebuild_requests @ REQUESTS_MAX.. } => {
                remedy.escalation =
                    Some(ChunkRescueRemediationFailed { chunk, rescues, rebuild_requests });
                // Chunks that escalate within one cooldown share one rebuild of the place.
                remedy.rebuild_place = now >= self.next_place_rebuild;
                if remedy.rebuild_place {
                    self.next_place_rebuild = now + self.config.cooldown;
                }
                Remediation::SelfHealing
            }
            Remediation::Rebuilding { requests } => {
                remedy.rebuild_chunk = true;
                Remediation::Rebuilding { requests: requests + 1 }
            }
            Remediation::SelfHealing => {
                remedy.rebuild_chunk = true;
                Remediation::SelfHealing
            }
        };
        let wait = match episode.remediation {
            Remediation::Rebuilding { .. } => self.config.cooldown,
            Remediation::SelfHealing => self.config.self_heal,
        };
        episode.next_step = now + wait;
        remedy
    }

    /// Forgets each episode that has had a quiet cooldown, unless its chunk still lacks a collider.
    pub(super) fn handle_tick(&mut self, now: Time, lacks_collider: impl Fn(ChunkKey) -> bool) {
        self.episodes.retain(|chunk, episode| {
            now < episode.last_rescue + self.config.cooldown || lacks_collider(*chunk)
        });
    }

    /// Each chunk with an open episode, and its rescues.
    pub(super) fn episodes(&self) -> impl Iterator<Item = (ChunkKey, u64)> {
        self.episodes.iter().map(|(chunk, episode)| (*chunk, episode.rescues))
    }
}
