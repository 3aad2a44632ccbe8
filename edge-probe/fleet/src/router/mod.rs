//! Which instance each socket of a shard is attached to, and finding it another when that one is lost.
//!
//! The router never decides who owns a room. Control names an instance to try, that instance asks
//! the store, and if another has the room the answer says which.

mod peers;
mod recent;
mod route;
mod routes;
mod sockets;

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use link::{Detach, Join, Ticket, ToEdge, ToInstance};
use telemetry::Log;
use telemetry::by_version::EdgeSeries;
use telemetry::events::RoomMoved;
use telemetry::metrics::EdgeMetrics;
use wire::clock::{Time, millis};
use wire::close::{self, Close};
use wire::{ConnId, InstanceId, PlayerId, RoomId};

use peers::{Peers, Reach};
use route::{Loss, OwnerChange, Route, Step};
use routes::Routes;
use sockets::Sockets;
pub use sockets::{Attachment, SocketId};

use crate::config::FailoverConfig;
use crate::exchange::{FleetView, LinkEvent, Placement, RoomMove, ShardReport};

/// What a shard's I/O must do.
#[derive(Debug, Clone, PartialEq)]
pub enum RouterCommand {
    /// Keep a link to an instance.
    Connect {
        instance: InstanceId,
        address: String,
    },
    Disconnect(InstanceId),
    Send(InstanceId, ToInstance),
    /// Send a replay frame with this body. The attachment that it belongs to comes next.
    Replay(InstanceId, Vec<u8>),
    Close(SocketId, Close),
    /// Ask a room's owner, which this shard cannot reach, to give it up unless it has a player.
    AskMove(RoomId),
    /// Ask the store who owns a room, and pass the answer to [`Router::handle_owner`].
    LookUp(RoomId),
}

/// One shard's counts, for operators.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct ShardStatus {
    pub rooms: usize,
    pub sockets: usize,
    /// The sockets that wait for a welcome.
    pub sockets_waiting: usize,
    pub rooms_by_instance: BTreeMap<InstanceId, usize>,
    /// The sockets that each instance has welcomed.
    pub sockets_by_instance: BTreeMap<InstanceId, usize>,
}

/// Every socket of one shard. All of an edge's sockets in one room are on the same shard.
///
/// Feed it with the `handle_*` methods. After a batch of them, and on a timer, call
/// [`Self::advance`], and do what [`Self::poll_commands`] hands over. Send control what
/// [`Self::poll_report`] hands over, and pass its answer to [`Self::handle_placements`] before
/// polling for the next report.
pub struct Router {
    hold: Duration,
    peers: Peers,
    sockets: Sockets,
    routes: Routes,
    commands: Vec<RouterCommand>,
    /// What control has not been told yet. Its links and its load are filled in when it is polled.
    report: Option<ShardReport>,
    log: Log,
    metrics: Arc<EdgeMetrics>,
}

impl Router {
    pub fn new(config: FailoverConfig, log: Log, metrics: Arc<EdgeMetrics>) -> Self {
        Self {
            hold: config.hold,
            peers: Peers::new(config.cut_off),
            sockets: Sockets::default(),
            routes: Routes::default(),
            commands: Vec::new(),
            report: None,
            log,
            metrics,
        }
    }

    /// Where a socket's messages go.
    pub(crate) fn attachment(&self, socket: SocketId) -> Option<&Attachment> {
        self.sockets.get(socket)?.attachment()
    }

    /// Where an instance's message goes. An old attachment leads nowhere.
    pub fn socket_of(&self, conn: ConnId) -> Option<SocketId> {
        self.sockets.by_conn(conn)
    }

    /// The sockets of a room, the oldest first, and whose they are.
    pub fn sockets_in(&self, room: &RoomId) -> impl Iterator<Item = (SocketId, &PlayerId)> {
        let ids = self.routes.get(room).into_iter().flat_map(|route| route.sockets());
        ids.map(|id| (*id, &self.sockets[*id].join().player))
    }

    /// The rooms whose sockets have lost their owner, and wait for the next.
    pub fn moving_rooms(&self) -> impl Iterator<Item = &RoomId> {
        self.routes.moving_rooms()
    }

    /// Whether every socket has been welcomed.
    pub fn is_settled(&self) -> bool {
        self.routes.unsettled().is_empty()
    }

    pub fn is_linked(&self, instance: &InstanceId) -> bool {
        self.peers.is_linked(instance)
    }

    pub fn game_version(&self, instance: &InstanceId) -> &str {
        self.peers.game_version(instance)
    }

    /// It visits every socket.
    pub fn status(&self) -> ShardStatus {
        let load = self.routes.load();
        let mut status = ShardStatus { rooms: load.rooms, ..ShardStatus::default() };
        for (instance, load) in load.by_instance {
            status.rooms_by_instance.insert(instance, load.rooms);
        }
        for (_, socket) in self.sockets.iter() {
            status.sockets += 1;
            if socket.waiting_since().is_some() {
                status.sockets_waiting += 1;
            } else {
                let attachment = socket.attachment().expect("a welcomed socket is attached");
                *status.sockets_by_instance.entry(attachment.instance.clone()).or_default() += 1;
            }
        }
        status
    }

    /// A player has been let in.
    pub fn handle_join(&mut self, join: Join, now: Time) -> SocketId {
        let room = join.room.clone();
        let id = self.sockets.add(join, now);
        self.routes.add_socket(&room, id);
        id
    }

    /// Takes a player's message, and says where it goes. While there is nowhere, only a replay has it.
    /// `now` may be on any one clock.
    pub fn handle_player_message(
        &mut self,
        id: SocketId,
        message: &[u8],
        now: Time,
    ) -> Option<&Attachment> {
        self.sockets.handle_message(id, message, now)
    }

    /// A socket has closed. One that the router itself has closed is forgotten already.
    pub fn handle_leave(&mut self, id: SocketId) {
        if self.sockets.get(id).is_none() {
            return;
        }
        self.detach(id);
        let room = self.sockets.remove(id).room;
        self.routes.remove_socket(&room, id);
        if self.routes.get(&room).is_none() {
            self.report_soon();
        }
    }

    /// Takes control's latest view of the fleet.
    pub fn handle_view(&mut self, view: &FleetView, now: Time) {
        for instance in self.peers.handle_view(view, now) {
            let address = view.instances[&instance].link_address.clone();
            self.commands.push(RouterCommand::Connect { instance, address });
        }
        self.handle_fleet_change();
    }

    /// Takes control's answer to the last report.
    pub fn handle_placements(&mut self, placements: Vec<Placement>, now: Time) {
        for Placement { room, instance, is_refused } in placements {
            if let Some(instance) = instance {
                self.handle_candidate(&room, instance);
            } else if self.routes.get(&room).is_some() {
                let looks_up =
                    self.routes.change(&room, |route| route.handle_no_placement(is_refused, now));
                if looks_up {
                    self.commands.push(RouterCommand::LookUp(room));
                }
            }
        }
    }

    /// The store says who owns a room for which control has found no instance.
    pub fn handle_owner(&mut self, room: &RoomId, owner: Option<InstanceId>, now: Time) {
        let Some(owner) = owner else { return self.close_if_refused(room) };
        match self.peers.reach(&owner, now) {
            Reach::Linked | Reach::Unlinked | Reach::Condemned => {
                self.handle_candidate(room, owner)
            }
            // The room would give up such a target at once, and so ask the store without a pause.
            Reach::Unreachable | Reach::Gone | Reach::Unknown => {}
        }
    }

    /// Takes a control message from an instance's link.
    pub fn handle_message(&mut self, from: &InstanceId, message: ToEdge, now: Time) {
        match message {
            ToEdge::Accepted { version } => self.peers.handle_link_version(from, version),
            ToEdge::Alive => self.handle_alive(from),
            ToEdge::Attached { conn, epoch, ticket } => {
                self.handle_attached(from, conn, epoch, ticket, now);
            }
            ToEdge::Detached { conn, why } => self.handle_detached(from, conn, why, now),
            ToEdge::Draining => self.report_event(from, LinkEvent::Draining),
            ToEdge::Drained => {
                self.peers.handle_last_frame(from, now);
                self.report_event(from, LinkEvent::Drained);
            }
            ToEdge::Stalled { worker } => {
                self.report_event(from, LinkEvent::Stalled(Box::new(worker)));
            }
            ToEdge::Dying { report } => {
                self.peers.handle_last_frame(from, now);
                self.report_event(from, LinkEvent::Dying(Box::new(report)));
            }
            ToEdge::Refused { .. } | ToEdge::Beat { .. } | ToEdge::Answered { .. } => {}
            ToEdge::Mail | ToEdge::Unknown => {}
        }
    }

    /// A link has ended, or could not be made. That alone moves no room: its sockets attach again
    /// when it is back.
    pub fn handle_link_down(&mut self, instance: &InstanceId, now: Time) {
        let is_change = self.peers.handle_link_down(instance, now);
        if is_change {
            self.unsettle_all(instance, now);
        }
    }

    /// The instance's address has refused a connection. `handle_link_down` comes as well.
    pub fn handle_connection_refused(&mut self, instance: &InstanceId) {
        if self.peers.handle_connection_refused(instance) {
            self.report_event(instance, LinkEvent::Refused);
        }
    }

    /// So many attempts to link have failed in a row that an operator should hear of it.
    pub fn handle_link_failing(&mut self, instance: &InstanceId, attempts: u32, reason: String) {
        self.report_event(instance, LinkEvent::Failing { attempts, reason });
    }

    /// Closes the links of instances that have ended, attaches whatever can be attached, and
    /// closes the sockets that have waited too long. It is safe to repeat.
    pub fn advance(&mut self, now: Time) {
        while let Some(instance) = self.peers.poll_closed(now) {
            self.commands.push(RouterCommand::Disconnect(instance.clone()));
            self.unsettle_all(&instance, now);
        }
        for room in self.routes.unsettled().clone() {
            self.settle(&room, now);
        }
    }

    pub fn poll_commands(&mut self) -> Vec<RouterCommand> {
        std::mem::take(&mut self.commands)
    }

    pub fn has_report(&self) -> bool {
        self.report.is_some()
    }

    pub fn poll_report(&mut self) -> Option<ShardReport> {
        let report = self.report.take()?;
        Some(ShardReport { links: self.peers.link_states(), load: self.routes.load(), ..report })
    }

    /// Makes sure that there is a next report, and gives it.
    fn report_soon(&mut self) -> &mut ShardReport {
        self.report.get_or_insert_default()
    }

    fn report_event(&mut self, instance: &InstanceId, event: LinkEvent) {
        self.report_soon().events.push((instance.clone(), event));
    }

    fn handle_candidate(&mut self, room: &RoomId, instance: InstanceId) {
        // The room's last socket may have left since it asked.
        if self.routes.get(room).is_some() {
            self.routes.change(room, |route| route.handle_candidate(instance));
        }
        self.report_soon();
    }

    /// An instance repeats `Alive` for as long as the link lasts, and only the first is a change.
    fn handle_alive(&mut self, from: &InstanceId) {
        if !self.peers.is_linked(from) {
            self.peers.handle_link_up(from);
            self.handle_fleet_change();
        }
    }

    fn handle_fleet_change(&mut self) {
        for (instance, rooms) in self.peers.poll_standby() {
            self.commands.push(RouterCommand::Send(instance, ToInstance::Standby { rooms }));
        }
        self.routes.handle_fleet_change();
        self.report_soon();
    }

    fn handle_attached(
        &mut self,
        from: &InstanceId,
        conn: ConnId,
        epoch: u64,
        ticket: Ticket,
        now: Time,
    ) {
        let Some(id) = self.sockets.by_conn(conn) else { return };
        self.sockets.handle_welcome(id, ticket, epoch);
        let room = self.sockets[id].join().room.clone();
        if let Some(change) = self.routes.change(&room, |route| route.handle_welcome(from)) {
            self.record_move(room, change, from, epoch, now);
        }
    }

    fn record_move(
        &mut self,
        room: RoomId,
        OwnerChange { from, loss }: OwnerChange,
        to: &InstanceId,
        epoch: u64,
        now: Time,
    ) {
        let Loss { mut since, mut reason } = loss;
        // If the old owner died, its players may have been waiting before their link ended.
        if let Some(death) = self.peers.death(&from) {
            since = since.min(death.last_well);
            reason = death.reason.as_str().into();
        }
        let downtime = now - since;
        self.metrics.room_moves_total.inc();
        self.metrics.failover_duration_seconds.observe(downtime.as_secs_f64());
        // After a long wait the old owner is forgotten, and the new one's version stands in.
        let known = [&from, to].map(|id| self.peers.game_version(id));
        let version = known.into_iter().find(|version| !version.is_empty()).unwrap_or_default();
        EdgeSeries { metrics: &self.metrics, version }.count_recovery(&reason, downtime);

        let (log, room_log) = self.log.for_room(&room).with_room_log();
        log.emit(RoomMoved { from, to: to.clone(), epoch, reason, downtime_ms: millis(downtime) });
        self.report_soon().moves.push(RoomMove { room, lines: room_log.take() });
    }

    fn handle_detached(&mut self, from: &InstanceId, conn: ConnId, why: Detach, now: Time) {
        let Some(id) = self.sockets.by_conn(conn) else { return };
        let (reason, next) = match &why {
            Detach::Close(close) => return self.close(id, close.clone()),
            Detach::Elsewhere { owner } => ("move", Some(owner)),
            Detach::HandedOver { to, reason } => (reason.as_str(), Some(to)),
            Detach::Declined { reason } => (reason.as_str(), None),
            Detach::Retry => ("restart", Some(from)),
        };
        self.unsettle(id, reason, now);

        let room = self.sockets[id].join().room.clone();
        let is_first = self.routes.change(&room, |route| route.handle_refusal(from, next, now));
        if !is_first {
            return;
        }
        self.report_soon();
        if next.is_some_and(|owner| self.peers.reach(owner, now) == Reach::Unreachable) {
            self.commands.push(RouterCommand::AskMove(room));
        }
    }

    fn close_if_refused(&mut self, room: &RoomId) {
        if !self.routes.get(room).is_some_and(Route::is_refused) {
            return;
        }
        self.metrics.rooms_refused_total.inc();
        let sockets: Vec<_> = self.sockets_in(room).map(|(id, _)| id).collect();
        for id in sockets {
            self.close(id, Close::new(close::TRY_LATER, "there is no capacity for another room"));
        }
    }

    fn close(&mut self, id: SocketId, close: Close) {
        self.handle_leave(id);
        self.commands.push(RouterCommand::Close(id, close));
    }

    fn detach(&mut self, id: SocketId) {
        if let Some(Attachment { instance, conn }) = self.sockets.detach(id) {
            self.commands.push(RouterCommand::Send(instance, ToInstance::Detach { conn }));
        }
    }

    /// Takes a socket's attachment away, so that it waits for another.
    fn unsettle(&mut self, id: SocketId, reason: &str, now: Time) {
        let room = self.sockets[id].join().room.clone();
        let was_welcomed = self.sockets[id].waiting_since().is_none();
        if was_welcomed {
            self.routes.change(&room, |route| route.handle_loss(reason, now));
        }
        self.detach(id);
        self.sockets.begin_waiting(id, now);
        self.routes.mark_unsettled(&room);
    }

    fn unsettle_all(&mut self, instance: &InstanceId, now: Time) {
        for id in self.sockets.attached_to(instance) {
            self.unsettle(id, "link_lost", now);
        }
        self.report_soon();
    }

    /// Takes the next step for each socket of a room that has not been welcomed.
    fn settle(&mut self, room: &RoomId, now: Time) {
        let mut waiting = Vec::new();
        for (id, _) in self.sockets_in(room) {
            if let Some(since) = self.sockets[id].waiting_since() {
                waiting.push((id, since));
            }
        }
        if waiting.is_empty() {
            self.routes.mark_settled(room);
            self.report_soon();
        }
        for (id, since) in waiting {
            if now >= since + self.hold {
                self.close(id, Close::new(close::TRY_LATER, "no instance has taken the room"));
            } else if self.attachment(id).is_none() {
                self.try_attach(id, room, now);
            }
        }
    }

    fn try_attach(&mut self, id: SocketId, room: &RoomId, now: Time) {
        let route = self.routes.get(room).expect("a socket's room has a route");
        match route.next_step(&self.peers, now) {
            Step::Wait => {}
            Step::AskForPlacement => {
                let request =
                    self.routes.change(room, |route| route.ask_for_placement(room.clone(), now));
                self.report_soon().requests.push(request);
            }
            Step::Attach(instance)
                if self.peers.link_version(&instance) < self.sockets[id].join().link_version() =>
            {
                let reason = "the room's instance runs an older roomd, which cannot take this join";
                self.close(id, Close::new(close::TRY_LATER, reason));
            }
            Step::Attach(instance) => {
                let conn = self.sockets.attach(id, instance.clone());
                let join = self.sockets[id].join().clone();
                let replay = self.sockets[id].recent().to_replay();
                if !replay.is_empty() {
                    self.commands.push(RouterCommand::Replay(instance.clone(), replay));
                }
                self.commands
                    .push(RouterCommand::Send(instance, ToInstance::Attach { conn, join }));
            }
        }
    }
}
