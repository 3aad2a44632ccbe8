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

pub(crate) struct ScriptLogger {
    log: Log,
    metrics: Arc<InstanceMetrics>,
    lines: TokenBucket,
}

impl ScriptLogger {
    pub(crate) fn new(log: Log, metrics: Arc<InstanceMetrics>, now: Time) -> Self {
        Self { log, metrics, lines: TokenBucket::new(BURST, now) }
    }

    /// `source` is the name of a hook, or of one of the engine's own calls. A refusal is no error.
    pub(super) fn log_failure(&mut self, source: &str, failure: Failure, now: Time) {
        let Failure { cause, message, file, line, stack } = failure;
        if matches!(cause, Cause::Refused(_)) {
            return;
        }
        self.metrics.script_errors_total.inc();
        if self.lines.try_spend(LINE_COST, now) {
            self.log.emit(ScriptError { hook: source.into(), file, line, error: message, stack });
        }
    }

    /// A hook is parked only once, so this line needs no limit.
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
