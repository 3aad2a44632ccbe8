//! The instances as one shard sees them: what control says of each, and the shard's own link to it.

use std::collections::BTreeMap;
use std::time::Duration;

use wire::InstanceId;
use wire::clock::Time;

use crate::death::DeathReason;
use crate::exchange::{FleetView, LinkState, Phase};

/// Another shard may hear first that an instance has drained or is dying. This one then reads on,
/// for this long at most, so that its players get their room's last messages.
const LINGER: Duration = Duration::from_secs(1);

/// Whether a room's sockets can attach to an instance.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Reach {
    Linked,
    /// It is alive, and a link may be back soon.
    Unlinked,
    /// It is alive, but has had no link for so long that its rooms should not wait for one.
    Unreachable,
    Condemned,
    /// It has no rooms any more, after a death or a drain.
    Gone,
    /// It is not in the roster, or not yet.
    Unknown,
}

/// A death, on this shard's clock.
#[derive(Debug, Clone, Copy)]
pub(super) struct KnownDeath {
    pub reason: DeathReason,
    pub last_well: Time,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Link {
    Untried,
    Up,
    Down {
        since: Time,
    },
    /// The shard has ended the link for good.
    Closed,
}

struct Peer {
    phase: Phase,
    game_version: String,
    link: Link,
    link_version: u32,
    /// It has had a link, and its address has not refused a connection since.
    was_listening: bool,
    death: Option<KnownDeath>,
    standby_rooms: usize,
    /// What the present link has been told of that.
    standby_told: usize,
}

impl Peer {
    fn new(phase: Phase, link: Link) -> Self {
        // An instance that names no version speaks the first.
        Self {
            phase,
            game_version: String::new(),
            link,
            link_version: 1,
            was_listening: false,
            death: None,
            standby_rooms: 0,
            standby_told: 0,
        }
    }

    /// Such an instance has sent its last frame on every link.
    fn has_announced_its_end(&self) -> bool {
        let has_drained = matches!(self.phase, Phase::Drained { .. });
        has_drained || self.death.is_some_and(|death| death.reason == DeathReason::Reported)
    }
}

pub(super) struct Peers {
    cut_off: Duration,
    peers: BTreeMap<InstanceId, Peer>,
    /// The links that are to be closed, and by when.
    closing: BTreeMap<InstanceId, Time>,
}

impl Peers {
    pub(super) fn new(cut_off: Duration) -> Self {
        Self { cut_off, peers: BTreeMap::new(), closing: BTreeMap::new() }
    }

    pub(super) fn reach(&self, id: &InstanceId, now: Time) -> Reach {
        let Some(peer) = self.peers.get(id) else { return Reach::Unknown };
        match peer.phase {
            Phase::Condemned => Reach::Condemned,
            Phase::Drained { .. } | Phase::Dead { .. } => Reach::Gone,
            Phase::Unheard | Phase::Ready | Phase::Draining => match peer.link {
                Link::Up => Reach::Linked,
                Link::Down { since } if now - since >= self.cut_off => Reach::Unreachable,
                Link::Untried | Link::Down { .. } | Link::Closed => Reach::Unlinked,
            },
        }
    }

    pub(super) fn is_linked(&self, id: &InstanceId) -> bool {
        self.peers.get(id).is_some_and(|peer| peer.link == Link::Up)
    }

    /// It is empty for an instance that has been forgotten.
    pub(super) fn link_version(&self, id: &InstanceId) -> u32 {
        self.peers.get(id).map_or(0, |peer| peer.link_version)
    }

    pub(super) fn game_version(&self, id: &InstanceId) -> &str {
        self.peers.get(id).map_or("", |peer| &peer.game_version)
    }

    pub(super) fn death(&self, id: &InstanceId) -> Option<KnownDeath> {
        self.peers.get(id)?.death
    }

    pub(super) fn link_states(&self) -> Vec<(InstanceId, LinkState)> {
        let state_of = |peer: &Peer| match peer.link {
            Link::Untried => LinkState::Untried,
            Link::Up => LinkState::Up { version: peer.link_version },
            Link::Down { .. } | Link::Closed => LinkState::Down,
        };
        self.peers.iter().map(|(id, peer)| (id.clone(), state_of(peer))).collect()
    }

    /// Gives the instances that need a link. Any number of views may have been skipped.
    pub(super) fn handle_view(&mut self, view: &FleetView, now: Time) -> Vec<InstanceId> {
        let forgotten = self.peers.extract_if(.., |id, _| !view.instances.contains_key(id));
        for (id, _) in forgotten {
            self.closing.insert(id, now);
        }

        let mut newcomers = Vec::new();
        for (id, instance) in &view.instances {
            let was_alive = self.peers.get(id).is_some_and(|peer| peer.phase.is_alive());
            if instance.phase.is_alive() && !was_alive {
                self.peers.insert(id.clone(), Peer::new(instance.phase, Link::Untried));
                newcomers.push(id.clone());
            }
            // An instance that had ended before this shard heard of it never gets a link.
            let peer =
                self.peers.entry(id.clone()).or_insert(Peer::new(instance.phase, Link::Closed));
            peer.phase = instance.phase;
            peer.game_version.clone_from(&instance.game_version);
            peer.standby_rooms = instance.standby_rooms;

            if let Some(verdict) = &instance.verdict {
                let last_well = now.saturating_sub(verdict.detection_time);
                peer.death.get_or_insert(KnownDeath { reason: verdict.reason, last_well });
            }
            if !peer.phase.is_alive() && peer.link != Link::Closed {
                let lingers = peer.has_announced_its_end() && peer.link == Link::Up;
                let deadline = if lingers { now + LINGER } else { now };
                self.closing.entry(id.clone()).or_insert(deadline);
            }
        }
        newcomers
    }

    pub(super) fn handle_link_version(&mut self, id: &InstanceId, version: u32) {
        if let Some(peer) = self.peers.get_mut(id) {
            peer.link_version = version;
        }
    }

    pub(super) fn handle_link_up(&mut self, id: &InstanceId) {
        if let Some(peer) = self.peers.get_mut(id)
            && peer.link != Link::Closed
        {
            peer.link = Link::Up;
            peer.was_listening = true;
        }
    }

    /// Says whether it is the first refusal since a link.
    pub(super) fn handle_connection_refused(&mut self, id: &InstanceId) -> bool {
        self.peers.get_mut(id).is_some_and(|peer| std::mem::take(&mut peer.was_listening))
    }

    /// Says whether that is a change, which one more failed attempt is not.
    pub(super) fn handle_link_down(&mut self, id: &InstanceId, now: Time) -> bool {
        if let Some(deadline) = self.closing.get_mut(id) {
            *deadline = now;
        }
        let Some(peer) = self.peers.get_mut(id) else { return false };
        let is_change = matches!(peer.link, Link::Untried | Link::Up);
        if is_change {
            peer.link = Link::Down { since: now };
            peer.standby_told = 0;
        }
        is_change
    }

    /// The instance has said on this shard's own link that it has drained or is dying.
    pub(super) fn handle_last_frame(&mut self, id: &InstanceId, now: Time) {
        self.closing.insert(id.clone(), now);
    }

    /// Gives each linked instance that is to be ready for another number of rooms than it knows.
    pub(super) fn poll_standby(&mut self) -> Vec<(InstanceId, usize)> {
        let mut news = Vec::new();
        for (id, peer) in &mut self.peers {
            if peer.link == Link::Up && peer.standby_told != peer.standby_rooms {
                peer.standby_told = peer.standby_rooms;
                news.push((id.clone(), peer.standby_rooms));
            }
        }
        news
    }

    /// Gives an instance whose link is to be closed now.
    pub(super) fn poll_closed(&mut self, now: Time) -> Option<InstanceId> {
        let (id, _) = self.closing.extract_if(.., |_, deadline| *deadline <= now).next()?;
        if let Some(peer) = self.peers.get_mut(&id) {
            peer.link = Link::Closed;
        }
        Some(id)
    }
}
