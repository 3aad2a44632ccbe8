//! Launchers: they start and end instances on one machine, and pass their output on.

mod container;
mod engine;
mod process;

use std::pin::Pin;
use std::sync::Arc;

use link::DeathReport;
use parking_lot::Mutex;
use serde::Deserialize;
use serde_json::Value;
use telemetry::Level;
use telemetry::events::Diagnostic;
use tokio::sync::mpsc;
use wire::InstanceId;

pub use container::{ContainerLauncher, SharedPath};
pub use engine::{Engine, EngineError};
pub use process::ProcessLauncher;

use crate::state::Edge;
use fleet::Exit;

/// No event is this long, so what is must be junk, and is cut.
const LINE_BYTES_MAX: usize = 1024 * 1024;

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
    edge: Arc<Edge>,
    id: InstanceId,
    clues: Arc<Mutex<Clues>>,
}

impl Output {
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
        let (log, event) =
            (&self.edge.config.log, serde_json::from_str::<Value>(line).unwrap_or_default());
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
            Some("instance_ready") => {
                self.edge
                    .state
                    .lock()
                    .pool
                    .iter_mut()
                    .for_each(|pool| pool.handle_announcement(&self.id));
                self.edge.roster_now.notify_one();
            }
            Some("worker_death") => {
                self.clues.lock().report = DeathReport::deserialize(&event).ok()
            }
            Some(_) => {}
        }
        log.sink().write(line.into());
    }
}

pub(crate) async fn supervise(
    edge: Arc<Edge>,
    id: InstanceId,
    generation: u64,
    signals: mpsc::Receiver<Signal>,
) {
    let Some((_, launcher)) = edge.config.pool.clone() else { return };
    let output = Output { edge: edge.clone(), id: id.clone(), clues: Arc::default() };
    let mut exit = launcher
        .run(Launch {
            id: id.clone(),
            deployment: generation.to_string(),
            signals,
            output: output.clone(),
        })
        .await;

    let Clues { report, last_stray_line } = std::mem::take(&mut *output.clues.lock());
    exit.detail.extend(last_stray_line.map(|line| format!(": {line}")));
    exit.report = report;
    edge.update(|state, now| {
        state.children.remove(&id);
        state.pool.as_mut().map(|pool| pool.handle_exit(&id, exit, &mut state.router, now))
    });
    edge.roster_now.notify_one();
}
