//! What the tasks of one shard share, and the one place where its router's commands become I/O.

use std::cell::{Cell, Ref, RefCell};
use std::rc::Rc;
use std::sync::Arc;
use std::time::{Duration, Instant};

use fleet::{Closer, FailoverConfig, History, Router, RouterCommand, ShardReport, SocketId};
use link::{Join, Secret, ToEdge, ToInstance};
use roomd_http::Reloadable;
use rustc_hash::FxHashMap;
use telemetry::Log;
use telemetry::metrics::EdgeMetrics;
use tokio::sync::Notify;
use tokio::task::{AbortHandle, spawn_local};
use tokio::time::sleep_until;
use wire::clock::{Time, UnpausedClock};
use wire::close::{self, Close};
use wire::{InstanceId, PlayerId, RoomId};

use super::link::Link;
use super::link_queue::LinkQueue;
use crate::admission::restarting;
use crate::ban_list::BanList;
use crate::mail::MailHandle;
use crate::store_client::StoreClient;
use crate::transport::{Credit, Transport};

/// A shard reads its clock far more often, so a longer gap was a pause of the process.
const CLOCK_STEP_MAX: Duration = Duration::from_millis(100);

/// What a shard is started with.
#[derive(Clone)]
pub(crate) struct ShardConfig {
    pub edge_id: Arc<str>,
    pub failover: FailoverConfig,
    /// How long a socket may leave pings unanswered.
    pub silence: Duration,
    pub keeps_history: bool,
    pub cluster_secret: Reloadable<Option<Secret>>,
    pub bans: BanList,
    pub mail: MailHandle,
    pub store: StoreClient,
    pub log: Log,
    pub metrics: Arc<EdgeMetrics>,
}

/// The task that keeps the link to one instance, and the queue that it writes from.
struct LinkTask {
    queue: Rc<LinkQueue>,
    task: AbortHandle,
}

impl Drop for LinkTask {
    fn drop(&mut self) {
        self.task.abort();
    }
}

/// Only the shard's own thread uses this, and no cell stays borrowed across an `await`.
pub(crate) struct Shard {
    config: ShardConfig,
    started: Instant,
    clock: RefCell<UnpausedClock>,
    router: RefCell<Router>,
    history: RefCell<History>,
    is_writing_history: Cell<bool>,
    links: RefCell<FxHashMap<InstanceId, LinkTask>>,
    transports: RefCell<FxHashMap<SocketId, Rc<dyn Transport>>>,
    report_ready: Notify,
    /// The task that closes the sockets, once the edge drains.
    drain: RefCell<Option<AbortHandle>>,
}

impl Shard {
    pub(super) fn new(config: ShardConfig) -> Self {
        let router = Router::new(config.failover, config.log.clone(), config.metrics.clone());
        Self {
            history: RefCell::new(History::new(config.log.clone(), config.metrics.clone())),
            is_writing_history: Cell::new(false),
            config,
            started: Instant::now(),
            clock: RefCell::new(UnpausedClock::new(CLOCK_STEP_MAX)),
            router: RefCell::new(router),
            links: RefCell::default(),
            transports: RefCell::default(),
            report_ready: Notify::new(),
            drain: RefCell::default(),
        }
    }

    pub(crate) fn config(&self) -> &ShardConfig {
        &self.config
    }

    pub(super) fn announce_mail(&self) {
        self.config.mail.announce();
    }

    /// The real time since the shard started, pauses included. Links and rate limits run on it.
    pub(crate) fn real_time(&self) -> Time {
        self.started.elapsed()
    }

    pub(super) fn instant_of(&self, real_time: Time) -> Instant {
        self.started + real_time
    }

    pub(crate) fn router(&self) -> Ref<'_, Router> {
        self.router.borrow()
    }

    /// Puts a player's socket in its room. It stays until [`Self::leave`].
    pub(crate) fn join(self: &Rc<Self>, join: Join, transport: Rc<dyn Transport>) -> SocketId {
        // It may have been admitted just before the drain began, or before this edge heard of a ban.
        if self.drain.borrow().is_some() {
            transport.close(restarting());
        }
        if let Err(close) = self.config.bans.check(&join.player) {
            transport.close(close);
        }
        self.update(|router, now| {
            let id = router.handle_join(join.clone(), now);
            self.history.borrow_mut().handle_open(id, &join, self.real_time());
            self.transports.borrow_mut().insert(id, transport);
            id
        })
    }

    pub(crate) fn leave(self: &Rc<Self>, id: SocketId, closer: Closer) {
        let transport = self.transports.borrow_mut().remove(&id).expect("a socket leaves once");
        let now = self.real_time();
        self.history.borrow_mut().handle_close(id, closer, transport.quality(now), now);
        self.update(|router, _| router.handle_leave(id));
    }

    /// Passes a player's message on, unread. An error is the close that the player must get.
    pub(crate) fn forward(&self, id: SocketId, message: &[u8], now: Time) -> Result<(), Close> {
        let mut router = self.router.borrow_mut();
        let Some(attachment) = router.handle_player_message(id, message, now) else {
            return Ok(());
        };
        let links = self.links.borrow();
        let queue = &links[&attachment.instance].queue;
        if queue.is_full() {
            return Err(Close::new(close::TRY_LATER, "the room's instance is too far behind"));
        }
        queue.push_data(attachment.conn, message, now);
        Ok(())
    }

    /// Tells an instance that a paced message has been written.
    pub(crate) fn return_credit(&self, Credit { instance, conn }: Credit) {
        self.send(&instance, &ToInstance::Credit { conn });
    }

    /// The last round trip of each of a room's sockets, the oldest socket first.
    pub(crate) fn round_trips(&self, room: &RoomId) -> Vec<(PlayerId, Option<Duration>)> {
        let transports = self.transports.borrow();
        let router = self.router.borrow();
        let sockets = router.sockets_in(room);
        sockets
            .map(|(id, player)| {
                (player.clone(), transports[&id].quality(self.real_time()).round_trip)
            })
            .collect()
    }

    pub(crate) fn close_room(&self, room: &RoomId, close: &Close) {
        for (id, _) in self.router.borrow().sockets_in(room) {
            self.close(id, close.clone());
        }
    }

    /// Closes the sockets of the players who are shut out.
    pub(crate) fn close_banned(&self) {
        for (id, session) in self.history.borrow().sessions() {
            if let Err(refusal) = self.config.bans.check(&session.player) {
                self.close(id, Close::new(close::KICKED, refusal.reason));
            }
        }
    }

    /// Whether sessions have ended that the store does not know of yet.
    pub(crate) fn has_unwritten_history(&self) -> bool {
        self.is_writing_history.get() || self.history.borrow().has_ended_sessions()
    }

    /// Writes one batch of the players' histories. Says whether another is due at once.
    pub(super) async fn write_history(&self) -> bool {
        let now = self.real_time();
        let quality = |id| self.transports.borrow()[&id].quality(now);
        let batch = self.history.borrow_mut().poll_batch(quality, now);
        let is_full = History::is_full(&batch);
        if batch.is_empty() || !self.config.keeps_history {
            return is_full;
        }
        let edge_id = self.config.edge_id.clone();
        let copy = batch.clone();
        self.is_writing_history.set(true);
        let written =
            self.config.store.ask(move |store| store.write_sessions(&edge_id, &copy)).await;
        self.is_writing_history.set(false);
        if written.is_err() {
            self.history.borrow_mut().handle_unwritten(batch);
        }
        is_full && written.is_ok()
    }

    /// Notes what an instance says of a socket, before the router acts on it.
    pub(super) fn note_in_history(&self, router: &Router, from: &InstanceId, message: &ToEdge) {
        let (ToEdge::Attached { conn, .. }
        | ToEdge::Answered { conn, .. }
        | ToEdge::Detached { conn, .. }) = message
        else {
            return;
        };
        let Some(id) = router.socket_of(*conn) else { return };
        let mut history = self.history.borrow_mut();
        match message {
            ToEdge::Attached { .. } => {
                history.handle_welcome(id, router.game_version(from), self.real_time())
            }
            ToEdge::Answered { rejected, .. } => history.handle_answer(id, *rejected),
            _ => history.handle_detached(id, router.game_version(from)),
        }
    }

    /// Closes every socket, at even intervals over `spread`, and any that joins later at once.
    /// A second call sets another pace for those that are left.
    pub(crate) fn drain(self: &Rc<Self>, spread: Duration) {
        let sockets: Vec<_> = self.transports.borrow().keys().copied().collect();
        let spacing = spread / sockets.len().max(1) as u32;
        let shard = self.clone();
        let task = spawn_local(async move {
            // Each socket goes in the middle of its interval, so that the shards do not all begin at once.
            let mut turn = tokio::time::Instant::now() + spacing / 2;
            for id in sockets {
                sleep_until(turn).await;
                shard.close(id, restarting());
                turn += spacing;
            }
        });
        if let Some(earlier) = self.drain.replace(Some(task.abort_handle())) {
            earlier.abort();
        }
    }

    pub(super) fn transports(&self) -> Ref<'_, FxHashMap<SocketId, Rc<dyn Transport>>> {
        self.transports.borrow()
    }

    pub(super) fn for_each_queue(&self, mut visit: impl FnMut(&LinkQueue)) {
        for link in self.links.borrow().values() {
            visit(&link.queue);
        }
    }

    /// Feeds the router, and does what follows from that.
    pub(super) fn update<T>(self: &Rc<Self>, feed: impl FnOnce(&mut Router, Time) -> T) -> T {
        let now = self.clock.borrow_mut().read(self.real_time());
        let mut router = self.router.borrow_mut();
        let result = feed(&mut router, now);
        router.advance(now);
        for command in router.poll_commands() {
            self.obey(command);
        }
        if router.has_report() {
            self.report_ready.notify_one();
        }
        result
    }

    /// Waits until there is something to tell control.
    pub(super) async fn next_report(&self) -> ShardReport {
        loop {
            let report = self.router.borrow_mut().poll_report();
            match report {
                Some(report) => return report,
                None => self.report_ready.notified().await,
            }
        }
    }

    fn obey(self: &Rc<Self>, command: RouterCommand) {
        match command {
            RouterCommand::Connect { instance, address } => {
                let queue = Rc::new(LinkQueue::default());
                let link = Link::new(self.clone(), instance.clone(), address, queue.clone());
                let task = spawn_local(link.keep_linked()).abort_handle();
                self.links.borrow_mut().insert(instance, LinkTask { queue, task });
            }
            RouterCommand::Disconnect(instance) => {
                self.links.borrow_mut().remove(&instance);
            }
            RouterCommand::Send(instance, message) => self.send(&instance, &message),
            RouterCommand::Replay(instance, body) => {
                if let Some(link) = self.links.borrow().get(&instance) {
                    link.queue.push_replay(&body);
                }
            }
            RouterCommand::Close(id, close) => self.close(id, close),
            RouterCommand::AskMove(room) => {
                self.config.store.in_background(move |store| store.ask_move_if_empty(&room));
            }
            RouterCommand::LookUp(room) => {
                spawn_local(self.clone().look_up(room));
            }
        }
    }

    /// A message for an instance that has ended is dropped.
    fn send(&self, instance: &InstanceId, message: &ToInstance) {
        if let Some(link) = self.links.borrow().get(instance) {
            link.queue.push_control(message);
        }
    }

    fn close(&self, id: SocketId, close: Close) {
        if let Some(transport) = self.transports.borrow().get(&id) {
            transport.close(close);
        }
    }

    /// If the store does not answer, the router asks again.
    async fn look_up(self: Rc<Self>, room: RoomId) {
        let id = room.clone();
        let Ok(row) = self.config.store.ask(move |store| store.room(&id)).await else { return };
        let owner = row.and_then(|row| row.owner);
        self.update(|router, now| router.handle_owner(&room, owner, now));
    }
}
