//! Loggers that inherit their context (process, then room) and write typed events as JSON.

use std::collections::VecDeque;
use std::fmt;
use std::panic::AssertUnwindSafe;
use std::sync::Arc;

use parking_lot::Mutex;
use prometheus::{IntCounterVec, IntGaugeVec, Opts, Registry};
use serde_json::{Map, Value};
use slog::{Drain, KV, Logger, OwnedKV, OwnedKVList, Record};
use wire::{InstanceId, RoomId};

use crate::events::{self, Event, Level};
use crate::{ENGINE_VERSION, Sink};

/// Lines of a room's log that may wait for the next save.
const UNSAVED_LINES_MAX: usize = 200;

/// Writes events, and counts them in `roomd_events_total`.
#[derive(Clone)]
pub struct Log {
    logger: Logger,
    sink: Sink,
    registry: Registry,
    events: IntCounterVec,
    build_info: IntGaugeVec,
}

impl Log {
    /// The root logger of one process, with a metrics registry of its own.
    pub fn new(sink: Sink, app_id: &str, engine_hash: &str) -> Self {
        let registry = Registry::new();
        let options = Opts::new("roomd_events_total", "Events written, by name.");
        let events = IntCounterVec::new(options, &["event"]).expect("a valid name");
        // Each series exists from the start, because a query cannot see the rise of one born at 1.
        for name in events::NAMES {
            events.with_label_values(&[name]);
        }
        crate::metrics::register(&registry, events.clone());
        crate::metrics::register(&registry, sink.dropped_lines());
        let options =
            Opts::new("roomd_build_info", "Always 1. Its labels say what this process runs.")
                .const_label("app_id", app_id)
                .const_label("engine_version", ENGINE_VERSION)
                .const_label("engine_hash", engine_hash);
        let build_info =
            IntGaugeVec::new(options, &["component", "game_version"]).expect("a valid name");
        crate::metrics::register(&registry, build_info.clone());
        let context = slog::o!(
            "engineHash" => engine_hash.to_owned(),
            "engineVersion" => ENGINE_VERSION,
            "appId" => app_id.to_owned(),
            "service" => "roomd",
        );
        let stdout = sink.clone();
        let logger = Logger::root(JsonDrain::new(move |line| stdout.write(line)), context);
        Self { logger, sink, registry, events, build_info }
    }

    /// Sets `roomd_build_info`. An edge has no version of the game.
    pub fn set_build_info(&self, component: &str, game_version: &str) {
        self.build_info.reset();
        self.build_info.with_label_values(&[component, game_version]).set(1);
    }

    /// A logger whose lines name an instance.
    pub fn for_instance(&self, id: &InstanceId) -> Self {
        Self { logger: self.logger.new(slog::o!("instanceId" => id.to_string())), ..self.clone() }
    }

    /// A logger whose lines name a room.
    pub fn for_room(&self, id: &RoomId) -> Self {
        Self { logger: self.logger.new(slog::o!("roomId" => id.to_string())), ..self.clone() }
    }

    /// A logger whose lines also go to the returned room log.
    pub fn with_room_log(&self) -> (Self, RoomLog) {
        let room_log = RoomLog::default();
        let (copy, stdout) = (room_log.clone(), self.sink.clone());
        let drain = JsonDrain::new(move |line| {
            copy.push(line.clone());
            stdout.write(line);
        });
        let logger = Logger::root(drain, OwnedKV(self.logger.list().clone()));
        (Self { logger, ..self.clone() }, room_log)
    }

    /// Writes one event.
    pub fn emit<E: Event>(&self, event: E) {
        self.events.with_label_values(&[E::NAME]).inc();
        Self::write(&self.logger, event);
    }

    /// Makes an event's line, but neither writes nor counts it.
    pub fn draft<E: Event>(&self, event: E) -> Draft {
        let line = Arc::new(Mutex::new(String::new()));
        let written = line.clone();
        let drain = JsonDrain::new(move |line| *written.lock() = line);
        Self::write(&Logger::root(drain, OwnedKV(self.logger.list().clone())), event);
        Draft { name: E::NAME, line: std::mem::take(&mut line.lock()) }
    }

    /// Writes a draft to stdout, and counts it.
    pub fn publish(&self, draft: Draft) {
        self.events.with_label_values(&[draft.name]).inc();
        self.sink.write(draft.line);
    }

    fn write<E: Event>(logger: &Logger, event: E) {
        let keys = slog::Serde(serde_json::to_value(&event).unwrap_or_default());
        let message = event.message();
        match event.level() {
            Level::Debug => slog::debug!(logger, "{message}"; "event" => E::NAME, "keys" => keys),
            Level::Info => slog::info!(logger, "{message}"; "event" => E::NAME, "keys" => keys),
            Level::Warn => slog::warn!(logger, "{message}"; "event" => E::NAME, "keys" => keys),
            Level::Error => slog::error!(logger, "{message}"; "event" => E::NAME, "keys" => keys),
        }
    }

    /// Where lines end up.
    pub fn sink(&self) -> &Sink {
        &self.sink
    }

    /// The process's metrics.
    pub fn registry(&self) -> &Registry {
        &self.registry
    }
}

/// An event that must not reach stdout until the save that it describes is durable.
#[derive(Debug)]
pub struct Draft {
    name: &'static str,
    line: String,
}

impl Draft {
    /// The event as JSON.
    pub fn line(&self) -> &str {
        &self.line
    }
}

/// The lines of one room's log that are not saved yet. When it is full, the oldest line is dropped.
#[derive(Clone, Default)]
pub struct RoomLog(Arc<Mutex<VecDeque<String>>>);

impl RoomLog {
    fn push(&self, line: String) {
        let mut lines = self.0.lock();
        if lines.len() == UNSAVED_LINES_MAX {
            lines.pop_front();
        }
        lines.push_back(line);
    }

    /// Whether there is nothing to save.
    pub fn is_empty(&self) -> bool {
        self.0.lock().is_empty()
    }

    /// Hands the lines over, oldest first.
    pub fn take(&self) -> Vec<String> {
        self.0.lock().drain(..).collect()
    }
}

/// Turns a record into one JSON line. A panic ends the process, so unwind safety does not matter.
struct JsonDrain<F>(AssertUnwindSafe<F>);

impl<F: Fn(String)> JsonDrain<F> {
    fn new(write: F) -> Self {
        Self(AssertUnwindSafe(write))
    }
}

impl<F: Fn(String)> Drain for JsonDrain<F> {
    type Ok = ();
    type Err = slog::Never;

    fn log(&self, record: &Record<'_>, context: &OwnedKVList) -> Result<(), slog::Never> {
        let level = match record.level() {
            slog::Level::Critical | slog::Level::Error => "error",
            slog::Level::Warning => "warn",
            slog::Level::Info => "info",
            slog::Level::Debug | slog::Level::Trace => "debug",
        };
        let mut line = Line(Map::new());
        line.0.insert("timestamp".into(), format!("{:.3}", jiff::Timestamp::now()).into());
        line.0.insert("level".into(), level.into());
        line.0.insert("message".into(), record.msg().to_string().into());
        line.0.insert("event".into(), Value::Null);
        // `Line` never fails.
        let _ = context.serialize(record, &mut line);
        let _ = record.kv().serialize(record, &mut line);
        line.add_error_keys();
        (self.0.0)(Value::Object(line.0).to_string());
        Ok(())
    }
}

struct Line(Map<String, Value>);

impl Line {
    /// Error trackers, such as Datadog's, group errors by these keys.
    fn add_error_keys(&mut self) {
        if !self.0.contains_key("stack") {
            return;
        }
        for (key, source) in
            [("error.kind", "event"), ("error.message", "message"), ("error.stack", "stack")]
        {
            self.0.insert(key.into(), self.0[source].clone());
        }
    }
}

impl slog::Serializer for Line {
    fn emit_arguments(&mut self, key: slog::Key, value: &fmt::Arguments<'_>) -> slog::Result {
        self.0.insert(key.into(), value.to_string().into());
        Ok(())
    }

    /// An event's own keys stand beside the common ones.
    fn emit_serde(&mut self, _key: slog::Key, value: &dyn slog::SerdeValue) -> slog::Result {
        if let Ok(Value::Object(keys)) = serde_json::to_value(value.as_serde()) {
            self.0.extend(keys.into_iter().filter(|(_, value)| !value.is_null()));
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::events::RoomFenced;

    #[test]
    fn a_rooms_line_has_all_its_context_in_both_places() {
        let sink = Sink::memory();
        let log = Log::new(sink.clone(), "game", "abc").for_instance(&"i-1".parse().unwrap());
        let (log, room_log) = log.for_room(&"r".parse().unwrap()).with_room_log();

        log.emit(RoomFenced { epoch: 4 });

        let line = sink.take_lines().remove(0);
        for (key, value) in
            [("event", "room_fenced"), ("appId", "game"), ("instanceId", "i-1"), ("roomId", "r")]
        {
            assert_eq!(line[key], value);
        }
        assert_eq!(line["epoch"], 4);
        assert_eq!(room_log.take(), [line.to_string()]);
    }

    #[test]
    fn an_event_has_its_series_before_it_first_occurs() {
        let log = Log::new(Sink::memory(), "game", "abc");
        let page = crate::metrics::render(log.registry());
        assert!(page.contains("roomd_events_total{event=\"instance_overloaded\"} 0\n"));
    }
}
