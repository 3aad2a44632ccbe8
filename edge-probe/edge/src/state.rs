//! What an edge's tasks share, and the one place where its decisions become I/O.

use std::collections::VecDeque;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use roomd_http::{ApiError, Client};
use rustc_hash::FxHashMap;
use store::{Store, StoreError};
use telemetry::metrics::EdgeMetrics;
use tokio::sync::{Notify, Semaphore, mpsc};
use tokio::task::AbortHandle;
use wire::InstanceId;
use wire::clock::{Time, UnpausedClock};

use crate::links::{self, LinkQueue};
use crate::serve::{Outbox, PageCache};
use crate::supervise::supervise;
use crate::{Config, watch};
use fleet::{Command, NewRooms, Pool, PoolCommand, Router, SocketId};
use launcher::Signal;

/// The edge looks at its clock far more often. A longer gap was a pause.
const STEP_MAX: Duration = Duration::from_millis(100);
/// Calls to the store that may be under way for requests and for notes. Failover never waits for one.
const STORE_CALLS_MAX: usize = 32;
const MOVES_MAX: usize = 200;
const STORE_PATIENCE: Duration = Duration::from_secs(10);

/// The tasks that watch one instance.
pub(crate) struct Contact {
    pub(crate) queue: LinkQueue,
    tasks: [AbortHandle; 2],
}

pub(crate) struct State {
    clock: UnpausedClock,
    pub(crate) router: Router,
    pub(crate) pool: Option<Pool>,
    pub(crate) contacts: FxHashMap<InstanceId, Contact>,
    pub(crate) outboxes: FxHashMap<SocketId, Arc<Outbox>>,
    pub(crate) new_rooms: NewRooms,
    /// The latest `room_moved` lines, the newest first.
    pub(crate) moves: VecDeque<String>,
    pub(crate) children: FxHashMap<InstanceId, mpsc::Sender<Signal>>,
}

/// Nearly all work runs on one thread, so the lock is seldom waited for.
pub(crate) struct Edge {
    /// Names this process in the store.
    pub(crate) id: String,
    pub(crate) config: Config,
    pub(crate) metrics: Arc<EdgeMetrics>,
    pub(crate) state: Mutex<State>,
    /// For calls to instances.
    pub(crate) client: Client,
    pub(crate) page_cache: tokio::sync::Mutex<PageCache>,
    pub(crate) roster_now: Notify,
    pub(crate) is_ready: AtomicBool,
    pub(crate) is_closing: AtomicBool,
    /// Sockets that are open, refused ones included.
    pub(crate) sockets: Arc<Semaphore>,
    store_calls: Arc<Semaphore>,
    pub(crate) started: Instant,
}

impl Edge {
    pub(crate) fn new(config: Config) -> Arc<Self> {
        let metrics = Arc::new(EdgeMetrics::new(config.log.registry()));
        let pool_rules = config.pool.as_ref().map(|(rules, _)| *rules);
        let reserve = pool_rules.map_or((0, 0), |rules| (rules.spares, rules.instances));
        let router = Router::new(config.rules, reserve, config.log.clone(), metrics.clone());
        let state = State {
            clock: UnpausedClock::new(STEP_MAX),
            router,
            pool: pool_rules.map(Pool::new),
            contacts: Default::default(),
            outboxes: Default::default(),
            new_rooms: Default::default(),
            moves: Default::default(),
            children: Default::default(),
        };
        Arc::new(Self {
            id: wire::random_token(),
            client: Client::new(
                config.auth.cluster_secret.clone().or(config.auth.admin_token.clone()),
            ),
            state: Mutex::new(state),
            page_cache: Default::default(),
            roster_now: Notify::new(),
            is_ready: AtomicBool::new(false),
            is_closing: AtomicBool::new(false),
            sockets: Arc::new(Semaphore::new(config.limits.sockets + crate::serve::REFUSALS_MAX)),
            store_calls: Arc::new(Semaphore::new(STORE_CALLS_MAX)),
            started: Instant::now(),
            config,
            metrics,
        })
    }

    /// Hands the state machines some news, and does what follows from it.
    pub(crate) fn update<T>(self: &Arc<Self>, news: impl FnOnce(&mut State, Time) -> T) -> T {
        let state = &mut *self.state.lock();
        let now = state.clock.read(self.started.elapsed());
        let result = news(state, now);
        for command in state
            .pool
            .as_mut()
            .map(|pool| pool.poll_commands(&mut state.router, now))
            .unwrap_or_default()
        {
            self.command_launcher(state, command);
        }
        for command in state.router.poll_commands(now) {
            self.command(state, command);
        }
        result
    }

    fn command_launcher(self: &Arc<Self>, state: &mut State, command: PoolCommand) {
        let (id, signal) = match command {
            PoolCommand::Start { id, generation } => {
                let (signals, receiver) = mpsc::channel(2);
                state.children.insert(id.clone(), signals);
                tokio::spawn(supervise(self.clone(), id, generation, receiver));
                return;
            }
            PoolCommand::Drain(id) => (id, Signal::Drain),
            PoolCommand::Kill(id) => (id, Signal::Kill),
        };
        let _ = state.children.get(&id).map(|child| child.try_send(signal));
    }

    fn command(self: &Arc<Self>, state: &mut State, command: Command) {
        match command {
            Command::Connect(id) => {
                let Some(registration) = state
                    .router
                    .fleet
                    .members()
                    .get(&id)
                    .map(|member| member.row.registration.clone())
                else {
                    return;
                };
                let queue = LinkQueue::default();
                let link = tokio::spawn(links::keep_link(
                    self.clone(),
                    id.clone(),
                    registration.link_address,
                    queue.bell(),
                ));
                let probe = tokio::spawn(watch::keep_probing(
                    self.clone(),
                    id.clone(),
                    registration.admin_url,
                ));
                state.contacts.insert(
                    id,
                    Contact { queue, tasks: [link.abort_handle(), probe.abort_handle()] },
                );
            }
            Command::Disconnect(id) => state
                .contacts
                .remove(&id)
                .iter()
                .flat_map(|contact| &contact.tasks)
                .for_each(AbortHandle::abort),
            Command::Send(id, message) => state
                .contacts
                .get_mut(&id)
                .into_iter()
                .for_each(|contact| contact.queue.push_control(&message)),
            Command::Close(socket, close) => state
                .outboxes
                .get(&socket)
                .into_iter()
                .for_each(|outbox| outbox.close(close.clone())),
            Command::Revoke(death) => drop(tokio::spawn(watch::revoke(self.clone(), *death))),
            Command::Deregister(id) => {
                self.in_background(move |store| store.revoke(&id, None).map(drop))
            }
            Command::ReadRoster => self.roster_now.notify_one(),
            Command::AskMove(room) => {
                self.in_background(move |store| store.ask_move_if_empty(&room))
            }
            Command::LookUp(room) => {
                let edge = self.clone();
                self.in_background(move |store| {
                    if let Some(owner) = store.room(&room)?.and_then(|row| row.owner) {
                        edge.state.lock().router.handle_owner(&room, owner);
                    }
                    Ok(())
                });
            }
            Command::RecordMove(room, lines) => {
                lines.iter().for_each(|line| state.moves.push_front(line.clone()));
                state.moves.truncate(MOVES_MAX);
                self.in_background(move |store| store.add_to_log(&room, &lines));
            }
        }
    }

    /// For a call that may be given up without harm.
    pub(crate) fn in_background(
        self: &Arc<Self>,
        call: impl FnOnce(&Store) -> Result<(), StoreError> + Send + 'static,
    ) {
        let edge = self.clone();
        tokio::spawn(async move { edge.ask_store(call).await });
    }

    /// A call to the store on behalf of a request.
    pub(crate) async fn ask_store<T: Send + 'static>(
        &self,
        call: impl FnOnce(&Store) -> Result<T, StoreError> + Send + 'static,
    ) -> Result<T, ApiError> {
        let bounded = async {
            let turn = self.store_calls.clone().acquire_owned().await;
            self.call_store(move |store| call(store).inspect(|_| drop(turn))).await
        };
        let late = |_| Err(StoreError::Unavailable("it does not answer".into()));
        let result = tokio::time::timeout(STORE_PATIENCE, bounded).await.unwrap_or_else(late);
        result.map_err(|error| ApiError::unavailable(format!("the store is unavailable: {error}")))
    }

    /// Runs a call to the store off the edge's thread.
    pub(crate) async fn call_store<T: Send + 'static>(
        &self,
        call: impl FnOnce(&Store) -> Result<T, StoreError> + Send + 'static,
    ) -> Result<T, StoreError> {
        let store = self.config.store.clone();
        tokio::task::spawn_blocking(move || call(&store))
            .await
            .unwrap_or_else(|error| Err(StoreError::Unavailable(error.to_string())))
    }
}
