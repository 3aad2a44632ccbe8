//! Writes a game's failures and console lines to the room's log, at a bounded rate.

use std::sync::Arc;
use std::time::Duration;

use script::{Cause, Failure};
use telemetry::Log;
use telemetry::events::{ScriptError, ScriptLog, ScriptParked, ScriptWarning};
use telemetry::metrics::InstanceMetrics;
use wire::TokenBucket;
use wire::clock::Time;
use world::Note;

/// A game may log 50 lines at once and then five a second, so that it cannot drown other rooms' lines.
const LINE_COST: Duration = Duration::from_millis(200);
const BURST: Duration = Duration::from_secs(10);

/// A game is failing in a room while it has had this many errors there within this time.
const ERRORS_TO_FAIL: usize = 3;
const ERROR_WINDOW: Duration = Duration::from_secs(60);

pub(crate) struct ScriptLogger {
    log: Log,
    metrics: Arc<InstanceMetrics>,
    lines: TokenBucket,
    /// The times of the latest errors, the newest last.
    latest_errors: [Option<Time>; ERRORS_TO_FAIL],
}

impl ScriptLogger {
    pub(crate) fn new(log: Log, metrics: Arc<InstanceMetrics>, now: Time) -> Self {
        Self {
            log,
            metrics,
            lines: TokenBucket::new(BURST, now),
            latest_errors: Default::default(),
        }
    }

    pub(super) fn keeps_failing(&self, now: Time) -> bool {
        self.latest_errors[0].is_some_and(|oldest| now < oldest + ERROR_WINDOW)
    }

    /// `source` is the name of a hook, or of one of the engine's own calls. A refusal is no error,
    /// and the host reports an engine that has ended once for all rooms.
    pub(super) fn log_failure(&mut self, source: &str, failure: Failure, now: Time) {
        let Failure { cause, message, file, line, stack } = failure;
        if matches!(cause, Cause::Refused(_) | Cause::EngineLost) {
            return;
        }
        self.metrics.script_errors_total.inc();
        self.latest_errors[0] = Some(now);
        self.latest_errors.rotate_left(1);
        if self.lines.try_spend(LINE_COST, now) {
            self.log.emit(ScriptError { hook: source.into(), file, line, error: message, stack });
        }
    }

    /// A hook stays parked for seconds, so this line needs no limit.
    pub(super) fn log_parked(&self, hook: &str, failure: Failure) {
        self.log.emit(ScriptParked { hook: hook.into(), file: failure.file, line: failure.line });
    }

    pub(super) fn log_note(&mut self, note: Note, now: Time) {
        match note {
            // The world warns only once about each field.
            Note::Warning { field, text } => self.log.emit(ScriptWarning { field, text }),
            Note::Console(level, text) => {
                if self.lines.try_spend(LINE_COST, now) {
                    self.log.emit(ScriptLog { level, text });
                }
            }
        }
    }
}
