//! Which instance each socket is attached to, and finding it another when that one is lost.
//!
//! The router never decides who owns a room. It asks an instance, the instance asks the store, and
//! if another has the room the answer says which. Each pass is safe to repeat.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::time::Duration;

use link::{Detach, Join, Ticket, ToEdge, ToInstance};
use rustc_hash::FxHashMap;
use telemetry::Log;
use telemetry::events::RoomMoved;
use telemetry::metrics::EdgeMetrics;
use wire::clock::{Time, backoff, millis};
use wire::close::{self, Close};
use wire::{ConnId, InstanceId, RoomId};

use super::placement::{self, Request};
use super::{Command, Fleet, Phase, Rules};

/// The first retries of a room come at once; later ones wait longer and longer.
const FREE_RETRIES: u32 = 2;
const RETRY_FIRST: Duration = Duration::from_millis(10);
const RETRY_MAX: Duration = Duration::from_secs(1);

/// Names one player's socket within an edge.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct SocketId(pub u64);

struct Socket {
    join: Join,
    attachment: Option<(InstanceId, ConnId)>,
    /// `None` once its present attachment has been welcomed.
    waiting_since: Option<Time>,
}

/// A room that has sockets on this edge.
#[derive(Default)]
struct Route {
    sockets: BTreeSet<SocketId>,
    /// Where its sockets attach.
    target: Option<InstanceId>,
    /// The last instance that welcomed one of them.
    owner: Option<InstanceId>,
    /// When that owner was lost, and why.
    loss: Option<(Time, String)>,
    avoid: Vec<InstanceId>,
    retries: u32,
    retry_at: Time,
}

/// Every socket of an edge, and the fleet that serves them.
pub struct Router {
    pub fleet: Fleet,
    rules: Rules,
    /// Warm spares to hold back, and the instances that are not spares.
    reserve: (usize, usize),
    sockets: FxHashMap<SocketId, Socket>,
    conns: FxHashMap<ConnId, SocketId>,
    routes: FxHashMap<RoomId, Route>,
    /// Rooms with a socket that has not been welcomed.
    unsettled: BTreeSet<RoomId>,
    /// How many routes lead to each instance.
    targets: BTreeMap<InstanceId, usize>,
    last_id: u64,
}

impl Router {
    /// `reserve` is the number of warm spares, and of the instances that are not spares.
    pub fn new(rules: Rules, reserve: (usize, usize), log: Log, metrics: Arc<EdgeMetrics>) -> Self {
        Self {
            fleet: Fleet::new(rules, log, metrics),
            rules,
            reserve,
            sockets: Default::default(),
            conns: Default::default(),
            routes: Default::default(),
            unsettled: Default::default(),
            targets: Default::default(),
            last_id: Default::default(),
        }
    }

    /// Where a socket's messages go. While there is nowhere they are dropped, not buffered.
    pub fn attachment(&self, socket: SocketId) -> Option<&(InstanceId, ConnId)> {
        self.sockets.get(&socket)?.attachment.as_ref()
    }

    /// Where an instance's message goes. An old attachment leads nowhere.
    pub fn socket_of(&self, conn: ConnId) -> Option<SocketId> {
        self.conns.get(&conn).copied()
    }

    /// Each socket, who it is, and the instance that has welcomed it.
    pub fn sockets(&self) -> impl ExactSizeIterator<Item = (SocketId, &Join, Option<&InstanceId>)> {
        self.sockets.iter().map(|(id, socket)| {
            let attachment = socket.attachment.as_ref().filter(|_| socket.waiting_since.is_none());
            (*id, &socket.join, attachment.map(|(instance, _)| instance))
        })
    }

    /// Rooms that have sockets here.
    pub fn room_count(&self) -> usize {
        self.routes.len()
    }

    /// Whether a room has sockets here.
    pub fn has_room(&self, room: &RoomId) -> bool {
        self.routes.contains_key(room)
    }

    /// Whether a room's sockets have lost their owner and wait for the next.
    pub fn is_moving(&self, room: &RoomId) -> bool {
        self.routes.get(room).is_some_and(|route| route.loss.is_some())
    }

    /// This edge's rooms on an instance.
    pub fn rooms_on(&self, instance: &InstanceId) -> usize {
        self.targets.get(instance).copied().unwrap_or(0)
    }

    /// Whether every socket has been welcomed.
    pub fn is_settled(&self) -> bool {
        self.unsettled.is_empty()
    }

    /// Rooms for which no instance has space.
    pub fn unplaced_rooms(&self) -> usize {
        self.unsettled.iter().filter(|room| self.routes[*room].target.is_none()).count()
    }

    /// A player has been let in.
    pub fn handle_join(&mut self, join: Join, now: Time) -> SocketId {
        self.last_id += 1;
        let id = SocketId(self.last_id);
        self.routes.entry(join.room.clone()).or_default().sockets.insert(id);
        self.unsettled.insert(join.room.clone());
        self.sockets.insert(id, Socket { join, attachment: None, waiting_since: Some(now) });
        id
    }

    /// A socket has closed.
    pub fn handle_leave(&mut self, id: SocketId) {
        self.detach(id);
        let Some(Socket { join: Join { room, .. }, .. }) = self.sockets.remove(&id) else { return };
        let Some(route) = self.routes.get_mut(&room) else { return };
        route.sockets.remove(&id);
        if route.sockets.is_empty() {
            self.aim(&room, None);
            self.routes.remove(&room);
            self.unsettled.remove(&room);
        }
    }

    /// Takes a control message from an instance's link.
    pub fn handle_message(&mut self, from: &InstanceId, message: ToEdge, now: Time) {
        match message {
            ToEdge::Accepted { version } => self.fleet.handle_link_version(from, version),
            ToEdge::Alive => self.fleet.handle_link_up(from),
            ToEdge::Draining => self.fleet.handle_draining(from),
            ToEdge::Drained => self.fleet.handle_drained(from, now),
            ToEdge::Attached { conn, epoch, ticket } => {
                _ = self.handle_attached(from, conn, epoch, ticket, now)
            }
            ToEdge::Detached { conn, why } => _ = self.handle_detached(from, conn, why, now),
            ToEdge::Dying { report } => {
                let detail = format!("its {} worker died: {}", report.worker, report.detail);
                self.fleet.condemn(from, "reported", detail, Some(report), now);
            }
            ToEdge::Refused { .. } | ToEdge::Beat { .. } | ToEdge::Unknown => {}
        }
    }

    /// A link has ended. That alone moves no room: its sockets attach again when it is back.
    pub fn handle_link_down(&mut self, instance: &InstanceId, now: Time) {
        self.fleet.handle_link_down(instance, now);
        let is_there = |socket: &Socket| {
            socket.attachment.as_ref().is_some_and(|(there, _)| there == instance)
        };
        for id in self
            .sockets
            .iter()
            .filter(|(_, socket)| is_there(socket))
            .map(|(id, _)| *id)
            .collect::<Vec<_>>()
        {
            self.unsettle(id, "link_lost", now);
        }
    }

    /// The store says that a room has this owner.
    pub fn handle_owner(&mut self, room: &RoomId, owner: InstanceId) {
        if let Some(route) = self.routes.get_mut(room).filter(|route| route.target.is_none()) {
            route.retry_at = Time::ZERO;
            self.aim(room, Some(owner));
        }
    }

    /// Attaches whatever can be attached, and gives everything that is to be done.
    pub fn poll_commands(&mut self, now: Time) -> Vec<Command> {
        let lost = self.fleet.commands.iter().filter_map(|command| match command {
            Command::Disconnect(instance) => Some(instance.clone()),
            _ => None,
        });
        for instance in lost.collect::<Vec<_>>() {
            self.handle_link_down(&instance, now);
        }
        for room in self.unsettled.clone() {
            self.settle(&room, now);
        }
        std::mem::take(&mut self.fleet.commands)
    }

    fn handle_attached(
        &mut self,
        from: &InstanceId,
        conn: ConnId,
        epoch: u64,
        ticket: Ticket,
        now: Time,
    ) -> Option<()> {
        let socket = self.sockets.get_mut(self.conns.get(&conn)?)?;
        (socket.join.ticket, socket.waiting_since) = (Some(ticket), None);
        let room = &socket.join.room;
        let route = self.routes.get_mut(room)?;
        (route.retries, route.retry_at) = (0, Time::ZERO);
        route.avoid.clear();

        let (old, loss) = (route.owner.replace(from.clone()), route.loss.take());
        let (old, (mut since, mut reason)) = old.filter(|old| old != from).zip(loss)?;
        if let Some((death, last_well)) =
            self.fleet.members().get(&old).and_then(|member| member.death.as_ref())
        {
            (since, reason) = (since.min(*last_well), death.reason.clone());
        }
        self.fleet.metrics.room_moves_total.inc();
        self.fleet.metrics.failover_duration_seconds.observe((now - since).as_secs_f64());
        let (log, lines) = self.fleet.log.for_room(room).with_room_log();
        log.emit(RoomMoved {
            from: old,
            to: from.clone(),
            epoch,
            reason,
            downtime_ms: millis(now - since),
        });
        self.fleet.commands.push(Command::RecordMove(room.clone(), lines.take()));
        Some(())
    }

    fn handle_detached(
        &mut self,
        from: &InstanceId,
        conn: ConnId,
        why: Detach,
        now: Time,
    ) -> Option<()> {
        let id = self.socket_of(conn)?;
        let room = self.sockets.get(&id)?.join.room.clone();
        let (reason, next) = match why {
            Detach::Close(close) => {
                self.close(id, close);
                return Some(());
            }
            Detach::Elsewhere { owner } => ("move".into(), Some(owner)),
            Detach::Declined { reason } => (reason, None),
            Detach::Retry => ("restart".into(), Some(from.clone())),
        };
        self.unsettle(id, &reason, now);

        // Each socket of the room gets this answer, and only the first is news.
        let route = self
            .routes
            .get_mut(&room)
            .filter(|route| route.target.as_ref() == Some(from) && route.retry_at <= now)?;
        route.retries += 1;
        if route.retries > FREE_RETRIES || next.as_ref() == Some(from) {
            route.retry_at =
                now + backoff(RETRY_FIRST, RETRY_MAX, route.retries.saturating_sub(FREE_RETRIES));
        }
        if next.is_none() && !route.avoid.contains(from) {
            route.avoid.push(from.clone());
        }
        if next.as_ref().is_some_and(|owner| self.fleet.is_out_of_reach(owner, now)) {
            self.fleet.commands.push(Command::AskMove(room.clone()));
        }
        self.aim(&room, next);
        Some(())
    }

    fn close(&mut self, id: SocketId, close: Close) {
        self.handle_leave(id);
        self.fleet.commands.push(Command::Close(id, close));
    }

    fn detach(&mut self, id: SocketId) {
        if let Some((instance, conn)) =
            self.sockets.get_mut(&id).and_then(|socket| socket.attachment.take())
        {
            self.conns.remove(&conn);
            self.fleet.commands.push(Command::Send(instance, ToInstance::Detach { conn }));
        }
    }

    fn unsettle(&mut self, id: SocketId, reason: &str, now: Time) {
        self.detach(id);
        let Some(socket) = self.sockets.get_mut(&id) else { return };
        if socket.waiting_since.is_none() {
            socket.waiting_since = Some(now);
            self.routes
                .entry(socket.join.room.clone())
                .and_modify(|route| _ = route.loss.get_or_insert((now, reason.into())));
        }
        self.unsettled.insert(socket.join.room.clone());
    }

    fn aim(&mut self, room: &RoomId, target: Option<InstanceId>) {
        let Some(route) = self.routes.get_mut(room) else { return };
        target.iter().for_each(|new| *self.targets.entry(new.clone()).or_default() += 1);
        if let Some(old) = std::mem::replace(&mut route.target, target) {
            self.targets.entry(old).and_modify(|count| *count -= 1);
            self.targets.retain(|_, count| *count > 0);
        }
    }

    fn settle(&mut self, room: &RoomId, now: Time) {
        let sockets = self.routes.get(room).into_iter().flat_map(|route| &route.sockets);
        let waiting: Vec<_> =
            sockets.filter_map(|id| Some((*id, self.sockets[id].waiting_since?))).collect();
        if waiting.is_empty() {
            self.unsettled.remove(room);
        }
        for (id, since) in waiting {
            if now >= since + self.rules.hold {
                self.close(id, Close::new(close::TRY_LATER, "no instance has taken the room"));
            } else if self.attachment(id).is_none()
                && let Some(instance) = self.find_target(room, now)
                && let Some(socket) = self.sockets.get_mut(&id)
            {
                self.last_id += 1;
                let conn = ConnId(self.last_id);
                socket.attachment = Some((instance.clone(), conn));
                self.conns.insert(conn, id);
                self.fleet.commands.push(Command::Send(
                    instance,
                    ToInstance::Attach { conn, join: socket.join.clone() },
                ));
            }
        }
    }

    /// The instance to which a room's sockets can attach now, if there is one.
    fn find_target(&mut self, room: &RoomId, now: Time) -> Option<InstanceId> {
        let route = self.routes.get(room)?;
        match route.target.as_ref().and_then(|target| self.fleet.members().get(target)) {
            // Until the lease is revoked, any other instance would only point back at this one.
            Some(member) if member.phase == Phase::Condemned => return None,
            // If it is out of reach, another instance will take the room, or else tell who has it.
            Some(member)
                if member.is_alive() && !self.fleet.is_out_of_reach(&member.row.id, now) =>
            {
                return route
                    .target
                    .clone()
                    .filter(|_| member.is_linked() && route.retry_at <= now);
            }
            Some(member) if member.is_alive() && route.retry_at > now => return None,
            Some(_) => {}
            None if route.retry_at > now && route.target.is_some() => return None,
            None => {}
        }

        let arriving = |instance: &InstanceId| {
            let routes = self.unsettled.iter().map(|room| &self.routes[room]);
            routes
                .filter(|route| route.loss.is_some() && route.target.as_ref() == Some(instance))
                .count()
        };
        let (is_moving, (spares, active)) = (route.loss.is_some(), self.reserve);
        let routed = |instance: &InstanceId| {
            (self.rooms_on(instance), if is_moving { arriving(instance) } else { 0 })
        };
        let chosen = placement::place(
            &self.fleet,
            &Request { avoid: &route.avoid, is_moving, spares, active, routed: &routed },
        );
        let is_due = route.retry_at <= now;
        if !is_due && chosen.as_ref().is_some_and(|chosen| route.avoid.contains(chosen)) {
            return None;
        }
        if chosen.is_none() && is_due {
            // Every instance is full, but one of them may be running this very room.
            self.fleet.commands.push(Command::LookUp(room.clone()));
        }
        let route = self.routes.get_mut(room)?;
        route.retry_at = match chosen {
            Some(_) => Time::ZERO,
            None if is_due => now + RETRY_MAX,
            None => route.retry_at,
        };
        self.aim(room, chosen.clone());
        chosen
    }
}
