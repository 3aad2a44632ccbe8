//! What one shard's sockets have been through, for the players' histories and the metrics of joins.

use std::collections::VecDeque;
use std::sync::Arc;
use std::time::Duration;

use link::Join;
use rustc_hash::FxHashMap;
use store::{Session, SessionFigures};
use telemetry::Log;
use telemetry::by_version::{EdgeSeries, JoinOutcome};
use telemetry::events::{PlayerJoined, PlayerLeft};
use telemetry::metrics::EdgeMetrics;
use wire::clock::{Time, millis};
use wire::close::{self, Close};

use crate::router::SocketId;

/// A client that gives up after waiting this long for its welcome has been failed.
const JOIN_OVERDUE: Duration = Duration::from_secs(3);
/// An open session's row is written at most this often, and only if it has changed.
const UPDATE_INTERVAL: Duration = Duration::from_secs(2);
/// A round trip that has changed by less than this part, or by less than this much, is no news.
const ROUND_TRIP_CHANGE: f64 = 0.25;
const ROUND_TRIP_CHANGE_MS: f64 = 5.0;
/// Ended sessions that may wait for the store. Beyond this, the oldest are dropped.
const UNWRITTEN_MAX: usize = 20_000;
/// One transaction takes this many, so that no save waits long behind it.
const BATCH_MAX: usize = 500;

/// What a socket's transport has measured.
#[derive(Debug, Clone, Copy, Default)]
pub struct LineQuality {
    pub round_trip: Option<Duration>,
    /// The longest time without a message from the room, since the first.
    pub longest_gap: Duration,
}

/// Who has ended a socket.
#[derive(Debug, Clone)]
pub enum Closer {
    Edge(Close),
    /// With this close code.
    Client(u16),
}

struct Visit {
    session: Session,
    opened: Time,
    is_welcomed: bool,
    /// The figures that the store has, or will have soon.
    written: Option<SessionFigures>,
    next_write: Time,
}

impl Visit {
    fn measure(&mut self, line: LineQuality) {
        let figures = &mut self.session.figures;
        figures.round_trip_ms = line.round_trip.map(|time| time.as_micros() as f64 / 1000.0);
        figures.longest_gap_ms = millis(line.longest_gap);
    }

    fn has_news(&self) -> bool {
        let Some(written) = &self.written else { return true };
        let present = &self.session.figures;
        let is_same_trip = match (written.round_trip_ms, present.round_trip_ms) {
            (Some(old), Some(new)) => {
                (new - old).abs() < (old * ROUND_TRIP_CHANGE).max(ROUND_TRIP_CHANGE_MS)
            }
            (old, new) => old == new,
        };
        !is_same_trip
            || *written
                != SessionFigures { round_trip_ms: written.round_trip_ms, ..present.clone() }
    }
}

/// Each socket begins with `handle_open` and ends with `handle_close`. A few times a second, write what
/// `poll_batch` gives, and hand it back to `handle_unwritten` if that fails.
///
/// Its time is real time, because a pause of the edge is a gap for its players.
pub struct History {
    visits: FxHashMap<SocketId, Visit>,
    ended: VecDeque<Session>,
    log: Log,
    metrics: Arc<EdgeMetrics>,
}

/// How a join counts that is closed before its welcome.
pub fn outcome_of_refusal(code: u16) -> JoinOutcome {
    match code {
        close::TRY_LATER | close::QUARANTINED => JoinOutcome::Failed,
        _ => JoinOutcome::Refused,
    }
}

impl History {
    pub fn new(log: Log, metrics: Arc<EdgeMetrics>) -> Self {
        Self { visits: FxHashMap::default(), ended: VecDeque::new(), log, metrics }
    }

    /// The open sockets, and whose they are.
    pub fn sessions(&self) -> impl Iterator<Item = (SocketId, &Session)> {
        self.visits.iter().map(|(id, visit)| (*id, &visit.session))
    }

    pub fn handle_open(&mut self, id: SocketId, join: &Join, now: Time) {
        let opened_at_micros = join.opened_at_micros.unwrap_or_default();
        let session = Session {
            id: format!("{opened_at_micros}-{}", id.0),
            player: join.player.clone(),
            room: join.room.clone(),
            joined_at: opened_at_micros / 1000,
            left_at: None,
            figures: SessionFigures::default(),
        };
        let visit =
            Visit { session, opened: now, is_welcomed: false, written: None, next_write: now };
        self.visits.insert(id, visit);
    }

    /// An instance of this version has welcomed the socket.
    pub fn handle_welcome(&mut self, id: SocketId, version: &str, now: Time) {
        let Some(visit) = self.visits.get_mut(&id) else { return };
        visit.session.figures.game_version = version.into();
        if std::mem::replace(&mut visit.is_welcomed, true) {
            visit.session.figures.moves += 1;
            return;
        }
        let duration = now - visit.opened;
        EdgeSeries { metrics: &self.metrics, version }.count_join(JoinOutcome::Welcomed, duration);
        self.log.for_room(&visit.session.room).emit(PlayerJoined {
            player_id: visit.session.player.clone(),
            game_version: version.into(),
            join_ms: millis(duration),
        });
    }

    /// An instance of this version has turned the socket away, or has let it go.
    pub fn handle_detached(&mut self, id: SocketId, version: &str) {
        if let Some(visit) = self.visits.get_mut(&id) {
            visit.session.figures.game_version = version.into();
        }
    }

    pub fn handle_answer(&mut self, id: SocketId, is_rejected: bool) {
        if let Some(visit) = self.visits.get_mut(&id) {
            visit.session.figures.actions += 1;
            visit.session.figures.rejected += u64::from(is_rejected);
        }
    }

    pub fn handle_close(&mut self, id: SocketId, closer: Closer, line: LineQuality, now: Time) {
        let Some(mut visit) = self.visits.remove(&id) else { return };
        visit.measure(line);
        let duration = now - visit.opened;
        let Visit { mut session, is_welcomed, .. } = visit;
        let figures = &mut session.figures;
        let (close, unwelcomed) = match closer {
            Closer::Edge(close) => (close.clone(), outcome_of_refusal(close.code)),
            Closer::Client(code) if duration >= JOIN_OVERDUE => {
                (Close::new(code, ""), JoinOutcome::Failed)
            }
            Closer::Client(code) => (Close::new(code, ""), JoinOutcome::Abandoned),
        };
        if is_welcomed {
            self.log.for_room(&session.room).emit(PlayerLeft {
                player_id: session.player.clone(),
                close_code: close.code,
                duration_ms: millis(duration),
                round_trip_ms: figures.round_trip_ms,
                longest_gap_ms: figures.longest_gap_ms,
                actions: figures.actions,
                rejected: figures.rejected,
            });
        } else {
            let version = &figures.game_version;
            EdgeSeries { metrics: &self.metrics, version }.count_join(unwelcomed, duration);
        }
        figures.close_code = Some(close.code);
        figures.close_reason = close.reason;
        session.left_at = Some(session.joined_at + millis(duration));
        self.ended.push_back(session);
        self.drop_excess();
    }

    /// The sessions to write now. `line_of` gives the measurements of an open socket.
    pub fn poll_batch(
        &mut self,
        line_of: impl Fn(SocketId) -> LineQuality,
        now: Time,
    ) -> Vec<Session> {
        let mut batch: Vec<_> = self.ended.drain(..self.ended.len().min(BATCH_MAX)).collect();
        for (id, visit) in &mut self.visits {
            if now < visit.next_write || batch.len() == BATCH_MAX {
                continue;
            }
            visit.next_write = now + UPDATE_INTERVAL;
            visit.measure(line_of(*id));
            if visit.has_news() {
                visit.written = Some(visit.session.figures.clone());
                batch.push(visit.session.clone());
            }
        }
        batch
    }

    pub fn handle_unwritten(&mut self, batch: Vec<Session>) {
        for session in batch.into_iter().rev().filter(|session| session.left_at.is_some()) {
            self.ended.push_front(session);
        }
        self.drop_excess();
        for visit in self.visits.values_mut() {
            visit.written = None;
        }
    }

    pub fn has_ended_sessions(&self) -> bool {
        !self.ended.is_empty()
    }

    /// Whether a batch has left sessions behind that are due.
    pub fn is_full(batch: &[Session]) -> bool {
        batch.len() == BATCH_MAX
    }

    fn drop_excess(&mut self) {
        let excess = self.ended.len().saturating_sub(UNWRITTEN_MAX);
        self.ended.drain(..excess);
        self.metrics.history_dropped_total.inc_by(excess as u64);
    }
}
