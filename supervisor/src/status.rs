//! The few facts that one thread of an instance publishes and others read.

use std::sync::Arc;
use std::sync::atomic::{AtomicU8, AtomicU64, Ordering};

use link::load::LoadReport;
use parking_lot::Mutex;
use rooms::Game;
use tokio::sync::Notify;
use wire::RoomId;
use wire::clock::Time;

use crate::readiness::StoreStatus;
use crate::threads::WorkerKind;

/// The game that was loaded last.
pub(crate) struct CurrentGame(Mutex<Arc<Game>>);

impl CurrentGame {
    pub(crate) fn new(game: Game) -> Self {
        Self(Mutex::new(Arc::new(game)))
    }

    pub(crate) fn get(&self) -> Arc<Game> {
        self.0.lock().clone()
    }

    /// Takes the game if it is another version, and returns whether it was.
    pub(crate) fn replace_if_changed(&self, game: Game) -> bool {
        let mut current = self.0.lock();
        let has_changed = current.version() != game.version();
        if has_changed {
            *current = Arc::new(game);
        }
        has_changed
    }
}

/// How much the sim has to do.
#[derive(Debug, Clone, Copy, Default)]
pub(crate) struct SimLoad {
    pub rooms: usize,
    pub players: usize,
    /// The share of its time in which it works, from 0 to 1.
    pub busy: f64,
}

/// What the sim last said of itself.
#[derive(Default)]
pub(crate) struct SimStatus(Mutex<SimReport>);

#[derive(Default)]
struct SimReport {
    rooms: Vec<RoomId>,
    players: usize,
    busy: f64,
    load: LoadReport,
    standby_engines: usize,
    is_short_of_memory: bool,
}

impl SimStatus {
    pub(crate) fn publish_rooms(&self, rooms: impl Iterator<Item = RoomId>, players: usize) {
        let mut report = self.0.lock();
        report.rooms.clear();
        report.rooms.extend(rooms);
        report.players = players;
    }

    pub(crate) fn publish_standby(&self, engines: usize) {
        self.0.lock().standby_engines = engines;
    }

    /// Those of rooms, and those that wait for one.
    pub(crate) fn engines(&self) -> usize {
        let report = self.0.lock();
        report.rooms.len() + report.standby_engines
    }

    pub(crate) fn publish_busy(&self, busy: f64) {
        self.0.lock().busy = busy;
    }

    /// Says whether more rooms have been measured than before, which edges may be waiting for.
    pub(crate) fn publish_load(&self, load: LoadReport) -> bool {
        let mut report = self.0.lock();
        let has_news = load.measured_rooms > report.load.measured_rooms;
        report.load = load;
        has_news
    }

    /// Says whether memory has just become short.
    pub(crate) fn publish_memory(&self, is_short: bool) -> bool {
        let was_short = std::mem::replace(&mut self.0.lock().is_short_of_memory, is_short);
        is_short && !was_short
    }

    pub(crate) fn report(&self) -> LoadReport {
        let report = self.0.lock();
        LoadReport { is_short_of_memory: report.is_short_of_memory, ..report.load.clone() }
    }

    pub(crate) fn load(&self) -> SimLoad {
        let report = self.0.lock();
        SimLoad { rooms: report.rooms.len(), players: report.players, busy: report.busy }
    }

    pub(crate) fn rooms(&self) -> Vec<RoomId> {
        self.0.lock().rooms.clone()
    }
}

/// The pauses of the process that had been noticed when a renewal began.
#[derive(Debug, Clone, Copy, Default)]
pub(crate) struct PauseCount(u64);

/// What is known of the store and of the instance's lease.
///
/// After a pause of the process the lease may be gone. So it is in doubt until a renewal has both
/// begun and ended after that pause.
#[derive(Default)]
pub(crate) struct LeaseStatus {
    store: Mutex<StoreStatus>,
    pauses_noticed: AtomicU64,
    pauses_renewed_after: AtomicU64,
    renewal_request: Notify,
}

impl LeaseStatus {
    pub(crate) fn store(&self) -> StoreStatus {
        *self.store.lock()
    }

    /// Whether the instance has registered and renewed its lease once.
    pub(crate) fn is_registered(&self) -> bool {
        self.store().renewed_at.is_some()
    }

    pub(crate) fn publish_store_up(&self, is_up: bool) {
        self.store.lock().is_up = is_up;
    }

    /// Asks for a renewal at once. A renewal also tells the store of the instance's status.
    pub(crate) fn request_renewal(&self) {
        self.renewal_request.notify_one();
    }

    pub(crate) async fn renewal_requested(&self) {
        self.renewal_request.notified().await;
    }

    pub(crate) fn handle_pause(&self) {
        self.pauses_noticed.fetch_add(1, Ordering::SeqCst);
        self.request_renewal();
    }

    /// Read this as a renewal begins, and hand it to [`Self::handle_renewed`].
    pub(crate) fn pause_count(&self) -> PauseCount {
        PauseCount(self.pauses_noticed.load(Ordering::SeqCst))
    }

    pub(crate) fn handle_renewed(&self, began_after: PauseCount, has_edges: bool, now: Time) {
        self.pauses_renewed_after.store(began_after.0, Ordering::SeqCst);
        let mut store = self.store.lock();
        store.renewed_at = Some(now);
        store.has_edges = has_edges;
    }

    /// While this is true, nothing may be sent to players.
    pub(crate) fn is_in_doubt(&self) -> bool {
        self.pauses_renewed_after.load(Ordering::SeqCst) != self.pause_count().0
    }
}

/// How far a drain has come. An instance only ever moves down this list.
#[derive(Clone, Copy)]
enum DrainPhase {
    Serving,
    /// The instance takes no rooms, and releases those that it has.
    Draining,
    /// Every room is released, and the instance removes its own registration.
    Retiring,
}

/// Whether the instance is ending by intent.
pub(crate) struct DrainStatus {
    phase: AtomicU8,
    request: Notify,
}

impl DrainStatus {
    pub(crate) fn new() -> Self {
        Self { phase: AtomicU8::new(DrainPhase::Serving as u8), request: Notify::new() }
    }

    /// Passes on an operator's order to drain.
    pub(crate) fn request(&self) {
        self.request.notify_one();
    }

    pub(crate) async fn requested(&self) {
        self.request.notified().await;
    }

    pub(crate) fn begin(&self) {
        self.advance(DrainPhase::Serving, DrainPhase::Draining);
    }

    pub(crate) fn retire(&self) {
        self.advance(DrainPhase::Draining, DrainPhase::Retiring);
    }

    pub(crate) fn has_begun(&self) -> bool {
        self.phase.load(Ordering::SeqCst) != DrainPhase::Serving as u8
    }

    pub(crate) fn is_retiring(&self) -> bool {
        self.phase.load(Ordering::SeqCst) == DrainPhase::Retiring as u8
    }

    fn advance(&self, from: DrainPhase, to: DrainPhase) {
        let before = self.phase.swap(to as u8, Ordering::SeqCst);
        assert_eq!(before, from as u8, "an instance drains once, phase by phase");
    }
}

/// The worker that is stalled, if any. The lease is not renewed meanwhile.
#[derive(Default)]
pub(crate) struct StalledWorker(Mutex<Option<WorkerKind>>);

impl StalledWorker {
    pub(crate) fn publish(&self, worker: Option<WorkerKind>) {
        *self.0.lock() = worker;
    }

    pub(crate) fn get(&self) -> Option<WorkerKind> {
        *self.0.lock()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_renewal_that_begins_after_a_pause_lifts_the_doubt() {
        let lease = LeaseStatus::default();
        let before_pause = lease.pause_count();
        lease.handle_pause();

        lease.handle_renewed(before_pause, true, Time::ZERO);
        assert!(lease.is_in_doubt());

        lease.handle_renewed(lease.pause_count(), true, Time::ZERO);
        assert!(!lease.is_in_doubt());
    }
}
