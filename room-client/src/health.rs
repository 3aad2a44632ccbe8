//! Adds up what prediction costs, for `engine.clientHealth`.

use std::time::Duration;

use rules::compare::{Component, Sample};
use wire::clock::Time;
use wire::health::{ComponentReport, HealthReport, Mismatch};

/// The figures since the last report.
#[derive(Debug, Default)]
pub(crate) struct HealthWindow {
    pub(crate) report: HealthReport,
    since: Option<Time>,
}

impl HealthWindow {
    pub(crate) fn note_class(&mut self, class: Mismatch) {
        *match class {
            Mismatch::Drift => &mut self.report.drift,
            Mismatch::Push => &mut self.report.push,
            Mismatch::Skew => &mut self.report.skew,
        } += 1;
    }

    /// The first mismatch of each kind is kept as its example.
    pub(crate) fn note_component(
        &mut self,
        component: Component,
        class: Mismatch,
        server: &Sample,
        client: &Sample,
    ) {
        match self
            .report
            .components
            .iter_mut()
            .find(|row| row.name == component.name() && row.class == class)
        {
            Some(row) => row.count += 1,
            None => {
                let (server, client) = (component.of(server).into(), component.of(client).into());
                self.report.components.push(ComponentReport {
                    name: component.name().into(),
                    count: 1,
                    class,
                    server,
                    client,
                });
            }
        }
    }

    pub(crate) fn poll_report(&mut self, interval: Duration, now: Time) -> Option<HealthReport> {
        let window =
            now.checked_sub(*self.since.get_or_insert(now)).filter(|window| *window >= interval)?;
        self.since = Some(now);
        let mut report = std::mem::take(&mut self.report);
        report.window_ms = window.as_secs_f64() * 1000.0;
        // A deferred correction may land in the window after its sample.
        report.corrections = report.corrections.min(report.samples);
        (report.samples > 0).then_some(report)
    }
}
