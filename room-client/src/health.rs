//! Adds up what prediction costs, for `engine.clientHealth`.

use std::time::Duration;

use rules::compare::{Component, Sample};
use wire::clock::Time;
use wire::health::{ComponentReport, HealthReport, Mismatch};

/// The figures since the last report. `note_*` adds to them, and `poll_report` hands them over.
#[derive(Debug, Default)]
pub(crate) struct HealthWindow {
    report: HealthReport,
    /// The window opens at the first poll.
    since: Option<Time>,
}

impl HealthWindow {
    pub(crate) fn note_sample(&mut self) {
        self.report.samples += 1;
    }

    pub(crate) fn note_mismatch(&mut self, class: Mismatch) {
        match class {
            Mismatch::Drift => self.report.drift += 1,
            Mismatch::Push => self.report.push += 1,
            Mismatch::Skew => self.report.skew += 1,
        }
    }

    pub(crate) fn note_deferral(&mut self) {
        self.report.deferrals += 1;
    }

    pub(crate) fn note_correction(&mut self, duration: Duration) {
        self.report.corrections += 1;
        self.report.resim_ms += duration.as_secs_f64() * 1000.0;
    }

    /// The first mismatch of each kind is kept as its example.
    pub(crate) fn note_component(
        &mut self,
        component: Component,
        class: Mismatch,
        server: &Sample,
        client: &Sample,
    ) {
        let rows = &mut self.report.components;
        match rows.iter_mut().find(|row| row.name == component.name() && row.class == class) {
            Some(row) => row.count += 1,
            None => rows.push(ComponentReport {
                name: component.name().into(),
                count: 1,
                class,
                server: component.of(server).into(),
                client: component.of(client).into(),
            }),
        }
    }

    /// Ends the window if it has lasted for `interval`. One without samples is not reported.
    pub(crate) fn poll_report(&mut self, interval: Duration, now: Time) -> Option<HealthReport> {
        let since = *self.since.get_or_insert(now);
        let window = now.checked_sub(since)?;
        if window < interval {
            return None;
        }
        self.since = Some(now);
        let mut report = std::mem::take(&mut self.report);
        report.window_ms = window.as_secs_f64() * 1000.0;
        // A deferred correction may land in the window after its sample.
        report.corrections = report.corrections.min(report.samples);
        (report.samples > 0).then_some(report)
    }
}
