//! The links between edges and instances. Each way can be blocked by itself.

use std::collections::{BTreeMap, VecDeque};
use std::time::Duration;

use fastrand::Rng;
use link::worker::LinkId;
use wire::InstanceId;
use wire::clock::Time;

use super::STEP;

/// How long each end bears a silent link, as in production.
const EDGE_TIMEOUT: Duration = Duration::from_secs(5);
const INSTANCE_TIMEOUT: Duration = Duration::from_secs(15);

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Way {
    ToInstance,
    ToEdge,
}

/// What one read of a link gives.
pub(super) enum Arrival {
    Bytes(Vec<u8>),
    /// The link was closed, or has been silent for too long.
    End,
}

/// One way of a link.
struct Pipe {
    in_flight: VecDeque<(Time, Arrival)>,
    /// When its writer last ran while the way was open. Pings are not sent, only counted on.
    last_sign: Time,
    is_read: bool,
}

pub(super) struct Link {
    pub(super) edge: usize,
    pub(super) instance: InstanceId,
    pipes: [Pipe; 2],
}

#[derive(Default)]
pub(super) struct Network {
    pub(super) links: BTreeMap<LinkId, Link>,
    /// Until when each way is blocked.
    blocks: Vec<(usize, InstanceId, Way, Time)>,
    last_id: u64,
}

impl Way {
    fn back(self) -> Self {
        match self {
            Self::ToInstance => Self::ToEdge,
            Self::ToEdge => Self::ToInstance,
        }
    }
}

impl Network {
    pub(super) fn block(&mut self, edge: usize, instance: &InstanceId, way: Way, until: Time) {
        self.blocks.push((edge, instance.clone(), way, until));
    }

    fn is_open(&self, edge: usize, instance: &InstanceId, way: Way, now: Time) -> bool {
        !self.blocks.iter().any(|(from, to, blocked, until)| {
            now < *until && (*from, *blocked) == (edge, way) && to == instance
        })
    }

    /// A probe or a new link needs both ways.
    pub(super) fn connects(&self, edge: usize, instance: &InstanceId, now: Time) -> bool {
        [Way::ToInstance, Way::ToEdge].iter().all(|way| self.is_open(edge, instance, *way, now))
    }

    pub(super) fn open(&mut self, edge: usize, instance: &InstanceId, now: Time) -> LinkId {
        self.last_id += 1;
        let pipe = || Pipe { in_flight: VecDeque::new(), last_sign: now, is_read: true };
        let link = Link { edge, instance: instance.clone(), pipes: [pipe(), pipe()] };
        self.links.insert(LinkId(self.last_id), link);
        LinkId(self.last_id)
    }

    /// The links that an instance still has open.
    pub(super) fn links_of(&self, instance: &InstanceId) -> Vec<LinkId> {
        let is_own = |link: &Link| {
            link.instance == *instance && link.pipes[Way::ToInstance as usize].is_read
        };
        self.links.iter().filter(|(_, link)| is_own(link)).map(|(id, _)| *id).collect()
    }

    pub(super) fn send(&mut self, id: LinkId, way: Way, bytes: Vec<u8>, rng: &mut Rng, now: Time) {
        if let Some(link) = self.links.get_mut(&id) {
            let arrival = now + STEP * rng.u32(..3);
            link.pipes[way as usize].in_flight.push_back((arrival, Arrival::Bytes(bytes)));
        }
    }

    /// Reads one way of a link. That its reader runs is also a sign of life for the other way.
    pub(super) fn read(&mut self, id: LinkId, way: Way, now: Time) -> Option<Arrival> {
        let link = self.links.get(&id)?;
        let [is_open, is_open_back] =
            [way, way.back()].map(|way| self.is_open(link.edge, &link.instance, way, now));
        let pipes = &mut self.links.get_mut(&id)?.pipes;
        if is_open_back {
            pipes[way.back() as usize].last_sign = now;
        }
        let pipe = &mut pipes[way as usize];
        let timeout = if way == Way::ToEdge { EDGE_TIMEOUT } else { INSTANCE_TIMEOUT };
        let arrived = pipe.in_flight.pop_front_if(|(due, _)| is_open && *due <= now);
        let timeout = (now > pipe.last_sign + timeout).then_some(Arrival::End);
        arrived.map(|(_, arrival)| arrival).or(timeout)
    }

    /// Closes the end that reads `way`. The other end hears of it after what is on its way.
    pub(super) fn close(&mut self, id: LinkId, way: Way, now: Time) {
        let Some(link) = self.links.get_mut(&id) else { return };
        link.pipes[way as usize].is_read = false;
        link.pipes[way.back() as usize].in_flight.push_back((now, Arrival::End));
        if link.pipes.iter().all(|pipe| !pipe.is_read) {
            self.links.remove(&id);
        }
    }

    /// Resets a link. Whatever is on its way is lost.
    pub(super) fn reset(&mut self, id: LinkId, now: Time) {
        for pipe in self.links.get_mut(&id).into_iter().flat_map(|link| &mut link.pipes) {
            pipe.in_flight = [(now, Arrival::End)].into();
        }
    }
}
