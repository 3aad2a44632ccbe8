//! What every launcher is handed for one instance, and what it gives back.

use std::pin::Pin;
use std::sync::Arc;

use link::DeathReport;
use parking_lot::Mutex;
use serde::Deserialize;
use serde_json::Value;
use telemetry::events::Diagnostic;
use telemetry::{Level, Log};
use tokio::sync::mpsc;
use wire::InstanceId;

use fleet::Exit;

/// No event is this long, so what is must be junk, and is cut.
pub(crate) const LINE_BYTES_MAX: usize = 1024 * 1024;

/// What the pool can tell an instance.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Signal {
    Drain,
    Kill,
}

/// One instance to run.
pub struct Launch {
    pub id: InstanceId,
    /// Equal among the instances of one rollout.
    pub deployment: String,
    pub signals: mpsc::Receiver<Signal>,
    pub output: Output,
}

/// A way to run instances.
pub trait Launcher: Send + Sync {
    /// Runs one instance until it has ended and been reaped.
    fn run(self: Arc<Self>, launch: Launch) -> Pin<Box<dyn Future<Output = Exit> + Send>>;
}

/// What an instance's output has told of its end.
#[derive(Default)]
struct Clues {
    report: Option<DeathReport>,
    last_stray_line: Option<String>,
}

/// Takes what an instance writes.
#[derive(Clone)]
pub struct Output {
    log: Log,
    id: InstanceId,
    clues: Arc<Mutex<Clues>>,
    on_ready: Arc<dyn Fn() + Send + Sync>,
}

impl Output {
    /// Passes the lines of instance `id` on to `log`. `on_ready` is called when the instance
    /// writes `instance_ready`.
    pub fn new(log: Log, id: InstanceId, on_ready: impl Fn() + Send + Sync + 'static) -> Self {
        Self { log, id, clues: Arc::default(), on_ready: Arc::new(on_ready) }
    }

    /// Adds what the instance's output has told of its end.
    pub fn explain(&self, mut exit: Exit) -> Exit {
        let Clues { report, last_stray_line } = std::mem::take(&mut *self.clues.lock());
        exit.detail.extend(last_stray_line.map(|line| format!(": {line}")));
        exit.report = report;
        exit
    }

    /// Takes the next bytes of one stream. `partial` keeps that stream's unfinished line.
    pub(crate) fn handle_bytes(&self, partial: &mut Vec<u8>, bytes: &[u8]) {
        for piece in bytes.split_inclusive(|byte| *byte == b'\n') {
            partial.extend_from_slice(piece);
            if piece.ends_with(b"\n") || partial.len() > LINE_BYTES_MAX {
                self.handle_line(String::from_utf8_lossy(partial).trim_end());
                partial.clear();
            }
        }
    }

    fn handle_line(&self, line: &str) {
        let (log, event) = (&self.log, serde_json::from_str::<Value>(line).unwrap_or_default());
        match event["event"].as_str() {
            None if line.is_empty() => return,
            None => {
                self.clues.lock().last_stray_line = Some(line.into());
                return log.for_instance(&self.id).emit(Diagnostic {
                    level: Level::Warn,
                    text: line.into(),
                    target: "instance".into(),
                });
            }
            Some("instance_ready") => (self.on_ready)(),
            Some("worker_death") => {
                self.clues.lock().report = DeathReport::deserialize(&event).ok()
            }
            Some(_) => {}
        }
        log.sink().write(line.into());
    }
}
