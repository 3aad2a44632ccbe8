//! The one writer of stdout. When stdout is blocked, lines are dropped and counted.

use std::io::Write;
use std::sync::Arc;
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use prometheus::IntCounter;

use crate::pretty::pretty;

/// Lines that may wait for a slow reader: a few megabytes.
const QUEUE_LINES: usize = 8192;

/// How lines are written.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Format {
    /// One JSON object a line.
    Json,
    /// For a person at a terminal.
    Pretty { colour: bool },
}

enum Item {
    Line(String),
    /// Dropping the sender tells its receiver that every earlier line is written.
    Flush(flume::Sender<()>),
}

#[derive(Clone)]
enum Target {
    Thread(flume::Sender<Item>),
    Memory(Arc<Mutex<Vec<String>>>),
}

/// Takes whole JSON lines from any thread.
#[derive(Clone)]
pub struct Sink {
    target: Target,
    dropped: IntCounter,
}

impl Sink {
    /// Starts the thread that writes to stdout.
    pub fn stdout(format: Format) -> std::io::Result<Self> {
        let (sender, items) = flume::bounded(QUEUE_LINES);
        let sink = Self::new(Target::Thread(sender));
        let dropped = sink.dropped.clone();
        std::thread::Builder::new().name("log".into()).spawn(move || {
            for item in items {
                match item {
                    Item::Line(line) => {
                        if write_line(line, format).is_err() {
                            dropped.inc();
                        }
                    }
                    Item::Flush(done) => drop(done),
                }
            }
        })?;
        Ok(sink)
    }

    /// Keeps lines for [`Self::take_lines`]. For tests and simulations.
    pub fn memory() -> Self {
        Self::new(Target::Memory(Arc::default()))
    }

    fn new(target: Target) -> Self {
        let help = "Log lines dropped because stdout was blocked or closed.";
        let dropped = IntCounter::new("roomd_log_lines_dropped_total", help).expect("a valid name");
        Self { target, dropped }
    }

    /// The counter of dropped lines, for the process's registry.
    pub(crate) fn dropped_lines(&self) -> IntCounter {
        self.dropped.clone()
    }

    /// Queues one line, which has no line break.
    pub fn write(&self, line: String) {
        match &self.target {
            Target::Thread(sender) => {
                if sender.try_send(Item::Line(line)).is_err() {
                    self.dropped.inc();
                }
            }
            Target::Memory(lines) => lines.lock().push(line),
        }
    }

    /// Waits until queued lines are written, but no longer than `timeout`.
    pub fn flush(&self, timeout: Duration) {
        let Target::Thread(sender) = &self.target else { return };
        let deadline = Instant::now() + timeout;
        let (done, wait) = flume::bounded(1);
        if sender.send_deadline(Item::Flush(done), deadline).is_ok() {
            let _ = wait.recv_deadline(deadline);
        }
    }

    /// Empties a [`Self::memory`] sink.
    pub fn take_lines(&self) -> Vec<serde_json::Value> {
        let Target::Memory(lines) = &self.target else { return Vec::new() };
        lines.lock().drain(..).filter_map(|line| serde_json::from_str(&line).ok()).collect()
    }
}

fn write_line(mut line: String, format: Format) -> std::io::Result<()> {
    if let Format::Pretty { colour } = format
        && let Ok(event) = serde_json::from_str(&line)
    {
        line = pretty(&event, colour);
    }
    line.push('\n');
    std::io::stdout().lock().write_all(line.as_bytes())
}
