//! What clients report to the engine: the health of their prediction, and the lengths of clips.
//!
//! A report gets no answer. One that is dropped shows only in a metric.

use std::time::Duration;

use link::worker::Conn;
use rustc_hash::FxHashMap;
use serde::Deserialize;
use telemetry::events::ResimTelemetry;
use telemetry::metrics::InstanceMetrics;
use wire::clock::Time;
use wire::health::HealthReport;
use wire::{PlayerId, TokenBucket, limits};

use super::resim::{Dropped, HealthMirror};
use crate::config::ResimConfig;
use crate::context::Context;

pub(super) const SOUND_DURATION: &str = "engine.soundDuration";
/// This is ample for a clip's name and a number.
const CLIP_REPORT_BYTES_MAX: usize = 1024;
/// A clip of over an hour is a mistake.
const CLIP_MS_MAX: f64 = 3_600_000.0;
/// A page may report 50 clips as it loads, and then five a second.
const CLIP_REPORT_COST: Duration = Duration::from_millis(200);
const CLIP_REPORT_BURST: Duration = Duration::from_secs(10);

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct ClipReport {
    clip: String,
    duration_ms: f64,
}

pub(super) struct Reports {
    health: HealthMirror,
    last_resim: Option<ResimTelemetry>,
    clip_buckets: FxHashMap<Conn, TokenBucket>,
}

impl Reports {
    pub(super) fn new(config: ResimConfig, now: Time) -> Self {
        let health = HealthMirror::new(config, now);
        Self { health, last_resim: None, clip_buckets: FxHashMap::default() }
    }

    pub(super) fn last_resim(&self) -> Option<&ResimTelemetry> {
        self.last_resim.as_ref()
    }

    pub(super) fn handle_health(&mut self, cx: &Context<'_>, player: &PlayerId, json: &str) {
        let has_move = cx.room.game.program().has_move();
        let result = self.health.handle_report(player, json, has_move, cx.now);
        count_report(cx.metrics(), &result);
        if let Ok(report) = result {
            count_health(cx.metrics(), &report);
        }
    }

    pub(super) fn handle_sound_duration(&mut self, cx: &mut Context<'_>, conn: Conn, json: &str) {
        let result = self.read_clip_report(conn, json, cx.now);
        count_report(cx.metrics(), &result);
        if let Ok(report) = result {
            cx.world.scheduler().learn_clip_length(report.clip, report.duration_ms);
        }
    }

    /// Logs the window of health reports, if it has ended.
    pub(super) fn handle_tick(&mut self, cx: &Context<'_>) {
        let Some(window) = self.health.handle_tick(cx.now) else { return };
        cx.metrics().resim_hot_windows_total.inc_by(window.telemetry.hot.into());
        cx.room.log.emit(window.telemetry.clone());
        if let Some(recording) = window.recording {
            cx.room.log.emit(recording);
        }
        self.last_resim = Some(window.telemetry);
    }

    pub(super) fn forget(&mut self, player: &PlayerId) {
        self.health.forget(player);
    }

    pub(super) fn handle_detach(&mut self, conn: Conn) {
        self.clip_buckets.remove(&conn);
    }

    fn read_clip_report(
        &mut self,
        conn: Conn,
        json: &str,
        now: Time,
    ) -> Result<ClipReport, Dropped> {
        if json.len() > CLIP_REPORT_BYTES_MAX {
            return Err(Dropped::TooBig);
        }
        let bucket =
            self.clip_buckets.entry(conn).or_insert(TokenBucket::new(CLIP_REPORT_BURST, now));
        if !bucket.try_spend(CLIP_REPORT_COST, now) {
            return Err(Dropped::TooMany);
        }
        let report: ClipReport = serde_json::from_str(json).map_err(|_| Dropped::Invalid)?;
        let has_name = (1..=limits::NAME_BYTES).contains(&report.clip.len());
        let has_length = (1.0..=CLIP_MS_MAX).contains(&report.duration_ms);
        if has_name && has_length { Ok(report) } else { Err(Dropped::Invalid) }
    }
}

fn count_report<T>(metrics: &InstanceMetrics, result: &Result<T, Dropped>) {
    let label = match result {
        Ok(_) => "accepted",
        Err(Dropped::TooBig) => "too_big",
        Err(Dropped::TooMany) => "too_many",
        Err(Dropped::Invalid) => "invalid",
        Err(Dropped::WithoutMove) => "without_move",
    };
    metrics.client_reports_total.with_label_values(&[label]).inc();
}

fn count_health(metrics: &InstanceMetrics, report: &HealthReport) {
    metrics.resim_samples_total.inc_by(report.samples);
    for (class, count) in [("drift", report.drift), ("push", report.push), ("skew", report.skew)] {
        metrics.resim_mismatches_total.with_label_values(&[class]).inc_by(count);
    }
    metrics.resim_corrections_total.inc_by(report.corrections);
    metrics.resim_deferrals_total.inc_by(report.deferrals);
    metrics.resim_seconds_total.inc_by(report.resim_ms / 1000.0);
    metrics.resim_reported_seconds_total.inc_by(report.window_ms / 1000.0);
}
