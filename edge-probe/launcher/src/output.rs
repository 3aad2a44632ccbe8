//! Passes an instance's stdout and stderr on to the edge's log, and notes what they say of its exit.

use std::sync::Arc;

use fleet::Exit;
use link::DeathReport;
use parking_lot::Mutex;
use serde::Deserialize;
use serde_json::Value;
use telemetry::events::{Diagnostic, InstanceReady, WorkerDeath};
use telemetry::{Event, Level, Log};
use wire::InstanceId;

/// No event is this long, so a longer line is cut here.
pub(crate) const LINE_BYTES_MAX: usize = 1024 * 1024;

/// What an instance's output has said about its exit.
#[derive(Default)]
struct ExitNotes {
    report: Option<DeathReport>,
    /// The last line that was not an event, such as the reason why it could not start.
    last_plain_line: Option<String>,
}

/// Takes what an instance writes.
#[derive(Clone)]
pub struct Output {
    log: Log,
    id: InstanceId,
    notes: Arc<Mutex<ExitNotes>>,
    on_ready: Arc<dyn Fn() + Send + Sync>,
}

impl Output {
    /// Passes the lines of instance `id` on to `log`. `on_ready` is called when the instance
    /// writes `instance_ready`.
    pub fn new(log: Log, id: InstanceId, on_ready: impl Fn() + Send + Sync + 'static) -> Self {
        Self { log, id, notes: Arc::default(), on_ready: Arc::new(on_ready) }
    }

    /// Adds what the instance's output has said about its exit.
    pub fn explain(&self, mut exit: Exit) -> Exit {
        let notes = std::mem::take(&mut *self.notes.lock());
        if let Some(line) = notes.last_plain_line {
            exit.detail = format!("{}: {line}", exit.detail);
        }
        exit.report = notes.report;
        exit
    }

    fn handle_line(&self, line: &str) {
        if line.is_empty() {
            return;
        }
        let event: Value = serde_json::from_str(line).unwrap_or_default();
        let Some(name) = event["event"].as_str() else {
            self.notes.lock().last_plain_line = Some(line.into());
            self.log.for_instance(&self.id).emit(Diagnostic {
                level: Level::Warn,
                text: line.into(),
                target: "instance".into(),
            });
            return;
        };

        if name == InstanceReady::NAME {
            (self.on_ready)();
        } else if name == WorkerDeath::NAME {
            self.notes.lock().report = DeathReport::deserialize(&event).ok();
        }
        self.log.sink().write(line.into());
    }
}

/// Cuts one of an instance's streams into lines.
pub(crate) struct Lines {
    output: Output,
    unfinished: Vec<u8>,
}

impl Lines {
    pub(crate) fn new(output: Output) -> Self {
        Self { output, unfinished: Vec::new() }
    }

    pub(crate) fn handle_bytes(&mut self, bytes: &[u8]) {
        for piece in bytes.split_inclusive(|byte| *byte == b'\n') {
            self.unfinished.extend_from_slice(piece);
            if piece.ends_with(b"\n") || self.unfinished.len() > LINE_BYTES_MAX {
                self.end_line();
            }
        }
    }

    /// Passes on what has gathered. Call it when the stream ends, whose last line may have no break.
    pub(crate) fn end_line(&mut self) {
        self.output.handle_line(String::from_utf8_lossy(&self.unfinished).trim_end());
        self.unfinished.clear();
    }
}
