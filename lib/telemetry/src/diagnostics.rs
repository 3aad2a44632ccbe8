//! Sends the `tracing` output of dependencies to the same sink, in the same format.

use std::fmt::{self, Write};

use tracing::field::Field;
use tracing_subscriber::filter::Targets;
use tracing_subscriber::layer::{Context, Layer, SubscriberExt};

use crate::events::Diagnostic;
use crate::{Level, Log};

/// Installs the process's `tracing` subscriber. `filter` has the syntax of `RUST_LOG`.
pub fn capture_diagnostics(log: Log, filter: &str) -> Result<(), String> {
    let targets: Targets = filter.parse().map_err(|error| format!("RUST_LOG: {error}"))?;
    let subscriber = tracing_subscriber::registry().with(Forward(log).with_filter(targets));
    tracing::subscriber::set_global_default(subscriber).map_err(|error| error.to_string())
}

struct Forward(Log);

impl<S: tracing::Subscriber> Layer<S> for Forward {
    fn on_event(&self, event: &tracing::Event<'_>, _: Context<'_, S>) {
        let mut text = String::new();
        event.record(&mut |field: &Field, value: &dyn fmt::Debug| {
            let _ = match field.name() {
                "message" => write!(text, "{value:?} "),
                name => write!(text, "{name}={value:?} "),
            };
        });
        let level = match *event.metadata().level() {
            tracing::Level::ERROR => Level::Error,
            tracing::Level::WARN => Level::Warn,
            tracing::Level::INFO => Level::Info,
            _ => Level::Debug,
        };
        let target = event.metadata().target().into();
        self.0.emit(Diagnostic { level, text: text.trim_end().into(), target });
    }
}
